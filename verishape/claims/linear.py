"""The linear part of a goal, and its exact range over a cell."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from verishape.claims import intervals
from verishape.claims.intervals import Interval
from verishape.claims.space import Space
from verishape.geometry import Cell
from verishape.model.calibration import Extended


@dataclass(frozen=True, eq=False)
class LinearSum:
    """The sum of `weight * value + slack * |value|` over some variables. A missing value adds nothing.

    The slack stands for an imported model's rounding, which grows with the size of its terms.
    """

    space: Space
    weights: dict[str, Fraction]
    slacks: dict[str, Fraction]
    order: tuple[str, str] | None = None  # the first of these variables is below the second

    def __bool__(self) -> bool:
        return bool(self.variables)

    @cached_property
    def variables(self) -> list[str]:
        return list(self.weights | self.slacks)

    def slopes(self, variable: str) -> tuple[Fraction, Fraction]:
        """What a unit of the variable adds below 0, and above 0."""
        weight, slack = self.weights.get(variable, Fraction(0)), self.slacks.get(variable, Fraction(0))
        return weight - slack, weight + slack

    def bounds(self, cell: Cell) -> Interval:
        parts = {variable: self.part(variable, cell) for variable in self.variables}
        if self._steps_along_order:
            assert self.order
            low, high = intervals.added(*map(parts.pop, self.order))
            rises = self.weights[self.order[1]] > 0
            return intervals.added(
                *parts.values(), (max(low, Fraction(0)), high) if rises else (low, min(high, Fraction(0)))
            )
        return intervals.added(*parts.values())

    def part(self, variable: str, cell: Cell) -> Interval:
        """Bounds on what one variable adds."""
        values: list[Extended] = [Fraction(0)] if cell[variable].missing else []
        if bounds := self.space.quantities.bounds(variable, cell):
            (low, high), (below, above) = bounds, self.slopes(variable)
            values += intervals.scaled(below, (low, min(high, Fraction(0)))) if low < 0 else ()
            values += intervals.scaled(above, (max(low, Fraction(0)), high)) if high >= 0 else ()
        return (min(values), max(values)) if values else intervals.ZERO

    @cached_property
    def _steps_along_order(self) -> bool:
        """Whether the two ordered variables add a multiple of their difference, whose sign is known."""
        if not self.order or self.slacks or not all(variable in self.weights for variable in self.order):
            return False
        return self.weights[self.order[0]] == -self.weights[self.order[1]]
