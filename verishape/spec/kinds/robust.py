"""`robust`: around enough of a table's rows, small errors of measurement change nothing, or little."""

from dataclasses import dataclass

from verishape.geometry import Point
from verishape.spec.demands import Band, Change, Transitions
from verishape.spec.distances import Distance, all_within, moves_text
from verishape.spec.kinds.base import BaseClaim, Common, Resolver, change_text, distances_problem, tolerance_problem
from verishape.spec.kinds.invariant import steadiness
from verishape.spec.schema import Property


@dataclass(frozen=True)
class RobustClaim(BaseClaim):
    """The first input of a pair is a row, and the second its neighbour."""

    KIND = "robust"
    REQUIRED = ("radius",)
    OPTIONAL = ("min_share", "label", "on", "of", "tolerance")
    NEEDS_DATA = True

    demand: Transitions | Change
    radius: dict[str, Distance]
    label: int | None  # only rows with this label count

    @staticmethod
    def problem(prop: Property) -> str | None:
        return distances_problem(prop.radius) or tolerance_problem(prop)

    @classmethod
    def of(cls, common: Common, names: Resolver) -> "RobustClaim":
        prop, demand = names.prop, steadiness(names)
        assert not isinstance(demand, Band)
        label = None if prop.label is None else names.class_index("label", prop.label)
        return cls(*common, demand, names.distances("radius", prop.radius), label)

    @property
    def varied(self) -> tuple[str, ...]:
        return tuple(self.radius)

    @property
    def second_in_region(self) -> bool:
        return False

    def relates(self, first: Point, second: Point) -> bool:
        return all_within(self.radius, first, second)

    @property
    def statement(self) -> str:
        prop = self.prop
        rows = "every data row" if prop.min_share == 1 else f"at least {prop.min_share * 100:g}% of the data rows"
        rows += "" if prop.label is None else f" labelled {prop.label!r}"
        what = "the decision" if isinstance(self.demand, Transitions) else change_text(prop)
        return f"For {rows}{self._region_text}, moving {moves_text(self.radius)} never changes {what}."
