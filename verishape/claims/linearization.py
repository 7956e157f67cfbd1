"""Linear constraints that every answer in a cell meets. If a combination of them fails, the cell holds no answer.

They are linear in monomials, each of which counts as an unknown of its own. Certificates refer to them by name.
"""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from verishape.claims import intervals, polynomials
from verishape.claims.goals import SumGoal
from verishape.claims.polynomials import Monomial, Polynomial, combination, constant, variable
from verishape.claims.quantities import Reals
from verishape.claims.queries import Query
from verishape.geometry import Cell
from verishape.numeric.doubles import LARGEST


class Constraint(NamedTuple):
    """The polynomial is `relation` 0."""

    polynomial: Polynomial
    relation: str  # ">", ">=" or "=="


class Linearization:
    """Of a cell that its query has narrowed."""

    def __init__(self, query: Query, cell: Cell) -> None:
        self.query, self.cell, self._quantities = query, cell, query.space.quantities
        # Nothing is known of a quantity that may be missing. One that has a value gives one to all its operands.
        self.present = set(self._quantities.closure(name for name, span in cell.items() if not span.missing))
        self._reals: dict[Monomial, Reals] = {}

    def constraints(self, quantities: Iterable[str] | None = None) -> dict[str, Constraint]:
        """Those of the order, of the goals, and of these quantities; by default of all."""
        query, found = self.query, {}
        names = [name for name in (query.quantities if quantities is None else quantities) if name in self.present]
        if query.order:
            found["order"] = Constraint(_difference(*query.order[::-1]), ">")
        for index, goal in enumerate(query.goals):
            if isinstance(goal, SumGoal) and goal.linear and (constraint := self._goal(goal)):
                found[f"goal {index}"] = constraint
        for name in names:
            found |= dict(self._definition(name))
            found |= dict(self._slopes(name)) if query.space.original(name) != name else {}
        products = {m[start:] for each in found.values() for m in each.polynomial for start in range(len(m) - 1)}
        for monomial in sorted(products):
            found |= dict(self._envelope(monomial))
        return found

    def reals(self, monomial: Monomial) -> Reals:
        """The values of a monomial in the cell. All its variables must be present."""
        if monomial not in self._reals:
            if len(monomial) == 1:
                found = self.query.space.reals(monomial[0], self.cell) or Reals(*intervals.ZERO)
            else:
                found = Reals(*polynomials.monomial_bounds(monomial, lambda name: self.reals((name,))[:2]))
            self._reals[monomial] = found
        return self._reals[monomial]

    def is_contradicted_by(self, factors: Mapping[str, Fraction]) -> bool:
        """Farkas's lemma: whether the constraints, times these factors, add up to one that fails in all the cell."""
        known = self.constraints()
        if not all(name in known and (factor > 0 or known[name].relation == "==") for name, factor in factors.items()):
            return False
        total = combination(*((factor, known[name].polynomial) for name, factor in factors.items()))
        most = intervals.added(*(intervals.scaled(c, self.reals(monomial)[:2]) for monomial, c in total.items()))[1]
        out_of_reach = any(self.reals(m).high_open if c > 0 else self.reals(m).low_open for m, c in total.items())
        return most < 0 or (most == 0 and (out_of_reach or any(known[name].relation == ">" for name in factors)))

    def _goal(self, goal: SumGoal) -> Constraint | None:
        """Its boxes and kernels are put at their most, and so is a variable that it is not linear in."""
        rest = [
            (goal.constant, goal.constant),
            goal.boxes.bounds(self.cell),
            intervals.interval(*goal.smooth_range(self.cell)),
        ]
        linear: Polynomial = {}
        for name in goal.linear.variables:
            (below, above), reals = goal.linear.slopes(name), self.reals((name,))
            if name not in self.present:
                rest.append(goal.linear.part(name, self.cell))
            elif reals.low >= 0 or reals.high <= 0 or below == above:
                linear[name,] = above if reals.low >= 0 else below
            else:
                linear[name,] = (below + above) / 2
                rest.append(intervals.scaled((above - below) / 2, intervals.absolute(reals[:2])))
        most = intervals.added(*rest)[1]
        if isinstance(most, float):
            return None
        return Constraint(combination((1, linear), (1, constant(most))), ">" if goal.strict else ">=")

    def _definition(self, name: str) -> Iterator[tuple[str, Constraint]]:
        quantity, own = self._quantities.by_name[name], variable(name)
        if not quantity.is_absolute:
            left = polynomials.product(own, variable(quantity.divisor)) if quantity.divisor else own
            yield f"{name} is", Constraint(equation := combination((1, left), (-1, quantity.polynomial)), "==")
            operands = map(self._quantities.by_name.get, polynomials.variables_of(quantity.polynomial))
            for divisor in sorted({operand.divisor for operand in operands if operand and operand.divisor}):
                # Cleared of a quotient's divisor, its own bounds say something of that quotient's numerator.
                yield f"{name} times {divisor}", Constraint(polynomials.product(equation, variable(divisor)), "==")
            return
        for sign, words in ((1, "plus"), (-1, "minus")):
            yield f"{name} covers {words}", Constraint(combination((1, own), (-sign, quantity.polynomial)), ">=")
        low, high, _, _ = self.reals(next(iter(quantity.polynomial)))
        if low >= 0 or high <= 0:
            yield (
                f"{name} chord",
                Constraint(combination((1 if low >= 0 else -1, quantity.polynomial), (-1, own)), ">="),
            )
        elif isinstance(low, Fraction) and isinstance(high, Fraction):
            chord = combination((high + low, quantity.polynomial), (-2 * high, constant(low)))
            yield f"{name} chord", Constraint(combination((1, chord), (low - high, own)), ">=")

    def _slopes(self, twin: str) -> Iterator[tuple[str, Constraint]]:
        """The mean value theorem, for a formula at two inputs that differ in the ordered feature alone."""
        order, first = self.query.order, self.query.space.original(twin)
        if not order or first not in self.present or len(self.query.varied) > 1:
            return
        formula = self._quantities.by_name[first].formula
        assert formula is not None
        between = self.cell | {order[0]: self.cell[order[0]]._replace(high=self.cell[order[1]].high)}
        if found := intervals.slope_along(order[0], formula, between):
            for sign, words, slope in zip((1, -1), ("least", "most"), found[1], strict=True):
                rise = combination(
                    (sign, _difference(twin, first)), (-sign * Fraction(slope), _difference(*order[::-1]))
                )
                yield f"{twin} rises at {words}", Constraint(rise, ">=")

    def _envelope(self, monomial: Monomial) -> Iterator[tuple[str, Constraint]]:
        """McCormick's: the product of the distances of two factors from their bounds is never negative."""
        pairs = product(self._distances(monomial[:1]), self._distances(monomial[1:]))
        for (end, first, is_open), (other_end, second, other_is_open) in pairs:
            relation = ">" if is_open and other_is_open else ">="
            yield f"{monomial} {end} {other_end}", Constraint(polynomials.product(first, second), relation)

    def _distances(self, monomial: Monomial) -> Iterator[tuple[str, Polynomial, bool]]:
        reals = self.reals(monomial)
        for end, sign, bound, is_open in (
            ("low", 1, reals.low, reals.low_open),
            ("high", -1, reals.high, reals.high_open),
        ):
            if isinstance(bound, Fraction) and abs(bound) < LARGEST:
                yield end, combination((sign, {monomial: Fraction(1)}), (-sign, constant(bound))), is_open


def _difference(first: str, second: str) -> Polynomial:
    return combination((1, variable(first)), (-1, variable(second)))
