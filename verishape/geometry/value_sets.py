"""Any set of one feature's values: a union of ranges, with or without the missing value.

A `Span` is the special case of a single range, which the prover's inner loops need.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verishape.geometry.conditions import Condition
from verishape.numeric.doubles import LARGEST, next_double, previous_double

Range = tuple[float, float]  # both ends are included


@dataclass(frozen=True)
class ValueSet:
    """A category counts as a whole number: its index among the feature's categories. Make one with `of`."""

    ranges: tuple[Range, ...]  # in order, and no two touch
    missing: bool
    integer: bool = False

    @classmethod
    def of(cls, ranges: Iterable[Range], *, missing: bool, integer: bool = False) -> "ValueSet":
        merged: list[Range] = []
        for low, high in sorted(ranges):
            low, high = max(low, -LARGEST), min(high, LARGEST)
            if integer and low <= high:
                low, high = float(math.ceil(low)), float(math.floor(high))
            if not low <= high:
                continue
            if merged and low <= max(next_double(merged[-1][1]), merged[-1][1] + integer):
                merged[-1] = merged[-1][0], max(high, merged[-1][1])
            else:
                merged.append((low, high))
        return cls(tuple(merged), missing, integer)

    @classmethod
    def of_codes(cls, codes: Iterable[int], *, missing: bool) -> "ValueSet":
        return cls.of(((code, code) for code in codes), missing=missing, integer=True)

    @classmethod
    def meeting(cls, condition: Condition, categories: Sequence[str] | None, *, integer: bool = False) -> "ValueSet":
        if categories is None:
            return cls.of([condition.closed_range()], missing=condition.holds(None), integer=integer)
        named = set(categories if condition.one_of is None else condition.one_of)
        codes = [] if condition.is_missing else [code for code, name in enumerate(categories) if name in named]
        return cls.of_codes(codes, missing=condition.holds(None))

    def __bool__(self) -> bool:
        return bool(self.ranges) or self.missing

    def __and__(self, other: "ValueSet") -> "ValueSet":
        overlaps, mine, theirs = [], 0, 0
        while mine < len(self.ranges) and theirs < len(other.ranges):
            (low, high), (other_low, other_high) = self.ranges[mine], other.ranges[theirs]
            overlaps.append((max(low, other_low), min(high, other_high)))
            mine, theirs = mine + (high <= other_high), theirs + (other_high <= high)
        return ValueSet.of(overlaps, missing=self.missing and other.missing, integer=self.integer or other.integer)

    def __or__(self, other: "ValueSet") -> "ValueSet":
        """Both sets must be of one kind: whole numbers, or doubles."""
        return ValueSet.of(self.ranges + other.ranges, missing=self.missing or other.missing, integer=self.integer)

    def __invert__(self) -> "ValueSet":
        """The other values of the same kind."""
        lows = [-LARGEST, *(next_double(high) for _, high in self.ranges)]
        highs = [*(previous_double(low) for low, _ in self.ranges), LARGEST]
        return ValueSet.of(zip(lows, highs, strict=True), missing=not self.missing, integer=self.integer)

    def __sub__(self, other: "ValueSet") -> "ValueSet":
        return self & ~other

    @cached_property
    def ends(self) -> np.ndarray:
        """The ranges as an array, with a row for each."""
        return np.array(self.ranges, float).reshape(-1, 2)

    def mask(self, column: np.ndarray) -> np.ndarray:
        """Which values of an encoded column are in the set."""
        lows, highs = self.ends.T
        inside = np.searchsorted(lows, column, "right") > np.searchsorted(highs, column, "left")
        if self.integer:
            inside &= column == np.floor(column)
        return inside | np.isnan(column) if self.missing else inside

    def conditions(self, categories: Sequence[str] | None) -> list[Condition]:
        """Conditions that exclude each other, and together hold for just these values."""
        if not self.ranges:
            return [Condition(is_missing=True)] if self.missing else []
        if categories is not None:
            names = (name for low, high in self.ranges for name in categories[max(int(low), 0) : int(high) + 1])
            return [Condition(one_of=tuple(names), or_missing=self.missing)]
        return [
            Condition.between(low, high, or_missing=self.missing and not index)
            for index, (low, high) in enumerate(self.ranges)
        ]


EVERY_VALUE = ValueSet(((-LARGEST, LARGEST),), True)
