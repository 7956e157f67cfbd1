"""What the domain allows of a feature, or of one of the model's formulas, beyond the values in the data."""

import math
from collections.abc import Iterator

import numpy as np

from verishape.geometry import Condition, ValueSet
from verishape.numeric.short import to_digits
from verishape.result.coverage import TailSide
from verishape.spec import BoundSpec

FORMULA_DIGITS = 4


def tail_conditions(bound: BoundSpec, rows: np.ndarray) -> Iterator[tuple[str, TailSide, Condition]]:
    """Those of a formula may prove to hold no input."""
    model = bound.model
    for name in bound.given_model.positions:
        for way, visited in _visited(bound, name, rows[:, model.column(name)]).items():
            for condition in (bound.allowed_values(name) - visited).conditions(model.categories.get(name)):
                yield name, way, condition
    for name, formula in model.formulas.items():
        lows, highs = (ends[np.isfinite(ends)] for ends in model.columns(rows).enclosure(formula))
        if len(lows) and len(highs):
            yield name, "below", Condition(lt=to_digits(lows.min(), FORMULA_DIGITS, "down"))
            yield name, "above", Condition(gt=to_digits(highs.max(), FORMULA_DIGITS, "up"))


def _visited(bound: BoundSpec, name: str, column: np.ndarray) -> dict[TailSide, ValueSet]:
    """For each way in which a feature can have a tail, the values that are not in that tail."""
    categories, missing = bound.model.categories.get(name), np.isnan(column)
    seen = np.unique(column[bound.domain[name].mask(column, categories) & ~missing]).tolist()
    present = ValueSet.of([(-math.inf, math.inf)], missing=bool(missing.any()))
    if categories is not None:
        return {"missing": present, "categories": ValueSet.of_codes(seen, missing=True)}
    if not seen:
        return {"missing": present, "above": ValueSet.of([], missing=True)}
    from_first, to_last = [(seen[0], math.inf)], [(-math.inf, seen[-1])]
    return {
        "missing": present,
        "below": ValueSet.of(from_first, missing=True),
        "above": ValueSet.of(to_last, missing=True),
    }
