"""Training a shape composition again, round by round, from the counterexamples to a spec.

The search leaves out the boxes that would break a monotone or invariant property. Each counterexample that remains
becomes a linear constraint on the weights, and the boxes of its property join the shapes so that it can be met.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verishape.errors import InputError
from verishape.learn.enforcement import Enforcer, RequirementBox, Violation
from verishape.learn.enforcement.patching import worsened, worst_in_box
from verishape.learn.enforcement.requirements import ClassRequirement, PairRequirement
from verishape.learn.shapes.assembly import shape_columns
from verishape.learn.shapes.composition import Composition, Constraints, Infeasible
from verishape.learn.shapes.finishing import frozen, tidied
from verishape.learn.shapes.learner import Draft, Learner, SpecLimits
from verishape.learn.shapes.sample import Sample
from verishape.model import Model
from verishape.model.wording import counted

MARGIN = 0.25  # by which a counterexample must get its class, so that its neighbours are mended with it
LEEWAY_USED = 0.98  # the share of a tolerance that the weights may take up, since its own end may be ruled out


class ScoreConstraint(NamedTuple):
    """The sum of each row's class scores, times these factors, is at least `bound`."""

    rows: np.ndarray
    factors: np.ndarray  # by row and class
    bound: float


class Retraining:
    """`plain_size` is the number of shapes that validation chose without the spec. It is never cut further."""

    def __init__(self, learner: Learner, enforcer: Enforcer, plain: Model, plain_size: int) -> None:
        self._enforcer, self._model, self._learner, self._plain_size = enforcer, plain, learner, plain_size
        self._boxed: set[str] = set()  # the ids of the class properties whose boxes are among the shapes
        self.boxes: list[RequirementBox] = []
        self._constraints: list[ScoreConstraint] = []
        self._ids: dict[str, None] = {}
        self._draft: Draft | None = None

    def retrain(self, violations: list[Violation]) -> Model:
        wanted = self._boxed | {each.claim.id for each, _ in violations if isinstance(each, ClassRequirement)}
        if self._draft is None and self._boxes_are_the_model():
            wanted = {each.claim.id for each in self._enforcer.class_requirements}
        if self._draft is None or wanted != self._boxed:
            self._boxed = wanted
            self._draft = self._drafted()
        for requirement, rows in violations:
            self._ids[requirement.claim.id] = None
            if isinstance(requirement, ClassRequirement):
                self._lead(rows[-1], requirement.allowed)
                self._demand_boxes(rows[-1:])
            elif not (requirement.on_decision and self._demand_boxes(rows)):
                self._demand_order(requirement, rows)
        try:
            self._model = frozen(self._learner, self._draft, self._on_weights(self._draft.composition))
        except Infeasible:
            raise self._infeasible() from None
        return self._model

    def _boxes_are_the_model(self) -> bool:
        """Whether the spec's boxes are few and explain most, so that other shapes would only imitate them."""
        boxes = self._all_boxes
        return 2 * len(boxes) <= self._learner.options.limit and self._learner.mostly_explained(boxes)

    def _drafted(self) -> Draft:
        """New shapes, beside the boxes of the class properties that are wanted so far."""
        options, earlier = self._learner.options, self._draft
        boxes = self._enforcer.boxes(max(1, options.limit - 1), only=self._boxed)
        self.boxes = boxes = [box for box in boxes if self._sign(box) in options.signs]
        if len(boxes) > options.limit:
            ids = ", ".join(sorted(self._boxed))
            raise InputError(f"enforcing {ids} takes {counted(len(boxes), 'shape')}. Raise max_shapes above that.")
        if earlier is None:  # validation is the costly part, so later drafts keep its outcome
            self._learner = replace(self._learner, limits=self._limits(boxes))
        learner, shapes = self._learner, tuple(box.where for box in boxes)
        draft = tidied(learner, learner.draft(boxes, earlier))
        signs = np.array([self._sign(box) for box in boxes], int)
        columns = shape_columns(learner.data.blank, shapes, learner.sample.values)
        own = Composition(shapes, signs, 0 * signs, columns, draft.problem.no_weights(len(shapes)))
        return replace(draft, composition=draft.composition.plus(own))

    def _sign(self, box: RequirementBox) -> int:
        return -1 if len(self._model.classes) == 2 and 0 in box.allowed else 1

    def _limits(self, boxes: list[RequirementBox]) -> SpecLimits:
        enforcer, bound = self._enforcer, self._enforcer.bound
        ranked = {pair.feature for pair in enforcer.pair_requirements}
        orders = {name: order for name, order in bound.orders.items() if name in ranked}
        may_be_missing = {name for name, condition in bound.domain.items() if condition.holds(None)}
        limits_scores = enforcer.class_requirements or any(pair.keeps_leeway for pair in enforcer.pair_requirements)
        return SpecLimits(
            restrictions=enforcer.restrictions(),
            orders=orders,
            may_be_missing=may_be_missing,
            ranges={name: condition.closed_range() for name, condition in bound.domain.items() if limits_scores},
            overruled=self._overruled,
            boxes=boxes,
            least_size=self._plain_size,
        )

    def _overruled(self, sample: Sample) -> np.ndarray:
        wrong = np.zeros(len(sample), bool)
        for each in self._enforcer.class_requirements:
            wrong |= self._enforcer.governed(each, sample.values) & ~np.isin(sample.labels, list(each.allowed))
        return wrong

    def _demand_boxes(self, rows: np.ndarray) -> bool:
        """Constrain each row that breaks one of the spec's boxes, and the worst row near it. False if none breaks one.

        Such a box settles a pair of inputs too, whose scores then need not be tied.
        """
        before, given = len(self._constraints), self._model.decide(rows)
        for box in self.boxes:
            for row in rows[self._enforcer.inside(box, rows) & ~np.isin(given, list(box.allowed))]:
                self._lead(row, box.allowed)
                self._lead(worst_in_box(self._model, self._enforcer, box, row), box.allowed)
        return len(self._constraints) > before

    def _lead(self, row: np.ndarray, allowed: frozenset[int]) -> None:
        """Constrain the best class that the whole spec leaves to this row to lead those that are not allowed."""
        unit, left = np.eye(len(self._model.classes)), allowed
        for box in self._all_boxes:
            if self._enforcer.inside(box, row[None])[0] and left & box.allowed:
                left &= box.allowed
        scores = self._model.class_scores(row[None])[0]
        winner = max(sorted(left), key=scores.__getitem__)
        for loser in sorted(set(range(len(unit))) - allowed):
            self._constraints.append(ScoreConstraint(row[None], (unit[winner] - unit[loser])[None], MARGIN))

    @cached_property
    def _all_boxes(self) -> list[RequirementBox]:
        return self._enforcer.boxes()

    def _demand_order(self, requirement: PairRequirement, pair: np.ndarray) -> None:
        """Constrain the contrasts not to fall from the first row to the second, or not by more than the leeway."""
        model, contrasts = self._model, requirement.contrasts

        def fall(pairs: np.ndarray) -> np.ndarray:
            inputs = pairs[:, 0], pairs[:, 1]
            first, second = (np.nan_to_num(model.class_scores(rows), neginf=0) for rows in inputs)
            counts = np.all([self._enforcer.governed(requirement, rows) for rows in inputs], axis=0)
            return np.where(counts, ((first - second) @ contrasts.T).max(axis=1), -np.inf)

        pairs = [pair]
        if not requirement.on_decision:
            pairs.append(worsened(model, self._enforcer.bound, pair, fall, requirement.claim.varied))
        bound = -LEEWAY_USED * requirement.leeway(model.calibration)
        self._constraints += [ScoreConstraint(rows, np.array([-c, c]), bound) for rows in pairs for c in contrasts]

    def _on_weights(self, current: Composition) -> Constraints | None:
        if not self._constraints:
            return None
        rows, factors, bounds = zip(*self._constraints, strict=True)
        values = shape_columns(self._learner.data.blank, current.shapes, np.vstack(rows)).T
        by_class = np.vstack(factors)
        if current.weights.ndim == 1:
            values, by_class = values * current.signs, by_class[:, 1:]
        terms = np.column_stack([np.ones(len(values)), values])[:, :, None] * by_class[:, None, :]
        normals = np.add.reduceat(terms, np.cumsum([0, *map(len, rows[:-1])])).reshape(len(rows), -1)
        distinct = np.unique(np.column_stack([normals, bounds]), axis=0)
        return Constraints(distinct[:, :-1], distinct[:, -1])

    def _infeasible(self) -> InputError:
        sample, options = self._learner.sample, self._learner.options
        limits = {"min_recall": options.recall, "nonnegative": options.signs == (1,) and len(self._model.classes) == 2}
        blamed = "".join(f" and {name}" for name, given in limits.items() if given)
        message = f"no weights for these shapes meet {', '.join(self._ids)}{blamed} together."
        counted_rows = sample.weights * (sample.labels == options.recall.label) if options.recall else None
        if options.recall and (share := np.average(self._overruled(sample), weights=counted_rows)):
            message += f" The spec gives another class to {share:.0%} of the rows that min_recall counts."
        return InputError(message)
