"""The doubles next to a number, for bounds that must be rounded in a known direction."""

import math
import sys
from fractions import Fraction

LARGEST = sys.float_info.max
EPSILON = 2.0**-52  # twice the largest relative error of one operation
LIBM_ERROR = 2.0**-44  # allowed relative error of NumPy's exp and tanh, which are good to a few units in 2**-52
UNDERFLOW = 1e-300  # exceeds all that underflow can lose in a sum of products


def previous_double(number: float) -> float:
    return math.nextafter(number, -math.inf)


def next_double(number: float) -> float:
    return math.nextafter(number, math.inf)


def double_below(value: Fraction) -> float:
    """The greatest double that is at most this, or minus infinity."""
    try:
        nearest = value.numerator / value.denominator
    except OverflowError:
        return LARGEST if value > 0 else -math.inf
    top, bottom = nearest.as_integer_ratio()
    return nearest if top * value.denominator <= value.numerator * bottom else previous_double(nearest)


def double_above(value: Fraction) -> float:
    """The least double that is at least this, or infinity."""
    return -double_below(-value) + 0.0


def sums_exactly(numbers: list[float]) -> bool:
    """Whether every sum of some of these doubles is a double."""
    ratios = [number.as_integer_ratio() for number in numbers if number]
    denominator = max((d for _, d in ratios), default=1)
    return sum(abs(n) * (denominator // d) for n, d in ratios) <= 2**53


def exact_sum(numbers: list[float]) -> Fraction:
    ratios = [number.as_integer_ratio() for number in numbers]
    denominator = max((d for _, d in ratios), default=1)
    return Fraction(sum(n * (denominator // d) for n, d in ratios), denominator)
