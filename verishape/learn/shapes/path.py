"""What each further shape buys: held-out accuracy against size."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from verishape.errors import InputError
from verishape.learn.shapes.calibration import shortfall
from verishape.learn.shapes.learner import Learner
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
    sample, _, folds, trial = learner.validated
    if not (folds and trial):
        raise InputError(f"the path is measured on held-out rows, so each class needs at least {FOLDS} rows.")
    steps, fits, size = [], trial.fits, max(1, *map(len, trial.fits))
    while size:
        learner.progress(f"measuring {size} shapes")
        tasks = [replace(task, limit=size, deadline=learner.deadline) for task in folds.tasks]
        fits = [trial.setting(task).run(fit) for task, fit in zip(tasks, fits, strict=True)]
        scores, signs, weights = rows = folds.scored(fits, sample.weights)
        shift = recall[0] * shortfall(rows, *recall) if (recall := learner.settings.recall) else 0.0
        decisions = np.where(scores + shift >= 0, 1, -1)
        step = SizeStep(
            shapes=size,
            accuracy=float(np.average(decisions == signs, weights=weights)),
            balanced_accuracy=float(balanced_accuracy_score(signs, decisions, sample_weight=weights)),
            auc=float(roc_auc_score(signs, scores, sample_weight=weights)),
        )
        steps.append(step)
        size = size - 1 if size <= EVERY_SIZE_UP_TO else max(EVERY_SIZE_UP_TO, size * 3 // 4)
    return steps[::-1]
