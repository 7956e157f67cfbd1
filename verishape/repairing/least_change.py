"""The weights that keep an expert's answers closest to what they were, under linear constraints.

The problem is convex, but an ensemble's is too large for an interior-point solver. So it is solved by the method of
multipliers around L-BFGS, which needs only products with the sparse design. `in_order` then makes the orders exact.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

RIDGE = 0.1  # in rows: how much the sum of all groups clings to its old value
SQUARED_SHARE = 0.002  # of the squared change in a classifier's loss, which holds the scores far from the boundary
DECISION_SHARE, SAFE_MARGIN = 0.5, 0.5  # of a hinge loss, which keeps rows on their side of the boundary
ROUNDS, FIRST_PENALTY, GROWTH = 8, 2.0, 2.0
WORK, FEWEST_STEPS, MOST_STEPS = 1e8, 25, 150  # the steps of a round are so many products over the design's entries
MOST_ROUNDS, CLOSE_ENOUGH = 14, 3e-4


@dataclass(frozen=True, eq=False)
class Target:
    """The old answers on some rows."""

    scores: np.ndarray
    boundary: np.ndarray | None  # for each row, the score at which its class changes. A regressor has none
    scale: float  # the change of score that counts as one unit of log-odds
    weights: np.ndarray


class LeastChange:
    """`design` has a column for each of the first variables. Only the `free` ones move from `start`."""

    def __init__(
        self, design: sparse.csc_array, start: np.ndarray, free: np.ndarray, sizes: np.ndarray, target: Target
    ) -> None:
        count, self._start, self._free, self._target = design.shape[1], start, np.flatnonzero(free), target
        self._moving = self._free[self._free < count]
        self._design = sparse.csr_array(design[:, self._moving], dtype=float)
        self._offset = (design @ start[:count] - target.scores) / target.scale
        self._margins = None if target.boundary is None else (target.scores - target.boundary) / target.scale
        self._ridge = RIDGE * design.nnz / design.shape[0] * sizes[self._moving] ** 2
        curvature = np.ones(len(target.scores))
        if self._margins is not None:
            self._shares, self._sides = expit(self._margins), np.sign(self._margins)
            curvature = self._shares * (1 - self._shares) + SQUARED_SHARE
        # The search runs in units in which each variable has the same curvature. An allowance has none of its own.
        diagonal = self._design.power(2).T @ (curvature * target.weights) + self._ridge
        typical = np.median(diagonal / sizes[self._moving] ** 2) if len(diagonal) else 1.0
        self._units = np.append(diagonal, np.full(len(self._free) - len(diagonal), typical)) ** -0.5
        self._point, self._multipliers = np.zeros(len(self._free)), np.zeros(0)

    def change(self) -> np.ndarray:
        """By how much the last solution moves each row's score."""
        return self._target.scale * (self._offset + self._design @ (self._units * self._point)[: len(self._moving)])

    def solve(
        self, matrix: sparse.csr_array, limits: np.ndarray, drift: np.ndarray | float, step: Callable[[], None]
    ) -> np.ndarray:
        """Variables for which `matrix @ variables` is at most `limits`, or nearly. It starts from the last solution.

        `drift` is how far each row's boundary has moved, which its score is to follow.
        """
        scale = self._target.scale
        offset = self._offset - drift / scale
        rows = sparse.csr_array(matrix[:, self._free] @ sparse.diags_array(self._units))
        norms = np.sqrt(rows.power(2).sum(axis=1))
        norms[norms == 0] = np.inf
        rows = sparse.csr_array(sparse.diags_array(1 / norms) @ rows)
        room = (limits - matrix @ self._start) / scale / norms
        if len(self._multipliers) != len(room):
            self._multipliers = np.zeros(len(room))

        def lagrangian(point: np.ndarray, penalty: float) -> tuple[float, np.ndarray]:
            step()
            value, gradient = self._loss(point, offset)
            pull = np.maximum(self._multipliers + penalty * (rows @ point - room), 0)
            return value + pull @ pull / (2 * penalty), gradient + rows.T @ pull

        steps = int(np.clip(WORK / (self._design.nnz + rows.nnz + 1), FEWEST_STEPS, MOST_STEPS))
        options = {"maxiter": steps, "ftol": 1e-9, "gtol": 1e-4}
        for number in range(MOST_ROUNDS if len(self._free) else 0):
            penalty = FIRST_PENALTY * GROWTH**number
            self._point = minimize(lagrangian, self._point, (penalty,), "L-BFGS-B", True, options=options).x
            # How far each constraint is broken or, if it still pulls, how much room it leaves.
            errors = np.maximum(rows @ self._point - room, -self._multipliers / penalty)
            self._multipliers = self._multipliers + penalty * errors
            if np.max(np.abs(errors), initial=0) < CLOSE_ENOUGH or (number + 1 >= ROUNDS and steps < MOST_STEPS):
                break
        variables = self._start.copy()
        variables[self._free] += scale * self._units * self._point
        return variables

    def _loss(self, point: np.ndarray, offset: np.ndarray) -> tuple[float, np.ndarray]:
        """A regressor's is the squared change. A classifier's is mostly the cross-entropy from its old answers."""
        moves = (self._units * point)[: len(self._moving)]
        change = offset + self._design @ moves
        losses, slopes = change**2 / 2, change
        if self._margins is not None:
            margins = self._margins + change
            entropy = np.logaddexp(0, margins) - np.logaddexp(0, self._margins) - self._shares * change
            losses, slopes = entropy + SQUARED_SHARE * losses, expit(margins) - self._shares + SQUARED_SHARE * slopes
            # How far each row has come toward the other class, from a safe distance or from where it was.
            intrusion = np.maximum(np.minimum(np.abs(self._margins), SAFE_MARGIN) - self._sides * margins, 0)
            softened = np.sqrt(intrusion**2 + SAFE_MARGIN**2)
            losses += DECISION_SHARE * (softened - SAFE_MARGIN)
            slopes -= DECISION_SHARE * self._sides * intrusion / softened
        weights, gradient = self._target.weights, np.zeros(len(point))
        gradient[: len(moves)] = self._design.T @ (weights * slopes) + self._ridge * moves
        return float(weights @ losses + self._ridge @ moves**2 / 2), gradient * self._units


def in_order(values: np.ndarray, orders: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Values near these, in which the first of each of the `orders` is at most the second. The `fixed` ones stay."""

    def raised(start: np.ndarray, lower: np.ndarray, higher: np.ndarray) -> np.ndarray:
        result = start.copy()
        while (broken := result[lower] > result[higher]).any():
            np.maximum.at(result, higher[broken], result[lower[broken]])
        return result

    lower, higher = orders.T
    floors = raised(np.where(fixed, values, -np.inf), lower, higher)
    ceilings = -raised(np.where(fixed, -values, -np.inf), higher, lower)
    values = np.clip(values, floors, ceilings)
    # Raising and lowering both give values in order, and so does their mean, even when it is rounded.
    return (raised(values, lower, higher) - raised(-values, higher, lower)) / 2 + 0.0
