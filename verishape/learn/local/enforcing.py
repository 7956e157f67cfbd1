"""What a spec asks of the local models of each class.

A class's score is the largest of its local models', so it is monotone or invariant if each of them is: those
properties limit the axes. In a box of a class property, the earliest class allowed gets a local model that fires
there, and the local models of later classes that are not allowed are switched off.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import msgspec
import numpy as np

from verishape.expressions.predicates import any_of
from verishape.geometry import Condition, ValueSet, Where
from verishape.geometry.value_sets import Range
from verishape.learn.enforcement import Enforcer, RequirementBox
from verishape.learn.local.axes import Axis, feature_axes, ordered_axis
from verishape.learn.training_set import TrainingSet
from verishape.model import Box, Expert, Model
from verishape.numeric.doubles import LARGEST
from verishape.prove.questions import Questions

SECONDS_FOR_A_QUESTION = 3.0  # an undecided question costs only a box that may not be needed


def allowed_axes(enforcer: Enforcer, data: TrainingSet, given: int) -> list[Axis]:
    """The axes that the local models of a class may read, each with the limits that monotone properties set."""
    axes = {axis.name: axis for axis in feature_axes(data)}
    for name, ends, may_rise, may_fall in _limits(enforcer, given):
        if name not in axes or not (may_rise or may_fall):
            axes.pop(name, None)
            continue
        axis, column = axes[name], data.positions[name]
        if axis.unordered:
            axis = ordered_axis(data.features[column], data.values[:, column], enforcer.bound.orders[name])
        no_start, no_stop = axis.no_start + (ends,) * may_fall, axis.no_stop + (ends,) * may_rise
        axes[name] = replace(axis, no_start=no_start, no_stop=no_stop)
    return [axis for axis in axes.values() if not np.isnan(axis.values).all()]


def _limits(enforcer: Enforcer, given: int) -> Iterator[tuple[str, Range, bool, bool]]:
    """Each column and range in which the class's score is limited, with whether it may rise and fall along it."""
    for name, direction, region, pair in enforcer.restrictions():
        # Under the priority rule, a move between two classes is made by the score of the later one.
        signs = {contrast[given] for contrast in pair.contrasts if not contrast[given + 1 :].any()} - {0}
        if signs:
            way = direction * pair.direction * int(sum(signs))  # a formula may fall as the feature rises
            low, high = region.get(name, Condition()).closed_range()
            yield name, (-math.inf if low == -LARGEST else low, math.inf if high == LARGEST else high), way > 0, way < 0


def forbidden_regions(boxes: Sequence[RequirementBox], given: int) -> list[Where]:
    """Where the local models of a class must not fire."""
    return [box.where for box in boxes if given not in box.allowed and given > min(box.allowed)]


def reached(enforcer: Enforcer, alone: Model, regions: Sequence[Where]) -> list[Where]:
    """The regions in which a model of one local model may fire, found one counterexample at a time."""
    blank, silent = enforcer.bound.model, list(regions)
    model = msgspec.structs.replace(alone, features=blank.features)  # with the inputs that only the spec has
    questions = Questions(replace(enforcer.bound, model=model, claims=()))
    while silent:
        answer = questions.find_decision(any_of(map(blank.predicate_of, silent)), 1, timeout=SECONDS_FOR_A_QUESTION)
        if answer.point is None:
            return [region for region in regions if region not in silent or not answer.decided]
        silent = [region for region in silent if not blank.inside(region, blank.encode(answer.point))[0]]
    return list(regions)


def widened(enforcer: Enforcer, regions: Sequence[Where], given: int) -> list[Where]:
    """Regions of off switches, without the faces at which a class's score would move against a property."""
    for name, _, may_rise, may_fall in _limits(enforcer, given):
        regions = [_opened(region, name, enforcer.bound.orders.get(name), may_rise, may_fall) for region in regions]
    return list(regions)


def _opened(region: Where, name: str, order: Sequence[str] | None, may_rise: bool, may_fall: bool) -> Where:
    """A score falls where an off switch begins, and rises where it ends."""
    condition = region.get(name, Condition(is_missing=True))
    if not (may_rise or may_fall):
        return {other: each for other, each in region.items() if other != name}
    if condition.is_missing:
        return region
    if order is None:
        ends = {"gt": None, "ge": None} if may_rise else {"lt": None, "le": None}
        return region | {name: msgspec.structs.replace(condition, **ends)}
    ranks = [rank for rank, category in enumerate(order) if condition.holds(category)]
    more = order[: max(ranks, default=0)] if may_rise else order[min(ranks, default=len(order)) :]
    categories = tuple(dict.fromkeys([*(condition.one_of or ()), *more]))
    return region | {name: msgspec.structs.replace(condition, one_of=categories)}


def required_experts(boxes: Sequence[RequirementBox], given: int, blank: Model, *, singly: bool) -> list[Expert]:
    """Experts that fire wherever this is the earliest class allowed.

    Overlapping boxes of one expert add up to steps in its score. Taken `singly` and above a floor, they do not.
    """
    own = tuple(Box(2.0, box.where) for box in boxes if min(box.allowed) == given)
    experts = [Expert(-1.0, own)] if own else []
    if singly:
        experts = [*(Expert(-1.0, (box,)) for box in own), Expert(-1.0)]
    # Where "not 0" meets "not 1", neither box asks for 2, but the two together do.
    choices = [box for box in boxes if given in box.allowed and min(box.allowed) < given]
    for size in range(2, given + 1):
        for group in combinations(choices, size):
            if _leave_only(group, given) and _overlap(group, blank):
                experts.append(Expert(1.0 - 2 * size, tuple(Box(2.0, box.where) for box in group)))
    return experts


def _leave_only(group: Sequence[RequirementBox], given: int) -> bool:
    """Whether it takes all of these boxes, and no more, to rule out the classes before this one."""

    def earliest(boxes: Sequence[RequirementBox]) -> int:
        return min(frozenset.intersection(*(box.allowed for box in boxes)))

    return earliest(group) == given and all(earliest(fewer) < given for fewer in combinations(group, len(group) - 1))


def _overlap(group: Sequence[RequirementBox], blank: Model) -> bool:
    common: dict[str, ValueSet] = {}
    for name, condition in (entry for box in group for entry in box.where.items()):
        values = ValueSet.meeting(condition, blank.categories.get(name))
        common[name] = common.get(name, values) & values
    return all(common.values())
