"""How far a second input's value may lie from a first one's."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from verishape.expressions.formulas import Absolute, Formula, Operation
from verishape.expressions.predicates import Compare, Predicate, all_of, any_of, has_no_value
from verishape.geometry import Point
from verishape.numeric.short import number_text

_SHARE = re.compile(r"\s*([0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})\s*%\s*")


@dataclass(frozen=True)
class Distance:
    size: Fraction
    is_share: bool  # of the first input's own size
    text: str

    @classmethod
    def of(cls, written: float | str) -> "Distance | None":
        """None if it is neither a finite number nor a share such as "5%"."""
        if isinstance(written, str):
            share = _SHARE.fullmatch(written)
            return cls(Fraction(share[1]) / 100, True, f"{share[1]}%") if share else None
        return cls(Fraction(written), False, number_text(written)) if 0 <= written < math.inf else None

    def reach(self, value: float | Fraction) -> Fraction:
        return self.size * abs(Fraction(value)) if self.is_share else self.size

    def spans(self, first: float | str | None, second: float | str | None) -> bool:
        """Whether the second value is within this distance of the first, or both are missing."""
        if first is None or second is None:
            return first is second
        return abs(Fraction(first) - Fraction(second)) <= self.reach(Fraction(first))

    def predicate(self, first: str, second: str) -> Predicate:
        """`spans`, of the variables with these names."""
        reach: Formula = Operation("*", self.size, Absolute(first)) if self.is_share else self.size
        near = all_of(Compare("<=", Operation("-", a, b), reach) for a, b in ((first, second), (second, first)))
        return any_of([near, all_of([has_no_value(first), has_no_value(second)])])


def all_within(distances: Mapping[str, Distance], first: Point, second: Point) -> bool:
    return all(distance.spans(first[name], second[name]) for name, distance in distances.items())


def moves_text(distances: Mapping[str, Distance]) -> str:
    return ", ".join(f"{name} by up to {distance.text}" for name, distance in distances.items())
