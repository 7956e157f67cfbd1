"""Shapes that can hold together, or one without another, though they never do in the data.

Their weights were never fitted to that case, so their sum there is an accident of training.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from verishape.geometry import ValueSet, Where
from verishape.model import Model
from verishape.model.listing import ListedShape
from verishape.spec import BoundSpec


class Unvisited(NamedTuple):
    expected_rows: float  # if the shapes were independent
    inside: tuple[ListedShape, ...]
    outside: tuple[ListedShape, ...] = ()


def unvisited_combinations(
    bound: BoundSpec, shapes: Sequence[ListedShape], rows: np.ndarray
) -> Iterator[tuple[Unvisited, Where]]:
    """Each combination with a box that lies within it and the domain, the largest first. `assume` may rule one out."""
    for entry in sorted(_without_rows(bound.model, shapes, rows), key=lambda entry: -entry.expected_rows):
        if (box := _box_within(bound, entry)) is not None:
            yield entry, box


def _without_rows(model: Model, shapes: Sequence[ListedShape], rows: np.ndarray) -> Iterator[Unvisited]:
    """Two or three shapes that share no row, and one that has none outside another, where any fewer have rows."""
    total, places = len(rows), range(len(shapes))
    bits = np.array([np.packbits(model.inside(shape.where, rows)) for shape in shapes])
    both = np.array([_count(own & bits) for own in bits]).tolist()
    for a, b in permutations(places, 2):
        if a < b and both[a][a] and both[b][b] and not both[a][b]:
            yield Unvisited(both[a][a] * both[b][b] / total, (shapes[a], shapes[b]))
        if 0 < both[a][a] == both[a][b] and both[b][b] < total:
            yield Unvisited(both[a][a] * (1 - both[b][b] / total), (shapes[a],), (shapes[b],))
    for a, b in combinations(places, 2):
        if both[a][b]:
            for c in (b + 1 + np.flatnonzero(_count(bits[a] & bits[b] & bits[b + 1 :]) == 0)).tolist():
                if least := min(both[a][b] * both[c][c], both[a][c] * both[b][b], both[b][c] * both[a][a]):
                    yield Unvisited(least / total, (shapes[a], shapes[b], shapes[c]))


def _count(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits).sum(axis=1)


def _box_within(bound: BoundSpec, entry: Unvisited) -> Where | None:
    categories = bound.model.categories
    common: dict[str, ValueSet] = {}
    for name, condition in (pair for shape in entry.inside for pair in shape.where.items()):
        common[name] = common.get(name, bound.allowed_values(name)) & ValueSet.meeting(condition, categories.get(name))
    boxes = [] if entry.outside else [common]
    for name, condition in (pair for shape in entry.outside for pair in shape.where.items()):
        beyond = common.get(name, bound.allowed_values(name)) - ValueSet.meeting(condition, categories.get(name))
        boxes.append(common | {name: beyond})
    for box in boxes:
        if all(box.values()):
            return {name: values.conditions(categories.get(name))[0] for name, values in box.items()}
    return None
