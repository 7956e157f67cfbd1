"""Which rows of a table meet a formula: in floating point where that is certain, and exactly elsewhere."""

from fractions import Fraction

import numpy as np

from verishape.model import Model, decode_point
from verishape.numeric.doubles import double_above, double_below
from verishape.spec.formulas import (
    ARITHMETIC,
    RELATIONS,
    All,
    AnyOf,
    Compare,
    Formula,
    Holds,
    Not,
    Term,
    features_in,
    holds,
)


def mask(formula: Formula, model: Model, rows: np.ndarray) -> np.ndarray:
    match formula:
        case Holds(feature, condition):
            return model.inside({feature: condition}, rows)
        case Compare():
            return _comparison(formula, model, rows)
        case Not(part):
            return ~mask(part, model, rows)
        case All(parts) | AnyOf(parts):
            combine = np.logical_and if isinstance(formula, All) else np.logical_or
            total = np.full(len(rows), isinstance(formula, All))
            for part in parts:
                combine(total, mask(part, model, rows), out=total)
            return total


def _comparison(formula: Compare, model: Model, rows: np.ndarray) -> np.ndarray:
    names = features_in(formula)
    columns = rows[:, [model.column(name) for name in names]]
    with np.errstate(all="ignore"):
        (a_low, a_high), (b_low, b_high) = _enclose(formula.left, model, rows), _enclose(formula.right, model, rows)
    present = ~np.isnan(columns).any(axis=1)
    answer = RELATIONS[formula.op](a_low, b_low) & present
    certain = (a_high < b_low) | (b_high < a_low) | ((a_low == a_high) & (b_low == b_high))
    if len(doubtful := np.flatnonzero(present & ~certain)):
        distinct, inverse = np.unique(columns[doubtful], axis=0, return_inverse=True)
        features = [model.feature(name) for name in names]
        answer[doubtful] = np.array([holds(formula, decode_point(features, row)) for row in distinct])[inverse.ravel()]
    return answer


def _enclose(term: Term, model: Model, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on each row's value; NaN where floating point cannot give any."""
    if isinstance(term, Fraction):
        return np.full(len(rows), double_below(term)), np.full(len(rows), double_above(term))
    if isinstance(term, str):
        return rows[:, model.column(term)], rows[:, model.column(term)]
    left, right = _enclose(term.left, model, rows), _enclose(term.right, model, rows)
    corners = np.array([ARITHMETIC[term.op](a, b) for a in left for b in right])
    if term.op == "/":
        corners[:, (right[0] <= 0) & (right[1] >= 0)] = np.nan
    return np.nextafter(corners.min(axis=0), -np.inf), np.nextafter(corners.max(axis=0), np.inf)
