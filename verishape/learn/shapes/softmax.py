"""The softmax loss of given shapes, as a function of their weights for each class."""

from itertools import combinations

import numpy as np
from scipy.special import softmax

from verishape.learn.shapes.composition import Constraints
from verishape.learn.shapes.losses import softmax_loss
from verishape.learn.shapes.newton import Optimum, minimise

NEGLIGIBLE_CURVATURE = 1e-3  # most rows are in doubt between few pairs of classes


class SoftmaxObjective:
    """Weights are flat here: the intercept's for each class, then each shape's. `ridge` has one for each shape."""

    def __init__(
        self, columns: np.ndarray, labels: np.ndarray, costs: np.ndarray, ridge: np.ndarray, class_count: int
    ) -> None:
        self._by_row = np.column_stack([np.ones(len(labels), columns.dtype), columns.T])
        self._design = self._by_row.astype(np.float32)
        self._labels, self._costs, self._count = labels, costs, class_count
        self._ridge = np.repeat(ridge, class_count)

    def minimised(self, start: np.ndarray, limits: Constraints, share: float) -> Optimum:
        """The best weights, with a line for each shape, to within this share of the loss."""
        tolerance = max(1e-2, share * self.value(start.ravel()))
        found = minimise(self.value, self.derivatives, start.ravel(), limits, tolerance)
        return found._replace(weights=found.weights.reshape(start.shape))

    def value(self, weights: np.ndarray) -> float:
        return float(self._costs @ softmax_loss(self._scores(weights), self._labels) + self._ridge @ weights**2 / 2)

    def derivatives(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = softmax(self._scores(weights), axis=0)
        slopes = self._costs * (chances - (self._labels == np.arange(self._count)[:, None]))
        gradient = (slopes.astype(np.float32) @ self._design).T.ravel() + self._ridge * weights
        hessian = self._hessian(chances)
        return gradient, hessian + np.diag(self._ridge + 1e-5 * hessian.diagonal())  # allows for single precision

    def _scores(self, weights: np.ndarray) -> np.ndarray:
        return (weights.reshape(-1, self._count).T.astype(np.float32) @ self._design.T).astype(float)

    def _hessian(self, chances: np.ndarray) -> np.ndarray:
        """A sum over the pairs of classes, each of which curves only the difference of its two scores."""
        size = self._design.shape[1]
        hessian = np.zeros((size, self._count, size, self._count))
        for a, b in combinations(range(self._count), 2):
            curvature = self._costs * chances[a] * chances[b]
            rows = np.flatnonzero(curvature > min(NEGLIGIBLE_CURVATURE, curvature.mean() / 10))
            scaled = self._by_row.take(rows, axis=0) * np.sqrt(curvature[rows, None]).astype(np.float32)
            block = scaled.T @ scaled
            hessian[:, a, :, a] += block
            hessian[:, b, :, b] += block
            hessian[:, a, :, b] = hessian[:, b, :, a] = -block
        return hessian.reshape(size * self._count, -1)
