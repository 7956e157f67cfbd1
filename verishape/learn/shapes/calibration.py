"""From scores to probabilities, and to the threshold that gives a recall."""

import numpy as np

from verishape.learn.shapes.composition import Constraints
from verishape.learn.shapes.logistic import minimise_logistic
from verishape.learn.shapes.losses import Scored, margins
from verishape.model import Calibration
from verishape.numeric.short import to_digits

LEAST_SLOPE = 0.01
CLEARANCE = 1e-3


def calibrated(rows: Scored, *, shift: float, centred: bool) -> Calibration:
    """Platt's scaling of the scores plus `shift`. If centred, the class changes where the probability is a half."""
    doubt = 1 / (np.bincount(rows.labels, rows.weights)[rows.labels] + 2)  # keeps the slope finite on separable rows
    design = margins(np.array([rows.scores + shift, np.ones(len(doubt))][: 1 if centred else 2]), rows.labels)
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
