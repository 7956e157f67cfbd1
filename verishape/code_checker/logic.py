"""Terms and conditions on an unknown input, in a normal form: two that are built alike are identical.

A *term* is a number that depends on the input. A *condition* is made of atoms, each of which says that a term's value
lies in a set. Sets are of whole numbers: for a feature, the positions of its values. A set is written as its edges, the
numbers at which it starts and stops in turn, so `(2, 5)` holds 2, 3 and 4.

Every rule here keeps the meaning. None is needed for soundness: a lacking rule only makes equal things look unequal.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from verishape.code_checker.formats import Format

Edges = tuple[float, ...]
BELOW, EQUAL, ABOVE, UNORDERED = -1, 0, 1, 2
OUTCOMES = {"<": (-1, 0), "<=": (-1, 1), "==": (0, 1), ">=": (0, 2), ">": (1, 2), "!=": (-1, 0, 1, 2)}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "min": min, "max": max}
_UNIVERSES = {"order": (BELOW, UNORDERED + 1), "is_whole": (0, 2), "at_least": (0, 2), "sum": (-math.inf, math.inf)}


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    """Made only by `Logic.term`, so that equal terms are one object."""

    op: str
    args: tuple[Any, ...]


Number = Term | Fraction | int


class Atom(NamedTuple):
    term: Term
    edges: Edges


class Junction(NamedTuple):
    is_and: bool
    parts: frozenset["Atom | Junction"]


Condition = Atom | Junction
TRUE, FALSE = Junction(True, frozenset()), Junction(False, frozenset())


def combined(first: Edges, second: Edges, keeps: Callable[[bool, bool], bool]) -> Edges:
    """The set of the numbers whose membership in two sets passes `keeps`. Those in neither must fail it."""
    edges, in_first, in_second, inside = [], False, False, False
    firsts, seconds = set(first), set(second)
    for edge in sorted(firsts | seconds):
        in_first, in_second = in_first ^ (edge in firsts), in_second ^ (edge in seconds)
        if keeps(in_first, in_second) != inside:
            edges.append(edge)
            inside = not inside
    return tuple(edges)


def without_repeats(edges: Iterable[float]) -> Edges:
    """The set with these edges, which are in order. Two equal ones cancel."""
    kept: list[float] = []
    for edge in edges:
        if kept and kept[-1] == edge:
            kept.pop()
        else:
            kept.append(edge)
    return tuple(kept)


def comparing(op: str, first_equal: float, first_above: float, start: float, stop: float) -> Edges:
    """The numbers from `start` to before `stop` that compare so with a bound."""
    edges = {BELOW: start, EQUAL: first_equal, ABOVE: first_above, UNORDERED: stop}
    return without_repeats(edges[outcome] for outcome in OUTCOMES[op])


class Logic:
    """Builds terms and conditions that need to be right only where each feature lies in its set in `domain`.

    A feature in `whole` is known to be a whole number there. Its sets are widened, from each whole number up to the
    next, so that two sets are equal if they hold the same whole numbers.
    """

    def __init__(self, format: Format, domain: Iterable[Edges], whole: Iterable[int] = ()) -> None:
        self.format, self._whole = format, frozenset(whole)
        self._terms: dict[tuple[str, tuple[Any, ...]], Term] = {}
        self._domain = [self.widened(edges) if i in self._whole else edges for i, edges in enumerate(domain)]

    def term(self, op: str, *args: Any) -> Term:
        if (known := self._terms.get((op, args))) is None:
            known = self._terms[op, args] = Term(op, args)
        return known

    def widened(self, edges: Edges) -> Edges:
        return without_repeats(self.format.next_whole(int(edge)) for edge in edges)

    def input_in(self, feature: Term, edges: Edges) -> Condition:
        return self.atom(feature, self.widened(edges) if feature.args[0] in self._whole else edges)

    def atom(self, term: Number, edges: Edges) -> Condition:
        if not isinstance(term, Term):
            return TRUE if sum(edge <= term for edge in edges) % 2 else FALSE
        universe = self._universe(term)
        edges = combined(edges, universe, operator.and_)
        return FALSE if not edges else TRUE if edges == universe else Atom(term, edges)

    def negation(self, condition: Condition) -> Condition:
        if isinstance(condition, Atom):
            return Atom(condition.term, combined(self._universe(condition.term), condition.edges, operator.gt))
        return Junction(not condition.is_and, frozenset(map(self.negation, condition.parts)))

    def all_of(self, conditions: Iterable[Condition]) -> Condition:
        return self._joined(True, conditions)

    def any_of(self, conditions: Iterable[Condition]) -> Condition:
        return self._joined(False, conditions)

    def supposing(self, condition: Condition, term: Term, value: int) -> Condition:
        """The condition where a term has this value."""
        if isinstance(condition, Atom):
            return self.atom(value, condition.edges) if condition.term is term else condition
        return self._joined(condition.is_and, (self.supposing(part, term, value) for part in condition.parts))

    def choice(self, condition: Condition, then: Number, otherwise: Number) -> Number:
        if condition in (TRUE, FALSE) or then == otherwise:
            return otherwise if condition == FALSE else then
        return self.term("choice", condition, then, otherwise)

    def operation(self, op: str, left: Number, right: Number) -> Number:
        """Exact arithmetic. The result is missing if an operand is, or if a divisor is zero."""
        if isinstance(left, Term) or isinstance(right, Term) or (op == "/" and not right):
            return self.term(op, left, right)
        return _ARITHMETIC[op](Fraction(left), Fraction(right))  # type: ignore[operator]

    def absolute(self, number: Number) -> Number:
        return self.term("abs", number) if isinstance(number, Term) else abs(Fraction(number))

    def or_zero(self, number: Number) -> Number:
        """The number, or 0 where it is missing."""
        return self.term("or_zero", number) if isinstance(number, Term) and number.op != "sum" else number

    def order(self, left: Number, right: Number) -> Number:
        """BELOW, EQUAL or ABOVE, or UNORDERED where either is missing."""
        if isinstance(left, Term) or isinstance(right, Term):
            return self.term("order", left, right)
        return (left > right) - (left < right)

    def sum(self, weights: Mapping[Condition, Fraction | int]) -> Number:
        """The sum of the weights of those conditions that hold."""
        varying = frozenset(item for item in weights.items() if item[1] and item[0] not in (TRUE, FALSE))
        return self.term("sum", weights.get(TRUE, 0), varying) if varying else weights.get(TRUE, 0)

    def comparison(self, op: str, left: Number, right: Number) -> Condition:
        """How two sums compare, or two choices among sums. All weights but that of TRUE must be whole numbers."""
        first, second = weights_of(left), weights_of(right)
        if first is None or second is None:
            at_least = self.atom(self.term("at_least", left, right), (1, 2))
            at_most = self.atom(self.term("at_least", right, left), (1, 2))
            plain = {">=": at_least, "<=": at_most, "==": self.all_of([at_least, at_most])}
            return plain[op] if op in plain else self.negation(plain[{"<": ">=", ">": "<=", "!=": "=="}[op]])
        for condition, weight in second.items():
            first[condition] = first.get(condition, 0) - weight
        bound = -first.pop(TRUE)
        return self.atom(self.sum(first), comparing(op, math.ceil(bound), math.floor(bound) + 1, -math.inf, math.inf))

    def _universe(self, term: Term) -> Edges:
        return self._domain[term.args[0]] if term.op == "input" else _UNIVERSES[term.op]

    def _joined(self, is_and: bool, conditions: Iterable[Condition]) -> Condition:
        """Nested junctions of one kind become one, and so do atoms on one term."""
        neutral, deciding = (TRUE, FALSE) if is_and else (FALSE, TRUE)
        atoms: dict[Term, Atom] = {}
        others: set[Condition] = set()
        for condition in conditions:
            for part in (
                condition.parts if isinstance(condition, Junction) and condition.is_and == is_and else [condition]
            ):
                if isinstance(part, Atom) and part.term in atoms:
                    edges = combined(atoms[part.term].edges, part.edges, operator.and_ if is_and else operator.or_)
                    part = self.atom(part.term, edges)
                if isinstance(part, Atom):
                    atoms[part.term] = part
                elif part == deciding:
                    return deciding
                elif part != neutral:
                    others.add(part)
        parts = frozenset([*atoms.values(), *others])
        return next(iter(parts)) if len(parts) == 1 else Junction(is_and, parts)


def weights_of(number: Number) -> dict[Condition, Fraction | int] | None:
    """A sum's weights, with its constant as that of TRUE. None if the number is no sum."""
    if not isinstance(number, Term):
        return {TRUE: number}
    return dict(number.args[1]) | {TRUE: number.args[0]} if number.op == "sum" else None
