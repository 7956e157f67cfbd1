"""What testing found."""

from collections import Counter
from collections.abc import Iterator, Sequence

from verishape.model.wording import counted, label_text
from verishape.report.blocks import Banner, Card, Parts, Phrase, details, paragraph, sentence, tidy
from verishape.report.requirements import GATE_TONES, tags_text, waiver_term
from verishape.report.sections.counterexamples import counterexample_blocks, inputs_in_words
from verishape.result import Counterexample
from verishape.result.coverage import class_text
from verishape.result.tests import TestResult, WithoutData

_BADGES = {
    "falsified": Phrase("falsified", "bad"),
    "not_falsified": Phrase("survived", "neutral"),
    "not_run": Phrase("not run", "warn"),
}


def test_card(test: TestResult) -> Card:
    badge = Phrase("differs", "bad") if test.disagreement and not test.counterexample else _BADGES[test.outcome]
    excuse = ["At severity 'warning', this does not fail the gate."] if test.gate == "advisory" else []
    if test.waiver and test.outcome == "falsified":
        excuse = [f"{sentence(waiver_term(test.waiver))} {test.waiver.reason}"]
    body = details(
        [
            ("Tags", [tags_text(test.tags)] if test.tags else []),
            ("Test", test_sentences(test)),
            ("Counterexample", counterexample_blocks(test.counterexample) if test.counterexample else []),
            ("For one", _disagreement(test)),
            ("Gate", excuse),
        ]
    )
    tone = "neutral" if test.gate == "passed" else GATE_TONES[test.gate]  # a test proves nothing, and earns no green
    return Card(test.id, tidy(test.id), badge, tidy(test.claim or ""), tone, (body,))


def tests_banner(tests: Sequence[TestResult], passed: bool) -> Banner:
    counts = Counter(test.outcome for test in tests)
    said = f"{counts['falsified']:,} falsified, {counts['not_falsified']:,} not falsified"
    said += f", {counts['not_run']:,} not run." if counts["not_run"] else "."
    if differing := sum(test.disagreement is not None for test in tests):
        said += f" The copy differs from the model in {counted(differing, 'test')}."
    said += " A test that found nothing has proved nothing." if counts["not_falsified"] else ""
    return Banner("Tested", said, "neutral", ()) if passed else Banner("Tests failed", said, "bad", ())


def test_sentences(test: TestResult) -> Iterator[str]:
    if test.outcome != "not_run":
        outcome = "Falsified within" if test.outcome == "falsified" else "Not falsified by"
        yield f"{outcome} {counted(test.inputs, 'test input')}."
    if test.without_data:
        yield _without_data(test.without_data)
    if test.reason:
        yield sentence(test.reason)
    if differs := test.disagreement:
        yield f"The copy, {test.tested}, differs from the model on {counted(differs.inputs, 'input')}."


def _disagreement(test: TestResult) -> Parts:
    if differs := test.disagreement:
        (words,) = inputs_in_words(Counterexample(points=(differs.point,), predictions=(differs.copy,)))
        yield paragraph(*words, f", where the model says {label_text(differs.model)}")


def _without_data(empty: WithoutData) -> str:
    if not empty.inputs:
        return "None of them lay where there is no data."
    places = {"beyond its range": empty.beyond_range, "in gaps": empty.in_gaps, "far from rows": empty.far_from_rows}
    where = ", ".join(f"{count:,} {place}" for place, count in places.items() if count)
    given = ", ".join(f"{each.inputs:,} got {class_text(each.label)}" for each in empty.given if each.inputs)
    among = " The test's counterexample is among them." if empty.counterexample else ""
    return f"Of them, {empty.inputs:,} lay where there is no data ({where}){f'; {given}' if given else ''}.{among}"
