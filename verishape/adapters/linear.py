"""A weighted sum of columns, restated on the raw features.

A column that is a straight line in a raw number becomes a linear term, and what is filled in for a missing value
becomes a box. A column of categories or bins is constant piece by piece, and becomes a small tree, so a binned
scorecard has no linear term at all. Columns stay apart, since the prover argues about rounding addend by
addend.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import numpy as np

from verishape.adapters.columns import Column
from verishape.adapters.features import RawFeature
from verishape.adapters.native import RawScore, WeightedSum
from verishape.adapters.rounding import HEADROOM
from verishape.adapters.steps import MISSING, Curve, Flag, Line, Lookup, Step, marker_set
from verishape.adapters.thresholds import between, codes_where
from verishape.adapters.trees import Branch, Split, Tree
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.geometry.value_sets import EVERY_VALUE
from verishape.numeric.doubles import EPSILON, UNDERFLOW
from verishape.numeric.short import roundest

Pieces = dict[float, ValueSet]  # for each value of a column, the raw values that give it
FLOAT32_EPSILON, FLOAT32_UNDERFLOW = 2.0**-23, 1e-20  # as EPSILON and UNDERFLOW are for doubles


def raw_sum(intercept: float, terms: WeightedSum, columns: Sequence[Column], raw: Sequence[RawFeature]) -> RawScore:
    """The sum as slopes and trees on the raw features, with bounds on the library's rounding."""
    if not np.isfinite([intercept, *terms.sizes]).all():
        raise InputError("the model's weights are not all finite.")
    score, offsets, parts = RawScore(intercept), [intercept], cache(_parts)
    # The sizes of all that the library adds up come to at most `size`, plus `slope_sizes` times those of the inputs.
    size, slope_sizes = abs(intercept), dict[int, float]()
    for column, weight, weight_size in zip(columns, terms.weights.tolist(), terms.sizes.tolist(), strict=False):
        feature, source, reach = raw[column.source], column.source, 0.0
        if not weight_size:
            continue
        if feature.categories is not None:
            pieces = _by_category(feature, column)
        elif column.is_stepwise:
            pieces = _by_number(column, parts(*_first_with_few_results(column)))
        else:
            line = _line_of(column, feature)
            pieces, reach = _off_the_line(column, line)
            slope, earlier = float(Fraction(weight) * line.slope), score.slopes.get(source, 0.0)
            if not slope or np.sign(slope) * earlier < 0:
                raise InputError(f"terms of {feature.name!r} cancel, and their rounding does not. Let it enter once.")
            score.slopes[source] = earlier + slope
            slope_sizes[source] = slope_sizes.get(source, 0.0) + weight_size * float(abs(line.slope))
            offsets.append(float(Fraction(weight) * line.offset))
        size += weight_size * (reach + max(map(abs, pieces)))
        if any(pieces):
            score.trees.append(_tree(source, pieces, weight))
    # In whatever order a sum is made, each operation is off by half a unit of at most the sum of its terms' sizes.
    # A whole unit covers the library's operations and those made here. A step makes at most three.
    operations = terms.additions + 3 * max(len(column.steps) for column in columns) + 4
    unit, underflow = (FLOAT32_EPSILON, FLOAT32_UNDERFLOW) if terms.in_float32 else (EPSILON, UNDERFLOW)
    error = operations * unit * HEADROOM
    score.intercept, score.rounding = math.fsum(offsets), error * size + underflow
    score.relative_rounding = max((error * slope_sizes[s] / abs(score.slopes[s]) for s in slope_sizes), default=0.0)
    return score


def _by_category(feature: RawFeature, column: Column) -> Pieces:
    results = np.nan_to_num(feature.results(column))  # where one is NaN, the library raises
    return {value: codes_where(results == value) for value in np.unique(results).tolist()}


def _by_number(column: Column, parts: list[ValueSet]) -> Pieces:
    """From sets of raw numbers on each of which the column is constant."""
    numbers = np.array([roundest(*part.ranges[0]) if part.ranges else math.nan for part in parts])
    pieces: Pieces = {}
    for part, value in zip(parts, np.nan_to_num(column.apply(numbers)).tolist(), strict=True):
        pieces[value] = pieces[value] | part if value in pieces else part
    return pieces


def _first_with_few_results(column: Column) -> tuple[Column, Step]:
    return next((before, step) for before, step in column.prefixes() if before.then(step).is_stepwise)


def _parts(before: Column, step: Step) -> list[ValueSet]:
    """All raw values, parted into the sets that a step with few results cannot tell apart."""
    match step:
        case Curve():
            sets = before.then(step).preimages([between(number, number) for number in range(step.bins)])
        case Flag():
            sets = before.preimages([marker_set(step.marker)])
        case _:
            assert isinstance(step, Lookup)
            sets = before.preimages([MISSING, *map(marker_set, step.table)])
    rest = EVERY_VALUE
    for values in sets:
        rest -= values
    return [values for values in (*sets, rest) if values]


def _line_of(column: Column, feature: RawFeature) -> Line:
    if column.line is None:
        raise InputError(
            f"{column.bend} on {feature.name!r} before a linear model cannot be imported, as the score is then not "
            "linear in the raw number. Bin the column with a KBinsDiscretizer, or compute it before the pipeline and "
            "write the spec about the result."
        )
    return column.line


def _off_the_line(column: Column, line: Line) -> tuple[Pieces, float]:
    """How far the column lies from its line where a value is filled in, and the size of the numbers behind that."""
    pieces, reach = {0.0: EVERY_VALUE}, line.reach
    for marked in filter(None, dict.fromkeys([MISSING, *(marker_set(fill.marker) for fill in column.fills)])):
        marker = marked.ranges[0][0] if marked.ranges else math.nan
        (value,) = column.apply(np.array([marker])).tolist()
        if not math.isnan(value):  # or else the library raises
            on_line = line.slope * Fraction(marker if marked.ranges else 0)  # a missing value adds nothing
            distance = float(Fraction(value) - on_line - line.offset)
            pieces[0.0] -= marked
            pieces[distance] = pieces.get(distance, marked) | marked
            reach += abs(on_line) + abs(Fraction(value))
    return pieces, float(reach)


def _tree(column: int, pieces: Pieces, weight: float) -> Tree:
    """A tree with a leaf for each piece."""
    *leading, last = pieces
    nodes: list[Branch | float] = []
    for value in leading:
        nodes += [Branch(Split(column, pieces[value]), len(nodes) + 1, len(nodes) + 2), weight * value + 0.0]
    return Tree.of([*nodes, weight * last + 0.0])
