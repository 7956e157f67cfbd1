"""What all kinds of claim share, and how they resolve a property's keys against a model."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from verishape.errors import InputError
from verishape.expressions.predicates import Predicate
from verishape.geometry import Point, Where
from verishape.model import Label, Model
from verishape.model.decision import DecisionRule
from verishape.model.imported import native_calibration
from verishape.numeric.short import number_text
from verishape.spec.demands import Output
from verishape.spec.distances import Distance
from verishape.spec.schema import Kind, Property


class KeyProblem(InputError):
    """What is wrong with one key of a property. The spec adds the line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@dataclass(frozen=True)
class BaseClaim:
    """A property, with its names resolved against one model."""

    KIND: ClassVar[Kind]
    REQUIRED: ClassVar[tuple[str, ...]] = ()  # the kind's own keys
    OPTIONAL: ClassVar[tuple[str, ...]] = ()
    NEEDS_DATA: ClassVar[bool] = False
    COUNTS_ROWS: ClassVar[bool] = False  # a count of a table's rows decides it, and no input can break it
    ON_NUMBERS_ONLY: ClassVar[bool] = False  # it cannot be about the decision
    HAS_MARGIN: ClassVar[bool] = False  # a proof may say how far the score stays from the cut-off
    SYMMETRIC: ClassVar[bool] = False  # it speaks of a pair in either order
    ORDERED: ClassVar[bool] = False  # the first input of a pair has the smaller value of the varied feature

    prop: Property
    index: int  # its place in the spec
    where: Predicate  # as written
    region: Predicate  # `where`, less the regions named in `unless`; the domain and `assume` are not in it
    table_columns: tuple[str, ...]  # of a count, those that it names and the model lacks: see `BoundSpec.in_region`

    @staticmethod
    def problem(prop: Property) -> str | None:
        """What is wrong with the property's keys, whatever the model."""
        return None

    @property
    def id(self) -> str:
        return self.prop.id

    @property
    def varied(self) -> tuple[str, ...]:
        """The features in which the two inputs of a counterexample may differ. Without any, it is one input."""
        return ()

    @property
    def second_in_region(self) -> bool:
        """Whether the second input of a pair must lie in the region too."""
        return True

    def relates(self, first: Point, second: Point) -> bool:
        """Whether the claim speaks of this pair, which differs in no other features than `varied`."""
        return True

    @property
    def statement(self) -> str:
        """The claim in words. Results hold this text, and `check` compares it."""
        raise NotImplementedError

    @property
    def first_statement(self) -> str:
        """As results of revision 0 word it."""
        return self.statement

    @property
    def treated_alike(self) -> tuple[str, ...]:
        """The columns whose values it wants to get alike answers."""
        return ()

    def warnings(self, model: Model, domain: Where) -> list[str]:
        """The ways, particular to its kind, in which it may say less than it seems to."""
        return []

    @property
    def _region_text(self) -> str:
        text = f" where {' '.join(self.prop.where.split())}" if self.prop.where else ""
        return text + (f", outside the region of {', '.join(self.prop.unless)}" if self.prop.unless else "")


Common = tuple[Property, int, Predicate, Predicate, tuple[str, ...]]  # the fields of `BaseClaim`


@dataclass(frozen=True)
class Resolver:
    """Looks up what a property's keys name. Each error names its key."""

    prop: Property
    model: Model
    orders: Mapping[str, tuple[str, ...]]

    @property
    def rule(self) -> DecisionRule:
        with _about("kind"):
            return self.model.rule

    def class_index(self, key: str, label: Label | tuple[Label, ...] | None) -> int:
        with _about(key):
            if isinstance(label, tuple):
                raise InputError(f"here {key!r} is one class, not a list.")
            return self.model.class_index(label) if self.rule else 0

    def is_categorical(self, key: str, name: str) -> bool:
        with _about(key):
            return self.model.feature(name).categories is not None

    def distances(self, key: str, written: Mapping[str, float | str]) -> dict[str, Distance]:
        for name in written:
            if self.is_categorical(key, name):
                raise KeyProblem(key, f"{name!r} is categorical, so it has no distances. Use an 'invariant' property.")
        return {name: distance for name, value in written.items() if (distance := Distance.of(value))}

    @property
    def on_decision(self) -> bool:
        """Whether a claim on pairs compares their classes, and not a number."""
        prop = self.prop
        return prop.on == "decision" and prop.tolerance is None and prop.band is None and bool(self.model.classes)

    def output(self, key: str, label: Label | None, numbers: Iterable[float | None]) -> Output:
        """The score, or the probability, of the class named under `key`. `numbers` will be compared with it."""
        model = self.model
        if self.prop.on == "probability":
            calibration = native_calibration(model)
            if len(model.classes) != 2 or calibration is None or calibration.slope <= 0:
                raise KeyProblem("on", "a claim on a probability needs two classes, and a model that gives one.")
            doubts = (calibration.doubt_about(number) for number in numbers if number is not None)
            return Output(1, calibration, max(doubts, default=Fraction(calibration.rounding)))
        if len(model.classes) <= 2:
            return Output(len(model.experts_by_class) - 1)
        if label is None:
            raise KeyProblem(key, f"with three or more classes, {key!r} must name the class whose score is meant.")
        if not model.experts_by_class[given := self.class_index(key, label)]:
            raise KeyProblem(key, f"the class {label!r} has no score.")
        return Output(given)

    def range(self, low: float | None, high: float | None) -> tuple[Output, Fraction | None, Fraction | None]:
        """Bounds on the output that `of` names. Those on the first class's probability become ones on the second's."""
        output = self.output("of", self.prop.of, (low, high))
        first, last = (None if bound is None else self.number(output, bound) for bound in (low, high))
        if self.prop.of is None or self.class_index("of", self.prop.of) == output.column:
            return output, first, last
        if output.calibration is None:
            raise KeyProblem("of", f"of two classes only the second, {self.model.classes[1]!r}, has a score.")
        return output, None if last is None else 1 - last, None if first is None else 1 - first

    @staticmethod
    def number(output: Output, written: float | None) -> Fraction:
        return output.calibration.meant_by(written or 0.0) if output.calibration else Fraction(written or 0)


@contextmanager
def _about(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise KeyProblem(key, str(error)) from None


def distances_problem(written: Mapping[str, float | str]) -> str | None:
    if all(map(Distance.of, written.values())):
        return None
    return 'a distance must be finite: a number, or a share of the value such as "5%".'


def tolerance_problem(prop: Property) -> str | None:
    numbers = [*(prop.band or ()), prop.tolerance or 0]
    if not all(abs(number) < float("inf") for number in numbers):
        return "'tolerance' and 'band' must be finite."
    if prop.on == "probability" and not all(0 <= number <= 1 for number in numbers):
        return "a probability is from 0 to 1."
    return None


def range_problem(prop: Property) -> str | None:
    bounds = [bound for bound in (prop.min, prop.max) if bound is not None]
    if not all(abs(bound) < float("inf") for bound in bounds):
        return "bounds must be finite. Leave out a bound that does not apply."
    return "'min' is above 'max'." if bounds != sorted(bounds) else None


def range_text(prop: Property) -> str:
    bounds = (("at least", prop.min), ("at most", prop.max))
    return " and ".join(f"{words} {number_text(bound)}" for words, bound in bounds if bound is not None)


def output_text(prop: Property, label: Label | None) -> str:
    return ("the probability" if prop.on == "probability" else "the score") + (
        "" if label is None else f" of {label!r}"
    )


def change_text(prop: Property) -> str:
    """How a claim that something never changes ends."""
    return output_text(prop, prop.of) + (f" by more than {number_text(prop.tolerance)}" if prop.tolerance else "")
