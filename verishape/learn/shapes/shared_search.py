"""Choosing shapes that three or more classes share, by local search under the softmax loss.

A shape has a weight for each class. As with two classes, each round adds some shapes, refines all edges and prunes.
A refit costs far more here, so one Hessian serves to choose all the shapes that enter, and one all those that leave.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from verishape.learn.shapes.composition import Composition, Constraints, Problem, weight_limits
from verishape.learn.shapes.local_search import LEAST_PROGRESS, SPEC_RIDGE, Penalty
from verishape.learn.shapes.losses import softmax_loss
from verishape.learn.shapes.softmax import SoftmaxObjective

QUICK_ROUNDS, THOROUGH_ROUNDS = 2, 20
NEW_EACH_ROUND = 15
INTERCEPT_RIDGE = 1e-3  # adding one number to all classes changes nothing, so something must pin it down


@dataclass(frozen=True)
class SharedSearch:
    problem: Problem
    penalty: Penalty
    budget: float | None = None

    loss = staticmethod(softmax_loss)

    def run(self, start: Composition, *, thorough: bool = False) -> Composition:
        best = current = self.pruned(start)
        rng, failures = np.random.default_rng(len(start)), 0
        for _ in range(max(THOROUGH_ROUNDS if thorough else QUICK_ROUNDS, self.problem.limit // 50)):
            if self.problem.deadline.passed() and len(best):
                break
            current = self.pruned(self._refined(self._grown(current, rng)))
            progressed = current.value < best.value - max(LEAST_PROGRESS, (1e-3 if thorough else 1e-2) * best.value)
            failures = 0 if progressed else failures + 1
            best = min(best, current, key=lambda composition: composition.value)
            if failures > thorough:
                break
        return best

    def refit(self, current: Composition, extra: Constraints | None = None) -> Composition:
        """The best weights for these shapes."""
        return self._refit(current, extra, 1e-5)[0]

    def pruned(self, current: Composition) -> Composition:
        """Drop the least useful shapes: those past the limit, and those that do not pay for their faces."""
        current, hessian = self._refit(current, self._monotone(current), 3e-4)
        weights, inverse, kept = current.weights, np.linalg.inv(hessian), list(range(1, len(current) + 1))
        while kept:
            worth = _quadratic_gains(inverse, weights, kept) - self.penalty.face * current.sizes[np.array(kept) - 1]
            if len(kept) <= self.problem.limit and worth.min() >= 0:
                break
            weights, inverse = _eliminated(inverse, weights, kept.pop(worth.argmin()))
        if len(kept) == len(current):
            return current
        smaller = replace(current, weights=weights).keep(np.array(kept, int) - 1)
        return self._refit(smaller, self._monotone(smaller), 3e-4)[0]

    def _objective(self, current: Composition) -> SoftmaxObjective:
        merged, problem, _ = current.merged(self.problem)
        ridge = np.append(INTERCEPT_RIDGE, np.where(current.sizes > 0, self.penalty.ridge, SPEC_RIDGE))
        return SoftmaxObjective(merged.columns, problem.labels, problem.costs, ridge, problem.class_count)

    def _refit(
        self, current: Composition, extra: Constraints | None, tolerance: float
    ) -> tuple[Composition, np.ndarray]:
        limits = weight_limits(current, self.budget, extra)
        weights, value, hessian = self._objective(current).minimised(current.weights, limits, tolerance)
        return replace(current, weights=weights, value=value + self.penalty.face * current.sizes.sum()), hessian

    def _monotone(self, current: Composition) -> Constraints | None:
        return monotone_limits(self.problem.contrasts(current), current)

    def _refined(self, current: Composition) -> Composition:
        """Move each shape's edges in turn to lower the loss, with all weights as they are."""
        problem, dictionary = self.problem, self.problem.dictionary
        shapes, columns, sizes = list(current.shapes), current.columns.copy(), current.sizes.copy()
        chances = softmax(current.scores(), axis=0)
        for k, weight in enumerate(current.signed_weights):
            if problem.deadline.passed():
                break
            added, removed = np.exp([weight, -weight]) @ chances  # how the softmax's divisor would change
            benefits = problem.costs * (weight[problem.labels] + np.log(np.where(columns[k], removed, 1 / added)))
            better = dictionary.improve(shapes[k], benefits, int(current.signs[k]), self.penalty.face)
            if better not in shapes:
                column = dictionary.column(better)
                moved = np.flatnonzero(column != columns[k])
                changed = chances[:, moved] * np.exp(np.outer(weight, 2.0 * column[moved] - 1))
                chances[:, moved] = changed / changed.sum(axis=0)
                shapes[k], columns[k], sizes[k] = better, column, dictionary.size(better)
        return replace(current, shapes=tuple(shapes), columns=columns, sizes=sizes)

    def _grown(self, current: Composition, rng: np.random.Generator) -> Composition:
        """Add shapes greedily, by the gain of a Newton step in which every weight may move."""
        candidates = self._candidates(current, rng)
        both = current.plus(candidates)
        gradient, hessian = self._objective(both).derivatives(both.weights.ravel())
        old = current.weights.size
        rest = hessian[old:, old:] - hessian[old:, :old] @ np.linalg.solve(hessian[:old, :old], hessian[:old, old:])
        pulls = -gradient[old:].reshape(len(candidates), self.problem.class_count)
        contrasts = zip(self.problem.contrasts(candidates), pulls, strict=True)
        waiting = [k for k, (own, pull) in enumerate(contrasts) if not len(own) or (own @ pull).max() > 0]
        chosen: list[int] = []
        while waiting and len(chosen) < min(NEW_EACH_ROUND, self.problem.limit // 3 + 2):
            gains = _quadratic_gains(rest, pulls, waiting) - self.penalty.face * candidates.sizes[waiting]
            if gains.max() <= 0.01:
                break
            chosen.append(waiting.pop(gains.argmax()))
            pulls, rest = _eliminated(rest, pulls, chosen[-1])
        grown = current.plus(candidates.keep(np.array(chosen, int)))
        return self._refit(grown, self._monotone(grown), 3e-3)[0] if chosen else current

    def _candidates(self, current: Composition, rng: np.random.Generator) -> Composition:
        """Shapes that hold rows which pull alike: some found afresh, and some a face away from the present ones."""
        problem, penalty, count = self.problem, self.penalty, self.problem.class_count
        chances = softmax(current.scores(), axis=0)
        pulls = problem.costs * ((problem.labels == np.arange(count)[:, None]) - chances)
        curvatures = problem.costs * chances * (1 - chances)
        order = rng.permutation(count)  # categories are sorted by their promise for the first class
        amounts, totals = np.stack([pulls, curvatures], axis=1)[order], curvatures.sum(axis=1)[order] + 1e-9

        def merit(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
            gains = (
                pull**2 / (np.abs(curvature * (1 - curvature / total)) + penalty.ridge + 0.1)
                for pull, curvature, total in zip(sums[::2], sums[1::2], totals, strict=True)
            )
            return sum(gains) / 2 - penalty.face * sizes

        amounts, terms = amounts.reshape(2 * count, -1), []
        for sign in problem.signs:
            present = [current.shapes[k] for k in rng.permutation(len(current)) if current.signs[k] == sign]
            found = problem.dictionary.propose(amounts, merit, sign, wide=not present, near=present)
            terms += [(shape, sign) for shape in found]
        return problem.unseen(terms, current)


def monotone_limits(contrasts: Sequence[np.ndarray], current: Composition) -> Constraints | None:
    """That none of the first shapes' contrasts is negative, as constraints on all weights."""
    if not any(map(len, contrasts)):
        return None
    count = current.weights.shape[1]
    none = np.zeros((0, count))
    normals = block_diag(
        none, *(own.reshape(-1, count) for own in contrasts), *[none] * (len(current) - len(contrasts))
    )
    return Constraints(normals, np.zeros(len(normals)))


def _quadratic_gains(matrix: np.ndarray, vectors: np.ndarray, blocks: list[int]) -> np.ndarray:
    """`v @ inv(M) @ v / 2` for each of these shapes, with its vector and its diagonal block of the matrix."""
    own = matrix.reshape(*vectors.shape, *vectors.shape)[blocks, :, blocks]
    return (vectors[blocks] * np.linalg.solve(own, vectors[blocks][..., None])[..., 0]).sum(axis=1) / 2


def _eliminated(matrix: np.ndarray, vectors: np.ndarray, block: int) -> tuple[np.ndarray, np.ndarray]:
    """The vectors and the matrix after one step of Gaussian elimination on this shape's block."""
    own = slice(block * vectors.shape[1], (block + 1) * vectors.shape[1])
    factors = np.linalg.solve(matrix[own, own], matrix[own]).T
    return vectors - (factors @ vectors[block]).reshape(vectors.shape), matrix - factors @ matrix[own]
