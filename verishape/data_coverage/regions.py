"""What the model does in an empty region. An input shows that a class occurs; only the prover, that one does not."""

import time
from typing import TypedDict

import numpy as np

from verishape.data_coverage.moving import Mover
from verishape.errors import InternalError
from verishape.expressions.predicates import Holds, Predicate, all_of
from verishape.geometry import Point, Where
from verishape.model import Label, Rows, decode_point
from verishape.prove.questions import Answer, Questions
from verishape.result.coverage import Trial
from verishape.spec import BoundSpec

LONGEST_QUESTION = 0.05  # as a share of the time for all of them


class Findings(TypedDict):
    """The fields that every `EmptyRegion` has, but for its text."""

    decisions: tuple[Label, ...]
    decided: bool
    examples: tuple[Point, ...]
    trial: Trial | None
    other_rows: int | None
    other_errors: int | None


def box_formula(where: Where) -> Predicate:
    return all_of(Holds(name, side) for name, side in where.items())


class Examiner:
    def __init__(self, bound: BoundSpec, mover: Mover, other: Rows | None, timeout: float) -> None:
        self._bound, self._mover, self._other, self._questions = bound, mover, other, Questions(bound)
        self._left, self._longest = timeout, timeout * LONGEST_QUESTION
        self._wrong = None
        if other is not None and other.labels is not None:
            self._wrong = other.labelled & (bound.model.fires(other.values) != other.labels)

    def examine(self, where: Where, region: Predicate | None = None) -> Findings | None:
        """None if the region is proved to hold no input. Rows are moved into `where`, a box within it or all of it."""
        model, region = self._bound.model, region or box_formula(where)
        moved, trial = self._mover.move(where)
        examples, decided = self._witnesses(moved), True
        for side in (0, 1):
            if side not in examples:
                answer = self._ask(region, side)
                decided &= answer.point is not None or answer.decided
                examples |= {} if answer.point is None else {side: answer.point}
        if decided and not examples:
            return None
        visitors = None if self._other is None else self._bound.meeting(region, self._other.values)
        return Findings(
            decisions=tuple(model.classes[side] for side in sorted(examples)),
            decided=decided,
            examples=tuple(examples[side] for side in sorted(examples)),
            trial=trial,
            other_rows=None if visitors is None else int(visitors.sum()),
            other_errors=None if self._wrong is None else int(self._wrong[visitors].sum()),
        )

    def _witnesses(self, rows: np.ndarray) -> dict[int, Point]:
        """For each class, the first row that gets it whatever an imported model's rounding."""
        model = self._bound.model
        scores = model.scores(rows)
        clear = (scores < -2 * model.rounding, scores > 2 * model.rounding)
        return {
            side: decode_point(model.features, rows[found.argmax()]) for side, found in enumerate(clear) if found.any()
        }

    def _ask(self, region: Predicate, side: int) -> Answer:
        if self._left <= 0:
            return Answer(None, False)
        started = time.monotonic()
        answer = self._questions.find_decision(region, side, timeout=min(self._left, self._longest))
        self._left -= time.monotonic() - started
        if (point := answer.point) is not None:
            bound, row = self._bound, self._bound.model.encode([point])
            if not (bound.admits(point) and bound.meeting(region, row)[0] and bound.model.fires(row)[0] == side):
                raise InternalError(f"an input found in an empty region does not replay: {point}.")
        return answer
