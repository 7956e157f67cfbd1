"""A comparison of two models."""

from collections.abc import Iterator, Sequence

from verishape.geometry import where_text
from verishape.model.wording import counted, label_text, listed
from verishape.report.blocks import (
    Banner,
    Block,
    Words,
    bullets,
    code,
    heading,
    paragraph,
    quiet,
    strong,
)
from verishape.report.requirements import VERDICT_TONES, badge
from verishape.result import Verdict
from verishape.result.diff import ChangedRegion, Diff, Direction, Group, Segment

HEADLINES = {
    Verdict.PROVED: "The two models decide alike throughout the domain (proved)",
    Verdict.REFUTED: "Decisions change",
    Verdict.UNKNOWN: "No changed decision was found, but none is ruled out",
}
CONDITIONS_SHOWN = 5


def diff_blocks(diff: Diff, new_model: str) -> Iterator[Block]:
    models = f"Old model {diff.old_model[:12]}, new model {new_model[:12]}."
    yield Banner(HEADLINES[diff.verdict], models, VERDICT_TONES[diff.verdict], ())
    yield from map(paragraph, _differences(diff))
    number = 1
    for direction in diff.directions if diff.verdict != Verdict.PROVED else ():
        yield from _direction(direction, number)
        number += len(direction.regions)
    if diff.groups and any(direction.rows for direction in diff.directions):
        yield heading("Who gains and who loses")
        yield bullets(_group(group, diff.directions) for group in diff.groups)
    if changes := diff.changed_verdicts:
        yield heading(f"Verdicts that change: {len(changes):,} of {len(diff.verdicts):,}")
        yield bullets([strong(change.id), f": {change.old} -> ", badge(change.new)] for change in changes)
    elif diff.verdicts:
        yield paragraph("No property's verdict changes.")


def _differences(diff: Diff) -> Iterator[str]:
    for which, names in (("old", diff.only_old), ("new", diff.only_new)):
        if names:
            yield f"Only the {which} model reads {listed(names)}."
    if diff.cutoffs and diff.cutoffs[0] == diff.cutoffs[-1]:
        yield f"Both predict {diff.cutoffs[0]}."
    elif diff.cutoffs:
        yield f"The old model predicts {diff.cutoffs[0]}, and the new one {diff.cutoffs[-1]}."


def _direction(direction: Direction, first_number: int) -> Iterator[Block]:
    subject = f"From {label_text(direction.old)} to {label_text(direction.new)}: "
    extent = "it happens nowhere else than in these regions" if direction.complete else "these regions may not be all"
    if not direction.regions:
        extent = "never (proved)" if direction.complete else f"unknown, as {direction.reason}"
    if direction.regions and direction.rows is not None:
        yield paragraph(f"{subject}{_rows(direction)}.")
    elif direction.rows:
        yield paragraph(f"{subject}{_rows(direction)}. For inputs of the domain: {extent}.")
    else:
        yield paragraph(f"{subject}{extent}.")
    if direction.segments and not (direction.complete and direction.regions):
        held = sum(segment.changed for segment in direction.segments)
        yield paragraph(f"{held:,} of them lie here:")
        yield bullets(_segment(segment, is_first=not place) for place, segment in enumerate(direction.segments))
    sizes = [len(region.where) for region in direction.regions]
    if direction.segments and not direction.complete and min(sizes, default=0) > CONDITIONS_SHOWN:
        boxes = f"{counted(len(sizes), 'narrow region')} on {min(sizes):,} features or more"
        yield paragraph(quiet(f"The JSON result has {boxes}, in which every input changes so (proved)."))
    elif direction.regions:
        if direction.rows is not None:
            others = "no other does" if direction.complete else "others may"
            yield paragraph(f"Every input of these regions changes so (proved), and {others}:")
        yield bullets(map(_region, direction.regions), first_number=first_number)


def _rows(direction: Direction) -> str:
    rows, right, wrong = direction.rows or 0, direction.corrected, direction.spoiled
    if right is None or not rows:
        return counted(rows, "data row")
    wrong = rows - direction.unlabelled - right if wrong is None else wrong
    others = {"still wrong": rows - right - wrong - direction.unlabelled, "with no label": direction.unlabelled}
    more = "".join(f", {count:,} {words}" for words, count in others.items() if count)
    return f"{counted(rows, 'data row')} ({right:,} now right, {wrong:,} now wrong{more})"


def _segment(segment: Segment, *, is_first: bool) -> Words:
    rows = counted(segment.rows, "row" if is_first else "further row")
    return [code(where_text(segment.where)), quiet(f"  [{segment.changed:,} of {rows}]")]


def _region(region: ChangedRegion) -> Words:
    return [code(where_text(region.where)), quiet("" if region.rows is None else f"  [{counted(region.rows, 'row')}]")]


def _group(group: Group, directions: Sequence[Direction]) -> Words:
    """Of two classes, it follows the share of the second."""
    rows, moves = sum(group.before), zip(group.changed, directions, strict=True)
    source = "" if len(directions) == 2 else " from {}"
    counts = [f"{n:,}{source.format(label_text(each.old))} to {label_text(each.new)}" for n, each in moves if n]
    words = f": of {counted(rows, 'row')}, {listed(counts) or 'none changes'}"
    if len(directions) == 2 and counts:
        after = group.before[1] + group.changed[0] - group.changed[1]
        words += f". Share of {label_text(directions[0].new)}: {group.before[1] / rows:.1%} -> {after / rows:.1%}"
    is_band = f"{group.column} <" in group.value or group.value.startswith(f"{group.column} >=")
    return [strong(group.value if is_band else f"{group.column} = {group.value}"), words]
