"""The values that a library's split sends to the left."""

import math
from collections.abc import Iterable

import numpy as np

from verishape.geometry import ValueSet
from verishape.numeric.doubles import LARGEST

FLOAT32_MAX = float(np.finfo(np.float32).max)
FLOAT32_OVERFLOW = 2.0**128  # where the next float32 after the largest would stand


def up_to(cut: float, *, missing: bool) -> ValueSet:
    """The doubles that are at most `cut`. A comparison with NaN fails, as it does in the libraries."""
    return ValueSet(((-LARGEST, min(cut, LARGEST)),) if cut > -math.inf else (), missing)


def between(low: float, high: float) -> ValueSet:
    return ValueSet.of([(low, high)], missing=False)


def codes_where(mask: np.ndarray) -> ValueSet:
    """The codes at which a mask is true. Its last entry is that of the missing value."""
    edges = np.flatnonzero(np.diff(mask[:-1], prepend=False, append=False))
    runs = zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True)
    return ValueSet.of(runs, missing=bool(mask[-1]), integer=True)


def set_bits(words: Iterable[int]) -> list[int]:
    """The members of a set that is stored as 32-bit words."""
    return [32 * index + bit for index, word in enumerate(words) for bit in range(32) if word >> bit & 1]


def float32_cuts(thresholds: np.ndarray, *, closed: bool) -> list[float]:
    """For each threshold, the last double whose float32 is at most it (`closed`), or else below it."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = thresholds.astype(np.float32)
        passes = nearest <= thresholds if closed else nearest < thresholds
        last = np.where(passes, nearest, np.nextafter(nearest, np.float32(-math.inf)))
        pair = np.array([last, np.nextafter(last, np.float32(math.inf))], float)
        middle = pair.clip(-FLOAT32_OVERFLOW, FLOAT32_OVERFLOW).mean(axis=0)
        cuts = np.where(middle.astype(np.float32) == last, middle, np.nextafter(middle, -math.inf))
    cuts[last == math.inf] = LARGEST
    cuts[(thresholds == -math.inf) & (not closed)] = -math.inf
    return cuts.tolist()
