"""The variables that queries may have: each feature, its twin for the second input of a pair, and quantities."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from verishape.claims.quantities import AT_ZERO, Quantities, Reals, TooLarge
from verishape.expressions.formulas import Formula, renamed
from verishape.geometry import Cell, Condition, Span, Value, Where
from verishape.model import Model
from verishape.model.terms import BoxTerm, TreeTerm
from verishape.numeric.doubles import LARGEST, next_double, previous_double
from verishape.spec import BoundSpec

Names = dict[str, str]  # for one input of a query, the variable that stands for each feature


class Space:
    """Categories are coded in their declared order. The models' thresholds cut each variable into *pieces*."""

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
        self._mark = "'" * (1 + max(name.count("'") for name in names))  # no name of the user's has this in it
        self.quantities = Quantities(bound.integers.union(map(self.twin, bound.integers)), self._mark)
        self._originals: dict[str, str] = {}  # for a model's formula at either input, its variable at the first
        self._spans: dict[tuple[str, Condition], Span] = {}
        self._cuts: dict[str, list[float]] = {}
        self.domain: Cell = {name: self.span(name, condition) for name, condition in bound.domain.items()}

    def twin(self, name: str) -> str:
        return name + self._mark

    def original(self, variable: str) -> str:
        """The variable of the first input that has the same meaning."""
        return self._originals.get(variable) or variable.removesuffix(self._mark)

    def variable(self, model: Model, name: str, names: Mapping[str, str] | None = None) -> str:
        """The variable for a feature or a formula of a model, at the input with these `names`; by default the first."""
        if name not in model.formulas:
            return names[name] if names else name
        formula = model.formulas[name]
        label, rounded_down = self._formulas[formula]
        first = self.quantities.of_formula(formula, label, rounded_down)
        own = self.quantities.of_formula(renamed(formula, names.__getitem__), label, rounded_down) if names else first
        self._originals |= {first: first, own: first}
        return own

    def is_formula(self, variable: str) -> bool:
        """Whether it is one of the models' own formulas."""
        return variable in self._originals

    def meanings(self, variable: str) -> list[tuple[Model, str]]:
        """What each model that knows a variable calls it."""
        original = self.original(variable)
        if quantity := self.quantities.by_name.get(original):
            return [(m, name) for m in self.models for name, own in m.formulas.items() if own == quantity.formula]
        return [(model, original) for model in self.models]

    def whole(self, variable: str) -> Span:
        """All values of a variable that the domain allows."""
        quantity = self.quantities.by_name.get(variable)
        return quantity.whole if quantity else self.domain[self.original(variable)]

    def span(self, variable: str, condition: Condition) -> Span:
        """The values of a variable that meet a condition."""
        if (span := self._spans.get((variable, condition))) is None:
            name, codes = self.original(variable), None
            if name in self.categories:
                codes = sum(
                    1 << code for code, category in enumerate(self.categories[name]) if condition.holds(category)
                )
            whole = self.everything.get(name) or self.whole(variable)
            span = self._spans[variable, condition] = whole.clipped(
                *condition.closed_range(), condition.holds(None), codes
            )
        return span

    def reals(self, variable: str, cell: Cell) -> Reals | None:
        """The real values of a numeric variable in a cell; None if it has none there."""
        if (bounds := self.quantities.bounds(variable, cell)) is None:
            return None
        if (quantity := self.quantities.by_name.get(variable)) is None:
            return Reals(*bounds)
        own = quantity.reals(cell[variable])
        return Reals(*bounds, own.low_open and own.low == bounds[0], own.high_open and own.high == bounds[1])

    def value(self, variable: str, span: Span) -> Value:
        """The least value in a span, or else the missing value."""
        if not span.has_values:
            return None
        return span.low + 0.0 if span.codes is None else self.categories[self.original(variable)][int(span.low)]

    def cell_of(self, point: Mapping[str, Value]) -> Cell:
        cell = {}
        for variable, value in point.items():
            name = self.original(variable)
            number = self.categories[name].index(value) if isinstance(value, str) else value
            cell[variable] = self.everything[name].only(number)
        return cell

    def box_of(self, where: Where) -> Cell:
        """The part of the domain that meets these conditions."""
        return self.domain | {name: self.domain[name].meet(self.span(name, side)) for name, side in where.items()}

    def cuts(self, variable: str) -> list[float]:
        """The greatest value of each piece. After the last piece comes one more, for the missing value."""
        if (cuts := self._cuts.get(variable)) is None:
            original = self.original(variable)
            cuts = self._cuts[variable] = self._cuts[original] = self._cuts.get(original) or self._cuts_of(original)
        return cuts

    def pieces(self, variable: str, span: Span) -> int:
        """A bit for each piece that the span reaches into."""
        cuts = self.cuts(variable)
        if span.codes is not None or not span.has_values:
            values = span.codes or 0
        else:
            values = (2 << bisect_left(cuts, span.high)) - (1 << bisect_left(cuts, span.low))
        return values | span.missing << len(cuts)

    def pieces_meeting(self, variable: str, condition: Condition) -> int:
        """`pieces` of a condition's span, without making that where it is plain."""
        if variable in self.categories or self.whole(variable).integer:
            return self.pieces(variable, self.span(variable, condition))
        (low, high), cuts = condition.closed_range(), self.cuts(variable)
        values = (2 << bisect_left(cuts, high)) - (1 << bisect_left(cuts, low)) if low <= high else 0
        return values | condition.holds(None) << len(cuts)

    def piece(self, variable: str, index: int, span: Span) -> Span:
        """The part of a span that lies in one piece."""
        cuts = self.cuts(variable)
        if index == len(cuts):
            return span.only(None)
        return span.clipped(next_double(cuts[index - 1]) if index else -LARGEST, cuts[index], False)

    def _cuts_of(self, variable: str) -> list[float]:
        if variable in self.categories:
            return [float(code) for code in range(len(self.categories[variable]))]
        conditions = [each for model, name in self.meanings(variable) for each in _conditions_of_boxes(model, name)]
        lows, highs = np.array([(LARGEST, LARGEST), *(each.closed_range() for each in conditions)]).T
        if integer := self.span(variable, Condition()).integer:
            lows, highs = np.ceil(lows), np.floor(highs)
        lows, highs = lows[1:][(lows <= highs)[1:]], highs[lows <= highs]
        belows = np.nextafter(lows[lows > -LARGEST], -np.inf)
        return np.unique([*(np.floor(belows) if integer else belows) + 0.0, *highs + 0.0]).tolist()

    @cached_property
    def _formulas(self) -> dict[Formula, tuple[str, frozenset[float]]]:
        """For each formula of the models: its name, and the thresholds under which its value is rounded down."""
        conditions: dict[Formula, tuple[str, list[Condition]]] = {}
        for model in self.models:
            indicators = [derived.indicator for derived in model.derived if derived.indicator]
            for name, formula in model.formulas.items():
                own = [*_conditions_of_boxes(model, name), *(each for each in indicators if each.feature == name)]
                conditions.setdefault(formula, (name, []))[1].extend(own)
        return {formula: (name, _rounded_down(name, own)) for formula, (name, own) in conditions.items()}


def _conditions_of_boxes(model: Model, name: str) -> list[Condition]:
    terms = (term for terms in model.terms for term in terms if isinstance(term, BoxTerm | TreeTerm))
    return [condition for term in terms for condition in term.conditions_on(name)]


def _rounded_down(name: str, conditions: list[Condition]) -> frozenset[float]:
    """The thresholds that a value just under them must not stand as, since a condition tells the two apart."""
    just_under = {end + 0.0 for condition in conditions for end in (condition.lt, condition.ge) if end is not None}
    just_over = {end for condition in conditions for end in (condition.le, condition.gt) if end is not None}
    if not just_under.isdisjoint(map(next_double, just_over)) or LARGEST in map(abs, just_under | just_over):
        raise TooLarge(f"no double lies between two thresholds of {name}")
    return frozenset(just_under if previous_double(0.0) in just_over else just_under | AT_ZERO)
