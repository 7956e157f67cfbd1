"""Scores of many rows in floating point, each with a bound on its error."""

from typing import TYPE_CHECKING

import numpy as np

from verishape.geometry import Condition
from verishape.model.parts import Expert, Kernels

if TYPE_CHECKING:
    from verishape.model.model import Model

EPSILON = 2.0**-52
LIBM_ERROR = 2.0**-44  # allowed relative error of NumPy's exp and tanh, which are good to a few units in 2**-52
CHUNK_CELLS = 2**20
Inputs = dict[str, tuple[np.ndarray, np.ndarray | float]]


def sums_exactly(numbers: list[float]) -> bool:
    """Whether every sum of some of these doubles is a double."""
    ratios = [number.as_integer_ratio() for number in numbers if number]
    denominator = max((d for _, d in ratios), default=1)
    return sum(abs(n) * (denominator // d) for n, d in ratios) <= 2**53


class Scorer:
    """A model's numbers as arrays."""

    def __init__(self, model: "Model") -> None:
        self._model = model
        self._boxes = [_BoxSum(model, expert) for expert in model.experts]
        self._kernels = [_KernelSum(expert.kernels) if expert.kernels else None for expert in model.experts]

    def inputs(self, rows: np.ndarray) -> Inputs:
        """Each feature's and derived feature's column, NaN where absent, with a bound on its error."""
        model = self._model
        columns: Inputs = {feature.name: (rows[:, i], 0.0) for i, feature in enumerate(model.features)}
        for derived in model.derived:
            if indicator := derived.indicator:
                categories = model.feature(indicator.feature).categories
                columns[derived.name] = indicator.mask(columns[indicator.feature][0], categories).astype(float), 0.0
            elif tanh := derived.tanh:
                total, size = np.full(len(rows), tanh.bias), np.full(len(rows), abs(tanh.bias))
                error, absent = np.full(len(rows), LIBM_ERROR), np.zeros(len(rows), bool)
                with np.errstate(all="ignore"):
                    for name, weight in tanh.weights.items():
                        column, column_error = columns[name]
                        total += weight * column
                        size += np.abs(weight * column)
                        error += abs(weight) * column_error
                        absent |= np.isnan(column)
                    error += size * EPSILON * (len(tanh.weights) + 2)
                    error = np.where(np.abs(total) - error > 40, LIBM_ERROR, error)  # tanh is flat out there
                columns[derived.name] = np.where(absent, np.nan, np.tanh(np.nan_to_num(total))), error
        return columns

    def expert_scores(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Scores and error bounds, one column for each expert. An expert that abstains scores minus infinity."""
        scores, errors = np.empty((2, len(rows), len(self._boxes)))
        columns = self.inputs(rows) if any(self._kernels) else {}
        with np.errstate(all="ignore"):
            for index, (boxes, kernels) in enumerate(zip(self._boxes, self._kernels, strict=True)):
                score, error = boxes.total(rows), np.full(len(rows), boxes.error)
                if kernels:
                    smooth, smooth_error, absent = kernels.total(columns, len(rows))
                    score += smooth
                    error += smooth_error + EPSILON * np.abs(score)
                    score[absent], error[absent] = -np.inf, 0.0
                scores[:, index], errors[:, index] = score, error
        return scores, errors

    def memberships(self, rows: np.ndarray, expert: int) -> np.ndarray:
        """Which of an expert's boxes (columns) hold which rows."""
        return self._boxes[expert].memberships(rows).T


class _BoxSum:
    def __init__(self, model: "Model", expert: Expert) -> None:
        distinct: dict[tuple[str, Condition], int] = {}
        ids = [[distinct.setdefault(side, len(distinct)) for side in box.where.items()] for box in expert.boxes]
        width = max([1, *map(len, ids)])
        always = len(distinct)
        self._sides = np.array([row + [always] * (width - len(row)) for row in ids], int).reshape(-1, width)
        self._columns = np.array([model.column(name) for name, _ in distinct], int)
        self._ranges = np.array([side.closed_range() for _, side in distinct]).reshape(-1, 2)
        self._takes_missing = np.array([side.holds(None) for _, side in distinct], bool)
        self._categorical = [
            (i, side, model.feature(name).categories) for (name, side), i in distinct.items() if side.one_of is not None
        ]
        self._intercept = float(expert.intercept)
        self._weights = np.array([box.weight for box in expert.boxes], float)
        numbers = [self._intercept, *self._weights.tolist()]
        self.error = 0.0 if sums_exactly(numbers) else sum(map(abs, numbers)) * len(numbers) * EPSILON

    def memberships(self, rows: np.ndarray) -> np.ndarray:
        values = rows.T[self._columns]
        holds = np.ones((len(values) + 1, len(rows)), bool)
        holds[:-1] = (values >= self._ranges[:, :1]) & (values <= self._ranges[:, 1:])
        holds[:-1] |= np.isnan(values) & self._takes_missing[:, None]
        for index, side, categories in self._categorical:
            holds[index] = side.mask(values[index], categories)
        inside = holds[self._sides[:, 0]]
        for sides in self._sides.T[1:]:
            inside &= holds[sides]
        return inside

    def total(self, rows: np.ndarray) -> np.ndarray:
        total = np.full(len(rows), self._intercept)
        step = max(64, CHUNK_CELLS // max(1, len(self._weights), len(self._columns)))
        for start in range(0, len(rows) if len(self._weights) else 0, step):
            total[start : start + step] += np.einsum("b,br->r", self._weights, self.memberships(rows[start:][:step]))
        return total


class _KernelSum:
    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self._scales = np.sqrt(np.array(kernels.gamma, float))
        self._centers = np.array(kernels.centers, float).reshape(len(kernels.weights), len(kernels.inputs))
        self._weights = np.array(kernels.weights, float)

    def total(self, columns: Inputs, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        inputs = [columns[name] for name in self._kernels.inputs]
        total, step = np.empty(count), max(1, CHUNK_CELLS // 16 // max(1, len(self._weights)))
        for start in range(0, count, step):
            q = np.zeros((min(step, count - start), len(self._weights)))
            for (column, _), scale, centers in zip(inputs, self._scales, self._centers.T, strict=True):
                q += np.square(scale * (column[start : start + step, None] - centers))
            values = np.exp(-q) if self._kernels.type == "gaussian" else np.maximum(1 - q, 0) ** 3
            total[start : start + step] = np.einsum("rk,k->r", values, self._weights)
        # No kernel exceeds 1, nor changes faster than 2 * sqrt(gamma) along an input.
        error = np.full(count, LIBM_ERROR + EPSILON * (len(self._weights) + 4 * len(inputs) + 32))
        absent = np.zeros(count, bool)
        for (column, column_error), scale in zip(inputs, self._scales, strict=True):
            error += 2 * scale * column_error
            absent |= np.isnan(column)
        return total, error * np.abs(self._weights).sum() + 1e-300, absent
