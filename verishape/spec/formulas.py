"""Expressions once their names are resolved, and their exact meaning at a point."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from verishape.geometry import Condition, Value

ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True)
class Operation:
    op: str
    left: "Term"
    right: "Term"


Term = Fraction | str | Operation  # a number, a numeric feature's name, or arithmetic


@dataclass(frozen=True)
class Holds:
    """A condition on a single feature."""

    feature: str
    condition: Condition


@dataclass(frozen=True)
class Compare:
    """False where either side is undefined: a missing value, or a division by zero."""

    op: str
    left: Term
    right: Term


@dataclass(frozen=True)
class All:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Not:
    part: "Formula"


Formula = Holds | Compare | All | AnyOf | Not
TRUE, FALSE = All(()), AnyOf(())


def all_of(parts: Iterable[Formula]) -> Formula:
    flat = tuple(inner for part in parts for inner in conjuncts(part))
    return flat[0] if len(flat) == 1 else All(flat)


def any_of(parts: Iterable[Formula]) -> Formula:
    flat = tuple(inner for part in parts for inner in (part.parts if isinstance(part, AnyOf) else (part,)))
    return flat[0] if len(flat) == 1 else AnyOf(flat)


def conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if isinstance(formula, All) else (formula,)


def value_of(term: Term, point: Mapping[str, Value]) -> Fraction | None:
    if isinstance(term, Fraction):
        return term
    if isinstance(term, str):
        value = point[term]
        return None if value is None else Fraction(value)
    left, right = value_of(term.left, point), value_of(term.right, point)
    if left is None or right is None or (term.op == "/" and not right):
        return None
    return ARITHMETIC[term.op](left, right)


def holds(formula: Formula, point: Mapping[str, Value]) -> bool:
    match formula:
        case Holds(feature, condition):
            return condition.holds(point[feature])
        case Compare(op, left, right):
            a, b = value_of(left, point), value_of(right, point)
            return a is not None and b is not None and RELATIONS[op](a, b)
        case All(parts):
            return all(holds(part, point) for part in parts)
        case AnyOf(parts):
            return any(holds(part, point) for part in parts)
        case Not(part):
            return not holds(part, point)


def truth(formula: Formula, judge: Callable[[Holds | Compare], bool | None]) -> bool | None:
    """Three-valued logic: `judge` says of each atom True, False or None for "cannot tell"."""
    if isinstance(formula, Holds | Compare):
        return judge(formula)
    if isinstance(formula, Not):
        inner = truth(formula.part, judge)
        return None if inner is None else not inner
    deciding = isinstance(formula, AnyOf)
    answer: bool | None = not deciding
    for part in formula.parts:
        if (value := truth(part, judge)) is deciding:
            return deciding
        if value is None:
            answer = None
    return answer


def walk(node: Formula | Term) -> Iterator[Formula | Term]:
    """A formula or term, and everything in it."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        match node:
            case All(parts) | AnyOf(parts):
                pending.extend(reversed(parts))
            case Not(part):
                pending.append(part)
            case Compare(_, left, right) | Operation(_, left, right):
                pending.extend((right, left))


def features_in(node: Formula | Term) -> list[str]:
    """The features that it names, in order of first mention."""
    names = (part.feature if isinstance(part, Holds) else part for part in walk(node))
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def linear_form(term: Term) -> tuple[dict[str, Fraction], Fraction] | None:
    """The coefficients and the constant of a term that is linear. Every feature in it has a coefficient."""
    if isinstance(term, Fraction):
        return {}, term
    if isinstance(term, str):
        return {term: Fraction(1)}, Fraction(0)
    left, right = linear_form(term.left), linear_form(term.right)
    if left is None or right is None:
        return None
    apply = ARITHMETIC[term.op]
    if term.op in "+-":
        return {n: apply(left[0].get(n, 0), right[0].get(n, 0)) for n in left[0] | right[0]}, apply(left[1], right[1])
    if term.op == "*" and not left[0]:
        left, right = right, left
    if right[0] or (term.op == "/" and not right[1]):
        return None
    return {name: apply(factor, right[1]) for name, factor in left[0].items()}, apply(left[1], right[1])
