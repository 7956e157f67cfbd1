"""A model's shapes, under the names that `show` gives them. Coverage and the maps speak of shapes through these."""

from dataclasses import dataclass

from verishape.geometry import Where
from verishape.model.model import Model
from verishape.model.wording import expert_name, off_switches


@dataclass(frozen=True)
class ListedShape:
    name: str
    where: Where
    weight: float
    expert: int
    index: int  # among its expert's boxes
    is_leaf: bool  # of a tree


def listed_shapes(model: Model) -> list[ListedShape]:
    """The boxes of every expert, less those that only keep a local model within its data."""
    shapes = []
    for number, expert in enumerate(model.experts):
        off, owner = off_switches(model, expert), f" of {expert_name(model, number)}" if len(model.experts) > 1 else ""
        for index, box in enumerate(expert.boxes):
            if index not in off:
                name = f"S{index + 1}{owner}"
                shapes.append(ListedShape(name, box.where, box.weight, number, index, box.tree is not None))
    return shapes


def heaviest(shapes: list[ListedShape], most: int) -> list[ListedShape]:
    return sorted(shapes, key=lambda shape: -abs(shape.weight))[:most]
