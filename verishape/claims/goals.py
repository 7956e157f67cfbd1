"""A goal is one inequality on scores that a counterexample would have to meet."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from verishape.claims import intervals
from verishape.claims.intervals import Interval
from verishape.claims.linear import LinearSum
from verishape.claims.scores import Score
from verishape.claims.smooth import Range, Smooth
from verishape.claims.space import Space
from verishape.claims.sums import FactorSum
from verishape.geometry import Cell, Span
from verishape.model import Calibration
from verishape.model.calibration import Extended
from verishape.model.reals import Real
from verishape.numeric.doubles import LARGEST, next_double


@dataclass(frozen=True, eq=False)
class SumGoal:
    """`sum(plus) - sum(minus) + offset` is above 0 or, unless `strict`, equal to it.

    With `leeway` 1, each score is taken as far in the goal's favour as an imported model's rounding allows, and with
    -1 as far against it. Only the first of `plus` and of `minus` may have kernels. Queries keep `plus` from abstaining.
    Where `minus` abstains, the goal is met. If `counts_changes`, the scores play no part, and `boxes` counts those
    boxes and trees that differ between the two inputs.
    """

    space: Space
    plus: tuple[Score, ...]
    minus: tuple[Score, ...]
    offset: Fraction
    strict: bool
    leeway: int
    make_boxes: Callable[[], FactorSum]
    order: tuple[str, str] | None = None
    counts_changes: bool = False
    _known: dict[tuple[Span | None, ...], tuple[Interval, Range]] = field(default_factory=dict, init=False)

    @property
    def sums(self) -> tuple["SumGoal", ...]:
        return (self,)

    @cached_property
    def boxes(self) -> FactorSum:
        """The boxes of `plus` less those of `minus`."""
        return self.make_boxes()

    @cached_property
    def constant(self) -> Fraction:
        parts = (sign * score.intercept + self.leeway * Fraction(score.model.rounding) for sign, score in self._signed)
        return sum(parts, self.offset)

    @cached_property
    def linear(self) -> LinearSum:
        weights: dict[str, Fraction] = {}
        slacks: dict[str, Fraction] = {}
        for sign, score in self._signed:
            for total, factor, own in ((weights, sign, score.linear), (slacks, self.leeway, score.sizes)):
                total |= {name: total.get(name, 0) + factor * weight for name, weight in own.items()}
        kept = ({name: value for name, value in total.items() if value} for total in (weights, slacks))
        return LinearSum(self.space, next(kept), next(kept), self.order)

    @cached_property
    def smooth(self) -> tuple[Smooth | None, Smooth | None]:
        """The kernels that are added and those that are taken away, unless they cancel."""
        plus, minus = (scores[0].smooth if scores else None for scores in (self.plus, self.minus))
        cancel = plus and minus and plus.function == minus.function and plus.variables == minus.variables
        return (None, None) if cancel else (plus, minus)

    @property
    def is_rational(self) -> bool:
        """Whether it has boxes and linear terms only."""
        return not any(self.smooth)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        names = [name for smooth in self.smooth if smooth for name in smooth.variables]
        return tuple(dict.fromkeys(self.boxes.variables + names + self.linear.variables))

    def met_by(self, value: Extended) -> bool:
        return value > 0 if self.strict else value >= 0

    def least_units(self, rest: Fraction = Fraction(0)) -> int:
        """How many of their unit the boxes must come to, if the linear part and the kernels add `rest`."""
        units = -(self.constant + rest) / self.boxes.unit
        return math.floor(units) + 1 if self.strict else math.ceil(units)

    def range(self, cell: Cell) -> Range:
        """Bounds on the left-hand side, rounded outwards."""
        return self._bounds(cell)[1]

    def bounds(self, cell: Cell) -> Interval:
        """Bounds on the left-hand side, which are exact at a point unless there are kernels."""
        return self._bounds(cell)[0] if self.is_rational else intervals.interval(*self.range(cell))

    def _bounds(self, cell: Cell) -> tuple[Interval, Range]:
        """The bounds without kernels, and with them."""
        key = tuple(map(cell.get, self._keys))
        if (known := self._known.get(key)) is None:
            if len(self._known) > 100_000:
                self._known.clear()
            least, most = self.boxes.bounds(cell)
            exact: Interval = self.constant + least, self.constant + most
            exact = intervals.added(exact, self.linear.bounds(cell)) if self.linear else exact
            (low, high), (smooth_low, smooth_high) = intervals.in_doubles(exact), self.smooth_range(cell)
            known = self._known[key] = exact, (-_sum_above(-low, -smooth_low), _sum_above(high, smooth_high))
        return known

    def smooth_range(self, cell: Cell) -> Range:
        plus, minus = self.smooth
        if minus and not all(cell[name].has_values for name in minus.required):
            return math.inf, math.inf
        low, high = plus.value(cell) if plus else (0.0, 0.0)
        if minus:
            least, most = minus.value(cell)
            low, high = -_sum_above(-low, most), _sum_above(high, -least)
            if plus and self._same_function and low < 0 < high:
                change = plus.change(minus, cell, self.order)
                low, high = max(low, change[0]), min(high, change[1])
            if any(cell[name].missing for name in minus.required):
                high = math.inf
        return low, high

    def met_throughout(self, cell: Cell) -> bool:
        """Whether the bounds show that every point of the cell meets the goal."""
        exact, rounded = self._bounds(cell)
        return self.met_by(exact[0] if self.is_rational else rounded[0])

    def missed_in(self, cell: Cell) -> bool:
        """Whether it can be shown, without multipliers, that no point of the cell meets the goal."""
        exact, (low, high) = self._bounds(cell)
        if self.is_rational:
            return not self.met_by(exact[1])
        if self.met_by(low) or not self.met_by(high):
            return not self.met_by(high)
        if exact[1] <= 0 and self._kernels_take_away(cell):
            return True
        return self.is_constant_in(cell) and not self.met_at(cell)

    def is_constant_in(self, cell: Cell) -> bool:
        low, high = self._bounds(cell)[0]
        return low == high and all(smooth.is_constant_in(cell) for smooth in self.smooth if smooth)

    def met_at(self, cell: Cell) -> bool:
        """Exactly, in a cell throughout which the left-hand side is constant."""
        exact, (low, high) = self._bounds(cell)
        if self.is_rational or self.met_by(low) == self.met_by(high):
            return self.met_by(exact[0] if self.is_rational else low)
        value = self.value_at(cell)
        return value is None or self.met_by(value.sign())

    def value_at(self, cell: Cell) -> Real | None:
        """The left-hand side where it is constant; None for infinity, where `minus` abstains."""
        total = Real.of(self._bounds(cell)[0][0])
        if self.is_rational:
            return total
        plus, minus = (own[0].kernels_at(self.space, cell) if own else Real.of(0) for own in (self.plus, self.minus))
        assert plus is not None
        return None if minus is None else total + plus - minus

    def _kernels_take_away(self, cell: Cell) -> bool:
        """A Gaussian is above 0 everywhere, which no bound in doubles can say far from its centre."""
        plus, minus = self.smooth
        if minus and any(cell[name].missing for name in minus.required):
            return False
        signs = [smooth.total.sign * way for smooth, way in ((plus, 1), (minus, -1)) if smooth]
        return set(signs) == {-1}

    @cached_property
    def _signed(self) -> list[tuple[int, Score]]:
        return [*((1, score) for score in self.plus), *((-1, score) for score in self.minus)]

    @cached_property
    def _same_function(self) -> bool:
        plus, minus = self.smooth
        return bool(plus and minus and plus.function == minus.function)

    @cached_property
    def _keys(self) -> list[str]:
        return self.space.quantities.closure(self.variables)


@dataclass(frozen=True, eq=False)
class ProbabilityGoal:
    """The probability at one score exceeds that at another by more than `tolerance`.

    Its three goals need not be met, and only their left-hand sides count: `higher` has the higher score, `lower` the
    negative of the lower score, and `difference` the sum of those two, in which what they share cancels.
    """

    higher: SumGoal
    lower: SumGoal
    difference: SumGoal
    calibration: Calibration
    tolerance: Fraction

    is_rational = False

    @property
    def sums(self) -> tuple[SumGoal, ...]:
        return self.higher, self.lower

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.higher.variables + self.lower.variables))

    def met_by(self, value: Extended) -> bool:
        return value > 0

    def range(self, cell: Cell) -> Range:
        return intervals.in_doubles(self._bounds(cell))

    def met_throughout(self, cell: Cell) -> bool:
        return self._bounds(cell)[0] > 0

    def missed_in(self, cell: Cell) -> bool:
        return self._bounds(cell)[1] <= 0

    def is_constant_in(self, cell: Cell) -> bool:
        return all(goal.is_constant_in(cell) for goal in self.sums)

    def met_at(self, cell: Cell) -> bool:
        """What even the exact scores leave in doubt counts as met, unless the goal is for certain violations."""
        return self._bounds(cell)[self.higher.leeway > 0] > 0

    def _bounds(self, cell: Cell) -> Interval:
        (high_min, high_max), (low_min, low_max) = (
            _score(self.higher, cell),
            intervals.negated(_score(self.lower, cell)),
        )
        probability = self.calibration.probability
        least, most = (
            probability(high_min)[0] - probability(low_max)[1],
            probability(high_max)[1] - probability(low_min)[0],
        )
        if (step := self.difference.bounds(cell)[1]) <= 0:
            most = min(most, Fraction(0))
        elif step < math.inf and low_max > -math.inf:
            most = min(most, self.calibration.greatest_rise(low_min, low_max, Fraction(step)))
        return min(least, most) - self.tolerance, most - self.tolerance


Goal = SumGoal | ProbabilityGoal


def _score(goal: SumGoal, cell: Cell) -> Interval:
    if goal.is_rational or not goal.is_constant_in(cell):
        return goal.bounds(cell)
    value = goal.value_at(cell)
    return (math.inf, math.inf) if value is None else value.bracket()


def _sum_above(first: float, second: float) -> float:
    """The least double that is at least the sum. An infinite second term prevails."""
    total = second if math.isinf(second) else first + second
    if math.isinf(total):
        return total if math.isinf(second) else max(total, -LARGEST)
    return next_double(total) if math.fsum([-total, first, second]) > 0 else total
