"""Sets of the values of one encoded feature. A category is a whole number here: its index."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from verishape.geometry import Condition
from verishape.model import Feature
from verishape.numeric.doubles import LARGEST

Span = tuple[float, float]


@dataclass(frozen=True)
class Values:
    spans: tuple[Span, ...]  # closed, apart and in order
    missing: bool
    whole: bool

    @classmethod
    def of(cls, spans: Iterable[Span], *, missing: bool, whole: bool) -> "Values":
        merged: list[Span] = []
        for low, high in sorted(spans):
            if whole and low <= high:
                low, high = float(math.ceil(low)), float(math.floor(high))
            if low > high:
                continue
            if merged and low <= merged[-1][1] + whole:
                merged[-1] = merged[-1][0], max(high, merged[-1][1])
            else:
                merged.append((low, high))
        return cls(tuple(merged), missing, whole)

    @classmethod
    def meeting(cls, condition: Condition, feature: Feature, *, integer: bool = False) -> "Values":
        if feature.categories is None:
            return cls.of([condition.closed_range()], missing=condition.holds(None), whole=integer)
        codes = [(code, code) for code, name in enumerate(feature.categories) if condition.holds(name)]
        return cls.of(codes, missing=condition.holds(None), whole=True)

    def __bool__(self) -> bool:
        return bool(self.spans) or self.missing

    def __and__(self, other: "Values") -> "Values":
        spans = ((max(a, c), min(b, d)) for a, b in self.spans for c, d in other.spans)
        return Values.of(spans, missing=self.missing and other.missing, whole=self.whole or other.whole)

    def __sub__(self, other: "Values") -> "Values":
        lows = [-LARGEST, *(math.nextafter(high, math.inf) for _, high in other.spans)]
        highs = [*(math.nextafter(low, -math.inf) for low, _ in other.spans), LARGEST]
        return self & Values.of(zip(lows, highs, strict=True), missing=not other.missing, whole=self.whole)

    @property
    def present(self) -> "Values":
        return Values(self.spans, False, self.whole)

    @property
    def absent(self) -> "Values":
        return Values((), self.missing, self.whole)

    @property
    def hull(self) -> Span:
        """NaN twice if no number is in the set."""
        return (self.spans[0][0], self.spans[-1][1]) if self.spans else (math.nan, math.nan)

    @cached_property
    def ends(self) -> np.ndarray:
        """A row for each span."""
        return np.array(self.spans, float).reshape(-1, 2)

    def contains(self, column: np.ndarray) -> np.ndarray:
        inside: Any = ((column[..., None] >= self.ends[:, 0]) & (column[..., None] <= self.ends[:, 1])).any(axis=-1)
        if self.whole:
            inside &= column == np.floor(column)
        return inside | np.isnan(column) if self.missing else inside

    def nearest(self, column: np.ndarray) -> np.ndarray:
        """The closest member to each number. NaN stays."""
        if not self.spans:
            return np.full(len(column), np.nan)
        clipped = np.clip((np.round(column) if self.whole else column)[:, None], *self.ends.T)
        return clipped[np.arange(len(column)), np.abs(clipped / 2 - column[:, None] / 2).argmin(axis=1)]

    def sample(self, count: int, window: Span, rng: np.random.Generator) -> np.ndarray:
        """Members, from every span alike, and in or beside the window where a span has no end."""
        if not self.spans:
            return np.full(count, np.nan)
        low, high = self.ends[rng.integers(len(self.spans), size=count)].T
        with np.errstate(over="ignore"):
            width = window[1] - window[0]
            start = np.where(low == -LARGEST, np.maximum(low, np.minimum(window[0], high - width)), low)
            stop = np.where(high == LARGEST, np.minimum(high, np.maximum(window[1], low + width)), high)
        values = between(start - self.whole / 2, stop + self.whole / 2, rng.random(count))
        values = np.clip(np.round(values) if self.whole else values, low, high)
        return np.where(self.missing & (rng.random(count) < 0.15), np.nan, values)


def between(low: np.ndarray, high: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """Without the overflow of `high - low`."""
    return low * (1 - share) + high * share


def adjacent(values: np.ndarray, whole: np.ndarray | bool, direction: np.ndarray | float) -> np.ndarray:
    """The next double, or the next whole number, upwards for a direction of 1 and downwards for -1."""
    return np.where(whole, values + direction, np.nextafter(values, direction * LARGEST))
