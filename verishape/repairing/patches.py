"""Meeting class properties by adding a *patch*: boxes over the region, with the least weight that is proved to suffice.

The boxes also cover what monotone and invariant properties make follow from the region, so they break none of those.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from verishape.claims.queries import Query
from verishape.errors import InputError, listed
from verishape.geometry import Point, Where
from verishape.learn.enforcement.patching import box_sign, shortfalls, worsened
from verishape.model import Box, Expert, Model
from verishape.model.wording import label_text, rule_text
from verishape.repairing.changes import Change
from verishape.repairing.conditions import disjoint
from verishape.repairing.imitation import spread_of
from verishape.repairing.requirements import Requirements
from verishape.repairing.trials import Progress, Trial

ROWS_FOR_A_SPREAD = 1000
STEPS_IN_A_SPREAD = 16  # a weight exceeds the worst shortfall that was found by at most this part of the scores' spread
FIRST_ROOM = 0.25  # of its weight, which a patch gains when the first trial is undecided
MOST_UNDECIDED = 5  # trials of one patch, after which the final proof may try for longer
HOPELESS = 1e6  # spreads: a score that falls so far short has no bound
FAR_BELOW = 1024.0  # the cut-off: the score of a new expert beyond its patch


@dataclass(eq=False)
class Patch:
    id: str
    allowed: frozenset[int]
    boxes: list[Where]
    step: float
    weight: float = 0.0
    undecided: int = 0  # trials
    stands_alone: bool = False  # as an expert of its own, since the others may abstain, or fall without bound


class Patcher:
    """`room` is by how much each class must lead, for a native library's rounding."""

    def __init__(self, required: Requirements, room: float, progress: Progress) -> None:
        self._required, self._room, self._progress = required, room, progress
        self._spread = spread_of(required.model.class_scores(required.rows[:ROWS_FOR_A_SPREAD]))

    def patches_for(self, model: Model, ids: list[str]) -> list[Patch]:
        """With these, the class properties that have these ids hold."""
        patches: dict[str, list[Patch]] = {}
        while True:
            trial = self._trial(with_patches(model, [patch for own in patches.values() for patch in own]))
            failing = trial.unproved(id for id in ids if id not in patches)
            patches |= {id: list(self._patches_of(id)) for id in failing}
            mended = [self._mend(patch, trial) for own in patches.values() for patch in own]
            if not any(mended):
                return [patch for own in patches.values() for patch in own if patch.weight]

    def _trial(self, model: Model) -> Trial:
        return Trial(replace(model, rounding=self._room), self._required.bound.spec, self._progress)

    def _patches_of(self, id: str) -> Iterator[Patch]:
        boxes, step = self._required.class_boxes(id), 2.0 ** math.floor(math.log2(self._spread / STEPS_IN_A_SPREAD))
        for allowed in dict.fromkeys(box.allowed for box in boxes):
            own = [box.where for box in boxes if box.allowed == allowed]
            yield Patch(id, allowed, disjoint(own, self._required.model.categories), step)

    def _mend(self, patch: Patch, trial: Trial) -> bool:
        """Make the patch heavier unless it is proved to suffice. Each step is longer than the last, so this ends."""
        if patch.undecided == MOST_UNDECIDED:
            return False
        model, translator = trial.bound.model, trial.translator
        self._progress(f"patching {patch.id}" + (f" with a weight of {patch.weight:g}" if patch.weight else ""))

        def queries() -> list[Query]:
            regions = [translator.region(model.predicate_of(box)) for box in patch.boxes]
            forbidden = sorted(set(range(model.rule.count)) - patch.allowed)
            return [
                q for region in regions for given in forbidden for q in translator.decisions(region, (model, given))
            ]

        answer = trial.answer(queries)
        if answer.decided and not answer.point:
            return False
        if answer.point:
            lacking = max(_worst_shortfall(trial, patch, answer.point), 0)
        else:  # more room makes a proof easier
            lacking, patch.undecided = patch.weight * FIRST_ROOM * 2**patch.undecided, patch.undecided + 1
        if patch.weight + lacking < HOPELESS * self._spread:
            patch.weight += patch.step * math.floor((lacking + 2 * self._room) / patch.step + 1)
            patch.step *= 2
        elif model.rule.name == "priority" and 0 not in patch.allowed and not (patch.stands_alone or model.is_stepwise):
            patch.stands_alone, patch.weight = True, patch.step
        else:
            raise self._hopeless(patch)
        return True

    def _hopeless(self, patch: Patch) -> InputError:
        required = self._required
        names = dict.fromkeys(name for expert in required.model.experts for name in expert.linear)
        spans = {name: required.boxes.space.domain[name] for name in names}
        unbounded = [name for name, span in spans.items() if span.high - span.low > 1e300]
        advice = f" Give {listed(unbounded)} a 'min' and a 'max' in [domain]." if unbounded else ""
        return required.error(patch.id, f"no weight is proved to suffice for {patch.id}.{advice}")


def with_patches(model: Model, patches: list[Patch]) -> Model:
    experts, patches = list(model.experts), [patch for patch in patches if patch.weight]
    for patch in patches:
        for index in range(len(experts)):
            column = model.class_of_expert(index) if index < len(model.experts) else _class_of(model, experts[index])
            sign = box_sign(model, column, patch.allowed)
            if sign < 0 or (sign and not patch.stands_alone):
                added = (Box(sign * patch.weight, where) for where in patch.boxes)
                experts[index] = replace(experts[index], boxes=(*experts[index].boxes, *added))
        if patch.stands_alone:
            label = model.classes[max(patch.allowed)] if len(model.classes) > 2 else None
            boxes = tuple(Box(FAR_BELOW + patch.weight, where) for where in patch.boxes)
            experts.append(Expert(model.cutoff - FAR_BELOW, boxes, label=label))
    return replace(model, experts=tuple(experts)) if patches else model


def changes_of(model: Model, patch: Patch) -> Iterator[Change]:
    classes = " or ".join(label_text(model.classes[given]) for given in sorted(patch.allowed))
    what = "a local model that gives" if patch.stands_alone else f"{patch.weight:g} toward"
    return (Change(patch.id, f"added {what} {classes} if {rule_text(model, box)}") for box in patch.boxes)


def _class_of(model: Model, expert: Expert) -> int:
    return 1 if expert.label is None else model.class_index(expert.label)


def _worst_shortfall(trial: Trial, patch: Patch, point: Point) -> float:
    """How far the allowed classes are from being given, at the worst input that a climb from this one finds."""
    bound, model = trial.bound, trial.bound.model

    def badness(cases: np.ndarray) -> np.ndarray:
        rows, found = cases[:, 0], np.full(len(cases), -np.inf)
        counts = np.any([model.inside(box, rows) for box in patch.boxes], axis=0) & bound.admitted(rows)
        found[counts] = shortfalls(model, patch.allowed, rows[counts])
        return found

    return float(badness(worsened(model, bound, model.encode([point]), badness)[None])[0])
