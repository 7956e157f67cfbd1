"""What each further shape buys: held-out accuracy against size."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from verishape.errors import InputError
from verishape.learn.shapes.calibration import shortfall
from verishape.learn.shapes.learner import Learner
from verishape.learn.shapes.losses import decisions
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
        shift = (2 * recall.label - 1) * shortfall(rows, *recall) if (recall := learner.options.recall) else 0.0
        given = decisions(scores + shift)
        step = SizeStep(
            shapes=size,
            accuracy=float(np.average(given == labels, weights=weights)),
            balanced_accuracy=float(balanced_accuracy_score(labels, given, sample_weight=weights)),
            auc=float(roc_auc_score(labels, scores, sample_weight=weights)),
        )
        steps.append(step)
        size = size - 1 if size <= EVERY_SIZE_UP_TO else max(EVERY_SIZE_UP_TO, size * 3 // 4)
    return steps[::-1]
