"""What testing found for one property. A test that found nothing has proved nothing."""

from typing import Literal

from verishape.frozen import Frozen
from verishape.geometry import Point
from verishape.model import Label
from verishape.result.verdicts import Counterexample, Gate, WaiverStatus
from verishape.spec.schema import Kind

TestOutcome = Literal["falsified", "not_falsified", "not_run"]


class Given(Frozen, frozen=True, kw_only=True):
    label: Label
    inputs: int


class WithoutData(Frozen, frozen=True, kw_only=True):
    """The test inputs that fell where there is no data. Each counts under the first of three heads that fits."""

    inputs: int
    beyond_range: int  # a value, category or missing value that no row has or brackets
    in_gaps: int  # in one of the coverage's gaps
    far_from_rows: int  # further from every row than 99% of the rows are from their nearest
    given: tuple[Given, ...]  # how many of them got each class
    counterexample: bool = False  # whether a point of the counterexample is among them


class Disagreement(Frozen, frozen=True, kw_only=True):
    """Test inputs to which the callable under test gives another class than the model does. It fails the gate."""

    inputs: int
    point: Point  # one of them, shrunk
    model: Label
    copy: Label


class TestResult(Frozen, frozen=True, kw_only=True):
    __test__ = False  # not a class for pytest to collect

    id: str
    outcome: TestOutcome
    gate: Gate  # "passed" for `not_run` too: only a falsification or a disagreement fails a test
    kind: Kind | None = None
    claim: str | None = None
    tags: dict[str, str] = {}  # noqa: RUF012 (msgspec copies it)
    reason: str | None = None  # why it was not run, or a remark on the outcome
    inputs: int = 0  # distinct inputs given to `predict`
    seed: int | None = None
    tested: str | None = None  # the callable's name; None for the model's own `predict`
    counterexample: Counterexample | None = None  # its predictions are those of whatever was tested
    without_data: WithoutData | None = None  # None if there was no data to compare with
    disagreement: Disagreement | None = None
    waiver: WaiverStatus | None = None
