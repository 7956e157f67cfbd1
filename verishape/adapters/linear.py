"""A weighted sum of columns, restated on the raw features.

Columns that are straight lines in a raw number merge into one linear term for it. All else that a feature adds is
constant piece by piece: its categories, its bins, or what is filled in for a missing value. That becomes a tree with a
leaf for each piece, so a binned scorecard has no linear term at all.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from verishape.adapters.columns import Column
from verishape.adapters.features import RawFeature
from verishape.adapters.native import RawScore, WeightedSum
from verishape.adapters.rounding import HEADROOM
from verishape.adapters.steps import MISSING, Curve, Flag, Lookup, marker_set
from verishape.adapters.thresholds import between
from verishape.adapters.trees import Branch, Split, Tree
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.geometry.value_sets import EVERY_VALUE
from verishape.numeric.doubles import EPSILON, UNDERFLOW
from verishape.numeric.short import roundest


class Addend(NamedTuple):
    column: Column
    weight: float
    size: float  # at least the weight's, and more if the library adds up the weight from parts


class _Share(NamedTuple):
    """What one raw feature adds: `slope * x + offset`, and the weight of the piece that it is in."""

    pieces: list[tuple[ValueSet, float]]
    size: float  # of all that the library adds up for it, but for `slope_size * |x|`
    slope: float = 0.0
    offset: float = 0.0
    slope_size: float = 0.0


def raw_sum(intercept: float, terms: WeightedSum, columns: Sequence[Column], raw: Sequence[RawFeature]) -> RawScore:
    if not np.isfinite([intercept, *terms.sizes]).all():
        raise InputError("the model's weights are not all finite.")
    addends = defaultdict(list)
    for column, weight, size in zip(columns, terms.weights.tolist(), terms.sizes.tolist(), strict=False):
        if size:
            addends[column.source].append(Addend(column, weight, size))
    shares = {
        source: _of_number(raw[source].name, own)
        if raw[source].categories is None
        else _of_categories(raw[source], own)
        for source, own in sorted(addends.items())
    }
    # In whatever order a sum is made, each operation is off by half a unit of at most the sum of its terms' sizes.
    # A whole unit covers the library's operations and those made here. A step makes at most three.
    operations = terms.additions + 3 * max(len(column.steps) for column in columns) + 4
    error = operations * EPSILON * HEADROOM
    total = RawScore(math.fsum([intercept, *(share.offset for share in shares.values())]))
    total.rounding = error * (abs(intercept) + sum(share.size for share in shares.values())) + UNDERFLOW
    for source, share in shares.items():
        if share.slope_size and not share.slope:
            raise InputError(
                f"the terms of {raw[source].name!r} cancel, and nothing bounds what their rounding leaves."
            )
        if share.slope:
            total.slopes[source] = share.slope
            total.relative_rounding = max(total.relative_rounding, error * share.slope_size / abs(share.slope))
        if any(weight for _, weight in share.pieces):
            total.trees.append(_tree(source, share.pieces))
    return total


def _of_categories(feature: RawFeature, addends: list[Addend]) -> _Share:
    weights, sizes = np.zeros((2, len(feature.cells) + 1))
    for column, weight, size in addends:
        results = np.nan_to_num(feature.results(column))  # where one is NaN, the library raises
        weights += weight * results
        sizes += size * np.abs(results)
    sets = [*(ValueSet.of_codes([code], missing=False) for code in range(len(feature.cells))), MISSING]
    return _Share(list(zip(sets, weights.tolist(), strict=True)), float(sizes.max()))


def _of_number(name: str, addends: list[Addend]) -> _Share:
    stepwise = [addend for addend in addends if addend.column.is_stepwise]
    straight = [addend for addend in addends if not addend.column.is_stepwise]
    slope, offset, slope_size, reach = Fraction(0), Fraction(0), 0.0, 0.0
    for column, weight, size in straight:
        if (line := column.line) is None:
            raise InputError(
                f"{column.bend} on {name!r} before a linear model cannot be imported, as the score is then not linear "
                "in the raw number. Bin the column with a KBinsDiscretizer, or compute it before the pipeline and "
                "write the spec about the result."
            )
        slope, offset = slope + Fraction(weight) * line.slope, offset + Fraction(weight) * line.offset
        slope_size, reach = slope_size + size * float(abs(line.slope)), reach + size * float(line.reach)
    # At these single values a straight column is filled in, and leaves its line.
    filled = [MISSING, *(marker_set(fill.marker) for addend in straight for fill in addend.column.fills)]
    pieces = _partition([*filled, *_constant_sets(stepwise)])
    values = np.array([roundest(*piece.ranges[0]) if piece.ranges else math.nan for piece in pieces])
    is_filled = np.array([piece in filled for piece in pieces])
    weights, sizes = np.zeros((2, len(pieces)))
    for column, weight, size in addends:
        results = np.where(is_filled | column.is_stepwise, column.apply(values), 0.0)
        weights += weight * results
        sizes += size * np.abs(results)
    on_line = np.where(is_filled, np.nan_to_num(values), 0.0)
    weights -= float(slope) * on_line + float(offset) * is_filled
    size = reach + float(np.nan_to_num(sizes + slope_size * np.abs(on_line)).max())
    weighted = list(zip(pieces, np.nan_to_num(weights).tolist(), strict=True))  # where one is NaN, the library raises
    return _Share(weighted, size, float(slope), float(offset), slope_size)


def _constant_sets(stepwise: list[Addend]) -> list[ValueSet]:
    """Sets of raw numbers that part them into pieces on which these columns are constant."""
    first_steps = dict.fromkeys(
        next((before, step) for before, step in addend.column.prefixes() if before.then(step).is_stepwise)
        for addend in stepwise
    )
    sets = []
    for before, step in first_steps:
        match step:
            case Curve():
                sets += before.then(step).preimages([between(number, number) for number in range(step.bins)])
            case Flag():
                sets += before.preimages([marker_set(step.marker)])
            case Lookup():
                sets += before.preimages([MISSING, *map(marker_set, step.table)])
    return sets


def _partition(sets: list[ValueSet]) -> list[ValueSet]:
    """The largest sets of values that none of these sets cuts."""
    pieces = [EVERY_VALUE]
    for values in dict.fromkeys(sets):
        pieces = [part for piece in pieces for part in (piece & values, piece - values) if part]
    return sorted(pieces, key=lambda piece: (not piece.ranges, piece.ranges))


def _tree(column: int, pieces: list[tuple[ValueSet, float]]) -> Tree:
    """A tree with a leaf for each distinct weight."""
    by_weight: dict[float, ValueSet] = {}
    for values, weight in pieces:
        by_weight[weight] = by_weight[weight] | values if weight in by_weight else values
    *leading, last = by_weight
    nodes: list[Branch | float] = []
    for weight in leading:
        nodes += [Branch(Split(column, by_weight[weight]), len(nodes) + 1, len(nodes) + 2), weight]
    return Tree.of([*nodes, last])
