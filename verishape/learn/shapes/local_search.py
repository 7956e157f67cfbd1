"""Choosing a few shapes by local search under the logistic loss: add some, refine all edges, prune, and again."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from verishape.learn.shapes.composition import Composition, Constraints, Problem, weight_limits
from verishape.learn.shapes.losses import logistic_loss
from verishape.learn.shapes.newton import minimise_logistic

MAX_ROUNDS = 100
RESTARTS, ROWS_FOR_A_SHAPE = 6, 200
NEW_EACH_ROUND = 6
LEAST_PROGRESS = 0.05
NEGLIGIBLE_WEIGHT = 1e-6
SPEC_RIDGE = 0.02  # keeps the weight of one of the spec's own boxes finite where all its rows agree
CHUNK_ROWS = 2**16


class Penalty(NamedTuple):
    """What a shape pays, in the loss of one row: `faces * (face + l1 * abs(weight)) + ridge * weight**2 / 2`."""

    l1: float
    face: float
    ridge: float  # on noisy tables it shares a weight among neighbouring thresholds, which beats a single step

    @classmethod
    def of(cls, strength: float) -> "Penalty":
        return cls(strength, strength / 4, 2 * strength**1.5)


@dataclass(frozen=True)
class LocalSearch:
    problem: Problem
    penalty: Penalty
    budget: float | None = None

    loss = staticmethod(logistic_loss)

    def run(self, start: Composition, *, thorough: bool = False) -> Composition:
        best = self._descended(start, thorough)
        # With ample rows, the limit on shapes is what holds accuracy back, so a better choice of them pays.
        rng, ample = np.random.default_rng(0), self.problem.costs.sum() >= ROWS_FOR_A_SHAPE * self.problem.limit
        for _ in range(RESTARTS if thorough and ample and len(best) == self.problem.limit else 0):
            if self.problem.deadline.passed():
                break
            again = self._descended(best.keep(np.sort(rng.permutation(len(best))[: len(best) * 2 // 3])), thorough)
            best = min(best, again, key=lambda composition: composition.value)
        return best

    def _descended(self, start: Composition, thorough: bool) -> Composition:
        best = current = self.pruned(start)
        failures, least_share = 0, 3e-4 if thorough else 3e-3
        for _ in range(MAX_ROUNDS if thorough else max(2, self.problem.limit // 10)):
            if self.problem.deadline.passed() and len(best):
                break
            grown = self._grown(current, wide=False) or self._grown(current, wide=True)
            current = self.pruned(self._refined(grown or current))
            progressed = current.value < best.value - max(LEAST_PROGRESS, least_share * best.value)
            failures = 0 if progressed else failures + 1
            best = min(best, current, key=lambda composition: composition.value)
            if failures > (2 if thorough and grown else 0):
                break
        return best

    def refit(self, current: Composition, extra: Constraints | None = None) -> Composition:
        """The best weights for these shapes. A shape that gets no weight stays."""
        return self._refit(current, extra)[0]

    def pruned(self, current: Composition) -> Composition:
        """Drop the least useful shapes: those past the limit, and those that do not pay for their faces."""
        current, worth = self._appraised(current)
        while len(current) > self.problem.limit or (len(current) and worth.min() < 0):
            smaller, next_worth = self._appraised(current.keep(np.arange(len(current)) != worth.argmin()))
            if len(current) <= self.problem.limit and smaller.value > current.value:
                break
            current, worth = smaller, next_worth
        return current

    def _refit(self, current: Composition, extra: Constraints | None) -> tuple[Composition, np.ndarray]:
        design, costs, _ = current.design(self.problem)
        weights, value, hessian = minimise_logistic(
            design,
            costs,
            current.weights,
            weight_limits(current, self.budget, extra),
            linear=np.append(0, self.penalty.l1 * current.sizes),
            ridge=np.append(0, np.where(current.sizes > 0, self.penalty.ridge, SPEC_RIDGE)),
        )
        value += self.penalty.face * current.sizes[weights[1:] > NEGLIGIBLE_WEIGHT].sum()
        return replace(current, weights=weights, value=value), hessian

    def _appraised(self, current: Composition) -> tuple[Composition, np.ndarray]:
        """Refit, and estimate how much the objective would rise without each shape."""
        current, hessian = self._refit(current, None)
        kept = current.weights[1:] > NEGLIGIBLE_WEIGHT
        current, lines = current.keep(kept), np.append(True, kept)
        variances = np.linalg.inv(hessian[lines][:, lines]).diagonal()[1:]
        return current, current.weights[1:] ** 2 / (2 * variances) - self.penalty.face * current.sizes

    def _refined(self, current: Composition) -> Composition:
        return self.problem.refined(current, logistic_loss, lambda weight: self.penalty.face + self.penalty.l1 * weight)

    def _grown(self, current: Composition, *, wide: bool) -> Composition | None:
        problem, penalty = self.problem, self.penalty
        wrong = expit(-problem.row_signs * current.scores())
        pull, curvature = problem.costs * wrong * problem.row_signs, problem.costs * wrong * (1 - wrong)
        total = curvature.sum() + 1e-9

        def merit(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
            # The small unpenalised part guides the beam through boxes that do not pay yet.
            gain = np.maximum(sums[0] - penalty.l1 * sizes, 0) ** 2 + 0.02 * sums[0] * np.abs(sums[0])
            return gain / (np.abs(sums[1] * (1 - sums[1] / total)) + penalty.ridge + 0.1)

        candidates = problem.candidates(current, pull, [curvature], merit, wide=wide)
        chosen = self._most_useful(current, candidates, pull, curvature) if len(candidates) else []
        return self._appraised(current.plus(candidates.keep(np.array(chosen))))[0] if chosen else None

    def _most_useful(
        self, current: Composition, candidates: Composition, pull: np.ndarray, curvature: np.ndarray
    ) -> list[int]:
        """Pick greedily by the gain of a Newton step in which every weight may move."""
        old = len(current) + 1
        hessian = _gram(np.vstack([np.ones(len(pull), bool), current.columns, candidates.columns]), curvature)
        hessian += np.diag(self.penalty.ridge + 1e-4 * hessian.diagonal())
        rest = hessian[old:, old:] - hessian[old:, :old] @ np.linalg.solve(hessian[:old, :old], hessian[:old, old:])
        rest *= np.outer(candidates.signs, candidates.signs)
        slopes = np.einsum("sr,r->s", candidates.columns, pull) * candidates.signs - self.penalty.l1 * candidates.sizes
        chosen: list[int] = []
        for _ in range(min(NEW_EACH_ROUND, self.problem.limit + 1)):
            gains = np.maximum(slopes, 0) ** 2 / (2 * np.maximum(rest.diagonal(), 1e-9))
            gains -= self.penalty.face * candidates.sizes
            gains[chosen] = 0
            if gains[k := int(gains.argmax())] <= 0.01:
                break
            chosen.append(k)
            slopes, rest = slopes - rest[k] * slopes[k] / rest[k, k], rest - np.outer(rest[k], rest[k]) / rest[k, k]
        return chosen


def _gram(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    total, roots = np.zeros((len(columns), len(columns))), np.sqrt(weights).astype(np.float32)
    for start in range(0, len(weights), CHUNK_ROWS):
        scaled = columns[:, start : start + CHUNK_ROWS] * roots[start : start + CHUNK_ROWS]
        total += scaled @ scaled.T
    return total
