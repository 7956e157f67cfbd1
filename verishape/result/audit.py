"""What an audit records beyond verdicts, tests and gaps: its tables, and how well the model does on them."""

from typing import Literal

from verishape.frozen import Frozen
from verishape.model import Label
from verishape.result.verdicts import Verdict

TableRole = Literal["data", "holdout"]


class Estimate(Frozen, frozen=True, kw_only=True):
    """A measure with its two-sided confidence interval, if the rows give one."""

    value: float
    low: float | None = None
    high: float | None = None


class ClassPerformance(Frozen, frozen=True, kw_only=True):
    label: Label
    rows: int  # that have this label
    correct: int  # those of them that are given it
    given: tuple[int, ...] = ()  # of three or more classes: how many of them are given each
    recall: Estimate | None = None
    precision: Estimate | None = None


class ProbabilityBand(Frozen, frozen=True, kw_only=True):
    """The rows whose probability is at least `start`, and below the next band's or `end`."""

    start: float
    end: float
    rows: int
    predicted: float  # their mean probability
    observed: Estimate  # the share of them for which it came true


class Reliability(Frozen, frozen=True, kw_only=True):
    """How well the probabilities are calibrated: those of the second of two classes, or else of the class given."""

    brier: float  # the mean squared difference between probability and outcome
    bands: tuple[ProbabilityBand, ...]


class Performance(Frozen, frozen=True, kw_only=True):
    """A classifier's decisions against a table's labels."""

    confidence: float
    classes: tuple[ClassPerformance, ...]
    accuracy: Estimate
    balanced_accuracy: Estimate | None = None
    auc: Estimate | None = None  # of two classes
    reliability: Reliability | None = None  # if the model gives probabilities


class Residuals(Frozen, frozen=True, kw_only=True):
    """A regressor's predictions less a table's targets."""

    rows: int  # that have both
    mean: float
    mean_absolute: float
    root_mean_square: float
    largest: float  # in size
    r2: float | None = None  # the share of the targets' variance that the model explains


class Drift(Frozen, frozen=True, kw_only=True):
    """How differently one feature, or the model's output, is distributed in the holdout than in the data."""

    feature: str | None = None  # None for the score or, of three or more classes, the decision
    index: float  # the population stability index
    beyond_chance: bool
    new_values: int = 0  # held-out rows beyond the data's range, or with a category or missing value that it lacks


class HeldOutRate(Frozen, frozen=True, kw_only=True):
    """What a `rate` property's verdict would be on the held-out rows. They decide it only if it has a `confidence`."""

    id: str
    verdict: Verdict
    reason: str


class AuditedTable(Frozen, frozen=True, kw_only=True):
    role: TableRole
    name: str
    digest: str | None = None  # SHA-256 of its file
    values_digest: str | None = None  # if it has no file: SHA-256 of its values as the model sees them
    rows: int
    reading: tuple[str, ...] = ()  # how the file was read
    performance: Performance | None = None  # of a classifier, on the rows that have a label
    residuals: Residuals | None = None  # likewise of a regressor
    repeated_rows: int = 0  # of a holdout: those equal to a data row in every feature
    rates: tuple[HeldOutRate, ...] = ()  # of a holdout
    drift: tuple[Drift, ...] = ()  # of a holdout, the output's first and then the largest


class GivenFile(Frozen, frozen=True, kw_only=True):
    """A model or spec file whose bytes are not those that verishape saves for it."""

    role: Literal["model", "spec"]
    name: str
    digest: str  # SHA-256


class Audit(Frozen, frozen=True, kw_only=True):
    """The audit's title, its tables, and where its evidence lies."""

    title: str | None = None
    tables: tuple[AuditedTable, ...]
    rows_withheld: bool = False  # whether data rows, and inputs made from them, are left out of every file
    evidence_files: dict[str, tuple[str, ...]] = {}  # noqa: RUF012 (msgspec copies it); by the property's id

    def table(self, role: TableRole) -> AuditedTable | None:
        return next((table for table in self.tables if table.role == role), None)
