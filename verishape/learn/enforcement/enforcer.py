"""The loop of proving and retraining, with its errors, its warnings and its report."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from verishape.errors import InputError, VerishapeWarning, listed
from verishape.expressions.predicates import all_of, features_in
from verishape.learn.enforcement.box_space import with_ignored_inputs
from verishape.learn.enforcement.cover import SECONDS_FOR_A_QUESTION, Cover, RequirementBox
from verishape.learn.enforcement.requirements import ClassRequirement, PairRequirement, Requirement, requirement_of
from verishape.learn.training_set import TrainingSet
from verishape.model import Calibration, Model
from verishape.model.training_notes import REQUIREMENTS_NOTE, box_key
from verishape.model.wording import counted
from verishape.prove import verify
from verishape.prove.questions import Questions
from verishape.result import Verdict
from verishape.spec import BoundSpec, bind

MAX_ROUNDS = 300


class Violation(NamedTuple):
    requirement: Requirement
    rows: np.ndarray  # the counterexample's one or two inputs, encoded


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
        if self.rounds:
            lines += [
                f"Enforcing {', '.join(self.repaired or self.proved)} took {counted(self.rounds, 'round')} "
                f"and changed the class of {counted(self.rows_changed, 'training row')}.",
                f"Training accuracy: {self.accuracy_before:.2%} without the spec, {self.accuracy:.2%} with it.",
            ]
        else:
            lines.append("The model met them as first trained, at no cost.")
        if self.not_enforced:
            lines.append(f"Not enforced, being of other kinds: {', '.join(self.not_enforced)}.")
        return "\n".join(lines)


def bind_for_training(spec: Any, data: TrainingSet) -> BoundSpec:
    """The spec, read against a model that has yet to be trained. Claims on a probability need some calibration."""
    return bind(spec, replace(data.blank, calibration=Calibration(1.0, 0.0)))


class Enforcer:
    """A spec, read against the training rows.

    With `preferred`, no row may be forced into a later class than its own. `use_leeway` says that the learner can
    keep a score within a `tolerance` or a `band`; any other learner is asked to allow no change at all.
    """

    def __init__(
        self,
        spec: Any,
        data: TrainingSet,
        *,
        preferred: bool = False,
        use_leeway: bool = False,
        progress: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.bound = bind_for_training(spec, data)
        found = {c.id: requirement_of(c, len(data.classes), use_leeway=use_leeway) for c in self.bound.claims}
        self._requirements = {name: each for name, each in found.items() if each}
        if not self._requirements:
            raise InputError("the spec has no class, monotone or invariant property, so there is nothing to enforce.")
        self.ids = tuple(self._requirements)
        self.class_requirements = [each for each in found.values() if isinstance(each, ClassRequirement)]
        self.pair_requirements = [each for each in found.values() if isinstance(each, PairRequirement)]
        for requirement in (each for each in self.class_requirements if not each.allowed):
            raise self._error(requirement, f"{requirement.claim.id} rules out every class that the rows have.")
        self._data, self._preferred, self._progress = data, preferred, progress
        self._cover = Cover(self.bound, list(self._requirements.values()), data, preferred=preferred)
        self.outline, self.restrictions = self._cover.outline, self._cover.restrictions
        self._served: dict[str, tuple[str, ...]] = {}  # for each box that was handed out, the ids of its properties
        self._refuse_contradictions()
        for requirement in self.class_requirements:
            self._compare_with_rows(requirement)

    def governed(self, requirement: Requirement, rows: np.ndarray) -> np.ndarray:
        """Which encoded rows the requirement speaks of."""
        return self.admitted(rows) & self.bound.meeting(requirement.claim.region, with_ignored_inputs(self.bound, rows))

    def admitted(self, rows: np.ndarray) -> np.ndarray:
        """Which encoded rows meet the domain and the assumptions."""
        return self.bound.admitted(with_ignored_inputs(self.bound, rows))

    def inside(self, box: RequirementBox, rows: np.ndarray) -> np.ndarray:
        return self._data.blank.inside(box.where, rows)

    def boxes(self, most: int | None = None, *, only: Collection[str] | None = None) -> list[RequirementBox]:
        """The boxes of the class properties with these ids. There are more than `most` only if there have to be."""
        boxes = self._cover.boxes(most, only)
        for box in boxes:
            self._protect_preferred(box.ids, box.allowed, self._data.inside(box.where))
            self._served[box_key(box.where)] = box.ids
        return boxes

    def run(
        self, plain: Model, retrain: Callable[[list[Violation]], Model], *, always_retrain: bool = False
    ) -> tuple[Model, Enforcement]:
        """Hand counterexamples to `retrain` until one model has every property proved.

        The plain model is returned if it has them already, unless `always_retrain`.
        """
        model, rounds = plain, 0
        unproved, violations = self._unproved(model)
        repaired = unproved
        while unproved or (always_retrain and not rounds):
            rounds += 1
            ids = ", ".join(unproved or self.ids)
            self._progress(f"enforcing {ids}: round {rounds}")
            previous, model = model, retrain(violations)
            if rounds > MAX_ROUNDS or (model == previous and rounds > 1):
                state = "is still refuted" if violations else "could not be decided in its time"
                raise InputError(f"{ids} {state} after {counted(rounds, 'round')}, so no model is returned.")
            unproved, violations = self._unproved(model)
        return self._labelled(model), self.report(plain, model, repaired, rounds)

    def _labelled(self, model: Model) -> Model:
        """The model with a note of the properties that each of its requirement boxes serves."""
        keys = [box_key(where) for terms in model.terms for term in terms for _, where in term.regions()]
        served = {key: list(self._served[key]) for key in keys if key in self._served}
        return replace(model, notes=model.notes | {REQUIREMENTS_NOTE: served}) if served else model

    def _unproved(self, model: Model) -> tuple[list[str], list[Violation]]:
        """The ids of the requirements that are not proved of a model, and the counterexamples of those refuted."""
        result = verify(model, self.bound.spec, only=self.ids, margins=False)
        unproved, violations = [], []
        for name, requirement in self._requirements.items():
            if result[name].verdict is Verdict.VACUOUS:
                raise self._error(requirement, f"{name} speaks of no input, so it cannot be proved. Check its region.")
            if result[name].verdict is not Verdict.PROVED:
                unproved.append(name)
            if example := result[name].counterexample:
                rows = self.bound.model.encode(list(example.points))
                violations.append(Violation(requirement, rows[:, : len(model.features)]))
        return unproved, violations

    def report(self, plain: Model, model: Model, repaired: Sequence[str], rounds: int) -> Enforcement:
        data = self._data
        before, after = plain.decide(data.inputs), model.decide(data.inputs)
        return Enforcement(
            proved=self.ids,
            repaired=tuple(repaired),
            not_enforced=tuple(claim.id for claim in self.bound.claims if claim.id not in self._requirements),
            rounds=rounds,
            accuracy_before=float(np.average(before == data.labels, weights=data.weights)),
            accuracy=float(np.average(after == data.labels, weights=data.weights)),
            rows_changed=int((before != after).sum()),
            unconstrained=plain,
        )

    def _refuse_contradictions(self) -> None:
        questions = Questions(self.bound)
        for first, second in combinations(self.class_requirements, 2):
            if not first.allowed.isdisjoint(second.allowed):
                continue
            both = all_of([first.claim.region, second.claim.region])
            if point := questions.find_input(both, timeout=SECONDS_FOR_A_QUESTION).point:
                place = ", ".join(f"{name} = {point[name]!r}" for name in features_in(both)) or "every input"
                asked = " and ".join(self._data.classes_text(each.allowed) for each in (first, second))
                raise self._error(
                    second,
                    f"{first.claim.id} and {second.claim.id} contradict each other: they ask for {asked} at {place}. "
                    "Narrow one, or give it 'unless'.",
                )

    def _compare_with_rows(self, requirement: ClassRequirement) -> None:
        data, inside = self._data, self.governed(requirement, self._data.inputs)
        self._protect_preferred([requirement.claim.id], requirement.allowed, inside)
        against = inside & ~np.isin(data.labels, list(requirement.allowed))
        if 2 * data.weights[against].sum() > data.weights[inside].sum():
            warnings.warn(
                f"{requirement.claim.id} asks for {data.classes_text(requirement.allowed)}, but {against.sum():,} of "
                f"the {counted(inside.sum(), 'training row')} in its region are "
                f"{data.classes_text(set(data.labels[against]))}. "
                "It is enforced all the same: check the property, or the data.",
                VerishapeWarning,
                stacklevel=4,
            )

    def _protect_preferred(self, ids: Sequence[str], allowed: frozenset[int], inside: np.ndarray) -> None:
        data = self._data
        harmed = inside & (data.labels < min(allowed))
        if self._preferred and (rows := data.numbers[harmed].tolist()):
            raise InputError(
                f"enforcing {' with '.join(ids)} would give {data.classes_text(allowed)} to "
                f"{counted(len(rows), 'training row')} of the preferred class "
                f"{data.classes_text(set(data.labels[harmed]))}: {listed(rows, most=10)}. "
                "Narrow the region, or correct or drop these rows."
            )

    def _error(self, requirement: Requirement, message: str) -> InputError:
        return self.bound.spec.error(("property", requirement.claim.index), message)
