"""What the model does in an empty region. An input shows that a class occurs; only the prover, that one does not."""

import time
from typing import TypedDict

import numpy as np

from verishape.data_coverage.probes import Prober
from verishape.errors import InternalError
from verishape.expressions.predicates import Predicate
from verishape.geometry import Point, Where
from verishape.model import Label, Rows, decode_point
from verishape.prove.questions import Answer, Questions
from verishape.result.coverage import Probe
from verishape.spec import BoundSpec

LONGEST_QUESTION = 0.05  # as a share of the time for all of them


class Behaviour(TypedDict):
    """The fields that every `EmptyRegion` has, but for its text."""

    decisions: tuple[Label, ...]
    decided: bool
    examples: tuple[Point, ...]
    trial: Probe | None
    other_rows: int | None
    other_errors: int | None


class Examiner:
    def __init__(self, bound: BoundSpec, prober: Prober, other: Rows | None, timeout: float) -> None:
        self._bound, self._prober, self._other, self._questions = bound, prober, other, Questions(bound)
        self._left, self._longest = timeout, timeout * LONGEST_QUESTION
        self._wrong = None
        if other is not None and other.labels is not None:
            self._wrong = other.labelled & (bound.model.decide(other.values) != other.labels)

    def examine(self, where: Where, region: Predicate | None = None) -> Behaviour | None:
        """None if the region is proved to hold no input. Rows are moved into `where`, a box within it or all of it."""
        model, region = self._bound.model, region or self._bound.model.predicate_of(where)
        moved, probe = self._prober.probe(where)
        examples, decided = self._witnesses(moved), True
        for given in (0, 1):
            if given not in examples:
                answer = self._ask(region, given)
                decided &= answer.point is not None or answer.decided
                examples |= {} if answer.point is None else {given: answer.point}
        if decided and not examples:
            return None
        visitors = None if self._other is None else self._bound.meeting(region, self._other.values)
        return Behaviour(
            decisions=tuple(model.classes[given] for given in sorted(examples)),
            decided=decided,
            examples=tuple(examples[given] for given in sorted(examples)),
            trial=probe,
            other_rows=None if visitors is None else int(visitors.sum()),
            other_errors=None if self._wrong is None else int(self._wrong[visitors].sum()),
        )

    def _witnesses(self, rows: np.ndarray) -> dict[int, Point]:
        """For each class, the first row that gets it whatever an imported model's rounding."""
        model = self._bound.model
        scores = model.scores(rows)
        clear = (scores < -2 * model.rounding, scores > 2 * model.rounding)
        return {
            given: decode_point(model.features, rows[found.argmax()])
            for given, found in enumerate(clear)
            if found.any()
        }

    def _ask(self, region: Predicate, given: int) -> Answer:
        if self._left <= 0:
            return Answer(None, False)
        started = time.monotonic()
        answer = self._questions.find_decision(region, given, timeout=min(self._left, self._longest))
        self._left -= time.monotonic() - started
        if (point := answer.point) is not None:
            bound, row = self._bound, self._bound.model.encode([point])
            if not (bound.admits(point) and bound.meeting(region, row)[0] and bound.model.decide(row)[0] == given):
                raise InternalError(f"an input found in an empty region does not replay: {point}.")
        return answer
