"""The values that one feature may take in a test, and how to pick among them. All methods work on whole columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from verishape.geometry import ValueSet
from verishape.numeric.doubles import LARGEST
from verishape.numeric.short import roundest

ENDLESS = 1e38  # a range that goes beyond this counts as having no end
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
MISSING_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class SamplingAxis:
    """The allowed values, with what is known of where to look among them. A category is its code."""

    values: ValueSet
    categorical: bool
    float32: bool
    window: tuple[float, float] = (-1.0, 1.0)  # where the data and the model's parts lie; never a single number
    thresholds: tuple[float, ...] = ()
    typical: float = 0.0  # the data's median, or its commonest category

    def within(self, values: ValueSet) -> "SamplingAxis":
        """The axis of just those of its values that are in this set."""
        common = self.values & values
        if self.float32:
            ranges = zip(*self.drawn_in(*common.ends.T), strict=True)
            common = ValueSet.of(ranges, missing=common.missing, integer=common.integer)
        return replace(self, values=common)

    def rounded(self, numbers: np.ndarray) -> np.ndarray:
        """The nearest numbers of the feature's type: whole numbers, float32 or doubles."""
        numbers = np.round(numbers) if self.values.integer else numbers
        if self.float32:
            return numbers.clip(-LARGEST_FLOAT32, LARGEST_FLOAT32).astype(np.float32).astype(float)
        return numbers

    def adjacent(self, numbers: np.ndarray, direction: np.ndarray | int) -> np.ndarray:
        """The next numbers of the feature's type: upwards for a direction of 1, and downwards for -1."""
        precision = np.float32 if self.float32 else float
        beside = np.nextafter(numbers.astype(precision), np.asarray(direction * np.inf, precision)).astype(float)
        return direction * np.ceil(direction * beside) if self.values.integer else beside

    def drawn_in(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last number of the feature's type in each of these ranges."""
        first, last = self.rounded(low), self.rounded(high)
        first = np.where(first < low, self.adjacent(first, 1), first)
        return first, np.where(last > high, self.adjacent(last, -1), last)

    def nearest(self, numbers: np.ndarray) -> np.ndarray:
        """The closest of its values to each number. A missing value stays, if it may."""
        if not self.values.ranges:
            return np.full_like(numbers, np.nan)
        if not self.values.missing:
            numbers = np.where(np.isnan(numbers), self.typical, numbers)
        lows, highs = self.values.ends.T
        index = np.searchsorted(highs[:-1] / 2 + lows[1:] / 2, numbers)
        return np.minimum(np.maximum(self.rounded(numbers), lows[index]), highs[index])

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Random values: spread evenly, or at thresholds and ends, or between two of those, or far out, or missing."""
        if not self.values.ranges:
            return np.full(count, np.nan)
        low, high = self.finite(*rng.choice(self.values.ends, count).T)
        even = between(low - self.values.integer / 2, high + self.values.integer / 2, rng.random(count))
        far = even + self.scale * rng.choice([-1, 1], count) * 10 ** (4 * rng.random(count) ** 3)
        place = rng.integers(len(self._edges), size=count)
        edge, next_edge = self._edges[place], self._edges.take(place + 1, mode="clip")
        way = rng.random(count)
        drawn = np.select([way < 0.3, way < 0.45, way < 0.55], [edge, between(edge, next_edge, 0.5), far], even)
        missing = self.values.missing & (rng.random(count) < MISSING_SHARE)
        return self.nearest(np.where(missing, np.nan, drawn))

    def finite(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These ranges, cut off in or beside the window where they have no end."""
        start, stop = self.window
        no_start, no_stop = low < -ENDLESS, high > ENDLESS
        first = np.minimum(start, high - np.maximum(stop - start, np.abs(high) / 4))
        last = np.maximum(stop, low + np.maximum(stop - start, np.abs(low) / 4))
        return np.where(no_start, np.maximum(low, first), low), np.where(no_stop, np.minimum(high, last), high)

    @cached_property
    def scale(self) -> float:
        """How far its values spread. A category has no steps to take, and so 0."""
        if self.categorical or not self.values.ranges:
            return 0.0
        low, high = self.finite(self.values.ends[0, 0], self.values.ends[-1, 1])
        return float(min(high / 2 - low / 2, 1e150) * 2)

    @cached_property
    def simplest(self) -> float:
        """A short value near the typical one."""
        near = self.nearest(np.array([self.typical]))
        if not self.scale:
            return float(near[0])
        low, high = self.nearest(near + np.array([-self.scale, self.scale]) / 20)
        return float(self.nearest(np.array([roundest(low, high)]))[0])

    @cached_property
    def _edges(self) -> np.ndarray:
        """Its values at and on both sides of each threshold, and at the ends of its ranges, in order."""
        at = self.rounded(np.array(self.thresholds))
        ends = np.concatenate(self.finite(*self.values.ends.T))
        edges = np.concatenate([at, self.adjacent(at, -1), self.adjacent(at, 1), self.nearest(ends)])
        return np.unique(edges[self.values.mask(edges)])


def between(low: np.ndarray, high: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """The number that lies this share of the way from `low` to `high`, without the overflow of `high - low`."""
    return np.clip(low * (1 - share) + high * share, -LARGEST, LARGEST)
