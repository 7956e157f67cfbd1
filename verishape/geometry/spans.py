"""A span is a set of values of one variable, and a cell is a span for each variable."""

import math
from typing import NamedTuple

from verishape.numeric.doubles import LARGEST


class Span(NamedTuple):
    """The doubles from `low` to `high`, both included. A category is the integer of its code."""

    low: float
    high: float
    missing: bool
    integer: bool = False
    codes: int | None = None  # of a categorical variable: a bit for each category in the span

    @property
    def has_values(self) -> bool:
        return self.low <= self.high

    @property
    def is_empty(self) -> bool:
        return not (self.missing or self.low <= self.high)

    @property
    def is_single(self) -> bool:
        return self.low > self.high if self.missing else self.low == self.high

    def clipped(self, low: float, high: float, missing: bool, codes: int | None = None) -> "Span":
        """The part of this span within these limits, with both ends drawn in to values that it holds."""
        low, high, missing = max(low, self.low), min(high, self.high), missing and self.missing
        if self.integer and low <= high:
            low, high = float(math.ceil(low)), float(math.floor(high))
        if self.codes is not None:
            codes = self.codes & (-1 if codes is None else codes)
            codes &= (2 << int(high)) - (1 << int(low)) if low <= high else 0
            low, high = float((codes & -codes).bit_length() - 1), float(codes.bit_length() - 1)
        if low > high or codes == 0:
            low, high = math.inf, -math.inf
        return Span(low, high, missing, self.integer, codes)

    def meet(self, other: "Span") -> "Span":
        return self.clipped(other.low, other.high, other.missing, other.codes)

    def hull(self, other: "Span") -> "Span":
        """The least span that holds both."""
        codes = None if self.codes is None else self.codes | (other.codes or 0)
        return Span(
            min(self.low, other.low), max(self.high, other.high), self.missing or other.missing, self.integer, codes
        )

    def present(self) -> "Span":
        return self._replace(missing=False)

    def only(self, number: float | None) -> "Span":
        return self.clipped(math.inf, -math.inf, True) if number is None else self.clipped(number, number, False)

    def split(self, at: float) -> tuple["Span", "Span"]:
        """The values up to `at`; and the rest, with the missing value."""
        return self.clipped(-LARGEST, at, False), self.clipped(math.nextafter(at, math.inf), LARGEST, True)

    def verdict_on(self, cell_span: "Span") -> bool | None:
        """Whether all of the other span lies in this one (True), none of it (False), or some."""
        common = cell_span.meet(self)
        return False if common.is_empty else True if common == cell_span else None


Cell = dict[str, Span]
