"""A local ensemble that meets a spec.

An OR of local models is monotone or invariant if each of them is, so those properties limit the axes. A region of
the other class becomes a local model of its own. In a region of the preferred class, counterexamples show which
local models must be switched off.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from verishape.expressions.predicates import any_of
from verishape.geometry import Condition, Where
from verishape.learn.enforcement import Enforcer
from verishape.learn.local.axes import Axis, feature_axes, ordered_axis
from verishape.learn.local.ensemble import EnsembleSearch
from verishape.learn.local.experts import switched_off
from verishape.learn.training_set import TrainingSet
from verishape.model import Box, Expert, Model
from verishape.numeric.doubles import LARGEST
from verishape.prove.questions import Questions

SECONDS_FOR_A_QUESTION = 3.0  # an undecided question costs only a box that may not be needed


def attempts(
    enforcer: Enforcer, data: TrainingSet, search_on: Callable[[list[Axis]], EnsembleSearch]
) -> Iterator[Model]:
    """Models to prove in turn: one with the off switches that the prover asks for, and then one with all of them."""
    boxes, remaining = enforcer.boxes(), data.labels == 1
    for box in boxes:
        remaining &= ~enforcer.bound.model.inside(box.where, data.values)
    search = search_on(_axes(enforcer, data))
    experts = search.experts(remaining)
    forbidden = [box.where for box in boxes if 0 in box.allowed]
    required = [Box(2.0, box.where) for box in boxes if 1 in box.allowed]
    for_regions = [Expert(-1.0, tuple(required))] if required else []
    yield search.model(
        [*(switched_off(e, _reached(enforcer, search.model([e]), forbidden)) for e in experts), *for_regions]
    )
    if not all(pair.on_decision for pair in enforcer.pair_requirements):
        # Overlapping boxes would add up to steps in the score. Taken singly and above a floor, they do not.
        for_regions = [*(Expert(-1.0, (box,)) for box in required), Expert(-1.0)]
    while True:
        yield search.model([*(switched_off(expert, forbidden) for expert in experts), *for_regions])


def _axes(enforcer: Enforcer, data: TrainingSet) -> list[Axis]:
    """The axes that no invariant property names, each with the limits that monotone properties set."""
    bound, pairs = enforcer.bound, enforcer.pair_requirements
    unread = {name for pair in pairs if pair.feature is None for name in pair.claim.varied}
    axes = {axis.name: axis for axis in feature_axes(data) if axis.name not in unread}
    for pair in pairs:
        if axis := axes.get(name := pair.feature or ""):
            if axis.unordered:
                axis = ordered_axis(
                    bound.model.feature(name), data.values[:, bound.model.column(name)], bound.orders[name]
                )
            low, high = enforcer.outline(pair).get(name, Condition()).closed_range()
            ends = -math.inf if low == -LARGEST else low, math.inf if high == LARGEST else high
            rising = pair.direction > 0
            axes[name] = (
                replace(axis, no_stop=(*axis.no_stop, ends))
                if rising
                else replace(axis, no_start=(*axis.no_start, ends))
            )
    return [axis for axis in axes.values() if not np.isnan(axis.values).all()]


def _reached(enforcer: Enforcer, model: Model, boxes: Sequence[Where]) -> list[Where]:
    """The boxes in which a model may fire, found one counterexample at a time."""
    questions, silent = Questions(replace(enforcer.bound, model=model)), list(boxes)
    while silent:
        answer = questions.find_decision(any_of(map(model.predicate_of, silent)), 1, timeout=SECONDS_FOR_A_QUESTION)
        if answer.point is None:
            return [box for box in boxes if box not in silent or not answer.decided]
        silent = [box for box in silent if not model.inside(box, model.encode(answer.point))[0]]
    return list(boxes)
