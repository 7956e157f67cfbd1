"""Where the readings of a cell's inputs may lie, given a class property's `radius`."""

from collections.abc import Mapping
from fractions import Fraction

from verishape.geometry import Cell, Span
from verishape.numeric.doubles import LARGEST, double_above, double_below, next_double
from verishape.numeric.short import roundest
from verishape.spec.distances import Distance

SLACK = 2.0**-48  # the share of its size by which an end may move outwards, to reach a short number


def with_readings(cell: Cell, radius: Mapping[str, Distance], domain: Cell) -> Cell:
    """A cell that holds every reading within the radius of an input of this one."""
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
