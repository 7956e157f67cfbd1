"""What exported code must answer for given inputs, by the model's and the spec's own evaluators."""

from typing import NamedTuple

import numpy as np

from verishape.exporting.target import Target

OUTSIDE, TOO_CLOSE, NO_SCORE = -1, -2, -3
DOUBT = 2**10  # the code's error is far below this multiple of the error that `predict` allows for
LARGEST_SCORE = 1e307


class Answers(NamedTuple):
    codes: np.ndarray  # a class, or OUTSIDE; of a regressor, 0 or NO_SCORE in the place of a class
    in_doubt: np.ndarray  # where TOO_CLOSE will do too; of a regressor, where the other fields are not certain
    low: np.ndarray  # a regressor's exact score lies from here
    high: np.ndarray


def in_domain(target: Target, rows: np.ndarray) -> np.ndarray:
    inside = np.ones(len(rows), bool)
    for column, (name, values) in zip(rows.T, target.allowed.items(), strict=True):
        inside &= values.mask(column) & ~(target.is_whole(name) & (column > np.floor(column)))
    return inside


def admitted(target: Target, rows: np.ndarray) -> np.ndarray:
    """Which rows the guard lets through. They may hold any doubles."""
    inside = in_domain(target, rows)
    for assumption in target.assumptions:
        inside[inside] = target.model.columns(rows[inside]).mask(assumption.predicate)
    return inside


def answers(target: Target, rows: np.ndarray) -> Answers:
    model, inside = target.model, admitted(target, rows)
    found = Answers(np.full(len(rows), OUTSIDE), np.zeros(len(rows), bool), *np.zeros((2, len(rows))))
    if not inside.any():
        return found
    scores = model.class_scores(rows[inside])
    is_exact = model.classes and not any(term.required for terms in model.terms for term in terms)
    errors = 0.0 if is_exact else model.expert_scores(rows[inside]).errors.max(axis=1)
    with np.errstate(over="ignore", invalid="ignore"):
        if model.classes:
            found.codes[inside] = model.rule.decide(scores)
            found.in_doubt[inside] = (errors > 0) & (model.rule.margins(scores).max(axis=1) <= DOUBT * errors)
            return found
        score = scores[:, 0]
        has_score = np.abs(score) < LARGEST_SCORE
        found.codes[inside] = np.where(has_score, 0, NO_SCORE)
        found.in_doubt[inside] = np.isfinite(score) & ~(np.abs(score) + errors < LARGEST_SCORE / 2)
        found.low[inside] = np.where(has_score, np.nextafter(score - errors, -np.inf), 0)
        found.high[inside] = np.where(has_score, np.nextafter(score + errors, np.inf), 0)
    return found
