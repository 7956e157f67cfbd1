"""What deciding a property gives, before it is recorded."""

from dataclasses import dataclass, field
from typing import Any

from verishape.checker.certificates import Certificate
from verishape.result.verdicts import Evidence, Verdict


@dataclass
class Finding:
    verdict: Verdict
    evidence: Evidence = "none"
    details: dict[str, Any] = field(default_factory=dict)  # fields of `PropertyResult`
    certificate: Certificate | None = None
    row_outcomes: dict[int, Any] = field(default_factory=dict)  # of a `robust` property, by position in the data
    queries: list[str] = field(default_factory=list)  # as SMT-LIB
    fault: Exception | None = None
    seconds: float = 0.0
    setup_seconds: float = 0.0

    @classmethod
    def unknown(cls, reason: str, **details: Any) -> "Finding":
        return cls(Verdict.UNKNOWN, "none", {"reason": reason} | details)
