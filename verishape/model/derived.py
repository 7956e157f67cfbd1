"""The values of a model's derived features: exactly at one input, and in floating point for many rows."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from verishape.expressions.columns import Columns
from verishape.expressions.formulas import value_of
from verishape.expressions.predicates import meets
from verishape.geometry import Condition, Value
from verishape.model.parts import Tanh
from verishape.model.reals import TanhOf
from verishape.numeric.doubles import EPSILON, LARGEST, LIBM_ERROR

if TYPE_CHECKING:
    from verishape.model.model import Model

ExactInputs = dict[str, Any]  # a feature's own value, a formula's or an indicator's Fraction, a TanhOf; None if missing
FLAT = 40  # beyond this argument, tanh is 1 to the last digit


class Approximate(NamedTuple):
    """Values in floating point, each at most its error from the exact one."""

    values: np.ndarray
    errors: np.ndarray


def exact_inputs(model: "Model", point: Mapping[str, Value]) -> ExactInputs:
    """The input, with every derived feature added."""
    inputs: ExactInputs = dict(point)
    for derived in model.derived:
        if derived.indicator:
            inputs[derived.name] = Fraction(derived.indicator.holds(inputs[derived.indicator.feature]))
        elif derived.tanh:
            inputs[derived.name] = _exact_tanh(derived.tanh, inputs)
        else:
            inputs[derived.name] = value_of(model.formulas[derived.name], point)
    return inputs


def _exact_tanh(tanh: Tanh, inputs: ExactInputs) -> TanhOf | Fraction | None:
    if any(inputs[name] is None for name in tanh.weights):
        return None
    terms = [(Fraction(weight), inputs[name]) for name, weight in tanh.weights.items() if weight]
    offset = Fraction(tanh.bias) + sum(w * Fraction(value) for w, value in terms if not isinstance(value, TanhOf))
    inner = tuple((weight, value) for weight, value in terms if isinstance(value, TanhOf))
    return TanhOf(offset, inner) if offset or inner else Fraction(0)


class ModelColumns(Columns):
    """Encoded rows as one model reads them: its derived features are computed when they are first asked for."""

    def __init__(self, model: "Model", rows: np.ndarray) -> None:
        super().__init__(rows, model.positions, model.categories)
        self._model = model
        self._derived: dict[str, Approximate] = {}

    def part(self, start: int, stop: int) -> "ModelColumns":
        return self if start == 0 and stop >= len(self) else ModelColumns(self._model, self.rows[start:stop])

    def categories_of(self, name: str) -> Sequence[str] | None:
        return self._categories.get(name)

    def is_feature(self, name: str) -> bool:
        return name in self._positions

    def is_plain_number(self, name: str) -> bool:
        return name in self._positions and name not in self._categories

    def meeting(self, name: str, condition: Condition) -> np.ndarray:
        """Where a feature or a formula meets the condition, exactly."""
        return self.mask(meets(self._model.formulas.get(name, name), condition))

    def numbers(self, name: str) -> Approximate:
        """The values of a feature or a derived feature, with NaN where it is missing."""
        if name in self._positions:
            return Approximate(self[name], np.zeros(1))
        if name not in self._derived:
            with np.errstate(all="ignore"):
                self._derived[name] = self._derive(name)
        return self._derived[name]

    def _derive(self, name: str) -> Approximate:
        derived = next(derived for derived in self._model.derived if derived.name == name)
        if derived.indicator:
            return Approximate(self.meeting(derived.indicator.feature, derived.indicator).astype(float), np.zeros(1))
        if derived.tanh:
            return self._tanh(derived.tanh)
        low, high = self.enclosure(self._model.formulas[name])
        middle = np.where(low == high, low, np.clip(low / 2 + high / 2, -LARGEST, LARGEST))
        return Approximate(middle, np.where(np.isnan(low), 0, high - low))

    def _tanh(self, tanh: Tanh) -> Approximate:
        total, size = np.full(len(self), tanh.bias), np.full(len(self), abs(tanh.bias))
        error, absent = np.full(len(self), LIBM_ERROR), np.zeros(len(self), bool)
        for name, weight in tanh.weights.items():
            column, column_error = self.numbers(name)
            total += weight * column
            size += np.abs(weight * column)
            error += abs(weight) * column_error
            absent |= np.isnan(column)
        error += size * EPSILON * (len(tanh.weights) + 2)
        error = np.where(np.abs(total) - error > FLAT, LIBM_ERROR, error)
        return Approximate(np.where(absent, np.nan, np.tanh(np.nan_to_num(total))), error)
