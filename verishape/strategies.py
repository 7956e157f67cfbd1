"""Hypothesis strategies for your own `@given` tests.

Each builds its inputs instead of filtering them, so a narrow region is as easy as a wide one. An input is a dict from
every feature to a number, a category or None, and always meets the spec's domain and `assume`. Inputs shrink towards
round numbers, and stay what they are meant to be while they do.

`model` is a Model, its file or a fitted estimator. `where` is an expression of the spec's language, and `within` the id
of a property whose region is meant. With `data`, some inputs start from its rows.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from hypothesis.strategies import SearchStrategy, integers

from verishape.adapters import as_model
from verishape.data_coverage.gaps import find_gaps
from verishape.errors import InputError
from verishape.expressions.predicates import Predicate, all_of
from verishape.falsify.cases import Cases, Neighbours, Pairs, RisingPairs
from verishape.falsify.crossings import Boundary, Faces
from verishape.falsify.landmarks import Landmarks
from verishape.falsify.region import Region, in_any
from verishape.falsify.runner import GAPS_TRIED
from verishape.falsify.shrinking import Shrinker
from verishape.files import PathLike
from verishape.geometry import Point
from verishape.model import Rows, decode_point
from verishape.spec import Spec, bind
from verishape.tables import load_rows

__all__ = ["boundary_inputs", "face_inputs", "gap_inputs", "inputs", "invariant_pairs", "monotone_pairs", "neighbours"]

_Spec = Spec | PathLike | None
_Pair = tuple[Point, Point]


@np.errstate(all="ignore")
def inputs(
    model: Any, spec: _Spec = None, *, where: str | None = None, within: str | None = None, data: Any = None
) -> SearchStrategy[Point]:
    """Inputs of a region, drawn to its edges and to the model's boxes and kernels."""
    return _points(Cases(Region(*_scope(model, spec, where, within, data))), "input")


@np.errstate(all="ignore")
def gap_inputs(
    model: Any, spec: _Spec = None, *, data: Any, where: str | None = None, within: str | None = None
) -> SearchStrategy[Point]:
    """Inputs in the most surprising of the boxes that hold no row of the data."""
    landmarks, formula = _scope(model, spec, where, within, data)
    holes = find_gaps(landmarks.bound, Rows(landmarks.rows)) if len(landmarks.rows) else []
    gaps = in_any(hole.where for hole in ([hole for hole in holes if hole.surprising] or holes)[:GAPS_TRIED])
    return _points(Cases(Region(landmarks, all_of([formula, gaps]))), "input in a gap of the data")


@np.errstate(all="ignore")
def face_inputs(
    model: Any, spec: _Spec = None, *, where: str | None = None, within: str | None = None, data: Any = None
) -> SearchStrategy[Point]:
    """Inputs on a face of one of the model's boxes: the last value inside it, or the first outside."""
    return _points(Faces(Region(*_scope(model, spec, where, within, data))), "input on the face of a box")


@np.errstate(all="ignore")
def boundary_inputs(
    model: Any, spec: _Spec = None, *, where: str | None = None, within: str | None = None, data: Any = None
) -> SearchStrategy[Point]:
    """Inputs of either class whose decision changes if one feature moves by a hair, or to another category."""
    return _points(Boundary(Region(*_scope(model, spec, where, within, data))), "input on the decision boundary")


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
    landmarks, formula = _scope(model, spec, where, within, data)
    if landmarks.model.feature(feature).categories is not None and feature not in landmarks.bound.orders:
        raise InputError(f"the categories of {feature!r} have no order. Give it 'order = [...]' in [domain].")
    return _pairs(RisingPairs(landmarks, formula, feature))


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
    return _pairs(Pairs(Region(*_scope(model, spec, where, within, data)), names))


@np.errstate(all="ignore")
def neighbours(
    model: Any,
    spec: _Spec = None,
    *,
    data: Any,
    radius: Mapping[str, float],
    where: str | None = None,
    within: str | None = None,
) -> SearchStrategy[_Pair]:
    """A data row of the region, and an input that is at most `radius[feature]` away from it in those features."""
    landmarks, formula = _scope(model, spec, where, within, data)
    bound, rows = landmarks.bound, landmarks.rows
    if not radius:
        raise InputError("'radius' must name at least one feature.")
    for name, distance in radius.items():
        if bound.model.feature(name).categories is not None:
            raise InputError(f"{name!r} is categorical, so it has no distances. Use invariant_pairs.")
        if not 0 <= distance < math.inf:
            raise InputError(f"the radius of {name!r} must be finite, and 0 or more.")
    return _pairs(Neighbours(landmarks, rows[bound.admitted(rows) & bound.meeting(formula, rows)], radius), "data row")


def _scope(model: Any, spec: _Spec, where: str | None, within: str | None, data: Any) -> tuple[Landmarks, Predicate]:
    bound = bind(Spec() if spec is None else spec, as_model(model))
    parts = [claim.region for claim in bound.select([] if within is None else [within])]
    if where is not None:
        parts.append(bound.reader().predicate(where))
    return Landmarks(bound, None if data is None else load_rows(bound.model, data)), all_of(parts)


def _cases(source: Cases, what: str) -> SearchStrategy[tuple[Point, ...]]:
    if not len(source.reserve):
        raise InputError(f"found no {what} in this region, within the domain and 'assume'.")
    features = source.region.model.features
    return Shrinker(source).anywhere().map(lambda case: tuple(decode_point(features, row) for row in case))


def _points(source: Cases, what: str) -> SearchStrategy[Point]:
    cases = _cases(source, what)
    return integers(0, source.reserve.shape[1] - 1).flatmap(lambda index: cases.map(lambda points: points[index]))


def _pairs(source: Cases, what: str = "such pair of inputs") -> SearchStrategy[_Pair]:
    return _cases(source, what).map(lambda points: (points[0], points[1]))
