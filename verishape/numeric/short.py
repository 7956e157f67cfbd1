"""Numbers with few digits, for people to read."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import Literal

Way = Literal["nearest", "down", "up"]
_ROUNDINGS = {"nearest": ROUND_HALF_EVEN, "down": ROUND_FLOOR, "up": ROUND_CEILING}


def number_text(value: float) -> str:
    """The shortest text that reads back as this double."""
    return repr(float(value) + 0.0).removesuffix(".0")


def to_digits(value: float, digits: int, way: Way = "nearest") -> float:
    """The value rounded to so many significant digits. One that already prints with no more stays as it is."""
    return float(Context(prec=digits, rounding=_ROUNDINGS[way]).create_decimal(repr(float(value))))


def to_places(value: float, places: int, way: Way = "nearest") -> float:
    """The value rounded to so many decimal places, unless that would be beyond the doubles."""
    rounded = float(Decimal(repr(float(value))).scaleb(places).to_integral_value(_ROUNDINGS[way]).scaleb(-places))
    return rounded + 0.0 if math.isfinite(rounded) else value


def places_for(size: float) -> int:
    """How many decimal places show a positive number's first digit: 2 for 0.03, and -1 for 40. `round` takes that."""
    return -math.floor(math.log10(size))


def roundest(low: float, high: float, *, below_high: bool = False) -> float:
    """The number from `low` to `high`, or to just below it, with the fewest decimal places, and near the middle."""

    def fits(number: float) -> bool:
        return low <= number < high or (number == high and not below_high)

    if fits(0.0):
        return 0.0
    first = places_for(max(abs(low), abs(high)))
    for places in range(first, first + 17):
        for near in (low / 2 + high / 2, low):
            if abs(near) < 1e307 and fits(rounded := round(near, places)):
                return rounded
    return low
