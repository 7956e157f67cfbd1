"""The first screen: how the gate went, and what needs attention."""

from collections.abc import Iterator

from verishape.report.blocks import Banner, Block, Span, Tile, heading, paragraph, quiet, strong, table
from verishape.report.findings import VERDICT_TONES, Finding, attention, headline, synopsis, tally
from verishape.report.sections.performance import performance_at_a_glance
from verishape.result import Result

FINDINGS_SHOWN = 12


def banner(result: Result) -> Banner:
    title, tone = headline(result)
    tiles = [Tile(f"{count:,}", str(verdict), VERDICT_TONES[verdict]) for verdict, count in tally(result)]
    if result.coverage and (risks := len(result.coverage.open_risks)):
        tiles.append(
            Tile(f"{risks:,}", "risky gap" + "s" * (risks > 1), "bad" if result.coverage.fails_gate else "warn")
        )
    return Banner(title, synopsis(result), tone, tuple(tiles))


def opening(result: Result) -> Iterator[Block]:
    yield banner(result)
    yield from (paragraph(quiet(text)) for text in performance_at_a_glance(result))
    if not (findings := attention(result)):
        yield paragraph("Nothing needs attention.")
        return
    yield heading("Needs attention")
    yield findings_table(findings[:FINDINGS_SHOWN])
    if more := len(findings[FINDINGS_SHOWN:]):
        yield paragraph(quiet(f"And {more:,} more, each in its place below."))


def findings_table(findings: list[Finding]) -> Block:
    rows = [(Span(each.label, each.tone), strong(each.subject, link=each.anchor), each.text) for each in findings]
    return table(["", "", ""], rows)
