"""summary.md: the audit for a pull request."""

from collections.abc import Iterator

from msgspec.structs import replace

from verishape.report.blocks import Block, bullets, heading, item, paragraph, strong, tidy
from verishape.report.markdown import comment
from verishape.report.requirements import requirements, waiver_term
from verishape.report.sections.counterexamples import inputs_in_words
from verishape.report.sections.opening import banner, opening
from verishape.report.sections.verdicts import overview
from verishape.result import Result

LONGEST_TITLE = 600


def summary_markdown(result: Result) -> str:
    return comment(_blocks(result))


def _blocks(result: Result) -> Iterator[Block]:
    gate, listed = banner(result), requirements(result)
    subject = f": {tidy(result.audit.title)[:LONGEST_TITLE]}" if result.audit and result.audit.title else ""
    yield replace(gate, title=gate.title + subject)
    yield from opening(result)
    if listed:
        yield heading("Requirements")
        yield overview(result)
    if examples := {each.entry.id: each.counterexample for each in listed if each.counterexample}:
        yield heading("Counterexamples")
        worded = {id: inputs_in_words(example) for id, example in examples.items()}
        yield bullets(item([strong(id), ": ", *first], *second) for id, (first, *second) in worded.items())
    if waivers := {each.entry.id: each.entry.waiver for each in listed if each.entry.waiver}:
        yield heading("Waivers")
        yield bullets([strong(id), f", {waiver_term(waiver)}: ", waiver.reason] for id, waiver in waivers.items())
    yield paragraph(
        f"Model {result.inputs.model[:12]}, spec {result.inputs.spec[:12]}. The evidence is in report.html."
    )
