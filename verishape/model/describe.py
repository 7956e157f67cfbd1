"""A model as rules, in its users' own names and units."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verishape.geometry import Condition, Where, quoted_name
from verishape.model.guarantee import guarantee_lines
from verishape.model.model import Model
from verishape.model.parts import Derived, Expert, Kernels
from verishape.model.set_expressions import set_expression, shapes_needed
from verishape.model.sketch import sketch
from verishape.model.terms import Term, terms_of
from verishape.model.training_notes import requirements_served
from verishape.model.wording import (
    Rewording,
    Units,
    counted,
    expert_name,
    is_flag,
    label_text,
    listed,
    off_switches,
    own_features,
    printable,
    rule_text,
    without_off_switches,
)
from verishape.numeric.short import number_text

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
    linear: tuple[ShapeLine, ...]


@dataclass(frozen=True)
class Description:
    """Plain text, to be escaped by whoever renders it."""

    summary: tuple[str, ...]
    experts: tuple[ExpertDescription, ...]
    notes: tuple[str, ...]


def describe(model: Model, *, units: Units | None = None, full: bool = False, readable: Rewording = dict) -> str:
    """The model as text. `full` lists every shape and kernel centre. `readable` rewords each shape's box."""
    parts = description(model, units=units, full=full, readable=readable)
    shared = [_shared_block(model, shared_lines(model, units or {}, full, readable))] if shares_shapes(model) else []
    tables = shared or map(_expert_block, parts.experts)
    blocks = [list(parts.summary), *tables, list(parts.notes)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def description(
    model: Model, *, units: Units | None = None, full: bool = False, readable: Rewording = dict
) -> Description:
    """The pieces that `describe` prints."""
    experts = tuple(_expert(model, index, units or {}, full, readable) for index in range(len(model.experts)))
    return Description(
        _summary(model), experts, tuple(map(printable, _range_notes(model, units or {}) + _notes(model)))
    )


def size_text(model: Model) -> str:
    """What a model is made of, such as "3 local models of 70 kernels and 2 shapes"."""
    sizes: Counter[str] = Counter()
    for term in (
        term for expert in model.experts for term in terms_of(without_off_switches(model, expert), model.categories)
    ):
        sizes[term.noun] += term.size
    if shares_shapes(model):
        sizes["shape"] = len(shared_shapes(model))
        sizes["linear term"] = len({name for expert in model.experts for name in expert.linear})
    content = " and ".join(counted(size, noun) for noun, size in sorted(sizes.items()) if size) or "a constant"
    several = max(map(len, model.experts_by_class)) > 1
    return f"{counted(len(model.experts), 'local model')} of {content}" if several else content


def shares_shapes(model: Model) -> bool:
    """Whether it has three or more classes whose shapes are best read as one table, with a weight for each class."""
    plain = all(
        not (expert.kernels or expert.forest) and all(box.tree is None for box in expert.boxes)
        for expert in model.experts
    )
    return len(model.classes) > 2 and plain and max(map(len, model.experts_by_class)) == 1


def shared_shapes(model: Model) -> list[tuple[Where, list[float]]]:
    """Each distinct shape, with its weight in each expert."""
    found: dict[frozenset[tuple[str, Condition]], tuple[Where, list[float]]] = {}
    for index, expert in enumerate(model.experts):
        for box in expert.boxes:
            _, weights = found.setdefault(frozenset(box.where.items()), (box.where, [0.0] * len(model.experts)))
            weights[index] += box.weight
    return list(found.values())


def shared_lines(model: Model, units: Units, full: bool, readable: Rewording) -> list[tuple[str, list[float], str]]:
    """Each term's name, its weight in each expert, and its words."""
    lines = [
        (f"S{n}", weights, rule_text(model, readable(where), units, brief=not full) + _purpose(model, where))
        for n, (where, weights) in enumerate(shared_shapes(model), 1)
    ]
    for number, name in enumerate(dict.fromkeys(name for expert in model.experts for name in expert.linear), 1):
        weights = [expert.linear.get(name, 0.0) for expert in model.experts]
        lines.append((f"L{number}", weights, printable(f"times {quoted_name(name)}")))
    return [*lines, ("", [expert.intercept for expert in model.experts], "always (the intercept)")]


def _shared_block(model: Model, lines: list[tuple[str, list[float], str]]) -> list[str]:
    table = [
        (name, *(f"{weight:+.6g}" if weight else "." for weight in weights), text) for name, weights, text in lines
    ]
    head = ("", *(label_text(expert.label) for expert in model.experts), "where")
    return [f"The scores: {size_text(model)}", *(f"  {line}" for line in _aligned([head, *table]))]


def _aligned(table: Sequence[tuple[str, ...]]) -> list[str]:
    """A name, then numbers flush right, then a text."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:]), text]) for name, *numbers, text in table
    ]


def _expert_block(expert: ExpertDescription) -> list[str]:
    table = [(f"S{shape.number}", f"{shape.weight:+.6g}", shape.text) for shape in expert.shapes]
    table += [(f"L{line.number}", f"{line.weight:+.6g}", line.text) for line in expert.linear]
    table += [(f"K{centre.number}", f"{centre.weight:+.6g}", centre.text) for centre in expert.centres]
    if expert.shapes_left_out:
        table.append(("", "", f"and {counted(expert.shapes_left_out, 'lighter shape')}"))
    if table:
        table = [("", "weight", "where"), *table, ("", f"{expert.intercept:+.6g}", "always (the intercept)")]
    return [expert.title, *(f"  {line}" for line in (*expert.lines, *_aligned(table)))]


def _summary(model: Model) -> tuple[str, ...]:
    labels = list(map(label_text, model.classes))
    rows = f", trained on {counted(model.training.rows, 'row')}" if model.training and model.training.rows else ""
    choices = f": {', '.join(labels[:-1])} or {labels[-1]}" if labels else ""
    head = (
        f"Predicts {printable(model.target or ('the class' if labels else 'a number'))}{choices}, "
        f"from {len(model.used_features)} of {counted(len(model.features), 'feature')}{rows}."
    )
    return head, _decision_text(model, labels), *guarantee_lines(model)


def _decision_text(model: Model, labels: list[str]) -> str:
    local_models = counted(len(model.experts), "local model")
    if not labels:
        return "The prediction is the score" + (f": the largest of {local_models}." if len(model.experts) > 1 else ".")
    if model.rule.name == "highest":
        return f"The class with the highest score is given; a tie goes to the {'earlier' if model.strict else 'later'}."
    cutoff = number_text(model.cutoff)
    threshold = f"above {cutoff}" if model.strict else f"{cutoff} or more"
    if len(labels) > 2:
        return f"The last class whose score is {threshold} is given, and {labels[0]} if there is none."
    if model.cutoff and model.calibration:
        threshold += f" (a probability of {model.probabilities(np.array([model.cutoff]))[0, 1]:.6g})"
    if len(model.experts) == 1:
        return f"The class is {labels[1]} where the score is {threshold}, and {labels[0]} elsewhere."
    return f"The class is {labels[0]} unless one of {local_models} scores {threshold}, which makes it {labels[1]}."


def _expert(model: Model, index: int, units: Units, full: bool, readable: Rewording) -> ExpertDescription:
    expert, off = model.experts[index], off_switches(model, model.experts[index])
    numbers = [number for number in range(len(expert.boxes)) if full or number not in off]
    if expert.kernels:
        lines = _sketch_lines(model, expert, units)
    else:  # the other shapes keep their numbers only if the off switches come last
        last = min(off, default=0) == len(expert.boxes) - len(off)
        lines = _rule_lines(model, without_off_switches(model, expert) if last else expert)
    if expert.kernels and (full or not lines):
        lines += _kernel_lines(model, expert.kernels, units)
    lines += _off_lines(model, [expert.boxes[i].where for i in sorted(off)], units)
    lines += [_split_shares(term) for term in model.terms[index] if not term.yields_every_region]
    shown = numbers
    if len(numbers) > SHAPE_LIMIT and not full:
        shown = sorted(numbers, key=lambda number: -abs(expert.boxes[number].weight))[:SUMMARY_LENGTH]
        lines.append(_weight_shares(expert))
    return ExpertDescription(
        title=printable(_title(model, index)),
        lines=tuple(map(printable, lines)),
        intercept=expert.intercept,
        shapes=tuple(
            ShapeLine(
                i + 1,
                box.weight,
                rule_text(model, readable(box.where), units, brief=False) + _purpose(model, box.where),
            )
            for i, box in zip(shown, map(expert.boxes.__getitem__, shown), strict=True)
        ),
        shapes_left_out=len(numbers) - len(shown),
        linear=tuple(
            ShapeLine(number, weight, printable(f"times {quoted_name(name)}"))
            for number, (name, weight) in enumerate(expert.linear.items(), 1)
        ),
        centres=_centres(expert.kernels) if full and expert.kernels else (),
    )


def _purpose(model: Model, where: Where) -> str:
    """What follows a shape's rule if training placed it for requirements."""
    ids = requirements_served(model, where)
    return printable(f"   [for {', '.join(ids)}]") if ids else ""


def _off_lines(model: Model, regions: list[Where], units: Units) -> list[str]:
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
    regions = [expert.boxes[i].where for expert in model.experts for i in off_switches(model, expert)]
    ranges = [
        rule_text(model, {name: Condition(ge=below[name].lt, le=above[name].gt)}, units)
        for name, (below, above) in _tails(model).items()
        if below in regions and above in regions
    ]
    return [f"Training ranges: {'; '.join(ranges)}."] if ranges else []


def _either(rules: list[str]) -> str:
    return " or ".join(f"({rule})" if " and " in rule and len(rules) > 1 else rule for rule in rules)


def _title(model: Model, index: int) -> str:
    expert = model.experts[index]
    content = " and ".join(term.words() for term in terms_of(without_off_switches(model, expert), model.categories))
    content = content or f"the constant {expert.intercept:g}"
    if len(model.experts) == 1:
        return f"The score: {content}"
    read = sorted(own_features(model, expert), key=model.column)
    name = expert_name(model, index)
    return f"{name[0].upper()}{name[1:]}: {content}" + (f" on {listed(read)}" if read else "")


def _rule_lines(model: Model, expert: Expert) -> list[str]:
    if not expert.boxes or expert.linear or expert.forest or len(model.classes) != 2:
        return []
    count, alone = len(expert.boxes), len(model.experts) == 1
    if (needed := shapes_needed(expert, model.rule)) and (alone or needed[0]):
        label, fewest = label_text(model.classes[needed[0]]), needed[1]
        if count == 1:
            return [f"{label} where the shape holds."]
        if fewest in (1, count):
            return [f"{label} where {'any shape holds (OR)' if fewest == 1 else 'all shapes hold (AND)'}."]
        return [f"{label} where at least {fewest} of the {count} shapes hold."]
    if (composed := set_expression(expert, model.rule)) is None:
        return ["Add the intercept and the weight of each shape that holds."]
    return [f"{label_text(model.classes[1])} for {composed}."]


def _sketch_lines(model: Model, expert: Expert, units: Units) -> list[str]:
    if len(model.experts) > MOST_SKETCHES or (found := sketch(model, expert)) is None:
        return []
    first, *others = (rule_text(model, where, units) for where in found.boxes)
    lines = [
        f"{label_text(model.classes[1] if expert.label is None else expert.label)} roughly where {first}",
        *(f"or {rule}" for rule in others),
    ]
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
    return f"Features by their share of the weights: {listed([f'{n} {shares[n] / total:.0%}' for n in ranked])}."


def _split_shares(term: Term) -> str:
    mentions = term.mentions()
    shares = [f"{name} {count / mentions.total():.0%}" for name, count in mentions.most_common()]
    ranking = f" Features by their share of the splits: {listed(shares)}." * bool(shares)
    return f"Its leaves are not listed: the model file has the trees.{ranking}"


def _notes(model: Model) -> list[str]:
    named = [derived for derived in model.derived if derived.formula not in (None, derived.name)]
    notes = [f"{quoted_name(derived.name)} = {derived.formula}" for derived in named]
    notes += [_tanh_text(derived) for derived in model.derived if derived.tanh]
    if any(expert.kernels for expert in model.experts):
        notes.append("Kernels need all their numeric inputs: with one missing, their local model abstains.")
    sides = {name for e in model.experts for box in e.boxes for name, side in box.where.items() if _splits_flag(side)}
    if flags := [f.name for f in model.features if f.name in sides and is_flag(model, f.name)]:
        notes.append(f"Shown as 0 or 1, the only values in training (the model file has the cuts): {listed(flags)}.")
    if unused := [feature.name for feature in model.features if feature.name not in model.used_features]:
        notes.append(f"Not used: {listed(unused)}.")
    if model.is_rounded:
        relative = f", plus {model.relative_rounding:.3g} of the size of its linear terms," * bool(
            model.relative_rounding
        )
        notes.append(f"The original library's score lies within {model.rounding:.3g}{relative} of this one.")
    if (calibration := model.calibration) and len(model.classes) == 2:
        offset = f" {_signed(calibration.offset)}" * bool(calibration.offset)
        formula = f"logistic({calibration.slope:.4g} * score{offset})"
        formula = f"read off a curve through {len(calibration.curve):,} points" if calibration.curve else formula
        formula = "a calibrator's function of the uncalibrated probability" if calibration.inner else formula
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
