"""Each requirement's verdict: as a line of a table, as a short card for a terminal, and as a card with all evidence."""

from collections.abc import Iterable, Mapping

from verishape.geometry import where_text
from verishape.numeric.short import number_text
from verishape.report.blocks import (
    Card,
    Cards,
    Details,
    Parts,
    Phrase,
    Table,
    Words,
    code,
    details,
    paragraph,
    quiet,
    sentence,
    strong,
    table,
    tidy,
)
from verishape.report.requirements import GATE_TONES, Requirement, badge, requirements, tags_text, waiver_term
from verishape.report.sections.affected import affected_words
from verishape.report.sections.counterexamples import counterexample_blocks, counterexample_table
from verishape.report.sections.coverage import support_words
from verishape.report.sections.tests import test_sentences
from verishape.result import PropertyResult, Result
from verishape.result.verdicts import Count, Evidence

# For each kind of evidence, its name and what it means.
EVIDENCE: dict[Evidence, tuple[str, str]] = {
    "certificate": ("proof certificate", "A proof certificate, which verishape check re-checks without a solver."),
    "solver": ("solver, no certificate", "This rests on Z3. There is no certificate, so 'check' cannot confirm it."),
    "counterexample": ("counterexample", "A counterexample, replayed through the model's predict."),
    "data": ("counts in the data", "Counts in the data. They are no proof about other inputs."),
    "none": ("none", "None."),
}
_OPINIONS = {"agrees": "cvc5 agrees.", "undecided": "cvc5 could not decide it."}


def overview(result: Result) -> Table:
    """The traceability table: a line for each requirement."""
    rows: list[list[Words]] = [
        [
            strong(each.entry.id, link=each.anchor),
            [each.words, *(strong(f" {sentence(qualifier)}") for qualifier in each.qualifiers)],
            tags_text(each.entry.tags),
            badge(each.entry.verdict),
            [EVIDENCE[each.entry.evidence][0], *_in_files(each, ": ")],
            _rows_in_region(each),
        ]
        for each in requirements(result)
    ]
    return table(["ID", "Requirement", "Tags", "Verdict", "Evidence", ">Data rows"], rows)


def _in_files(requirement: Requirement, lead: str) -> list[str | Phrase]:
    return [lead, code(", ".join(requirement.evidence_files))] if requirement.evidence_files else []


def _rows_in_region(requirement: Requirement) -> str:
    if not (support := requirement.support):
        return ""
    return f"{support.other_rows or 0:,} held out" if requirement.entry.on_holdout else f"{support.rows:,}"


def short_cards(chosen: Iterable[Requirement]) -> Cards:
    return Cards(tuple(_card(each, verdict_details(each)) for each in chosen))


def full_cards(result: Result, chosen: Iterable[Requirement], units: Mapping[str, str]) -> Cards:
    return Cards(tuple(_card(each, _all_details(result, each, units)) for each in chosen))


def _card(requirement: Requirement, body: Details) -> Card:
    entry, tone = requirement.entry, GATE_TONES[requirement.gate]
    return Card(requirement.anchor, tidy(entry.id), badge(entry.verdict), tidy(requirement.words), tone, (body,))


def verdict_details(requirement: Requirement) -> Details:
    """What a reader must know beside the verdict, and no more."""
    entry, example = requirement.entry, requirement.counterexample
    evidence = [EVIDENCE["solver"][1]] if entry.evidence == "solver" else []
    return details(
        [
            ("Claim", [entry.claim] if entry.text and not entry.verdict.passes else []),
            ("Tags", [tags_text(entry.tags)] if entry.tags else []),
            ("Verdict", _grounds(entry)),
            ("Evidence", [*evidence, *_second_opinion(entry)]),
            ("Affects", _affects(entry)),
            ("Counterexample", counterexample_blocks(example, entry.kind) if example else []),
            *_reservations(requirement),
        ]
    )


def _all_details(result: Result, requirement: Requirement, units: Mapping[str, str]) -> Details:
    entry, test, support, rate = requirement.entry, requirement.test, requirement.support, requirement.held_out
    withheld = result.audit is not None and result.audit.rows_withheld
    classes = result.coverage.classes if result.coverage else ()
    counterexample: Parts = []
    if example := requirement.counterexample:
        counterexample = counterexample_table(example, entry.claim, units)
    elif withheld and entry.evidence == "counterexample":
        counterexample = ["Left out, as it is made from a data row."]
    source = f" ({entry.kind}; line {entry.line} of the spec)"
    retried = [sentence(f"There it would be {rate.verdict}: {rate.reason}")] if rate and not entry.on_holdout else []
    return details(
        [
            ("Claim", [paragraph(entry.claim if entry.text else "As above.", quiet(source))]),
            ("Tags", [tags_text(entry.tags)] if entry.tags else []),
            ("Verdict", _grounds(entry)),
            ("Evidence", _evidence(requirement, withheld)),
            ("Affects", _affects(entry)),
            ("Counterexample", counterexample),
            *_reservations(requirement),
            ("Data support", [paragraph(*support_words(support, classes))] if support else []),
            ("Held-out rows", retried),
            ("Test", [" ".join(test_sentences(test))] if test else []),
        ]
    )


def _grounds(entry: PropertyResult) -> Parts:
    if entry.reason:
        yield sentence(entry.reason)
    if entry.margin:
        yield f"The score is at least {number_text(entry.margin)} from the decision boundary."


def _affects(entry: PropertyResult) -> Parts:
    return [affected_words(entry)] if entry.affected else []


def _reservations(requirement: Requirement) -> list[tuple[str, Parts]]:
    entry, waiver = requirement.entry, requirement.entry.waiver
    unused = f" It is {waiver_term(waiver)}, but holds." if waiver and requirement.gate == "passed" else ""
    return [
        *(("Still open", [code(where_text(region))]) for region in entry.open_regions),
        ("Gate", map(sentence, requirement.qualifiers)),
        ("Waiver", [waiver.reason + unused] if waiver else []),
        *(("Warning", [sentence(warning)]) for warning in entry.warnings),
    ]


def _second_opinion(entry: PropertyResult) -> list[str]:
    return [_OPINIONS[entry.second_opinion]] if entry.second_opinion else []


def _evidence(requirement: Requirement, withheld: bool) -> Parts:
    entry = requirement.entry
    said = [EVIDENCE[entry.evidence][1], *_second_opinion(entry)]
    if withheld and entry.robustness:
        said = ["A proof or a counterexample for each row. They are left out with the rows, and cannot be re-checked."]
    if any(count.hits is not None for count in entry.counts) and not entry.on_holdout:
        said.append("If the model was trained on these rows, they flatter it.")
    yield paragraph(" ".join(said), *_in_files(requirement, " In: "))
    if len(entry.counts) > 1:
        yield table(["Group", ">Rows", ">Given the class", ">Share", ">Bounds"], map(_count_row, entry.counts))


def _count_row(count: Count) -> list[str]:
    share = f"{(count.hits or 0) / count.rows:.2%}" if count.rows else ""
    bounds = "" if count.low is None or count.high is None else f"{count.low:.2%} to {count.high:.2%}"
    return [count.group or "", f"{count.rows:,}", f"{count.hits or 0:,}", share, bounds]
