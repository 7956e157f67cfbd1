"""A counterexample as a table of its inputs, beside the nearest data rows."""

import re
from collections.abc import Iterator, Mapping, Sequence

from verishape.geometry import Point, Value, Where, where_text
from verishape.model.wording import label_text
from verishape.numeric.short import number_text
from verishape.report.blocks import Block, Span, Words, bullets, code, paragraph, quiet, strong, table
from verishape.result import Counterexample
from verishape.result.verdicts import NearRow

FEATURES_IN_TABLE, OTHER_VALUES = 10, 40
NEAR_ROWS_SHOWN = 2


def value_text(value: Value) -> str:
    return "(missing)" if value is None else value if isinstance(value, str) else number_text(value)


def point_text(point: Point) -> str:
    return ", ".join(f"{name} = {value_text(value)}" for name, value in point.items())


def counterexample_blocks(example: Counterexample, claim: str, units: Mapping[str, str]) -> Iterator[Block]:
    points, near = example.points, example.nearest_rows[:NEAR_ROWS_SHOWN]
    if not points:
        return
    varied = {name for name in points[0] if points[0][name] != points[-1].get(name)}
    shown = _telling(list(points[0]), varied, claim, example)
    rows: list[Sequence[Words]] = [
        [
            [name, quiet(f" ({units[name]})")] if name in units and not _names_its_unit(name, units[name]) else name,
            *((strong if name in varied else str)(value_text(point.get(name))) for point in points),
            *(quiet(value_text(row.point.get(name))) for row in near),
        ]
        for name in shown
    ]
    inputs = [">Input"] if len(points) == 1 else [">First input", ">Second input"]
    yield table(["Feature", *inputs, *(f">Near: row {row.row}" for row in near)], [*rows, *_outcomes(example, near)])
    if rest := [item for item in points[0].items() if item[0] not in shown]:
        more = f", and {len(rest) - OTHER_VALUES:,} more in result.json" * (len(rest) > OTHER_VALUES)
        yield paragraph(quiet(f"Its other values: {point_text(dict(rest[:OTHER_VALUES]))}{more}."))
    if example.causes:
        yield paragraph("What brings it about:")
        yield bullets(example.causes)
    if example.regions:
        yield paragraph(*_region(example.regions[0], example.regions[-1]))


def _region(first: Where, last: Where) -> list[str | Span]:
    shared = {name: side for name, side in first.items() if last.get(name) == side}
    scope: list[str | Span] = ["wherever ", code(where_text(shared)), "."] if shared else ["throughout the domain."]
    if first == last:
        return ["It is proved to fail ", *scope]
    start, end = (where_text({name: end[name] for name in end if name not in shared}) for end in (first, last))
    return ["It is proved to fail from ", code(start), " to ", code(end), ", ", *scope]


def _telling(names: list[str], varied: set[str], claim: str, example: Counterexample) -> list[str]:
    """Of many features, those that differ, then those that the claim names, then those that the failure needs."""
    if len(names) <= FEATURES_IN_TABLE:
        return names
    needed = " ".join([*example.causes, *map(where_text, example.regions)])
    ranks = {name: (name in varied, _mentions(claim, name), _mentions(needed, name)) for name in names}
    ranked = sorted(names, key=ranks.__getitem__, reverse=True)[:FEATURES_IN_TABLE]
    return [name for name in names if name in ranked and any(ranks[name])]


def _names_its_unit(name: str, unit: str) -> bool:
    return re.search(rf"[\W_]{re.escape(unit)}\W*$", name) is not None


def _mentions(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def _outcomes(example: Counterexample, near: Sequence[NearRow]) -> Iterator[list[Words]]:
    if example.predictions:
        given = [strong(label_text(label)) for label in example.predictions]
        yield [strong("Decision"), *given, *(quiet(label_text(row.prediction)) for row in near)]
    if example.scores:
        scores = ["all abstain" if score is None else f"{score:.6g}" for score in example.scores]
        yield [strong("Score"), *scores, *[""] * len(near)]
    if any(row.label is not None for row in near):
        yield [strong("Label"), *[""] * len(example.points), *(quiet(label_text(row.label)) for row in near)]
