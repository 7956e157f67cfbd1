"""How well a model does on labelled rows: a classifier with confidence intervals, and a regressor by its errors."""

import math
from statistics import NormalDist

import numpy as np

from verishape.model import Model, Rows
from verishape.numeric.confidence import share_at_least, share_at_most
from verishape.numeric.short import to_digits
from verishape.result.audit import ClassPerformance, Estimate, Performance, ProbabilityBand, Reliability, Residuals

CONFIDENCE = 0.95
PLACES = 6  # that are recorded, so that the record does not depend on a library's last digits
ROWS_FOR_TEN_BANDS = 1000
LARGEST_ERROR = 1e150  # whose square is still a double


def measure(model: Model, rows: Rows) -> Performance | None:
    """A classifier's performance on those rows that have a label, if there are any."""
    rows = rows.take(rows.labelled)
    if rows.labels is None or not len(rows):
        return None
    count, scores = len(model.classes), model.class_scores(rows.values)
    given = model.rule.decide(scores)
    confusion = np.bincount(rows.labels * count + given, minlength=count * count).reshape(count, count)
    totals, correct, predicted = (part.tolist() for part in (confusion.sum(1), confusion.diagonal(), confusion.sum(0)))
    classes = tuple(
        ClassPerformance(
            label=label,
            rows=totals[index],
            correct=correct[index],
            given=tuple(confusion[index].tolist()) if count > 2 else (),
            recall=share(correct[index], totals[index]) if totals[index] else None,
            precision=share(correct[index], predicted[index]) if predicted[index] else None,
        )
        for index, label in enumerate(model.classes)
    )
    reliability = None
    if model.calibration and count == 2:
        reliability = _reliability(model.probabilities(scores[:, 1])[:, 1], rows.labels == 1)
    elif model.calibration:
        reliability = _reliability(model.probabilities(scores)[np.arange(len(rows)), given], rows.labels == given)
    return Performance(
        confidence=CONFIDENCE,
        classes=classes,
        accuracy=share(sum(correct), len(rows)),
        balanced_accuracy=_balanced_accuracy(correct, totals) if all(totals) else None,
        auc=auc(scores[:, 1], rows.labels == 1) if count == 2 and all(totals) else None,
        reliability=reliability,
    )


def measure_residuals(model: Model, rows: Rows) -> Residuals | None:
    """A regressor's errors on those rows that have a target and get a prediction, if there are any."""
    if rows.targets is None:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        errors = model.scores(rows.values) - rows.targets
        known = np.abs(errors) < LARGEST_ERROR
        errors, variance = errors[known], float(rows.targets[known].var()) if known.any() else 0.0
    if not len(errors):
        return None
    mean_square = float(np.mean(errors**2))
    return Residuals(
        rows=len(errors),
        mean=to_digits(float(errors.mean()), PLACES),
        mean_absolute=to_digits(float(np.abs(errors).mean()), PLACES),
        root_mean_square=to_digits(math.sqrt(mean_square), PLACES),
        largest=to_digits(float(np.abs(errors).max()), PLACES),
        r2=round(1 - mean_square / variance, PLACES) if variance > mean_square / LARGEST_ERROR else None,
    )


def _reliability(probabilities: np.ndarray, outcomes: np.ndarray) -> Reliability | None:
    if np.isnan(probabilities).any():
        return None
    count = 10 if len(outcomes) >= ROWS_FOR_TEN_BANDS else 5
    places = np.minimum(np.round(probabilities * count, PLACES), count - 1).astype(int)
    bands = []
    for place in np.unique(places).tolist():
        inside = places == place
        rows, mean = int(inside.sum()), round(float(probabilities[inside].mean()), PLACES)
        observed = share(int(outcomes[inside].sum()), rows)
        start, end = place / count, (place + 1) / count
        bands.append(ProbabilityBand(start=start, end=end, rows=rows, predicted=mean, observed=observed))
    return Reliability(brier=round(float(np.mean((probabilities - outcomes) ** 2)), PLACES), bands=tuple(bands))


def share(hits: int, total: int, *, confidence: float = CONFIDENCE) -> Estimate:
    """Clopper and Pearson's exact interval."""
    risk = (1 - confidence) / 2
    return _estimate(hits / total, share_at_least(hits, total, risk), share_at_most(hits, total, risk))


def _balanced_accuracy(correct: list[int], totals: list[int]) -> Estimate:
    """The classes' rows are independent, so all recalls lie in their intervals with the product of the confidences."""
    each = CONFIDENCE ** (1 / len(totals))
    recalls = [share(*counts, confidence=each) for counts in zip(correct, totals, strict=True)]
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
    """Rounded, with the ends rounded outwards."""
    return Estimate(value=round(float(value), 6), low=math.floor(low * 1e6) / 1e6, high=math.ceil(high * 1e6) / 1e6)
