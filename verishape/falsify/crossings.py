"""Pairs of inputs that all but touch, on either side of a box's face or of the decision boundary."""

from functools import cached_property
from itertools import islice

import numpy as np

from verishape.falsify.cases import RESERVE, Cases, differing, points_of
from verishape.falsify.climb import climb, estimate
from verishape.falsify.region import Region
from verishape.falsify.values import between

SECTIONS = 16
STEPS = 20  # each divides an interval into SECTIONS, so 14 of them usually reach adjacent doubles
CLIMBS = 12


class _Crossings(Cases):
    def settled(self, case: np.ndarray) -> np.ndarray:
        return np.broadcast_to(differing(case), case.shape)

    def varied(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        others = self.region.admit(self.wishes.varied(parents[:, 0], rng), rng)
        return self.fitting(np.where(differing(parents)[:, None], parents, others[:, None]))


class Faces(_Crossings):
    """An input just inside one of the model's boxes, and the same one just outside."""

    def completed(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        cases = self.region.landmarks.across_faces(rows, rng)
        others = self.region.admit(cases[:, 0], rng)
        return self.fitting(np.where(differing(cases)[:, None], cases, others[:, None]))

    def fits(self, cases: np.ndarray) -> np.ndarray:
        model, crossed = self.region.model, np.zeros(len(cases), bool)
        for expert in range(len(model.experts)):
            first, second = (model.memberships(cases[:, point], expert) for point in (0, 1))
            crossed |= (first != second).any(axis=1)
        return crossed & super().fits(cases)


class Boundary(_Crossings):
    """Two inputs with different decisions that differ in one feature, and by as little as doubles can tell."""

    def __init__(self, region: Region) -> None:
        super().__init__(region)
        self._singles = Cases(region)
        self._categorical = np.array([feature.categories is not None for feature in region.model.features])

    def completed(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        rows, sides = rows[:RESERVE], self._sides(rows[:RESERVE])
        if not all(map(len, self._pools)):
            return np.empty((0, 2, rows.shape[1]))
        cases = np.stack([pool[rng.integers(len(pool), size=len(rows))] for pool in self._pools], axis=1)
        cases[np.flatnonzero(sides >= 0), sides[sides >= 0]] = rows[sides >= 0]
        for _ in range(STEPS + 2 * rows.shape[1].bit_length()):
            before, cases = cases, self._closer(cases, rng)
            if np.array_equal(before, cases, equal_nan=True):
                break
        return self.fitting(cases)

    def fits(self, cases: np.ndarray) -> np.ndarray:
        sides = self._sides(points_of(cases)).reshape(-1, 2)
        return (sides == [0, 1]).all(axis=1) & (differing(cases).sum(axis=1) == 1)

    @cached_property
    def _pools(self) -> list[np.ndarray]:
        """Inputs of each class. A class that few inputs get is climbed to."""
        return [self._of_class(side) for side in (0, 1)]

    def _of_class(self, side: int) -> np.ndarray:
        def promise(cases: np.ndarray) -> np.ndarray:
            return (2 * side - 1) * estimate(self.region.model, cases[:, 0]).scores

        batches = climb(self._singles, promise, RESERVE, np.random.default_rng(0))
        for cases in islice(batches, CLIMBS if len(self._singles.reserve) else 0):
            if len(found := cases[self._sides(cases[:, 0]) == side, 0]):
                return found
        return np.empty((0, len(self._categorical)))

    def _sides(self, rows: np.ndarray) -> np.ndarray:
        """Each row's class, or -1 outside the region and where only exact arithmetic, which is slow, could tell."""
        model = self.region.model
        scores, errors = estimate(model, rows)
        known = self.region.contains(rows) & ((np.abs(scores) > errors) | (errors == 0))
        return np.where(known, scores > 0 if model.strict else scores >= 0, -1)

    def _closer(self, cases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Walk from each first point to its second, and keep the first step on which the decision changes."""
        first, second, apart = cases[:, :1], cases[:, 1:], differing(cases)[:, None]
        shares = np.linspace(0, 1, SECTIONS + 1)[:, None]
        turns = rng.permuted(np.broadcast_to(np.arange(apart.shape[2]), apart.shape), axis=2)
        places = np.where(apart, turns, np.inf).argsort(axis=2).argsort(axis=2) + 0.5
        path = np.where(places < shares * apart.sum(axis=2, keepdims=True), second, first)
        sliding = apart & (apart.sum(axis=2, keepdims=True) == 1) & ~self._categorical & ~np.isnan(first + second)
        slid = np.clip(between(first, second, shares), np.minimum(first, second), np.maximum(first, second))
        path = np.where(sliding, np.where(self.region.whole, np.round(slid), slid), path)
        sides = self._sides(points_of(path)).reshape(path.shape[:2])
        after = (sides == 1).argmax(axis=1)
        before = np.where((sides == 0) & (np.arange(SECTIONS + 1) < after[:, None]), np.arange(SECTIONS + 1), 0)
        return path[np.arange(len(path))[:, None], np.column_stack([before.max(axis=1), after])]
