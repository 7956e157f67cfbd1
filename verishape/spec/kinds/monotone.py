"""`monotone`: raising one feature never moves the decision, a score or a probability the wrong way."""

from dataclasses import dataclass
from itertools import combinations

from verishape.geometry import Point, Value, Where
from verishape.model import Model
from verishape.model.wording import listed
from verishape.numeric.short import number_text
from verishape.spec.demands import Change, Transitions
from verishape.spec.kinds.base import BaseClaim, Common, KeyProblem, Resolver, tolerance_problem
from verishape.spec.schema import Property

REGRESSOR_WAYS = ("lower", "higher")


@dataclass(frozen=True)
class MonotoneClaim(BaseClaim):
    KIND = "monotone"
    REQUIRED = ("feature",)
    OPTIONAL = ("toward", "order", "on", "tolerance")
    ORDERED = True

    demand: Transitions | Change
    feature: str
    ranks: tuple[str, ...] | None  # of a categorical feature, those categories that have an order
    toward: int | None  # a class, or for a regressor an index into REGRESSOR_WAYS; None if `order` is given

    @staticmethod
    def problem(prop: Property) -> str | None:
        if (prop.toward is None) == (not prop.order):
            return "a 'monotone' property needs 'toward' or 'order', and not both."
        if prop.order and (prop.on != "decision" or prop.tolerance is not None):
            return "'order' ranks decisions. For a score, use 'toward'."
        return tolerance_problem(prop)

    @classmethod
    def of(cls, common: Common, names: Resolver) -> "MonotoneClaim":
        prop, feature = names.prop, names.prop.feature or ""
        if names.is_categorical("feature", feature) and feature not in names.orders:
            raise KeyProblem(
                "feature", f"the categories of {feature!r} have no order. Give it 'order = [...]' in [domain]."
            )
        if prop.order:
            return cls(*common, _in_order(names), feature, names.orders.get(feature), None)
        if not names.model.classes and prop.toward not in REGRESSOR_WAYS:
            raise KeyProblem("toward", 'for a regressor, \'toward\' is "higher" or "lower".')
        toward = names.class_index("toward", prop.toward) if names.model.classes else int(prop.toward == "higher")
        demand: Transitions | Change
        if names.on_decision:
            others = (other for other in range(names.rule.count) if other != toward)
            demand = Transitions(names.rule, frozenset((toward, other) for other in others))
        else:
            output = names.output("toward", prop.toward, [prop.tolerance])
            wrong_way = -1 if toward or len(names.model.classes) > 2 else 1
            demand = Change(output, (wrong_way,), names.number(output, prop.tolerance))
        return cls(*common, demand, feature, names.orders.get(feature), toward)

    @property
    def varied(self) -> tuple[str, ...]:
        return (self.feature,)

    def relates(self, first: Point, second: Point) -> bool:
        smaller, larger = self._rank(first[self.feature]), self._rank(second[self.feature])
        return smaller is not None and larger is not None and smaller < larger

    def warnings(self, model: Model, domain: Where) -> list[str]:
        name, categories = self.feature, () if self.ranks is None else model.categories[self.feature]
        unranked = [each for each in categories if self._rank(each) is None and domain[name].holds(each)]
        if not unranked:
            return []
        return [f"it says nothing about {listed(unranked)}, which the 'order' of {name} leaves out."]

    def _rank(self, value: Value) -> float | None:
        if isinstance(value, str):
            return self.ranks.index(value) if self.ranks and value in self.ranks else None
        return value

    @property
    def statement(self) -> str:
        prop, start = self.prop, f"For every input{self._region_text}, raising {self.feature} never"
        if prop.order:
            return f"{start} gives an earlier class of {', '.join(map(repr, prop.order))}."
        what = "score" if isinstance(self.demand, Change) and prop.on == "decision" else prop.on
        by = f" by more than {number_text(prop.tolerance)}" if prop.tolerance else ""
        return f"{start} moves the {what} away from {prop.toward!r}{by}."


def _in_order(names: Resolver) -> Transitions:
    order = [names.class_index("order", label) for label in names.prop.order]
    if sorted(order) != list(range(names.rule.count)):
        raise KeyProblem("order", f"'order' must name each class once: {list(names.model.classes)}.")
    return Transitions(names.rule, frozenset((later, earlier) for earlier, later in combinations(order, 2)))
