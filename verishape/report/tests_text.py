"""What testing found, as plain text."""

from collections import Counter
from collections.abc import Iterator, Sequence

from verishape.model.wording import counted, label_text, printable
from verishape.report.findings import sentence
from verishape.report.text import INDENT, Paint, counterexample_text
from verishape.result import Counterexample
from verishape.result.tests import TestResult, WithoutData

_HEADS = {"falsified": ("falsified", "bad"), "not_falsified": ("survived", "good"), "not_run": ("not run", "warn")}


def tested_text(test: TestResult, paint: Paint = lambda text, tone: text) -> str:
    word, tone = ("differs", "bad") if test.disagreement and not test.counterexample else _HEADS[test.outcome]
    head = paint(f"{word:<{len(INDENT)}}", tone) + printable(f"{test.id}: {test.claim}")
    return "\n".join([head, *(INDENT + printable(line) for line in _details(test))])


def tally_text(tests: Sequence[TestResult]) -> str:
    counts = Counter(test.outcome for test in tests)
    parts = [f"{counts['falsified']:,} falsified", f"{counts['not_falsified']:,} not falsified"]
    parts += [f"{counts['not_run']:,} not run"] if counts["not_run"] else []
    text = ", ".join(parts) + "."
    if differing := sum(test.disagreement is not None for test in tests):
        text += f" The copy differs from the model in {counted(differing, 'test')}."
    return text + " A test that found nothing has proved nothing." * bool(counts["not_falsified"])


def _details(test: TestResult) -> Iterator[str]:
    if test.outcome == "not_falsified":
        yield f"Not falsified by {counted(test.inputs, 'input')}."
    if test.reason:
        yield sentence(test.reason)
    if example := test.counterexample:
        yield from counterexample_text(example).split("\n")
    if test.without_data:
        yield _without_data(test.without_data, test.inputs)
    if differs := test.disagreement:
        point = counterexample_text(Counterexample(points=(differs.point,), predictions=(differs.copy,)))
        yield f"The copy, {test.tested}, differs from the model on {counted(differs.inputs, 'input')}."
        yield f"  For one: {point.removeprefix('Counterexample: ')}, where the model says {label_text(differs.model)}"
    if test.outcome == "falsified" and (waiver := test.waiver):
        yield f"Waiver, {'expired after' if waiver.expired else 'until'} {waiver.expires}: {waiver.reason}"
    elif test.gate == "advisory":
        yield "At severity 'warning', this does not fail the gate."


def _without_data(empty: WithoutData, total: int) -> str:
    if not empty.inputs:
        return "Without data: none of the inputs."
    places = {"beyond its range": empty.beyond_range, "in gaps": empty.in_gaps, "far from rows": empty.far_from_rows}
    where = ", ".join(f"{count:,} {place}" for place, count in places.items() if count)
    given = " and ".join(f"{each.inputs:,} got {label_text(each.label)}" for each in empty.given if each.inputs)
    among = " The counterexample is among them." * empty.counterexample
    return f"Without data: {empty.inputs:,} of {counted(total, 'input')} ({where}); {given}.{among}"
