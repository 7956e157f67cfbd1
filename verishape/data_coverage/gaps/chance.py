"""How unlikely an empty box is. Surprise is minus the natural logarithm of a probability."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from verishape.binning import RankedColumn

FALSE_ALARMS = 0.003  # the chance, for each number of conditions, that independent features show a surprising gap
EVEN_STEPS = 0.75  # with this share of equal steps between values, a feature counts as lying on a grid


def surprise(total: int, first: int, second: int) -> float:
    """That two random sets of rows, of these sizes, have no row in common."""
    kept = math.lgamma(total - first + 1) + math.lgamma(total - second + 1)
    return math.lgamma(total + 1) + math.lgamma(total - first - second + 1) - kept


def chance_level(columns: Sequence[RankedColumn], features: int) -> float:
    """The surprise that chance would rarely reach in any box like this one, among so many features."""
    total = len(columns[0].codes)
    numeric = [column.variety for column in columns if column.categories is None]
    subsets = sum(column.variety for column in columns if column.categories is not None) * math.log(2)
    ranges = sum(math.log(variety * (variety + 1) / 2) for variety in numeric)
    # Each further continuous feature multiplies the large maximal empty boxes by their size (some 20 rows) and shapes.
    among_points = math.log(total) + (len(numeric) - 1) * math.log(20 * math.log(total))
    return (
        math.log(math.comb(features, len(columns)) / FALSE_ALARMS) + subsets + min(ranges, among_points * bool(numeric))
    )


def empty_bands(column: RankedColumn, *, least: float) -> Iterator[tuple[int, float, float]]:
    """Stretches of one feature between two values: the lower one's level, the expected rows and the surprise.

    If the feature had a single mode, a stretch would hold at least the rows of the poorer of its equally wide
    neighbours. Repeated values count once towards the surprise, unless all values lie on a grid.
    """
    inside = np.flatnonzero(column.permitted[:-1])
    if column.categories is not None or len(inside) < 4:
        return
    values, rows_before = column.levels[inside], np.append(0, np.cumsum(column.counts[inside]))
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(values)
        on_grid = np.isclose(steps, steps.min(), rtol=1e-6, atol=0).mean() >= EVEN_STEPS
        widths = steps - 1.5 * steps.min() if on_grid else steps
        upper = np.arange(1, len(values))
        first = np.minimum(np.searchsorted(values, values[:-1] - widths), upper)
        stop = np.maximum(np.searchsorted(values, values[1:] + widths, side="right"), upper)
    expected = np.minimum(rows_before[upper] - rows_before[first], rows_before[stop] - rows_before[upper])
    witnesses = expected if on_grid else np.minimum(upper - first, stop - upper) - 1
    for place in np.flatnonzero(witnesses >= least):
        yield int(inside[place]), float(expected[place]), float(witnesses[place]) * math.log(2)
