"""From scores to probabilities, and to the threshold that gives a recall."""

import numpy as np
from scipy.optimize import minimize_scalar

from verishape.learn.shapes.composition import Constraints
from verishape.learn.shapes.losses import Scored, margins, softmax_loss
from verishape.learn.shapes.newton import minimise_logistic
from verishape.model import Calibration
from verishape.numeric.short import to_digits

LEAST_SLOPE = 0.01
CLEARANCE = 1e-3


def calibrated(rows: Scored, *, centred: bool) -> Calibration:
    """Platt's scaling. If centred, the class changes where the probability is a half. More classes get a slope only."""
    doubt = 1 / (np.bincount(rows.labels, rows.weights)[rows.labels] + 2)  # keeps the slope finite on separable rows
    if rows.scores.ndim > 1:
        return Calibration(_temperature_slope(rows, doubt), 0.0)
    design = np.array([rows.scores, np.ones(len(doubt))][: 1 if centred else 2]) * (2 * rows.labels - 1)
    zeros = np.zeros(len(design))
    fitted = minimise_logistic(
        np.hstack([design, -design]),
        np.append(rows.weights * (1 - doubt), rows.weights * doubt),
        zeros + np.eye(len(design))[0] * LEAST_SLOPE,
        Constraints(np.eye(len(design))[:1], np.array([LEAST_SLOPE])),
        linear=zeros,
        ridge=zeros,
        tolerance=1e-6,
    )
    slope, offset = (to_digits(number, 4) for number in (*fitted.weights, 0.0)[:2])
    return Calibration(slope, offset)


def _temperature_slope(rows: Scored, doubt: np.ndarray) -> float:
    lead_over_mean = rows.scores[rows.labels, np.arange(len(doubt))] - rows.scores.mean(axis=0)

    def loss(slope: float) -> float:
        return float(rows.weights @ (softmax_loss(slope * rows.scores, rows.labels) + slope * doubt * lead_over_mean))

    return to_digits(minimize_scalar(loss, bounds=(LEAST_SLOPE, 1 / LEAST_SLOPE), options={"xatol": 1e-3}).x, 3)


def shortfall(rows: Scored, label: int, recall: float) -> float:
    """How far the scores must move toward a class for this share of its rows to get it. Never negative."""
    of_class = (rows.labels == label) & (rows.weights > 0)
    leads, weights = margins(rows.scores, rows.labels)[of_class], rows.weights[of_class]
    order = np.argsort(-leads, kind="stable")
    last = leads[order[np.searchsorted(np.cumsum(weights[order]), recall * weights.sum() * (1 - 1e-9))]]
    if last > CLEARANCE:
        return 0.0
    next_out = leads[leads < last - 2 * CLEARANCE].max(initial=last - 1)
    return float(-last + min((last - next_out) / 2, 0.1))
