"""Which cases break a claim when they are run, and how near the others come.

What is under test decides whether a case fails. How near it comes is always told by the model's own scores.
"""

from typing import assert_never

import numpy as np

from verishape.falsify.predictor import Predictor
from verishape.geometry import Point
from verishape.model import Model, decode_point, fast
from verishape.spec import BoundSpec
from verishape.spec.demands import Band, Change, Classes, Limited, Transitions
from verishape.spec.kinds import InputClaim
from verishape.spec.replay import refutes

FAILS = np.inf
CLOSE_CALLS = 2  # in each batch, how many cases that doubles cannot tell are settled in exact arithmetic
SMALL_MODEL = 200  # boxes, linear terms and kernels, beyond which that is too slow
PROBABILITY_ERROR = 1e-14


class Violations:
    def __init__(self, bound: BoundSpec, claim: InputClaim, predictor: Predictor) -> None:
        self._bound, self._model, self._claim, self._predictor = bound, bound.model, claim, predictor

    def nearness(self, inputs: np.ndarray, *, exactly: bool = True) -> np.ndarray:
        """FAILS for each case that fails, and otherwise a finite number that is higher the nearer it comes.

        `inputs` are indexed by case, input and feature. Unless `exactly`, a failure must show in doubles.
        """
        rows, shape, demand = rows_of(inputs), inputs.shape[:2], self._claim.demand
        predictions = self._predictor.predictions(rows).reshape(shape)
        scores, errors = self._scores(inputs)
        match demand:
            case Classes():
                failing = self._beyond_rounding(np.isin(predictions[:, -1], demand.forbidden), inputs[:, -1:])
            case Transitions():
                failing = np.array([(first, second) in demand.forbidden for first, second in predictions.tolist()])
                failing = self._beyond_rounding(failing, inputs)
            case Limited() | Change() | Band():
                doubts = 2 * errors + fast.native_rounding(self._model, rows).reshape(*shape, 1)
                failing = self._scores_failing(demand, inputs, scores, doubts, exactly)
            case _:
                assert_never(demand)
        return np.where(failing, FAILS, self._nearness(scores, errors))

    def estimate(self, inputs: np.ndarray) -> np.ndarray:
        """How near each case comes to failing, without running it."""
        return self._nearness(*self._scores(inputs))

    def _scores(self, inputs: np.ndarray) -> list[np.ndarray]:
        """The model's scores and their errors, indexed by case, input and class."""
        return [part.reshape(*inputs.shape[:2], -1) for part in fast.class_scores(self._model, rows_of(inputs))]

    def _nearness(self, scores: np.ndarray, errors: np.ndarray) -> np.ndarray:
        demand = self._claim.demand
        if isinstance(demand, Transitions):
            return _nearness_to_transition(demand, scores, errors)
        return np.fmax(demand.excess(scores), -1e300).clip(max=1e300)

    def _beyond_rounding(self, failing: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Those of the failing cases that an imported model's native library is sure to decide in the same way."""
        if self._model.is_rounded and not self._predictor.copy and failing.any():
            possible = self._model.possible_classes(rows_of(inputs[failing])).sum(axis=1)
            failing[failing] = (possible.reshape(-1, inputs.shape[1]) == 1).all(axis=1)
        return failing

    def _scores_failing(
        self, demand: Limited | Change | Band, inputs: np.ndarray, scores: np.ndarray, errors: np.ndarray, exactly: bool
    ) -> np.ndarray:
        """Which cases break the demand by more than the errors of their scores can explain."""
        output, copy = demand.output, self._predictor.copy
        doubt = errors[..., output.column]
        if output.calibration:
            spread = output.values(scores + errors) - output.values(scores - errors)
            doubt = spread + float(output.doubt) + PROBABILITY_ERROR
        if copy:
            scores = self._predictor.scores(rows_of(inputs)).reshape(scores.shape)
        excess, doubt = demand.excess(scores), doubt.sum(axis=1)
        failing = excess >= doubt if isinstance(demand, Band) else excess > doubt
        if exactly and not copy and self._model.size <= SMALL_MODEL:
            close = np.flatnonzero(~failing & (excess >= -doubt))
            for index in close[np.argsort(-excess[close], kind="stable")[:CLOSE_CALLS]]:
                failing[index] = refutes(self._bound, self._claim, points_of(self._model, inputs[index]))
        return failing


def rows_of(inputs: np.ndarray) -> np.ndarray:
    """The inputs of all cases, one after the other."""
    return inputs.reshape(-1, inputs.shape[-1])


def points_of(model: Model, rows: np.ndarray) -> tuple[Point, ...]:
    return tuple(decode_point(model.features, row) for row in rows)


def _nearness_to_transition(demand: Transitions, scores: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """A pair whose scores move the forbidden way beats any other, and the less it lacks of a transition the better.

    By the demand's own `excess`, any pair that lies close to the decision boundary would seem to come near.
    """
    margins, (before, after) = demand.rule.margins(scores).clip(-1e100, 1e100), np.array(sorted(demand.forbidden)).T
    first, second = margins[:, 0, before], margins[:, 1, after]
    moved, lacking = first + second, np.maximum(0, -np.minimum(first, second))
    really_moved = moved > errors.sum(axis=(1, 2))[:, None]
    return np.where(really_moved, moved / (moved + lacking), np.minimum(moved, 0) - lacking).max(axis=1)
