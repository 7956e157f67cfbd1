"""Which cases break a claim, and how close the others come."""

import numpy as np

from verishape.falsify.cases import points_of
from verishape.falsify.climb import estimate
from verishape.falsify.subject import Subject
from verishape.geometry import Point
from verishape.model import decode_point
from verishape.spec import BoundSpec, Claim
from verishape.spec.replay import refutes

CLOSE_CALLS = 2  # in each batch, how many scores too near to their bound for doubles are settled exactly
EXACT_KERNELS = 100  # beyond which that is too slow


class Judge:
    def __init__(self, bound: BoundSpec, claim: Claim, subject: Subject) -> None:
        self.bound, self.claim, self.subject, self.model = bound, claim, subject, bound.model
        self.on_scores = claim.prop.kind == "score" or claim.prop.on == "score"
        kernels = sum(len(expert.kernels.weights) for expert in self.model.experts if expert.kernels)
        self._close_calls = 0 if subject.is_copy or kernels > EXACT_KERNELS else CLOSE_CALLS

    def failing(self, cases: np.ndarray) -> np.ndarray:
        sides = self.subject.sides(points_of(cases)).reshape(cases.shape[:2])
        if self.on_scores:
            return self._scores_failing(cases)
        if self.claim.prop.kind == "class":
            failing = sides[:, 0] != self.claim.side
        else:
            failing = sides[:, 0] != sides[:, 1]
            if self.claim.prop.kind == "monotone":
                failing &= sides[:, 0] == self.claim.side
        if self.model.rounding and not self.subject.is_copy:  # the native model may decide these otherwise
            scores, errors = self._estimate(cases)
            failing &= (np.abs(scores) > self.model.rounding + errors).all(axis=1)
        return failing

    def fails(self, case: np.ndarray) -> bool:
        return bool(self.failing(case[None])[0])

    def promise(self, cases: np.ndarray) -> np.ndarray:
        """Higher for cases that the model comes closer to failing."""
        scores, errors = self._estimate(cases)
        if self.on_scores:
            return self._excess(scores)
        kind = self.claim.prop.kind
        toward = np.clip(scores if self.claim.side else -scores, -1e100, 1e100)
        if kind == "class":
            return -toward[:, 0]
        if kind == "robust":
            return np.where(scores[:, 0] > 0 if self.model.strict else scores[:, 0] >= 0, 1, -1) * toward[:, 1]
        high, low = toward.T if kind == "monotone" else (toward.max(axis=1), toward.min(axis=1))
        # A pair whose score moves the wrong way beats any other, and the nearer it is to straddling 0 the better.
        miss, drop = np.maximum(0, np.maximum(low, -high)), high - low
        return np.where(drop > errors.sum(axis=1), drop / (drop + miss), -miss + np.minimum(drop, 0))

    def points(self, case: np.ndarray) -> tuple[Point, ...]:
        return tuple(decode_point(self.model.features, row) for row in case)

    def _estimate(self, cases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, errors = estimate(self.model, points_of(cases))
        return scores.reshape(cases.shape[:2]), errors.reshape(cases.shape[:2])

    def _excess(self, scores: np.ndarray) -> np.ndarray:
        prop = self.claim.prop
        if prop.kind == "monotone":
            drop = np.where(scores[:, 0] == scores[:, 1], 0.0, scores[:, 0] - scores[:, 1])
            return drop if self.claim.side else -drop
        below = -np.inf if prop.min is None else prop.min - scores[:, 0]
        return np.maximum(below, -np.inf if prop.max is None else scores[:, 0] - prop.max)

    def _scores_failing(self, cases: np.ndarray) -> np.ndarray:
        excess = self._excess(self.subject.scores(points_of(cases)).reshape(cases.shape[:2]))
        rounding, errors = cases.shape[1] * self.model.rounding, self._estimate(cases)[1].sum(axis=1)
        failing = excess > rounding + 2 * errors
        for index in np.flatnonzero(~failing & (excess > rounding - 2 * errors))[: self._close_calls]:
            failing[index] = refutes(self.bound, self.claim, self.points(cases[index]))
        return failing
