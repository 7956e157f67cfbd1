"""How far a library's floating-point sum of leaves can lie from the exact sum."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from verishape.errors import InputError

SINGLE, DOUBLE = 24, 53  # the binary digits of a float32 and of a double
HEADROOM = 1 + 2.0**-20  # covers the rounding of these bounds themselves


def grid_step(numbers: Iterable[float]) -> float:
    """The largest power of two, up to 1, of which all these numbers are multiples."""
    return 1 / max((number.as_integer_ratio()[1] for number in numbers), default=1)


def half_ulp(size: float, digits: int) -> float:
    """The most that rounding can change a result of at most this size."""
    smallest = -150 if digits == SINGLE else -1074
    return math.ldexp(1, max(math.frexp(size * HEADROOM)[1] - 1 - digits, smallest))


def sum_error(
    intercept: float, leaves: Sequence[np.ndarray], digits: int, *, term_error: float = 0.0, dead_zone: float = 0.0
) -> float:
    """A bound for adding one leaf of each tree in turn, with the intercept first or last. 0 if that is exact.

    `term_error` bounds the total error in the terms. A positive sum within `dead_zone` of 0 may count as 0.
    """
    numbers = [intercept, *(weight for weights in leaves for weight in weights.tolist())]
    if not sum(map(abs, numbers)) < (1e38 if digits == SINGLE else 1e300):
        raise InputError("the model's leaves are not finite, or so large that their sum may overflow.")
    low, high = min(intercept, 0.0), max(intercept, 0.0)
    error, largest = term_error, abs(intercept)
    for weights in leaves:
        low, high = low + float(weights.min()), high + float(weights.max())
        largest = max(largest, -low, high, float(np.abs(weights).max()))
        error += half_ulp(max(-low, high) + error, digits)
    step = grid_step(numbers)
    if not term_error and step > dead_zone and largest < math.ldexp(step, digits - 1):
        return 0.0
    return (error + half_ulp(max(-low, high) + error, digits) + dead_zone) * HEADROOM
