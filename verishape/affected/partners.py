"""Where a row's partners may lie: the inputs with which a claim speaks of it as a pair."""

from collections.abc import Mapping
from fractions import Fraction
from typing import assert_never

import numpy as np

from verishape.affected.cells import Cells, Coding
from verishape.affected.ranges import Ranges
from verishape.claims.space import Space
from verishape.expressions.predicates import Holds, Predicate, all_of, conjuncts, features_in
from verishape.numeric.doubles import double_above, double_below
from verishape.spec import BoundSpec
from verishape.spec.distances import Distance
from verishape.spec.kinds import ClassClaim, InputClaim, InvariantClaim, MonotoneClaim, RobustClaim, ScoreClaim


def partner_cells(space: Space, coding: Coding, claim: InputClaim, rows: np.ndarray) -> Cells:
    """Cells that hold all the partners of these encoded rows, and only partners but for `partner_conditions`."""
    table, varied, places = coding.for_space(rows), claim.varied, np.arange(len(rows))
    domain = np.array([space.domain[name][:3] for name in varied], float).reshape(len(varied), 3)
    low, high, missing = (np.tile(part, (len(rows), 1)) for part in domain.T)
    whole = Cells(coding, table, varied, places, Ranges(low, high, missing > 0))
    match claim:
        case ScoreClaim():
            cells = whole
        case ClassClaim() | RobustClaim():
            cells = _within(whole, claim.radius)
        case InvariantClaim():
            cells = _within(whole, claim.within)
        case MonotoneClaim():
            cells = _above_and_below(whole, None if claim.ranks is None else len(claim.ranks))
        case _:
            assert_never(claim)
    low, high, missing = cells.spans
    integer = np.array([space.domain[name].integer for name in varied], bool)
    low, high = np.where(integer, np.ceil(low), low), np.where(integer, np.floor(high), high)
    spans = Ranges(np.where(low <= high, low, np.inf), np.where(low <= high, high, -np.inf), missing)
    return cells.with_spans(spans, cells.row).take((spans.has_values | missing).all(axis=1))


def partner_conditions(bound: BoundSpec, claim: InputClaim) -> Predicate:
    """What else a partner must meet. It shares the rest with its row, which meets all of it."""
    categories = [Holds(name, bound.domain[name]) for name in claim.varied if bound.domain[name].one_of is not None]
    parts = all_of([*categories, bound.assume, *([claim.region] if claim.second_in_region else [])])
    return all_of(part for part in conjuncts(parts) if not set(claim.varied).isdisjoint(features_in(part)))


def partner_comes_first(claim: InputClaim, cells: Cells) -> np.ndarray:
    """For each cell, whether its row is the second input of a pair."""
    if not claim.ORDERED:
        return np.zeros(len(cells), bool)
    return cells.spans.high[:, 0] < cells.own_values[:, 0]


def _within(cells: Cells, distances: Mapping[str, Distance]) -> Cells:
    low, high, missing = (part.copy() for part in cells.spans)
    for name, distance in distances.items():
        axis = cells.varied.index(name)
        own = cells.own_values[:, axis]
        values, which = np.unique(own, return_inverse=True)
        ends = np.array([_ends(value, distance) for value in values.tolist()]).reshape(-1, 2)[which]
        low[:, axis], high[:, axis] = np.maximum(low[:, axis], ends[:, 0]), np.minimum(high[:, axis], ends[:, 1])
        missing[:, axis] = np.isnan(own)
    return cells.with_spans(Ranges(low, high, missing), cells.row)


def _ends(value: float, distance: Distance) -> tuple[float, float]:
    if np.isnan(value):
        return np.inf, -np.inf
    return double_above(Fraction(value) - distance.reach(value)), double_below(Fraction(value) + distance.reach(value))


def _above_and_below(cells: Cells, ranked: int | None) -> Cells:
    """Of categories, only the first so many have an order."""
    last = np.inf if ranked is None else ranked - 1
    cells = cells.take(cells.own_values[:, 0] <= last)
    own, low, high = cells.own_values, cells.spans.low, np.minimum(cells.spans.high, last)
    lows, highs = np.vstack([np.nextafter(own, np.inf), low]), np.vstack([high, np.nextafter(own, -np.inf)])
    return cells.with_spans(Ranges(lows, highs, np.zeros(lows.shape, bool)), np.tile(cells.row, 2))
