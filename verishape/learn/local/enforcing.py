"""A local ensemble that meets a spec.

An OR of local models is monotone or invariant if each of them is, so those properties limit the axes. A region of
the other class becomes a local model of its own. In a region of the preferred class, counterexamples show which
local models must be switched off.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from verishape.expressions.predicates import Holds, all_of, any_of
from verishape.geometry import Condition, Where
from verishape.learn.enforcement import Enforcement, Enforcer, Violation
from verishape.learn.local.axes import Axis, Span, feature_axes, ordered_axis
from verishape.learn.local.ensemble import Builder
from verishape.learn.local.vetoes import switched_off
from verishape.learn.training_set import TrainingSet
from verishape.model import Box, Expert, Model
from verishape.numeric.doubles import LARGEST
from verishape.prove.questions import Questions

SECONDS_FOR_A_QUESTION = 3.0  # an undecided question costs only a box that may not be needed


class Enforcing:
    """`data` holds the rows as they were given, and `merged` as the builders see them."""

    def __init__(
        self, enforcer: Enforcer, data: TrainingSet, merged: TrainingSet, builder_on: Callable[[list[Axis]], Builder]
    ) -> None:
        self._enforcer, self._data, self._merged, self._builder_on = enforcer, data, merged, builder_on
        self._trained: tuple[Builder, list[Expert], list[list[Where]]] | None = None

    def run(self, plain: Model) -> tuple[Model, Enforcement]:
        return self._enforcer.run(plain, self._retrained)

    def _retrained(self, violations: list[Violation]) -> Model:
        """At first with the vetoes that the prover asks for. If that is not proved, with all of them."""
        sparing = self._trained is None
        builder, experts, (forbidden, required) = self._trained = self._trained or self._train()
        needed = [self._reached(builder.alone(e), forbidden) if sparing else forbidden for e in experts]
        experts = [switched_off(expert, boxes) for expert, boxes in zip(experts, needed, strict=True)]
        boxes = tuple(Box(2.0, where) for where in required)
        if not sparing and not all(pair.on_decision for pair in self._enforcer.pair_requirements):
            # Overlapping boxes would add up to steps in the score. Taken singly and above a floor, they do not.
            experts += [*(Expert(-1.0, (box,)) for box in boxes), Expert(-1.0)]
        elif boxes:
            experts.append(Expert(-1.0, boxes))
        return self._data.model(experts or [Expert(-1.0)], derived=builder.derived(experts))

    def _train(self) -> tuple[Builder, list[Expert], list[list[Where]]]:
        guards, remaining = self._enforcer.boxes(), self._merged.labels == 1
        for guard in guards:
            remaining &= ~self._enforcer.bound.model.inside(guard.where, self._merged.values)
        builder = self._builder_on(self._axes())
        return builder, builder.experts(remaining), [[g.where for g in guards if side in g.allowed] for side in (0, 1)]

    def _axes(self) -> list[Axis]:
        bound = self._enforcer.bound
        axes = {axis.name: axis for axis in feature_axes(self._merged)}
        for pair in self._enforcer.pair_requirements:
            name = pair.feature
            if name is None:
                axes = {kept: axis for kept, axis in axes.items() if kept not in pair.claim.varied}
            elif name in axes:
                axis, span = axes[name], _span(self._enforcer.outline(pair).get(name, Condition()))
                if axis.unordered:
                    column = self._merged.values[:, bound.model.column(name)]
                    axis = ordered_axis(bound.model.feature(name), column, bound.orders[name])
                if pair.direction > 0:
                    axes[name] = replace(axis, no_stop=(*axis.no_stop, span))
                else:
                    axes[name] = replace(axis, no_start=(*axis.no_start, span))
        return [axis for axis in axes.values() if not np.isnan(axis.values).all()]

    def _reached(self, model: Model, boxes: Sequence[Where]) -> list[Where]:
        """The boxes in which a model may fire, found one counterexample at a time."""
        questions, clear = Questions(replace(self._enforcer.bound, model=model)), list(boxes)
        while clear:
            region = any_of(all_of(Holds(*side) for side in box.items()) for box in clear)
            answer = questions.find_decision(region, 1, timeout=SECONDS_FOR_A_QUESTION)
            if answer.point is None:
                return [box for box in boxes if box not in clear or not answer.decided]
            row = model.encode(answer.point)
            clear = [box for box in clear if not model.inside(box, row)[0]]
        return list(boxes)


def _span(condition: Condition) -> Span:
    low, high = condition.closed_range()
    return -math.inf if low == -LARGEST else low, math.inf if high == LARGEST else high
