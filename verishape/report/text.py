"""Verdicts as plain text, for a terminal or a failed assertion."""

from collections.abc import Callable, Iterator

from verishape.geometry import Point, Value, Where, where_text
from verishape.model.wording import label_text, printable
from verishape.numeric.short import number_text
from verishape.report.findings import VERDICT_TONES, Requirement, headline, requirements, sentence, synopsis
from verishape.result import Counterexample, PropertyResult, Result

INDENT = " " * 10
VALUES_SHOWN = 12
Paint = Callable[[str, str], str]  # a text and its tone


def result_text(result: Result, paint: Paint = lambda text, tone: text, *, brief: bool = False) -> str:
    blocks = [_requirement_text(requirement, paint) for requirement in requirements(result)]
    blocks = [block.partition("\n")[0] for block in blocks] if brief else blocks
    blocks += [f"{paint('warning', 'warn')}: {printable(warning)}" for warning in result.warnings]
    title, tone = headline(result)
    return "\n".join([*blocks, "", f"{paint(title, tone)}. {synopsis(result)}"]).lstrip("\n")


def property_text(entry: PropertyResult) -> str:
    return _requirement_text(Requirement("", entry, None, None), lambda text, tone: text)


def counterexample_text(example: Counterexample) -> str:
    return "\n".join(map(printable, _counterexample_lines(example)))


def _requirement_text(requirement: Requirement, paint: Paint) -> str:
    entry = requirement.entry
    words = " ".join(requirement.words.split())
    head = paint(f"{entry.verdict:<{len(INDENT)}}", VERDICT_TONES[entry.verdict]) + printable(f"{entry.id}: {words}")
    return "\n".join([head, *(INDENT + printable(line) for line in _details(requirement))])


def _details(requirement: Requirement) -> Iterator[str]:
    entry = requirement.entry
    if entry.text and not entry.verdict.passes:
        yield f"Claim: {entry.claim}"
    if entry.reason:
        yield sentence(entry.reason)
    if entry.margin:
        yield f"The score is at least {number_text(entry.margin)} from the decision boundary."
    if entry.evidence == "solver":
        yield "This rests on Z3, so 'check' cannot confirm it."
    if entry.second_opinion:
        yield "cvc5 agrees." if entry.second_opinion == "agrees" else "cvc5 could not decide it."
    if example := requirement.counterexample:
        yield from _counterexample_lines(example)
    yield from (f"Still open: {where_text(region)}" for region in entry.open_regions)
    yield from (sentence(qualifier) for qualifier in requirement.qualifiers)
    if entry.waiver and not entry.verdict.passes:
        yield f"Waiver: {entry.waiver.reason}"
    yield from (f"Warning: {warning}" for warning in entry.warnings)


def _counterexample_lines(example: Counterexample) -> Iterator[str]:
    if not example.points:
        return
    first, last = example.points[0], example.points[-1]
    changed = [name for name in first if first[name] != last[name]]
    relevant = {*changed, *(name for region in example.regions for name in region)}
    brief = len(first) > VALUES_SHOWN and example.regions and len(relevant) < len(first)
    shown = [name for name in first if name in relevant or not brief]
    values = [_values(first, shown), "the others at will" if brief else ""]
    yield f"Counterexample: {', '.join(filter(None, values))}{_outcome(example, 0)}"
    if changed:
        yield f"  but with {_values(last, changed)}{_outcome(example, -1)}"
    yield from (
        f"  because {cause}" if index == 0 else f"          {cause}" for index, cause in enumerate(example.causes)
    )
    if example.regions:
        yield f"  {_region(example.regions)}"
    for near in example.nearest_rows[:1]:
        label = "" if near.label is None else f"is labelled {label_text(near.label)} and "
        row = f"{near.row} (distance {near.distance:.2g})"
        yield f"  The nearest data row is {row}, which {label}gets {label_text(near.prediction)}."


def _region(regions: tuple[Where, ...]) -> str:
    first, last = regions[0], regions[-1]
    shared = {name: side for name, side in first.items() if last.get(name) == side}
    scope = f"wherever {where_text(shared)}" if shared else "throughout the domain"
    ends = [where_text({name: side for name, side in region.items() if name not in shared}) for region in regions]
    return f"It fails {scope}." if first == last else f"It fails from {ends[0]} to {ends[1]}, {scope}."


def _values(point: Point, names: list[str]) -> str:
    return ", ".join(f"{name} = {_value(point[name])}" for name in names)


def _value(value: Value) -> str:
    return "missing" if value is None else label_text(value) if isinstance(value, str) else number_text(value)


def _outcome(example: Counterexample, index: int) -> str:
    if not example.predictions:
        return ""
    score = example.scores[index] if example.scores else None
    return f" -> {label_text(example.predictions[index])}" + ("" if score is None else f" (score {score:.6g})")
