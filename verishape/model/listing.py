"""A model's shapes and local models, under the names that `show` gives them. Coverage and the maps use only these."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verishape.geometry import Where
from verishape.model.describe import shared_shapes, shares_shapes
from verishape.model.inputs import Rows
from verishape.model.model import Model
from verishape.model.parts import Box
from verishape.model.terms import BoxTerm, LinearTerm
from verishape.model.training_notes import requirements_served
from verishape.model.wording import expert_name, off_switches

CHUNK_CELLS = 2**24


@dataclass(frozen=True)
class ListedShape:
    name: str
    where: Where
    weights: dict[int, float]  # by expert: several classes may share a shape
    serves: tuple[str, ...]  # the requirements for which training placed it
    is_leaf: bool = False  # of a tree

    @property
    def weight(self) -> float:
        return max(self.weights.values(), key=abs)


def listed_shapes(model: Model) -> list[ListedShape]:
    """The boxes of every expert, less those that only keep a local model within its data."""
    shapes = []
    if shares_shapes(model):
        for number, (where, weights) in enumerate(shared_shapes(model), 1):
            shapes.append(ListedShape(f"S{number}", where, dict(enumerate(weights)), requirements_served(model, where)))
        return shapes
    for number, expert in enumerate(model.experts):
        off, owner = off_switches(model, expert), f" of {expert_name(model, number)}" if len(model.experts) > 1 else ""
        for term in (term for term in model.terms[number] if isinstance(term, BoxTerm)):
            for index, (weight, where) in enumerate(term.regions()):
                if index not in off:
                    is_leaf = term.trees[index] is not None
                    serves = () if is_leaf else requirements_served(model, where)
                    shapes.append(ListedShape(f"S{index + 1}{owner}", where, {number: weight}, serves, is_leaf))
    return shapes


def unlisted_leaves(model: Model) -> int:
    """How many parts `listed_shapes` lacks, as they are too many to list."""
    return sum(term.size for terms in model.terms for term in terms if not term.yields_every_region)


def evaluation_cost(model: Model) -> int:
    """Roughly how many steps it takes to decide one row."""
    return 1 + sum(term.cost for terms in model.terms for term in terms)


def heaviest(shapes: Sequence[ListedShape], most: int) -> list[ListedShape]:
    return sorted(shapes, key=lambda shape: -abs(shape.weight))[:most]


def linear_weights(model: Model) -> dict[str, dict[int, float]]:
    """For each feature or formula that has a linear term, its weights by expert."""
    weights: dict[str, dict[int, float]] = {}
    for number, terms in enumerate(model.terms):
        for name, weight in (entry for term in terms if isinstance(term, LinearTerm) for entry in term.weights.items()):
            weights.setdefault(name, {})[number] = weight
    return weights


def local_models(model: Model) -> list[int]:
    """The experts, if each fires or stays silent by itself, and some class has several."""
    several = max(map(len, model.experts_by_class)) > 1
    return list(range(len(model.experts))) if model.classes and several and model.rule.name == "priority" else []


def rows_inside(model: Model, shapes: Sequence[ListedShape], data: Rows) -> np.ndarray:
    """For each shape, the number of its rows, and then of those labelled with each class."""
    counts = np.zeros((len(shapes), 1 + len(model.classes)), int)
    if not shapes:
        return counts
    term, step = BoxTerm(tuple(Box(1.0, shape.where) for shape in shapes)), max(1, CHUNK_CELLS // len(shapes))
    for start in range(0, len(data), step):
        inside = term.memberships(model.columns(data.values[start : start + step]))
        counts[:, 0] += np.count_nonzero(inside, axis=1)
        if data.labels is not None:
            for given in range(len(model.classes)):
                counts[:, 1 + given] += np.count_nonzero(inside & (data.labels[start : start + step] == given), axis=1)
    return counts
