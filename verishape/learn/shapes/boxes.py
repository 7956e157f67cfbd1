"""The implicit dictionary of all boxes, searched through histograms."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import comb

from verishape.geometry import Where
from verishape.learn.shapes.composition import Merit
from verishape.learn.shapes.grid import Grid, Side, Sides

BEAM = 4
WIDE_BEAM = 32
CHOICES_IN_A_SIDE = 12
BATCH_CELLS = 2**23


class Found(NamedTuple):
    merit: float
    sides: Sides


class Restriction(NamedTuple):
    """Within a box, the score may move with a feature only one way (+1 or -1), or not at all (0)."""

    feature: str
    direction: int
    region: Where


class Boxes:
    """Boxes on at most `max_features` features, none of which breaks a restriction."""

    def __init__(self, grid: Grid, max_features: int, max_sides: int, restrictions: Sequence[Restriction] = ()) -> None:
        self.grid, self.max_features, self.max_sides = grid, max_features, max_sides
        self._is_bin = np.arange(grid.width - 1) < grid.sizes[:, None]
        self._possible = self._possible_sides()
        # The best of very many sets of categories fits noise well, so it counts as the sides that it takes to name it.
        choices = np.maximum(comb(grid.sizes[:, None], np.arange(1, grid.width)) * grid.unordered[:, None], 1)
        self._side_sizes = np.maximum(1, np.log(choices) / np.log(CHOICES_IN_A_SIDE))
        columns = {feature.name: j for j, feature in enumerate(grid.features)}
        self._restrictions = [
            (columns[name], direction, {columns[n]: grid.reached(columns[n], side) for n, side in region.items()})
            for name, direction, region in restrictions
        ]

    def atom(self, shape: Sides) -> Where:
        return self.grid.where(shape)

    def column(self, shape: Sides) -> np.ndarray:
        return self.grid.inside(shape)

    def size(self, shape: Sides) -> float:
        return sum(self._side_sizes[side.column, side.bins.count(1, 0, -1) - 1] for side in shape)

    def propose(self, amounts: np.ndarray, merit: Merit, sign: int, *, wide: bool = False) -> list[Sides]:
        """Good boxes for a weight of this sign, by beam search."""
        found: list[Sides] = []
        parents: list[Sides] = [()]
        for depth in range(min(self.max_sides, max(2, self.max_features))):
            level = self._children(parents, amounts, merit, sign, BEAM)
            best = sorted({box: value for value, box in level}.items(), key=lambda item: -item[1])
            found += [box for box, _ in best[: 2 * BEAM]]
            parents = [box for box, _ in best[:BEAM]]
            if wide and depth == 0 and self.max_features > 1:
                parents += self._halves(sign)
            elif wide and depth == 0:  # the best slab has the best half-space of its feature as one side
                parents = [box for _, box in self._children([()], amounts, merit, sign, len(self._is_bin))]
        return found

    def _halves(self, sign: int) -> list[Sides]:
        """Cuts at the median, which lead to interactions whose features tell nothing alone."""
        grid, allowed = self.grid, self._allowed((), sign)
        places = [
            (j, kind * (grid.width - 1) + (grid.sizes[j] - 2) // 2)
            for j in range(len(grid.sizes))
            for kind in (0, 1)
            if grid.sizes[j] > 1 and allowed[j, kind, 0]
        ]
        return [(self._side(j, place, None),) for j, place in places[: 2 * WIDE_BEAM]]

    def improve(self, shape: Sides, benefits: np.ndarray, sign: int, side_cost: float) -> Sides:
        """The box that holds the most benefit, of those with one side moved, replaced, added or dropped."""
        smaller = [shape[:i] + shape[i + 1 :] for i in range(len(shape))]
        found = self._children([*smaller, shape], benefits[None], lambda s, size: s[0] - side_cost * size, sign, 1)
        options = [shape, *(box for box in smaller if box and self._admits(box, sign))]
        options += [max(found).sides] if found else []
        values = [benefits @ self.column(box) - side_cost * self.size(box) for box in options]
        return options[int(np.argmax(values))] if max(values) > values[0] + 1e-9 else shape

    def _children(self, parents: list[Sides], amounts: np.ndarray, merit: Merit, sign: int, each: int) -> list[Found]:
        parents = [parent for parent in parents if len(parent) < self.max_sides]
        step = max(1, BATCH_CELLS // max(amounts.size, 8 * self._is_bin.size))
        batches = (parents[start : start + step] for start in range(0, len(parents), step))
        found = (child for batch in batches for child in self._scan(batch, amounts, merit, sign, each))
        return [child for child in found if self._admits(child.sides, sign)]

    def _scan(self, parents: list[Sides], amounts: np.ndarray, merit: Merit, sign: int, each: int) -> list[Found]:
        """For each parent, the best side to add on each of its best features."""
        grid = self.grid
        masks = np.array([grid.inside(parent) for parent in parents])
        lines = (amounts.astype(np.float32)[:, None] * masks).reshape(-1, masks.shape[1])
        sums = grid.histograms(lines).reshape(len(amounts), len(parents), -1, grid.width)
        present, missing = sums[..., :-1], sums[..., -1:]
        orders = self._sort_categories(present)
        below = np.cumsum(present, axis=-1)
        ends = [below, below[..., -1:] - below]
        ends += [end + missing for end in ends] if grid.has_gaps.any() else []
        sizes = np.array([self.size(parent) for parent in parents])[:, None, None, None] + self._side_sizes[:, None]
        allowed = (
            np.array([self._allowed(parent, sign) for parent in parents]) if self._restrictions else self._possible
        )
        merits = np.where(allowed, merit(np.stack(ends, axis=3), sizes), -np.inf)
        merits = merits.reshape(*merits.shape[:2], -1)
        places, best = merits.argmax(axis=2), merits.max(axis=2)
        found = []
        for p, parent in enumerate(parents):
            used = {side.column for side in parent}
            columns = np.array(sorted(used)) if len(used) >= self.max_features else np.arange(best.shape[1])
            for j in columns[np.argsort(-best[p, columns], kind="stable")[:each]].tolist():
                side = self._side(j, int(places[p, j]), orders[p].get(j))
                if best[p, j] > -np.inf and (box := _joined(parent, side, bool(grid.unordered[j]))):
                    found.append(Found(float(best[p, j]), box))
        return found

    def _sort_categories(self, present: np.ndarray) -> list[dict[int, np.ndarray]]:
        """Put categories in order of promise, in place, so that the best set is a run at one end."""
        columns = np.flatnonzero(self.grid.unordered)
        if not len(columns):
            return [{}] * present.shape[1]
        width = self.grid.sizes[columns].max()
        sums = present[:, :, columns, :width]
        promise = sums[0] / (sums[1] + 1) if len(sums) > 1 else sums[0]
        order = np.argsort(np.where(self._is_bin[columns, :width], promise, np.inf), axis=-1, kind="stable")
        present[:, :, columns, :width] = np.take_along_axis(sums, order[None], axis=-1)
        return [dict(zip(columns.tolist(), rows, strict=True)) for rows in order]

    def _possible_sides(self) -> np.ndarray:
        """By feature, kind of side (below or above a cut, without or with missing values) and cut."""
        grid, cut, gaps = self.grid, np.arange(self.grid.width - 1), self.grid.has_gaps[:, None]
        inner, last = cut < grid.sizes[:, None] - 1, (cut == grid.sizes[:, None] - 1) & gaps
        return np.stack([inner | last, inner, inner & gaps, (inner & gaps) | last][: 4 if gaps.any() else 2], axis=1)

    def _binding(self, box: Sides) -> Iterator[tuple[int, int, np.ndarray]]:
        """For each restriction whose region the box meets: its column, its direction, and the region's bins there."""
        for j, direction, region in self._restrictions:
            others = (side for side in box if side.column != j and side.column in region)
            if all((side.flags & region[side.column]).any() for side in others):
                yield j, direction, region.get(j, np.ones(self.grid.width, bool))

    def _allowed(self, parent: Sides, sign: int) -> np.ndarray:
        """The possible sides that may be added to a box, for a weight of this sign."""
        allowed, cut = self._possible.copy(), np.arange(self.grid.width - 1)
        for j, direction, reached in self._binding(parent):
            bins = np.flatnonzero(reached[: self.grid.sizes[j]])
            splits = (bins.min(initial=len(cut)) <= cut) & (cut < bins.max(initial=0))
            if direction:
                allowed[j, int(direction * sign < 0) :: 2, splits] = False
            else:
                allowed[j] &= ~splits & ~(reached[-1] | self.grid.unordered[j])
        return allowed

    def _admits(self, box: Sides, sign: int) -> bool:
        for j, direction, reached in self._binding(box):
            for side in (side for side in box if side.column == j):
                count = self.grid.sizes[j]
                flags = side.flags[:count][reached[:count]].astype(int)
                steps = np.diff(np.append(flags, side.flags[-1]) if reached[-1] and not direction else flags)
                if (steps * sign * direction < 0).any() if direction else steps.any():
                    return False
        return True

    def _side(self, j: int, place: int, order: np.ndarray | None) -> Side:
        kind, cut = divmod(place, self.grid.width - 1)
        bins = slice(cut + 1, self.grid.sizes[j]) if kind % 2 else slice(cut + 1)
        flags = np.zeros(self.grid.width, bool)
        flags[bins if order is None else order[bins]] = True
        flags[-1] = kind >= 2
        return Side(j, flags.tobytes())


def _joined(parent: Sides, side: Side, categorical: bool) -> Sides:
    """The parent with one more side, without those that it makes redundant. Empty if it holds nothing."""
    flags, kept = side.flags, []
    for other in parent:
        if other.column != side.column:
            kept.append(other)
            continue
        flags = flags & other.flags
        if not categorical and (side.flags & ~other.flags).any():
            kept.append(other)
    if not flags.any():
        return ()
    return tuple(sorted({*kept, Side(side.column, flags.tobytes()) if categorical else side}))
