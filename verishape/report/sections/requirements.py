"""Each requirement's words beside its formal claim, verdict, evidence, data support and counterexample."""

from collections.abc import Iterator, Mapping, Sequence

from verishape.geometry import where_text
from verishape.model import Label
from verishape.model.wording import counted
from verishape.numeric.short import number_text
from verishape.report.blocks import (
    Block,
    Card,
    Cards,
    Span,
    Table,
    Tone,
    Words,
    bullets,
    code,
    facts,
    line,
    paragraph,
    quiet,
    strong,
    table,
)
from verishape.report.findings import EVIDENCE, GATE_TONES, Requirement, class_text, requirements, sentence, term
from verishape.report.sections.counterexamples import counterexample_blocks
from verishape.result import PropertyResult, Result
from verishape.result.coverage import Support
from verishape.result.tests import TestResult
from verishape.result.verdicts import Count, Evidence, Gate

Parts = Iterator[Block | str | Span]
OPEN_REGIONS_SHOWN = 5
COUNTED_KINDS = ("covered", "rate")  # which have no inputs to test
_EVIDENCE: dict[Evidence, str] = {
    "certificate": "A proof certificate, which verishape check re-checks without a solver.",
    "solver": "The solver's answer. There is no certificate, so verishape check cannot re-check it.",
    "counterexample": "A counterexample, replayed through the model's predict.",
    "data": "Counts in the data. They are no proof about other inputs.",
    "none": "None.",
}
_EFFECTS: dict[Gate, str] = {
    "passed": "",
    "waived": "The gate lets it pass under its waiver.",
    "advisory": "Its severity is warning, so the gate lets it pass.",
    "undecided": "It leaves the gate undecided.",
    "failed": "It fails the gate.",
}


def overview(result: Result) -> Table:
    """A line for each requirement."""
    rows: list[list[Words]] = [
        [
            strong(each.entry.id, link=each.anchor),
            [each.words, *(strong(f" {sentence(qualifier)}") for qualifier in each.qualifiers)],
            each.badge,
            EVIDENCE[each.entry.evidence],
            f"{each.support.rows:,}" if each.support else "",
        ]
        for each in requirements(result)
    ]
    return table(["ID", "Requirement", "Verdict", "Evidence", ">Data rows"], rows)


def cards(result: Result, chosen: Sequence[Requirement], units: Mapping[str, str]) -> Cards:
    return Cards(tuple(_card(result, requirement, units) for requirement in chosen))


def _card(result: Result, requirement: Requirement, units: Mapping[str, str]) -> Card:
    entry, test, support, rate = requirement.entry, requirement.test, requirement.support, requirement.held_out
    withheld = result.audit is not None and result.audit.rows_withheld
    classes = result.coverage.classes if result.coverage else ()
    details = facts(
        [
            ("Requirement", [entry.text] if entry.text else []),
            ("Formal claim", [paragraph(entry.claim, quiet(f" ({entry.kind}; line {entry.line} of the spec)"))]),
            ("Verdict", _verdict(requirement)),
            ("Waiver", _waiver(entry)),
            ("Evidence", _evidence(entry, withheld)),
            ("Counterexample", _counterexample(requirement, units, withheld)),
            ("Still open", _open_regions(entry)),
            ("Data support", support_parts(support, classes) if support else []),
            (
                "Held-out rows",
                [sentence(f"There it would be {rate.verdict}: {rate.reason}")] if rate and not entry.on_holdout else [],
            ),
            ("Test", test_parts(test) if test and entry.kind not in COUNTED_KINDS else []),
            ("Caution", map(sentence, entry.warnings)),
        ]
    )
    title = line([strong(entry.id), " ", requirement.badge, *(quiet(f" {text}") for text in requirement.qualifiers)])
    return Card(requirement.anchor, title, GATE_TONES[requirement.gate], (details,))


def _verdict(requirement: Requirement) -> Parts:
    entry = requirement.entry
    margin = f"The score stays at least {number_text(entry.margin)} from 0." if entry.margin else ""
    severity = "Its severity is warning." if entry.severity == "warning" and requirement.gate != "advisory" else ""
    lead = sentence(entry.verdict.capitalize() + (f": {entry.reason}" if entry.reason else ""))
    yield " ".join(filter(None, [lead, margin, _EFFECTS[requirement.gate], severity]))


def _waiver(entry: PropertyResult) -> Parts:
    if waiver := entry.waiver:
        tone: Tone = "neutral" if entry.verdict.passes else "bad" if waiver.expired else "warn"
        yield paragraph(
            Span(term(waiver), tone), f" {waiver.reason}", quiet(" It is not needed." * entry.verdict.passes)
        )


def _evidence(entry: PropertyResult, withheld: bool) -> Parts:
    opinions = {"agrees": " A second solver, cvc5, agrees.", "undecided": " A second solver, cvc5, could not decide."}
    flattery = " If the model was trained on these rows, they flatter it." * (
        entry.kind == "rate" and not entry.on_holdout
    )
    kind = _EVIDENCE[entry.evidence]
    if withheld and entry.kind == "robust" and entry.evidence != "none":
        kind = "A proof or a counterexample for each row. They are left out with the rows, and cannot be re-checked."
    yield kind + flattery + opinions.get(entry.second_opinion or "", "")
    if len(entry.counts) > 1:
        yield table(["Group", ">Rows", ">Given the class", ">Share", ">Bounds"], map(_count_row, entry.counts))


def _count_row(count: Count) -> list[str]:
    share = f"{(count.hits or 0) / count.rows:.2%}" if count.rows else ""
    bounds = "" if count.low is None or count.high is None else f"{count.low:.2%} to {count.high:.2%}"
    return [count.group or "", f"{count.rows:,}", f"{count.hits or 0:,}", share, bounds]


def _counterexample(requirement: Requirement, units: Mapping[str, str], withheld: bool) -> Parts:
    entry = requirement.entry
    if example := requirement.counterexample:
        if example is not entry.counterexample:
            yield "Found by testing."
        yield from counterexample_blocks(example, entry.claim, units)
    elif withheld and (requirement.falsified_only_by_test or entry.evidence == "counterexample"):
        yield "Left out, as it is made from a data row."


def _open_regions(entry: PropertyResult) -> Parts:
    if regions := entry.open_regions:
        yield bullets(code(where_text(region)) for region in regions[:OPEN_REGIONS_SHOWN])
        if more := len(regions[OPEN_REGIONS_SHOWN:]):
            yield quiet(f"And {more:,} more, in result.json.")


def labelled(counts: tuple[int, int] | None, classes: Sequence[Label]) -> str:
    return ", ".join(f"{count:,} of {class_text(label)}" for count, label in zip(counts or (), classes, strict=False))


def support_parts(support: Support, classes: Sequence[Label]) -> Parts:
    labels = f": {labelled(support.labels, classes)}" if support.labels and support.rows else ""
    said = [f"Its region holds {counted(support.rows, 'row') if support.rows else 'no row'}{labels}."]
    if support.contradicting:
        numbers = ", ".join(map(str, support.contradicting_rows))
        first = (
            f" ({'first ' * (support.contradicting > len(support.contradicting_rows))}at {numbers})" if numbers else ""
        )
        said.append(f"Rows whose label contradicts it: {support.contradicting:,}{first}.")
    said += [sentence(support.note)] if support.note else []
    said += [f"Further rows outside the domain: {support.outside:,}."] if support.outside else []
    said += [] if support.other_rows is None else [f"Held-out rows in it: {support.other_rows:,}."]
    text = " ".join(said)
    yield paragraph(Span(support.flag, "warn"), " ", text) if support.flag else text


def test_parts(test: TestResult) -> Parts:
    outcomes = {
        "falsified": f"Falsified within {counted(test.inputs, 'test input')}.",
        "not_falsified": f"Not falsified by {counted(test.inputs, 'test input')}, which alone proves nothing.",
        "not_run": "Not run.",
    }
    said = [outcomes[test.outcome], *([sentence(test.reason)] if test.reason else [])]
    if (empty := test.without_data) and empty.inputs:
        given = ", ".join(f"{each.inputs:,} got {class_text(each.label)}" for each in empty.given if each.inputs)
        said.append(f"Of the test inputs, {empty.inputs:,} fell where there is no data: {given}.")
    if test.disagreement:
        said.append(f"{test.tested} and the model disagree on {counted(test.disagreement.inputs, 'input')}.")
    yield " ".join(said)
