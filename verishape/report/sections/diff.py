"""A comparison of two models."""

from collections.abc import Iterator

from verishape.geometry import where_text
from verishape.model.wording import counted, label_text
from verishape.report.blocks import Banner, Block, Words, bullets, code, heading, paragraph, quiet, sentence, strong
from verishape.report.requirements import VERDICT_TONES, badge
from verishape.result import Verdict
from verishape.result.diff import ChangedRegion, Diff, Direction

_HEADLINES = {
    Verdict.PROVED: "The two models decide alike throughout the domain (proved)",
    Verdict.REFUTED: "Decisions change",
    Verdict.UNKNOWN: "No changed decision was found, but none is ruled out",
}


def diff_blocks(diff: Diff, new_model: str) -> Iterator[Block]:
    models = f"Old model {diff.old_model[:12]}, new model {new_model[:12]}."
    yield Banner(_HEADLINES[diff.verdict], models, VERDICT_TONES[diff.verdict], ())
    number = 1
    for direction in diff.directions if diff.verdict != Verdict.PROVED else ():
        yield paragraph(f"From {label_text(direction.old)} to {label_text(direction.new)}: {_extent(direction)}")
        if direction.regions:
            yield bullets(map(_region, direction.regions), first_number=number)
        number += len(direction.regions)
    if changes := diff.changed_verdicts:
        yield heading(f"Verdicts that change: {len(changes):,} of {len(diff.verdicts):,}")
        yield bullets([strong(change.id), f": {change.old} -> ", badge(change.new)] for change in changes)
    elif diff.verdicts:
        yield paragraph("No property's verdict changes.")


def _region(region: ChangedRegion) -> Words:
    return [code(where_text(region.where)), quiet("" if region.rows is None else f"  [{counted(region.rows, 'row')}]")]


def _extent(direction: Direction) -> str:
    if not direction.regions:
        return "never (proved)." if direction.complete else f"unknown, as {direction.reason}."
    extent = "it happens nowhere else than in these regions" if direction.complete else "these regions may not be all"
    if direction.rows is None:
        return f"{extent}."
    labels = ""
    if direction.corrected is not None and direction.rows:
        unlabelled = f", {direction.unlabelled:,} with no label" if direction.unlabelled else ""
        worse = direction.rows - direction.unlabelled - direction.corrected
        labels = f" ({direction.corrected:,} now right, {worse:,} now wrong{unlabelled})"
    return f"{counted(direction.rows, 'data row')}{labels}. {sentence(extent)}"
