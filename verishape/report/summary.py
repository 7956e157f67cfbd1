"""summary.md: the audit for a pull request."""

from collections.abc import Iterator

from verishape.report import markdown
from verishape.report.blocks import Line, tidy
from verishape.report.failures import counterexample_line
from verishape.report.findings import attention, headline, requirements, synopsis, term
from verishape.report.markdown import escaped
from verishape.report.sections.performance import performance_at_a_glance
from verishape.report.sections.requirements import overview
from verishape.result import Result

MAX_BYTES = 60_000  # a GitHub comment holds 65,536 characters
LIST_LIMITS = (200, 50, 10, 3, 1)
LONGEST_TEXT = 600
_MARKS = {"good": "\u2705", "warn": "\u26a0\ufe0f", "bad": "\u274c"}


def summary_markdown(result: Result) -> str:
    for limit in LIST_LIMITS:
        text = "\n\n".join(_parts(result, limit)) + "\n"
        if len(text.encode()) <= MAX_BYTES:
            break
    return text


def _parts(result: Result, limit: int) -> Iterator[str]:
    title, tone = headline(result)
    subject = result.audit.title if result.audit else None
    yield f"## {_MARKS[tone]} {title}" + (f": {_text(subject)}" if subject else "")
    yield " ".join([synopsis(result), *map(_text, performance_at_a_glance(result))])
    if findings := attention(result):
        yield "### Needs attention"
        yield from _list([f"**{_text(f.subject)}** ({f.label}): {_text(f.text)}" for f in findings], limit)
    if result.properties:
        yield "### Requirements"
        listing = overview(result)
        rows = [[_words(cell) for cell in row] for row in listing.rows[:limit]]
        yield markdown.table([column.title for column in listing.columns], rows)
        yield from _left_out(len(listing.rows), limit)
    if examples := {each.entry.id: each.counterexample for each in requirements(result) if each.counterexample}:
        yield "### Counterexamples"
        lines = [f"**{_text(name)}**: {escaped(tidy(counterexample_line(each)))}" for name, each in examples.items()]
        yield from _list(lines, limit)
    if waivers := {each.entry.id: each.entry.waiver for each in requirements(result) if each.entry.waiver}:
        yield "### Waivers"
        yield from _list(
            [f"**{_text(name)}**, {term(each)}: {_text(each.reason)}" for name, each in waivers.items()], limit
        )
    yield f"Model `{result.inputs.model[:12]}`, spec `{result.inputs.spec[:12]}`. The evidence is in `report.html`."


def _text(text: str) -> str:
    return escaped(text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}\u2026")


def _words(spans: Line) -> str:
    bold = ("strong", "bad", "warn")
    return " ".join(
        f"**{_text(span.text)}**" if span.style in bold else _text(span.text) for span in spans if span.text.strip()
    )


def _list(items: list[str], limit: int) -> Iterator[str]:
    yield "\n".join(f"- {item}" for item in items[:limit])
    yield from _left_out(len(items), limit)


def _left_out(count: int, limit: int) -> Iterator[str]:
    if count > limit:
        yield f"And {count - limit:,} more."
