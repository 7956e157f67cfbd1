"""A result by requirement: each property's verdict, joined with its test, its data support and its held-out rate."""

from collections.abc import Mapping
from dataclasses import dataclass

from verishape.report.blocks import Phrase, Tone
from verishape.result import Counterexample, PropertyResult, Result, Verdict
from verishape.result.audit import HeldOutRate
from verishape.result.coverage import Support
from verishape.result.tests import TestResult
from verishape.result.verdicts import Gate, WaiverStatus

VERDICT_TONES: dict[Verdict, Tone] = {
    Verdict.PROVED: "good",
    Verdict.MET: "good",
    Verdict.REFUTED: "bad",
    Verdict.UNKNOWN: "warn",
    Verdict.VACUOUS: "warn",
}
GATE_TONES: dict[Gate, Tone] = {  # from best to worst
    "passed": "good",
    "waived": "warn",
    "advisory": "warn",
    "undecided": "warn",
    "failed": "bad",
}


@dataclass(frozen=True)
class Requirement:
    """Everything that the record holds on one property."""

    anchor: str
    entry: PropertyResult
    test: TestResult | None
    support: Support | None
    held_out: HeldOutRate | None
    evidence_files: tuple[str, ...]  # in an audit's folder

    @property
    def gate(self) -> Gate:
        """The worse of the verdict's and the test's."""
        return max(self.entry.gate, self.test.gate if self.test else "passed", key=list(GATE_TONES).index)

    @property
    def words(self) -> str:
        return (self.entry.text or self.entry.claim).strip()

    @property
    def counterexample(self) -> Counterexample | None:
        """The prover's, or else the test's, unless it was left out with the data rows."""
        found = (self.entry.counterexample, self.test.counterexample if self.test else None)
        return next((example for example in found if example and example.points), None)

    @property
    def qualifiers(self) -> list[str]:
        """Whatever changes the verdict's effect on the gate."""
        falsified = self.test is not None and self.test.outcome == "falsified"
        found = ["falsified by a test"] if falsified and self.entry.verdict != Verdict.REFUTED else []
        if self.entry.waiver and self.gate != "passed":
            return [*found, waiver_term(self.entry.waiver)]
        return [*found, "advisory only"] if self.gate == "advisory" else found


def requirements(result: Result) -> list[Requirement]:
    counted = {entry.id for entry in result if entry.counts}  # these have no inputs to test
    tests = {test.id: test for test in result.tests or () if test.id not in counted or test.gate != "passed"}
    support = {entry.id: entry for entry in result.coverage.support} if result.coverage else {}
    rates = {rate.id: rate for table in (result.audit.tables if result.audit else ()) for rate in table.rates}
    files = result.audit.evidence_files if result.audit else {}
    joined = []
    for number, entry in enumerate(result, 1):
        parts = tests.get(entry.id), support.get(entry.id), rates.get(entry.id), files.get(entry.id, ())
        joined.append(Requirement(f"requirement-{number}", entry, *parts))
    return joined


def tags_text(tags: Mapping[str, str]) -> str:
    return "; ".join(f"{name}: {text}" for name, text in tags.items())


def badge(verdict: Verdict) -> Phrase:
    return Phrase(str(verdict), VERDICT_TONES[verdict])


def waiver_term(waiver: WaiverStatus) -> str:
    return f"{'waiver expired on' if waiver.expired else 'waived until'} {waiver.expires}"
