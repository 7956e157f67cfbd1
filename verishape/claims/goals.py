"""A goal is one inequality on scores that a counterexample would have to meet."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property

from verishape.claims.smooth import Range, Smooth
from verishape.claims.sums import FactorSum
from verishape.geometry import Cell, Point, Span
from verishape.model import Expert, Model, exact
from verishape.model.derived import exact_inputs
from verishape.model.reals import Real
from verishape.numeric.doubles import LARGEST, double_above, double_below


@dataclass(frozen=True, eq=False)
class Score:
    """One expert's score, at the input whose features are the variables in `names`."""

    model: Model
    index: int
    names: dict[str, str]
    smooth: Smooth | None

    @property
    def expert(self) -> Expert:
        return self.model.experts[self.index]

    def at(self, point: Point) -> Real | None:
        own = {name: point[variable] for name, variable in self.names.items()}
        return exact.expert_score(self.model, self.index, exact_inputs(self.model, own))


@dataclass(frozen=True, eq=False)
class Goal:
    """`plus - minus + offset` is above 0 or, unless `strict`, equal to it.

    Queries keep `plus` from abstaining. Where `minus` abstains, the goal is met. If `counts_falls`, the goal is
    instead that some box or tree gives `plus` more than it gives `minus`, and `boxes` counts those that do.
    """

    plus: Score | None
    minus: Score | None
    offset: Fraction
    strict: bool
    make_boxes: Callable[[], FactorSum]
    order: tuple[str, str] | None = None
    counts_falls: bool = False
    _known: dict[tuple[Span | None, ...], Range] = field(default_factory=dict, init=False)

    @cached_property
    def boxes(self) -> FactorSum:
        """The boxes of `plus` less those of `minus`."""
        return self.make_boxes()

    @cached_property
    def constant(self) -> Fraction:
        plus, minus = (Fraction(score.expert.intercept if score else 0) for score in (self.plus, self.minus))
        return self.offset + plus - minus

    @cached_property
    def smooth(self) -> tuple[Smooth | None, Smooth | None]:
        """The kernels that are added and those that are taken away, unless they cancel."""
        plus, minus = (score.smooth if score else None for score in (self.plus, self.minus))
        cancel = plus and minus and plus.formula == minus.formula and plus.variables == minus.variables
        return (None, None) if cancel else (plus, minus)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        names = [name for smooth in self.smooth if smooth for name in smooth.variables]
        return tuple(dict.fromkeys(self.boxes.variables + names))

    @cached_property
    def least_units(self) -> int:
        """Without kernels, the goal is met where the boxes come to at least so many of their unit."""
        units = -self.constant / self.boxes.unit
        return math.floor(units) + 1 if self.strict else math.ceil(units)

    def met_by(self, value: float | Fraction) -> bool:
        return value > 0 if self.strict else value >= 0

    def range(self, cell: Cell) -> Range:
        """Bounds on the left-hand side, rounded outwards."""
        key = tuple(map(cell.get, self._keys))
        if (known := self._known.get(key)) is None:
            if len(self._known) > 100_000:
                self._known.clear()
            low, high = self._steps_range(cell) if self.boxes.factors else self._constant_range
            smooth_low, smooth_high = self.smooth_range(cell)
            known = self._known[key] = -_sum_above(-low, -smooth_low), _sum_above(high, smooth_high)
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

    def missed_in(self, cell: Cell) -> bool:
        low, high = self.range(cell)
        if self.met_by(low) or not self.met_by(high):
            return not self.met_by(high)
        if self._kernels_take_away(cell) and self.constant + self.boxes.bounds(cell)[1] <= 0:
            return True
        return any(self.smooth) and self.is_constant_in(cell) and not self.met_at(cell)

    def is_constant_in(self, cell: Cell) -> bool:
        if not all(smooth.is_constant_in(cell) for smooth in self.smooth if smooth):
            return False
        low, high = self.boxes.bounds(cell)
        return low == high

    def met_at(self, cell: Cell) -> bool:
        """Exactly, in a cell throughout which the left-hand side is constant."""
        low, high = self.range(cell)
        if self.met_by(low) == self.met_by(high):
            return self.met_by(low)
        point = self.boxes.space.point_of(cell)
        plus, minus = (score.at(point) if score else Real.of(0) for score in (self.plus, self.minus))
        return plus is not None and (minus is None or self.met_by((plus - minus - -self.offset).sign()))

    def _steps_range(self, cell: Cell) -> Range:
        low, high = self.boxes.bounds(cell)
        return double_below(self.constant + low), double_above(self.constant + high)

    @cached_property
    def _constant_range(self) -> Range:
        return double_below(self.constant), double_above(self.constant)

    def _kernels_take_away(self, cell: Cell) -> bool:
        """A Gaussian is above 0 everywhere, which no bound in doubles can say far from its centre."""
        plus, minus = self.smooth
        if minus and any(cell[name].missing for name in minus.required):
            return False
        signs = [smooth.total.sign * way for smooth, way in ((plus, 1), (minus, -1)) if smooth]
        return set(signs) == {-1}

    @cached_property
    def _same_function(self) -> bool:
        plus, minus = self.smooth
        return bool(plus and minus and plus.formula == minus.formula)

    @cached_property
    def _keys(self) -> tuple[str, ...]:
        return (*self.variables, *(name for smooth in self.smooth if smooth for name in smooth.arguments))


def _sum_above(first: float, second: float) -> float:
    """The least double that is at least the sum. An infinite second term prevails."""
    total = second if math.isinf(second) else first + second
    if math.isinf(total):
        return total if math.isinf(second) else max(total, -LARGEST)
    return math.nextafter(total, math.inf) if math.fsum([-total, first, second]) > 0 else total
