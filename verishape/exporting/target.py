"""What is exported: a model, the inputs that the target can hold, and those of them that the guard lets through."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from verishape.errors import InputError, listed
from verishape.expressions.predicates import Predicate, features_in
from verishape.geometry import Condition, ValueSet
from verishape.model import Model
from verishape.spec import BoundSpec

InputType = Literal["float", "double"]
MAX_TERMS = 250_000
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")
_TAKEN = re.compile(r"u?int\d*(_.*)?|float|stdint|stdbool|stdio", re.IGNORECASE)  # by the standard headers
MAX_NAME = 24


class Assumption(NamedTuple):
    line: int
    text: str
    predicate: Predicate


@dataclass(frozen=True, eq=False)
class Target:
    model: Model
    bound: BoundSpec | None
    name: str
    input_type: InputType

    def require_exportable(self) -> None:
        if not (_NAME.fullmatch(self.name) and len(self.name) <= MAX_NAME):
            rule = f"at most {MAX_NAME} letters, digits and single underscores, and starts with a letter"
            raise InputError(f"{self.name!r} cannot start the names in C. A name has {rule}.")
        if _TAKEN.fullmatch(self.name):
            raise InputError(f"C's own headers use the name {self.name!r}. Choose another.")
        if self.model.size > MAX_TERMS:
            raise InputError(f"an export holds at most {MAX_TERMS:,} shapes and kernels, not {self.model.size:,}.")
        for name, values in self.allowed.items():
            if not ValueSet.of(values.ranges, missing=values.missing, integer=self.is_whole(name)):
                advice = " Export with --inputs double." if self.input_type == "float" else ""
                raise InputError(f"the spec allows no value of {name!r} that a {self.input_type} can hold.{advice}")
        for assumption in self.assumptions:
            if lacking := [name for name in features_in(assumption.predicate) if name not in self.model.positions]:
                raise InputError(
                    f"line {assumption.line} of the spec ties the model's features to {listed(lacking)}, which the "
                    "model does not take, so no guard could check it. Leave that assumption out."
                )

    @cached_property
    def dtype(self) -> type[np.floating]:
        return np.float32 if self.input_type == "float" else np.float64

    @cached_property
    def largest(self) -> float:
        return float(np.finfo(self.dtype).max)

    def rounded_down(self, value: float) -> float:
        """The greatest input that is at most this value, which lies within the inputs' range."""
        nearest = self.dtype(value)
        return float(nearest if float(nearest) <= value else np.nextafter(nearest, self.dtype(-np.inf))) + 0.0

    def rounded_up(self, value: float) -> float:
        return -self.rounded_down(-value) + 0.0

    def values(self, name: str, condition: Condition) -> ValueSet:
        """The allowed values of a feature that meet a condition."""
        return self._held(ValueSet.meeting(condition, self.model.categories.get(name)) & self.allowed[name])

    @cached_property
    def allowed(self) -> dict[str, ValueSet]:
        """For each feature, the values that pass the guard, but that some of them must also be whole."""
        found = {}
        for feature in self.model.features:
            limits = self.bound.domain[feature.name] if self.bound else Condition(or_missing=not feature.required)
            in_range = ValueSet.of([(-self.largest, self.largest)], missing=True)
            found[feature.name] = self._held(ValueSet.meeting(limits, feature.categories) & in_range)
        return found

    def is_whole(self, name: str) -> bool:
        return name in self.model.categories or (self.bound is not None and name in self.bound.integers)

    def line_of(self, name: str) -> int:
        """The spec's line on a feature's domain. If there is none, minus the feature's place, counted from 1."""
        if self.bound and name in self.bound.spec.document.domain:
            return self.bound.spec.line(("domain", name))
        return -1 - self.model.column(name)

    @cached_property
    def assumptions(self) -> list[Assumption]:
        """The spec's assumptions, less those that speak only of inputs which the model ignores."""
        if self.bound is None:
            return []
        spec, found = self.bound.spec, []
        for index, predicate in enumerate(self.bound.facts):
            names = features_in(predicate)
            if not names or any(name in self.model.positions for name in names):
                found.append(Assumption(spec.line(("assume", index)), spec.document.assume[index], predicate))
        return found

    @property
    def units(self) -> dict[str, str]:
        return self.bound.units if self.bound else {}

    def _held(self, values: ValueSet) -> ValueSet:
        """The set without those of its ranges that lie between two neighbouring inputs."""
        ranges = tuple((low, high) for low, high in values.ranges if self.rounded_up(low) <= high)
        return ValueSet(ranges, values.missing, values.integer)
