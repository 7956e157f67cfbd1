"""What a record says first: how the gate went, and what needs attention. Every format words it from here."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from verishape.geometry import where_text
from verishape.model import Label
from verishape.model.wording import counted, label_text
from verishape.report.blocks import TONES, Span, Tone
from verishape.result import Counterexample, PropertyResult, Result, Verdict
from verishape.result.audit import HeldOutRate
from verishape.result.coverage import Coverage, Gap, Support, Tail
from verishape.result.gate import FAILED, PASSED, UNDECIDED
from verishape.result.tests import TestResult
from verishape.result.verdicts import Evidence, Gate, WaiverStatus

LONGEST_REGION = 400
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
EVIDENCE: dict[Evidence, str] = {
    "certificate": "proof certificate",
    "solver": "solver, no certificate",
    "counterexample": "counterexample",
    "data": "counts in the data",
    "none": "none",
}
_HEADLINES: dict[int, tuple[str, Tone]] = {
    PASSED: ("Gate passed", "good"),
    FAILED: ("Gate failed", "bad"),
    UNDECIDED: ("Gate undecided", "warn"),
}
NOTHING_CHECKED = "The spec has no property, so nothing was checked."
SHOWN_GAPS = 3


@dataclass(frozen=True)
class Requirement:
    """Everything that the record holds on one property."""

    anchor: str
    entry: PropertyResult
    test: TestResult | None
    support: Support | None
    held_out: HeldOutRate | None = None

    @property
    def gate(self) -> Gate:
        """The worse of the verdict's and the test's."""
        return max(self.entry.gate, self.test.gate if self.test else "passed", key=list(GATE_TONES).index)

    @property
    def words(self) -> str:
        return self.entry.text or self.entry.claim

    @property
    def counterexample(self) -> Counterexample | None:
        """The prover's, or else the test's, unless it was left out with the data rows."""
        found = (self.entry.counterexample, self.test.counterexample if self.test else None)
        return next((example for example in found if example and example.points), None)

    @property
    def falsified_only_by_test(self) -> bool:
        return self.test is not None and self.test.outcome == "falsified" and self.entry.verdict != Verdict.REFUTED

    @property
    def qualifiers(self) -> list[str]:
        """Whatever changes the verdict's effect on the gate."""
        waiver, found = self.entry.waiver, ["falsified by a test"] * self.falsified_only_by_test
        if waiver and self.gate != "passed":
            return [*found, term(waiver)]
        return [*found, "advisory only"] if self.gate == "advisory" else found

    @property
    def standing(self) -> str:
        return ", ".join([self.entry.verdict, *self.qualifiers])

    @property
    def badge(self) -> Span:
        return Span(str(self.entry.verdict), VERDICT_TONES[self.entry.verdict])


@dataclass(frozen=True)
class Finding:
    tone: Tone
    label: str
    subject: str
    text: str
    anchor: str | None = None

    @property
    def is_verdict(self) -> bool:
        return self.label in list(Verdict)

    @property
    def is_about_data(self) -> bool:
        return self.label in ("no data", "data disagrees", "held-out rows", "risky gap")


def requirements(result: Result) -> list[Requirement]:
    tests = {test.id: test for test in result.tests or ()}
    support = {entry.id: entry for entry in result.coverage.support} if result.coverage else {}
    rates = {rate.id: rate for table in (result.audit.tables if result.audit else ()) for rate in table.rates}
    return [
        Requirement(f"requirement-{number}", entry, tests.get(entry.id), support.get(entry.id), rates.get(entry.id))
        for number, entry in enumerate(result.properties or (), 1)
    ]


def gates(result: Result) -> dict[str, Gate]:
    """Each check that the gate rests on, by name."""
    found = {requirement.entry.id: requirement.gate for requirement in requirements(result)}
    if result.coverage and result.coverage.gated:
        found[gaps_check(result)] = "failed" if result.coverage.fails_gate else "passed"
    return found


def gaps_check(result: Result) -> str:
    """A name for the spec's rule on risky gaps that no property has."""
    taken, name = {*result.skipped, *(entry.id for entry in result.properties or ())}, "risky-gaps"
    while name in taken:
        name += "'"
    return name


def headline(result: Result) -> tuple[str, Tone]:
    title, tone = _HEADLINES[result.exit_status]
    found = {entry.gate for entry in result.properties or ()} | {test.gate for test in result.tests or ()}
    excused = not found.isdisjoint(("waived", "advisory"))
    return (f"{title}, with exceptions", "warn") if result.passed and (excused or result.skipped) else (title, tone)


def tally(result: Result) -> list[tuple[Verdict, int]]:
    counts = Counter(entry.verdict for entry in result.properties or ())
    return [(verdict, counts[verdict]) for verdict in Verdict if counts[verdict]]


def synopsis(result: Result) -> str:
    """The outcome in a sentence or two."""
    sentences = [NOTHING_CHECKED] if result.properties == () else []
    if result.properties:
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in tally(result))
        sentences.append(f"{counted(len(result.properties), 'requirement')} checked: {counts}.")
        excused = Counter(entry.gate for entry in result.properties)
        sentences += [
            f"{excused[gate]:,} {_is(excused[gate])} {gate}." for gate in ("waived", "advisory") if excused[gate]
        ]
    elif result.tests:
        falsified = sum(test.outcome == "falsified" for test in result.tests)
        sentences.append(f"Tests falsified {falsified:,} of {counted(len(result.tests), 'requirement')}.")
    if result.skipped:
        sentences.append(f"{len(result.skipped):,} more {_is(len(result.skipped))} not checked.")
    if result.coverage and result.coverage.fails_gate:
        sentences.append(
            f"The data has {counted(len(result.coverage.open_risks), 'risky gap')}, which the spec forbids."
        )
    return " ".join(sentences)


def _is(count: int) -> str:
    return "is" if count == 1 else "are"


def attention(result: Result) -> list[Finding]:
    """Most pressing first."""
    listed = requirements(result)
    found = [_of_verdict(requirement) for requirement in listed if requirement.gate != "passed"]
    if result.properties == ():
        found.append(Finding("warn", "not checked", "Spec", NOTHING_CHECKED))
    if result.skipped:
        found.append(Finding("warn", "not checked", ", ".join(result.skipped), "Left out of this run.", "limits"))
    found += [finding for requirement in listed for finding in _of_backing(requirement)]
    found += _of_coverage(result.coverage) if result.coverage else []
    found += [Finding("warn", "caution", "Scope", sentence(text), "limits") for text in result.warnings]
    return sorted(found, key=lambda finding: TONES.index(finding.tone))


def _of_verdict(requirement: Requirement) -> Finding:
    entry = requirement.entry
    remarks = [sentence(part) for part in (*requirement.qualifiers, entry.reason) if part]
    text = " ".join([requirement.words.strip().removesuffix(".") + ".", *remarks])
    return Finding(GATE_TONES[requirement.gate], str(entry.verdict), entry.id, text, requirement.anchor)


def _of_backing(requirement: Requirement) -> Iterator[Finding]:
    entry, support, anchor = requirement.entry, requirement.support, requirement.anchor
    if support and support.flag == "proved, but no data":
        yield Finding("warn", "no data", entry.id, "Proved of the model, but no data row lies in its region.", anchor)
    elif support and support.flag:
        rows = f"{support.contradicting:,} of the {counted(support.rows, 'row')} in its region contradict it"
        detail = rows if support.contradicting else support.note or "the labels disagree"
        yield Finding("warn", "data disagrees", entry.id, sentence(f"Proved of the model, but {detail}"), anchor)
    if (rate := requirement.held_out) and entry.verdict.passes and not rate.verdict.passes:
        text = sentence(f"Met on the data, but {rate.verdict} on the held-out rows: {rate.reason}")
        yield Finding("warn", "held-out rows", entry.id, text, anchor)
    for text in entry.warnings:
        yield Finding("warn", "caution", entry.id, sentence(text), anchor)
    if entry.verdict.passes and entry.evidence == "solver":
        text = "Its proof rests on the solver: verishape check cannot re-check it."
        yield Finding("neutral", "no certificate", entry.id, text, anchor)
    if entry.verdict.passes and entry.waiver:
        yield Finding("neutral", "unused waiver", entry.id, "It holds, so its waiver can be removed.", anchor)


def _of_coverage(coverage: Coverage) -> Iterator[Finding]:
    tone: Tone = "bad" if coverage.fails_gate else "warn"
    risks = [(number, gap) for number, gap in enumerate(coverage.gaps, 1) if gap.risky and gap.accepted is None]
    for number, gap in risks[:SHOWN_GAPS]:
        yield Finding(tone, "risky gap", f"Gap {number}", gap_text(gap), "coverage")
    if more := len(risks[SHOWN_GAPS:]):
        yield Finding(tone, "risky gap", "Gaps", f"{more:,} more {_is(more)} risky and not accepted.", "coverage")


def class_text(label: Label) -> str:
    """A class beside a figure, which a bare number would run into."""
    return label_text(label) if isinstance(label, str) else f"class {label_text(label)}"


def term(waiver: WaiverStatus) -> str:
    return f"{'waiver expired on' if waiver.expired else 'waived until'} {waiver.expires}"


def gap_text(gap: Gap) -> str:
    there = f"the model gives {gap.behaviour}" if len(gap.decisions) == 1 else gap.behaviour
    return f"No data row has {region_text(gap)}; {there}."


def sentence(text: str) -> str:
    """One of verishape's own phrases, with a capital and a full stop."""
    text = text.strip()
    first = text.split(" ", 1)[0]  # a word with digits or underscores is one of the user's names
    return (text[:1].upper() + text[1:] if first.isalpha() else text) + "." * (not text.endswith((".", "!", "?")))


def region_text(region: Gap | Tail) -> str:
    """The record's own text, which can be pasted into a spec, unless lists of categories make it too long to read."""
    return region.text if len(region.text) <= LONGEST_REGION else where_text(region.where)
