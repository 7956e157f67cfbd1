"""Newton's method for many rows at once, with slopes from finite differences."""

from collections.abc import Callable

import numpy as np

DAMPING = 1e-9  # keeps the step finite where goals repeat or contradict each other
# Of the step: a longer one suits a double root, and a shorter one a slope that is flat only here.
SHARES = np.array([1, 2, 1 / 4, 1 / 16, 1 / 64, 1 / 256])


def newton_step(
    function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, goals: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """The rows after one step towards the function's goals: the best share of what would do for a linear one.

    The function gives several values for each row, and a goal of NaN leaves that value free. Moves are measured in
    `scales`, and a scale of 0 keeps its value.
    """
    scales = np.where(np.isnan(rows), 0.0, scales)
    values, slopes = function(rows), np.zeros((*goals.shape, rows.shape[1]))
    for column in np.flatnonzero(scales.any(axis=0)):
        nudged, step = rows.copy(), 1e-7 * np.abs(rows[:, column]) + 1e-10 * scales[:, column]
        nudged[:, column] += step
        slopes[:, :, column] = np.nan_to_num((function(nudged) - values) * (scales[:, column] / step)[:, None])
    lengths = np.linalg.norm(slopes, axis=2)
    usable = np.isfinite((goals - values) / lengths) & np.isfinite(lengths)
    misses = np.where(usable, (goals - values) / lengths, 0.0)
    directions = np.where(usable[:, :, None], slopes / lengths[:, :, None], 0.0)
    overlaps = directions @ directions.swapaxes(1, 2) + DAMPING * np.eye(goals.shape[1])
    amounts = np.linalg.solve(overlaps, misses[:, :, None])
    trials = rows + SHARES[:, None, None] * np.nan_to_num((amounts * directions).sum(axis=1) * scales)
    left = np.where(usable, (goals - function(np.concatenate(trials)).reshape(-1, *goals.shape)) / lengths, 0.0)
    return trials[np.fmin(np.square(left).sum(axis=2), np.inf).argmin(axis=0), np.arange(len(rows))]
