"""What each further shape buys: held-out accuracy against size."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from verishape.errors import InputError
from verishape.learn.shapes.calibration import shortfall
from verishape.learn.shapes.learner import Learner
from verishape.learn.shapes.losses import Scored, decisions, toward
from verishape.learn.shapes.sample import FOLDS

EVERY_SIZE_UP_TO = 20


@dataclass(frozen=True)
class SizeStep:
    """How models of at most this many shapes do on held-out rows."""

    shapes: int
    accuracy: float
    balanced_accuracy: float
    auc: float


def size_path(learner: Learner) -> list[SizeStep]:
    """From one shape up to as many as validation finds use for. Each size starts from the next larger."""
    sample, _, folds, best = learner.validated
    if not (folds and best):
        raise InputError(f"the path is measured on held-out rows, so each class needs at least {FOLDS} rows.")
    steps, fits, size = [], best.fits, max(1, *map(len, best.fits))
    while size:
        learner.progress(f"measuring {size} shapes")
        fits = folds.refitted(best.search_of, fits, limit=size, deadline=learner.deadline)
        scores, labels, weights = rows = folds.scored(fits, sample.weights)
        if recall := learner.options.recall:
            scores = scores + toward(recall.label, len(learner.data.classes))[..., None] * shortfall(rows, *recall)
        given = decisions(scores)
        step = SizeStep(
            shapes=size,
            accuracy=float(np.average(given == labels, weights=weights)),
            balanced_accuracy=float(balanced_accuracy_score(labels, given, sample_weight=weights)),
            auc=_auc(rows),
        )
        steps.append(step)
        size = size - 1 if size <= EVERY_SIZE_UP_TO else max(EVERY_SIZE_UP_TO, size * 3 // 4)
    return steps[::-1]


def _auc(rows: Scored) -> float:
    """With more classes, the mean for each against the rest."""
    scores, labels, weights = rows
    if scores.ndim == 1:
        return float(roc_auc_score(labels, scores, sample_weight=weights))
    chances = log_softmax(scores, axis=0)
    return float(np.mean([roc_auc_score(labels == k, chances[k], sample_weight=weights) for k in np.unique(labels)]))
