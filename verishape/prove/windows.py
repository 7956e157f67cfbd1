"""Where in a span to pick a value: at a round number, from where the model or its data are."""

import math
from functools import lru_cache

from verishape.claims.intervals import ZERO, in_doubles
from verishape.claims.queries import Query
from verishape.claims.space import Space
from verishape.geometry import Cell, Span
from verishape.model import Model
from verishape.numeric.doubles import LARGEST
from verishape.numeric.short import roundest

Window = tuple[float, float]


class Windows:
    """A variable's *window* is the range in which things happen. It stands in for the ends of an unbounded span."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._windows: dict[str, Window] = {}

    def window(self, variable: str) -> Window:
        if variable not in self._windows:
            marks = [mark for model, name in self.space.meanings(variable) for mark in _landmarks(model, name)]
            marks = marks or self._other_marks(variable) or [0.0]
            low, high = max(min(marks), -LARGEST / 8), min(max(marks), LARGEST / 8)
            room = max(1.0, abs(low)) if low >= high else 0.0
            self._windows[variable] = (min(low, high) - room, max(low, high) + room)
        return self._windows[variable]

    def _other_marks(self, variable: str) -> list[float]:
        if quantity := self.space.quantities.by_name.get(variable):
            if self.space.is_formula(variable) and (cuts := self.space.cuts(variable)[:-1]):
                return cuts
            typical = {
                name: Span(*self.window(name), False) for name in self.space.quantities.closure(quantity.operands)
            }
            return list(
                in_doubles(self.space.quantities.bounds(variable, typical | {variable: quantity.whole}) or ZERO)
            )
        return self.space.cuts(variable)[:-1] if self.space.original(variable) in self.space.domain else []

    def focus(self, variable: str, span: Span) -> Window:
        return _focus(span.low, span.high, self.window(variable))

    def middle(self, variable: str, span: Span) -> Span:
        """A single value near the middle; the missing value only if there is no other."""
        return _middle(span, self.window(variable))

    def centre(self, query: Query, cell: Cell) -> Cell:
        """Values for the features, in a cell that the query has narrowed."""
        point = {
            variable: _middle(span, self.window(variable))
            for variable, span in cell.items()
            if variable not in self.space.quantities.by_name
        }
        if query.order and not point[query.order[0]].low < point[query.order[1]].low:
            first, second = query.order
            meeting = point[second].low
            point[first] = self.middle(first, cell[first].clipped(-LARGEST, math.nextafter(meeting, -math.inf), False))
            above = cell[second].clipped(meeting, LARGEST, False)
            point[second] = self.middle(second, above)
        return point


def _focus(low: float, high: float, window: Window) -> Window:
    """The part of a range that is in the window or, for one that lies beyond it, not much further than it starts."""
    width = window[1] - window[0]
    near_high = max(window[1], low + max(width, 3 * (low - window[0])))
    near_low = min(window[0], high - max(width, 3 * (window[1] - high)))
    return max(low, near_low), min(high, near_high)


@lru_cache(maxsize=2**16)
def _middle(span: Span, window: Window) -> Span:
    if not span.has_values or span.codes is not None:
        return span.only(span.low if span.has_values else None)
    low, high = _focus(span.low, span.high, window)
    margin = high * 0.4 - low * 0.4
    value = min(max(roundest(low + margin, max(low + margin, high - margin)), span.low), span.high)
    return span.only(float(math.floor(value)) if span.integer else value)


def _landmarks(model: Model, name: str) -> list[float]:
    seen = model.training.features.get(name) if model.training else None
    marks = [seen.min, seen.max] if seen and seen.min is not None and seen.max is not None else []
    for term in (term for terms in model.terms for term in terms if not term.is_stepwise):
        marks += term.breakpoints(name) if name in model.positions or name in model.formulas else []
    for derived in model.derived:
        if derived.tanh and not marks and (weight := derived.tanh.weights.get(name)):
            marks += [(end - derived.tanh.bias) / weight for end in (-3, 3)]
    return marks
