"""How badly scores fit labels, row by row.

Two classes have one score for each row, that of the second. More classes have a line of scores for each class.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from scores and labels


class Scored(NamedTuple):
    scores: np.ndarray
    labels: np.ndarray  # indices of classes
    weights: np.ndarray


def margins(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """By how much each row's own class leads. It is below 0 where the row is misclassified."""
    if scores.ndim > 1:
        own = labels == np.arange(len(scores))[:, None]
        return scores[labels, np.arange(len(labels))] - np.where(own, -np.inf, scores).max(axis=0)
    return (2 * labels - 1) * scores


def toward(label: int, class_count: int) -> np.ndarray:
    """What to add to a row's scores to move it toward this class by 1."""
    return np.eye(class_count)[label] if class_count > 2 else np.array(2.0 * label - 1)


def decisions(scores: np.ndarray) -> np.ndarray:
    return scores.argmax(axis=0) if scores.ndim > 1 else (scores >= 0).astype(int)


def softplus(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))


def logistic_loss(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return softplus(-margins(scores, labels))


def hinge_loss(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.maximum(1 - margins(scores, labels), 0)


def softmax_loss(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    lowered = scores - scores.max(axis=0)
    return np.log(np.exp(lowered).sum(axis=0)) - lowered[labels, np.arange(len(labels))]
