"""`invariant`: changing some features leaves the decision as it is, or a score or a probability nearly so."""

from dataclasses import dataclass

from verishape.geometry import Point
from verishape.numeric.short import number_text
from verishape.spec.demands import Band, Change, Transitions
from verishape.spec.distances import Distance, all_within, moves_text
from verishape.spec.kinds.base import (
    BaseClaim,
    Common,
    Resolver,
    change_text,
    distances_problem,
    output_text,
    tolerance_problem,
)
from verishape.spec.schema import Property


@dataclass(frozen=True)
class InvariantClaim(BaseClaim):
    KIND = "invariant"
    REQUIRED = ("features",)
    OPTIONAL = ("on", "of", "tolerance", "band", "within")
    SYMMETRIC = True

    demand: Transitions | Change | Band
    within: dict[str, Distance]

    @staticmethod
    def problem(prop: Property) -> str | None:
        if prop.band and prop.tolerance is not None:
            return "give 'tolerance' or 'band', and not both."
        if prop.band and not prop.band[0] < prop.band[1]:
            return "a 'band' is [low, high], with the first below the second."
        if prop.band and prop.on == "probability" and (prop.band[0] == 0 or prop.band[1] == 1):
            return "a 'band' of probabilities lies strictly between 0 and 1."
        if strays := [name for name in prop.within if name not in prop.features]:
            return f"'within' names {strays[0]!r}, which is not in 'features'."
        return tolerance_problem(prop) or distances_problem(prop.within)

    @classmethod
    def of(cls, common: Common, names: Resolver) -> "InvariantClaim":
        for name in names.prop.features:
            names.is_categorical("features", name)
        return cls(*common, steadiness(names), names.distances("within", names.prop.within))

    @property
    def varied(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.prop.features))

    @property
    def treated_alike(self) -> tuple[str, ...]:
        return self.varied

    def relates(self, first: Point, second: Point) -> bool:
        return first != second and all_within(self.within, first, second)

    @property
    def statement(self) -> str:
        prop, limits = self.prop, f" ({moves_text(self.within)})" if self.within else ""
        start = f"For every input{self._region_text}, changing only {', '.join(prop.features)}{limits} never"
        if prop.band:
            low, high = map(number_text, prop.band)
            return f"{start} takes {output_text(prop, prop.of)} from {low} or less to {high} or more."
        return f"{start} changes {'the decision' if isinstance(self.demand, Transitions) else change_text(prop)}."


def steadiness(names: Resolver) -> Transitions | Change | Band:
    """The demand that two inputs get alike answers, in the sense of the keys `on`, `of`, `tolerance` and `band`."""
    prop = names.prop
    if names.on_decision and prop.of is None:
        return Transitions.none(names.rule)
    if prop.band:
        output, low, high = names.range(*prop.band)
        assert low is not None and high is not None
        return Band(output, low, high)
    output = names.output("of", prop.of, [prop.tolerance])
    return Change(output, (-1, 1), names.number(output, prop.tolerance))
