"""A counterexample: its inputs, in a sentence or in a table, and then why it fails and where else."""

import re
from collections.abc import Iterator, Mapping, Sequence

from verishape.geometry import Point, Value, Where, where_text
from verishape.model import Label
from verishape.model.wording import counted, label_text, listed
from verishape.numeric.short import number_text
from verishape.report.blocks import Block, Phrase, Words, bullets, code, paragraph, quiet, strong, table
from verishape.result import Counterexample
from verishape.result.verdicts import NearRow, Origin
from verishape.spec.schema import Kind

FEATURES_SHOWN, OTHER_VALUES = 12, 40
COLUMNS_OF_VALUES, CLASSES_SHOWN = 3, 12


def counterexample_blocks(example: Counterexample, kind: Kind | None = None) -> Iterator[Block]:
    yield from (paragraph(*words) for words in inputs_in_words(example, kind))
    yield from _explanation(example)
    for near in () if example.origin else example.nearest_rows[:1]:
        label = "" if near.label is None else f"is labelled {label_text(near.label)} and "
        row = f"{near.row} (distance {near.distance:.2g})"
        yield paragraph(f"The nearest data row is {row}, which {label}gets {_prediction(example, near.prediction)}.")


def inputs_in_words(example: Counterexample, kind: Kind | None = None) -> list[list[str]]:
    """The first input with what it gets and, of a pair, how the second differs."""
    first, origin, changed = example.points[0], example.origin, _changed(example)
    relevant = {*changed, *(name for region in example.regions if not origin for name in region)}
    brief = len(first) > FEATURES_SHOWN and bool(origin or example.regions) and len(relevant) < len(first)
    values = _values(first, [name for name in first if name in relevant or not brief])
    if brief and not origin:
        # Only here does the failing region show that the class stays the same, whatever the other values are.
        at_will = kind == "class" and len(example.points) == 1
        values.append("the others at will" if at_will else f"and {counted(len(first) - len(values), 'more value')}")
    row_is_second = origin is not None and origin.place == 1
    lead = [_origin_words(example, origin)] if origin else []
    lead += [f", if its {listed(changed)} were lower"] if row_is_second else []
    lines = [[*lead, *([": "] if lead and values else []), *_with_commas(values), _outcome(example, 0)]]
    if changed:
        other = _with_commas(_values(example.points[-1], changed))
        lines.append(["but with its own " if row_is_second else "but with ", *other, _outcome(example, -1)])
    return lines


def _origin_words(example: Counterexample, origin: Origin) -> str:
    point = example.points[origin.place]
    changes = [f"{name} from {_value(was)} to {_value(point[name])}" for name, was in origin.changed.items()]
    if changes:
        return f"Row {origin.row}, after changing {listed(changes, FEATURES_SHOWN)}"
    return f"Row {origin.row}" + ("" if origin.label is None else f" (labelled {label_text(origin.label)})")


def counterexample_table(example: Counterexample, claim: str, units: Mapping[str, str]) -> Iterator[Block]:
    """The inputs beside the nearest data rows, on the features that matter most."""
    points, origin, changed = example.points, example.origin, _changed(example)
    near = example.nearest_rows[: COLUMNS_OF_VALUES - len(points)]
    if origin:
        which = "The input" if len(points) == 1 else ("The first input", "The second input")[origin.place]
        yield paragraph(f"{which} is r{_origin_words(example, origin)[1:]}.")
        near = ()
    shown = _telling_features(example, claim)
    rows: list[Sequence[Words]] = [
        [
            [name, quiet(f" ({units[name]})")] if name in units and not _names_its_unit(name, units[name]) else name,
            strong(_cell(points[0], name)) if name in changed else _cell(points[0], name),
            *(strong(_cell(point, name)) if name in changed else quiet("the same") for point in points[1:]),
            *(quiet(_cell(row.point, name)) for row in near),
        ]
        for name in shown
    ]
    inputs = [">Input"] if len(points) == 1 else [">First input", ">Second input"]
    yield table(["Feature", *inputs, *(f">Near: row {row.row}" for row in near)], [*rows, *_outcomes(example, near)])
    if rest := _values(points[0], [name for name in points[0] if name not in shown]):
        more = f", and {len(rest) - OTHER_VALUES:,} more in result.json" if len(rest) > OTHER_VALUES else ""
        yield paragraph(quiet(f"Its other values: {', '.join(rest[:OTHER_VALUES])}{more}."))
    yield from _explanation(example)


def _explanation(example: Counterexample) -> Iterator[Block]:
    if len(example.causes) == 1:
        yield paragraph(f"Why: {example.causes[0]}")
    elif example.causes:
        yield from (paragraph("Why:"), bullets(example.causes))
    if example.regions:
        yield paragraph(*_failing_region(example.regions[0], example.regions[-1]))


def _failing_region(first: Where, last: Where) -> list[str | Phrase]:
    shared = {name: condition for name, condition in first.items() if last.get(name) == condition}
    scope: list[str | Phrase] = ["wherever ", code(where_text(shared)), "."] if shared else ["throughout the domain."]
    if first == last:
        return ["It fails ", *scope]
    start, end = (where_text({name: box[name] for name in box if name not in shared}) for box in (first, last))
    return ["It fails from ", code(start), " to ", code(end), ", ", *scope]


def _changed(example: Counterexample) -> list[str]:
    first, last = example.points[0], example.points[-1]
    return [name for name in first if first[name] != last.get(name)]


def _values(point: Point, names: Sequence[str]) -> list[str]:
    return [f"{name} = {_value(point.get(name))}" for name in names]


def _with_commas(parts: list[str]) -> list[str]:
    """Each stays a phrase of its own, so that none is cut off."""
    return [f"{part}, " for part in parts[:-1]] + parts[-1:]


def _value(value: Value) -> str:
    return "missing" if value is None else label_text(value) if isinstance(value, str) else number_text(value)


def _cell(point: Point, name: str) -> str:
    value = point.get(name)
    return "(missing)" if value is None else value if isinstance(value, str) else number_text(value)


def _outcome(example: Counterexample, index: int) -> str:
    if not example.predictions:
        return ""
    figures = ", ".join(f"{name} {values[index]}" for name, values in _figures(example).items() if values[index])
    return f" -> {_prediction(example, example.predictions[index])}" + (f" ({figures})" if figures else "")


def _outcomes(example: Counterexample, near: Sequence[NearRow]) -> Iterator[list[Words]]:
    if example.predictions:
        given = [strong(_prediction(example, label)) for label in example.predictions]
        yield [strong("Prediction"), *given, *(quiet(_prediction(example, row.prediction)) for row in near)]
    for name, values in _figures(example).items():
        yield [strong(name[0].upper() + name[1:]), *values, *[""] * len(near)]
    if any(row.label is not None for row in near):
        labels = ["" if row.label is None else quiet(label_text(row.label)) for row in near]
        yield [strong("Label"), *[""] * len(example.points), *labels]


def _figures(example: Counterexample) -> dict[str, list[str]]:
    """The scores and the probabilities by name, each with a text for every input."""
    figures = {}
    if example.class_scores:
        for label in list(example.class_scores[0])[:CLASSES_SHOWN]:
            figures[f"score of {label}"] = [_score(scores.get(label)) for scores in example.class_scores]
    elif example.scores and not _is_of_regressor(example):
        figures["score"] = list(map(_score, example.scores))
    for label in dict.fromkeys(label for shares in example.probabilities for label in shares):
        shown = [f"{shares[label]:.4g}" if label in shares else "" for shares in example.probabilities]
        figures[f"probability of {label}"] = shown
    return figures


def _score(score: float | None) -> str:
    return "none, as all abstain" if score is None else f"{score:.6g}"


def _prediction(example: Counterexample, label: Label | None) -> str:
    if label is None:
        return "no value"
    return f"{label:.6g}" if _is_of_regressor(example) and isinstance(label, float) else label_text(label)


def _is_of_regressor(example: Counterexample) -> bool:
    return example.predictions == example.scores and any(isinstance(each, float) for each in example.predictions)


def _telling_features(example: Counterexample, claim: str) -> list[str]:
    """Of many features, those that differ, then those that the claim names, then those that the failure needs."""
    names, changed = list(example.points[0]), _changed(example)
    if len(names) <= FEATURES_SHOWN:
        return names
    edited = example.origin.changed if example.origin else {}
    texts = (claim, " ".join(example.causes), " ".join(map(where_text, example.regions)))
    ranks = {name: (name in changed or name in edited, *(_mentions(text, name) for text in texts)) for name in names}
    ranked = sorted(names, key=ranks.__getitem__, reverse=True)[:FEATURES_SHOWN]
    return [name for name in names if name in ranked and any(ranks[name])]


def _names_its_unit(name: str, unit: str) -> bool:
    return re.search(rf"[\W_]{re.escape(unit)}\W*$", name) is not None


def _mentions(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None
