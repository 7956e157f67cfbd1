"""The tables and keys of a spec file."""

import datetime
from typing import Annotated, Literal

import msgspec

from verishape.frozen import Frozen
from verishape.model import Label

Kind = Literal["class", "score", "monotone", "invariant", "robust", "covered", "rate"]
Severity = Literal["error", "warning"]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
NonBlank = Annotated[str, msgspec.Meta(pattern=r"\S")]

Size = Annotated[float, msgspec.Meta(ge=0)]
Labels = Label | tuple[Label, ...]
COMMON_KEYS = ("id", "kind", "text", "where", "unless", "severity", "timeout", "waiver", "tags")
DATA_KINDS = ("robust", "covered", "rate")  # these are judged on a table's rows


class Limits(Frozen, frozen=True, kw_only=True):
    """One feature's entry in `[domain]`."""

    min: float | None = None
    max: float | None = None
    integer: bool = False
    missing: bool = False
    unit: str | None = None
    order: tuple[Label, ...] | None = None
    values: tuple[Label, ...] | None = None
    float32: bool = False  # the target holds it in single precision; proofs still cover every double


class Waiver(Frozen, frozen=True, kw_only=True):
    reason: NonBlank
    expires: datetime.date  # the last day on which it holds


class Property(Frozen, frozen=True, kw_only=True):
    """One `[[property]]` of a spec, with the keys of the file as arguments."""

    id: NonBlank
    kind: Kind
    text: str | None = None
    where: str | None = None
    unless: tuple[str, ...] = ()
    tags: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    predict: Labels | None = None
    never: Labels | None = None
    min: float | None = None
    max: float | None = None
    of: Label | None = None
    feature: str | None = None
    toward: Label | None = None
    order: tuple[Label, ...] = ()
    on: Literal["decision", "score", "probability"] = "decision"  # with `tolerance` or `band`, that means "score"
    tolerance: Size | None = None
    band: tuple[float, float] | None = None
    features: tuple[str, ...] = ()
    within: dict[str, Size] = {}  # noqa: RUF012 (no shares: proofs rely on a pair being near in either order)
    radius: dict[str, Size | str] = {}  # noqa: RUF012 (a text is a share, such as "5%")
    min_share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    min_rows: Annotated[int, msgspec.Meta(ge=1)] = 1
    label: Label | None = None
    confidence: Annotated[float, msgspec.Meta(gt=0, lt=1)] | None = None
    by: str | tuple[str, ...] | None = None
    bands: dict[str, tuple[float, ...]] = {}  # noqa: RUF012 (for a number in `by`, where each group but the first starts)
    min_ratio: Share | None = None
    severity: Severity = "error"
    timeout: Annotated[float, msgspec.Meta(gt=0)] | None = None
    waiver: Waiver | None = None


class AcceptedGap(Frozen, frozen=True, kw_only=True):
    where: str
    reason: NonBlank


class CoverageRules(Frozen, frozen=True, kw_only=True):
    fail_on_risky_gaps: bool = False
    accept: tuple[AcceptedGap, ...] = ()


class Document(Frozen, frozen=True, kw_only=True):
    version: int = 1
    title: str | None = None
    assume: tuple[str, ...] = ()
    define: dict[str, str] = {}  # noqa: RUF012
    domain: dict[str, Limits] = {}  # noqa: RUF012
    properties: tuple[Property, ...] = msgspec.field(default=(), name="property")
    coverage: CoverageRules = CoverageRules()
