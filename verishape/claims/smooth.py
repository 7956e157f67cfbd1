"""An expert's kernels as a function of a query's variables: bounds on its value and slope over a cell."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from verishape.claims.intervals import Interval, combine, interval
from verishape.claims.kernels import KernelSum
from verishape.claims.space import Space
from verishape.geometry import Cell, Span
from verishape.model import Derived, Indicator, Kernels, Model
from verishape.numeric.doubles import LIBM_ERROR, double_above, double_below

Range = tuple[float, float]
ZERO, ONE = interval(0, 0), interval(1, 1)


class Smooth:
    """`rename` gives the variable that stands for a feature, or for the argument of a tanh.

    Under that name, a cell may limit the argument of a tanh, rounded up to a double, beyond what its features imply.
    """

    def __init__(self, space: Space, model: Model, kernels: Kernels, total: KernelSum, rename: Callable[[str], str]):
        self.space, self.total, self.rename = space, total, rename
        self.derived = _needed(model, total.axes)
        self.formula = (kernels, tuple(_needed(model, kernels.inputs).values()))  # equal for equal functions
        self.required = [rename(name) for name in _raw(kernels.inputs, _needed(model, kernels.inputs))]
        features = [name for axis in total.axes for name in sorted(model.sources(axis))]
        self.variables = list(dict.fromkeys([*map(rename, features), *self.required]))
        self.arguments = [rename(name) for name, derived in self.derived.items() if derived.tanh]
        self._read = _raw(total.axes, self.derived)  # of the required features, those whose values count
        self._values: dict[tuple[Range, ...], Range] = {}

    def inputs(self, cell: Cell) -> dict[str, Range]:
        """The range of each input, and of all that it is computed from. All required variables must have values."""
        ranges = {self.space.feature(name): cell[name][:2] for name in self.required}
        for name, derived in self.derived.items():
            if indicator := derived.indicator:
                verdict = self._verdict(indicator, cell)
                ranges[name] = (0.0, 1.0) if verdict is None else (float(verdict), float(verdict))
            else:
                low, high = self.argument(name, ranges, cell.get(self.rename(name)))
                ranges[name] = -_tanh_above(-low), _tanh_above(high)
        return ranges

    def argument(self, name: str, ranges: dict[str, Range], limit: Span | None) -> Range:
        tanh = self.derived[name].tanh
        assert tanh is not None
        total = interval(tanh.bias, tanh.bias)
        for source, weight in tanh.weights.items():
            total = combine("+", total, combine("*", interval(weight, weight), interval(*ranges[source])))
        low, high = double_below(total[0]), double_above(total[1])
        if limit is not None:  # if the two do not meet the cell is empty, and any answer is right
            low, high = sorted((max(low, math.nextafter(limit.low, -math.inf)), min(high, limit.high)))
        return low, high

    def value(self, cell: Cell) -> Range:
        ranges = self.inputs(cell)
        box = tuple(ranges[axis] for axis in self.total.axes)
        if box not in self._values:
            if len(self._values) > 100_000:
                self._values.clear()
            self._values[box] = self.total.value(*np.array(box, float).reshape(-1, 2).T)
        return self._values[box]

    def is_constant_in(self, cell: Cell) -> bool:
        indicators = (derived.indicator for derived in self.derived.values() if derived.indicator)
        return (
            all(cell[self.rename(name)].is_single for name in self._read)
            and not any(cell[name].missing and cell[name].has_values for name in self.required)
            and all(self._verdict(indicator, cell) is not None for indicator in indicators)
        )

    def _verdict(self, indicator: Indicator, cell: Cell) -> bool | None:
        variable = self.rename(indicator.feature)
        return self.space.span(variable, indicator).verdict_on(cell[variable])

    def change(self, other: "Smooth", cell: Cell, order: tuple[str, str] | None) -> Range:
        """Bounds on this function less the same function of other variables: 0 or infinite at each end."""
        mine, theirs = self.inputs(cell), other.inputs(cell)
        sources = {name: name for name in self._read}
        sources |= {name: derived.indicator.feature for name, derived in self.derived.items() if derived.indicator}
        moving = [
            name
            for name, source in sources.items()
            if self.rename(source) != other.rename(source) and len({*mine[name], *theirs[name]}) > 1
        ]
        if not moving:
            return 0.0, 0.0
        if order is None or moving != [self.space.feature(order[0])]:
            return -math.inf, math.inf
        # Between the two inputs, each of the others stays within the hull of its two ranges: tanh is monotone.
        hull = {name: (min(mine[name][0], theirs[name][0]), max(mine[name][1], theirs[name][1])) for name in mine}
        low, high = self._slope(moving[0], hull)
        if self.rename(moving[0]) == order[0]:
            low, high = -high, -low
        return -math.inf if low < 0 else 0.0, math.inf if high > 0 else 0.0

    def _slope(self, feature: str, hull: dict[str, Range]) -> Interval:
        """The chain rule, summed over every route by which the feature enters."""
        slopes = dict.fromkeys(hull, ZERO) | {feature: ONE}
        for name, derived in self.derived.items():
            if tanh := derived.tanh:
                if any(source in self.derived and self.derived[source].tanh for source in tanh.weights):
                    low, high = self.argument(name, hull, None)  # of a nested tanh, the two ends say too little
                    hull[name] = -_tanh_above(-low), _tanh_above(high)
                inner = ZERO
                for source, weight in tanh.weights.items():
                    inner = combine("+", inner, combine("*", interval(weight, weight), slopes[source]))
                low_square, high_square = combine("*", interval(*hull[name]), interval(*hull[name]))
                slopes[name] = combine("*", inner, (1 - high_square, 1 - max(low_square, Fraction(0))))
        box = np.array([hull[axis] for axis in self.total.axes], float).reshape(-1, 2)
        total = ZERO
        for axis, scale, low, high in zip(
            self.total.axes, self.total.scales, *self.total.gradient(*box.T), strict=True
        ):
            root = interval(math.nextafter(scale, 0), math.nextafter(scale, math.inf))
            total = combine("+", total, combine("*", combine("*", root, interval(low, high)), slopes[axis]))
        return total


def _tanh_above(argument: float) -> float:
    value = math.tanh(argument)
    return min(1.0, math.nextafter(value + abs(value) * LIBM_ERROR, math.inf))


def _needed(model: Model, names: Sequence[str]) -> dict[str, Derived]:
    """The derived features behind these inputs, in the model's order."""
    wanted = set(names)
    for derived in reversed(model.derived):
        if derived.name in wanted and derived.tanh:
            wanted.update(derived.tanh.weights)
    return {derived.name: derived for derived in model.derived if derived.name in wanted}


def _raw(inputs: Sequence[str], needed: dict[str, Derived]) -> list[str]:
    """The features without which the expert abstains."""
    names = [*inputs, *(name for derived in needed.values() if derived.tanh for name in derived.tanh.weights)]
    return [name for name in dict.fromkeys(names) if name not in needed]
