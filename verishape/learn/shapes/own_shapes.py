"""A dictionary that the user wrote."""

from collections.abc import Sequence
from typing import Any

import msgspec

from verishape.claims.intervals import truth_over
from verishape.errors import InputError
from verishape.geometry import Where
from verishape.learn.enforcement.box_space import BoxSpace
from verishape.learn.enforcement.cells import cells_of
from verishape.learn.training_set import TrainingSet
from verishape.model import Model
from verishape.model.validation import validate_condition
from verishape.spec import Spec, bind


def own_shapes(shapes: Sequence[Any], data: TrainingSet) -> list[Where]:
    if not shapes:
        raise InputError("the dictionary needs at least one shape.")
    boxes = []
    for number, shape in enumerate(shapes, 1):
        try:
            boxes.append(_box(shape, data))
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"shape {number} of the dictionary: {error}") from None
    return boxes


def _box(shape: Any, data: TrainingSet) -> Where:
    if isinstance(shape, str):
        return _written_box(shape, data.blank)
    box = msgspec.convert(msgspec.to_builtins(shape, enc_hook=_plain), Where)
    for name, condition in box.items():
        validate_condition(name, condition, {feature.name: feature for feature in data.features})
    return box


def _written_box(text: str, blank: Model) -> Where:
    bound = bind(Spec(domain={feature.name: {"missing": True} for feature in blank.features}), blank)
    boxes = BoxSpace(bound)
    region = boxes.on_formulas(bound.reader().predicate(text), lambda formula, side: True)
    cells = cells_of(region, boxes.space, boxes.space.domain)
    if len(cells) != 1 or not truth_over(region, boxes.space, cells[0]):
        raise InputError(f"{text!r} is not one box. Join conditions on single features or formulas with 'and'.")
    return boxes.where(cells[0])


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise InputError(f"a shape is a box, written as text or as a dict of conditions, not a {type(value).__name__}.")
    return value.tolist()
