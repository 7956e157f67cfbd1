"""A query as SMT-LIB. All symbols are generated, so no text of the user's reaches a solver.

Each threshold of a variable is a Boolean, "it is present and at most this". Only a variable that takes part in
arithmetic is a number as well. The text may admit more than the query does, never less.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from verishape.claims.factors import set_bits
from verishape.claims.goals import SumGoal
from verishape.claims.polynomials import Polynomial
from verishape.claims.queries import Query
from verishape.expressions.predicates import All, AnyOf, Holds, Not, Predicate
from verishape.geometry import Cell, Span
from verishape.numeric.doubles import LARGEST

PSEUDO_BOOLEAN_LIMIT = 2**30  # Z3 keeps these weights in machine integers


def numeral(value: Fraction | float | int, sort: str = "Real") -> str:
    """The exact value."""
    top, bottom = map(Decimal, abs(Fraction(value)).as_integer_ratio())  # Python refuses to print a very long `int`
    text = f"{top}" if sort == "Int" else f"{top}.0" if bottom == 1 else f"(/ {top}.0 {bottom}.0)"
    return f"(- {text})" if value < 0 else text


def joined(op: str, parts: Iterable[str]) -> str:
    empty = {"and": "true", "or": "false", "+": "0", "*": "1.0"}[op]
    kept = [part for part in parts if part != empty]
    return empty if not kept else kept[0] if len(kept) == 1 else f"({op} {' '.join(kept)})"


def _size(number: str) -> str:
    return f"(ite (< {number} 0.0) (- {number}) {number})"


class Encoding:
    """Goals with kernels or probabilities are left out: `Refinement` adds the cells where they are missed.

    If `standard`, it does without Z3's own pseudo-Boolean constraints, so that any solver can read it.
    """

    def __init__(self, query: Query, *, standard: bool) -> None:
        self.query, self._standard = query, standard
        self.commands = ["(set-logic ALL)"] if standard else []
        self.sorts: dict[str, str] = {}  # of the symbols whose values make up a point
        self.root = query.root
        self.numbers: dict[str, str] = {}
        self._index = {variable: index for index, variable in enumerate(query.root)}
        self._cuts: dict[str, tuple[list[float], list[str]]] = {}
        self._named: dict[tuple[str, int], str] = {}
        self._quantities, smooths = query.space.quantities.by_name, query.smooths
        linear = [name for goal in query.sums for name in goal.linear.variables]
        needed = [
            *query.quantities,
            *linear,
            *(query.order or ()),
            *(name for each in smooths for name in each.required),
        ]
        for variable in query.space.quantities.closure(needed):
            self._declare_number(variable)
        for variable, span in query.root.items():
            if variable in self.numbers or span.is_empty:
                self._prepare(variable)
        if query.order:
            self.require(f"(< {' '.join(self.numbers[variable] for variable in query.order)})")
        for variable in query.quantities:
            self._define(variable)
        for fact in query.facts:
            self.require(self._predicate(fact.predicate))
        for goal in query.goals:
            if isinstance(goal, SumGoal) and goal.is_rational:
                self.require(self._goal(goal))

    def require(self, formula: str) -> None:
        self.commands.append(f"(assert {formula})")

    def flag(self) -> str:
        """A new Boolean symbol."""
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
                quantity = self._quantities.get(variable)
                first = min(bisect_left(ends, quantity.stand_in(value) if quantity else value), len(ends) - 1)
            low = math.nextafter(ends[first - 1], math.inf) if first else -LARGEST
            cell[variable] = cell[variable].clipped(low, ends[first], False)
        return cell

    def value_of(self, variable: str, values: Mapping[str, Fraction]) -> Fraction | None:
        return values.get(f"x{self._index[variable]}")

    def at_most(self, variable: str, end: float) -> str:
        """The Boolean for "present and at most `end`", declared if it is new. For LARGEST, that is just "present"."""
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
            below, above = self._sides_of(variable, end)
            self.require(f"(=> {name} ({below[0]} {number} {numeral(below[1])}))")
            self.require(f"(=> (and {names[-1]} (not {name})) ({above[0]} {number} {numeral(above[1])}))")
        return name

    def _sides_of(self, variable: str, end: float) -> tuple[tuple[str, float], tuple[str, float]]:
        """How a number compares with what, up to this end and past it. Only a feature has no value between doubles."""
        quantity, following = self._quantities.get(variable), math.nextafter(end, math.inf)
        if quantity and following in quantity.rounded_down:
            return ("<", following), (">=", following)
        return ("<=", end), (">=", following) if variable in self.query.free else (">", end)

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
        name, sort = (
            f"x{self._index[variable]}",
            "Int" if self.root[variable].integer and variable in self.query.free else "Real",
        )
        self.commands.append(f"(declare-const {name} {sort})")
        self.sorts[name] = sort
        self.numbers[variable] = name if sort == "Real" else f"(to_real {name})"

    def _define(self, variable: str) -> None:
        quantity, number = self._quantities[variable], self.numbers[variable]
        defined, value = (
            [self.at_most(name, LARGEST) for name in quantity.operands],
            self._polynomial(quantity.polynomial),
        )
        if quantity.divisor:
            defined.append(f"(distinct {self.numbers[quantity.divisor]} 0.0)")
            number = f"(* {number} {self.numbers[quantity.divisor]})"
        self.require(f"(= {self.at_most(variable, LARGEST)} {joined('and', defined)})")
        self.require(
            f"(=> {self.at_most(variable, LARGEST)} (= {number} {_size(value) if quantity.is_absolute else value}))"
        )

    def _polynomial(self, polynomial: Polynomial) -> str:
        terms = (
            joined("*", [numeral(c), *map(self.numbers.__getitem__, monomial)]) for monomial, c in polynomial.items()
        )
        return joined("+", terms) if polynomial else "0.0"

    def _predicate(self, predicate: Predicate) -> str:
        if isinstance(predicate, Holds):
            return self._within(predicate.feature, self.query.space.span(predicate.feature, predicate.condition))
        if isinstance(predicate, Not):
            return f"(not {self._predicate(predicate.part)})"
        assert isinstance(predicate, All | AnyOf)  # a query has made its comparisons into conditions on quantities
        return joined("and" if isinstance(predicate, All) else "or", map(self._predicate, predicate.parts))

    def _goal(self, goal: SumGoal) -> str:
        """A factor's options may overlap, but only those of equal value, so each value has one term."""
        terms, values = [], iter(goal.boxes.values.tolist())
        for factor in goal.boxes.factors:
            by_value: dict[int, list[str]] = defaultdict(list)
            for (sides, _), value in zip(factor, values, strict=False):
                if value:
                    by_value[value].append(joined("and", [self._side(*side) for side in sides.items()]))
            terms += [(value, joined("or", options)) for value, options in by_value.items()]
        if goal.linear:
            parts = [
                numeral(goal.constant),
                *(f"(ite {holds} {numeral(value * goal.boxes.unit)} 0.0)" for value, holds in terms),
            ]
            for name in goal.linear.variables:
                (below, above), number = goal.linear.slopes(name), self.numbers[name]
                value = f"(* {numeral(above)} {number})"
                value = value if below == above else f"(ite (< {number} 0.0) (* {numeral(below)} {number}) {value})"
                parts.append(f"(ite {self.at_most(name, LARGEST)} {value} 0.0)")
            return f"({'>' if goal.strict else '>='} {joined('+', parts)} 0.0)"
        least = goal.least_units()
        if self._standard or not terms or sum(abs(value) for value, _ in terms) + abs(least) >= PSEUDO_BOOLEAN_LIMIT:
            total = joined("+", (f"(ite {holds} {numeral(value, 'Int')} 0)" for value, holds in terms))
            return f"(>= {total} {numeral(least, 'Int')})"
        least -= sum(value for value, _ in terms if value < 0)
        literals = " ".join(holds if value > 0 else f"(not {holds})" for value, holds in terms)
        return f"((_ pbge {max(least, 0)} {' '.join(str(abs(value)) for value, _ in terms)}) {literals})"

    def _side(self, variable: str, pieces: int) -> str:
        if (variable, pieces) not in self._named:
            cuts = self.query.space.cuts(variable)

            def before(piece: int) -> str:
                return (
                    "false" if not piece else "true" if piece > len(cuts) else self.at_most(variable, cuts[piece - 1])
                )

            runs = list(pairwise(set_bits(pieces ^ (pieces << 1))))[::2]
            self._named[variable, pieces] = joined("or", [f"(and {before(b)} (not {before(a)}))" for a, b in runs])
        return self._named[variable, pieces]
