"""Equation 9 over given shapes, the hinge loss under an l1 budget: by an interior-point method, or through CVXPY."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from verishape.errors import InternalError
from verishape.learn.shapes.composition import Constraints, Infeasible
from verishape.learn.shapes.design import Design

MAX_STEPS = 150
TOLERANCE = 1e-8
ACCEPTABLE_GAP = 1e-4


@dataclass(frozen=True, eq=False)
class Programme:
    """Minimise `costs @ max(1 - w @ design, 0) + l1 * sum(w[1:])`, with `w[1:] >= 0` and `sum(w[1:]) <= budget`."""

    design: np.ndarray  # a line for the intercept, then one for each shape; each row's entries times its label
    costs: np.ndarray  # positive
    budget: float
    l1: float = 0.0

    def value(self, weights: np.ndarray) -> float:
        return float(self.costs @ np.maximum(1 - weights @ self.design, 0) + self.l1 * np.abs(weights[1:]).sum())


class Solution(NamedTuple):
    weights: np.ndarray
    value: float
    duals: np.ndarray  # of the rows, between 0 and their costs


def solve_with_cvxpy(programme: Programme, extra: Constraints | None = None) -> Solution:
    """The reference. The slack is explicit, since some of CVXPY's solvers get `pos()` wrong and report success."""
    import cvxpy as cp

    weights, slack = cp.Variable(len(programme.design)), cp.Variable(len(programme.costs), nonneg=True)
    margins = programme.design.T @ weights + slack >= 1
    norm = cp.norm1(weights[1:]) if weights.size > 1 else cp.Constant(0)
    constraints = [margins, norm <= programme.budget]
    if weights.size > 1:
        constraints.append(weights[1:] >= 0)
    if extra and len(extra.bounds):
        constraints.append(extra.normals @ weights >= extra.bounds)
    problem = cp.Problem(cp.Minimize(programme.costs @ slack + programme.l1 * norm), constraints)
    problem.solve(solver=cp.CLARABEL)
    if problem.status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE):
        raise Infeasible
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise InternalError(f"CVXPY ended with the status {problem.status!r}.")
    return _checked(programme, weights.value, margins.dual_value, problem.value)


def solve_hinge(programme: Programme) -> Solution:
    """Mehrotra's method on the normal equations, which have a line for each shape however many rows there are."""
    if len(programme.design) == 1:
        return _intercept_only(programme)
    path = _CentralPath(programme)
    for _ in range(MAX_STEPS):
        if path.converged():
            break
        path.advance()
    return _checked(programme, path.x, path.dual[: len(programme.costs)], path.lower_bound())


def _intercept_only(programme: Programme) -> Solution:
    labels, costs = programme.design[0], programme.costs
    majority = 1.0 if labels @ costs >= 0 else -1.0
    share = costs[labels != majority].sum() / costs[labels == majority].sum()
    weights = np.array([majority])
    return Solution(weights, programme.value(weights), np.where(labels == majority, share * costs, costs))


def _checked(programme: Programme, weights: np.ndarray, duals: np.ndarray, claimed: float) -> Solution:
    """Recompute the budget and the loss: a solver's own word is not enough."""
    if (norm := np.abs(weights[1:]).sum()) > programme.budget:
        weights = np.append(weights[0], weights[1:] * programme.budget / norm)
    value = programme.value(weights)
    if not abs(value - claimed) <= ACCEPTABLE_GAP * programme.costs.sum():
        raise InternalError(f"the solver claimed a hinge loss of {claimed:g}, but its weights give {value:g}.")
    return Solution(weights, value, duals)


class _CentralPath:
    """The unknowns `x` are the intercept and the weights.

    `slack` and `dual` pair up, in three runs: each row's surplus margin, each row's loss, and the limits on `x`.
    """

    def __init__(self, programme: Programme) -> None:
        self.design, self.costs = Design(programme.design), programme.costs
        shapes, self.rows = len(programme.design) - 1, len(self.costs)
        self.budget, self.linear = programme.budget, np.append(0, np.full(shapes, programme.l1))
        share = min(self.budget, shapes) / (shapes + 1)
        self.x = np.append(0, np.full(shapes, share))
        margins = self.design.margins(self.x)
        losses = np.maximum(1 - margins, 0) + 1
        limits = np.append(self.x[1:], self.budget - shapes * share)
        self.slack = np.concatenate([margins + losses - 1, losses, limits])
        self.dual = np.concatenate([self.costs / 2, self.costs / 2, self.costs.sum() / (2 * shapes * limits)])

    def lower_bound(self) -> float:
        return float(self.dual[: self.rows].sum() - self.budget * self.dual[-1])

    def converged(self) -> bool:
        error = self.slack @ self.dual + np.abs(self._residual()) @ (np.abs(self.x) + 1e-3)
        return bool(error <= TOLERANCE * self.costs.sum() or self.slack @ self.dual < 1e-12 * self.costs.sum())

    def advance(self) -> None:
        ratios = self._runs(self.slack / self.dual)
        row_scale, limit_scale = 1 / (ratios[0] + ratios[1]), 1 / ratios[2]
        factor, residual = self._factor(row_scale, limit_scale), self._residual()

        def direction(target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            surplus, loss, limit = self._runs(target / self.dual)
            push = self._pulled(row_scale * (surplus - loss), limit_scale * limit) + residual
            dx = linalg.cho_solve(factor, push, check_finite=False)
            rows = row_scale * (surplus - loss - self.design.margins(dx))
            d_dual = np.concatenate([rows, -rows, limit_scale * (limit - np.append(dx[1:], -dx[1:].sum()))])
            return dx, (target - self.slack * d_dual) / self.dual, d_dual

        products = self.slack * self.dual
        _, d_slack, d_dual = direction(-products)
        slack = self.slack + _longest_step(self.slack, d_slack) * d_slack
        dual = self.dual + _longest_step(self.dual, d_dual) * d_dual
        centre = (slack @ dual / products.sum()) ** 3 * products.mean()
        dx, d_slack, d_dual = direction(centre - products - d_slack * d_dual)
        step = 0.99 * _longest_step(self.slack, d_slack)
        self.x, self.slack = self.x + step * dx, self.slack + step * d_slack
        self.dual = self.dual + 0.99 * _longest_step(self.dual, d_dual) * d_dual

    def _factor(self, row_scale: np.ndarray, limit_scale: np.ndarray) -> tuple[np.ndarray, bool]:
        normal = self.design.gram(row_scale).T.copy()
        normal[1:, 1:] += np.diag(limit_scale[:-1]) + limit_scale[-1]
        for jitter in (1e-14, 1e-11, 1e-8):  # shapes are often linearly dependent
            try:
                return linalg.cho_factor(normal + np.diag(jitter * normal.diagonal()), check_finite=False)
            except linalg.LinAlgError:
                continue
        raise InternalError("the interior-point method broke down. Try solver='cvxpy'.")

    def _runs(self, values: np.ndarray) -> list[np.ndarray]:
        return [values[: self.rows], values[self.rows : 2 * self.rows], values[2 * self.rows :]]

    def _pulled(self, rows: np.ndarray, limits: np.ndarray) -> np.ndarray:
        return self.design.sums(rows) + np.append(0, limits[:-1] - limits[-1])

    def _residual(self) -> np.ndarray:
        rows, _, limits = self._runs(self.dual)
        return self._pulled(rows, limits) - self.linear


def _longest_step(values: np.ndarray, change: np.ndarray) -> float:
    """The longest step, up to 1, that keeps the values positive."""
    return 1 / max(1.0, float(np.max(-change / values)))
