"""The places where a model can do something special: its boxes, their faces, and its kernels' centres."""

import math
from functools import cached_property

import numpy as np

from verishape.falsify.values import adjacent, between, hull, nearest
from verishape.geometry import Condition, ValueSet
from verishape.geometry.value_sets import Range
from verishape.model import Kernels, Rows
from verishape.numeric.doubles import LARGEST
from verishape.spec import BoundSpec

SPOTS = 8  # values kept for each side of a box


class Landmarks:
    def __init__(self, bound: BoundSpec, data: Rows | None = None) -> None:
        self.bound, self.model = bound, bound.model
        features = self.model.features
        self.rows = np.empty((0, len(features))) if data is None else data.values
        self.domain = [
            ValueSet.meeting(bound.domain[f.name], f.categories, integer=f.name in bound.integers) for f in features
        ]
        self.used = sorted(map(self.model.column, self.model.used_features))
        self.kernels = [e.kernels for e in self.model.experts if e.kernels and e.kernels.weights]
        self._centers = [np.array(k.centers, float).reshape(len(k.weights), len(k.inputs)) for k in self.kernels]
        self._read_boxes()
        self.marks = [self._marks(column) for column in range(len(features))]
        self._extents = [self._extent(column) for column in range(len(features))]

    def window(self, column: int, values: ValueSet) -> Range:
        """The stretch of these values in which the data and the model's parts lie. It is never a single number."""
        (low, high), (start, stop) = hull(values), self._extents[column]
        if not values.ranges:
            return start, stop
        width = max(stop - start, *(abs(end) / 4 for end in (low, high) if abs(end) < LARGEST), 0.0)
        low = max(-LARGEST, min(start, high - width)) if low == -LARGEST else low
        high = min(LARGEST, max(stop, low + width)) if high == LARGEST else high
        return (low, high) if low < high else (start, stop)

    def enter_boxes(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Move each row into a box of the model, often onto an edge. Returns the sides of each row's box."""
        if not len(self.boxes):
            return np.empty((len(rows), 0), int)
        chosen = self.boxes[rng.choice(len(self.boxes), len(rows), p=self._box_odds)]
        for sides in chosen.T:
            rows[np.arange(len(rows)), self.side_columns[sides]] = self._spots[
                sides, rng.integers(SPOTS, size=len(rows))
            ]
        return chosen

    def enter_kernels(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """Move each row to the centre of a kernel, or to its slope."""
        experts = rng.integers(len(self.kernels), size=len(rows)) if self.kernels else np.empty(0, int)
        for expert in np.unique(experts):
            kernels, centers, among = self.kernels[expert], self._centers[expert], np.flatnonzero(experts == expert)
            spread = rng.choice([0.0, 0.3, 1.0], (len(among), 1)) * rng.normal(size=(len(among), len(kernels.inputs)))
            goals = centers[rng.integers(len(centers), size=len(among))] + spread * _widths(kernels)
            direct_first = sorted(enumerate(kernels.inputs), key=lambda item: item[1] not in self.bound.domain)
            for index, name in direct_first:
                rows[among] = self._with_input(rows[among], name, goals[:, index], kernels, rng)

    def across_faces(self, rows: np.ndarray, rng: np.random.Generator, columns: np.ndarray | None = None) -> np.ndarray:
        """Pairs made from some of these rows: just inside a box, and just outside it in one of these columns."""
        rows = rows.copy()
        sides = self.enter_boxes(rows, rng)
        if not sides.size:
            return np.empty((0, 2, rows.shape[1]))
        usable = ~np.isnan(self._faces[sides, 0]).all(axis=2)
        if columns is not None:
            usable &= np.isin(self.side_columns[sides], columns)
        chosen = sides[np.arange(len(rows)), (rng.random(sides.shape) + usable).argmax(axis=1)]
        pairs = np.stack([rows, rows], axis=1)
        values = self._faces[chosen, rng.integers(SPOTS, size=len(rows))]
        pairs[np.arange(len(rows)), :, self.side_columns[chosen]] = values
        return pairs[usable.any(axis=1)]

    @cached_property
    def _faces(self) -> np.ndarray:
        """For each side of a box, some pairs of a value just inside and one just outside. Both NaN: no such pair."""
        faces = np.full((len(self._sides), SPOTS, 2), np.nan)
        for index, (column, inside) in enumerate(zip(self.side_columns, self._sides, strict=True)):
            outside = self.domain[column] - inside
            ends = inside.ends.ravel()
            beyond = adjacent(ends, inside.integer, np.resize([-1.0, 1.0], len(ends)))
            pairs = [(a, b) for a, b, real in zip(ends, beyond, outside.mask(beyond), strict=True) if real]
            if outside.missing:
                pairs += [(end, math.nan) for end in ends[np.abs(ends) < LARGEST][:1]]
            if inside.missing and outside.ranges:
                pairs.append((math.nan, np.mean(self.window(column, outside))))
            if pairs:
                faces[index] = np.resize(pairs, (SPOTS, 2))
        return faces

    def _with_input(
        self, rows: np.ndarray, name: str, goals: np.ndarray, kernels: Kernels, rng: np.random.Generator
    ) -> np.ndarray:
        model = self.model
        if name in self.bound.domain:
            rows[:, model.column(name)] = goals
        elif tanh := next(derived.tanh for derived in model.derived if derived.name == name):
            levers = [source for source, weight in tanh.weights.items() if weight and source in self.bound.domain]
            if levers := [source for source in levers if source not in kernels.inputs] or levers:
                inputs, lever = (
                    {
                        name: model.columns(rows).numbers(name)
                        for name in (*model.positions, *(d.name for d in model.derived))
                    },
                    levers[rng.integers(len(levers))],
                )
                with np.errstate(all="ignore"):
                    total = tanh.bias + sum(weight * inputs[source][0] for source, weight in tanh.weights.items())
                    shift = (np.arctanh(np.clip(goals, -0.9999, 0.9999)) - total) / tanh.weights[lever]
                    rows[:, model.column(lever)] += shift
        return rows

    def _read_boxes(self) -> None:
        distinct: dict[tuple[str, Condition], int] = {}
        boxes = [box for expert in self.model.experts for box in expert.boxes if box.where]
        ids = [[distinct.setdefault(side, len(distinct)) for side in box.where.items()] for box in boxes]
        width = max(map(len, ids), default=1)
        self.boxes = np.array([(row * width)[:width] for row in ids], int).reshape(-1, width)
        sizes = np.array([abs(box.weight) for box in boxes], float)
        odds = 0.1 + sizes / (sizes.max(initial=0.0) or 1.0)
        self._box_odds = odds / odds.sum()
        for derived in self.model.derived:
            if derived.indicator:
                distinct.setdefault((derived.indicator.feature, derived.indicator), len(distinct))
        self.side_columns = np.array([self.model.column(name) for name, _ in distinct], int)
        self._sides = [
            self.domain[column] & ValueSet.meeting(side, self.model.features[column].categories)
            for column, (_, side) in zip(self.side_columns, distinct, strict=True)
        ]
        self._hulls = np.array([hull(side) for side in self._sides]).reshape(-1, 2)

    @cached_property
    def _spots(self) -> np.ndarray:
        rng, (low, high) = np.random.default_rng(0), self._hulls.T[:, :, None]
        extents = np.array(self._extents)[self.side_columns]
        start = np.where(low == -LARGEST, np.minimum(extents[:, :1], high), low)
        stop = np.where(high == LARGEST, np.maximum(extents[:, 1:], low), high)
        shares = rng.random((len(low), SPOTS))
        shares[:, :4] = 0, 1, 0, 1
        spots = np.clip(between(start, stop, shares), *self._hulls.T[:, :, None])
        for index, side in enumerate(self._sides):
            if side.integer:
                spots[index] = nearest(side, spots[index])
            if side.missing:
                spots[index, -2:] = np.nan
        return spots

    def _marks(self, column: int) -> np.ndarray:
        """The values of one feature at and beside which something happens."""
        name, whole = self.model.features[column].name, self.domain[column].integer
        low, high = self._hulls[self.side_columns == column].T
        marks = [low, high, adjacent(low[low > -LARGEST], whole, -1.0), adjacent(high[high < LARGEST], whole, 1.0)]
        for kernels, centers in zip(self.kernels, self._centers, strict=True):
            marks += [centers[:, index] for index, input_name in enumerate(kernels.inputs) if input_name == name]
        found = np.concatenate(marks)
        return np.unique(found[np.abs(found) < LARGEST])

    def _extent(self, column: int) -> Range:
        name, training = self.model.features[column].name, self.model.training
        ends = [self.marks[column], self.rows[:, column]]
        if training and (seen := training.features.get(name)):
            ends.append(np.array([seen.min, seen.max], float))
        for kernels, centers in zip(self.kernels, self._centers, strict=True):
            for index in np.flatnonzero([input_name == name for input_name in kernels.inputs]):
                ends += [centers[:, index] + reach * _widths(kernels)[index] for reach in (-1, 1)]
        known = np.concatenate(ends)
        if not len(known := known[np.isfinite(known)]):
            weights = [abs(d.tanh.weights.get(name, 0)) for d in self.model.derived if d.tanh]
            known = np.array([-1.0, 1.0]) * min(3 / (max(weights, default=0) or 1), 1e150)
        low, high = float(known.min()), float(known.max())
        size = max(-low, high)
        margin = (high / 2 - low / 2) / 5 if high - low > 1e-6 * size + 1e-300 else max(size, 1.0)
        return max(low - margin, -LARGEST), min(high + margin, LARGEST)


def _widths(kernels: Kernels) -> np.ndarray:
    return np.array([gamma**-0.5 if gamma else 0.0 for gamma in kernels.gamma])
