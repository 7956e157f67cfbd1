"""Hypothesis strategies for your own `@given` tests.

Each builds its inputs instead of filtering them, so a narrow region is as easy as a wide one. An input is a dict from
every feature to a number, a category or None, and always meets the spec's domain and `assume`. Inputs shrink towards
round numbers, and stay what they are meant to be while they do.

`model` is a Model, its file or a fitted estimator. `where` is an expression of the spec's language, and `within` the id
of a property whose region is meant. With `data`, some inputs start from its rows.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy

from verishape.adapters import as_model
from verishape.data_coverage.gaps import find_gaps
from verishape.errors import InputError
from verishape.expressions.predicates import all_of, any_of
from verishape.falsify.boundaries import BoxFaces, DecisionBoundary
from verishape.falsify.cases import Cases, Neighbours, Pairs, RisingPairs
from verishape.falsify.examples import examples
from verishape.falsify.region import Region
from verishape.falsify.runner import GAPS_TRIED
from verishape.falsify.sampling import Sampler
from verishape.falsify.violations import points_of
from verishape.files import PathLike
from verishape.geometry import Point
from verishape.model import Feature, Rows
from verishape.spec import Spec, bind
from verishape.spec.distances import Distance
from verishape.tables import load_rows

__all__ = ["boundary_inputs", "face_inputs", "gap_inputs", "inputs", "invariant_pairs", "monotone_pairs", "neighbours"]

_Spec = Spec | PathLike | None
_Pair = tuple[Point, Point]


@np.errstate(all="ignore")
def inputs(
    model: Any, spec: _Spec = None, *, where: str | None = None, within: str | None = None, data: Any = None
) -> SearchStrategy[Point]:
    """Inputs of a region, drawn to its edges and to the model's boxes and kernels."""
    return _points(Cases(_region(model, spec, where, within, data)), "input")


@np.errstate(all="ignore")
def gap_inputs(
    model: Any, spec: _Spec = None, *, data: Any, where: str | None = None, within: str | None = None
) -> SearchStrategy[Point]:
    """Inputs in the most surprising of the boxes that hold no row of the data."""
    region = _region(model, spec, where, within, data)
    holes = find_gaps(region.sampler.bound, Rows(region.sampler.rows)) if len(region.sampler.rows) else []
    chosen = ([hole for hole in holes if hole.confirmed] or holes)[:GAPS_TRIED]
    in_a_gap = any_of(region.model.predicate_of(hole.where) for hole in chosen)
    return _points(Cases(region.within(in_a_gap)), "input in a gap of the data")


@np.errstate(all="ignore")
def face_inputs(
    model: Any, spec: _Spec = None, *, where: str | None = None, within: str | None = None, data: Any = None
) -> SearchStrategy[Point]:
    """Inputs on a face of one of the model's boxes: the last value inside it, or the first outside."""
    return _points(BoxFaces(_region(model, spec, where, within, data)), "input on the face of a box")


@np.errstate(all="ignore")
def boundary_inputs(
    model: Any, spec: _Spec = None, *, where: str | None = None, within: str | None = None, data: Any = None
) -> SearchStrategy[Point]:
    """Inputs of any class whose decision changes if one feature moves by a hair, or to another category."""
    return _points(DecisionBoundary(_region(model, spec, where, within, data)), "input on the decision boundary")


@np.errstate(all="ignore")
def monotone_pairs(
    model: Any,
    spec: _Spec = None,
    *,
    feature: str,
    where: str | None = None,
    within: str | None = None,
    data: Any = None,
) -> SearchStrategy[_Pair]:
    """Two inputs that differ only in this feature, the smaller value first."""
    region = _region(model, spec, where, within, data)
    if region.model.feature(feature).categories is not None and feature not in region.sampler.bound.orders:
        raise InputError(f"the categories of {feature!r} have no order. Give it 'order = [...]' in [domain].")
    return _pairs(RisingPairs(region, feature))


@np.errstate(all="ignore")
def invariant_pairs(
    model: Any,
    spec: _Spec = None,
    *,
    features: Sequence[str],
    where: str | None = None,
    within: str | None = None,
    data: Any = None,
) -> SearchStrategy[_Pair]:
    """Two distinct inputs that differ only in these features."""
    names = [features] if isinstance(features, str) else list(dict.fromkeys(features))
    if not names:
        raise InputError("'features' must name at least one feature.")
    return _pairs(Pairs(_region(model, spec, where, within, data), names))


@np.errstate(all="ignore")
def neighbours(
    model: Any,
    spec: _Spec = None,
    *,
    data: Any,
    radius: Mapping[str, float | str],
    where: str | None = None,
    within: str | None = None,
) -> SearchStrategy[_Pair]:
    """A data row of the region, and an input that is at most `radius[feature]` away from it in those features.

    A radius is a number, or a share of the row's own value such as "5%".
    """
    region = _region(model, spec, where, within, data)
    bound, rows = region.sampler.bound, region.sampler.rows
    if not radius:
        raise InputError("'radius' must name at least one feature.")
    distances = {name: _distance(region.model.feature(name), written) for name, written in radius.items()}
    inside = bound.admitted(rows) & bound.meeting(region.predicate, rows)
    return _pairs(Neighbours(region.sampler, rows[inside], region.rng, distances), "data row")


def _distance(feature: Feature, written: float | str) -> Distance:
    if feature.categories is not None:
        raise InputError(f"{feature.name!r} is categorical, so it has no distances. Use invariant_pairs.")
    if not (distance := Distance.of(written if isinstance(written, str) else float(written))):
        raise InputError(f'the radius of {feature.name!r} must be finite, and 0 or more, or a share such as "5%".')
    return distance


def _region(model: Any, spec: _Spec, where: str | None, within: str | None, data: Any) -> Region:
    bound = bind(Spec() if spec is None else spec, as_model(model))
    parts = [claim.region for claim in bound.select([] if within is None else [within])]
    if where is not None:
        parts.append(bound.reader().predicate(where))
    rows = None if data is None else bound.widened(load_rows(bound.given_model, data))
    return Region(Sampler(bound, rows), all_of(parts), np.random.default_rng(0))


def _cases(cases: Cases, what: str) -> SearchStrategy[tuple[Point, ...]]:
    if not len(cases.starts):
        raise InputError(f"found no {what} in this region, within the domain and 'assume'.")
    return examples(cases, cases.starts).map(lambda case: points_of(cases.model, cases.inputs(case[None])[0]))


def _points(cases: Cases, what: str) -> SearchStrategy[Point]:
    return _cases(cases, what).map(lambda points: points[0])


def _pairs(cases: Cases, what: str = "such pair of inputs") -> SearchStrategy[_Pair]:
    return _cases(cases, what).map(lambda points: (points[0], points[1]))
