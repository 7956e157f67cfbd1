"""What the model does in an empty region, and whether anything is at stake there.

An input shows that a class occurs; only the prover shows that one does not. But with many features nearly every region
has both classes, through features that it leaves free. What tells is whether real rows change their class when they
are moved into it.
"""

import time
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from verishape.data_coverage.probes import Move, Prober
from verishape.data_coverage.support import settles_the_prediction
from verishape.errors import InternalError
from verishape.expressions.predicates import Not, Predicate, all_of, any_of, features_in
from verishape.geometry import Point, Where
from verishape.model import Label, Rows, decode_point
from verishape.prove.questions import Answer, Questions
from verishape.result.coverage import FEW_CHANGE, Probe, Stake
from verishape.spec import BoundSpec, Claim

LONGEST_QUESTION = 0.05  # as a share of the time for all of them
POCKET = 0.5  # the share of the nearest rows that must change at one spot


class Behaviour(TypedDict):
    """The fields that every `EmptyRegion` has, but for its text."""

    decisions: tuple[Label, ...]
    decided: bool
    examples: tuple[Point, ...]
    trial: Probe | None
    within: tuple[str, ...]
    stake: Stake | None
    other_rows: int | None
    other_errors: int | None


class Examiner:
    """`proved` are the claims that are known to hold. `timeout` is for all questions to the prover together."""

    def __init__(
        self, bound: BoundSpec, data: Rows, holdout: Rows | None, proved: Sequence[Claim], timeout: float
    ) -> None:
        self._bound, self._model, self._holdout = bound, bound.model, holdout
        self._settling = [claim for claim in proved if settles_the_prediction(bound, claim)]
        self._settled = any_of(claim.region for claim in self._settling)
        self._prober, self._questions = Prober(bound, data, self._settled), Questions(bound)
        self._left, self._longest = timeout, timeout * LONGEST_QUESTION
        self._wrong = None
        if holdout is not None and holdout.labels is not None:
            self._wrong = holdout.labelled & (self._model.decide(holdout.values) != holdout.labels)

    def examine(self, where: Where, region: Predicate | None = None) -> Behaviour | None:
        """None if the region is proved to hold no input. Rows are moved into `where`, a box within it or all of it."""
        model, region = self._model, region or self._model.predicate_of(where)
        move = self._prober.move(where)
        examples, decided = self._examples(region, move)
        if decided and not examples:
            return None
        within, probe = self._requirements_around(region, move), self._prober.summary(move)
        is_read = not model.used_features.isdisjoint(features_in(region))
        visitors = None if self._holdout is None else self._bound.meeting(region, self._holdout.values)
        return Behaviour(
            decisions=tuple(model.classes[given] for given in examples) if model.classes else (),
            decided=decided,
            examples=tuple(examples.values()),
            trial=probe,
            within=within,
            stake=self._stake(region, move, probe, examples, decided) if is_read and not within else None,
            other_rows=None if visitors is None else int(visitors.sum()),
            other_errors=None if self._wrong is None else int(self._wrong[visitors].sum()),
        )

    def _examples(self, region: Predicate, move: Move) -> tuple[dict[int, Point], bool]:
        """An input for each class that occurs, or one for a regressor; and whether it is proved that no other does."""
        model, examples, decided = self._model, {}, True
        rows = move.rows[np.argsort(~move.changed, kind="stable")]
        possible = model.possible_classes(rows) if model.classes else np.ones((len(rows), 1), bool)
        for given, certain in enumerate(possible.T & (possible.sum(axis=1) == 1)):
            if certain.any():
                examples[given] = decode_point(model.features, rows[certain.argmax()])
            elif (answer := self._ask(region, given if model.classes else None)).point is not None:
                examples[given] = answer.point
            else:
                decided &= answer.decided
        return examples, decided

    def _requirements_around(self, region: Predicate, move: Move) -> tuple[str, ...]:
        """The proved requirements that settle the prediction in all of the region: one, or several between them."""
        if not self._settling or not self._bound.meeting(self._settled, move.rows).all():
            return ()
        met = [claim for claim in self._settling if self._bound.meeting(claim.region, move.rows).any()]
        for claims in [*([claim] for claim in met or self._settling), *([met] if len(met) > 1 else [])]:
            around = any_of(claim.region for claim in claims)
            if self._bound.meeting(around, move.rows).all():
                beyond = self._ask(all_of([region, Not(around)]), None)
                if beyond.decided and beyond.point is None:
                    return tuple(claim.id for claim in claims)
        return ()

    def _stake(
        self, region: Predicate, move: Move, probe: Probe | None, examples: dict[int, Point], decided: bool
    ) -> Stake | None:
        if probe is None:
            return "no row to compare" if len(examples) > 1 else None if decided else "undecided"
        if probe.changed - probe.required >= max(2, FEW_CHANGE * probe.moved):
            return "rows change"
        if any(self._prober.changed_at(move, point, features_in(region)) >= POCKET for point in examples.values()):
            return "pocket"
        if len(examples) == 1 and probe.labels and 2 * probe.labels[min(examples)] < sum(probe.labels):
            return "labels differ"
        return None if decided else "undecided"

    def _ask(self, region: Predicate, given: int | None) -> Answer:
        """For an input of the region that gets this class, or for any."""
        if self._left <= 0:
            return Answer(None, False)
        started, timeout = time.monotonic(), min(self._left, self._longest)
        if given is None:
            answer = self._questions.find_input(region, timeout=timeout)
        else:
            answer = self._questions.find_decision(region, given, timeout=timeout)
        self._left -= time.monotonic() - started
        if (point := answer.point) is not None:
            row = self._model.encode([point])
            in_region = self._bound.admits(point) and self._bound.meeting(region, row)[0]
            if not in_region or (given is not None and self._model.decide(row)[0] != given):
                raise InternalError(f"an input found in an empty region does not replay: {point}.")
        return answer
