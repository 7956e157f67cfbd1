"""From verdicts to the decision of a CI gate."""

import datetime
from collections.abc import Iterable

from verishape.result.verdicts import Gate, Verdict, WaiverStatus
from verishape.spec import Property

PASSED, FAILED, UNDECIDED = 0, 1, 3


def waiver_status(prop: Property, today: datetime.date | None = None) -> WaiverStatus | None:
    if prop.waiver is None:
        return None
    expires = prop.waiver.expires
    return WaiverStatus(reason=prop.waiver.reason, expires=expires, expired=expires < (today or datetime.date.today()))


def gate_of(prop: Property, verdict: Verdict, today: datetime.date | None = None) -> Gate:
    if verdict.passes:
        return "passed"
    if waiver := waiver_status(prop, today):
        return "failed" if waiver.expired else "waived"
    if prop.severity == "warning":
        return "advisory"
    return "failed" if verdict == Verdict.REFUTED else "undecided"


def exit_status(gates: Iterable[Gate]) -> int:
    found = set(gates)
    return FAILED if "failed" in found else UNDECIDED if "undecided" in found else PASSED
