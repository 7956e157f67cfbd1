"""The hinge loss under a budget (the paper's equation 9) by column generation, then cut down to a few shapes."""

from dataclasses import dataclass, replace

import numpy as np

from verishape.learn.shapes.composition import Composition, Constraints, Problem, weight_limits
from verishape.learn.shapes.hinge import Programme, solve_hinge, solve_with_cvxpy
from verishape.learn.shapes.losses import hinge_loss

MAX_ROUNDS = 200
TIE_BREAK = 1e-3  # of weights with equal loss, prefer the smallest
NEGLIGIBLE_WEIGHT = 1e-4
REFINEMENTS = 3
SPEC_BUDGET = 1e4  # for the spec's own boxes: more than they can need


@dataclass(frozen=True)
class ColumnGeneration:
    problem: Problem
    budget: float
    through_cvxpy: bool = False

    loss = staticmethod(hinge_loss)

    def run(self, start: Composition, *, thorough: bool = False) -> Composition:
        """The optimum if that has few enough shapes. Else the better of the optimum pruned and the start, refined."""
        generated = self._generated(start, *((1e-7, 12) if thorough else (1e-3, 2)))
        if len(generated) <= self.problem.limit:
            return generated
        options = [self._refined(self.pruned(composition)) for composition in (generated, start)]
        return min(options, key=lambda composition: composition.value)

    def refit(self, current: Composition, extra: Constraints | None = None) -> Composition:
        """The best weights for these shapes. A shape that gets no weight stays."""
        return self._solved(current, extra)[0]

    def pruned(self, current: Composition) -> Composition:
        """Interior-point weights are never quite zero: drop the tiny and the least useful, and refit."""
        current = self._active(self.refit(current))
        while (excess := len(current) - self.problem.limit) > 0:
            worth = current.worth(self.problem.costs)
            current = self._active(self.refit(current.keep(np.sort(np.argsort(worth)[1 + excess // 4 :]))))
        return current

    def _generated(self, start: Composition, tolerance: float, patience: int) -> Composition:
        """Add shapes until none is worth its price, or the loss has stood still for `patience` rounds."""
        pool, duals = self._solved(start)
        stalls = 0
        for _ in range(MAX_ROUNDS):
            crowded = len(self._active(pool)) > 2 * self.problem.limit
            if crowded or stalls >= patience or (len(pool) and self.problem.deadline.passed()):
                break
            entering = self._priced(pool, duals, tolerance, wide=False) or self._priced(
                pool, duals, tolerance, wide=True
            )
            if not entering:
                break
            larger, duals = self._solved(pool.plus(entering))
            stalls = 0 if larger.value < pool.value - tolerance * self.problem.costs.sum() else stalls + 1
            # Dropping idle shapes only after real progress rules out cycles.
            pool = self._active(larger) if larger.value < pool.value * (1 - 1e-3) else larger
        return self._active(self.refit(self._active(pool)))

    def _priced(self, pool: Composition, duals: np.ndarray, tolerance: float, *, wide: bool) -> Composition:
        """The shapes that the dual weights value above the budget's price."""
        pull = duals * self.problem.row_signs
        price = np.max(np.einsum("sr,r->s", pool.columns, pull) * pool.signs, initial=TIE_BREAK)
        found = self.problem.candidates(pool, pull, [], lambda sums, sizes: sums[0] - TIE_BREAK * sizes, wide=wide)
        gains = np.einsum("sr,r->s", found.columns, pull) * found.signs - price
        return found.keep(gains * self.budget > tolerance * self.problem.costs.sum())

    def _refined(self, current: Composition) -> Composition:
        for _ in range(REFINEMENTS):
            moved = self.problem.refined(current, hinge_loss, lambda weight: TIE_BREAK)
            if moved.shapes == current.shapes:
                break
            current = self.pruned(moved)
        return current

    def _solved(self, current: Composition, extra: Constraints | None = None) -> tuple[Composition, np.ndarray]:
        design, costs, group = current.design(self.problem)
        counted = costs > 0
        programme = Programme(design[:, counted], costs[counted], self.budget, l1=TIE_BREAK)
        if extra:
            limits = weight_limits(current, self.budget, extra)
            solution = solve_with_cvxpy(replace(programme, budget=self.budget + SPEC_BUDGET), limits)
        else:
            solution = solve_with_cvxpy(programme) if self.through_cvxpy else solve_hinge(programme)
        shares = np.zeros(len(costs))
        shares[counted] = solution.duals / costs[counted]
        return replace(current, weights=solution.weights, value=solution.value), shares[group] * self.problem.costs

    def _active(self, current: Composition) -> Composition:
        return current.keep(current.weights[1:] > NEGLIGIBLE_WEIGHT * min(1.0, self.budget))
