"""Comparing two models on the same features: their decisions, and their verdicts on a spec."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from verishape import prove
from verishape.errors import InputError
from verishape.files import PathLike
from verishape.model import Condition, Feature, Model, Rows
from verishape.model.model import find_label
from verishape.model.wording import label_text
from verishape.prove import clock
from verishape.prove.differences import Comparison
from verishape.prove.tasks import DEFAULT_TIMEOUT
from verishape.result import Inputs, Result, Run
from verishape.result.diff import Diff, VerdictChange
from verishape.spec import BoundSpec, Spec, bind
from verishape.spec.cautions import spec_warnings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def aligned(old: Model, new: Model) -> tuple[Model, Model]:
    """Both models, with one list of features: in the old one's order, and with the categories of either."""
    names = [{feature.name for feature in model.features} for model in (old, new)]
    if names[0] != names[1]:
        own = [
            f"only the {which} one has {min(mine - theirs)!r}"
            for which, (mine, theirs) in (("old", names), ("new", names[::-1]))
            if mine - theirs
        ]
        hint = " 'verishape import --feature-names' renames an imported model's." if len(own) == 2 else ""
        raise InputError(f"the models need the same features, but {' and '.join(own)}.{hint}")
    if {find_label(label, new.classes) for label in old.classes} != {0, 1}:
        raise InputError(f"the models need the same classes, but have {list(old.classes)} and {list(new.classes)}.")
    features = []
    for mine, theirs in ((feature, new.feature(feature.name)) for feature in old.features):
        if (mine.categories is None) != (theirs.categories is None):
            raise InputError(f"{mine.name!r} is categorical in one model and numeric in the other.")
        categories = mine.categories and tuple(dict.fromkeys(mine.categories + (theirs.categories or ())))
        features.append(Feature(mine.name, categories, mine.required or theirs.required))
    return replace(old, features=tuple(features)), replace(new, features=tuple(features))


def compare(
    old: Model,
    new: Model,
    spec: Spec | PathLike,
    *,
    data: Rows | None = None,
    timeout: float | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> Result:
    """`data` is encoded for the first of the `aligned` models."""
    first, second = aligned(old, new)
    progress("the old model's verdicts")
    before = prove.verify(first, spec, data=data, timeout=timeout)
    progress("the new model's verdicts")
    relabelled = data
    if data is not None and data.labels is not None and second.class_index(first.classes[0]) == 1:
        relabelled = dataclasses.replace(data, labels=1 - data.labels)
    after = prove.verify(second, spec, data=relabelled, timeout=timeout)
    bound, cautions = _known_to_both(bind(spec, first), old, new)
    comparison, start, budget = Comparison(bound, first, second, data), clock.now(), timeout or DEFAULT_TIMEOUT
    if not comparison.has_inputs(budget):
        raise InputError(
            "no input was found that meets the spec's domain and 'assume', so there is nothing to compare."
        )
    progress("changed decisions")
    pairs = zip(before.properties or (), after.properties or (), strict=True)
    diff = Diff(
        old_model=old.digest,
        directions=(comparison.direction(0, budget), comparison.direction(1, budget)),
        verdicts=tuple(VerdictChange(id=a.id, old=a.verdict, new=b.verdict) for a, b in pairs),
    )
    vars(diff)["_draw"] = partial(_draw, bound, second, data)  # beside the record, so that it is never saved
    return Result(
        verdict=diff.verdict,
        inputs=replace(Inputs.of(bound, data), model=new.digest),
        warnings=tuple(dict.fromkeys([*cautions, *spec_warnings(bound, data), *after.warnings])),
        diff=diff,
        run=Run.now({"diff": round(clock.now() - start, 6)}),
    )


def _known_to_both(bound: BoundSpec, old: Model, new: Model) -> tuple[BoundSpec, list[str]]:
    """A model refuses a category that it does not know, so there is no decision to compare."""
    domain, cautions = dict(bound.domain), []
    for feature in bound.model.features:
        allowed = [category for category in feature.categories or () if domain[feature.name].holds(category)]
        known = [c for c in allowed if all(c in (model.feature(feature.name).categories or ()) for model in (old, new))]
        if known != allowed:
            domain[feature.name] = Condition(one_of=tuple(known), or_missing=domain[feature.name].or_missing)
            left_out = ", ".join(label_text(category) for category in allowed if category not in known)
            cautions.append(f"only one model knows {feature.name} = {left_out}, so decisions are not compared there.")
    return dataclasses.replace(bound, domain=domain), cautions


def _draw(bound: BoundSpec, new: Model, data: Rows | None, diff: Diff) -> "Figure":
    from verishape.explore.maps.changes import plot_changes

    return plot_changes(bound, new, data, diff)
