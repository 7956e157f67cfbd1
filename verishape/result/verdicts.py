"""What is known of one property."""

import datetime
from collections.abc import Iterable
from enum import StrEnum
from typing import Literal

from verishape.frozen import Frozen
from verishape.geometry import Point, Where
from verishape.model import Label
from verishape.spec.schema import Kind, Severity


class Verdict(StrEnum):
    """From best to worst."""

    PROVED = "proved"
    MET = "met"
    VACUOUS = "vacuous"
    UNKNOWN = "unknown"
    REFUTED = "refuted"

    def __repr__(self) -> str:
        return repr(self.value)

    @property
    def passes(self) -> bool:
        return self in (Verdict.PROVED, Verdict.MET)

    @classmethod
    def worst(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        """Of nothing, nothing is known."""
        return max(verdicts, key=list(cls).index, default=cls.UNKNOWN)


# certificate: a proof that `check` can re-check. solver: it rests on Z3, in whole or in part.
Evidence = Literal["certificate", "solver", "counterexample", "data", "none"]
# A property that does not pass is `waived` under a waiver in force, and `advisory` at severity "warning".
Gate = Literal["passed", "waived", "advisory", "undecided", "failed"]
# What a failure reaches: data rows; else inputs within their envelope; else, provably, only inputs outside it.
Reach = Literal["rows", "plausible", "outside"]
RowStanding = Literal["certified", "refuted", "unknown", "outside"]


class NearRow(Frozen, frozen=True, kw_only=True):
    row: int
    distance: float  # in units of each feature's spread; another category, or a missing value, counts 1
    point: Point
    prediction: Label | None
    label: Label | None = None


class Origin(Frozen, frozen=True, kw_only=True):
    """The data row that a counterexample is made from."""

    row: int
    place: int = 0  # of the input that is this row, in `points`
    changed: Point = {}  # noqa: RUF012 (the row's own values, where that input has others)
    label: Label | None = None


class Counterexample(Frozen, frozen=True, kw_only=True):
    points: tuple[Point, ...]
    predictions: tuple[Label | None, ...] = ()  # None where a regressor abstains
    scores: tuple[float | None, ...] = ()  # None for minus infinity
    # For each point, by the text of a class's label: the probability of the second of two classes or else of the class
    # given and, of three or more classes, the score of each.
    probabilities: tuple[dict[str, float], ...] = ()
    class_scores: tuple[dict[str, float | None], ...] = ()
    causes: tuple[str, ...] = ()  # the shapes or local models that bring it about
    # A box around each point. Every input in it fails; for a pair, every two that differ only as the property allows.
    regions: tuple[Where, ...] = ()
    nearest_rows: tuple[NearRow, ...] = ()
    origin: Origin | None = None


class Affected(Frozen, frozen=True, kw_only=True):
    """Of the data rows that a property speaks of, those that are a counterexample, or one input of one."""

    rows: int
    of: int
    undecided: int


class RowVerdict(Frozen, frozen=True):
    row: int
    verdict: RowStanding


class Robustness(Frozen, frozen=True, kw_only=True):
    total: int
    certified: int
    refuted: int
    unknown: int
    outside: int
    share: float
    rows: tuple[RowVerdict, ...]
    # A row can be certified and wrong. Of the certified rows, those that get their own label, and those that have none.
    right: int | None = None  # None if no row has a label
    unlabelled: int = 0


class Count(Frozen, frozen=True, kw_only=True):
    """The rows behind a `covered` or `rate` verdict, or behind one group of it."""

    group: str | None = None
    rows: int
    hits: int | None = None  # those given the property's class
    low: float | None = None  # bounds on the share, at the property's confidence
    high: float | None = None


class WaiverStatus(Frozen, frozen=True, kw_only=True):
    reason: str
    expires: datetime.date
    expired: bool


class PropertyResult(Frozen, frozen=True, kw_only=True):
    id: str
    kind: Kind
    verdict: Verdict
    gate: Gate
    evidence: Evidence
    text: str | None = None  # the requirement, in its author's words
    tags: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    claim: str  # what was checked
    line: int  # in the spec
    reason: str | None = None  # why it is unknown or vacuous, or the counts in words
    counterexample: Counterexample | None = None
    affected: Affected | None = None
    affected_rows: tuple[int, ...] = ()  # their numbers
    reach: Reach | None = None  # None if that is not known
    envelope: tuple[str, ...] = ()  # where the reach is "outside": the assumptions under which it is proved
    margin: float | None = None  # of a proved `class`: the score stays at least this far from the decision boundary
    open_regions: tuple[Where, ...] = ()  # of an `unknown`: boxes that hold whatever is still undecided
    robustness: Robustness | None = None
    counts: tuple[Count, ...] = ()
    on_holdout: bool = False  # whether the counts are of the held-out rows
    unlabelled_rows: int = 0  # in the region of a `rate` with a `label`, which cannot count them
    empty_groups: tuple[str, ...] = ()  # of a `rate` with `by`: those in which no row counts
    found_by_test: bool = False  # whether the counterexample is a test's, where the prover had none
    second_opinion: Literal["agrees", "undecided"] | None = None
    warnings: tuple[str, ...] = ()
    severity: Severity = "error"
    waiver: WaiverStatus | None = None
