"""Measures of a model on labelled rows, each with a confidence interval."""

import math
from statistics import NormalDist

import numpy as np

from verishape.model import Model, Rows
from verishape.numeric.confidence import share_at_least, share_at_most
from verishape.result.audit import ClassPerformance, Estimate, Performance

CONFIDENCE = 0.95


def measure(model: Model, rows: Rows) -> Performance | None:
    rows = rows.take(rows.labelled)
    if rows.labels is None or not len(rows):
        return None
    labels, given = rows.labels.astype(bool), model.fires(rows.values)
    totals = [int(np.sum(labels == side)) for side in (False, True)]
    correct = [int(np.sum((labels == side) & (given == side))) for side in (False, True)]
    first, second = (
        ClassPerformance(
            label=model.classes[side],
            rows=totals[side],
            correct=correct[side],
            recall=share(correct[side], totals[side]) if totals[side] else None,
            precision=share(correct[side], int(np.sum(given == side))) if np.any(given == side) else None,
        )
        for side in (0, 1)
    )
    return Performance(
        confidence=CONFIDENCE,
        classes=(first, second),
        accuracy=share(sum(correct), len(rows)),
        balanced_accuracy=_balanced_accuracy(correct, totals) if all(totals) else None,
        auc=auc(model.scores(rows.values), labels) if all(totals) else None,
    )


def share(hits: int, total: int, *, confidence: float = CONFIDENCE) -> Estimate:
    """Clopper and Pearson's exact interval."""
    risk = (1 - confidence) / 2
    return _estimate(hits / total, share_at_least(hits, total, risk), share_at_most(hits, total, risk))


def _balanced_accuracy(correct: list[int], totals: list[int]) -> Estimate:
    """The classes' rows are independent, so both recalls lie in their intervals with the product of the confidences."""
    recalls = [share(*counts, confidence=math.sqrt(CONFIDENCE)) for counts in zip(correct, totals, strict=True)]
    return _estimate(*np.array([(recall.value, recall.low, recall.high) for recall in recalls]).mean(axis=0))


def auc(scores: np.ndarray, labels: np.ndarray) -> Estimate:
    """DeLong's variance, with the interval taken on the logit scale so that it stays between 0 and 1."""
    ranks = _ranks(scores)
    # For each row, the share of the other class that scores below it; a tie counts half.
    above, below = ((ranks[own] - _ranks(scores[own])) / np.sum(~own) for own in (labels, ~labels))
    area = float(above.mean())
    variance = above.var(ddof=1) / len(above) + below.var(ddof=1) / len(below) if min(len(above), len(below)) > 1 else 0
    if not variance:
        return Estimate(value=round(area, 6))
    reach = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * math.sqrt(variance) / (area * (1 - area))
    odds = area / (1 - area) * np.exp([-reach, reach])
    return _estimate(area, *odds / (1 + odds))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place in order, from 1. Equal values share the mean of their places."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[levels]


def _estimate(value: float, low: float, high: float) -> Estimate:
    """Rounded, the ends outwards, so that the record does not depend on a library's last digits."""
    return Estimate(value=round(float(value), 6), low=math.floor(low * 1e6) / 1e6, high=math.ceil(high * 1e6) / 1e6)
