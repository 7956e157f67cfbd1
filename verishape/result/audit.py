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
    recall: Estimate | None = None
    precision: Estimate | None = None


class Performance(Frozen, frozen=True, kw_only=True):
    """The model's decisions against a table's labels."""

    confidence: float
    classes: tuple[ClassPerformance, ClassPerformance]
    accuracy: Estimate
    balanced_accuracy: Estimate | None = None
    auc: Estimate | None = None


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
    performance: Performance | None = None  # if it has labels
    repeated_rows: int = 0  # of a holdout: those equal to a data row in every feature
    rates: tuple[HeldOutRate, ...] = ()  # of a holdout


class GivenFile(Frozen, frozen=True, kw_only=True):
    """A model or spec file whose bytes are not those that verishape saves for it."""

    role: Literal["model", "spec"]
    name: str
    digest: str  # SHA-256


class Audit(Frozen, frozen=True, kw_only=True):
    """The audit's title and tables."""

    title: str | None = None
    tables: tuple[AuditedTable, ...]
    rows_withheld: bool = False  # whether data rows, and inputs made from them, are left out of every file
