"""The doubles next to a number, for bounds that must be rounded in a known direction."""

import math
import sys
from fractions import Fraction

LARGEST = sys.float_info.max


def previous_double(number: float) -> float:
    return math.nextafter(number, -math.inf)


def next_double(number: float) -> float:
    return math.nextafter(number, math.inf)


def double_below(value: Fraction) -> float:
    """The greatest double that is at most this, or minus infinity."""
    if abs(value) > LARGEST:
        return LARGEST if value > 0 else -math.inf
    nearest = float(value)
    return nearest if nearest <= value else previous_double(nearest)


def double_above(value: Fraction) -> float:
    """The least double that is at least this, or infinity."""
    return -double_below(-value) + 0.0
