"""A result of any command, as a terminal, a failed assertion and a notebook show it."""

from collections.abc import Iterator

from verishape.report.advice import pointer_to_repair
from verishape.report.attention import alerts
from verishape.report.blocks import Block, Cards, Phrase, left_out, paragraph
from verishape.report.gate import gate_checks
from verishape.report.requirements import requirements
from verishape.report.sections.coverage import coverage_blocks
from verishape.report.sections.diff import diff_blocks
from verishape.report.sections.opening import alert_blocks, banner
from verishape.report.sections.tests import test_card, tests_banner
from verishape.report.sections.verdicts import full_cards, overview, short_cards
from verishape.report.text import Paint, plain, text_of
from verishape.result import Result

ALERTS_SHOWN = 8
_BLOCKING = ("failed", "undecided")


def result_text(result: Result, paint: Paint = plain) -> str:
    return text_of(result_blocks(result), paint)


def result_blocks(result: Result, *, full: bool = False) -> Iterator[Block]:
    """The outcome comes last, where a terminal leaves it in sight. `full` cuts none of the coverage's lists."""
    warnings = [paragraph(Phrase("warning", "warn"), f": {warning}") for warning in result.warnings]
    if result.properties is not None:
        about_data = [alert for alert in alerts(result) if alert.is_about_data]  # of which the cards say nothing
        yield short_cards(requirements(result))
        yield from warnings
        for alert in about_data[:ALERTS_SHOWN]:
            yield paragraph(Phrase(alert.label, alert.tone), f": {alert.subject}: {alert.text}")
        yield from (*left_out(len(about_data) - ALERTS_SHOWN), *pointer_to_repair(result), banner(result))
    elif result.tests is not None:
        yield Cards(tuple(map(test_card, result.tests)))
        yield from warnings
        yield tests_banner(result.tests, result.passed)
    elif result.coverage:
        yield from (*coverage_blocks(result.coverage, full=full), *warnings)
    elif result.diff:
        yield from (*diff_blocks(result.diff, result.inputs.model), *warnings)


def notebook_blocks(result: Result) -> Iterator[Block]:
    """Verdicts as a table, with a card for each that does not pass. Other results are as in a terminal."""
    if not result.properties:
        yield from result_blocks(result)
        return
    yield from (banner(result), overview(result))
    yield full_cards(result, [each for each in requirements(result) if each.gate != "passed"], {})
    yield from alert_blocks(alerts(result))


def failure_text(result: Result) -> str:
    """Only what keeps the gate from passing."""
    if result.properties is None and result.tests is None:
        return result_text(result)
    failing = [each for each in requirements(result) if each.gate in _BLOCKING]
    tests = [test for test in result.tests or () if test.gate in _BLOCKING and test.id not in result]
    others = [
        line for check in gate_checks(result) if check.gate in _BLOCKING and not check.entry for line in check.lines
    ]
    return text_of([short_cards(failing), Cards(tuple(map(test_card, tests))), *map(paragraph, others)])
