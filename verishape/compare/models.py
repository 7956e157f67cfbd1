"""Comparing two models on the same features: their decisions, and their verdicts on a spec."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from verishape import prove
from verishape.compare.regions import Comparison
from verishape.errors import InputError
from verishape.files import PathLike
from verishape.geometry import Condition, Where
from verishape.model import NO_LABEL, Feature, Model, Rows
from verishape.model.model import find_label
from verishape.model.wording import label_text
from verishape.prove.tasks import DEFAULT_TIMEOUT
from verishape.result import Inputs, Result, Run
from verishape.result.diff import Diff, VerdictChange
from verishape.result.sources import Sources
from verishape.spec import BoundSpec, Spec, bind
from verishape.spec.warnings import spec_warnings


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
    whole = bind(spec, first)
    before = prove.verify(first, _known_to(whole, old), data=_rows_known_to(first, data, old), timeout=timeout)
    progress("the new model's verdicts")
    rows = _rows_known_to(first, data, new)
    if rows is not None and rows.labels is not None and second.class_index(first.classes[0]) == 1:
        rows = dataclasses.replace(rows, labels=np.where(rows.labelled, 1 - rows.labels, NO_LABEL))
    after = prove.verify(second, _known_to(bind(spec, second), new), data=rows, timeout=timeout)
    bound, shared = _known_to(whole, old, new), _rows_known_to(first, data, old, new)
    comparison, start, budget = Comparison(bound, first, second, shared), time.monotonic(), timeout or DEFAULT_TIMEOUT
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
    return Result(
        verdict=diff.verdict,
        inputs=replace(Inputs.of(bound, data), model=new.digest),
        warnings=tuple(dict.fromkeys([*_left_out(whole, bound), *spec_warnings(bound, data), *after.warnings])),
        diff=diff.with_sources(Sources(bound, shared, new_model=second)),
        run=Run.now({"diff": round(time.monotonic() - start, 6)}),
    )


def _known_to(bound: BoundSpec, *models: Model) -> BoundSpec:
    """A model refuses a category that it does not know, so it has no decision there."""
    domain = dict(bound.domain)
    for name, known in _known_categories(bound.model, models).items():
        allowed = tuple(filter(domain[name].holds, known.one_of or ()))
        domain[name] = Condition(one_of=allowed, or_missing=domain[name].or_missing)
    return dataclasses.replace(bound, domain=domain)


def _rows_known_to(reader: Model, data: Rows | None, *models: Model) -> Rows | None:
    if data is None:
        return None
    return data.take(reader.inside(_known_categories(reader, models), data.values))


def _known_categories(reader: Model, models: Sequence[Model]) -> Where:
    """Conditions on those of the reader's features that have a category which one of the models lacks."""
    where = {}
    for name, categories in ((feature.name, feature.categories or ()) for feature in reader.features):
        known = set(categories).intersection(*(model.feature(name).categories or () for model in models))
        if len(known) < len(categories):
            where[name] = Condition(one_of=tuple(c for c in categories if c in known), or_missing=True)
    return where


def _left_out(whole: BoundSpec, shared: BoundSpec) -> Iterator[str]:
    for name, categories in ((feature.name, feature.categories or ()) for feature in whole.model.features):
        if lost := [c for c in categories if whole.domain[name].holds(c) and not shared.domain[name].holds(c)]:
            left_out = ", ".join(map(label_text, lost))
            yield f"only one model knows {name} = {left_out}, so decisions are not compared there."
