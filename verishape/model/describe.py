"""A model as rules, in its users' own names and units."""

import math
from collections import defaultdict
from dataclasses import dataclass

from verishape.geometry import Condition, Where, quoted_name
from verishape.model.model import Model
from verishape.model.parts import Derived, Expert, Kernels
from verishape.model.set_terms import set_terms, shapes_needed
from verishape.model.sketch import sketch
from verishape.model.wording import (
    Units,
    counted,
    expert_name,
    is_flag,
    label_text,
    own_features,
    printable,
    rule_text,
    vetoes,
    without_vetoes,
)

SHAPE_LIMIT = 60  # an expert with more is summarised
SUMMARY_LENGTH = 10
MOST_SKETCHES = 30


@dataclass(frozen=True)
class ShapeLine:
    number: int  # from 1
    weight: float
    text: str


@dataclass(frozen=True)
class ExpertDescription:
    title: str
    lines: tuple[str, ...]  # what it decides and where, as sentences
    intercept: float
    shapes: tuple[ShapeLine, ...]
    shapes_left_out: int
    centres: tuple[ShapeLine, ...]  # only when nothing is to be left out


@dataclass(frozen=True)
class Description:
    """Plain text, to be escaped by whoever renders it."""

    summary: tuple[str, ...]
    experts: tuple[ExpertDescription, ...]
    notes: tuple[str, ...]


def describe(model: Model, *, units: Units | None = None, full: bool = False) -> str:
    """The model as text. `full` lists every shape and kernel centre."""
    parts = description(model, units=units, full=full)
    blocks = [list(parts.summary), *map(_expert_block, parts.experts), list(parts.notes)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def description(model: Model, *, units: Units | None = None, full: bool = False) -> Description:
    """The pieces that `describe` prints."""
    experts = tuple(_expert(model, index, units or {}, full) for index in range(len(model.experts)))
    return Description(
        _summary(model), experts, tuple(map(printable, _range_notes(model, units or {}) + _notes(model)))
    )


def size_text(model: Model) -> str:
    """What a model is made of, such as "3 local models of 70 kernels and 2 shapes"."""
    shapes = sum(len(without_vetoes(model, expert).boxes) for expert in model.experts)
    kernels = sum(len(expert.kernels.weights) for expert in model.experts if expert.kernels)
    parts = [counted(count, noun) for count, noun in ((kernels, "kernel"), (shapes, "shape")) if count]
    content = " and ".join(parts) or "a constant"
    return f"{counted(len(model.experts), 'local model')} of {content}" if len(model.experts) > 1 else content


def _expert_block(expert: ExpertDescription) -> list[str]:
    table = [(f"S{shape.number}", f"{shape.weight:+.6g}", shape.text) for shape in expert.shapes]
    table += [(f"K{centre.number}", f"{centre.weight:+.6g}", centre.text) for centre in expert.centres]
    if expert.shapes_left_out:
        table.append(("", "", f"and {counted(expert.shapes_left_out, 'lighter shape')}"))
    if table:
        table = [("", "weight", "where"), *table, ("", f"{expert.intercept:+.6g}", "always (the intercept)")]
    first, second = (max((len(row[column]) for row in table), default=0) for column in (0, 1))
    rows = [f"{name:<{first}}  {weight:>{second}}  {text}" for name, weight, text in table]
    return [expert.title, *(f"  {line}" for line in (*expert.lines, *rows))]


def _summary(model: Model) -> tuple[str, ...]:
    first, second = map(label_text, model.classes)
    rows = f", trained on {counted(model.training.rows, 'row')}" if model.training and model.training.rows else ""
    head = (
        f"Predicts {printable(model.target or 'the class')}: {first} or {second}, "
        f"from {len(model.used_features)} of {counted(len(model.features), 'feature')}{rows}."
    )
    threshold = "above 0" if model.strict else "0 or more"
    if len(model.experts) == 1:
        return head, f"The class is {second} where the score is {threshold}, and {first} elsewhere."
    return head, (
        f"The class is {first} unless one of {counted(len(model.experts), 'local model')} "
        f"scores {threshold}, which makes it {second}."
    )


def _expert(model: Model, index: int, units: Units, full: bool) -> ExpertDescription:
    expert, off = model.experts[index], vetoes(model.experts[index], model)
    listed = [number for number in range(len(expert.boxes)) if full or number not in off]
    if expert.kernels:
        lines = _sketch_lines(model, expert, units)
    else:  # the other shapes keep their numbers only if the vetoes come last
        last = min(off, default=0) == len(expert.boxes) - len(off)
        lines = _rule_lines(model, without_vetoes(model, expert) if last else expert)
    if expert.kernels and (full or not lines):
        lines += _kernel_lines(model, expert.kernels, units)
    lines += _veto_lines(model, [expert.boxes[i].where for i in sorted(off)], units)
    shown = listed
    if len(listed) > SHAPE_LIMIT and not full:
        shown = sorted(listed, key=lambda number: -abs(expert.boxes[number].weight))[:SUMMARY_LENGTH]
        lines.append(_weight_shares(expert))
    return ExpertDescription(
        title=printable(_title(model, index)),
        lines=tuple(map(printable, lines)),
        intercept=expert.intercept,
        shapes=tuple(
            ShapeLine(i + 1, expert.boxes[i].weight, rule_text(model, expert.boxes[i].where, units, brief=False))
            for i in shown
        ),
        shapes_left_out=len(listed) - len(shown),
        centres=_centres(expert.kernels) if full and expert.kernels else (),
    )


def _veto_lines(model: Model, regions: list[Where], units: Units) -> list[str]:
    ranges = {name: tails for name, tails in _tails(model).items() if all(tail in regions for tail in tails)}
    others = [rule_text(model, where, units) for where in regions if not any(where in t for t in ranges.values())]
    lines = [f"Off outside the training range of {', '.join(ranges)}."] if ranges else []
    return [*lines, f"Off where {_either(others)}."] if others else lines


def _tails(model: Model) -> dict[str, list[Where]]:
    """For each numeric feature in use, the regions below and above what training saw."""
    seen = model.training.features if model.training else {}
    ranges = {name: entry for name, entry in seen.items() if name in model.used_features and entry.min is not None}
    return {name: [{name: Condition(lt=e.min)}, {name: Condition(gt=e.max)}] for name, e in ranges.items()}


def _range_notes(model: Model, units: Units) -> list[str]:
    regions = [expert.boxes[i].where for expert in model.experts for i in vetoes(expert, model)]
    ranges = [
        rule_text(model, {name: Condition(ge=below[name].lt, le=above[name].gt)}, units)
        for name, (below, above) in _tails(model).items()
        if below in regions and above in regions
    ]
    return [f"Training ranges: {'; '.join(ranges)}."] if ranges else []


def _either(rules: list[str]) -> str:
    return " or ".join(f"({rule})" if " and " in rule and len(rules) > 1 else rule for rule in rules)


def _title(model: Model, index: int) -> str:
    expert, parts = model.experts[index], []
    if trees := {box.tree for box in expert.boxes} - {None}:
        depth = max(len(box.where) for box in expert.boxes)
        parts.append(
            f"{counted(len(trees), 'tree')}, whose leaves make {counted(len(expert.boxes), 'shape')} "
            f"of up to {counted(depth, 'feature')}"
        )
    elif shapes := len(without_vetoes(model, expert).boxes):
        parts.append(counted(shapes, "shape"))
    if expert.kernels:
        kind = "Gaussian" if expert.kernels.type == "gaussian" else expert.kernels.type
        parts.append(counted(len(expert.kernels.weights), f"{kind} kernel"))
    content = " and ".join(parts) or f"the constant {expert.intercept:g}"
    if len(model.experts) == 1:
        return f"The score: {content}"
    read = sorted(own_features(model, expert), key=model.column)
    return f"{expert_name(model, index).capitalize()}: {content}" + (f" on {_listed(read)}" if read else "")


def _rule_lines(model: Model, expert: Expert) -> list[str]:
    if not expert.boxes:
        return []
    count, alone = len(expert.boxes), len(model.experts) == 1
    if (needed := shapes_needed(expert, strict=model.strict)) and (alone or needed[0]):
        label, fewest = label_text(model.classes[needed[0]]), needed[1]
        if count == 1:
            return [f"{label} where the shape holds."]
        if fewest in (1, count):
            return [f"{label} where {'any shape holds (OR)' if fewest == 1 else 'all shapes hold (AND)'}."]
        return [f"{label} where at least {fewest} of the {count} shapes hold."]
    if (composed := set_terms(expert, strict=model.strict)) is None:
        return ["Add the intercept and the weight of each shape that holds."]
    return [f"{label_text(model.classes[1])} for {composed}."]


def _sketch_lines(model: Model, expert: Expert, units: Units) -> list[str]:
    if len(model.experts) > MOST_SKETCHES or (found := sketch(model, expert)) is None:
        return []
    first, *others = (rule_text(model, where, units) for where in found.boxes)
    lines = [f"{label_text(model.classes[1])} roughly where {first}", *(f"or {rule}" for rule in others)]
    return [
        *lines,
        f"(read off a grid and not proved; this has {found.share:.0%} of the grid points at which it fires).",
    ]


def _kernel_lines(model: Model, kernels: Kernels, units: Units) -> list[str]:
    """For each input, where the centres lie and how far a kernel reaches."""
    indicators = {d.name: d.indicator for d in model.derived if d.indicator}
    lines, groups = [], []
    for index, (name, gamma) in enumerate(zip(kernels.inputs, kernels.gamma, strict=True)):
        places = [centre[index] for centre in kernels.centers]
        if indicator := indicators.get(name):
            groups.append(rule_text(model, {indicator.feature: indicator}, units))
        elif gamma and places:
            unit = f" {units[name]}" if name in units else ""
            spread = f"{min(places):.5g} to {max(places):.5g}{unit}"
            lines.append(f"{quoted_name(name)}: centres from {spread}, kernel width {1 / math.sqrt(gamma):.3g}{unit}.")
    return [*lines, f"Tells apart {'; '.join(groups)}."] if groups else lines


def _centres(kernels: Kernels) -> tuple[ShapeLine, ...]:
    places = [zip(map(quoted_name, kernels.inputs), centre, strict=True) for centre in kernels.centers]
    texts = [printable("near " + ", ".join(f"{name} = {value:.7g}" for name, value in place)) for place in places]
    return tuple(ShapeLine(i, w, text) for i, (w, text) in enumerate(zip(kernels.weights, texts, strict=True), 1))


def _weight_shares(expert: Expert) -> str:
    largest = max(abs(box.weight) for box in expert.boxes) or 1.0
    shares: dict[str, float] = defaultdict(float)
    for box in expert.boxes:
        for name in box.where:
            shares[name] += abs(box.weight) / largest / len(box.where)
    total = sum(shares.values()) or 1.0
    ranked = sorted(shares, key=lambda name: -shares[name])
    return f"Features by their share of the weights: {_listed([f'{n} {shares[n] / total:.0%}' for n in ranked])}."


def _notes(model: Model) -> list[str]:
    notes = [_tanh_text(derived) for derived in model.derived if derived.tanh]
    if any(expert.kernels for expert in model.experts):
        notes.append("Kernels need all their numeric inputs: with one missing, their local model abstains.")
    sides = {name for e in model.experts for box in e.boxes for name, side in box.where.items() if _splits_flag(side)}
    if flags := [f.name for f in model.features if f.name in sides and is_flag(model, f.name)]:
        notes.append(f"Shown as 0 or 1, the only values in training (the model file has the cuts): {_listed(flags)}.")
    if unused := [feature.name for feature in model.features if feature.name not in model.used_features]:
        notes.append(f"Not used: {_listed(unused)}.")
    if model.rounding:
        notes.append(f"The original library's score lies within {model.rounding:.3g} of this one.")
    if model.calibration:
        formula = f"logistic({model.calibration.slope:.4g} * score {_signed(model.calibration.offset)})"
        notes.append(f"The probability of {label_text(model.classes[1])} is {formula}.")
    return notes


def _splits_flag(side: Condition) -> bool:
    return side.holds(0.0) != side.holds(1.0)


def _tanh_text(derived: Derived) -> str:
    assert derived.tanh
    terms = [f"{_signed(weight)} * {quoted_name(name)}" for name, weight in derived.tanh.weights.items()]
    return f"{quoted_name(derived.name)} = tanh({' '.join([*terms, _signed(derived.tanh.bias)]).removeprefix('+ ')})"


def _signed(number: float) -> str:
    return f"{'-' if number < 0 else '+'} {abs(number):.6g}"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - SUMMARY_LENGTH:,} more" if len(names) > SUMMARY_LENGTH else ""
    return ", ".join(names[:SUMMARY_LENGTH]) + more
