"""Builders of test cases: one input, or a pair. Cases are an encoded array, indexed by case, point and feature."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from verishape.expressions.predicates import TRUE, Holds, Predicate, all_of
from verishape.falsify.landmarks import Landmarks
from verishape.falsify.region import THOROUGH_ROUNDS, Region
from verishape.falsify.values import between
from verishape.falsify.wishes import Wishes
from verishape.geometry import Condition

RESERVE = 256


class Cases:
    """Single inputs of a region. Other builders add a second point, and the rule that ties it to the first."""

    def __init__(self, region: Region) -> None:
        self.region, self.wishes = region, Wishes(region)

    def build(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """About this many cases. There is none only if the reserve is empty."""
        cases = self.fresh(count, rng)
        if 4 * len(cases) < count and len(self.reserve):
            parents = self.reserve[rng.integers(len(self.reserve), size=count)]
            cases = np.concatenate([cases, self.varied(parents, rng)])
            return cases if len(cases) else parents[:1]
        return cases

    @cached_property
    def reserve(self) -> np.ndarray:
        """Cases that were built with more effort, to start from where fresh ones seldom come out."""
        rng = np.random.default_rng(0)
        rows = self.wishes.fresh(RESERVE, rng)
        if self.region.plainly_empty:
            return self.completed(rows[:0], rng)
        rows = self.region.admit(rows, rng, rounds=THOROUGH_ROUNDS)
        if not self.region.contains(rows).any():
            rows = np.repeat(self.region.solved(), RESERVE, axis=0)
        return self.completed(rows[self.region.contains(rows)], rng)

    def fresh(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.completed(self.region.admit(self.wishes.fresh(count, rng), rng), rng)

    def varied(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.completed(self.region.admit(self.wishes.varied(parents[:, 0], rng), rng), rng)

    def completed(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The cases that can be made from these first points."""
        return self.fitting(rows[:, None])

    def fits(self, cases: np.ndarray) -> np.ndarray:
        """Which cases are of the kind that this builds."""
        return np.asarray(self.region.contains(points_of(cases)).reshape(cases.shape[:2]).all(axis=1))

    def fitting(self, cases: np.ndarray) -> np.ndarray:
        return cases[self.fits(cases)]

    def settled(self, case: np.ndarray) -> np.ndarray:
        """Which values of a case shrinking must leave alone."""
        return np.zeros(case.shape, bool)

    def plain(self, case: np.ndarray, usual: np.ndarray) -> np.ndarray:
        """The values that the others shrink towards."""
        return usual


class Pairs(Cases):
    """Two inputs of a region that differ, and only in the named features."""

    def __init__(self, region: Region, names: Sequence[str]) -> None:
        super().__init__(region)
        self.columns = np.array([region.model.column(name) for name in names])

    def fresh(self, count: int, rng: np.random.Generator) -> np.ndarray:
        faces = self.region.landmarks.across_faces(self.wishes.fresh(count // 3, rng), rng, self.columns)
        joined = self._joined(self.region.admit(faces[:, 0], rng), faces[:, 1, self.columns], rng)
        return rng.permutation(np.concatenate([joined, super().fresh(count - len(faces), rng)]))

    def varied(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count, columns = len(parents), self.columns
        parents = np.where(rng.random((count, 1, 1)) < 0.5, parents, parents[:, ::-1])
        firsts = self.region.admit(self.wishes.varied(parents[:, 0], rng), rng)
        how, others = rng.random((count, 1)), parents[:, 1, columns]
        return self._joined(firsts, np.where(how < 0.75, others, self._other_values(firsts, rng)), rng)

    def completed(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self._joined(rows, self._other_values(rows, rng), rng)

    def fits(self, cases: np.ndarray) -> np.ndarray:
        apart = differing(cases)
        return super().fits(cases) & apart.any(axis=1) & ~np.delete(apart, self.columns, axis=1).any(axis=1)

    def arranged(self, cases: np.ndarray) -> np.ndarray:
        return cases

    def _other_values(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        old, columns = rows[:, self.columns].ravel(), np.tile(self.columns, len(rows))
        nudged = self.wishes.nudged(old, columns, 10 ** (-6 * rng.random(len(old)) ** 2), rng)
        new = np.where(rng.random(len(old)) < 0.4, nudged, self.wishes.values(columns, rng))
        kept = rng.random(len(old)) < (0.3 if len(self.columns) > 1 else 0.0)
        return np.where(kept, old, new).reshape(len(rows), len(self.columns))

    def _joined(self, firsts: np.ndarray, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        seconds = firsts.copy()
        seconds[:, self.columns] = values
        seconds = self.region.admit(seconds, rng, free=self.columns.tolist())
        return self.fitting(self.arranged(np.stack([firsts, seconds], axis=1)))


class RisingPairs(Pairs):
    """Pairs that differ in one feature, which both have, the smaller value first."""

    def __init__(self, landmarks: Landmarks, formula: Predicate, name: str) -> None:
        order, categories = landmarks.bound.orders.get(name), landmarks.model.feature(name).categories
        super().__init__(Region(landmarks, all_of([formula, Holds(name, Condition(one_of=order))])), [name])
        self._ranks = None if order is None else np.array([(*order, c).index(c) for c in categories or ()])

    def fits(self, cases: np.ndarray) -> np.ndarray:
        return super().fits(cases) & self._rising(cases)

    def arranged(self, cases: np.ndarray) -> np.ndarray:
        return np.where(self._rising(cases)[:, None, None], cases, cases[:, ::-1])

    def _rising(self, cases: np.ndarray) -> np.ndarray:
        values = cases[:, :, self.columns[0]]
        ranks = values if self._ranks is None else self._ranks[np.nan_to_num(values).astype(int)]
        return ranks[:, 0] < ranks[:, 1]


class Neighbours(Cases):
    """One of the given rows, then an input within a radius of it."""

    def __init__(self, landmarks: Landmarks, rows: np.ndarray, radius: Mapping[str, float]) -> None:
        super().__init__(Region(landmarks, TRUE))
        self.rows, self.columns = rows, np.array([landmarks.model.column(name) for name in radius])
        self._radii = np.array(list(radius.values()), float)

    @cached_property
    def reserve(self) -> np.ndarray:
        return np.stack([self.rows[:RESERVE]] * 2, axis=1)

    def fresh(self, count: int, rng: np.random.Generator) -> np.ndarray:
        rows = self.rows[rng.integers(len(self.rows), size=count)]
        return self.varied(np.stack([rows, rows], axis=1), rng)

    def varied(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One case for each parent, with the same row."""
        (low, high), whole = self._reach(parents[:, 0]), self.region.whole[self.columns]
        how, old = rng.random((len(parents), 1)), parents[:, 1, self.columns]
        corners = np.where(rng.random(low.shape) < 0.5, low, high)
        wished = self.wishes.varied(parents[:, 1], rng)[:, self.columns]
        turned = np.where(rng.random(low.shape) < 2 / len(self.columns), corners, old)
        anywhere = between(low, high, rng.random(low.shape))
        values = np.select([how < 0.25, how < 0.45, how < 0.6], [corners, turned, anywhere], wished)
        values = np.where(np.isnan(values), old, np.where(whole, np.round(values), values))
        cases = parents.copy()
        cases[:, 1, self.columns] = np.clip(values, low, high)
        cases[:, 1] = self.region.admit(cases[:, 1], rng, free=self.columns.tolist())
        return np.where(self.fits(cases)[:, None, None], cases, parents)

    def fits(self, cases: np.ndarray) -> np.ndarray:
        (low, high), values, apart = self._reach(cases[:, 0]), cases[:, 1, self.columns], differing(cases)
        apart[:, self.columns] &= ~((values >= low) & (values <= high))
        return super().fits(cases) & ~apart.any(axis=1)

    def settled(self, case: np.ndarray) -> np.ndarray:
        settled = np.ones(case.shape, bool)
        settled[1, self.columns] = False
        return settled

    def plain(self, case: np.ndarray, usual: np.ndarray) -> np.ndarray:
        return case[0]

    def _reach(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, whole = rows[:, self.columns], self.region.whole[self.columns]
        low = np.maximum(-_sum_rounded_down(-values, self._radii), self.region.low[self.columns])
        high = np.minimum(_sum_rounded_down(values, self._radii), self.region.high[self.columns])
        return np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high)


def points_of(cases: np.ndarray) -> np.ndarray:
    return cases.reshape(-1, cases.shape[-1])


def differing(cases: np.ndarray) -> np.ndarray:
    """In which features the first and last point of each case differ."""
    first, last = cases[..., 0, :], cases[..., -1, :]
    return (first != last) & ~(np.isnan(first) & np.isnan(last))


def _sum_rounded_down(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """By Knuth's two-sum, which gives the exact error of a rounded sum."""
    total = a + b
    error = (a - (total - (total - a))) + (b - (total - a))
    return np.where(error < 0, np.nextafter(total, -np.inf), total)
