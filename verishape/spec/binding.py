"""A spec read against one model: every name resolved, every expression typed."""

import dataclasses
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from verishape.errors import InputError, suggestion
from verishape.expressions.columns import Columns
from verishape.expressions.formulas import Formula
from verishape.expressions.predicates import TRUE, Not, Predicate, all_of, features_in, holds, walk
from verishape.expressions.reading import MAX_NODES
from verishape.files import PathLike
from verishape.geometry import Condition, Value, ValueSet, Where
from verishape.model import Feature, Model, Rows, decode_point, encode
from verishape.spec.file import Spec, load_spec
from verishape.spec.foreign_names import ignored_features, ignored_names, table_columns
from verishape.spec.kinds import KINDS, Claim
from verishape.spec.kinds.base import KeyProblem, Resolver
from verishape.spec.lines import KeyPath
from verishape.spec.reader import Reader, category_of
from verishape.spec.schema import Limits

MAX_UNLESS_DEPTH = 20


@dataclass(frozen=True, eq=False)
class BoundSpec:
    spec: Spec
    given_model: Model
    model: Model  # the same, with a last feature for each ignored input that a claim speaks of
    ignored: tuple[str, ...]  # the names in `[domain]` that the given model lacks
    domain: Where  # for every feature, the values that it may take, but for `integers`
    integers: frozenset[str]
    orders: dict[str, tuple[str, ...]]
    facts: tuple[Predicate, ...]  # one for each line of `assume`
    claims: tuple[Claim, ...]
    accepted_gaps: tuple[Predicate, ...]  # one for each of the document's `coverage.accept`

    @cached_property
    def assume(self) -> Predicate:
        return all_of(self.facts)

    @cached_property
    def units(self) -> dict[str, str]:
        return {name: limits.unit for name, limits in self.spec.document.domain.items() if limits.unit}

    @cached_property
    def float32(self) -> frozenset[str]:
        """The features that the target holds in single precision."""
        return frozenset(name for name, limits in self.spec.document.domain.items() if limits.float32)

    @cached_property
    def definitions(self) -> dict[str, Formula]:
        """Those names in `[define]` that stand for arithmetic."""
        meanings = {name: self.reader().definition(name) for name in self.spec.document.define}
        return {name: formula for name, formula in meanings.items() if formula is not None}

    def reader(self) -> Reader:
        """What reads an expression about this spec's inputs."""
        return Reader(self.model.features, self.model.formulas, self.orders, self.spec.document.define, self.domain)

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

    def allowed_values(self, name: str) -> ValueSet:
        """The values that the domain gives a feature. A formula may have any."""
        allowed = self.domain.get(name, Condition(or_missing=True))
        return ValueSet.meeting(allowed, self.model.categories.get(name), integer=name in self.integers)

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

    def meeting(self, predicate: Predicate, rows: np.ndarray) -> np.ndarray:
        return self.model.columns(rows).mask(predicate)

    def in_region(self, claim: Claim, data: Rows) -> np.ndarray:
        """Which rows lie in a claim's region. Unlike `claim.region`, this knows the table's other columns."""
        if not claim.table_columns:
            return self.meeting(claim.region, data.values)
        features, values = zip(*(self.column(data, name, claim) for name in claim.table_columns), strict=True)
        positions = self.model.positions | {f.name: len(self.model.features) + i for i, f in enumerate(features)}
        categories = self.model.categories | {f.name: f.categories for f in features if f.categories is not None}
        reader = Reader([*self.model.features, *features], self.model.formulas, self.orders, self.spec.document.define)
        with _at(self.spec, ("property", claim.index, "where")):
            where = reader.predicate(claim.prop.where) if claim.prop.where else TRUE
        return Columns(np.column_stack([data.values, *values]), positions, categories).mask(
            all_of([where, claim.region])
        )

    def column(self, data: Rows, name: str, claim: Claim) -> tuple[Feature, np.ndarray]:
        """A feature's encoded values, or those of another column of the table."""
        if name in self.given_model.positions:
            return self.model.feature(name), data.values[:, self.model.column(name)]
        if name not in data.other_columns:
            hint = suggestion(name, [*self.given_model.positions, *data.other_columns])
            raise self.spec.error(("property", claim.index), f"neither the model nor the table has {name!r}. {hint}")
        return data.other_columns[name]

    def widened(self, data: Rows | None) -> Rows | None:
        """Rows that were read for the given model, with a column for each ignored input. Wide ones stay as they are."""
        if data is None or data.values.shape[1] == len(self.model.features):
            return data
        added = [self._ignored_column(data, feature) for feature in self.model.features[data.values.shape[1] :]]
        return dataclasses.replace(data, values=np.column_stack([data.values, *added]))

    def _ignored_column(self, data: Rows, feature: Feature) -> np.ndarray:
        if feature.name in data.other_columns:
            own, values = data.other_columns[feature.name]
            return encode([feature], [decode_point([own], [value]) for value in values])[:, 0]
        if any(feature.name in features_in(part) for part in (self.assume, *(claim.region for claim in self.claims))):
            raise self.spec.error(("domain", feature.name), f"the spec needs {feature.name!r}, but the table lacks it.")
        allowed = self.allowed_values(feature.name)
        return np.full(len(data), np.clip(0.0, *allowed.ranges[0]) if allowed.ranges else np.nan)  # any value will do


def bind(spec: Spec | PathLike, model: Model) -> BoundSpec:
    if not isinstance(spec, Spec | str | os.PathLike):
        raise InputError(f"a spec is a Spec or the path of a spec file, not a {type(spec).__name__}.")
    spec = spec if isinstance(spec, Spec) else load_spec(spec)
    document, given_model, ignored = spec.document, model, ignored_names(spec, model)
    if added := ignored_features(spec, ignored):
        model = msgspec.structs.replace(model, features=model.features + added)
    domain, orders = {feature.name: Condition() for feature in model.features}, {}
    for name, limits in document.domain.items():
        with _at(spec, ("domain", name)):
            if name in model.positions:
                domain[name] = _allowed(model.feature(name), limits)
                if limits.order is not None:
                    orders[name] = _order(model.feature(name), limits)
            elif name not in ignored and limits != Limits(unit=limits.unit):
                raise InputError(f"{name!r} is a formula, so it has only a 'unit' here. Limit it in 'assume'.")
    of_inputs = Reader(model.features, model.formulas, orders, document.define, domain)
    of_rows = Reader(model.features, model.formulas, orders, document.define)  # which may lie outside the domain
    for name in document.define:
        with _at(spec, ("define", name)):
            of_inputs.definition(name)

    def predicate(text: str | None, *path: str | int, reader: Reader = of_inputs) -> Predicate:
        with _at(spec, path):
            return TRUE if text is None else reader.predicate(text)

    facts = tuple(predicate(text, "assume", i) for i, text in enumerate(document.assume))
    foreign = [table_columns(spec, given_model, prop) for prop in spec.properties]
    wheres = []
    for index, prop in enumerate(spec.properties):
        reader = of_rows if KINDS[prop.kind].COUNTS_ROWS else of_inputs
        wheres.append(predicate(None if foreign[index] else prop.where, "property", index, "where", reader=reader))
    claims = []
    for index, region in enumerate(_regions(spec, wheres, foreign)):
        prop = spec.properties[index]
        try:
            names = Resolver(prop, model, orders)
            claims.append(KINDS[prop.kind].of((prop, index, wheres[index], region, foreign[index]), names))
        except KeyProblem as problem:
            raise spec.error(("property", index, problem.key), str(problem)) from None
    return BoundSpec(
        spec=spec,
        given_model=given_model,
        model=model,
        ignored=ignored,
        domain=domain,
        integers=frozenset(name for name, limits in document.domain.items() if limits.integer and name in domain),
        orders=orders,
        facts=facts,
        claims=tuple(claims),
        accepted_gaps=tuple(
            predicate(gap.where, "coverage", "accept", i, "where") for i, gap in enumerate(document.coverage.accept)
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
        if limits.min is not None or limits.max is not None or limits.integer or limits.float32:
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


def _regions(spec: Spec, wheres: list[Predicate], foreign: list[tuple[str, ...]]) -> list[Predicate]:
    places = {prop.id: index for index, prop in enumerate(spec.properties)}
    known: dict[int, tuple[Predicate, int, int]] = {}  # a region, its links of `unless` and its parts

    def region(index: int, chain: tuple[int, ...]) -> tuple[Predicate, int, int]:
        path, unless = ("property", index, "unless"), spec.properties[index].unless
        if index in chain:
            raise spec.error(path, f"'unless' leads from {spec.properties[index].id!r} back to itself.")
        if index not in known and len(chain) <= MAX_UNLESS_DEPTH:
            for name in unless:
                if name not in places:
                    raise spec.error(path, f"'unless' names no property {name!r}. {suggestion(name, places)}")
                if foreign[places[name]] and spec.properties[places[name]].where:
                    raise spec.error(path, f"'unless' cannot name {name!r}, which needs columns that the model lacks.")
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
