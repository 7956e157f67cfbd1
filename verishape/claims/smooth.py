"""An expert's kernels as a function of a query's variables: bounds on its value and slope over a cell."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from verishape.claims import intervals
from verishape.claims.intervals import ONE, ZERO, Interval, added, interval, multiplied, scaled
from verishape.claims.kernels import KernelSum
from verishape.claims.space import Names, Space
from verishape.expressions.formulas import Operation, renamed
from verishape.geometry import Cell
from verishape.model import Derived, Indicator, Kernels, Model, Tanh
from verishape.numeric.doubles import LARGEST, LIBM_ERROR, next_double

Range = tuple[float, float]
MAX_SUMMANDS = 32
ANY_CHANGE = (-math.inf, math.inf)


class Smooth:
    """Its *numbers* are the features and formulas that the kernels read, directly or through a tanh.

    Where a tanh reads several numbers, their weighted sum is a quantity, so that a cell can limit it.
    """

    def __init__(self, space: Space, model: Model, kernels: Kernels, total: KernelSum, names: Names) -> None:
        self.space, self.total, self._model, self._names = space, total, model, names
        self.derived, for_any_input = _needed(model, total.axes), _needed(model, kernels.inputs)
        self._numbers = _numbers(kernels.inputs, for_any_input)
        self._read = _numbers(total.axes, self.derived)  # those whose values count
        self._indicators = {name: each.indicator for name, each in self.derived.items() if each.indicator}
        named = [*self._numbers, *(indicator.feature for indicator in self._indicators.values())]
        self._variables = {name: space.variable(model, name, names) for name in named}
        self._formulas = {name: model.formulas[name] for name in named if name in model.formulas}
        self.function = (kernels, tuple(for_any_input.values()), self._formulas)  # equal for equal functions
        self.required = [self._variables[name] for name in self._numbers]  # without one of these, it abstains
        features = [names[name] for each in (*total.axes, *self._formulas) for name in sorted(model.sources(each))]
        sums = {name: self._weighted_sum(each.tanh) for name, each in self.derived.items() if each.tanh}
        self.sums = {name: variable for name, variable in sums.items() if variable}  # by the name of the tanh
        self.variables = list(dict.fromkeys([*features, *self._variables.values(), *self.sums.values()]))
        self._values: dict[tuple[Range, ...], Range] = {}

    def variable(self, name: str) -> str:
        """The variable that stands for a feature or a formula."""
        return self._variables[name]

    def _weighted_sum(self, tanh: Tanh) -> str | None:
        model, names = self._model, self._names
        numbers = {name: weight for name, weight in tanh.weights.items() if name in self._numbers}
        parts = [Operation("*", Fraction(weight), model.formulas.get(name, name)) for name, weight in numbers.items()]
        if not 1 < len(parts) <= MAX_SUMMANDS:
            return None
        return self.space.quantities.of_formula(renamed(reduce(partial(Operation, "+"), parts), names.__getitem__))

    def inputs(self, cell: Cell) -> dict[str, Range]:
        """The range of each input, and of all that it is computed from. All required variables must have values."""
        ranges = {name: self._range(name, cell) for name in self._numbers}
        for name, derived in self.derived.items():
            if indicator := derived.indicator:
                verdict = self._verdict(indicator, cell)
                ranges[name] = (0.0, 1.0) if verdict is None else (float(verdict), float(verdict))
            else:
                total = self.space.quantities.bounds(self.sums[name], cell) if name in self.sums else None
                low, high = self._argument(name, ranges, total)
                ranges[name] = -_tanh_above(-low), _tanh_above(high)
        return ranges

    def _argument(self, name: str, ranges: dict[str, Range], total: Interval | None = None) -> Range:
        """`total` bounds the weighted sum of its numbers."""
        tanh = self.derived[name].tanh
        assert tanh is not None
        rest = {source: weight for source, weight in tanh.weights.items() if not total or source not in self._numbers}
        terms = (scaled(Fraction(weight), interval(*ranges[source])) for source, weight in rest.items())
        return intervals.in_doubles(added(interval(tanh.bias, tanh.bias), total or ZERO, *terms))

    def value(self, cell: Cell) -> Range:
        ranges = self.inputs(cell)
        box = tuple(ranges[axis] for axis in self.total.axes)
        if box not in self._values:
            if len(self._values) > 100_000:
                self._values.clear()
            self._values[box] = self.total.value(*_finite(box))
        return self._values[box]

    def is_constant_in(self, cell: Cell) -> bool:
        features = {source for name in (*self._read, *self._formulas) for source in self._model.sources(name)}
        return (
            all(cell[self._names[name]].is_single for name in features)
            and not any(cell[name].missing and cell[name].has_values for name in self.required)
            and all(self._verdict(indicator, cell) is not None for indicator in self._indicators.values())
        )

    def change(self, other: "Smooth", cell: Cell, order: tuple[str, str] | None) -> Range:
        """Bounds on this function less the same function of other variables: 0 or infinite at each end."""
        mine, theirs = self.inputs(cell), other.inputs(cell)
        sources = {name: name for name in self._read} | {name: each.feature for name, each in self._indicators.items()}
        moving = [
            name
            for name, source in sources.items()
            if self.variable(source) != other.variable(source) and len({*mine[name], *theirs[name]}) > 1
        ]
        if not moving:
            return 0.0, 0.0
        differing = [name for name, variable in self._names.items() if variable != other._names[name]]
        if order is None or differing != [order[0]] or not self._indicators.keys().isdisjoint(moving):
            return ANY_CHANGE
        # Between the two inputs, each of the others stays within the hull of its two ranges: tanh is monotone.
        hull = {name: (min(mine[name][0], theirs[name][0]), max(mine[name][1], theirs[name][1])) for name in mine}
        slopes = dict.fromkeys(hull, ZERO) | {order[0]: ONE}
        between = cell | {order[0]: cell[order[0]]._replace(high=cell[order[1]].high)}
        for name in (name for name in moving if name in self._formulas):
            if (found := intervals.slope_along(order[0], self._formulas[name], between)) is None:
                return ANY_CHANGE
            hull[name], slopes[name] = intervals.in_doubles(found[0]), found[1]
        low, high = self._slope(slopes, hull)
        if self._names[order[0]] == order[0]:
            low, high = -high, -low
        return -math.inf if low < 0 else 0.0, math.inf if high > 0 else 0.0

    def _slope(self, slopes: dict[str, Interval], hull: dict[str, Range]) -> Interval:
        """The chain rule, from the slopes of the numbers, summed over every route by which they enter."""
        curved = {*self._formulas, *(name for name, derived in self.derived.items() if derived.tanh)}
        for name, derived in self.derived.items():
            if tanh := derived.tanh:
                if not curved.isdisjoint(tanh.weights):  # its argument may turn, so the two ends say too little
                    low, high = self._argument(name, hull)
                    hull[name] = -_tanh_above(-low), _tanh_above(high)
                inner = added(*(scaled(Fraction(weight), slopes[source]) for source, weight in tanh.weights.items()))
                slopes[name] = multiplied(
                    inner, added(ONE, intervals.negated(intervals.squared(interval(*hull[name]))))
                )
        total, gradient = ZERO, self.total.gradient(*_finite([hull[axis] for axis in self.total.axes]))
        for axis, scale, low, high in zip(self.total.axes, self.total.scales.tolist(), *gradient, strict=True):
            root = interval(math.nextafter(scale, 0), next_double(scale))
            total = added(total, multiplied(multiplied(root, interval(low, high)), slopes[axis]))
        return total

    def _range(self, name: str, cell: Cell) -> Range:
        if name not in self._formulas:
            return cell[self._variables[name]][:2]
        return intervals.in_doubles(self.space.quantities.bounds(self._variables[name], cell) or ZERO)

    def _verdict(self, indicator: Indicator, cell: Cell) -> bool | None:
        variable = self._variables[indicator.feature]
        return self.space.span(variable, indicator).verdict_on(cell[variable])


def _finite(box: Sequence[Range]) -> np.ndarray:
    """The lows and the highs. A formula may exceed every double, but no kernel reaches that far."""
    return np.array(box, float).reshape(-1, 2).T.clip(-LARGEST, LARGEST)


def _tanh_above(argument: float) -> float:
    value = math.tanh(argument)
    return min(1.0, math.nextafter(value + abs(value) * LIBM_ERROR, math.inf))


def _needed(model: Model, names: Sequence[str]) -> dict[str, Derived]:
    """The indicators and tanhs behind these inputs, in the model's order."""
    wanted = set(names)
    for derived in reversed(model.derived):
        if derived.name in wanted and derived.tanh:
            wanted.update(derived.tanh.weights)
    return {derived.name: derived for derived in model.derived if derived.name in wanted - model.formulas.keys()}


def _numbers(inputs: Sequence[str], needed: dict[str, Derived]) -> list[str]:
    """The features and formulas behind these inputs."""
    names = [*inputs, *(name for derived in needed.values() if derived.tanh for name in derived.tanh.weights)]
    return [name for name in dict.fromkeys(names) if name not in needed]
