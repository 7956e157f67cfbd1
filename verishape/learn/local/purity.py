"""How purely the other class fills the space around each of its rows, judged by nearest neighbours."""

import numpy as np
from scipy.spatial import cKDTree

NEIGHBOURS = 8
FINEST = 0.05  # no local model uses a narrower space between the classes
MANY = 1500  # points; more are thinned first


def purity(preferred: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each other point, from 0 where a preferred one coincides with it to 1 where its own kind is nearer."""
    # With as many of its own kind as there are preferred points, being among them is not down to their number.
    count = min(len(others), max(len(preferred), NEIGHBOURS), MANY)
    own = others[np.random.default_rng(0).permutation(len(others))[:count]]
    if len(preferred) > MANY:
        preferred = preferred[representatives(preferred, FINEST / 3)[0]]
    first, cells = representatives(others, FINEST / 3) if len(others) > MANY else (slice(None), slice(None))
    to_preferred = cKDTree(preferred, balanced_tree=False).query(others[first])[0]
    to_own = cKDTree(own).query(others[first], [min(NEIGHBOURS, count)])[0][:, 0]
    return np.minimum(1, to_preferred / np.maximum(to_own, FINEST))[cells] ** 4


def representatives(points: np.ndarray, cell: float) -> tuple[np.ndarray, np.ndarray]:
    """The first point in each occupied cell of a grid, and for each point the number of its cell."""
    keys = (np.floor(points / cell) * np.sqrt(np.arange(points.shape[1]) + np.pi)).sum(axis=1)
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
