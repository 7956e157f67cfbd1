"""Where the readings of a cell's inputs may lie, given a class property's `radius`."""

import heapq
import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from verishape.claims.intervals import enclose, slope_along, truth_over
from verishape.claims.space import Space
from verishape.expressions.formulas import Formula, names_in
from verishape.expressions.predicates import Predicate
from verishape.geometry import Cell, Span
from verishape.numeric.doubles import LARGEST, double_above, double_below, next_double
from verishape.numeric.short import places_for, roundest, to_places
from verishape.spec.distances import Distance

SPLITS = 200
SLACK = 2.0**-48  # the share of its size by which an end may move outwards, to reach a short number


def widened(cell: Cell, radius: Mapping[str, Distance], domain: Cell) -> Cell:
    """The cell with each feature's span wider by its distance."""
    return cell | {name: _widened(cell[name], distance, domain[name]) for name, distance in radius.items()}


def _widened(span: Span, distance: Distance, whole: Span) -> Span:
    if not span.has_values:
        return span
    low, high = _lowest(span.low, span.high, distance), -_lowest(-span.high, -span.low, distance)
    return whole.clipped(low, high, span.missing)


def _lowest(low: float, high: float, distance: Distance) -> float:
    """A double at or below every reading of a value from `low` to `high`, which makes a short bound."""
    exact = min(Fraction(end) - distance.reach(end) for end in (low, high))
    if not -LARGEST / 2 < exact < LARGEST / 2:
        return -LARGEST
    least = double_above(exact)
    slack = SLACK * max(abs(low), abs(least))
    short = roundest(double_below(exact - Fraction(slack)), least)
    return least if short == least else next_double(short)


def greatest_change(formula: Formula, cell: Cell, radius: Mapping[str, Distance], domain: Cell) -> Fraction | float:
    """A bound on how far a formula moves from an input of the cell to a reading, by its steepest slopes."""
    total, readings = Fraction(0), widened(cell, radius, domain)
    for name in radius.keys() & names_in(formula):
        if (found := slope_along(name, formula, readings)) is None or math.inf in map(abs, found[1]):
            return math.inf
        steepest = max(abs(Fraction(slope)) for slope in found[1])
        total += steepest * radius[name].reach(max(-cell[name].low, cell[name].high))
    return total


@dataclass(frozen=True)
class ReadingSearch:
    """Bounds a formula over the readings of a region's inputs, by splitting the cell that allows the most."""

    formula: Formula
    region: Predicate
    radius: Mapping[str, Distance]
    space: Space

    def greatest(self, cell: Cell, limit: Fraction, sign: int) -> float:
        """A short number that `sign * formula` passes at no reading, given that it passes `limit` at no input."""
        waiting, names = [(-self._bound(cell, limit, sign), 0, cell)], names_in(self.formula)
        lengths = {name: cell[name].high / 2 - cell[name].low / 2 or 1.0 for name in names}
        for number in range(1, 2 * SPLITS, 2):
            top = waiting[0][2]
            name = max(names, key=lambda name: (top[name].high / 2 - top[name].low / 2) / lengths[name])
            halves = [top | {name: half} for half in top[name].present().split(top[name].low / 2 + top[name].high / 2)]
            halves = [h for h in halves if h[name].has_values and truth_over(self.region, self.space, h) is not False]
            if halves or len(waiting) > 1:
                heapq.heappop(waiting)
            for offset, half in enumerate(halves):
                heapq.heappush(waiting, (-self._bound(half, limit, sign), number + offset, half))
        bound = -waiting[0][0]
        return to_places(double_above(bound), 2 + places_for(abs(float(bound - limit)) or 1.0), "up")

    def _bound(self, cell: Cell, limit: Fraction, sign: int) -> Fraction:
        values = enclose(self.formula, cell)
        end: Fraction | float = sign * values[sign > 0] if values else limit
        at_inputs = end if end < limit else limit
        return Fraction(at_inputs + greatest_change(self.formula, cell, self.radius, self.space.domain))
