"""Rows worth trying, before they are moved into the region: fresh ones, and variations on others."""

import numpy as np

from verishape.falsify.region import Region
from verishape.falsify.values import adjacent, between, hull
from verishape.numeric.doubles import LARGEST


class Wishes:
    def __init__(self, region: Region) -> None:
        self._region, self._landmarks = region, region.landmarks
        self.columns = np.array(sorted({*self._landmarks.used, *region.named}) or [0])  # those that matter
        marks = [self._marks(column) for column in range(len(region.allowed))]
        self._counts = np.array([len(found) for found in marks])
        self._starts, self._table = np.cumsum(self._counts) - self._counts, np.concatenate(marks)
        self._categorical = np.array([feature.categories is not None for feature in region.model.features])

    def fresh(self, count: int, rng: np.random.Generator) -> np.ndarray:
        width, data = len(self._counts), self._landmarks.rows
        rows = self.values(np.tile(np.arange(width), count), rng, special=np.repeat(rng.random(count), width))
        rows = rows.reshape(count, width)
        if len(data):
            rows[: count // 3] = data[rng.integers(len(data), size=count // 3)]
        rows = rng.permutation(rows)
        self._enter_parts(rows[: count // 2], rng)
        self._enter_parts(rows[: count // 5], rng)
        return rng.permutation(rows)

    def values(self, columns: np.ndarray, rng: np.random.Generator, special: np.ndarray | float = 0.6) -> np.ndarray:
        """A value for each of these columns. With odds `special` it is a landmark, missing, or far out."""
        region, count = self._region, len(columns)
        low, high = region.windows[columns].T + np.array([[-0.499], [0.499]]) * region.whole[columns]
        values = between(low, high, rng.random(count))
        kind = np.where(rng.random(count) < special, rng.random(count), np.inf)
        picks = self._starts[columns] + rng.integers(self._counts[columns])
        marks, next_marks = (
            self._table[picks],
            self._table[picks + (picks + 1 < (self._starts + self._counts)[columns])],
        )
        with np.errstate(over="ignore"):
            far = values + region.scales[columns] * rng.choice([-1, 1], count) * 10 ** (4 * rng.random(count) ** 3)
        far = np.clip(far, region.low[columns], region.high[columns])
        missing = np.where(region.may_be_missing[columns], np.nan, values)
        cell_middles = between(marks, next_marks, 0.5)
        values = np.select(
            [kind < 0.45, kind < 0.65, kind < 0.8, kind < 1], [marks, cell_middles, far, missing], values
        )
        return np.where(region.whole[columns], np.round(values), values)

    def varied(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each row, one that differs a little."""
        rows, how = parents.copy(), rng.random(len(parents))
        # Each row changes at least one feature that matters, and most change no more than three.
        odds = np.minimum(1.0, rng.choice([0, 0, 1, 2, 6], (len(rows), 1)) / len(self.columns))
        changed = rng.random((len(rows), len(self.columns))) < odds
        changed[np.arange(len(rows)), rng.integers(len(self.columns), size=len(rows))] = True
        at, places = np.nonzero(changed)
        columns = self.columns[places]
        nudged = self.nudged(rows[at, columns], columns, 10 ** (-7 * rng.random(len(rows))[at] ** 1.5), rng)
        others = parents[rng.integers(len(rows), size=len(rows))[at], columns]
        rows[at, columns] = np.select([how[at] < 0.4, how[at] < 0.5], [nudged, others], self.values(columns, rng))
        jumping = parents[how > 0.8]
        self._enter_parts(jumping, rng)
        rows[how > 0.8] = jumping
        return rows

    def nudged(self, old: np.ndarray, columns: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """ValueSet moved by about these shares of their features' spread, and at least to the next one."""
        region, steps = self._region, rng.normal(size=len(old)) * sizes
        with np.errstate(over="ignore"):
            moved = old + steps * region.scales[columns]
        moved = np.where(region.whole[columns], np.round(moved), moved)
        moved = np.where(moved == old, adjacent(old, region.whole[columns], rng.choice([-1.0, 1.0], len(old))), moved)
        moved = np.clip(moved, region.low[columns], region.high[columns])
        return np.where(np.isnan(old) | self._categorical[columns], self.values(columns, rng), moved)

    def _enter_parts(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        landmarks = self._landmarks
        boxed = len(rows) if not landmarks.kernels else len(rows) // 3 if len(landmarks.boxes) else 0
        landmarks.enter_boxes(rows[:boxed], rng)
        landmarks.enter_kernels(rows[boxed:], rng)

    def _marks(self, column: int) -> np.ndarray:
        allowed = self._region.allowed[column]
        marks = np.concatenate([self._landmarks.marks[column], allowed.ends.ravel(), self._region.windows[column]])
        marks = np.unique(marks[allowed.mask(marks) & (np.abs(marks) < LARGEST)])
        return marks if len(marks) else np.array([hull(allowed)[0]])
