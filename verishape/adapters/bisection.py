"""The doubles at which a monotone function passes given thresholds, found exactly.

Doubles are searched by their *rank*: their place, as an integer, in the order of all doubles. So 64 halvings find the
very double at which a comparison turns. A function such as a logarithm is monotone only up to its rounding, and may
turn several times close by. For those, the surroundings are searched too, at every scale.
"""

from collections.abc import Callable

import numpy as np

from verishape.geometry import ValueSet
from verishape.numeric.doubles import LARGEST

Elementwise = Callable[[np.ndarray], np.ndarray]
ALL_DOUBLES = (-LARGEST, LARGEST)
SIZE_BITS = np.int64(2**63 - 1)
# Every double near a turn, and from there on steps of 15%, so that no flat stretch of the function nearby is missed.
DISTANCES = np.unique((1.15 ** np.arange(240)).astype(np.int64))
SURROUNDINGS = np.concatenate([-DISTANCES[::-1], [0], DISTANCES])
THRESHOLDS_AT_ONCE = 2_000


def at_most(
    function: Elementwise, thresholds: np.ndarray, domain: tuple[float, float] = ALL_DOUBLES, *, wobbles: bool
) -> list[ValueSet]:
    """For each threshold, the doubles of the domain at which the function is at most that."""
    if len(thresholds) > THRESHOLDS_AT_ONCE:
        parts = np.array_split(thresholds, 2)
        return [values for part in parts for values in at_most(function, part, domain, wobbles=wobbles)]
    first, last = (np.full(len(thresholds), rank) for rank in _ranks(np.array(domain)))
    samples = np.column_stack([first, last])
    if wobbles:
        nearby = _last_alike(function, thresholds, first, last)[:, None] + SURROUNDINGS
        samples = np.column_stack([first, nearby.clip(samples[:, :1], samples[:, 1:]), last])
    passing = function(_doubles(samples.ravel())).reshape(samples.shape) <= thresholds[:, None]
    owners, places = np.nonzero(passing[:, 1:] != passing[:, :-1])
    turns = _last_alike(function, thresholds[owners], samples[owners, places], samples[owners, places + 1])
    # A range starts after each turn into passing and ends at each turn out of it.
    edges = [[domain[0]] if starts_inside else [] for starts_inside in passing[:, 0].tolist()]
    ends = _doubles(turns + ~passing[owners, places])
    for owner, end in zip(owners.tolist(), ends.tolist(), strict=True):
        edges[owner].append(end)
    return [ValueSet.of(zip(own[::2], [*own[1::2], domain[1]], strict=False), missing=False) for own in edges]


def _last_alike(function: Elementwise, thresholds: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Ranks between `low` and `high` where the comparison is still as at `low`, and after which it is not."""
    passes_at_low = function(_doubles(low)) <= thresholds
    while (low + 1 < high).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)  # their sum could overflow
        alike = (function(_doubles(middle)) <= thresholds) == passes_at_low
        low, high = np.where(alike, middle, low), np.where(alike, high, middle)
    return low


def _ranks(numbers: np.ndarray) -> np.ndarray:
    bits = numbers.view(np.int64)
    return np.where(bits < 0, -(bits & SIZE_BITS), bits)


def _doubles(ranks: np.ndarray) -> np.ndarray:
    return np.copysign(np.abs(ranks).view(np.float64), ranks)
