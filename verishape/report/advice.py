"""Of a requirement that does not pass: whom that concerns, and what to do next."""

from typing import assert_never

from verishape.geometry import where_text
from verishape.model.wording import counted, listed
from verishape.report.blocks import Block, Words, code, paragraph, sentence
from verishape.report.requirements import Requirement
from verishape.report.sections.affected import ROWS_SHOWN, affected_words
from verishape.result import Counterexample, PropertyResult, Result, Verdict
from verishape.result.verdicts import Reach

CONDITIONS_SHOWN = 4
_BY_REACH: dict[Reach | None, str] = {
    "rows": "Review these rows. Run verishape repair, or retrain under the spec.",
    "plausible": "Such inputs may well occur. Run verishape repair, or retrain under the spec.",
    "outside": "Run verishape repair, or assume the envelope (init --envelope) and guard it where the model runs.",
    None: "If such inputs can occur, run verishape repair or retrain. If not, rule them out with assume.",
}


def concerned(requirement: Requirement) -> Words:
    """The inputs, rows or groups for which it fails, or why that is not known."""
    entry = requirement.entry
    if entry.affected and (entry.affected.rows or not entry.robustness):
        return affected_words(entry)
    if entry.robustness and entry.robustness.refuted:
        numbers = [str(row.row) for row in entry.robustness.rows if row.verdict == "refuted"]
        return f"{len(numbers):,} of {counted(entry.robustness.total, 'row')}: no. {listed(numbers, ROWS_SHOWN)}."
    if example := requirement.counterexample:
        return _failing_inputs(example)
    if len(entry.counts) > 2:
        ranked = sorted(entry.counts, key=lambda count: (count.hits or 0) / count.rows)
        ends = [f"{(each.hits or 0) / each.rows:.1%} for {each.group}" for each in (ranked[0], ranked[-1])]
        return f"Over {len(ranked):,} groups, the share runs from {ends[0]} to {ends[1]}."
    return sentence(entry.reason) if entry.reason else ""


def next_step(requirement: Requirement) -> str:
    entry = requirement.entry
    if entry.waiver and entry.waiver.expired:
        return f"{_remedy(entry)} Or renew the waiver."
    return _remedy(entry)


def pointer_to_repair(result: Result) -> list[Block]:
    """For a terminal, which shows no next steps."""
    repairable = ("class", "score", "monotone", "invariant")
    ids = [entry.id for entry in result if entry.gate == "failed" and entry.kind in repairable]
    return (
        [paragraph(f"To change the model so that it meets {listed(ids)}, run ", code("verishape repair"), ".")]
        if ids
        else []
    )


def _failing_inputs(example: Counterexample) -> Words:
    if not example.regions:
        return "At least the counterexample's inputs."
    first, last = example.regions[0], example.regions[-1]
    shared = {name: condition for name, condition in first.items() if last.get(name) == condition}
    changed = [name for name, value in example.points[0].items() if example.points[-1].get(name) != value]
    lead = f"Pairs that differ in {listed(changed)}" if changed else "Every input"
    if len(shared) > CONDITIONS_SHOWN:
        return f"{lead} near the counterexample, within bounds on {len(shared):,} features."
    return [f"{lead} with ", code(where_text(shared)), "."] if shared else f"{lead}, throughout the domain."


def _remedy(entry: PropertyResult) -> str:
    if entry.verdict == Verdict.VACUOUS:
        return "It says nothing as it is. Correct its region, the assumptions or the table."
    undecided = entry.verdict == Verdict.UNKNOWN
    match entry.kind:
        case "class" | "score" | "monotone" | "invariant" if undecided:
            return "Give it a longer timeout, or narrow its region."
        case "class" | "score" | "monotone" | "invariant":
            return _BY_REACH[entry.reach]
        case "robust" if undecided:
            return "Give it a longer timeout." if entry.robustness else "Give a table with --data."
        case "robust":
            return "Send cases this near the boundary to review, measure more exactly, or use a smoother model."
        case "covered":
            return "Give a table with --data." if undecided else "Collect rows in its region."
        case "rate" if undecided:
            return "Give more rows that the model has not seen." if entry.counts else "Give a table with its columns."
        case "rate":
            return "Move the cut-off or retrain, and judge it again on new rows."
        case _:
            assert_never(entry.kind)
