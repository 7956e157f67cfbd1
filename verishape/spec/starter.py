"""A commented first spec for a table: its domain, two properties to run, and an example of everything else."""

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import tomli_w

from verishape.geometry import Condition, quoted_name, where_text
from verishape.model import Feature, Label
from verishape.numeric.short import number_text
from verishape.spec.starter_guesses import (
    Columns,
    PureBox,
    is_whole,
    purest_box,
    round_range,
    small_distance,
    strongest_trend,
)

CATEGORIES_SHOWN = 10
KEY_WIDTH, COMMENT_WIDTH = 32, 116
_UNIT = re.compile(r"\S\s*(?:\[([^][]{1,12})\]|\(([^()\s]{1,12})\))$")


def starter_spec(
    columns: Columns,
    labels: np.ndarray,
    *,
    source: str,
    unsuitable: Collection[str] = (),
    assume: Sequence[str] = (),
    remarks: Sequence[str] = (),
) -> str:
    """The spec's text. It omits the `unsuitable` features, so that it fits a model trained with or without them.

    The `remarks` stand as a comment above the lines to `assume`.
    """
    classes, counts = np.unique(labels, return_counts=True)
    rare = classes.tolist()[counts.argmin()]
    wanted, members = labels == rare, {label: labels == label for label in classes.tolist()}
    sound = {feature: column for feature, column in columns.items() if feature.name not in unsuitable}
    varying = {f: c for f, c in sound.items() if f.categories is None and np.nanmin(c) < np.nanmax(c)}
    trends = {feature: strongest_trend(column, members) for feature, column in varying.items()}
    numeric = sorted(trends, key=lambda feature: -trends[feature][0])
    box = purest_box(sound, wanted)
    lines = [
        f"# A starter spec for a model of {_toml(source)}. Run it with: verishape verify MODEL SPEC",
        "# Its ranges and properties are guesses from the data. Replace them with what you know and require.",
        "",
        *(f"# {line}" for remark in remarks for line in textwrap.wrap(remark, COMMENT_WIDTH)),
        *_facts(numeric, sound, assume),
        *_domain(columns, unsuitable),
        *_class_property(box, wanted, rare),
        *(_monotone_property(numeric[0], trends[numeric[0]][1]) if numeric else ()),
        *_examples(sound, numeric, box, rare, several=len(classes) > 2),
    ]
    return "\n".join(lines).rstrip() + "\n"


def _facts(numeric: list[Feature], columns: Columns, assume: Sequence[str]) -> Iterator[str]:
    if assume:
        yield from ("assume = [", *(f"  {_toml(line)}," for line in assume), "]", "")
    if not numeric:
        return
    name, (low, _) = numeric[0].name, round_range(columns[numeric[0]])
    fact = Condition(ge=low, or_missing=bool(np.isnan(columns[numeric[0]]).any())).text(name)
    if not assume:
        yield "# Facts that hold for every real input, such as that one temperature is always above another."
        yield from _disabled([f"assume = [{_toml(fact)}]"])
    yield "# Names for formulas, to use in any expression."
    yield from _disabled(["[define]", f"my_formula = {_toml('2 * ' + quoted_name(name))}"])


def _domain(columns: Columns, unsuitable: Collection[str]) -> Iterator[str]:
    yield "# Proofs cover these inputs and no others, so widen each range to all that can occur in use."
    yield "# missing = true covers empty cells too. For categories, order = [...] allows <, > and monotone properties."
    yield "[domain]"
    keys = {feature: tomli_w.dumps({feature.name: 0}).removesuffix(" = 0\n") for feature in columns}
    width = min(KEY_WIDTH, max(map(len, keys.values())))
    for feature, column in columns.items():
        limits = ", ".join(f"{key} = {_toml(value)}" for key, value in _limits(feature, column).items())
        line = f"{keys[feature]:<{width}} = " + (f"{{ {limits} }}" if limits else "{}")
        if feature.name in unsuitable:
            yield f"# {line}  # looks like an identifier, or leaks the label"
        elif feature.categories is not None:
            more = ", ..." if len(feature.categories) > CATEGORIES_SHOWN else ""
            yield f"{line}  # any of {', '.join(map(_toml, feature.categories[:CATEGORIES_SHOWN]))}{more}"
        else:
            yield line
    yield ""


def _limits(feature: Feature, column: np.ndarray) -> dict[str, Any]:
    limits: dict[str, Any] = {}
    if feature.categories is None:
        limits["min"], limits["max"] = round_range(column)
        if is_whole(column):
            limits["integer"] = True
        if unit := _UNIT.search(feature.name):
            limits["unit"] = unit[1] or unit[2]
    return limits | ({"missing": True} if np.isnan(column).any() else {})


def _class_property(box: PureBox, wanted: np.ndarray, label: Label) -> Iterator[str]:
    hits, rows = int(wanted[box.inside].sum()), int(box.inside.sum())
    yield f"# Every input in a region gets one class. Of the {rows:,} data rows in this one, {hits:,} have that label."
    text = f"The clearest cases of class {label} always get that class."
    yield from _property("EXAMPLE-1", "class", text=text, where=_region(box), predict=label)
    yield ""


def _monotone_property(feature: Feature, label: Label) -> Iterator[str]:
    yield "# Raising one feature never moves the decision away from a class. This is the table's strongest trend."
    text = f"Raising {feature.name} never takes an input out of class {label}."
    yield from _property("EXAMPLE-2", "monotone", text=text, feature=feature.name, toward=label)
    yield ""


def _examples(columns: Columns, numeric: list[Feature], box: PureBox, label: Label, *, several: bool) -> Iterator[str]:
    yield from ("# More to choose from: take the '# ' off the lines that you want.", "")
    if names := [feature.name for feature, column in columns.items() if np.nanmin(column) < np.nanmax(column)]:
        yield "# Some features make no difference to the decision. A warning does not fail the gate."
        yield from _disabled(_property("EXAMPLE-3", "invariant", features=names[-1:], severity="warning"))
    yield "# The model's score stays in a range."
    yield from _disabled(_property("EXAMPLE-4", "score", of=label if several else None, min=-100, max=100))
    if numeric:
        yield "# Small errors of measurement leave the predictions for most rows as they are. This needs --data."
        radius = {numeric[0].name: small_distance(columns[numeric[0]])}
        yield from _disabled(_property("EXAMPLE-5", "robust", radius=radius, min_share=0.9))
    yield "# Enough rows lie in a region to back what is proved of it. This needs --data."
    yield from _disabled(_property("EXAMPLE-6", "covered", where=_region(box), min_rows=20))
    yield "# Of the rows with a label, enough are predicted as such. This needs --data."
    yield from _disabled(_property("EXAMPLE-7", "rate", label=label, predict=label, min=0.8, confidence=0.95))


def _region(box: PureBox) -> str | None:
    return where_text(box.where, brief=False) if box.where else None


def _property(name: str, kind: str, **keys: Any) -> list[str]:
    given = {key: value for key, value in ({"id": name, "kind": kind} | keys).items() if value is not None}
    width = max(map(len, given))
    return ["[[property]]", *(f"{key:<{width}} = {_toml(value)}" for key, value in given.items())]


def _disabled(lines: list[str]) -> list[str]:
    return [*(f"# {line}" for line in lines), ""]


def _toml(value: Any) -> str:
    """A value on one line, which is safe in a comment too."""
    match value:
        case float():
            return number_text(value)
        case list():
            return f"[{', '.join(map(_toml, value))}]"
        case dict():
            return "{ " + ", ".join(f"{_toml(key)} = {_toml(entry)}" for key, entry in value.items()) + " }"
        case str() if '"' in value and "'" not in value and value.isprintable():
            return f"'{value}'"
    return tomli_w.dumps({"key": value}).removeprefix("key = ").removesuffix("\n")
