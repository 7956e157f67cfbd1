"""What testing found for one property. A test that found nothing has proved nothing."""

from typing import Literal

from verishape.model.conditions import Frozen
from verishape.result.verdicts import Counterexample, Gate


class TestResult(Frozen, frozen=True, kw_only=True):
    __test__ = False  # not a class for pytest to collect

    id: str
    outcome: Literal["falsified", "not_falsified", "not_run"]
    gate: Gate
    counterexample: Counterexample | None = None
