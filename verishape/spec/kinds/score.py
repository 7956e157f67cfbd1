"""`score`: throughout a region, a score or a probability stays in a range."""

from dataclasses import dataclass

from verishape.geometry import Where
from verishape.model import Label, Model
from verishape.model.imported import score_sign_warnings
from verishape.spec.demands import Limited
from verishape.spec.kinds.base import BaseClaim, Common, Resolver, output_text, range_problem, range_text
from verishape.spec.schema import Property


@dataclass(frozen=True)
class ScoreClaim(BaseClaim):
    KIND = "score"
    OPTIONAL = ("min", "max", "of", "on")
    ON_NUMBERS_ONLY = True

    demand: Limited
    label: Label | None  # the class whose score or probability is meant; None for a regressor

    @staticmethod
    def problem(prop: Property) -> str | None:
        bounds = [bound for bound in (prop.min, prop.max) if bound is not None]
        if not bounds:
            return "a 'score' property needs 'min', 'max' or both."
        if prop.on == "probability" and not all(0 <= bound <= 1 for bound in bounds):
            return "a probability is from 0 to 1."
        return range_problem(prop)

    @classmethod
    def of(cls, common: Common, names: Resolver) -> "ScoreClaim":
        prop, classes = names.prop, names.model.classes
        label = classes[1] if prop.of is None and classes else prop.of
        return cls(*common, Limited(*names.range(prop.min, prop.max)), label)

    @property
    def statement(self) -> str:
        return self._statement_of(self.label)

    @property
    def first_statement(self) -> str:
        return self._statement_of(None)

    def warnings(self, model: Model, domain: Where) -> list[str]:
        return [] if self.demand.output.calibration else score_sign_warnings(model)

    def _statement_of(self, label: Label | None) -> str:
        return f"For every input{self._region_text}, {output_text(self.prop, label)} is {range_text(self.prop)}."
