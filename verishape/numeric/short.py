"""Numbers with few digits, for people to read."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from typing import Literal

_ROUNDINGS = {"nearest": ROUND_HALF_EVEN, "down": ROUND_FLOOR, "up": ROUND_CEILING}


def number_text(value: float) -> str:
    """The shortest text that reads back as this double."""
    return repr(float(value) + 0.0).removesuffix(".0")


def to_digits(value: float, digits: int, way: Literal["nearest", "down", "up"] = "nearest") -> float:
    """The value rounded to so many significant digits. One that already prints with no more stays as it is."""
    return float(Context(prec=digits, rounding=_ROUNDINGS[way]).create_decimal(repr(float(value))))


def roundest(low: float, high: float) -> float:
    """The number in this closed range with the fewest digits, and of those the nearest to the middle."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    for digits in range(17):
        if low <= (rounded := float(f"{middle:.{digits}e}")) <= high:
            return rounded
    return low
