"""Scores and decisions for many rows: in floating point with an error bound, and exactly where in doubt."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from verishape.model import exact
from verishape.model.derived import Approximate, ModelColumns
from verishape.model.inputs import decode_point
from verishape.model.terms import LinearTerm
from verishape.numeric.doubles import LARGEST, next_double, previous_double

if TYPE_CHECKING:
    from verishape.model.model import Model

WIDER = 1 + 2.0**-40  # covers the rounding of the error bounds themselves


def expert_scores(model: "Model", rows: np.ndarray) -> Approximate:
    """A column for each expert. One that abstains scores minus infinity; an overflow gives an infinite error."""
    scores, errors = np.zeros((2, len(model.experts), len(rows)))
    columns = model.columns(rows)
    with np.errstate(all="ignore"):
        for score, error, expert, terms in zip(scores, errors, model.experts, model.terms, strict=True):
            score += expert.intercept
            for term in terms:
                values, term_errors = term.approximate(columns)
                error += term_errors + _lost_in_adding(score, values)
                score += values
            error[~(np.isfinite(score) & np.isfinite(error))] = np.inf
            np.nan_to_num(score, copy=False)
            for name in (name for term in terms for name in term.required):
                absent = np.isnan(columns.numbers(name).values)
                score[absent], error[absent] = -np.inf, 0.0
        return Approximate(scores.T, errors.T * WIDER)


def class_scores(model: "Model", rows: np.ndarray) -> Approximate:
    """A column for each class, or a regressor's one. A class without experts scores minus infinity."""
    by_expert, by_expert_errors = expert_scores(model, rows)
    scores, errors = [], []
    for experts in model.experts_by_class:
        scores.append(by_expert[:, experts].max(axis=1, initial=-np.inf))
        errors.append(by_expert_errors[:, experts].max(axis=1, initial=0.0))
    return Approximate(np.column_stack(scores), np.column_stack(errors))


def settled_scores(model: "Model", rows: np.ndarray) -> np.ndarray:
    """`class_scores`, from which the decision rule gives each row the class of its exact scores."""
    scores, errors = class_scores(model, rows)
    doubtful = np.isinf(errors).any(axis=1)
    if model.classes:
        margins = model.rule.margins(scores).max(axis=1)
        doubtful |= (margins <= 2 * WIDER * errors.max(axis=1)) & errors.any(axis=1)
    known: dict[bytes, list[float]] = {}
    for index in np.flatnonzero(doubtful):
        if (key := rows[index].tobytes()) not in known:
            known[key] = _exact_scores(model, rows[index])
        scores[index] = known[key]
    return scores


def native_rounding(model: "Model", rows: np.ndarray) -> np.ndarray:
    """For each row, a bound on how far an imported model's native scores lie from the exact ones."""
    if not model.relative_rounding:
        return np.full(len(rows), model.rounding)
    with np.errstate(all="ignore"):
        size = sum(_linear_sizes(model, model.columns(rows)), np.zeros(len(rows)))
        return (model.rounding + model.relative_rounding * size) * WIDER


def _linear_sizes(model: "Model", columns: ModelColumns) -> Iterator[np.ndarray]:
    for term in (term for terms in model.terms for term in terms if isinstance(term, LinearTerm)):
        for name, weight in term.weights.items():
            values, errors = columns.numbers(name)
            yield abs(weight) * (np.abs(np.nan_to_num(values)) + errors)


def _lost_in_adding(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The exact rounding error of each sum, by Knuth's two-sum."""
    total = first + second
    taken = total - first
    return np.abs((first - (total - taken)) + (second - taken))


def _exact_scores(model: "Model", row: np.ndarray) -> list[float]:
    """The doubles nearest to the exact scores, moved by one step where that rounding would change the class."""
    reals = exact.evaluate(model, decode_point(model.features, row)).scores
    scores = [-math.inf if real is None else float(real) for real in reals]
    if not model.classes:
        return scores
    rule = model.rule
    for winner, loser, strict in rule.leads(rule.possible(reals)[0]):
        high, low = (rule.cutoff if side is None else scores[side] for side in (winner, loser))
        if high < low or (strict and high == low):
            if winner is not None and (loser is None or low < LARGEST):
                scores[winner] = next_double(low) if strict else low
            elif loser is not None:
                scores[loser] = previous_double(high) if strict else high
    return scores
