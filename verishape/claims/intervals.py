"""Exact interval arithmetic, and what it says of a spec's formula over a cell."""

from fractions import Fraction

from verishape.claims.space import Space
from verishape.expressions.formulas import ARITHMETIC, Absolute, Formula
from verishape.expressions.predicates import RELATIONS, Compare, Holds, Predicate, features_in, truth
from verishape.geometry import Cell

Interval = tuple[Fraction, Fraction]


def interval(low: float, high: float) -> Interval:
    return Fraction(low), Fraction(high)


def combine(op: str, left: Interval, right: Interval) -> Interval:
    """For a division, `right` must not hold zero."""
    if op == "+":
        return left[0] + right[0], left[1] + right[1]
    if op == "-":
        return left[0] - right[1], left[1] - right[0]
    corners = [ARITHMETIC[op](a, b) for a in left for b in right]
    return min(corners), max(corners)


def truth_over(formula: Predicate, space: Space, cell: Cell) -> bool | None:
    """True if the formula holds throughout the cell, False if it holds nowhere in it, None if that is not plain."""

    def judge(atom: Holds | Compare) -> bool | None:
        if isinstance(atom, Holds):
            return space.span(atom.feature, atom.condition).verdict_on(cell[atom.feature])
        return _comparison(atom, cell)

    return truth(formula, judge)


def _comparison(atom: Compare, cell: Cell) -> bool | None:
    spans = [cell[name] for name in features_in(atom)]
    if not all(span.has_values for span in spans):
        return False
    try:
        left, right = _enclose(atom.left, cell), _enclose(atom.right, cell)
    except ZeroDivisionError:
        return False
    if left is None or right is None:
        return None
    low, high = (0, 0) if atom.left == atom.right else combine("-", left, right)
    differences = (low, high, 0) if low <= 0 <= high else (low, high)
    outcomes = {RELATIONS[atom.op](difference, 0) for difference in differences}
    if outcomes == {True} and not any(span.missing for span in spans):
        return True
    return False if outcomes == {False} else None


def _enclose(term: Formula, cell: Cell) -> Interval | None:
    """None if a divisor may be zero. Raises ZeroDivisionError if one always is."""
    if isinstance(term, Fraction):
        return term, term
    if isinstance(term, str):
        return interval(cell[term].low, cell[term].high)
    if isinstance(term, Absolute) or term.op in ("min", "max"):
        return None
    left, right = _enclose(term.left, cell), _enclose(term.right, cell)
    if term.op == "/" and right == (0, 0):
        raise ZeroDivisionError
    if left is None or right is None or (term.op == "/" and right[0] <= 0 <= right[1]):
        return None
    low, high = combine(term.op, left, right)
    return (max(low, Fraction(0)), high) if term.op == "*" and term.left == term.right else (low, high)
