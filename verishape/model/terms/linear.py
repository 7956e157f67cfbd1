"""A weighted sum of numeric features and formulas. A missing value adds nothing."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np

from verishape.geometry import Where
from verishape.model.derived import Approximate, ExactInputs, ModelColumns
from verishape.model.reals import Real
from verishape.model.terms.base import Range, Term
from verishape.numeric.doubles import EPSILON, UNDERFLOW


class LinearTerm(Term):
    noun, is_stepwise = "linear term", False

    def __init__(self, weights: dict[str, float]) -> None:
        self.weights = weights

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name for name, weight in self.weights.items() if weight)

    def exact(self, inputs: ExactInputs) -> Real:
        return Real.of(sum(self.products(inputs).values(), Fraction(0)))

    def products(self, inputs: ExactInputs) -> dict[str, Fraction]:
        """What each name adds."""
        return {name: Fraction(weight) * Fraction(inputs[name] or 0) for name, weight in self.weights.items()}

    def approximate(self, columns: ModelColumns) -> Approximate:
        total, size, error = np.zeros((3, len(columns)))
        for name, weight in self.weights.items():
            column, column_error = columns.numbers(name)
            product = weight * np.nan_to_num(column)
            total += product
            size += np.abs(product)
            error += abs(weight) * column_error
        return Approximate(total, 2 * error + size * EPSILON * (self.size + 1) + UNDERFLOW)

    def bounds(self, ranges: Mapping[str, Range]) -> Range:
        ends = [[self.weights[name] * end for end in ranges.get(name, (-math.inf, math.inf))] for name in self.names]
        return sum(min(0, *pair) for pair in ends), sum(max(0, *pair) for pair in ends)

    def breakpoints(self, name: str) -> list[float]:
        return []

    def regions(self) -> Iterator[tuple[float, Where]]:
        return iter(())
