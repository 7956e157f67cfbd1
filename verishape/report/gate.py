"""How the gate went: in a headline, in a sentence, and check by check for the formats that CI systems read."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from verishape.model.wording import counted
from verishape.report.blocks import Tone, tidy
from verishape.report.requirements import requirements
from verishape.report.sections.coverage import gap_sentence
from verishape.report.sections.verdicts import verdict_details
from verishape.report.text import lines_of
from verishape.result import PropertyResult, Result, Verdict
from verishape.result.coverage import SHOWN
from verishape.result.gate import FAILED, PASSED, UNDECIDED
from verishape.result.verdicts import Gate

NOTHING_CHECKED = "The spec has no property, so nothing was checked."
_HEADLINES: dict[int, tuple[str, Tone]] = {
    PASSED: ("Gate passed", "good"),
    FAILED: ("Gate failed", "bad"),
    UNDECIDED: ("Gate undecided", "warn"),
}


class GateCheck(NamedTuple):
    """One thing that the gate rests on: a requirement, the rule on risky gaps, or that the spec asks for anything."""

    name: str
    gate: Gate
    outcome: str
    demand: str
    lines: list[str]  # why it does not pass; the first says enough for a place that shows no more
    entry: PropertyResult | None = None


def gate_checks(result: Result) -> Iterator[GateCheck]:
    for each in requirements(result):
        entry = each.entry
        head = tidy(f"{entry.id} is {', '.join([entry.verdict, *each.qualifiers])}: {each.words}")
        lines = [head, *lines_of([verdict_details(each)])]
        yield GateCheck(entry.id, each.gate, str(entry.verdict), each.words, lines, entry)
    if result.properties == ():
        yield GateCheck("spec", "undecided", "not checked", "The spec has a property.", [NOTHING_CHECKED])
    if (coverage := result.coverage) and coverage.gated:
        name, risks = "risky-gaps", coverage.open_risks
        while name in result or name in result.skipped:
            name += "'"
        lines = [f"Risky gaps that the spec does not accept: {len(risks):,}."]
        lines += [tidy(gap_sentence(gap)) for gap in risks[:SHOWN]]
        gate: Gate = "failed" if coverage.fails_gate else "passed"
        yield GateCheck(name, gate, "risky gap", "Every risky gap in the data is accepted in the spec.", lines)


def headline(result: Result) -> tuple[str, Tone]:
    title, tone = _HEADLINES[result.exit_status]
    found = {entry.gate for entry in result} | {test.gate for test in result.tests or ()}
    excused = not found.isdisjoint(("waived", "advisory"))
    return (f"{title}, with exceptions", "warn") if result.passed and (excused or result.skipped) else (title, tone)


def verdict_counts(result: Result) -> dict[Verdict, int]:
    """From the best verdict to the worst."""
    counts = Counter(entry.verdict for entry in result)
    return {verdict: counts[verdict] for verdict in Verdict if counts[verdict]}


def synopsis(result: Result) -> str:
    """The outcome in a sentence or two."""
    if not result.properties:
        return NOTHING_CHECKED
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in verdict_counts(result).items())
    sentences = [f"{counted(len(result.properties), 'requirement')} checked: {counts}."]
    gates = Counter(entry.gate for entry in result)
    sentences += [f"{gates[gate]:,} {is_or_are(gates[gate])} {gate}." for gate in ("waived", "advisory") if gates[gate]]
    if result.skipped:
        sentences.append(f"{len(result.skipped):,} more {is_or_are(len(result.skipped))} not checked.")
    if count := result.inputs.assumptions:
        lines = "assumption" if count == 1 else f"{count:,} assumptions"
        sentences.append(f"A proof covers less than the domain: only the inputs that meet the spec's {lines}.")
    if result.coverage and result.coverage.fails_gate:
        risks = counted(len(result.coverage.open_risks), "risky gap")
        sentences.append(f"The data has {risks}, which the spec forbids.")
    return " ".join(sentences)


def is_or_are(count: int) -> str:
    return "is" if count == 1 else "are"
