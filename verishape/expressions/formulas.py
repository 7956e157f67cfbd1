"""Arithmetic on numeric features, and its exact value. It has none where an input is missing or a divisor is zero."""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, assert_never

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
}


@dataclass(frozen=True)
class Operation:
    op: str  # a key of ARITHMETIC
    left: "Formula"
    right: "Formula"


@dataclass(frozen=True)
class Absolute:
    part: "Formula"


Formula = Fraction | str | Operation | Absolute  # a text is the name of a numeric feature


def value_of(formula: Formula, point: Mapping[str, Any]) -> Fraction | None:
    match formula:
        case Fraction():
            return formula
        case str():
            return None if point[formula] is None else Fraction(point[formula])
        case Absolute(part):
            value = value_of(part, point)
            return None if value is None else abs(value)
        case Operation(op, left, right):
            first, second = value_of(left, point), value_of(right, point)
            if first is None or second is None or (op == "/" and not second):
                return None
            return ARITHMETIC[op](first, second)
        case _:
            assert_never(formula)


def parts_of(formula: Formula) -> Iterator[Formula]:
    """The formula and everything in it, from left to right."""
    pending = [formula]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Operation):
            pending += (part.right, part.left)
        elif isinstance(part, Absolute):
            pending.append(part.part)


def names_in(formula: Formula) -> list[str]:
    """The features that it names, in order of first mention."""
    return list(dict.fromkeys(part for part in parts_of(formula) if isinstance(part, str)))


def renamed(formula: Formula, rename: Callable[[str], str]) -> Formula:
    match formula:
        case Fraction():
            return formula
        case str():
            return rename(formula)
        case Absolute(part):
            return Absolute(renamed(part, rename))
        case Operation(op, left, right):
            return Operation(op, renamed(left, rename), renamed(right, rename))
        case _:
            assert_never(formula)


def linear_form(formula: Formula) -> tuple[dict[str, Fraction], Fraction] | None:
    """The coefficients and the constant of a formula that is linear. Every feature in it has a coefficient."""
    if isinstance(formula, Fraction):
        return {}, formula
    if isinstance(formula, str):
        return {formula: Fraction(1)}, Fraction(0)
    if isinstance(formula, Absolute) or formula.op in ("min", "max"):
        return None
    left, right = linear_form(formula.left), linear_form(formula.right)
    if left is None or right is None:
        return None
    apply = ARITHMETIC[formula.op]
    if formula.op in "+-":
        return {n: apply(left[0].get(n, 0), right[0].get(n, 0)) for n in left[0] | right[0]}, apply(left[1], right[1])
    if formula.op == "*" and not left[0]:
        left, right = right, left
    if right[0] or (formula.op == "/" and not right[1]):
        return None
    return {name: apply(factor, right[1]) for name, factor in left[0].items()}, apply(left[1], right[1])
