"""Gaps of one condition: stretches between two neighbouring values of a feature.

If the feature had a single mode, a stretch would hold at least as many rows as the poorer of the two equally wide
stretches beside it. Those are its expected rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from verishape.binning import RankedColumn
from verishape.data_coverage.gaps.growth import RIM, Candidate

EVEN_STEPS = 0.75  # with this share of equal steps between values, a feature counts as lying on a grid
Range = tuple[float, float]


@dataclass(frozen=True)
class Stretch(Candidate):
    low: float  # the values on either side of it
    high: float
    reach: float  # the width of the stretches beside it

    def expected_among(self, values: np.ndarray) -> float:
        below = (values >= self.low - self.reach) & (values <= self.low)
        above = (values >= self.high) & (values <= self.high + self.reach)
        return float(min(below.sum(), above.sum()))

    def in_core(self, values: np.ndarray) -> int:
        rim = RIM * self.high - RIM * self.low
        return int(np.count_nonzero((values > self.low + rim) & (values < self.high - rim)))

    def refitted(self, column: RankedColumn, values: np.ndarray) -> Candidate:
        """Its widest part that holds none of another column's values."""
        first, last = np.searchsorted(column.levels, [self.low, self.high])
        level = int(first + np.diff(column.levels[first : last + 1] / 2).argmax())
        where = {column.name: column.between(level, level + 1)}
        return Candidate(where, self.expected_among(values), self.surprise, column.name)


def empty_stretches(column: RankedColumn, *, least: float) -> Iterator[Stretch]:
    """Those with at least so many values on both sides. A repeated value counts once, unless all lie on a grid."""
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
        where, surprise = (
            {column.name: column.between(inside[place], inside[place] + 1)},
            witnesses[place] * math.log(2),
        )
        low, high, reach = map(float, (values[place], values[place + 1], widths[place]))
        yield Stretch(where, float(expected[place]), float(surprise), column.name, low, high, reach)
