"""The values of a floating-point type, numbered in order.

A value's *position* counts the steps from zero to it, and is negative for a negative value. The infinities come after
the last finite values, and the missing value, NaN, has the position after plus infinity.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache


@dataclass(frozen=True)
class Format:
    name: str
    digits: int  # binary ones, after the point
    lowest: int  # the exponent of the least normal value

    @property
    def infinity(self) -> int:
        return (3 - 2 * self.lowest) << self.digits

    @property
    def missing(self) -> int:
        return self.infinity + 1

    def place(self, number: Fraction) -> Fraction:
        """Where a number would lie among the positions if there were no largest value."""
        size = abs(number)
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < Fraction(2) ** exponent), self.lowest) if size else self.lowest
        steps = ((exponent - self.lowest) << self.digits) + size * Fraction(2) ** (self.digits - exponent)
        return -steps if number < 0 else steps

    def value(self, position: int) -> Fraction:
        """The finite value at a position."""
        binade = max((abs(position) >> self.digits) - 1, 0)
        size = (abs(position) - (binade << self.digits)) * Fraction(2) ** (self.lowest + binade - self.digits)
        return -size if position < 0 else size

    def nearest(self, number: Fraction) -> Fraction | None:
        """The number rounded to the nearest value, or the even one of two. None if that is infinite."""
        position = round(self.place(number))
        return self.value(position) if abs(position) < self.infinity else None

    def first_from(self, number: Fraction, *, strictly: bool) -> int:
        """The position of the first value that is at least this number or, if `strictly`, above it."""
        place = self.place(number)
        first = math.floor(place) + 1 if strictly else math.ceil(place)
        return min(max(first, 1 - self.infinity), self.infinity)

    def next_whole(self, position: int) -> int:
        """The first position from this one on that holds no finite fraction."""
        return position if abs(position) >= self.infinity else _next_whole(self, position)


@cache
def _next_whole(format: Format, position: int) -> int:
    return int(format.place(Fraction(math.ceil(format.value(position)))))


FORMATS = {"float": Format("float", 23, -126), "double": Format("double", 52, -1022)}
