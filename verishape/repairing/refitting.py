"""Refitting a model's weights so that it meets orderings and limits by construction."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from verishape.geometry import Value
from verishape.model import Box, Expert, Model, decode_point
from verishape.numeric.short import to_digits
from verishape.repairing.changes import Change, changes_to_weights
from verishape.repairing.conditions import cut_by_all
from verishape.repairing.constraints import FIRST_BOX, INTERCEPT, ZERO, Constraints
from verishape.repairing.groups import Group, cut_by, groups_of, opened, without_features
from verishape.repairing.imitation import Imitation
from verishape.repairing.least_change import LeastChange, in_order
from verishape.repairing.links import Links
from verishape.repairing.requirements import Limits, Ordering, Requirement, Requirements, rows_in

MARGIN = 1e-3  # in units of the score's scale: how far inside a limit the fit aims
STEPS_FOR_A_GROUP, FINER = 64, 1024  # of the grid in one such unit; and how much finer it is under a budget
TURNS = 3
SLIGHT = 2.0**-60  # the weight of a new box before the fit, which tells only its sign


class Refit:
    """The convex problems of all experts, which can be solved again with their budgets stretched."""

    def __init__(self, required: Requirements, requirements: Sequence[Requirement]) -> None:
        model, self._model = required.model, required.model
        regions = [region for each in requirements for region in each.regions]
        self.regions = regions if all(regions) else None  # beyond which nothing changes
        self.usual = _usual_values(model, required.rows, requirements)
        self._experts: dict[int, _ExpertRefit] = {}
        own = {index: _requirements_on(required, index, requirements) for index in range(len(model.experts))}
        groups = {index: groups_of(model, index) for index in own if own[index]}
        if groups:
            self._imitation = imitation = Imitation(model, required.rows, sum(map(len, groups.values())))
            for index in groups:
                self._experts[index] = _ExpertRefit(required, index, groups[index], own[index], self.usual, imitation)
        budgets = (budget for expert in self._experts.values() for budget in expert.constraints.budgets)
        self.stretchable = list(dict.fromkeys(budget.id for budget in budgets))

    def solve(self, stretch: Mapping[str, float], step: Callable[[], None]) -> tuple[Model, list[Change]]:
        """Where the highest score wins, only differences count. So the experts take turns to follow each other."""
        experts, changes, moves = list(self._model.experts), dict[int, list[Change]](), dict[int, np.ndarray]()
        compete = any(self._experts.keys() & self._imitation.rivals(index) for index in self._experts)
        for index, refit in list(self._experts.items()) * (TURNS if compete else 1):
            experts[index], changes[index] = refit.solve(stretch, self._imitation.drift(index, moves), step)
            moves[index] = refit.fit.change()
        return replace(self._model, experts=tuple(experts)), [change for own in changes.values() for change in own]


class _ExpertRefit:
    def __init__(
        self,
        required: Requirements,
        index: int,
        groups: list[Group],
        requirements: list[Requirement],
        usual: Mapping[str, Value],
        imitation: Imitation,
    ) -> None:
        model, self._required, self._index, self._requirements = required.model, required, index, requirements
        self._expert, self._column = model.experts[index], model.class_of_expert(index)
        self._reshaped: dict[str, set[int]] = {}  # by id, the places of the groups that changed shape for it
        self._groups, self._target = self._reshape(groups, usual), imitation.target(index)
        linear, scale = self._expert.linear, self._target.scale
        self.constraints = Constraints(self._groups, linear, self._expert.intercept, required.boxes, MARGIN * scale)
        for each in requirements:
            if isinstance(each, Ordering):
                self.constraints.add_ordering(each, each.directions[self._column])
            else:
                for sign in _signs(each):
                    self.constraints.add_limit(each, sign)
        self._start, self._free = np.array(self.constraints.values), self._free_variables()
        self._sizes = np.ones(len(self._start))
        self._sizes[list(self.constraints.linear.values())] = [imitation.spread(name) for name in linear]
        design = imitation.design([box for group in self._groups for box in group.boxes], list(linear))
        self.fit = LeastChange(design, self._start, self._free, self._sizes, self._target)

    def solve(
        self, stretch: Mapping[str, float], drift: np.ndarray | float, step: Callable[[], None]
    ) -> tuple[Expert, list[Change]]:
        constraints, groups = self.constraints, self._groups
        values = self._rounded(self.fit.solve(*constraints.inequalities(stretch), drift, step))
        values = in_order(values, constraints.orders, ~self._free)
        weights = iter(values[FIRST_BOX:].tolist())
        fitted = [[Box(next(weights), box.where, box.tree) for box in group.boxes] for group in groups]
        boxes = [box for own in fitted for box in own if box.weight or box.tree is not None]
        linear = {name: float(values[place]) for name, place in constraints.linear.items() if values[place]}
        expert = replace(
            self._expert, intercept=float(values[INTERCEPT]), boxes=tuple(boxes), linear=linear, forest=None
        )
        changes = changes_to_weights(self._required.model, self._index, groups, self._reshaped, constraints, values)
        return expert, changes

    def _reshape(self, groups: list[Group], usual: Mapping[str, Value]) -> list[Group]:
        """Give the groups shapes in which they can meet the requirements without flattening them."""
        categories = self._required.model.categories
        if not any(group.tree is not None for group in groups):  # then there may be no box to carry a shift
            for limits in (each for each in self._requirements if isinstance(each, Limits) and all(each.regions)):
                boxes = [Box(-sign * SLIGHT, where) for sign in _signs(limits) for where in limits.regions]
                groups = groups + [Group.lone(box, None) for box in boxes]
        for ordering in (each for each in self._requirements if isinstance(each, Ordering) and _is_absolute(each)):
            changed = [self._freed(group, ordering, usual) for group in groups]
            self._reshaped[ordering.claim.id] = {n for n, group in enumerate(changed) if group.boxes != groups[n].boxes}
            groups = changed
        for each in (each for each in self._requirements if all(each.regions)):
            names = frozenset(Links(each, self._required.boxes).trends) if isinstance(each, Ordering) else None
            groups = [cut_by(g, each.regions, categories) if names is None or g.reads_any(names) else g for g in groups]
        return groups

    def _freed(self, group: Group, ordering: Ordering, usual: Mapping[str, Value]) -> Group:
        claim = ordering.claim
        if ordering.feature is None:
            return without_features(group, {name: usual[name] for name in claim.varied if name in usual})
        for name, trend in Links(ordering, self._required.boxes).trends.items() if group.tree is None else ():
            for direction in ordering.directions[self._column] if trend else ():
                group = opened(group, name, direction * trend, ordering.ranks if name == ordering.feature else None)
        return group

    def _free_variables(self) -> np.ndarray:
        """If every requirement has a region, then only the boxes within those move."""
        free, constraints = np.ones(len(self.constraints.values), bool), self.constraints
        regions, categories = [r for each in self._requirements for r in each.regions], self._required.model.categories
        boxes = [box for group in self._groups for box in group.boxes]
        free[ZERO], free[INTERCEPT] = False, all(box.tree is None for box in boxes)
        if all(regions) and not constraints.linear:
            free[INTERCEPT] = False
            free[FIRST_BOX : FIRST_BOX + len(boxes)] = [not cut_by_all(b.where, regions, categories)[1] for b in boxes]
        return free

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        """Each weight moves by whole steps of a power of two, so that sums that were exact stay exact."""
        steps = STEPS_FOR_A_GROUP * max(len(self._groups), 4) * (FINER if self.constraints.budgets else 1)
        step = 2.0 ** math.floor(math.log2(self._target.scale / steps))
        start = np.where(np.abs(self._start) == SLIGHT, 0, self._start)
        rounded = start + step * np.round((values - start) / step)
        for place in self.constraints.linear.values():
            is_felt = abs(values[place]) * self._sizes[place] > step
            rounded[place] = to_digits(float(values[place]), 9 if self.constraints.budgets else 4) if is_felt else 0.0
        return rounded


def _requirements_on(required: Requirements, expert: int, requirements: Sequence[Requirement]) -> list[Requirement]:
    """A class's score is the largest of its experts'. So all keep an upper limit, and one keeps a lower one."""
    model, own = required.model, list[Requirement]()
    column = model.class_of_expert(expert)
    for each in requirements:
        if isinstance(each, Ordering):
            if column in each.directions and not model.features_of(model.experts[expert]).isdisjoint(each.claim.varied):
                own.append(each)
        elif each.column == column:
            low = each.low if expert == _leader(model, required.rows, each) else -math.inf
            own += [Limits(each.claim, each.regions, column, low, each.high)] * (
                low > -math.inf or each.high < math.inf
            )
    # An expert that gains a box for a limit must keep every ordering with it.
    orderings = [each for each in requirements if isinstance(each, Ordering) and column in each.directions]
    return list(dict.fromkeys([*own, *orderings])) if own else []


def _leader(model: Model, rows: np.ndarray, limits: Limits) -> int:
    """The expert that scores highest in the regions."""
    experts = model.experts_by_class[limits.column]
    if len(experts) == 1:
        return experts[0]
    scores = model.expert_scores(rows_in(model, limits.regions, rows)).values
    return experts[int(scores[:, experts].mean(axis=0).argmax())]


def _signs(limits: Limits) -> list[int]:
    return [sign for sign, limit in ((-1, limits.low), (1, limits.high)) if math.isfinite(limit)]


def _is_absolute(ordering: Ordering) -> bool:
    return not ordering.leeway and not all(ordering.regions)


def _usual_values(model: Model, rows: np.ndarray, requirements: Sequence[Requirement]) -> dict[str, Value]:
    """For each feature that the model must not read, its most common category, or its median."""
    usual: dict[str, Value] = {}
    for each in (each for each in requirements if isinstance(each, Ordering) and _is_absolute(each)):
        for name in () if each.claim.ORDERED else model.positions.keys() & set(each.claim.varied):
            column = rows[:, model.column(name)]
            present = np.sort(column[~np.isnan(column)])
            code = np.nan if not len(present) else present[len(present) // 2]
            if len(present) and name in model.categories:
                code = np.bincount(present.astype(int)).argmax()
            usual |= decode_point([model.feature(name)], [code])
    return usual
