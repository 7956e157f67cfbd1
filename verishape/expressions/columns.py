"""Expressions on many rows at once: in floating point where that is certain, and exactly elsewhere."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import assert_never

import numpy as np

from verishape.expressions.formulas import ARITHMETIC, Absolute, Formula, Operation, names_in, value_of
from verishape.expressions.predicates import RELATIONS, All, AnyOf, Compare, Holds, Not, Predicate, features_in, holds
from verishape.numeric.doubles import double_above, double_below

Enclosure = tuple[np.ndarray, np.ndarray]  # for each row, doubles at or below and at or above the exact value
LOOSE = 2.0**-40  # an enclosure that is wider than this share of its value is worked out again, exactly


class Columns:
    """Encoded rows, with the position of each feature's column and the categories of those that have any."""

    def __init__(self, rows: np.ndarray, positions: Mapping[str, int], categories: Mapping[str, Sequence[str]]) -> None:
        self.rows, self._positions, self._categories = rows, positions, categories
        self._enclosures: dict[Formula, Enclosure] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.rows[:, self._positions[name]]

    def mask(self, predicate: Predicate) -> np.ndarray:
        """Which rows meet the predicate, exactly."""
        match predicate:
            case Holds(feature, condition):
                return condition.mask(self[feature], self._categories.get(feature))
            case Compare():
                return self._comparison(predicate)
            case Not(part):
                return ~self.mask(part)
            case All(parts) | AnyOf(parts):
                combine = np.logical_and if isinstance(predicate, All) else np.logical_or
                total = np.full(len(self), isinstance(predicate, All))
                for part in parts:
                    combine(total, self.mask(part), out=total)
                return total
            case _:
                assert_never(predicate)

    def enclosure(self, formula: Formula) -> Enclosure:
        """Close bounds on each row's value. Both are NaN exactly where it has none; one is infinite if it is huge."""
        low, high = (end.copy() for end in self._enclose(formula))
        names = names_in(formula)
        with np.errstate(all="ignore"):
            tight = np.isfinite(low) & (high - low <= LOOSE * np.abs(low))
        if len(doubtful := np.flatnonzero(self._present(names) & ~tight)):
            points, which = self._distinct(names, doubtful)
            values = [value_of(formula, point) for point in points]
            ends = [
                (np.nan, np.nan) if value is None else (double_below(value), double_above(value)) for value in values
            ]
            low[doubtful], high[doubtful] = np.array(ends)[which].T
        return low, high

    def estimate(self, formula: Formula) -> np.ndarray:
        """Each row's value in plain floating point, with no bound on its error."""
        match formula:
            case Fraction():
                return np.full(len(self), double_below(formula))
            case str():
                return self[formula]
            case Absolute(part):
                return np.abs(self.estimate(part))
            case Operation(op, left, right):
                apply = np.minimum if op == "min" else np.maximum if op == "max" else ARITHMETIC[op]
                return apply(self.estimate(left), self.estimate(right))
            case _:
                assert_never(formula)

    def _comparison(self, comparison: Compare) -> np.ndarray:
        names = features_in(comparison)
        (a_low, a_high), (b_low, b_high) = self._enclose(comparison.left), self._enclose(comparison.right)
        present = self._present(names)
        if comparison.left == comparison.right:  # asks only whether it has a value
            certain = ~np.isnan(a_low)
        else:
            certain = (a_high < b_low) | (b_high < a_low) | ((a_low == a_high) & (b_low == b_high))
        answer = RELATIONS[comparison.op](a_low, b_low) & present
        if len(doubtful := np.flatnonzero(present & ~certain)):
            points, which = self._distinct(names, doubtful)
            answer[doubtful] = np.array([holds(comparison, point) for point in points])[which]
        return answer

    def _enclose(self, formula: Formula) -> Enclosure:
        """By floating point alone, so NaN also wherever that gives no bounds."""
        if formula not in self._enclosures:
            with np.errstate(all="ignore"):
                self._enclosures[formula] = self._enclose_anew(formula)
        return self._enclosures[formula]

    def _enclose_anew(self, formula: Formula) -> Enclosure:
        match formula:
            case Fraction():
                return np.full(len(self), double_below(formula)), np.full(len(self), double_above(formula))
            case str():
                return self[formula], self[formula]
            case Absolute(part):
                low, high = self._enclose_anew(part)
                return np.maximum(np.maximum(low, -high), 0), np.maximum(-low, high)
            case Operation("min" | "max" as op, left, right):
                pick = np.minimum if op == "min" else np.maximum
                first, second = self._enclose_anew(left), self._enclose_anew(right)
                return pick(first[0], second[0]), pick(first[1], second[1])
            case Operation(op, left, right):
                first, second = self._enclose_anew(left), self._enclose_anew(right)
                corners = np.array([ARITHMETIC[op](a, b) for a in first for b in second])
                if op == "/":
                    corners[:, (second[0] <= 0) & (second[1] >= 0)] = np.nan
                return np.nextafter(corners.min(axis=0), -np.inf), np.nextafter(corners.max(axis=0), np.inf)
            case _:
                assert_never(formula)

    def _present(self, names: list[str]) -> np.ndarray:
        return ~np.isnan(self.rows[:, [self._positions[name] for name in names]]).any(axis=1)

    def _distinct(self, names: list[str], chosen: np.ndarray) -> tuple[list[dict[str, float]], np.ndarray]:
        """The different values that these rows have in these features, and which of them each row has."""
        values = self.rows[chosen][:, [self._positions[name] for name in names]]
        distinct, which = np.unique(values, axis=0, return_inverse=True)
        return [dict(zip(names, row, strict=True)) for row in distinct.tolist()], which.ravel()
