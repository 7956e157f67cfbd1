"""The model as rules."""

from collections.abc import Iterator, Mapping

from verishape.model import Model
from verishape.model.describe import ExpertDescription, description
from verishape.model.wording import counted
from verishape.report.blocks import Block, Words, bullets, code, heading, paragraph, quiet, table

EXPERTS_SHOWN = 40


def rule_blocks(model: Model, units: Mapping[str, str]) -> Iterator[Block]:
    described = description(model, units=units)
    yield paragraph(" ".join(described.summary))
    for expert in described.experts[:EXPERTS_SHOWN]:
        yield from _expert(expert)
    if more := len(described.experts[EXPERTS_SHOWN:]):
        yield paragraph(quiet(f"And {counted(more, 'more local model')}: verishape show model.json prints them all."))
    if described.notes:
        yield heading("Notes on the model")
        yield bullets(described.notes)


def _expert(expert: ExpertDescription) -> Iterator[Block]:
    yield heading(expert.title)
    yield from map(paragraph, expert.lines)
    if expert.shapes:
        weights = [abs(shape.weight) for shape in expert.shapes]
        style = "+.4f" if min(weights) >= 0.01 and max(weights) < 1e6 else "+.4g"  # aligned, if they allow it
        rows: list[list[Words]] = [[f"S{s.number}", f"{s.weight:{style}}", code(s.text)] for s in expert.shapes]
        if expert.shapes_left_out:
            rows.append(["", "", quiet(f"and {counted(expert.shapes_left_out, 'lighter shape')}")])
        rows.append(["", f"{expert.intercept:{style}}", "always (the intercept)"])
        yield table(["Shape", ">Weight", "Where"], rows)
