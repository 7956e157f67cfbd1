"""A column of the matrix that an estimator sees, as steps from one raw feature.

Each step maps one value to one number, and answers two questions. `apply` gives its results for some values, which
settles a categorical feature. `preimages` gives the doubles that it maps into some sets, which settles a numeric one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from verishape.geometry import ValueSet


class Step(Protocol):
    def apply(self, values: np.ndarray) -> np.ndarray: ...

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]: ...


@dataclass(frozen=True, eq=False)
class Lookup:
    """Gives each category a number, as an encoder does."""

    table: dict[Any, float]  # by the cell that the library is passed, in the library's order
    missing: float = math.nan
    unknown: float = math.nan
    expects_unknown: bool = False  # whether its owner has said what other categories get, so that proofs cover them
    dtype: str | None = None  # "category" or "object", if the library needs a frame's column to have that

    @staticmethod
    def numbering(categories: Sequence[Any], dtype: str | None) -> "Lookup":
        codes = {category: float(code) for code, category in enumerate(categories)}
        return Lookup(codes, dtype=dtype)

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
    from_category_dtype: bool = False  # whether the library takes a frame's own codes for a column of categories

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]:
        return list(sets)


@dataclass(frozen=True, eq=False)
class Column:
    source: int  # the raw feature's position
    steps: tuple[Step, ...] = ()

    def then(self, *steps: Step) -> "Column":
        return Column(self.source, (*self.steps, *steps))

    @property
    def encoding(self) -> Lookup | Codes | None:
        """The step that takes the raw feature for categories, if one does."""
        first = self.steps[0] if self.steps else None
        return first if isinstance(first, Lookup | Codes) else None

    def apply(self, values: np.ndarray) -> np.ndarray:
        for step in self.steps:
            values = step.apply(values)
        return values.astype(float)

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]:
        for step in reversed(self.steps):
            sets = step.preimages(sets)
        return list(sets)


def plain_columns(count: int, steps: dict[int, Any] | None = None) -> list[Column]:
    """The columns of an estimator that takes its features as they are, but for one step on some of them."""
    return [Column(index, (steps[index],) if steps and index in steps else ()) for index in range(count)]


def is_nan(value: Any) -> bool:
    return isinstance(value, float | np.floating) and math.isnan(value)
