"""A spec read against one model: every name resolved, every expression typed."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verishape.errors import InputError, suggestion
from verishape.files import PathLike
from verishape.geometry import Condition, Value, Where
from verishape.model import Feature, Model
from verishape.spec.expressions import MAX_NODES, Reader, category_of
from verishape.spec.file import Spec, load_spec
from verishape.spec.formulas import TRUE, Formula, Not, all_of, holds, walk
from verishape.spec.lines import KeyPath
from verishape.spec.masks import mask
from verishape.spec.schema import Limits, Property

MAX_UNLESS_DEPTH = 20


@dataclass(frozen=True)
class Claim:
    """A property, with its names resolved."""

    prop: Property
    index: int  # its place in the spec
    where: Formula  # as written
    region: Formula  # `where`, less the regions named in `unless`; the domain and `assume` are not in it
    side: int  # `predict` or `toward`, as an index into the model's classes (0 for kinds that have neither)
    label: int | None  # likewise, a rate's `label`

    @property
    def id(self) -> str:
        return self.prop.id

    @property
    def varied(self) -> tuple[str, ...]:
        """The features in which the two points of a counterexample may differ."""
        prop = self.prop
        return (prop.feature,) if prop.feature is not None else tuple(dict.fromkeys(prop.features or prop.radius))


@dataclass(frozen=True, eq=False)
class BoundSpec:
    spec: Spec
    model: Model
    domain: Where  # for every feature, the values that it may take, but for `integers`
    integers: frozenset[str]
    orders: dict[str, tuple[str, ...]]
    facts: tuple[Formula, ...]  # one for each line of `assume`
    claims: tuple[Claim, ...]
    accepted_gaps: tuple[Formula, ...]  # one for each of the document's `coverage.accept`

    @cached_property
    def assume(self) -> Formula:
        return all_of(self.facts)

    @cached_property
    def units(self) -> dict[str, str]:
        return {name: limits.unit for name, limits in self.spec.document.domain.items() if limits.unit}

    def line(self, claim: Claim) -> int:
        return self.spec.line(("property", claim.index))

    def select(self, only: Iterable[str] | None) -> tuple[Claim, ...]:
        """The claims with these ids, in the spec's order; all of them for None."""
        if only is None:
            return self.claims
        wanted, known = [only] if isinstance(only, str) else list(only), [claim.id for claim in self.claims]
        wanted = [part for name in wanted for part in ([name] if name in known else name.split(","))]
        for name in wanted:
            if name not in known:
                raise InputError(f"the spec has no property {name!r}. {suggestion(name, known)}")
        return tuple(claim for claim in self.claims if claim.id in wanted)

    def admits(self, point: Mapping[str, Value]) -> bool:
        """Whether this is an input: it names every feature, and meets the domain and `assume`."""
        if point.keys() != self.domain.keys():
            return False
        for feature in self.model.features:
            value = point[feature.name]
            if isinstance(value, str):
                fits = value in (feature.categories or ())
            else:
                fits = value is None or (feature.categories is None and math.isfinite(value))
                fits = fits and (value is None or feature.name not in self.integers or value % 1 == 0)
            if not (fits and self.domain[feature.name].holds(value)):
                return False
        return holds(self.assume, point)

    def outside_domain(self, name: str, rows: np.ndarray) -> np.ndarray:
        """Which encoded rows have a value of this feature that the domain leaves out."""
        outside = ~self.model.inside({name: self.domain[name]}, rows)
        return outside | (rows[:, self.model.column(name)] % 1 > 0) if name in self.integers else outside

    def admitted(self, rows: np.ndarray) -> np.ndarray:
        """`admits` for encoded rows."""
        inside = self.meeting(self.assume, rows)
        for name in self.domain:
            inside &= ~self.outside_domain(name, rows)
        return inside

    def meeting(self, formula: Formula, rows: np.ndarray) -> np.ndarray:
        return mask(formula, self.model, rows)


def bind(spec: Spec | PathLike, model: Model) -> BoundSpec:
    if not isinstance(spec, Spec | str | os.PathLike):
        raise InputError(f"a spec is a Spec or the path of a spec file, not a {type(spec).__name__}.")
    spec = spec if isinstance(spec, Spec) else load_spec(spec)
    document = spec.document
    domain, orders = {feature.name: Condition() for feature in model.features}, {}
    for name, limits in document.domain.items():
        with _at(spec, ("domain", name)):
            domain[name] = _allowed(model.feature(name), limits)
            if limits.order is not None:
                orders[name] = _order(model.feature(name), limits)
    reader = Reader(model, orders, document.define)
    for name in document.define:
        with _at(spec, ("define", name)):
            reader.check_definition(name)

    def formula(text: str | None, *path: str | int) -> Formula:
        with _at(spec, path):
            return TRUE if text is None else reader.formula(text)

    facts = tuple(formula(text, "assume", i) for i, text in enumerate(document.assume))
    wheres = [formula(prop.where, "property", i, "where") for i, prop in enumerate(spec.properties)]
    regions = _regions(spec, wheres)
    return BoundSpec(
        spec=spec,
        model=model,
        domain=domain,
        integers=frozenset(name for name, limits in document.domain.items() if limits.integer),
        orders=orders,
        facts=facts,
        claims=tuple(_claim(spec, model, orders, i, where, regions[i]) for i, where in enumerate(wheres)),
        accepted_gaps=tuple(
            formula(gap.where, "coverage", "accept", i, "where") for i, gap in enumerate(document.coverage.accept)
        ),
    )


@contextmanager
def _at(spec: Spec, path: KeyPath) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise spec.error(path, str(error)) from None


def _allowed(feature: Feature, limits: Limits) -> Condition:
    if limits.missing and feature.required:
        raise InputError(f"the native model raises an error when {feature.name!r} is missing, so it cannot be.")
    if feature.categories is not None:
        if limits.min is not None or limits.max is not None or limits.integer:
            raise InputError(f"{feature.name!r} is categorical: it takes 'values' and 'order', not a range.")
        values = None if limits.values is None else tuple(category_of(feature, value) for value in limits.values)
        return Condition(one_of=values, or_missing=limits.missing)
    if limits.order is not None or limits.values is not None:
        raise InputError(f"{feature.name!r} is numeric: it takes 'min', 'max' and 'integer', not categories.")
    low, high = None if limits.min == -math.inf else limits.min, None if limits.max == math.inf else limits.max
    allowed = Condition(ge=low, le=high, or_missing=limits.missing)
    if allowed.closed_range()[0] > allowed.closed_range()[1]:
        raise InputError(f"the 'min' of {feature.name!r} is above its 'max'.")
    return allowed


def _order(feature: Feature, limits: Limits) -> tuple[str, ...]:
    order = tuple(category_of(feature, value) for value in limits.order or ())
    if len(set(order)) < len(order):
        raise InputError(f"the 'order' of {feature.name!r} names a category twice.")
    return order


def _regions(spec: Spec, wheres: list[Formula]) -> list[Formula]:
    places = {prop.id: index for index, prop in enumerate(spec.properties)}
    known: dict[int, tuple[Formula, int, int]] = {}  # a region, its links of `unless` and its parts

    def region(index: int, chain: tuple[int, ...]) -> tuple[Formula, int, int]:
        path, unless = ("property", index, "unless"), spec.properties[index].unless
        if index in chain:
            raise spec.error(path, f"'unless' leads from {spec.properties[index].id!r} back to itself.")
        if index not in known and len(chain) <= MAX_UNLESS_DEPTH:
            for name in unless:
                if name not in places:
                    raise spec.error(path, f"'unless' names no property {name!r}. {suggestion(name, places)}")
            others = [region(places[name], (*chain, index)) for name in unless]
            whole = all_of([wheres[index], *(Not(other) for other, _, _ in others)])
            parts = sum(1 for _ in walk(wheres[index])) + sum(1 + size for _, _, size in others)
            known[index] = whole, 1 + max((depth for _, depth, _ in others), default=-1), parts
            if unless and parts > 2 * MAX_NODES:
                raise spec.error(path, f"with those in 'unless', a region may have at most {2 * MAX_NODES:,} parts.")
        if index not in known or known[index][1] > MAX_UNLESS_DEPTH:
            raise spec.error(path, f"a chain of 'unless' may have at most {MAX_UNLESS_DEPTH} links.")
        return known[index]

    return [region(index, ())[0] for index in range(len(wheres))]


def _claim(
    spec: Spec, model: Model, orders: dict[str, tuple[str, ...]], index: int, where: Formula, region: Formula
) -> Claim:
    prop = spec.properties[index]
    classes = {}
    for key in ("predict", "toward", "label"):
        if (label := getattr(prop, key)) is not None:
            with _at(spec, ("property", index, key)):
                classes[key] = model.class_index(label)
    named = [("feature", prop.feature), ("by", prop.by)]
    for key, name in [*named, *(("features", n) for n in prop.features), *(("radius", n) for n in prop.radius)]:
        with _at(spec, ("property", index, key)):
            categorical = name is not None and model.feature(name).categories is not None
            if categorical and key == "feature" and name not in orders:
                raise InputError(f"the categories of {name!r} have no order. Give it 'order = [...]' in [domain].")
            if categorical and key == "radius":
                raise InputError(f"{name!r} is categorical, so it has no distances. Use an 'invariant' property.")
    return Claim(prop, index, where, region, classes.get("predict", classes.get("toward", 0)), classes.get("label"))
