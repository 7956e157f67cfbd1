"""A comparison of two models, as text for a terminal and as Markdown for a pull request."""

from collections.abc import Iterator

from verishape.geometry import where_text
from verishape.model.wording import counted, label_text, printable
from verishape.report.findings import sentence
from verishape.report.markdown import escaped, table
from verishape.result import Result, Verdict
from verishape.result.diff import ChangedRegion, Diff, Direction

HEADLINES = {
    Verdict.PROVED: "The two models decide alike throughout the domain (proved)",
    Verdict.REFUTED: "Decisions change",
    Verdict.UNKNOWN: "No changed decision was found, but none is ruled out",
}


def diff_text(result: Result) -> str:
    diff = result.diff
    assert diff is not None
    lines = [f"{HEADLINES[diff.verdict]}."]
    for direction, regions in _numbered(diff):
        lines += ["", _summary(direction)]
        for number, region in regions:
            rows = "" if region.rows is None else f"  [{counted(region.rows, 'row')}]"
            lines.append(f"{number:>4}. {where_text(region.where)}{rows}")
    lines += ["", _verdict_summary(diff)] if diff.verdicts else []
    lines += [f"      {change.id}: {change.old} -> {change.new}" for change in diff.changed_verdicts]
    return "\n".join(map(printable, [*lines, *(f"warning: {warning}" for warning in result.warnings)]))


def diff_markdown(result: Result) -> str:
    diff = result.diff
    assert diff is not None
    blocks = [f"## {HEADLINES[diff.verdict]}"]
    blocks += [_verdict_summary(diff)] if diff.verdicts else []
    if changes := diff.changed_verdicts:
        blocks.append(table(["Property", "Old", "New"], ([escaped(c.id), c.old, f"**{c.new}**"] for c in changes)))
    for direction, regions in _numbered(diff):
        blocks.append(escaped(_summary(direction)))
        head = ["Region", "The decision changes wherever", "Rows"][: 2 if direction.rows is None else 3]
        cells = [[str(number), escaped(where_text(r.where)), f"{r.rows or 0:,}"][: len(head)] for number, r in regions]
        blocks += [table(head, cells)] if cells else []
    blocks += [f"Warning: {escaped(warning)}" for warning in result.warnings]
    blocks.append(f"Old model `{diff.old_model[:12]}`, new model `{result.inputs.model[:12]}`.")
    return "\n\n".join(blocks) + "\n"


def _numbered(diff: Diff) -> Iterator[tuple[Direction, list[tuple[int, ChangedRegion]]]]:
    start = 1
    for direction in diff.directions if diff.verdict != Verdict.PROVED else ():
        yield direction, list(enumerate(direction.regions, start))
        start += len(direction.regions)


def _summary(direction: Direction) -> str:
    head = f"From {label_text(direction.old)} to {label_text(direction.new)}:"
    if not direction.regions:
        return f"{head} never (proved)." if direction.complete else f"{head} unknown, as {direction.reason}."
    parts = []
    if direction.rows is not None:
        better, labels = direction.corrected, ""
        if better is not None and direction.rows:
            unlabelled = f", {direction.unlabelled:,} with no label" if direction.unlabelled else ""
            worse = direction.rows - direction.unlabelled - better
            labels = f" ({better:,} now right, {worse:,} now wrong{unlabelled})"
        parts.append(f"{counted(direction.rows, 'data row')}{labels}")
    extent = "it happens nowhere else than in these regions" if direction.complete else "these regions may not be all"
    return f"{head} {parts[0]}. {sentence(extent)}" if parts else f"{head} {extent}."


def _verdict_summary(diff: Diff) -> str:
    changed = len(diff.changed_verdicts)
    return (
        f"Verdicts that change: {changed:,} of {len(diff.verdicts):,}." if changed else "No property's verdict changes."
    )
