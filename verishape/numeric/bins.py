"""Cutting a column into bins of about equal weight. `counts` has the weight of each distinct value, in order."""

from collections.abc import Sequence

import numpy as np


def quantile_places(counts: np.ndarray, shares: Sequence[float] | np.ndarray) -> np.ndarray:
    """For each share, the position of the first value up to which at least that share of the weight lies."""
    mass = np.cumsum(counts)
    return np.searchsorted(mass, np.asarray(shares) * mass[-1])


def quantile_cuts(
    values: np.ndarray, shares: Sequence[float] | np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The distinct quantiles at these shares, in order. Each is one of the values, of which none may be NaN."""
    distinct, group = np.unique(values, return_inverse=True)
    return np.unique(distinct[quantile_places(np.bincount(group, weights), shares)])


def quantile_bins(counts: np.ndarray, most: int) -> np.ndarray:
    """The bin of each distinct number. Bins are runs of neighbours, and one common number takes only one of them."""
    if len(counts) <= most:
        return np.arange(len(counts))
    weights = counts.astype(float)
    while weights.max() > 1.01 * (cap := weights.sum() / most):
        weights = np.minimum(weights, cap)
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    return np.unique((middles * most).astype(int), return_inverse=True)[1]


def frequency_bins(counts: np.ndarray, most: int) -> np.ndarray:
    """The bin of each category, the commonest first. The rarest share the last bin."""
    return np.minimum(np.argsort(np.argsort(-counts, kind="stable")), most - 1)
