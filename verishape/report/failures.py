"""Why a check does not pass, in plain lines, for the formats that CI systems read."""

from collections.abc import Iterator

from verishape.model.wording import label_text, printable
from verishape.report.findings import Requirement, gap_text, sentence
from verishape.report.sections.counterexamples import point_text
from verishape.report.text import counterexample_text
from verishape.result import Counterexample
from verishape.result.coverage import SHOWN, Coverage


def requirement_lines(requirement: Requirement) -> list[str]:
    """The first says enough for a place that shows no more."""
    entry = requirement.entry
    lines = [f"{entry.id} is {requirement.standing}: {requirement.words}"]
    lines += [f"Claim: {entry.claim}"] if entry.text else []
    lines += [sentence(entry.reason)] if entry.reason else []
    if example := requirement.counterexample:
        lines += counterexample_text(example).splitlines()
    lines += [f"Waiver: {entry.waiver.reason}"] if entry.waiver else []
    return [printable(" ".join(line.split())) for line in lines]


def gap_lines(coverage: Coverage) -> list[str]:
    risks = coverage.open_risks
    head = f"Risky gaps that the spec does not accept: {len(risks):,}."
    return [head, *(printable(gap_text(gap)) for gap in risks[:SHOWN])]


def counterexample_line(example: Counterexample) -> str:
    first, last = example.points[0], example.points[-1]
    outcomes = list(_outcomes(example)) or [""]
    changed = {name: value for name, value in last.items() if value != first[name]}
    second = f"; with {point_text(changed)} it{outcomes[-1] or ' fails'}" if changed else ""
    return f"{point_text(first)}{outcomes[0]}{second}."


def _outcomes(example: Counterexample) -> Iterator[str]:
    for label, score in zip(example.predictions, example.scores or (None, None), strict=False):
        yield f" gets {label_text(label)}" + ("" if score is None else f" (score {score:.6g})")
