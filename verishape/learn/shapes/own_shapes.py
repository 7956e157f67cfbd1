"""A dictionary that the user wrote."""

from collections.abc import Sequence
from typing import Any

import msgspec

from verishape.claims.intervals import truth_over
from verishape.claims.space import Space
from verishape.errors import InputError
from verishape.geometry import Where
from verishape.learn.enforcement.cells import cells_of, where_of
from verishape.model import Model
from verishape.model.validation import validate_condition
from verishape.spec import Spec, bind
from verishape.spec.reader import Reader


def own_shapes(shapes: Sequence[Any], blank: Model) -> list[Where]:
    if not shapes:
        raise InputError("the dictionary needs at least one shape.")
    boxes = []
    for number, shape in enumerate(shapes, 1):
        try:
            boxes.append(_box(shape, blank))
        except (InputError, msgspec.ValidationError) as error:
            raise InputError(f"shape {number} of the dictionary: {error}") from None
    return boxes


def _box(shape: Any, blank: Model) -> Where:
    if isinstance(shape, str):
        return _written_box(shape, blank)
    box = msgspec.convert(msgspec.to_builtins(shape, enc_hook=_plain), Where)
    for name, condition in box.items():
        validate_condition(name, condition, {feature.name: feature for feature in blank.features})
    return box


def _written_box(text: str, blank: Model) -> Where:
    formula, space = Reader(blank.features).predicate(text), Space(bind(Spec(), blank), [])
    space.domain = space.everything
    cells = cells_of(formula, space, space.everything)
    if len(cells) != 1 or not truth_over(formula, space, cells[0]):
        raise InputError(f"{text!r} is not one box. Join conditions on single features with 'and'.")
    return where_of(cells[0], space)


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise InputError(f"a shape is a box, written as text or as a dict of conditions, not a {type(value).__name__}.")
    return value.tolist()
