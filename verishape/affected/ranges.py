"""Interval arithmetic on arrays. Results are rounded outwards, unless they are exact."""

from typing import NamedTuple

import numpy as np

from verishape.expressions.predicates import RELATIONS


class Ranges(NamedTuple):
    """For each of many cells, the values that a number may have there. It has none where `low` is above `high`."""

    low: np.ndarray
    high: np.ndarray
    missing: np.ndarray  # whether it may be missing

    @classmethod
    def of(cls, values: np.ndarray) -> "Ranges":
        """One value each, with NaN for a missing one."""
        absent = np.isnan(values)
        return cls(np.where(absent, np.inf, values), np.where(absent, -np.inf, values), absent)

    @property
    def has_values(self) -> np.ndarray:
        return self.low <= self.high

    def take(self, chosen: object) -> "Ranges":
        return Ranges(*(part[chosen] for part in self))  # type: ignore[call-overload]

    def absolute(self) -> "Ranges":
        low, high = np.maximum(np.maximum(self.low, -self.high), 0), np.maximum(-self.low, self.high)
        return _ranges(low, high, self.has_values, self.missing)

    def or_zero(self) -> "Ranges":
        """With 0 in place of a missing value."""
        low = np.where(self.missing, np.minimum(self.low, 0), self.low)
        high = np.where(self.missing, np.maximum(self.high, 0), self.high)
        return Ranges(low, high, np.zeros_like(self.missing))


class Truth(NamedTuple):
    """For each cell, whether a statement may hold somewhere in it, and whether it must hold throughout."""

    may: np.ndarray
    must: np.ndarray


def combined(op: str, first: Ranges, second: Ranges) -> Ranges:
    """The result of one of a formula's operations."""
    has_values, missing = first.has_values & second.has_values, first.missing | second.missing
    if op == "+":
        low, high = sum_below(first.low, second.low), sum_above(first.high, second.high)
    elif op == "-":
        low, high = sum_below(first.low, -second.high), sum_above(first.high, -second.low)
    elif op in ("min", "max"):
        pick = np.minimum if op == "min" else np.maximum
        low, high = pick(first.low, second.low), pick(first.high, second.high)
    else:
        corners = [_product(a, b) if op == "*" else _quotient(a, b) for a in first[:2] for b in second[:2]]
        low, high = np.min([low for low, _ in corners], axis=0), np.max([high for _, high in corners], axis=0)
    if op == "/":
        reaches_zero = (second.low <= 0) & (second.high >= 0)
        low, high = np.where(reaches_zero, -np.inf, low), np.where(reaches_zero, np.inf, high)
        has_values, missing = has_values & ((second.low != 0) | (second.high != 0)), missing | reaches_zero
    return _ranges(low, high, has_values, missing)


def compared(op: str, first: Ranges, second: Ranges) -> Truth:
    """A comparison is false where either side has no value."""
    if op in ("==", "!="):
        overlap = (first.low <= second.high) & (second.low <= first.high)
        equal = (first.low == second.high) & (second.low == first.high)
        may, must = (overlap, equal) if op == "==" else (~equal, ~overlap)
    else:
        ends = RELATIONS[op](first.low, second.high), RELATIONS[op](first.high, second.low)
        may, must = ends[0] | ends[1], ends[0] & ends[1]
    return Truth(may & first.has_values & second.has_values, must & ~first.missing & ~second.missing)


def sum_below(first: np.ndarray, second: np.ndarray | float) -> np.ndarray:
    """The greatest doubles that are at most the sums. Knuth's two-sum tells which way each was rounded."""
    total = first + second
    taken = total - first
    lost = (first - (total - taken)) + (second - taken)
    return np.where((lost >= 0) | np.isinf(first) | np.isinf(second), total, np.nextafter(total, -np.inf))


def sum_above(first: np.ndarray, second: np.ndarray | float) -> np.ndarray:
    return -sum_below(-first, -second)


def _product(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_zero = (first == 0) | (second == 0)
    return _around(np.where(is_zero, 0.0, first * second), is_zero | (_is_short(first) & _is_short(second)))


def _quotient(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    quotient = first / second
    return _around(quotient, _is_short(quotient) & _is_short(second) & (quotient * second == first))


def _is_short(numbers: np.ndarray) -> np.ndarray:
    """The product of two numbers that fit a float32 is exact in a double."""
    return numbers == numbers.astype(np.float32)


def _around(values: np.ndarray, exact: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    below, above = np.nextafter(values, -np.inf), np.nextafter(values, np.inf)
    return np.where(exact, values, below), np.where(exact, values, above)


def _ranges(low: np.ndarray, high: np.ndarray, has_values: np.ndarray, missing: np.ndarray) -> Ranges:
    """An end that is NaN, as infinity less infinity is, bounds nothing."""
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    return Ranges(np.where(has_values, low, np.inf), np.where(has_values, high, -np.inf), missing)
