"""The first screen: how the gate went, what failed and for whom, what to do next, and what else needs attention."""

from collections.abc import Iterator, Sequence

from verishape.report.advice import concerned, next_step
from verishape.report.attention import Alert, alerts
from verishape.report.blocks import (
    Banner,
    Block,
    Phrase,
    Tile,
    Words,
    heading,
    left_out,
    paragraph,
    quiet,
    sentence,
    strong,
    table,
)
from verishape.report.gate import headline, synopsis, verdict_counts
from verishape.report.requirements import GATE_TONES, VERDICT_TONES, Requirement, requirements
from verishape.report.sections.performance import performance_at_a_glance
from verishape.result import Result

FAILURES_SHOWN, ALERTS_SHOWN = 12, 8


def banner(result: Result) -> Banner:
    title, tone = headline(result)
    counts = verdict_counts(result).items()
    tiles = [Tile(f"{count:,}", str(verdict), VERDICT_TONES[verdict]) for verdict, count in counts]
    if result.coverage and (risks := sum(gaps[0].is_open for _, gaps in result.coverage.by_finding())):
        noun = "findings of risky gaps" if risks > 1 else "finding of risky gaps"
        tiles.append(Tile(f"{risks:,}", noun, "bad" if result.coverage.fails_gate else "warn"))
    return Banner(title, synopsis(result), tone, tuple(tiles))


def opening(result: Result) -> Iterator[Block]:
    """What follows the banner."""
    yield from (paragraph(quiet(text)) for text in performance_at_a_glance(result))
    failing = [each for each in requirements(result) if each.gate != "passed"]
    failing.sort(key=lambda each: list(GATE_TONES).index(each.gate), reverse=True)
    if failing:
        yield heading("What does not hold")
        yield table(["", "Requirement", "For whom", "What to do next"], map(_failure, failing[:FAILURES_SHOWN]))
        yield from left_out(len(failing) - FAILURES_SHOWN)
    found = alerts(result)
    yield from alert_blocks(found) if found or failing else [paragraph("Nothing needs attention.")]


def alert_blocks(found: Sequence[Alert]) -> Iterator[Block]:
    if found:
        rows: list[list[Words]] = [
            [Phrase(each.label, each.tone), strong(each.subject, link=each.anchor), [each.text, _aside(each.advice)]]
            for each in found[:ALERTS_SHOWN]
        ]
        yield from (heading("Needs attention"), table(["", "", ""], rows), *left_out(len(found) - ALERTS_SHOWN))


def _aside(text: str) -> Phrase:
    return quiet(f" {text}" if text else "")


def _failure(requirement: Requirement) -> list[Words]:
    entry = requirement.entry
    qualifiers = [strong(f" {sentence(qualifier)}") for qualifier in requirement.qualifiers]
    return [
        Phrase(str(entry.verdict), GATE_TONES[requirement.gate]),
        [strong(entry.id, link=requirement.anchor), f": {requirement.words}", *qualifiers],
        concerned(requirement),
        next_step(requirement),
    ]
