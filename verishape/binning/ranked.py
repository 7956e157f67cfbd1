"""A feature's column as ranks among its distinct values, which are called *levels*.

A *selection* has a Boolean for each level, and a last one for the missing value. It is a condition, as far as this
column can tell conditions apart.
"""

import math

import numpy as np
from msgspec.structs import replace

from verishape.geometry import Condition
from verishape.model import Feature
from verishape.numeric.short import Way, places_for, to_digits, to_places

MOST_DIGITS = 8  # a bound with more is rounded for reading


class RankedColumn:
    """`allowed` is the feature's domain. Levels outside it are not `permitted` in any selection that is made here."""

    def __init__(self, feature: Feature, values: np.ndarray, allowed: Condition, *, integer: bool) -> None:
        self.name, self.categories, self.allowed, self.integer = feature.name, feature.categories, allowed, integer
        present = ~np.isnan(values)
        self.codes = np.empty(len(values), np.intp)
        if self.categories is None:
            self.levels, self.codes[present] = np.unique(values[present], return_inverse=True)
        else:
            self.levels, self.codes[present] = np.arange(float(len(self.categories))), values[present]
        self.codes[~present] = len(self.levels)
        self.counts = np.bincount(self.codes, minlength=len(self.levels) + 1)
        self.permitted = self.selection(self.allowed)
        self.variety = int(np.count_nonzero(self.counts[self.permitted]))

    def selection(self, condition: Condition) -> np.ndarray:
        return condition.mask(np.append(self.levels, np.nan), self.categories)

    def holding(self, selection: np.ndarray) -> np.ndarray:
        """Which rows have one of the selection's values."""
        return selection.take(self.codes)

    def widened(self, selection: np.ndarray, obstacles: np.ndarray) -> np.ndarray:
        """The widest selection around this one, within the domain, that leaves out the rows marked in `obstacles`."""
        free = self.permitted.copy()
        free[self.codes.compress(obstacles)] = False
        if self.categories is not None:
            return free
        if not selection[:-1].any():
            return selection
        start, stops = selection.argmax(), np.flatnonzero(~free[:-1])
        place = np.searchsorted(stops, start)
        free[: stops[place - 1] if place else 0] = False
        free[stops[place] if place < len(stops) else -1 : -1] = False
        return free

    def halfway(self, selection: np.ndarray, wider: np.ndarray) -> np.ndarray:
        """A range between a selection and a wider one. Categories stay as they are."""
        if self.categories is not None or not selection[:-1].any():
            return selection
        start, last = (np.flatnonzero(selection[:-1])[[0, -1]] + np.flatnonzero(wider[:-1])[[0, -1]] + [1, 0]) // 2
        between = selection.copy()
        between[start : last + 1] = True
        return between

    def encloses(self, selection: np.ndarray) -> bool:
        """Whether the data has values both below and above a range."""
        ends = np.flatnonzero(self.permitted[:-1])
        return self.categories is None and bool(selection[:-1].any()) and not selection[ends[[0, -1]]].any()

    def surroundings(self, selection: np.ndarray) -> np.ndarray:
        """A range with as many rows again on each side. Categories and missing values have everything around them."""
        if self.categories is not None or selection[-1]:
            return self.permitted
        inside, through = np.flatnonzero(selection), np.cumsum(self.counts)
        before, rows = through - self.counts, self.counts[inside].sum()
        return self.permitted & (through > before[inside[0]] - rows) & (before < through[inside[-1]] + rows)

    def condition(self, selection: np.ndarray) -> Condition:
        """Everything in the domain up to the nearest values that the selection leaves out."""
        if not selection[:-1].any():
            return Condition(is_missing=True)
        if self.categories is not None:
            return Condition(
                one_of=tuple(self.categories[i] for i in np.flatnonzero(selection[:-1])), or_missing=bool(selection[-1])
            )
        inside = np.flatnonzero(selection[:-1])
        return replace(self.between(inside[0] - 1, inside[-1] + 1), or_missing=bool(selection[-1]))

    def between(self, below: int, above: int) -> Condition:
        """The domain's values strictly between two levels. One beyond either end stands for no limit."""
        bounds = {"ge": self.allowed.ge, "le": self.allowed.le}
        for level, strict, closed, step in ((below, "gt", "ge", 1), (above, "lt", "le", -1)):
            if 0 <= level < len(self.levels) and self.permitted[level]:
                value = float(self.levels[level])
                whole = self.integer and abs(value) < 2**52
                bounds |= (
                    {closed: step * (math.floor(step * value) + 1.0) + 0.0} if whole else {closed: None, strict: value}
                )
        return Condition(gt=bounds.get("gt"), ge=bounds["ge"], lt=bounds.get("lt"), le=bounds["le"])

    def readable(self, condition: Condition) -> Condition:
        """Less the bounds that only repeat the domain, and with long numbers rounded inwards."""
        if self.categories is not None and len(condition.one_of or ()) == len(self.categories):
            return Condition()
        if (
            self.categories is not None
            or condition.is_missing
            or (condition.ge is not None and condition.ge == condition.le)
        ):
            return condition
        low, high = condition.closed_range()
        first, last = float(self.levels[0]), float(self.levels[-1])
        width = min(high, last) - max(low, first)
        return Condition(
            gt=_shortened(condition.gt, width, "up"),
            ge=None if condition.ge == self.allowed.ge and low <= first else condition.ge,
            lt=_shortened(condition.lt, width, "down"),
            le=None if condition.le == self.allowed.le and high >= last else condition.le,
            or_missing=condition.or_missing,
        )


def _shortened(bound: float | None, width: float, inwards: Way) -> float | None:
    if bound is None or to_digits(bound, MOST_DIGITS) == bound or not 1e-300 < width < 1e300:
        return bound
    return to_places(bound, 3 + places_for(width), inwards)
