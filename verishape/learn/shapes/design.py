"""Products with a design matrix, made cheap where its shapes are nested."""

import numpy as np
from scipy import sparse

MANY_LINES = 64
SPARSE_SHARE = 0.07  # of non-zero entries, below which sparse products beat dense ones


class Design:
    """A line for each shape and a column for each row of data.

    Half-spaces on one feature differ from their neighbours in few rows. So each line is kept as its difference from
    the most similar other line, and products are taken with those sparse differences and then summed back.
    """

    def __init__(self, lines: np.ndarray) -> None:
        self._lines, self._differences = lines, None
        if len(lines) >= MANY_LINES:
            subtract = _spanning_tree(lines @ lines.T)
            differences = sparse.csr_array(subtract) @ lines
            if np.count_nonzero(differences) < SPARSE_SHARE * lines.size:
                self._differences, self._restore = sparse.csr_array(differences), np.linalg.inv(subtract)
                self._transposed = self._differences.T.tocsr()

    def margins(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self._lines if self._differences is None else self._transposed @ (weights @ self._restore)

    def sums(self, amounts: np.ndarray) -> np.ndarray:
        return self._lines @ amounts if self._differences is None else self._restore @ (self._differences @ amounts)

    def gram(self, scales: np.ndarray) -> np.ndarray:
        if self._differences is None:
            scaled = self._lines * np.sqrt(scales)
            return scaled @ scaled.T
        scaled = self._differences.copy()
        scaled.data *= scales[scaled.indices]
        return self._restore @ (scaled @ self._transposed).toarray() @ self._restore.T


def _spanning_tree(gram: np.ndarray) -> np.ndarray:
    """By Prim's method, the matrix that takes from each line its nearest earlier line, or nothing if that is nearer."""
    lengths, subtract = gram.diagonal(), np.eye(len(gram))
    distances, nearest, waiting = lengths.copy(), np.full(len(gram), -1), np.ones(len(gram), bool)
    while waiting.any():
        line = int(np.where(waiting, distances, np.inf).argmin())
        waiting[line] = False
        if nearest[line] >= 0:
            subtract[line, nearest[line]] = -np.sign(gram[line, nearest[line]])
        through = lengths + lengths[line] - 2 * np.abs(gram[line])
        nearest[through < distances] = line
        distances = np.minimum(distances, through)
    return subtract
