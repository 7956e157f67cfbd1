"""The variables of a query: the features, and a twin of each for the second input of a pair."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cached_property

from verishape.geometry import Cell, Condition, Point, Span, Value, Where
from verishape.model import Model
from verishape.numeric.doubles import LARGEST
from verishape.spec import BoundSpec


class Space:
    """Categories are coded in their declared order. The models' thresholds cut each feature into *pieces*."""

    def __init__(self, bound: BoundSpec, models: Iterable[Model]) -> None:
        self.models = tuple(models)
        self.categories: dict[str, tuple[str, ...]] = {}
        self.everything: Cell = {}
        for feature in bound.model.features:
            name, order = feature.name, bound.orders.get(feature.name, ())
            if feature.categories is None:
                self.everything[name] = Span(-LARGEST, LARGEST, True, name in bound.integers)
            else:
                self.categories[name] = tuple(dict.fromkeys(order + feature.categories))
                whole = Span(0.0, LARGEST, True, True, (1 << len(feature.categories)) - 1)
                self.everything[name] = whole.clipped(0, len(feature.categories), True)
        names = [*self.everything, *(derived.name for model in self.models for derived in model.derived)]
        self._mark = "'" * (1 + max(name.count("'") for name in names))  # no name of the user's ends like this
        self._spans: dict[tuple[str, Condition], Span] = {}
        self.domain: Cell = {name: self.span(name, condition) for name, condition in bound.domain.items()}

    def twin(self, name: str) -> str:
        return name + self._mark

    def feature(self, variable: str) -> str:
        return variable[: -len(self._mark)] if variable.endswith(self._mark) else variable

    def span(self, variable: str, condition: Condition) -> Span:
        """The values of a variable that meet a condition."""
        if (span := self._spans.get((variable, condition))) is None:
            name, codes = self.feature(variable), None
            if name in self.categories:
                codes = sum(condition.holds(category) << code for code, category in enumerate(self.categories[name]))
            span = self.everything[name].clipped(*condition.closed_range(), condition.holds(None), codes)
            self._spans[variable, condition] = span
        return span

    def value(self, variable: str, span: Span) -> Value:
        """The least value in a span, or else the missing value."""
        if not span.has_values:
            return None
        return span.low + 0.0 if span.codes is None else self.categories[self.feature(variable)][int(span.low)]

    def cell_of(self, point: Mapping[str, Value]) -> Cell:
        cell = {}
        for variable, value in point.items():
            name = self.feature(variable)
            number = self.categories[name].index(value) if isinstance(value, str) else value
            cell[variable] = self.everything[name].only(number)
        return cell

    def point_of(self, cell: Cell) -> Point:
        return {variable: self.value(variable, span) for variable, span in cell.items()}

    def box_of(self, where: Where) -> Cell:
        """The part of the domain that meets these conditions."""
        return self.domain | {name: self.domain[name].meet(self.span(name, side)) for name, side in where.items()}

    @cached_property
    def cuts(self) -> dict[str, list[float]]:
        """The greatest value of each piece. After the last piece comes one more, for the missing value."""
        cuts: dict[str, set[float]] = {name: {LARGEST} for name in self.everything}
        boxes = (box for model in self.models for expert in model.experts for box in expert.boxes)
        for name, condition in {side for box in boxes for side in box.where.items()}:
            if (span := self.span(name, condition)).has_values and span.codes is None:
                below = math.nextafter(span.low, -math.inf)
                if below >= -LARGEST:
                    cuts[name].add(float(math.floor(below)) if span.integer else below)
                cuts[name].add(span.high)
        coded = {name: [float(code) for code in range(len(names))] for name, names in self.categories.items()}
        return {name: sorted(values) for name, values in cuts.items()} | coded

    def pieces(self, variable: str, span: Span) -> int:
        """A bit for each piece that the span reaches into."""
        cuts = self.cuts[self.feature(variable)]
        if span.codes is not None or not span.has_values:
            values = span.codes or 0
        else:
            values = (2 << bisect_left(cuts, span.high)) - (1 << bisect_left(cuts, span.low))
        return values | span.missing << len(cuts)

    def piece(self, variable: str, index: int, span: Span) -> Span:
        """The part of a span that lies in one piece."""
        cuts = self.cuts[self.feature(variable)]
        if index == len(cuts):
            return span.only(None)
        return span.clipped(math.nextafter(cuts[index - 1], math.inf) if index else -LARGEST, cuts[index], False)
