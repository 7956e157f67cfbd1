"""Training under a spec, as far as both learners share it: its errors and warnings, the loop and the report."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from verishape.errors import InputError, VerishapeWarning
from verishape.expressions.predicates import all_of, features_in
from verishape.learn.guards import Cover, Guard
from verishape.learn.training_set import TrainingSet
from verishape.model import Expert, Model
from verishape.model.wording import counted, label_text
from verishape.prove import verify
from verishape.prove.questions import Questions
from verishape.result import Verdict
from verishape.spec import Claim, bind

ENFORCED_KINDS = ("class", "monotone", "invariant")
MAX_ROUNDS = 300
SECONDS_FOR_A_QUESTION = 10.0
ROWS_NAMED = 10


class Violation(NamedTuple):
    claim: Claim
    rows: np.ndarray  # the counterexample's one or two points, encoded


@dataclass(frozen=True)
class Enforcement:
    """What training under a spec proved, and what it cost on the training rows."""

    proved: tuple[str, ...]
    repaired: tuple[str, ...]  # those that were not proved without the spec
    not_enforced: tuple[str, ...]  # properties of other kinds
    rounds: int
    accuracy_before: float
    accuracy: float
    rows_changed: int
    unconstrained: Model  # as trained without the spec, for measuring the cost on other rows

    def __str__(self) -> str:
        lines = [f"Proved: {', '.join(self.proved)}."]
        if self.repaired:
            lines += [
                f"Enforcing {', '.join(self.repaired)} took {counted(self.rounds, 'round')} "
                f"and changed the class of {counted(self.rows_changed, 'training row')}.",
                f"Training accuracy: {self.accuracy_before:.2%} without the spec, {self.accuracy:.2%} with it.",
            ]
        else:
            lines.append("The model met them as first trained, at no cost.")
        if self.not_enforced:
            lines.append(f"Not enforced, being of other kinds: {', '.join(self.not_enforced)}.")
        return "\n".join(lines)


class Enforcer:
    """A spec, read against the training rows. With `preferred`, no row of `classes[0]` may be misclassified."""

    def __init__(
        self,
        spec: Any,
        data: TrainingSet,
        *,
        preferred: bool = False,
        progress: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.bound = bind(spec, data.model([Expert(0.0)]))
        self.claims = tuple(claim for claim in self.bound.claims if claim.prop.kind in ENFORCED_KINDS)
        if not self.claims:
            raise InputError("the spec has no class, monotone or invariant property, so there is nothing to enforce.")
        self._data, self._preferred, self._progress = data, preferred, progress
        self.class_claims = tuple(claim for claim in self.claims if claim.prop.kind == "class")
        self._refuse_contradictions()
        for claim in self.class_claims:
            self._compare_with_rows(claim)
        self.cover = Cover(self.bound, self.claims, data, preferred=preferred)

    def governed(self, claim: Claim, rows: np.ndarray) -> np.ndarray:
        """Which encoded rows the claim speaks of."""
        return self.bound.admitted(rows) & self.bound.meeting(claim.region, rows)

    def guards(self, most: int | None = None, *, only: Collection[str] | None = None) -> list[Guard]:
        """Boxes to give each class property its class in. There are more than `most` only if there have to be."""
        guards = self.cover.guards(most, only)
        for guard in guards:
            self._protect_preferred(guard.ids, guard.side, self.bound.model.inside(guard.where, self._data.values))
        return guards

    def run(self, plain: Model, retrain: Callable[[list[Violation]], Model]) -> tuple[Model, Enforcement]:
        """Hand counterexamples to `retrain` until one model has every property proved."""
        model, rounds = plain, 0
        unproved, violations = self._unproved(model, self.claims)
        repaired = unproved
        while unproved:
            rounds += 1
            self._progress(f"enforcing {_ids(unproved)}: round {rounds}")
            previous, model = model, retrain(violations)
            if rounds > MAX_ROUNDS or (model == previous and rounds > 1):
                state = "is still refuted" if violations else "could not be decided in its time"
                raise InputError(f"{_ids(unproved)} {state} after {counted(rounds, 'round')}, so no model is returned.")
            unproved, violations = self._unproved(model, self.claims)
        return model, self._report(plain, model, repaired, rounds)

    def _unproved(self, model: Model, claims: Sequence[Claim]) -> tuple[list[Claim], list[Violation]]:
        result = verify(model, self.bound.spec, only=[claim.id for claim in claims])
        unproved = [claim for claim in claims if result[claim.id].verdict is not Verdict.PROVED]
        if empty := [claim for claim in unproved if result[claim.id].verdict is Verdict.VACUOUS]:
            raise self._error(empty[0], f"{empty[0].id} speaks of no input, so it cannot be proved. Check its region.")
        found = [(claim, result[claim.id].counterexample) for claim in unproved]
        return unproved, [Violation(claim, model.encode(list(example.points))) for claim, example in found if example]

    def _report(self, plain: Model, model: Model, repaired: Sequence[Claim], rounds: int) -> Enforcement:
        data = self._data
        before, after = plain.fires(data.values), model.fires(data.values)
        return Enforcement(
            proved=tuple(claim.id for claim in self.claims),
            repaired=tuple(claim.id for claim in repaired),
            not_enforced=tuple(claim.id for claim in self.bound.claims if claim.prop.kind not in ENFORCED_KINDS),
            rounds=rounds,
            accuracy_before=float(np.average(before == data.labels, weights=data.weights)),
            accuracy=float(np.average(after == data.labels, weights=data.weights)),
            rows_changed=int((before != after).sum()),
            unconstrained=plain,
        )

    def _refuse_contradictions(self) -> None:
        questions = Questions(self.bound)
        for first, second in combinations(self.class_claims, 2):
            both = all_of([first.region, second.region])
            if first.side != second.side and (
                point := questions.find_input(both, timeout=SECONDS_FOR_A_QUESTION).point
            ):
                place = ", ".join(f"{name} = {point[name]!r}" for name in features_in(both)) or "every input"
                raise self._error(
                    second,
                    f"{first.id} and {second.id} contradict each other: they ask for {self._label(first.side)} and "
                    f"{self._label(second.side)} at {place}. Narrow one, or give it 'unless'.",
                )

    def _compare_with_rows(self, claim: Claim) -> None:
        data, inside = self._data, self.governed(claim, self._data.values)
        self._protect_preferred([claim.id], claim.side, inside)
        against = inside & (data.labels != claim.side)
        if 2 * data.weights[against].sum() > data.weights[inside].sum():
            warnings.warn(
                f"{claim.id} asks for {self._label(claim.side)}, but {against.sum():,} of the "
                f"{counted(inside.sum(), 'training row')} in its region are {self._label(1 - claim.side)}. "
                "It is enforced all the same: check the property, or the data.",
                VerishapeWarning,
                stacklevel=4,
            )

    def _protect_preferred(self, ids: Sequence[str], side: int, inside: np.ndarray) -> None:
        rows = self._data.numbers[inside & (self._data.labels == 0)].tolist()
        if self._preferred and side and rows:
            named = ", ".join(map(str, rows[:ROWS_NAMED])) + (", ..." if len(rows) > ROWS_NAMED else "")
            raise InputError(
                f"enforcing {' with '.join(ids)} would give {self._label(1)} to {counted(len(rows), 'training row')} "
                f"of the preferred class {self._label(0)}: {named}. Narrow the region, or correct or drop these rows."
            )

    def _label(self, side: int) -> str:
        return label_text(self._data.classes[side])

    def _error(self, claim: Claim, message: str) -> InputError:
        return self.bound.spec.error(("property", claim.index), message)


def _ids(claims: Sequence[Claim]) -> str:
    return ", ".join(claim.id for claim in claims)
