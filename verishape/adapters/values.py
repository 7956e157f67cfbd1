"""Sets of one feature's values, and the doubles that a library's comparison sends left."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from verishape.geometry import Condition
from verishape.numeric.doubles import LARGEST

INF = math.inf
FLOAT32_OVERFLOW = 2.0**128  # where the next float32 after the largest would stand


class Values(NamedTuple):
    """The doubles in some sorted, separate spans `low < x <= high`. A category counts as its code."""

    spans: tuple[tuple[float, float], ...]
    missing: bool

    def meet(self, other: "Values") -> "Values":
        overlaps, mine, theirs = [], 0, 0
        while mine < len(self.spans) and theirs < len(other.spans):
            (low, high), (other_low, other_high) = self.spans[mine], other.spans[theirs]
            if max(low, other_low) < min(high, other_high):
                overlaps.append((max(low, other_low), min(high, other_high)))
            mine, theirs = mine + (high <= other_high), theirs + (other_high <= high)
        return Values(tuple(overlaps), self.missing and other.missing)

    def rest(self) -> "Values":
        edges = [-INF, *chain.from_iterable(self.spans), LARGEST]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return Values(tuple((low, high) for low, high in gaps if low < high), not self.missing)

    def holds(self, column: np.ndarray) -> np.ndarray:
        if len(self.spans) == 1 and self.spans[0][0] == -INF:
            return ~(column > self.spans[0][1]) if self.missing else column <= self.spans[0][1]
        inside = np.searchsorted(np.ravel(self.spans), column) % 2 == 1
        return inside | np.isnan(column) if self.missing else inside

    def conditions(self, categories: Sequence[str] | None) -> list[Condition]:
        """Conditions that exclude each other and together hold for just these values."""
        if not self.spans:
            return [Condition(is_missing=True)]
        if categories is not None:
            return [Condition(one_of=tuple(categories[int(code)] for _, code in self.spans), or_missing=self.missing)]
        return [_condition(*span, or_missing=self.missing and not index) for index, span in enumerate(self.spans)]


ANYTHING = Values(((-INF, LARGEST),), True)


def _condition(low: float, high: float, *, or_missing: bool) -> Condition:
    """Each cut is written by the shorter of the two doubles beside it."""
    bounds: dict[str, float] = {}
    for cut, if_before, if_after in ((low, "gt", "ge"), (high, "le", "lt")):
        if -INF < cut < LARGEST:
            after = math.nextafter(cut, INF)
            bounds |= {if_after: after + 0.0} if len(repr(after)) < len(repr(cut)) else {if_before: cut + 0.0}
    return Condition(**bounds, one_of=None, or_missing=or_missing, is_missing=False)


def up_to(cut: float, *, missing: bool) -> Values:
    """A comparison with a `cut` of NaN fails, as it does in the libraries."""
    return Values(((-INF, min(cut, LARGEST)),) if cut > -INF else (), missing)


def codes(members: Iterable[int], *, missing: bool) -> Values:
    return Values(tuple((before(code), float(code)) for code in sorted(set(members))), missing)


def set_bits(words: Iterable[int]) -> list[int]:
    """The members of a set that is stored as 32-bit words."""
    return [32 * index + bit for index, word in enumerate(words) for bit in range(32) if word >> bit & 1]


def with_span(values: Values, span: tuple[float, float], *, inside: bool) -> Values:
    """The values with this span put in, or taken out."""
    others = Values((span,), False).rest()
    return values.rest().meet(others).rest() if inside else values.meet(others)


def before(number: float) -> float:
    return math.nextafter(number, -INF)


def float32_cuts(thresholds: np.ndarray, *, closed: bool) -> list[float]:
    """For each threshold, the last double whose float32 is at most it (`closed`), or else below it."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = thresholds.astype(np.float32)
        passes = nearest <= thresholds if closed else nearest < thresholds
        last = np.where(passes, nearest, np.nextafter(nearest, np.float32(-INF)))
        pair = np.array([last, np.nextafter(last, np.float32(INF))], float)
        middle = pair.clip(-FLOAT32_OVERFLOW, FLOAT32_OVERFLOW).mean(axis=0)
        cuts = np.where(middle.astype(np.float32) == last, middle, np.nextafter(middle, -INF))
    cuts[last == INF] = LARGEST
    cuts[(thresholds == -INF) & (not closed)] = -INF
    return cuts.tolist()
