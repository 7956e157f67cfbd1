"""What variables hold while the code runs on an unknown input, and C's rules for constants and conversions.

Only signed whole numbers are understood, and `int` is taken to be as narrow as C allows. So no promotion changes a
value, and what does not overflow here overflows on no target.
"""

import re
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from verishape.code_checker.formats import FORMATS
from verishape.code_checker.logic import Condition
from verishape.code_checker.source import CodeRejected, require

WHOLE_TYPES = {"int16_t": 16, "int32_t": 32, "int64_t": 64}
_WHOLE = re.compile(r"0|[1-9]\d{0,18}")
_REAL = re.compile(r"(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][+-]?\d{1,3})?([fF]?)")
MAX_DIGITS = 17  # IEEE 754 lets a compiler misround a longer constant


class Value(NamedTuple):
    """A number or, of the type `bool`, a condition. A whole number lies from `low` to `high`."""

    type: str
    content: Any
    low: int = 0
    high: int = 0


@dataclass(eq=False, slots=True)
class Variable:
    type: str
    depth: int  # how many conditions its declaration stands under
    age: int  # later declarations have higher ones
    is_constant: bool = False
    value: Value | None = None  # None until it is set
    added: dict[Condition, int] = field(default_factory=dict)  # what has been added to the value, and where


class Array(NamedTuple):
    type: str  # of its elements, such as "double[3]" if they are arrays themselves
    elements: list["Place"]


class Pointer(NamedTuple):
    target: Variable


Place = Variable | Array | Pointer | dict[str, Variable]  # the last is a structure


def whole(number: int, bits: int = 16) -> Value:
    """A whole number in the type of so many bits."""
    value = Value(f"int{bits}_t", number, number, number)
    return converted(value, value.type)


@lru_cache(maxsize=4096)
def constant(text: str) -> Value:
    """The value of a decimal constant, or of a macro's negative one."""
    if text.startswith("-"):
        return negative(constant(text[1:]))
    if _WHOLE.fullmatch(text):
        return whole(int(text), next((bits for bits in (16, 32) if int(text) < 2 ** (bits - 1)), 64))
    found = _REAL.fullmatch(text)
    if found is None or len(text) > 40 or len(found[1].replace(".", "").strip("0")) > MAX_DIGITS:
        raise CodeRejected(f"the constant {text[:40]} is not understood")
    format = FORMATS["float" if found[3] else "double"]
    value = format.nearest(Fraction(text.removesuffix(found[3])))
    require(value is not None, f"the constant {text} is too large for its type")
    return Value(format.name, value)


def negative(value: Value) -> Value:
    if value.type in WHOLE_TYPES:
        return whole(-known(value), WHOLE_TYPES[value.type])
    require(isinstance(value.content, Fraction), "only a constant's sign may be changed")
    return Value(value.type, -value.content)


def known(value: Value) -> int:
    """A whole number that is the same for every input."""
    require(value.type in WHOLE_TYPES and isinstance(value.content, int), "a fixed whole number is needed here")
    return value.content


def converted(value: Value, to: str) -> Value:
    """The value in another type, if the conversion cannot change it."""
    if value.type in WHOLE_TYPES and to in WHOLE_TYPES:
        limit = 2 ** (WHOLE_TYPES[to] - 1)
        require(-limit <= value.low and value.high < limit, f"a number may overflow {to}")
    else:
        require(value.type == to or (value.type, to) == ("float", "double"), f"{value.type} may not become {to}")
    return value if value.type == to else value._replace(type=to)


def wider(first: Value, second: Value) -> str:
    """The type in which C combines two values."""
    for types in (list(WHOLE_TYPES), list(FORMATS), ["bool"]):
        if first.type in types and second.type in types:
            return max(first.type, second.type, key=types.index)
    raise CodeRejected(f"{first.type} and {second.type} may not be combined")
