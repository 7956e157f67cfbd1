"""The first screen: how the gate went, and what needs attention."""

from collections.abc import Iterator

from verishape.report.attention import Alert, alerts
from verishape.report.blocks import Banner, Block, Phrase, Tile, heading, left_out, paragraph, quiet, strong, table
from verishape.report.gate import headline, synopsis, verdict_counts
from verishape.report.requirements import VERDICT_TONES
from verishape.report.sections.performance import performance_at_a_glance
from verishape.result import Result

ALERTS_SHOWN = 12


def banner(result: Result) -> Banner:
    title, tone = headline(result)
    tiles = [
        Tile(f"{count:,}", str(verdict), VERDICT_TONES[verdict]) for verdict, count in verdict_counts(result).items()
    ]
    if result.coverage and (risks := len(result.coverage.open_risks)):
        tiles.append(
            Tile(f"{risks:,}", "risky gap" + "s" * (risks > 1), "bad" if result.coverage.fails_gate else "warn")
        )
    return Banner(title, synopsis(result), tone, tuple(tiles))


def opening(result: Result) -> Iterator[Block]:
    yield banner(result)
    yield from (paragraph(quiet(text)) for text in performance_at_a_glance(result))
    if not (found := alerts(result)):
        yield paragraph("Nothing needs attention.")
        return
    yield heading("Needs attention")
    yield alert_table(found[:ALERTS_SHOWN])
    yield from left_out(len(found) - ALERTS_SHOWN)


def alert_table(found: list[Alert]) -> Block:
    rows = [(Phrase(each.label, each.tone), strong(each.subject, link=each.anchor), each.text) for each in found]
    return table(["", "", ""], rows)
