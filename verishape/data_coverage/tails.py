"""What the domain allows of a feature beyond the values in the data."""

import math
from collections.abc import Iterator

import numpy as np

from verishape.geometry import Condition, ValueSet
from verishape.result.coverage import TailSide
from verishape.spec import BoundSpec


def tails_of(bound: BoundSpec, name: str, rows: np.ndarray) -> Iterator[tuple[TailSide, Condition]]:
    column, categories = rows[:, bound.model.column(name)], bound.model.categories.get(name)
    seen = np.unique(column[bound.domain[name].mask(column, categories) & ~np.isnan(column)]).tolist()
    has_missing = bool(np.isnan(column).any())
    visited: dict[TailSide, ValueSet] = {"missing": ValueSet.of([(-math.inf, math.inf)], missing=has_missing)}
    if categories is not None:
        visited["categories"] = ValueSet.of_codes(seen, missing=True)
    elif seen:
        visited["below"] = ValueSet.of([(seen[0], math.inf)], missing=True)
        visited["above"] = ValueSet.of([(-math.inf, seen[-1])], missing=True)
    else:
        visited["above"] = ValueSet.of([], missing=True)
    for way, values in visited.items():
        yield from ((way, condition) for condition in (bound.allowed_values(name) - values).conditions(categories))
