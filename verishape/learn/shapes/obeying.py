"""A shape composition under a spec.

The search leaves out the boxes that would break a monotone or invariant property. Each counterexample that remains
becomes a linear constraint on the weights, and the spec's own boxes join the shapes so that the constraints can be met.
"""

from dataclasses import replace

import numpy as np

from verishape.errors import InputError
from verishape.learn.enforcement import Enforcer, RequirementBox, Violation
from verishape.learn.enforcement.requirements import ClassRequirement
from verishape.learn.shapes.atoms import atom_columns
from verishape.learn.shapes.boxes import Restriction
from verishape.learn.shapes.composition import Composition, Constraints, Infeasible
from verishape.learn.shapes.finishing import frozen, tidied
from verishape.learn.shapes.learner import Demands, Draft, Learner
from verishape.learn.shapes.sample import Sample
from verishape.model import Model
from verishape.model.wording import counted

MARGIN = 0.25  # by which a counterexample must get its class, so that its neighbours are mended with it
MAX_DESCENT = 20


class Obedience:
    def __init__(self, learner: Learner, enforcer: Enforcer, plain: Model) -> None:
        self._enforcer, self._model = enforcer, plain
        self._learner = replace(learner, demands=self._demands())
        self._guarded: set[str] = set()
        self._guards: list[RequirementBox] = []
        # Each asks that `factors @ scores(rows) >= bound`.
        self._lessons: list[tuple[np.ndarray, np.ndarray, float]] = []
        self._ids: dict[str, None] = {}
        self._draft: Draft | None = None

    def retrain(self, violations: list[Violation]) -> Model:
        wanted = self._guarded | {each.claim.id for each, _ in violations if isinstance(each, ClassRequirement)}
        if self._draft is None or wanted != self._guarded:
            self._guarded = wanted
            self._draft = self._with_guards()
        for violation in violations:
            self._learn(violation)
        try:
            self._model = frozen(self._learner, self._draft, self._constraints(self._draft.composition))
        except Infeasible:
            settings = self._learner.settings
            limits = {"min_recall": settings.recall, "nonnegative": len(settings.signs) == 1}
            blamed = "".join(f" and {name}" for name, given in limits.items() if given)
            message = f"no weights for these shapes meet {', '.join(self._ids)}{blamed} together."
            raise InputError(message + self._recall_left()) from None
        return self._model

    def _recall_left(self) -> str:
        """What the spec's classes leave of the rows that `min_recall` speaks of, if they take any."""
        sample, recall, lost = self._learner.sample, self._learner.settings.recall, self._learner.demands.lost
        if not (recall and lost):
            return ""
        share = np.average(lost(sample), weights=sample.weights * (sample.signs == recall[0]))
        return f" The spec gives the other class to {share:.0%} of the rows that min_recall counts." if share else ""

    def _demands(self) -> Demands:
        enforcer, bound = self._enforcer, self._enforcer.bound
        restrictions = [
            Restriction(name, pair.direction, enforcer.outline(pair))
            for pair in enforcer.pair_requirements
            for name in pair.claim.varied
        ]

        def lost(sample: Sample) -> np.ndarray:
            wrong = np.zeros(len(sample.signs), bool)
            for each in enforcer.class_requirements:
                wrong |= enforcer.governed(each, sample.values) & ~np.isin(sample.signs > 0, list(each.allowed))
            return wrong

        ranked = {pair.feature for pair in enforcer.pair_requirements}
        orders = {name: order for name, order in bound.orders.items() if name in ranked}
        return Demands(restrictions, orders, {name for name, side in bound.domain.items() if side.holds(None)}, lost)

    def _with_guards(self) -> Draft:
        learner, limit = self._learner, self._learner.settings.limit
        guards = self._enforcer.boxes(max(1, limit - 1), only=self._guarded)
        self._guards = guards = [guard for guard in guards if 2 * min(guard.allowed) - 1 in learner.settings.signs]
        if len(guards) > limit:
            ids = ", ".join(sorted(self._guarded))
            raise InputError(f"enforcing {ids} takes {counted(len(guards), 'shape')}. Raise max_shapes above that.")
        boxes = tuple(guard.where for guard in guards)
        draft = tidied(learner, learner.draft(boxes))
        signs = np.array([2 * min(guard.allowed) - 1 for guard in guards], int)
        columns = atom_columns(learner.blank, boxes, learner.sample.values)
        own = Composition(boxes, signs, 0 * signs, columns, np.zeros(len(boxes) + 1))
        return replace(draft, composition=draft.composition.plus(own))

    def _learn(self, violation: Violation) -> None:
        requirement, rows = violation
        self._ids[requirement.claim.id] = None
        if isinstance(requirement, ClassRequirement):
            self._demand_class(np.vstack([rows, self._worst_near(requirement, rows[0])]), min(requirement.allowed))
            return
        # Where one of the spec's boxes has yet to take effect, it settles the pair: their scores need not be tied.
        fires, settled = self._model.decide(rows), False
        for guard in self._guards if requirement.on_decision else ():
            if (wrong := self._model.inside(guard.where, rows) & (fires != min(guard.allowed))).any():
                self._demand_class(rows[wrong], min(guard.allowed))
                settled = True
        for sign in () if settled else requirement.contrasts[:, 1]:
            self._lessons.append((rows, np.array([-sign, sign]), 0.0))

    def _demand_class(self, rows: np.ndarray, side: int) -> None:
        self._lessons += [(row[None], np.array([2 * side - 1]), MARGIN) for row in rows]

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

    def _constraints(self, current: Composition) -> Constraints | None:
        if not self._lessons:
            return None
        rows = np.vstack([rows for rows, _, _ in self._lessons])
        values = atom_columns(self._learner.blank, current.shapes, rows) * current.signs[:, None]
        terms = np.vstack([np.ones(len(rows)), values]) * np.concatenate([factors for _, factors, _ in self._lessons])
        starts = np.cumsum([0, *(len(rows) for rows, _, _ in self._lessons[:-1])])
        table = np.column_stack([np.add.reduceat(terms, starts, axis=1).T, [bound for _, _, bound in self._lessons]])
        distinct = np.unique(table, axis=0)
        return Constraints(distinct[:, :-1], distinct[:, -1])


def _moves(model: Model, integers: frozenset[str]) -> tuple[np.ndarray, np.ndarray]:
    """Columns, and values for them on both sides of each threshold and at each kernel's centre."""
    (expert,), moves = model.experts, set[tuple[int, float]]()
    for name in model.used_features:
        j, categories = model.column(name), model.feature(name).categories
        places = [end for box in expert.boxes if name in box.where for end in box.where[name].closed_range()]
        if (kernels := expert.kernels) and name in kernels.inputs:
            places += [centre[kernels.inputs.index(name)] for centre in kernels.centers]
        ends = np.array([place for place in places if abs(place) < 1e300])
        near = np.concatenate([ends, np.nextafter(ends, np.inf), np.nextafter(ends, -np.inf)])
        if name in integers:
            near = np.append(np.floor(near), np.ceil(near))
        moves |= {(j, value) for value in [*(near.tolist() if categories is None else range(len(categories))), np.inf]}
    table = np.array(sorted(moves)).reshape(-1, 2)
    return table[:, 0].astype(int), np.where(np.isinf(table[:, 1]), np.nan, table[:, 1])
