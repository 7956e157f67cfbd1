"""A result as a notebook shows it."""

from collections.abc import Iterator

from msgspec.structs import replace

from verishape.report.blocks import (
    Banner,
    Block,
    Card,
    Cards,
    Command,
    Span,
    facts,
    heading,
    line,
    shortened,
    strong,
)
from verishape.report.diff_text import HEADLINES, diff_text
from verishape.report.findings import GATE_TONES, VERDICT_TONES, attention, requirements
from verishape.report.html import fragment
from verishape.report.sections.counterexamples import counterexample_blocks
from verishape.report.sections.gaps import gap_blocks, margin_blocks
from verishape.report.sections.opening import banner, findings_table
from verishape.report.sections.requirements import cards, overview, support_parts, test_parts
from verishape.result import Result
from verishape.result.tests import TestResult

LIST_LIMIT = 50


def result_html(result: Result) -> str:
    return fragment(shortened(_blocks(result), LIST_LIMIT))


def _blocks(result: Result) -> Iterator[Block]:
    if result.diff:
        yield Command(diff_text(result))
        return
    if result.diff:
        verdict = result.diff.verdict
        yield Banner(HEADLINES[verdict], "", VERDICT_TONES[verdict], ())
        yield from [Command(details)] if (details := diff_text(result).partition("\n")[2].strip()) else []
        return
    yield _banner(result)
    if result.properties:
        yield overview(result)
        yield cards(result, [each for each in requirements(result) if each.gate != "passed"], {})
    elif result.tests:
        yield Cards(tuple(map(_test_card, result.tests)))
    if findings := [finding for finding in attention(result) if not finding.is_verdict]:
        yield heading("Needs attention")
        yield findings_table(findings)
    if (coverage := result.coverage) and result.audit is None:  # an audit has them in its report
        if coverage.support and not result.properties:
            yield heading("The data behind each requirement")
            yield facts((entry.id, support_parts(entry, coverage.classes)) for entry in coverage.support)
        yield from gap_blocks(coverage)
        yield from margin_blocks(coverage)


def _banner(result: Result) -> Banner:
    """Tests or gaps alone prove nothing, so they earn no green."""
    whole = banner(result)
    if result.properties is not None or not result.passed:
        return whole
    return replace(whole, title="Tests" if result.tests is not None else "Coverage", tone="neutral")


def _test_card(test: TestResult) -> Card:
    outcome = Span(test.outcome.replace("_", " "), "bad" if test.outcome == "falsified" else "neutral")
    example = counterexample_blocks(test.counterexample, test.claim or "", {}) if test.counterexample else ()
    claim = [test.claim] if test.claim else []
    details = facts([("Formal claim", claim), ("Test", test_parts(test)), ("Counterexample", example)])
    tone = "neutral" if test.gate == "passed" else GATE_TONES[test.gate]
    return Card(test.id, line([strong(test.id), " ", outcome]), tone, (details,))
