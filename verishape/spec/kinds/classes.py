"""`class`: every input of a region gets one of some classes and, with a `radius`, so does every reading near one."""

from dataclasses import dataclass

from verishape.geometry import Point, Where
from verishape.model import Label, Model
from verishape.model.model import find_label
from verishape.model.wording import label_text, listed
from verishape.spec.demands import Classes
from verishape.spec.distances import Distance, all_within, moves_text
from verishape.spec.kinds.base import BaseClaim, Common, Resolver, distances_problem
from verishape.spec.schema import Labels, Property


@dataclass(frozen=True)
class ClassClaim(BaseClaim):
    KIND = "class"
    OPTIONAL = ("predict", "never", "radius")
    HAS_MARGIN = True

    demand: Classes
    radius: dict[str, Distance]
    absent: tuple[Label, ...]  # named in `never`, but not among the model's classes

    @staticmethod
    def problem(prop: Property) -> str | None:
        if bool(_labels(prop.predict)) == bool(_labels(prop.never)):
            return "a 'class' property needs 'predict' or 'never', and not both."
        return distances_problem(prop.radius)

    @classmethod
    def of(cls, common: Common, names: Resolver) -> "ClassClaim":
        prop, rule = names.prop, names.rule
        never = {label: find_label(label, names.model.classes) for label in _labels(prop.never)}
        absent = tuple(label for label, index in never.items() if index is None)
        for label in absent:
            if names.model.may_mean_a_class(label):
                names.class_index("never", label)  # refuses it, and names the class that was meant
        allowed = {names.class_index("predict", label) for label in _labels(prop.predict)} or set(range(rule.count))
        demand = Classes(rule, frozenset(allowed.difference(never.values())))
        return cls(*common, demand, names.distances("radius", prop.radius), absent)

    @property
    def varied(self) -> tuple[str, ...]:
        return tuple(self.radius)

    @property
    def second_in_region(self) -> bool:
        return False

    def relates(self, first: Point, second: Point) -> bool:
        return all_within(self.radius, first, second)

    def warnings(self, model: Model, domain: Where) -> list[str]:
        absent = list(map(label_text, self.absent))
        return [f"the model has no class {listed(absent)}, so it never gives it."] if absent else []

    @property
    def statement(self) -> str:
        labels = " or ".join(map(repr, _labels(self.prop.predict) or _labels(self.prop.never)))
        verb = "predicts" if _labels(self.prop.predict) else "never predicts"
        readings = f", even after moving {moves_text(self.radius)}" if self.radius else ""
        return f"For every input{self._region_text}, the model {verb} {labels}{readings}."


def _labels(written: Labels | None) -> tuple[Label, ...]:
    return () if written is None else written if isinstance(written, tuple) else (written,)
