"""From rows to a whole model: the local models of each class, with a spec's additions and a guarantee's threshold.

The classes are in order of cost, and the last one that fires wins. So each class is a problem of two: its own rows
against those of all earlier classes, which are preferred. Rows of later classes that their own local models miss count
with it, because it is nearer to their class than any earlier one is.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from verishape.learn.enforcement import Enforcer
from verishape.learn.local.axes import feature_axes, unused_name
from verishape.learn.local.enforcing import allowed_axes, forbidden_regions, reached, required_experts, widened
from verishape.learn.local.ensemble import SeparatingSearch
from verishape.learn.local.experts import switched_off
from verishape.learn.local.graded import GradedSearch
from verishape.learn.local.guarantee import HeldOut
from verishape.learn.local.options import LocalOptions, Progress
from verishape.learn.local.search import EnsembleSearch
from verishape.learn.training_set import TrainingSet
from verishape.model import Derived, Expert, Model


class Learnt(NamedTuple):
    """The local models of one class."""

    given: int
    search: EnsembleSearch
    experts: list[Expert]


@dataclass(frozen=True, eq=False)
class EnsembleTrainer:
    data: TrainingSet
    options: LocalOptions
    held_out: HeldOut | None  # if there is to be a guarantee
    seed: int
    progress: Progress

    def learn(self, enforcer: Enforcer | None = None) -> list[Learnt]:
        """The local models of each class but the first. Under a spec, they leave the rows in its boxes alone."""
        data = self.data if self.held_out else self.data.merged()
        boxes, taken = enforcer.boxes() if enforcer else [], np.zeros(len(data), bool)
        learnt: list[Learnt] = []
        for given in range(len(data.classes) - 1, 0, -1):
            two = replace(data, labels=(data.labels >= given).astype(int), classes=data.classes[given - 1 : given + 1])
            axes = allowed_axes(enforcer, two, given) if enforcer else feature_axes(two)
            search = (GradedSearch if self.held_out else SeparatingSearch)(
                two, axes, self.options, self.seed, self.progress
            )
            remaining = (data.labels == given) | ((data.labels > given) & ~taken)
            for box in boxes:
                if given not in box.allowed or given == min(box.allowed):
                    remaining &= ~data.inside(box.where)
            learnt.insert(0, Learnt(given, search, search.experts(remaining)))
            taken |= search.fires(learnt[0].experts)
        return learnt

    def attempts(self, enforcer: Enforcer) -> Iterator[Model]:
        """Models to prove in turn, each with more off switches than the one before.

        A guarantee's threshold depends on its held-out rows. Were it to decide which model is taken, those rows would
        have a say in more than the threshold. So there is then only one attempt, which holds at every threshold.
        """
        learnt = self.learn(enforcer)
        if not self.held_out:
            yield self._enforced(learnt, enforcer, sparing=True)
        model = self._enforced(learnt, enforcer, sparing=False)
        while True:
            yield model

    def _enforced(self, learnt: list[Learnt], enforcer: Enforcer, *, sparing: bool) -> Model:
        """If `sparing`, a local model has only the off switches that the prover asks for."""
        boxes, switched, required = enforcer.boxes(), [], {}
        on_scores = not all(pair.on_decision for pair in enforcer.pair_requirements)
        for given, search, experts in learnt:
            regions = forbidden_regions(boxes, given)
            if not sparing and len(learnt) > 1:  # with two classes, the boxes are as wide as that already
                regions = widened(enforcer, regions, given)
            needed = [reached(enforcer, search.model([expert]), regions) if sparing else regions for expert in experts]
            switched.append(Learnt(given, search, list(map(switched_off, experts, needed))))
            required[given] = required_experts(boxes, given, self.data.blank, singly=on_scores and not sparing)
        return self.model(switched, required)

    def model(self, learnt: list[Learnt], required: dict[int, list[Expert]] | None = None) -> Model:
        """The local models of all classes, and after them the experts that a spec requires."""
        classes, derived = self.data.classes, dict[str, Derived]()
        experts: list[Expert] = []
        fixed: list[Expert] = []
        for given, search, own in learnt:
            label = classes[given] if len(classes) > 2 else None
            names = {each.name: _added(each, derived) for each in search.derived(own)}
            experts += [msgspec.structs.replace(_renamed(expert, names), label=label) for expert in own]
            more = (required or {}).get(given) or ([] if own else [Expert(-1.0)])  # every class has a score
            fixed += [msgspec.structs.replace(expert, label=label) for expert in more]
        rule = {"decision": "priority"} if len(classes) > 2 else {}
        model = self.data.model([*experts, *fixed], derived=list(derived.values()), **rule)
        return self.held_out.calibrated(model, len(experts), self.options.margin) if self.held_out else model


def _added(new: Derived, known: dict[str, Derived]) -> str:
    """The name under which a derived feature is now known. Another class may have used its own for something else."""
    name = unused_name(new.name, known) if known.get(new.name, new) != new else new.name
    known[name] = msgspec.structs.replace(new, name=name)
    return name


def _renamed(expert: Expert, names: dict[str, str]) -> Expert:
    if not expert.kernels:
        return expert
    inputs = tuple(names.get(name, name) for name in expert.kernels.inputs)
    return msgspec.structs.replace(expert, kernels=msgspec.structs.replace(expert.kernels, inputs=inputs))
