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
    return (2 * labels - 1) * scores


def decisions(scores: np.ndarray) -> np.ndarray:
    return (scores >= 0).astype(int)


def softplus(values: np.ndarray) -> np.ndarray:
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))


def logistic_loss(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return softplus(-margins(scores, labels))


def hinge_loss(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.maximum(1 - margins(scores, labels), 0)
