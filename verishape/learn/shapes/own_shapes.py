"""A dictionary that the user wrote."""

from collections.abc import Sequence
from typing import Any

import msgspec

from verishape.errors import InputError
from verishape.model import Model, Where
from verishape.model.validation import validate_condition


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
    box = msgspec.convert(msgspec.to_builtins(shape, enc_hook=_plain), Where)
    for name, condition in box.items():
        validate_condition(name, condition, {feature.name: feature for feature in blank.features})
    return box


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise InputError(f"a shape is a box, written as text or as a dict of conditions, not a {type(value).__name__}.")
    return value.tolist()
