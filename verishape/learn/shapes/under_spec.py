"""A shape composition under a spec.

The search leaves out the boxes that would break a monotone or invariant property. Each counterexample that remains
becomes a linear constraint on the weights, and the boxes of its property join the shapes so that it can be met.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from verishape.errors import InputError
from verishape.learn.enforcement import Enforcer, RequirementBox, Violation
from verishape.learn.enforcement.requirements import ClassRequirement
from verishape.learn.shapes.assembly import shape_columns
from verishape.learn.shapes.composition import Composition, Constraints, Infeasible
from verishape.learn.shapes.finishing import frozen, tidied
from verishape.learn.shapes.learner import Draft, Learner, SpecLimits
from verishape.learn.shapes.sample import Sample
from verishape.model import Model
from verishape.model.wording import counted

MARGIN = 0.25  # by which a counterexample must get its class, so that its neighbours are mended with it
MAX_DESCENT = 20


class ScoreConstraint(NamedTuple):
    """`factors @ scores(rows) >= bound`."""

    rows: np.ndarray
    factors: np.ndarray
    bound: float


class Retraining:
    def __init__(self, learner: Learner, enforcer: Enforcer, plain: Model) -> None:
        self._enforcer, self._model = enforcer, plain
        self._learner = replace(learner, limits=self._limits())
        self._boxed: set[str] = set()  # the ids of the class properties whose boxes are among the shapes
        self._boxes: list[RequirementBox] = []
        self._constraints: list[ScoreConstraint] = []
        self._ids: dict[str, None] = {}
        self._draft: Draft | None = None

    def retrain(self, violations: list[Violation]) -> Model:
        wanted = self._boxed | {each.claim.id for each, _ in violations if isinstance(each, ClassRequirement)}
        if self._draft is None or wanted != self._boxed:
            self._boxed = wanted
            self._draft = self._with_boxes()
        for violation in violations:
            self._learn(violation)
        try:
            self._model = frozen(self._learner, self._draft, self._on_weights(self._draft.composition))
        except Infeasible:
            options = self._learner.options
            limits = {"min_recall": options.recall, "nonnegative": len(options.signs) == 1}
            blamed = "".join(f" and {name}" for name, given in limits.items() if given)
            message = f"no weights for these shapes meet {', '.join(self._ids)}{blamed} together."
            raise InputError(message + self._recall_left()) from None
        return self._model

    def _recall_left(self) -> str:
        """What the spec's classes leave of the rows that `min_recall` speaks of, if they take any."""
        sample, recall = self._learner.sample, self._learner.options.recall
        share = recall and np.average(self._overruled(sample), weights=sample.weights * (sample.labels == recall.label))
        return f" The spec gives the other class to {share:.0%} of the rows that min_recall counts." if share else ""

    def _limits(self) -> SpecLimits:
        enforcer, bound = self._enforcer, self._enforcer.bound
        ranked = {pair.feature for pair in enforcer.pair_requirements}
        orders = {name: order for name, order in bound.orders.items() if name in ranked}
        may_be_missing = {name for name, condition in bound.domain.items() if condition.holds(None)}
        return SpecLimits(enforcer.restrictions(), orders, may_be_missing, self._overruled)

    def _overruled(self, sample: Sample) -> np.ndarray:
        wrong = np.zeros(len(sample), bool)
        for each in self._enforcer.class_requirements:
            wrong |= self._enforcer.governed(each, sample.values) & ~np.isin(sample.labels, list(each.allowed))
        return wrong

    def _with_boxes(self) -> Draft:
        learner, limit = self._learner, self._learner.options.limit
        boxes = self._enforcer.boxes(max(1, limit - 1), only=self._boxed)
        self._boxes = boxes = [box for box in boxes if 2 * min(box.allowed) - 1 in learner.options.signs]
        if len(boxes) > limit:
            ids = ", ".join(sorted(self._boxed))
            raise InputError(f"enforcing {ids} takes {counted(len(boxes), 'shape')}. Raise max_shapes above that.")
        shapes = tuple(box.where for box in boxes)
        draft = tidied(learner, learner.draft(shapes))
        signs = np.array([2 * min(box.allowed) - 1 for box in boxes], int)
        columns = shape_columns(learner.data.blank, shapes, learner.sample.values)
        own = Composition(shapes, signs, 0 * signs, columns, np.zeros(len(shapes) + 1))
        return replace(draft, composition=draft.composition.plus(own))

    def _learn(self, violation: Violation) -> None:
        requirement, rows = violation
        self._ids[requirement.claim.id] = None
        if isinstance(requirement, ClassRequirement):
            self._demand_class(np.vstack([rows, self._worst_near(requirement, rows[0])]), min(requirement.allowed))
            return
        # Where one of the spec's boxes has yet to take effect, it settles the pair: their scores need not be tied.
        given, settled = self._model.decide(rows), False
        for box in self._boxes if requirement.on_decision else ():
            if (wrong := self._model.inside(box.where, rows) & (given != min(box.allowed))).any():
                self._demand_class(rows[wrong], min(box.allowed))
                settled = True
        for sign in () if settled else requirement.contrasts[:, 1]:
            self._constraints.append(ScoreConstraint(rows, np.array([-sign, sign]), 0.0))

    def _demand_class(self, rows: np.ndarray, given: int) -> None:
        self._constraints += [ScoreConstraint(row[None], np.array([2 * given - 1]), MARGIN) for row in rows]

    def _worst_near(self, requirement: ClassRequirement, row: np.ndarray) -> np.ndarray:
        """Move a counterexample, a feature at a time, to where the model is most wrong. That saves most rounds."""
        columns, values = _moves(self._model, self._enforcer.bound.integers)
        for _ in range(MAX_DESCENT):
            options = np.tile(row, (len(columns) + 1, 1))
            options[np.arange(1, len(options)), columns] = values
            options = options[self._enforcer.governed(requirement, options)]
            if not (worst := int(np.argmin((2 * min(requirement.allowed) - 1) * self._model.scores(options)))):
                break
            row = options[worst]
        return row

    def _on_weights(self, current: Composition) -> Constraints | None:
        if not self._constraints:
            return None
        rows, factors, bounds = zip(*self._constraints, strict=True)
        values = shape_columns(self._learner.data.blank, current.shapes, np.vstack(rows)) * current.signs[:, None]
        terms = np.vstack([np.ones(values.shape[1]), values]) * np.concatenate(factors)
        starts = np.cumsum([0, *map(len, rows[:-1])])
        distinct = np.unique(np.column_stack([np.add.reduceat(terms, starts, axis=1).T, bounds]), axis=0)
        return Constraints(distinct[:, :-1], distinct[:, -1])


def _moves(model: Model, integers: frozenset[str]) -> tuple[np.ndarray, np.ndarray]:
    """Columns, and values for them: missing, each category, and both sides of each place where the model changes."""
    moves = []
    for name in sorted(model.used_features, key=model.column):
        places = np.array(model.breakpoints(name))
        values = np.concatenate([places, np.nextafter(places, np.inf), np.nextafter(places, -np.inf)])
        if name in model.categories:
            values = np.arange(len(model.categories[name]))
        elif name in integers:
            values = np.append(np.floor(values), np.ceil(values))
        moves += [(model.column(name), value) for value in [*np.unique(values), np.nan]]
    table = np.array(moves).reshape(-1, 2)
    return table[:, 0].astype(int), table[:, 1]
