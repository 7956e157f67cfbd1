"""The audit report, put together from its sections."""

from collections.abc import Iterable

from msgspec.structs import replace

from verishape.model.wording import counted
from verishape.report.blocks import (
    Block,
    Cards,
    Picture,
    Report,
    Section,
    gallery,
    heading,
    paragraph,
    shortened,
    tidy,
)
from verishape.report.gate import NOTHING_CHECKED
from verishape.report.requirements import requirements
from verishape.report.sections.coverage import GAPS_EXPLAINED, empty_region_blocks
from verishape.report.sections.limits import limit_blocks
from verishape.report.sections.opening import banner, opening
from verishape.report.sections.performance import performance_blocks
from verishape.report.sections.provenance import provenance_blocks
from verishape.report.sections.rules import rule_blocks
from verishape.report.sections.verdicts import full_cards, overview
from verishape.result import Result
from verishape.result.audit import Audit
from verishape.result.coverage import SHOWN
from verishape.spec import BoundSpec

SHORT_DIGEST = 12
GALLERY_BYTES = 1_200_000  # two galleries, in base 64, leave over a third of the page's limit to its text


def audit_document(
    result: Result, bound: BoundSpec, *, model_pictures: Iterable[Picture] = (), maps: Iterable[Picture] = ()
) -> Report:
    audit, model = result.audit or Audit(tables=()), bound.model
    listed = requirements(result)
    verdicts: list[Block] = [overview(result), full_cards(result, listed, bound.units)]
    contents: list[tuple[str, str, Iterable[Block]]] = [
        ("requirements", "Requirements", verdicts if listed else [paragraph(NOTHING_CHECKED)]),
        ("model", "The model", [*rule_blocks(bound), *_titled("Pictures", model_pictures)]),
        ("coverage", "Where there is no data", _coverage(result, maps)),
        ("performance", "Performance", performance_blocks(audit)),
        ("limits", "Assumptions and limits", limit_blocks(result, bound)),
        ("provenance", "Provenance", provenance_blocks(result, model)),
    ]
    identity = f"model {result.inputs.model[:SHORT_DIGEST]} \u00b7 spec {result.inputs.spec[:SHORT_DIGEST]}"
    noun = "Classifier" if model.classes else "Regressor"
    nouns = {"data": "data row", "holdout": "held-out row"}
    tables = [counted(table.rows, nouns[table.role]) for table in audit.tables]
    return Report(
        title=tidy(audit.title or (f"{noun} for {model.target}" if model.target else noun)),
        subtitle=tidy(" \u00b7 ".join([result.run.date[:10], identity, *tables])),
        footer=f"Evidence for the stated requirements only \u00b7 {identity}",
        opening=(banner(result), *opening(result)),
        sections=tuple(Section(anchor, title, tuple(blocks)) for anchor, title, blocks in contents),
    )


def abridged(document: Report, limit: int) -> Report:
    """With at most `limit` entries in each list, and the requirements that need attention first to stay."""
    sections = [replace(section, blocks=shortened(section.blocks, limit)) for section in document.sections]
    return replace(document, sections=tuple(sections))


def anchors(document: Report) -> frozenset[str]:
    """The places that a link can lead to."""
    blocks = [block for section in document.sections for block in section.blocks if isinstance(block, Cards)]
    found = {card.anchor for block in blocks for card in block.cards}
    return frozenset(found.union(section.anchor for section in document.sections))


def _titled(title: str, pictures: Iterable[Picture]) -> list[Block]:
    shown = gallery(pictures, budget=GALLERY_BYTES)
    return [heading(title), shown] if shown.pictures else []


def _coverage(result: Result, maps: Iterable[Picture]) -> list[Block]:
    if result.coverage is None:
        return [paragraph("No table was given, so nothing is known of the data behind the model.")]
    return [paragraph(GAPS_EXPLAINED), *empty_region_blocks(result.coverage, SHOWN), *_titled("Maps", maps)]
