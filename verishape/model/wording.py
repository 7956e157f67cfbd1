"""The words that descriptions and explanations of a model share."""

import json
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from verishape.geometry import Condition, Where, quoted_name
from verishape.model.model import Model
from verishape.model.parts import Expert, Seen
from verishape.model.terms import terms_of

Units = Mapping[str, str]
Rewording = Callable[[Where], Where]  # to a box that reads better, and means the same where it matters
NAMES_SHOWN = 10


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal or start a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def label_text(label: object) -> str:
    return printable(json.dumps(label, ensure_ascii=False))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else 'leaves' if noun == 'leaf' else noun + 's'}"


def listed(names: Sequence[str], most: int = NAMES_SHOWN) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def expert_name(model: Model, index: int) -> str:
    if len(model.classes) <= 2:
        return f"local model {index + 1}" if len(model.experts) > 1 else "the model"
    given = model.class_index(model.experts[index].label)
    label = label_text(model.classes[given])
    return (
        f"local model {index + 1}, for {label}" if len(model.experts_by_class[given]) > 1 else f"the score of {label}"
    )


def rule_text(model: Model, where: Where, units: Units | None = None, *, brief: bool = True) -> str:
    """A box for people to read. `where_text` gives the same in the spec's language."""
    sides = [_side_text(model, name, side, (units or {}).get(name), brief) for name, side in where.items()]
    return printable(" and ".join(sides) or "any input")


def _side_text(model: Model, name: str, side: Condition, unit: str | None, brief: bool) -> str:
    if side.is_missing:
        return side.text(name)
    present = Condition(gt=side.gt, ge=side.ge, lt=side.lt, le=side.le, one_of=side.one_of)
    text = present.text(name, brief=brief)
    if side.one_of is not None:
        others = tuple(c for c in model.feature(name).categories or () if not side.holds(c))
        if 0 < len(others) < len(side.one_of):
            rest = Condition(one_of=others).text(name, brief=brief).removeprefix(quoted_name(name))
            text = quoted_name(name) + (" !=" + rest[3:] if len(others) == 1 else " not" + rest)
    elif is_flag(model, name) and present.holds(0.0) != present.holds(1.0):
        text = f"{quoted_name(name)} == {int(present.holds(1.0))}"
    elif unit and present != Condition():
        text += f" {unit}"
    return f"({text} or missing({quoted_name(name)}))" if side.or_missing else text


def is_flag(model: Model, name: str) -> bool:
    """Whether training saw nothing but 0 and 1 in this feature."""
    seen = model.training.features.get(name, Seen()) if model.training else Seen()
    return seen.integer and (seen.min, seen.max) == (0, 1)


def off_switches(model: Model, expert: Expert) -> frozenset[int]:
    """The positions of the boxes inside which a local model cannot fire, whatever its other terms add."""
    rivals = max(map(len, model.experts_by_class))
    if not model.classes or model.rule.name != "priority" or not (expert.kernels or rivals > 1):
        return frozenset()
    room = expert.intercept + sum(term.bounds({})[1] for term in terms_of(expert, model.categories)) - model.cutoff
    return frozenset(i for i, box in enumerate(expert.boxes) if box.weight < min(0.0, -room * (1 + 1e-9)))


def without_off_switches(model: Model, expert: Expert) -> Expert:
    off = off_switches(model, expert)
    return replace(expert, boxes=tuple(box for i, box in enumerate(expert.boxes) if i not in off)) if off else expert


def own_features(model: Model, expert: Expert) -> frozenset[str]:
    """The features that an expert reads, but for those that only switch it off."""
    return model.features_of(without_off_switches(model, expert))
