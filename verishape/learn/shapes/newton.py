"""Newton's method under linear constraints, each step a small quadratic programme; and the logistic loss for it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls
from scipy.special import expit

from verishape.learn.shapes.composition import Constraints, Infeasible
from verishape.learn.shapes.losses import softplus

MAX_STEPS = 60


class Optimum(NamedTuple):
    weights: np.ndarray
    value: float
    hessian: np.ndarray


def minimise_logistic(
    design: np.ndarray,
    costs: np.ndarray,
    start: np.ndarray,
    constraints: Constraints,
    *,
    linear: np.ndarray,
    ridge: np.ndarray,
    tolerance: float = 1e-2,
) -> Optimum:
    """Minimise `costs @ softplus(-w @ design) + linear @ w + ridge @ w**2 / 2`."""

    def objective(w: np.ndarray) -> float:
        return float(costs @ softplus(-(w @ design)) + (linear + ridge * w / 2) @ w)

    def derivatives(w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wrong = expit(-(w @ design))
        scaled = design * np.sqrt(costs * wrong * (1 - wrong))
        return linear + ridge * w - design @ (costs * wrong), scaled @ scaled.T + np.diag(ridge + 1e-6)

    return minimise(objective, derivatives, start, constraints, tolerance)


def minimise(
    objective: Callable[[np.ndarray], float],
    derivatives: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    weights: np.ndarray,
    constraints: Constraints,
    tolerance: float,
) -> Optimum:
    """The start need not meet the constraints. It stops once a step gains less than `tolerance`."""
    normals, bounds = constraints
    value = objective(weights) if np.all(normals @ weights >= bounds - 1e-7) else np.inf
    for _ in range(MAX_STEPS):
        gradient, hessian = derivatives(weights)
        step = _constrained_step(hessian, gradient, normals, bounds - normals @ weights)
        for _ in range(30):
            if (reached := objective(weights + step)) <= value + 1e-9:
                break
            step /= 2
        weights, value, progress = weights + step, reached, value - reached
        if progress < tolerance:
            break
    return Optimum(weights, value, hessian)


def _constrained_step(hessian: np.ndarray, gradient: np.ndarray, normals: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Lawson and Hanson's reduction of a quadratic programme to non-negative least squares."""
    root = lapack.dtrtri(np.linalg.cholesky(hessian), lower=True)[0]
    free = -root.T @ (root @ gradient)
    short = bounds - normals @ free - 1e-10  # the slack keeps two opposite constraints from excluding each other
    if np.all(short <= 0):
        return free
    system = np.vstack([root @ normals.T, short])
    target = np.zeros(len(system))
    target[-1] = 1
    residual = system @ nnls(system, target, maxiter=30 * sum(system.shape))[0] - target
    if residual[-1] > -1e-13:
        raise Infeasible
    return free - root.T @ residual[:-1] / residual[-1]
