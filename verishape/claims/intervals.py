"""Exact interval arithmetic, and what it says of a formula or a predicate over a cell."""

import math
from fractions import Fraction
from typing import TYPE_CHECKING, assert_never

from verishape.expressions.formulas import Absolute, Formula, Operation
from verishape.expressions.predicates import RELATIONS, Atom, Compare, Holds, Predicate, features_in, truth
from verishape.geometry import Cell
from verishape.model.calibration import Extended
from verishape.numeric.doubles import double_above, double_below

if TYPE_CHECKING:
    from verishape.claims.space import Space

Interval = tuple[Extended, Extended]  # closed; an end that is a float is infinite
ZERO: Interval = (Fraction(0), Fraction(0))
ONE: Interval = (Fraction(1), Fraction(1))
WHOLE_LINE = (-math.inf, math.inf)


def interval(low: float, high: float) -> Interval:
    return low if math.isinf(low) else Fraction(low), high if math.isinf(high) else Fraction(high)


def in_doubles(bounds: Interval) -> tuple[float, float]:
    """Rounded outwards."""
    low, high = bounds
    return low if isinstance(low, float) else double_below(low), high if isinstance(high, float) else double_above(high)


def added(*parts: Interval) -> Interval:
    low, high = parts[0] if parts else ZERO
    for other_low, other_high in parts[1:]:
        low, high = _plus(low, other_low), _plus(high, other_high)
    return low, high


def negated(bounds: Interval) -> Interval:
    return -bounds[1], -bounds[0]


def multiplied(left: Interval, right: Interval) -> Interval:
    corners = [_times(a, b) for a in left for b in right]
    return min(corners), max(corners)


def scaled(factor: Fraction, bounds: Interval) -> Interval:
    if factor == 1:
        return bounds
    low, high = _times(factor, bounds[0]), _times(factor, bounds[1])
    return (low, high) if factor > 0 else (high, low)


def divided(left: Interval, right: Interval) -> Interval:
    """Over those divisors that are not zero, of which there must be some."""
    low, high = right
    if low < 0 < high:
        return ZERO if left == ZERO else WHOLE_LINE
    inverse = [Fraction(0) if isinstance(end, float) else 1 / end if end else None for end in (high, low)]
    return multiplied(
        left, (-math.inf if inverse[0] is None else inverse[0], math.inf if inverse[1] is None else inverse[1])
    )


def absolute(bounds: Interval) -> Interval:
    low, high = bounds
    return max(low, -high, Fraction(0)), max(-low, high)


def squared(bounds: Interval) -> Interval:
    return multiplied(absolute(bounds), absolute(bounds))


def _plus(first: Extended, second: Extended) -> Extended:
    return first if isinstance(first, float) else second if isinstance(second, float) else first + second


def _times(first: Extended, second: Extended) -> Extended:
    if not (isinstance(first, float) or isinstance(second, float)):
        return first * second
    return Fraction(0) if not (first and second) else math.inf if (first > 0) == (second > 0) else -math.inf


def enclose(formula: Formula, cell: Cell) -> Interval | None:
    """Bounds on a formula whose features all have values in the cell.

    None if a divisor may be zero. Raises ZeroDivisionError if one always is.
    """
    found = _with_slope(formula, cell, None)
    return found and found[0]


def slope_along(variable: str, formula: Formula, cell: Cell) -> tuple[Interval, Interval] | None:
    """Bounds on a formula, and on how fast it changes with one variable. None if it may break off in the cell."""
    try:
        return _with_slope(formula, cell, variable)
    except ZeroDivisionError:
        return None


def _with_slope(formula: Formula, cell: Cell, along: str | None) -> tuple[Interval, Interval] | None:
    match formula:
        case Fraction():
            return (formula, formula), ZERO
        case str():
            return interval(cell[formula].low, cell[formula].high), ONE if formula == along else ZERO
        case Absolute(part):
            if (inner := _with_slope(part, cell, along)) is None:
                return None
            (low, high), slope = inner
            return absolute((low, high)), multiplied(
                slope, interval(1 if low >= 0 else -1, 1 if high > 0 or low >= 0 else -1)
            )
        case Operation(op, left, right):
            first, second = _with_slope(left, cell, along), _with_slope(right, cell, along)
            if op == "/" and second and second[0] == ZERO:
                raise ZeroDivisionError
            if first is None or second is None or (op == "/" and second[0][0] <= 0 <= second[0][1]):
                return None
            value = squared(first[0]) if op == "*" and left == right else _combined(op, first[0], second[0])
            return value, ZERO if first[1] == second[1] == ZERO else _combined_slope(op, *first, *second)
        case _:
            assert_never(formula)


def _combined(op: str, left: Interval, right: Interval) -> Interval:
    if op in ("min", "max"):
        pick = min if op == "min" else max
        return pick(left[0], right[0]), pick(left[1], right[1])
    if op in "+-":
        return added(left, right if op == "+" else negated(right))
    return multiplied(left, right) if op == "*" else divided(left, right)


def _combined_slope(op: str, left: Interval, left_slope: Interval, right: Interval, right_slope: Interval) -> Interval:
    if op in ("min", "max"):
        if left[1] <= right[0] or right[1] <= left[0]:
            return left_slope if (left[1] <= right[0]) == (op == "min") else right_slope
        return min(left_slope[0], right_slope[0]), max(left_slope[1], right_slope[1])
    if op in "+-":
        return _combined(op, left_slope, right_slope)
    if op == "*":
        return added(multiplied(left_slope, right), multiplied(left, right_slope))
    return added(divided(left_slope, right), negated(divided(multiplied(left, right_slope), squared(right))))


def truth_over(predicate: Predicate, space: "Space", cell: Cell) -> bool | None:
    """True if the predicate holds throughout the cell, False if it holds nowhere in it, None if that is not plain."""

    def judge(atom: Atom) -> bool | None:
        if isinstance(atom, Holds):
            return space.span(atom.feature, atom.condition).verdict_on(cell[atom.feature])
        return _comparison(atom, cell)

    return truth(predicate, judge)


def _comparison(atom: Compare, cell: Cell) -> bool | None:
    spans = [cell[name] for name in features_in(atom)]
    if not all(span.has_values for span in spans):
        return False
    try:
        difference = enclose(Operation("-", atom.left, atom.right), cell)
    except ZeroDivisionError:
        return False
    if difference is None:
        return None
    low, high = ZERO if atom.left == atom.right else difference
    outcomes = {RELATIONS[atom.op](value, 0) for value in ((low, high, 0) if low <= 0 <= high else (low, high))}
    if outcomes == {True} and not any(span.missing for span in spans):
        return True
    return False if outcomes == {False} else None
