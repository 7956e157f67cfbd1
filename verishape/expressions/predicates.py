"""Statements about an input, once their names are resolved, and their exact truth."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, assert_never

from verishape.expressions import formulas
from verishape.expressions.formulas import Formula, names_in, value_of
from verishape.geometry import Condition, Value

RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True)
class Holds:
    """A condition on a single feature."""

    feature: str
    condition: Condition


@dataclass(frozen=True)
class Compare:
    """False where either side has no value."""

    op: str  # a key of RELATIONS
    left: Formula
    right: Formula


@dataclass(frozen=True)
class All:
    parts: tuple["Predicate", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Predicate", ...]


@dataclass(frozen=True)
class Not:
    part: "Predicate"


Atom = Holds | Compare
Predicate = Atom | All | AnyOf | Not
TRUE, FALSE = All(()), AnyOf(())


def all_of(parts: Iterable[Predicate]) -> Predicate:
    flat = tuple(inner for part in parts for inner in conjuncts(part))
    return flat[0] if len(flat) == 1 else All(flat)


def any_of(parts: Iterable[Predicate]) -> Predicate:
    flat = tuple(inner for part in parts for inner in (part.parts if isinstance(part, AnyOf) else (part,)))
    return flat[0] if len(flat) == 1 else AnyOf(flat)


def conjuncts(predicate: Predicate) -> tuple[Predicate, ...]:
    return predicate.parts if isinstance(predicate, All) else (predicate,)


def has_no_value(formula: Formula) -> Predicate:
    if isinstance(formula, str):
        return Holds(formula, Condition(is_missing=True))
    return Not(Compare("==", formula, formula))


def meets(formula: Formula, condition: Condition) -> Predicate:
    """That the value of a formula, or of a feature, meets the condition."""
    if isinstance(formula, str):
        return Holds(formula, condition)
    if condition.is_missing:
        return has_no_value(formula)
    comparisons = [Compare(op, formula, bound) for op, bound in condition.bounds()]
    present = all_of(comparisons or [Compare("==", formula, formula)])
    return any_of([present, has_no_value(formula)]) if condition.or_missing else present


def holds(predicate: Predicate, point: Mapping[str, Value]) -> bool:
    def judge(atom: Atom) -> bool:
        if isinstance(atom, Holds):
            return atom.condition.holds(point[atom.feature])
        left, right = value_of(atom.left, point), value_of(atom.right, point)
        return left is not None and right is not None and RELATIONS[atom.op](left, right)

    return bool(truth(predicate, judge))


def truth(predicate: Predicate, judge: Callable[[Atom], bool | None]) -> bool | None:
    """Three-valued logic: `judge` says of each atom True, False or None for "cannot tell"."""
    if isinstance(predicate, Atom):
        return judge(predicate)
    if isinstance(predicate, Not):
        inner = truth(predicate.part, judge)
        return None if inner is None else not inner
    deciding = isinstance(predicate, AnyOf)
    answer: bool | None = not deciding
    for part in predicate.parts:
        if (value := truth(part, judge)) is deciding:
            return deciding
        if value is None:
            answer = None
    return answer


def normal_form(
    predicate: Predicate, rewrite: Callable[[Atom], Predicate] = lambda atom: atom, *, negate: bool = False
) -> Predicate:
    """The predicate with `not` moved in to its atoms, each of which `rewrite` may replace."""
    match predicate:
        case Not(part):
            return normal_form(part, rewrite, negate=not negate)
        case All(parts) | AnyOf(parts):
            join = all_of if isinstance(predicate, All) != negate else any_of
            return join([normal_form(part, rewrite, negate=negate) for part in parts])
        case Holds() | Compare():
            return Not(rewrite(predicate)) if negate else rewrite(predicate)
        case _:
            assert_never(predicate)


def renamed(atom: Atom, rename: Callable[[str], str]) -> Atom:
    if isinstance(atom, Holds):
        return Holds(rename(atom.feature), atom.condition)
    return Compare(atom.op, formulas.renamed(atom.left, rename), formulas.renamed(atom.right, rename))


def walk(predicate: Predicate) -> Iterator[Predicate]:
    """The predicate and all those within it, from left to right."""
    pending = [predicate]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, All | AnyOf):
            pending.extend(reversed(part.parts))
        elif isinstance(part, Not):
            pending.append(part.part)


def features_in(predicate: Predicate) -> list[str]:
    """The features that it names, in order of first mention."""
    names: list[str] = []
    for part in walk(predicate):
        if isinstance(part, Holds):
            names.append(part.feature)
        elif isinstance(part, Compare):
            names += names_in(part.left) + names_in(part.right)
    return list(dict.fromkeys(names))
