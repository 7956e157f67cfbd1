"""A model with more categories, which decides as before: it takes those that it did not name for OTHER."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from verishape.geometry import Condition
from verishape.model.inputs import category_value
from verishape.model.model import Model
from verishape.model.parts import OTHER, Expert, Feature, Indicator

C = TypeVar("C", bound=Condition)


def pooled(model: Model, name: str, categories: Iterable[str]) -> tuple[str, ...]:
    """Those of these categories that the model takes for OTHER in this feature."""
    own = model.categories.get(name, ())
    named = set(map(category_value, own))
    return tuple(each for each in categories if category_value(each) not in named) if OTHER in own else ()


def with_features(model: Model, features: tuple[Feature, ...]) -> Model:
    """`features` has all of the model's own, with all their categories."""
    added = {each.name: more for each in features if (more := pooled(model, each.name, each.categories or ()))}
    if not added:
        return replace(model, features=features)

    def widened(name: str, condition: C) -> C:
        listed = condition.one_of or ()
        return replace(condition, one_of=listed + added[name]) if name in added and OTHER in listed else condition

    def test(indicator: Indicator) -> Indicator:
        return widened(indicator.feature, indicator)

    def expert(own: Expert) -> Expert:
        boxes = (replace(box, where={n: widened(n, side) for n, side in box.where.items()}) for box in own.boxes)
        forest = own.forest and replace(own.forest, splits=tuple(map(test, own.forest.splits)))
        return replace(own, boxes=tuple(boxes), forest=forest)

    derived = tuple(replace(each, indicator=each.indicator and test(each.indicator)) for each in model.derived)
    return replace(model, features=features, derived=derived, experts=tuple(map(expert, model.experts)))
