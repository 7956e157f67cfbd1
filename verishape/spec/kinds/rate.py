"""`rate`: the share of a table's rows that get a class is in a range, or about the same in every group."""

import math
from dataclasses import dataclass
from itertools import pairwise

from verishape.numeric.short import number_text
from verishape.spec.kinds.base import BaseClaim, Common, Resolver, range_problem, range_text
from verishape.spec.schema import Property


@dataclass(frozen=True)
class RateClaim(BaseClaim):
    KIND = "rate"
    REQUIRED = ("predict",)
    OPTIONAL = ("label", "min", "max", "confidence", "by", "bands", "min_ratio")
    NEEDS_DATA = True
    COUNTS_ROWS = True

    given: int  # the class whose share counts
    label: int | None  # only rows with this label count

    @staticmethod
    def problem(prop: Property) -> str | None:
        bounds = [bound for bound in (prop.min, prop.max) if bound is not None]
        if not all(0 <= bound <= 1 for bound in bounds):
            return "a rate is a share, from 0 to 1."
        if not bounds and prop.min_ratio is None:
            return "a 'rate' property needs 'min' or 'max', or 'by' with 'min_ratio'."
        if prop.min_ratio is not None and not grouped_by(prop):
            return "'min_ratio' needs 'by', the column that forms the groups."
        for name, starts in prop.bands.items():
            if name not in grouped_by(prop):
                return f"'bands' names {name!r}, which is not in 'by'."
            if not starts or not all(a < b for a, b in pairwise([-math.inf, *starts, math.inf])):
                return f"the 'bands' of {name!r} are the numbers at which a new group starts, from least to greatest."
        return range_problem(prop)

    @classmethod
    def of(cls, common: Common, names: Resolver) -> "RateClaim":
        prop = names.prop
        label = None if prop.label is None else names.class_index("label", prop.label)
        return cls(*common, names.class_index("predict", prop.predict), label)

    @property
    def by(self) -> tuple[str, ...]:
        return grouped_by(self.prop)

    @property
    def treated_alike(self) -> tuple[str, ...]:
        return self.by

    @property
    def statement(self) -> str:
        prop = self.prop
        rows = "data rows" + ("" if prop.label is None else f" labelled {prop.label!r}") + self._region_text
        demands = [range_text(prop)] if range_text(prop) else []
        demands += [] if prop.min_ratio is None else [f"at least {prop.min_ratio:g} of the highest group's"]
        cuts = {name: f" (cut at {', '.join(map(number_text, starts))})" for name, starts in prop.bands.items()}
        groups = f" in each group of {' and '.join(name + cuts.get(name, '') for name in self.by)}" if self.by else ""
        confidence = f", at {prop.confidence * 100:g}% confidence" if prop.confidence else ""
        return f"Among {rows}, the share predicted {prop.predict!r}{groups} is {' and '.join(demands)}{confidence}."


def grouped_by(prop: Property) -> tuple[str, ...]:
    return (prop.by,) if isinstance(prop.by, str) else tuple(dict.fromkeys(prop.by or ()))
