"""The dictionary of all boxes, which is never written out but searched through histograms.

A box is a few *faces*, each a threshold or a set of categories. One histogram of the rows inside a box rates every
face that could be added to it, and a beam search adds faces one at a time.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from verishape.geometry import Where
from verishape.learn.enforcement import Restriction
from verishape.learn.shapes.binned_rows import BinnedRows, Face, Faces
from verishape.learn.shapes.composition import Merit

BEAM = 4
WIDE_BEAM = 32
NEAR_PARENTS = 64
CHOICES_IN_A_FACE = 12
BATCH_CELLS = 2**23


class RatedBox(NamedTuple):
    merit: float
    faces: Faces


class BoxDictionary:
    """Boxes on at most `max_features` features, none of which breaks a restriction.

    `face_sizes` says, for each feature, as how many faces a bound on it counts.
    """

    def __init__(
        self,
        rows: BinnedRows,
        max_features: int,
        max_faces: int,
        restrictions: Sequence[Restriction] = (),
        face_sizes: np.ndarray | None = None,
    ) -> None:
        self.rows, self.max_features, self.max_faces = rows, max_features, max_faces
        self._is_bin = np.arange(rows.width - 1) < rows.sizes[:, None]
        self._possible = self._possible_faces()
        # The best of very many sets of categories fits noise well, so it counts as the faces that it takes to name it.
        choices = np.maximum(comb(rows.sizes[:, None], np.arange(1, rows.width)) * rows.unordered[:, None], 1)
        least = 1.0 if face_sizes is None else face_sizes[:, None]
        self._face_sizes = np.maximum(least, np.log(choices) / np.log(CHOICES_IN_A_FACE))
        columns = {feature.name: j for j, feature in enumerate(rows.features)}
        self._restrictions = [
            (own, columns[own.name], {columns[n]: rows.reached(columns[n], c) for n, c in own.region.items()})
            for own in restrictions
        ]

    def on_columns(self, columns: Sequence[int]) -> "BoxDictionary":
        """The dictionary of those of its boxes that read only these features."""
        narrower = copy.copy(self)
        narrower._possible = self._possible & np.isin(np.arange(len(self._possible)), columns)[:, None, None]
        return narrower

    def in_model(self, shape: Faces) -> Where:
        return self.rows.where(shape)

    def column(self, shape: Faces) -> np.ndarray:
        return self.rows.inside(shape)

    def size(self, shape: Faces) -> float:
        return sum(self._face_sizes[face.column, face.bins.count(1, 0, -1) - 1] for face in shape)

    def contrasts(self, shape: Faces, sign: int) -> np.ndarray:
        binding = self._binding(shape) if self._restrictions else ()
        moving = [own.requirement for own, j, reached in binding if self._steps(shape, j, reached, False).any()]
        return np.array([sign * pair.direction * contrast for pair in moving for contrast in pair.contrasts])

    def propose(
        self, amounts: np.ndarray, merit: Merit, sign: int, *, wide: bool = False, near: Sequence[Faces] = ()
    ) -> list[Faces]:
        """Good boxes for a weight of this sign, by beam search."""
        found = self._neighbours(near, amounts, merit, sign)
        parents: list[Faces] = [()]
        for depth in range(min(self.max_faces, max(2, self.max_features))):
            level = self._children(parents, amounts, merit, sign, BEAM)
            best = sorted({box: value for value, box in level}.items(), key=lambda item: -item[1])
            found += [box for box, _ in best[: 2 * BEAM]]
            parents = [box for box, _ in best[:BEAM]]
            if wide and depth == 0 and self.max_features > 1:
                parents += self._halves(sign)
            elif wide and depth == 0:  # the best slab has the best half-space of its feature as one face
                parents = [box for _, box in self._children([()], amounts, merit, sign, len(self._is_bin))]
        return found

    def _neighbours(self, shapes: Sequence[Faces], amounts: np.ndarray, merit: Merit, sign: int) -> list[Faces]:
        """The best boxes that have a face more than one of the first of these, or another in place of one, or both."""
        parents = dict.fromkeys(shape[:i] + shape[i + 1 :] for shape in shapes for i in range(len(shape) + 1))
        children = sorted(self._children(list(parents)[:NEAR_PARENTS], amounts, merit, sign, 1), reverse=True)
        best = [box for _, box in children[:WIDE_BEAM]]
        return best + [box for _, box in self._children(best[: WIDE_BEAM // 2], amounts, merit, sign, 1)]

    def _halves(self, sign: int) -> list[Faces]:
        """Cuts at the median, which lead to interactions whose features tell nothing alone."""
        rows, allowed = self.rows, self._allowed((), sign)
        places = [
            (j, kind * (rows.width - 1) + (rows.sizes[j] - 2) // 2)
            for j in range(len(rows.sizes))
            for kind in (0, 1)
            if rows.sizes[j] > 1 and allowed[j, kind, 0]
        ]
        return [(self._face(j, place, None),) for j, place in places[: 2 * WIDE_BEAM]]

    def improve(self, shape: Faces, benefits: np.ndarray, sign: int, face_cost: float) -> Faces:
        """The box that holds the most benefit, of those with one face moved, replaced, added or dropped."""
        smaller = [shape[:i] + shape[i + 1 :] for i in range(len(shape))]
        found = self._children([*smaller, shape], benefits[None], lambda s, size: s[0] - face_cost * size, sign, 1)
        options = [shape, *(box for box in smaller if box and self._admits(box, sign))]
        options += [max(found).faces] if found else []
        values = [benefits @ self.column(box) - face_cost * self.size(box) for box in options]
        return options[int(np.argmax(values))] if max(values) > values[0] + 1e-9 else shape

    def _children(
        self, parents: list[Faces], amounts: np.ndarray, merit: Merit, sign: int, each: int
    ) -> list[RatedBox]:
        parents = [parent for parent in parents if len(parent) < self.max_faces]
        step = max(1, BATCH_CELLS // max(amounts.size, 8 * self._is_bin.size))
        batches = (parents[start : start + step] for start in range(0, len(parents), step))
        found = (child for batch in batches for child in self._scan(batch, amounts, merit, sign, each))
        return [child for child in found if self._admits(child.faces, sign)]

    def _scan(self, parents: list[Faces], amounts: np.ndarray, merit: Merit, sign: int, each: int) -> list[RatedBox]:
        """For each parent, the best face to add on each of its best features."""
        rows = self.rows
        sums = rows.histograms(amounts, parents)
        present, missing = sums[..., :-1], sums[..., -1:]
        orders = self._sort_categories(present)
        below = np.cumsum(present, axis=-1)
        ends = [below, below[..., -1:] - below]
        ends += [end + missing for end in ends] if rows.has_missing.any() else []
        sizes = np.array([self.size(parent) for parent in parents])[:, None, None, None] + self._face_sizes[:, None]
        allowed = (
            np.array([self._allowed(parent, sign) for parent in parents]) if self._restrictions else self._possible
        )
        merits = np.where(allowed, merit(np.stack(ends, axis=3), sizes), -np.inf)
        merits = merits.reshape(*merits.shape[:2], -1)
        places, best = merits.argmax(axis=2), merits.max(axis=2)
        found = []
        for p, parent in enumerate(parents):
            used = {face.column for face in parent}
            columns = np.array(sorted(used)) if len(used) >= self.max_features else np.arange(best.shape[1])
            for j in columns[np.argsort(-best[p, columns], kind="stable")[:each]].tolist():
                face = self._face(j, int(places[p, j]), orders[p].get(j))
                if best[p, j] > -np.inf and (box := _joined(parent, face, bool(rows.unordered[j]))):
                    found.append(RatedBox(float(best[p, j]), box))
        return found

    def _sort_categories(self, present: np.ndarray) -> list[dict[int, np.ndarray]]:
        """Put categories in order of promise, in place, so that the best set is a run at one end."""
        columns = np.flatnonzero(self.rows.unordered)
        if not len(columns):
            return [{}] * present.shape[1]
        width = self.rows.sizes[columns].max()
        sums = present[:, :, columns, :width]
        promise = sums[0] / (sums[1] + 1) if len(sums) > 1 else sums[0]
        order = np.argsort(np.where(self._is_bin[columns, :width], promise, np.inf), axis=-1, kind="stable")
        present[:, :, columns, :width] = np.take_along_axis(sums, order[None], axis=-1)
        return [dict(zip(columns.tolist(), rows, strict=True)) for rows in order]

    def _possible_faces(self) -> np.ndarray:
        """By feature, kind of face (below or above a cut, without or with missing values) and cut."""
        rows, cut, missing = self.rows, np.arange(self.rows.width - 1), self.rows.has_missing[:, None]
        inner, last = cut < rows.sizes[:, None] - 1, (cut == rows.sizes[:, None] - 1) & missing
        return np.stack(
            [inner | last, inner, inner & missing, (inner & missing) | last][: 4 if missing.any() else 2], axis=1
        )

    def _binding(self, box: Faces) -> Iterator[tuple[Restriction, int, np.ndarray]]:
        """Each restriction whose region the box meets, with its column and the region's bins there."""
        for restriction, j, region in self._restrictions:
            others = (face for face in box if face.column != j and face.column in region)
            if all((face.flags & region[face.column]).any() for face in others):
                yield restriction, j, region.get(j, np.ones(self.rows.width, bool))

    def _allowed(self, parent: Faces, sign: int) -> np.ndarray:
        """The possible faces that may be added to a box, for a weight of this sign."""
        allowed, cut = self._possible.copy(), np.arange(self.rows.width - 1)
        for (_, direction, *_), j, reached in self._binding(parent):
            bins = np.flatnonzero(reached[: self.rows.sizes[j]])
            splits = (bins.min(initial=len(cut)) <= cut) & (cut < bins.max(initial=0))
            if direction:
                allowed[j, int(direction * sign < 0) :: 2, splits] = False
            else:
                allowed[j] &= ~splits & ~(reached[-1] | self.rows.unordered[j])
        return allowed

    def _admits(self, box: Faces, sign: int) -> bool:
        for (_, direction, *_), j, reached in self._binding(box):
            steps = self._steps(box, j, reached, bool(reached[-1] and not direction))
            if (steps * sign * direction < 0).any() if direction else steps.any():
                return False
        return True

    def _steps(self, box: Faces, j: int, reached: np.ndarray, with_missing: bool) -> np.ndarray:
        """How the box's faces on a column change from each of the reached bins to the next."""
        bins = [*np.flatnonzero(reached[: self.rows.sizes[j]]), *[-1] * with_missing]
        return np.array([np.diff(face.flags[bins].astype(int)) for face in box if face.column == j])

    def _face(self, j: int, place: int, order: np.ndarray | None) -> Face:
        kind, cut = divmod(place, self.rows.width - 1)
        bins = slice(cut + 1, self.rows.sizes[j]) if kind % 2 else slice(cut + 1)
        flags = np.zeros(self.rows.width, bool)
        flags[bins if order is None else order[bins]] = True
        flags[-1] = kind >= 2
        return Face(j, flags.tobytes())


def _joined(parent: Faces, face: Face, categorical: bool) -> Faces:
    """The parent with one more face, without those that it makes redundant. Empty if it holds nothing."""
    flags, kept = face.flags, []
    for other in parent:
        if other.column != face.column:
            kept.append(other)
            continue
        flags = flags & other.flags
        if not categorical and (face.flags & ~other.flags).any():
            kept.append(other)
    if not flags.any():
        return ()
    return tuple(sorted({*kept, Face(face.column, flags.tobytes()) if categorical else face}))
