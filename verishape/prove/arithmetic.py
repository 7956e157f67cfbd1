"""Finding a point in a cell whose quantities lie in their spans, and whose linear goals can be met.

The cell's linear constraints are solved exactly. If they fail, that is a step of the proof. If they do not, the
features are fixed one by one at doubles near the solution, and failing that the cell must be split.
"""

import math
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import NamedTuple

from verishape.checker.proofs import Contradiction, Split
from verishape.claims import intervals
from verishape.claims.goals import SumGoal
from verishape.claims.linearization import Linearization
from verishape.claims.polynomials import Monomial, combination
from verishape.claims.queries import Query
from verishape.expressions.predicates import features_in
from verishape.geometry import Cell, Span
from verishape.numeric.doubles import LARGEST, double_above, double_below
from verishape.prove import branching
from verishape.prove.windows import Windows

FEW_POINTS = 2000
Solution = dict[Monomial, Fraction]


class Conflict(NamedTuple):
    step: Contradiction
    variables: list[str]  # those whose spans take part


class PointFinder:
    def __init__(self, query: Query, windows: Windows) -> None:
        self._query, self._windows, self._quantities = query, windows, query.space.quantities
        self._linear_goals = [goal for goal in query.goals if isinstance(goal, SumGoal) and goal.linear]

    def find(self, cell: Cell) -> Cell | Conflict | Split | None:
        """A point of a narrowed cell, a reason why it has no answer, or where to split it; None if nowhere."""
        point = self._completed(self._windows.centre(self._query, cell))
        if self._suits(point, cell):
            return point
        involved = self._involved(cell, point)
        if split := self._split_to_enumerate(cell, involved):
            return split
        solution = self._solve(cell, point, involved)
        if isinstance(solution, Conflict):
            return solution
        if split := self._split_for_missing_values(cell, point, involved):
            return split
        return self._dive(cell, point, involved, solution) or self._split_near(cell, involved, solution)

    def split_at_implied_bound(self, cell: Cell) -> Split | None:
        """Where a fact on a multiple of a goal's quantity cuts that quantity. A contradiction closes the one half."""
        for name, other, factor, offset in self._multiples:
            reals = None if cell[other].missing else self._query.space.reals(other, cell)
            if reals and cell[name].has_values:
                ends = intervals.added(intervals.scaled(factor, reals[:2]), (offset, offset))
                low, high = map(self._quantities.by_name[name].stand_in, ends)
                if split := branching.at_edge(name, cell[name].present(), Span(low, high, False)):
                    return split
        return None

    @cached_property
    def _multiples(self) -> list[tuple[str, str, Fraction, Fraction]]:
        """Each quantity of a goal that is `factor * other + offset`, with another that a fact is on."""
        plain = {name: self._quantities.by_name[name] for name in self._query.quantities}
        plain = {
            name: each for name, each in plain.items() if each.formula is not None and each.polynomial.keys() - {()}
        }
        in_facts = [name for fact in self._query.facts for name in features_in(fact.predicate) if name in plain]
        in_goals = [name for goal in self._query.goals for name in goal.variables if name in plain]
        found = []
        for name, other in product(dict.fromkeys(in_goals), dict.fromkeys(in_facts)):
            mine, theirs = plain[name].polynomial, plain[other].polynomial
            factor = mine.get(max(theirs), Fraction(0)) / theirs[max(theirs)]
            if (rest := combination((1, mine), (-factor, theirs))).keys() <= {()}:
                found.append((name, other, factor, rest.get((), Fraction(0))))
        return found

    def _completed(self, features: Cell) -> Cell:
        point = {name: features[name] for name in self._query.free}
        for name in self._query.quantities:
            point[name] = self._query.space.whole(name)
            point[name] = self._quantities.narrowed(name, point)
        return point

    def _strays(self, point: Cell, cell: Cell) -> list[str]:
        return [name for name in self._query.quantities if point[name].meet(cell[name]) != point[name]]

    def _suits(self, point: Cell, cell: Cell) -> bool:
        """A goal's boxes and kernels count at their most in the cell, as the search goes on to split those."""
        if self._strays(point, cell) or self._query.narrowed(point) is None:
            return False
        for goal in self._linear_goals:
            smooth = goal.smooth_range(cell)[1]
            if smooth < math.inf and not goal.met_by(
                goal.constant + goal.boxes.bounds(cell)[1] + Fraction(smooth) + goal.linear.bounds(point)[1]
            ):
                return False
        return True

    def _involved(self, cell: Cell, point: Cell) -> list[str]:
        """The variables of the linear goals, and the quantities whose spans say more than their operands' do."""
        space, limited = self._query.space, []
        for name in self._query.quantities:
            if self._quantities.narrowed(name, cell | {name: space.whole(name)}) != cell[name]:
                limited.append(name)
        twins = [name for name in self._query.quantities if space.is_formula(name) and self._query.order]
        in_goals = [name for goal in self._linear_goals for name in goal.linear.variables]
        return self._quantities.closure([*self._strays(point, cell), *limited, *twins, *in_goals])

    def _split_to_enumerate(self, cell: Cell, involved: list[str]) -> Split | None:
        """Products of a few whole numbers are sooner tried one by one than bounded."""
        curved = [
            name
            for name in involved
            if name in self._quantities.by_name and not self._quantities.by_name[name].is_linear
        ]
        features = [
            name for name in self._quantities.closure(curved) if name in self._query.free and cell[name].has_values
        ]
        counts = [cell[name].high - cell[name].low + 1 if cell[name].integer else math.inf for name in features]
        return branching.widest(self._windows, features, cell) if math.prod(counts) <= FEW_POINTS else None

    def _solve(self, cell: Cell, point: Cell, involved: list[str]) -> Solution | Conflict:
        from verishape.prove.simplex import Infeasible, solve_linear

        relaxed = Linearization(self._query, cell)
        constraints = relaxed.constraints(name for name in involved if name in self._quantities.by_name)
        ranges = {m: relaxed.reals(m) for each in constraints.values() for m in each.polynomial if m}
        values = {name: Fraction(span.low) for name, span in point.items() if span.has_values}
        start = {m: Fraction(math.prod(values.get(name, 0) for name in m)) for m in ranges}
        solution = solve_linear(constraints, ranges, start)
        if not isinstance(solution, Infeasible):
            inner = solve_linear(constraints, ranges, start, interior=True)  # which is still a solution once rounded
            return solution if isinstance(inner, Infeasible) else inner
        scale = math.lcm(*(factor.denominator for factor in solution.factors.values()))
        step = Contradiction({name: f"{int(factor * scale):x}" for name, factor in solution.factors.items()})
        used = [monomial for name in solution.factors for monomial in constraints[name].polynomial]
        return Conflict(step, list(dict.fromkeys(name for monomial in solution.monomials + used for name in monomial)))

    def _split_for_missing_values(self, cell: Cell, point: Cell, involved: list[str]) -> Split | None:
        """The constraints know nothing of a value that may be missing, nor of a quantity that must be."""
        present = Linearization(self._query, cell).present
        for name in reversed(involved):
            if cell[name].missing and cell[name].has_values and name not in present:
                return Split(name, LARGEST)
        undefined = [name for name in self._strays(point, cell) if not cell[name].has_values]
        for name in self._quantities.closure(undefined):
            if cell[name].missing and cell[name].has_values:
                return Split(name, LARGEST)
        for quantity in filter(None, map(self._quantities.by_name.get, involved)):
            if quantity.divisor and (
                split := branching.at_edge(quantity.divisor, cell[quantity.divisor], Span(0, 0, False))
            ):
                return split
        return None

    def _dive(self, cell: Cell, point: Cell, involved: list[str], solution: Solution) -> Cell | None:
        """Fix one feature after another, first those in products, which become linear by it."""
        in_products = {
            name for monomial in solution if len(monomial) > 1 for name in self._quantities.closure(monomial)
        }
        features = [name for name in self._query.free if (name,) in solution or name in in_products]
        fixed = cell
        for name in [*sorted(features, key=lambda name: (name not in in_products, not cell[name].integer)), None]:
            rounded = {each: self._doubles_near(solution, each, fixed, point)[0] for each in features}
            if self._suits(candidate := self._completed(point | rounded), cell):
                return candidate
            if name is None:
                break
            for value in self._doubles_near(solution, name, fixed, point):
                trial = self._query.narrowed(fixed | {name: value})
                if trial and isinstance(found := self._solve(trial, point | {name: value}, involved), dict):
                    fixed, solution = trial, found
                    break
            else:
                break
        return None

    def _doubles_near(self, solution: Solution, name: str, cell: Cell, point: Cell) -> list[Span]:
        span = cell[name]
        if not span.has_values:
            return [span]
        value = solution.get((name,), Fraction(point[name].low if point[name].has_values else span.low))
        value = min(max(value, Fraction(span.low)), Fraction(span.high))
        below, above = (Fraction(math.floor(value)), Fraction(math.ceil(value))) if span.integer else (value, value)
        ends = sorted({double_below(below), double_above(above)}, key=lambda end: abs(Fraction(end) - value))
        return [single for single in map(span.only, ends) if single.has_values] or [span.only(span.low)]

    def _split_near(self, cell: Cell, involved: list[str], solution: Solution) -> Split | None:
        """Cut off the solution: it is no point, as a product in it is wrong or a value is no double or whole number."""
        values = {monomial[0]: value for monomial, value in solution.items() if len(monomial) == 1}
        features = [name for name in self._query.free if name in involved]
        for name in self._query.root:
            value, span = values.get(name, Fraction(0)), cell[name]
            if span.integer and value.denominator > 1 and span.low <= math.floor(value) < span.high:
                return Split(name, double_below(Fraction(math.floor(value))))
        wrong = [
            m
            for m, value in solution.items()
            if any(n not in values for n in m) or value != math.prod(values[n] for n in m)
        ]
        for name in involved:
            quantity = self._quantities.by_name.get(name)
            if quantity and quantity.is_absolute and cell[inner := quantity.operands[0]].low < 0 < cell[inner].high:
                return Split(inner, 0.0)
        in_wrong = self._quantities.closure(name for monomial in wrong for name in monomial)
        if split := branching.widest(self._windows, [name for name in features if name in in_wrong], cell):
            return split
        for name in (name for name in features if name in values):
            if (below := double_below(values[name])) != values[name] and cell[name].low <= below < cell[name].high:
                return Split(name, below)
        return branching.widest(self._windows, features, cell)
