"""A weighted sum of bumps around centres, as a support vector machine has."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import cached_property

import numpy as np

from verishape.geometry import Condition, Where
from verishape.model.derived import Approximate, ExactInputs, ModelColumns
from verishape.model.parts import Kernels
from verishape.model.reals import KernelValue, Real, TanhOf
from verishape.model.terms.base import Range, Term
from verishape.numeric.doubles import EPSILON, LIBM_ERROR, UNDERFLOW

CHUNK_CELLS = 2**16
MANY_KERNELS = 100  # from so many on, an exact sum is bracketed in floating point before it is written out


class KernelTerm(Term):
    noun, is_stepwise = "kernel", False

    def __init__(self, kernels: Kernels) -> None:
        self.kernels, self.required = kernels, kernels.inputs

    @property
    def size(self) -> int:
        return len(self.kernels.weights)

    @property
    def names(self) -> frozenset[str]:
        return frozenset(self.kernels.inputs)

    def exact(self, inputs: ExactInputs) -> Real:
        values = [inputs[name] for name in self.required]
        if self.size < MANY_KERNELS or not all(isinstance(value, float) or value in (0, 1) for value in values):
            return self._written_out(inputs)
        with np.errstate(all="ignore"):
            (total,), (error,) = self._sum([Approximate(np.array([value], float), np.zeros(1)) for value in values], 1)
        rough = Fraction(total) - 2 * Fraction(error), Fraction(total) + 2 * Fraction(error)
        return Real(lambda: self._written_out(inputs).terms, rough)

    def _written_out(self, inputs: ExactInputs) -> Real:
        kernels = self.kernels
        values = [
            inputs[name] if isinstance(inputs[name], TanhOf) else Fraction(inputs[name]) for name in self.required
        ]

        def height(center: tuple[float, ...]) -> KernelValue:
            axes = [(Fraction(g), v, Fraction(c)) for g, v, c in zip(kernels.gamma, values, center, strict=True)]
            rational = sum((g * (v - c) ** 2 for g, v, c in axes if isinstance(v, Fraction)), Fraction(0))
            squares = tuple((g, v, c) for g, v, c in axes if g and isinstance(v, TanhOf))
            return KernelValue(kernels.type, rational, squares)

        return Real.of(0, zip(map(height, kernels.centers), map(Fraction, kernels.weights), strict=True))

    def approximate(self, columns: ModelColumns) -> Approximate:
        return self._sum([columns.numbers(name) for name in self.required], len(columns))

    def _sum(self, inputs: list[Approximate], count: int) -> Approximate:
        scales, centers, weights = self._arrays
        total, step = np.empty(count), max(1, CHUNK_CELLS // max(1, self.size))
        for start in range(0, count, step):
            q = np.zeros((min(step, count - start), self.size))
            for (column, _), scale, places in zip(inputs, scales, centers, strict=True):
                q += np.square(scale * (column[start : start + step, None] - places))
            heights = np.exp(-q) if self.kernels.type == "gaussian" else np.maximum(1 - q, 0) ** 3
            total[start : start + step] = np.einsum("rk,k->r", heights, weights)
        # No kernel exceeds 1, nor changes faster than 2 * sqrt(gamma) along an input.
        error = np.full(count, LIBM_ERROR + EPSILON * (self.size + 4 * len(inputs) + 32))
        for (_, column_error), scale in zip(inputs, scales, strict=True):
            error += 2 * scale * column_error
        return Approximate(total, error * np.abs(weights).sum() + UNDERFLOW)

    def bounds(self, ranges: Mapping[str, Range]) -> Range:
        weights = self.kernels.weights
        return sum(min(weight, 0) for weight in weights), sum(max(weight, 0) for weight in weights)

    def breakpoints(self, name: str) -> list[float]:
        """The centres, and one width to each side of the outermost."""
        axes = [axis for axis, other in enumerate(self.required) if other == name and self.kernels.gamma[axis]]
        places = set()
        for axis in axes if self.size else ():
            centers, width = [center[axis] for center in self.kernels.centers], 1 / math.sqrt(self.kernels.gamma[axis])
            places.update([*centers, min(centers) - width, max(centers) + width])
        return sorted(places)

    def regions(self) -> Iterator[tuple[float, Where]]:
        """One width around each centre. The boxes are on the kernels' inputs, which may be derived features."""
        widths = [1 / math.sqrt(gamma) if gamma else None for gamma in self.kernels.gamma]
        for weight, center in zip(self.kernels.weights, self.kernels.centers, strict=True):
            axes = zip(self.required, center, widths, strict=True)
            yield weight, {name: Condition(ge=place - width, le=place + width) for name, place, width in axes if width}

    def words(self) -> str:
        return super().words().replace("kernel", f"{self.kernels.type.replace('gauss', 'Gauss')} kernel")

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        centers = np.array(self.kernels.centers, float).reshape(self.size, len(self.required))
        return np.sqrt(np.array(self.kernels.gamma, float)), centers.T, np.array(self.kernels.weights, float)
