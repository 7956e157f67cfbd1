"""A query as SMT-LIB. All symbols are generated, so no text of the user's reaches a solver.

Each threshold of a variable is a Boolean, "it is present and at most this". Only a variable that takes part in
arithmetic is a number as well. The text may admit more than the query does, never less.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction
from itertools import pairwise

from verishape.claims.factors import set_bits
from verishape.claims.goals import Goal
from verishape.claims.queries import Query
from verishape.claims.smooth import Smooth
from verishape.expressions.formulas import Absolute, Formula, Operation, parts_of
from verishape.expressions.predicates import All, AnyOf, Compare, Holds, Not, Predicate, features_in, walk
from verishape.geometry import Cell, Span
from verishape.numeric.doubles import LARGEST

PSEUDO_BOOLEAN_LIMIT = 2**30  # Z3 keeps these weights in machine integers
ANY_REAL = Span(-LARGEST, LARGEST, False)


def numeral(value: Fraction | float | int, sort: str = "Real") -> str:
    """The exact value."""
    top, bottom = abs(Fraction(value)).as_integer_ratio()
    text = f"{top}" if sort == "Int" else f"{top}.0" if bottom == 1 else f"(/ {top}.0 {bottom}.0)"
    return f"(- {text})" if value < 0 else text


def joined(op: str, parts: Iterable[str]) -> str:
    empty = {"and": "true", "or": "false", "+": "0"}[op]
    kept = [part for part in parts if part != empty]
    return empty if not kept else kept[0] if len(kept) == 1 else f"({op} {' '.join(kept)})"


class Encoding:
    """Goals with kernels are left out: `exclude` adds the cells in which they are known to be missed."""

    def __init__(self, query: Query, *, standard: bool) -> None:
        self.query, self._standard = query, standard
        self.commands = ["(set-logic ALL)"] if standard else []
        self.sorts: dict[str, str] = {}  # of the symbols whose values make up a point
        self.root = dict(query.root)  # and the arguments of tanh
        self.numbers: dict[str, str] = {}
        self._index = {variable: index for index, variable in enumerate(query.root)}
        self._cuts: dict[str, tuple[list[float], list[str]]] = {}
        self._named: dict[tuple[str, int], str] = {}
        arithmetic = [part for fact in query.facts for part in walk(fact) if isinstance(part, Compare)]
        smooths = [smooth for goal in query.goals for smooth in goal.smooth if smooth]
        needed = [*(name for part in arithmetic for name in features_in(part)), *(query.order or ())]
        for variable in dict.fromkeys([*needed, *(name for smooth in smooths for name in smooth.required)]):
            self._declare_number(variable)
        for smooth in smooths if len(query.space.models) == 1 else ():  # two models may give one name to two tanhs
            self._declare_arguments(smooth)
        for variable, span in query.root.items():
            if variable in self.numbers or span.is_empty:
                self._prepare(variable)
        if query.order:
            self.require(f"(< {' '.join(self.numbers[variable] for variable in query.order)})")
        for fact in query.facts:
            self.require(self._formula(fact))
        for goal in query.goals:
            if not any(goal.smooth):
                self.require(self._box_goal(goal))

    def require(self, formula: str) -> None:
        self.commands.append(f"(assert {formula})")

    def flag(self) -> str:
        name = f"s{len(self.commands)}"
        self.commands.append(f"(declare-const {name} Bool)")
        return name

    def inside(self, cell: Cell) -> str:
        return joined("and", (self._within(name, span) for name, span in cell.items() if span != self.root[name]))

    def cell_of(self, values: Mapping[str, Fraction]) -> Cell:
        """The cell in which a solver puts the point."""
        cell = dict(self.root)
        for variable, (ends, names) in self._cuts.items():
            if not values[names[-1]]:
                cell[variable] = cell[variable].only(None)
                continue
            if (value := self.value_of(variable, values)) is None:
                first = next(index for index, name in enumerate(names) if values[name])
            else:
                first = min(bisect_left(ends, value), len(ends) - 1)
            low = math.nextafter(ends[first - 1], math.inf) if first else -LARGEST
            cell[variable] = cell[variable].clipped(low, ends[first], False)
        return cell

    def value_of(self, variable: str, values: Mapping[str, Fraction]) -> Fraction | None:
        return values.get(f"x{self._index[variable]}")

    def at_most(self, variable: str, end: float) -> str:
        ends, names = self._prepare(variable)
        if end < -LARGEST:
            return "false"
        end = float(math.floor(end)) if self.root[variable].integer else end
        place = bisect_left(ends, end)
        if place < len(ends) and ends[place] == end:
            return names[place]
        name = self.flag()
        ends.insert(place, end)
        names.insert(place, name)
        if variable not in self.numbers or end == LARGEST:  # a number's own value says which of these hold
            self.sorts[name] = "Bool"
        for lower, higher in pairwise(names[max(0, place - 1) : place + 2]):
            self.require(f"(=> {lower} {higher})")
        if (number := self.numbers.get(variable)) and end < LARGEST:
            # No double lies between this end and the next, but the argument of a tanh may.
            above = f"(>= {number} {numeral(math.nextafter(end, math.inf))})"
            above = above if variable in self.query.root else f"(> {number} {numeral(end)})"
            self.require(f"(=> {name} (<= {number} {numeral(end)}))")
            self.require(f"(=> (and {names[-1]} (not {name})) {above})")
        return name

    def confine_to_doubles(self, variable: str) -> None:
        """Left out until it is needed, as such long numerals slow a solver down."""
        self.require(f"(<= {numeral(-LARGEST)} {self.numbers[variable]} {numeral(LARGEST)})")

    def _prepare(self, variable: str) -> tuple[list[float], list[str]]:
        if variable not in self._cuts:
            self._cuts[variable] = ([], [])
            self.require(self._within(variable, self.root[variable]))
        return self._cuts[variable]

    def _within(self, variable: str, span: Span) -> str:
        present = self.at_most(variable, LARGEST)
        runs = [(span.low, span.high)] if span.has_values else []
        if span.codes:
            runs = [(float(a), b - 1.0) for a, b in list(pairwise(set_bits(span.codes ^ (span.codes << 1))))[::2]]
        parts = [
            f"(and {self.at_most(variable, high)} (not {self.at_most(variable, math.nextafter(low, -math.inf))}))"
            for low, high in runs
        ]
        return joined("or", [*parts, f"(not {present})" if span.missing else "false"])

    def _declare_number(self, variable: str) -> None:
        name, sort = f"x{self._index[variable]}", "Int" if self.root[variable].integer else "Real"
        self.commands.append(f"(declare-const {name} {sort})")
        self.sorts[name] = sort
        self.numbers[variable] = name if sort == "Real" else f"(to_real {name})"

    def _declare_arguments(self, smooth: Smooth) -> None:
        for name, derived in smooth.derived.items():
            variable = smooth.rename(name)
            if not derived.tanh or variable in self.root:
                continue
            sources = [smooth.derived.get(source) for source in derived.tanh.weights]
            if any(source and source.tanh for source in sources):
                continue
            terms = [numeral(derived.tanh.bias)]
            for (source, weight), inner in zip(derived.tanh.weights.items(), sources, strict=True):
                if inner and inner.indicator:
                    condition = self._formula(Holds(smooth.rename(inner.indicator.feature), inner.indicator))
                    terms.append(f"(ite {condition} {numeral(weight)} 0.0)")
                else:
                    terms.append(f"(* {numeral(weight)} {self.numbers[smooth.rename(source)]})")
            self.root[variable], self._index[variable] = ANY_REAL, len(self._index)
            self._declare_number(variable)
            self.require(f"(= {self.numbers[variable]} {joined('+', terms)})")

    def _formula(self, formula: Predicate) -> str:
        match formula:
            case Holds(variable, condition):
                return self._within(variable, self.query.space.span(variable, condition))
            case Compare(op, left, right):
                divisors = [
                    part.right
                    for part in parts_of(Operation("-", left, right))
                    if isinstance(part, Operation) and part.op == "/"
                ]
                defined = [self.at_most(name, LARGEST) for name in features_in(formula)]
                defined += [f"(distinct {self._term(divisor)} 0.0)" for divisor in divisors]
                relation = {"==": "=", "!=": "distinct"}.get(op, op)
                return joined("and", [*defined, f"({relation} {self._term(left)} {self._term(right)})"])
            case Not(part):
                return f"(not {self._formula(part)})"
            case All(parts) | AnyOf(parts):
                return joined("and" if isinstance(formula, All) else "or", [self._formula(part) for part in parts])

    def _term(self, term: Formula) -> str:
        assert not isinstance(term, Absolute)
        if isinstance(term, Operation):
            return f"({term.op} {self._term(term.left)} {self._term(term.right)})"
        return self.numbers[term] if isinstance(term, str) else numeral(term)

    def _box_goal(self, goal: Goal) -> str:
        """A factor's options may overlap, but only those of equal value, so each value has one term."""
        terms, values = [], iter(goal.boxes.values.tolist())
        for factor in goal.boxes.factors:
            by_value: dict[int, list[str]] = defaultdict(list)
            for (sides, _), value in zip(factor, values, strict=False):
                if value:
                    by_value[value].append(joined("and", [self._side(*side) for side in sides.items()]))
            terms += [(value, joined("or", options)) for value, options in by_value.items()]
        least = goal.least_units
        if self._standard or not terms or sum(abs(value) for value, _ in terms) + abs(least) >= PSEUDO_BOOLEAN_LIMIT:
            total = joined("+", (f"(ite {holds} {numeral(value, 'Int')} 0)" for value, holds in terms))
            return f"(>= {total} {numeral(least, 'Int')})"
        least -= sum(value for value, _ in terms if value < 0)
        literals = " ".join(holds if value > 0 else f"(not {holds})" for value, holds in terms)
        return f"((_ pbge {max(least, 0)} {' '.join(str(abs(value)) for value, _ in terms)}) {literals})"

    def _side(self, variable: str, pieces: int) -> str:
        if (variable, pieces) not in self._named:
            cuts = self.query.space.cuts[self.query.space.feature(variable)]

            def before(piece: int) -> str:
                return (
                    "false" if not piece else "true" if piece > len(cuts) else self.at_most(variable, cuts[piece - 1])
                )

            runs = list(pairwise(set_bits(pieces ^ (pieces << 1))))[::2]
            self._named[variable, pieces] = joined("or", [f"(and {before(b)} (not {before(a)}))" for a, b in runs])
        return self._named[variable, pieces]
