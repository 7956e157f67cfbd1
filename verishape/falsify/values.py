"""Picking values from a `ValueSet`."""

import math

import numpy as np

from verishape.geometry import ValueSet
from verishape.geometry.value_sets import Range
from verishape.numeric.doubles import LARGEST


def hull(values: ValueSet) -> Range:
    """The least and the greatest number in the set; NaN twice if it has none."""
    return (values.ranges[0][0], values.ranges[-1][1]) if values.ranges else (math.nan, math.nan)


def nearest(values: ValueSet, column: np.ndarray) -> np.ndarray:
    """The closest member to each number. NaN stays."""
    if not values.ranges:
        return np.full(len(column), np.nan)
    lows, highs = values.ends.T
    index = np.searchsorted(highs[:-1] / 2 + lows[1:] / 2, column)
    return np.clip(np.round(column) if values.integer else column, lows[index], highs[index])


def sample(values: ValueSet, count: int, window: Range, rng: np.random.Generator) -> np.ndarray:
    """Members, from every range alike, and in or beside the window where a range has no end."""
    if not values.ranges:
        return np.full(count, np.nan)
    low, high = values.ends[rng.integers(len(values.ranges), size=count)].T
    with np.errstate(over="ignore"):
        width = window[1] - window[0]
        start = np.where(low == -LARGEST, np.maximum(low, np.minimum(window[0], high - width)), low)
        stop = np.where(high == LARGEST, np.minimum(high, np.maximum(window[1], low + width)), high)
    drawn = between(start - values.integer / 2, stop + values.integer / 2, rng.random(count))
    drawn = np.clip(np.round(drawn) if values.integer else drawn, low, high)
    return np.where(values.missing & (rng.random(count) < 0.15), np.nan, drawn)


def between(low: np.ndarray, high: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """Without the overflow of `high - low`."""
    return low * (1 - share) + high * share


def adjacent(values: np.ndarray, whole: np.ndarray | bool, direction: np.ndarray | float) -> np.ndarray:
    """The next double, or the next whole number, upwards for a direction of 1 and downwards for -1."""
    return np.where(whole, values + direction, np.nextafter(values, direction * LARGEST))
