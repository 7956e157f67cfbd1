"""The first screen: how the gate went, and what needs attention."""

from verishape.report.blocks import Banner, Block, Span, Tile, heading, paragraph, quiet, strong, table
from verishape.report.findings import VERDICT_TONES, Finding, attention, headline, synopsis, tally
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


def opening(result: Result) -> list[Block]:
    findings = attention(result)
    if not findings:
        return [banner(result), paragraph("Nothing needs attention.")]
    blocks: list[Block] = [banner(result), heading("Needs attention"), findings_table(findings[:FINDINGS_SHOWN])]
    if more := len(findings[FINDINGS_SHOWN:]):
        blocks.append(paragraph(quiet(f"And {more:,} more, each in its place below.")))
    return blocks


def findings_table(findings: list[Finding]) -> Block:
    rows = [(Span(each.label, each.tone), strong(each.subject, link=each.anchor), each.text) for each in findings]
    return table(["", "", ""], rows)
