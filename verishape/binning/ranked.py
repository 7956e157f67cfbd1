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

SLIVER = 0.1  # beside the missing value, a range with fewer rows than this share of its is there by chance
MOST_DIGITS = 8  # a bound with more is rounded for reading


class RankedColumn:
    """`allowed` is the feature's domain. Levels outside it are not `permitted` in any selection that is made here."""

    def __init__(self, feature: Feature, values: np.ndarray, allowed: Condition, *, integer: bool = False) -> None:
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
        if selection[-1] and self.counts[selection][:-1].sum() < SLIVER * self.counts[-1]:
            return np.arange(len(selection)) == len(self.levels)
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

    def trimmed(self, selection: np.ndarray, share: float) -> np.ndarray:
        """A range less up to this share of its rows at each end beyond which there are values."""
        inside, ends = np.flatnonzero(selection[:-1]), np.flatnonzero(self.permitted[:-1])
        if self.categories is not None or not len(inside):
            return selection
        counts, kept = self.counts[inside], selection.copy()
        if inside[0] > ends[0]:
            kept[inside[np.cumsum(counts) <= share * counts.sum()]] = False
        if inside[-1] < ends[-1]:
            kept[inside[np.cumsum(counts[::-1])[::-1] <= share * counts.sum()]] = False
        return kept

    def without(self, selection: np.ndarray, level: int) -> list[np.ndarray]:
        """The largest parts of a selection that lack a level. A range has one on each side of it."""
        places, missing = np.arange(len(selection)), len(self.levels)
        if self.categories is not None or level == missing:
            return [selection & (places != level)]
        return [selection & ((places < level) | (places == missing)), selection & (places > level)]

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


def shuffled_order(rows: np.ndarray, seed: int = 0) -> np.ndarray:
    """The positions of encoded rows in a random order, which gives the same rows however the table was sorted."""
    random = np.random.default_rng(seed)
    digests = np.zeros(len(rows), np.uint64)
    for column in rows.T:
        bits = np.where(np.isnan(column), np.inf, column + 0.0).astype(float).view(np.uint64)
        digests = (digests ^ bits ^ (digests >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
    return random.permutation(np.argsort(digests, kind="stable"))


def _shortened(bound: float | None, width: float, inwards: Way) -> float | None:
    if bound is None or to_digits(bound, MOST_DIGITS) == bound or not 1e-300 < width < 1e300:
        return bound
    return to_places(bound, 3 + places_for(width), inwards)
