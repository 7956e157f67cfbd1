"""The steps that lead from a raw feature to a column of an estimator's matrix.

Each step maps one value to one value, and answers two questions. `apply` gives its results for some values, which
settles a categorical feature. `preimages` gives the doubles that it maps into some sets, which settles a numeric one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from verishape.adapters.bisection import ALL_DOUBLES, Elementwise, at_most
from verishape.adapters.thresholds import between
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.numeric.doubles import LARGEST, previous_double

NOTHING, MISSING = ValueSet((), False), ValueSet((), True)


@dataclass(frozen=True, eq=False)
class Lookup:
    """Gives each category a number, as an encoder does."""

    table: dict[Any, float]  # by the cell that the library is passed, in the library's order
    missing: float = math.nan
    unknown: float = math.nan
    saw_missing: bool = False  # whether NaN was among the cells in training
    expects_unknown: bool = False  # whether its owner has said what other categories get, so that proofs cover them
    dtype: str | None = None  # of a frame's column, if the library needs a certain one

    @staticmethod
    def numbering(categories: Sequence[Any], dtype: str | None) -> "Lookup":
        """Gives each category its position, and every other cell NaN."""
        known = [category for category in categories if not is_nan(category)]
        codes = {category: float(code) for code, category in enumerate(known)}
        return Lookup(codes, saw_missing=len(known) < len(categories), dtype=dtype)

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.array([self.missing if is_nan(value) else self.table.get(value, self.unknown) for value in values])

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]:
        known = np.array(list(self.table), float)
        results = np.array([*self.table.values(), self.missing, self.unknown])
        preimages = []
        for values in sets:
            *inside, missing, unknown = values.mask(results).tolist()
            # With the unknown values inside, it is the other known ones that can be listed.
            listed = known[np.array(inside, bool) != unknown].tolist()
            points = ValueSet.of(zip(listed, listed, strict=True), missing=missing != unknown)
            preimages.append(~points if unknown else points)
        return preimages


@dataclass(frozen=True, eq=False)
class Codes:
    """Marks a column that the library takes as the codes of categories, without knowing their names."""

    count: int  # every code from here on is treated alike
    marker: float = math.nan  # but for this one, which stands for a missing value
    from_category_dtype: bool = False  # whether the codes may have been those of a frame's own categories

    def apply(self, values: np.ndarray) -> np.ndarray:
        numbers = values.astype(float)
        if ((numbers % 1 > 0) & (numbers != self.marker)).any():
            raise InputError("a column that the estimator takes for the codes of categories is given fractions.")
        return numbers

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]:
        return list(sets)


@dataclass(frozen=True, eq=False)
class Fill:
    """Puts a value in the place of a marker, as an imputer does."""

    marker: Any  # NaN, None, a number or a text
    value: Any

    def apply(self, values: np.ndarray) -> np.ndarray:
        filled = values.astype(object if isinstance(self.value, str) else values.dtype)
        filled[_is_marker(values, self.marker)] = self.value
        return filled

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]:
        value, marked = np.array([self.value], float), marker_set(self.marker)
        return [values | marked if values.mask(value)[0] else values - marked for values in map(_as_doubles, sets)]


@dataclass(frozen=True, eq=False)
class Flag:
    """Gives 1 for a marker and 0 for all else: a missing indicator, or one column of a one-hot code."""

    marker: Any

    def apply(self, values: np.ndarray) -> np.ndarray:
        return _is_marker(values, self.marker).astype(float)

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]:
        marked = marker_set(self.marker)
        masks = (values.mask(np.array([0.0, 1.0])) for values in sets)
        return [(~marked if has_zero else NOTHING) | (marked if has_one else NOTHING) for has_zero, has_one in masks]


class Line(NamedTuple):
    """`slope * x + offset`. On the way there, no number is larger than `|slope * x| + reach`, in the result's units."""

    slope: Fraction
    offset: Fraction
    reach: Fraction

    def then(self, other: "Line") -> "Line":
        offset, reach = other.slope * self.offset + other.offset, abs(other.slope) * self.reach + other.reach
        return Line(other.slope * self.slope, offset, reach)


IDENTITY = Line(Fraction(1), Fraction(0), Fraction(0))


@dataclass(frozen=True, eq=False)
class Curve:
    """A monotone function of a number, computed just as the library does. Outside its domain it gives NaN."""

    name: str
    function: Elementwise
    line: Line | None = None  # what it is in real numbers, if that is a straight line
    bins: int = 0  # if it numbers bins from 0, how many
    wobbles: bool = False  # whether its rounding may break its monotonicity in the last digits
    domain: tuple[float, float] = ALL_DOUBLES

    def apply(self, values: np.ndarray) -> np.ndarray:
        numbers, results = values.astype(float), np.full(len(values), math.nan)
        inside = (numbers >= self.domain[0]) & (numbers <= self.domain[1])
        if inside.any():
            with np.errstate(all="ignore"):
                # Every later comparison treats the largest double as it does infinity.
                results[inside] = np.clip(self.function(numbers[inside]), -LARGEST, LARGEST)
        return results

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]:
        cuts = sorted({cut for values in sets for low, high in values.ranges for cut in (previous_double(low), high)})
        below = dict(zip(cuts, at_most(self.apply, np.array(cuts), self.domain, wobbles=self.wobbles), strict=True))
        undefined = ~between(*self.domain)
        preimages = []
        for values in sets:
            parts = (below[high] - below[previous_double(low)] for low, high in values.ranges)
            preimages.append(reduce(ValueSet.__or__, parts, undefined if values.missing else NOTHING))
        return preimages


@dataclass(frozen=True)
class Sparse:
    """Marks where a column enters a sparse matrix, which leaves out its zeros."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]:
        return list(sets)


Step = Lookup | Codes | Fill | Flag | Curve | Sparse


def is_nan(value: Any) -> bool:
    """Whether a cell is NaN, or the NaT that stands for it among dates."""
    return value is not None and bool(value != value)


def marker_set(marker: Any) -> ValueSet:
    """The encoded values of a numeric column that are this marker."""
    if marker is None or isinstance(marker, str):
        return NOTHING
    return MISSING if is_nan(marker) else between(float(marker), float(marker))


def _is_marker(values: np.ndarray, marker: Any) -> np.ndarray:
    return np.asarray(values != values if is_nan(marker) else values == marker, bool)


def _as_doubles(values: ValueSet) -> ValueSet:
    """A set of codes as the doubles from each run's first code to its last."""
    return ValueSet(values.ranges, values.missing)
