"""Shapes that can hold together, or one without another, though they never do in the data.

Their weights were never fitted to that case, so their sum there is an accident of training.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from verishape.data_coverage.parts import Shape
from verishape.data_coverage.regions import box_formula
from verishape.expressions.predicates import Not, Predicate, all_of
from verishape.geometry import Condition, Where
from verishape.model import Model
from verishape.numeric.doubles import LARGEST
from verishape.spec import BoundSpec

MOST_SHAPES = 60  # the heaviest


@dataclass(frozen=True)
class Unvisited:
    inside: tuple[Shape, ...]
    outside: tuple[Shape, ...]
    expected_rows: float
    box: Where  # within it and the domain

    @property
    def formula(self) -> Predicate:
        excluded = (Not(box_formula(shape.box.where)) for shape in self.outside)
        return all_of([*(box_formula(shape.box.where) for shape in self.inside), *excluded])


def unvisited_combinations(bound: BoundSpec, shapes: Sequence[Shape], rows: np.ndarray) -> Iterator[Unvisited]:
    """Those with most expected rows first. `assume` may yet rule one out."""
    model = bound.model
    for expected, inside, outside in sorted(_empty_cells(model, shapes, rows), key=lambda cell: -cell[0]):
        ways_out = [way for shape in outside for way in _ways_out(model, shape.box.where)] or [{}]
        boxes = (_intersection(bound, [*(shape.box.where for shape in inside), way]) for way in ways_out)
        if (box := next((box for box in boxes if box is not None), None)) is not None:
            yield Unvisited(inside, outside, round(expected, 1), box)


def _empty_cells(
    model: Model, shapes: Sequence[Shape], rows: np.ndarray
) -> Iterator[tuple[float, tuple[Shape, ...], tuple[Shape, ...]]]:
    """Two or three shapes that share no row, and one that has none outside another, where any fewer have rows."""
    total, places = len(rows), range(len(shapes))
    bits = np.array([np.packbits(model.inside(shape.box.where, rows)) for shape in shapes])
    both = np.array([_count(own & bits) for own in bits]).tolist()
    for a, b in permutations(places, 2):
        if a < b and both[a][a] and both[b][b] and not both[a][b]:
            yield both[a][a] * both[b][b] / total, (shapes[a], shapes[b]), ()
        if 0 < both[a][a] == both[a][b] and both[b][b] < total:
            yield both[a][a] * (1 - both[b][b] / total), (shapes[a],), (shapes[b],)
    for a, b in combinations(places, 2):
        if both[a][b]:
            for c in (b + 1 + np.flatnonzero(_count(bits[a] & bits[b] & bits[b + 1 :]) == 0)).tolist():
                if least := min(both[a][b] * both[c][c], both[a][c] * both[b][b], both[b][c] * both[a][a]):
                    yield least / total, (shapes[a], shapes[b], shapes[c]), ()


def _count(bits: np.ndarray) -> np.ndarray:
    return np.bitwise_count(bits).sum(axis=1)


def _ways_out(model: Model, where: Where) -> Iterator[Where]:
    """Single conditions that together cover everything outside a box."""
    for name, side in where.items():
        if side.is_missing:
            yield {name: Condition()}
        elif (categories := model.feature(name).categories) is not None:
            yield {name: Condition(one_of=tuple(category for category in categories if not side.holds(category)))}
        else:
            low, high = side.closed_range()
            yield from ({name: Condition(lt=low)}, {name: Condition(gt=high)})
    yield from ({name: Condition(is_missing=True)} for name, side in where.items() if not side.holds(None))


def _intersection(bound: BoundSpec, boxes: list[Where]) -> Where | None:
    """None if no value of the domain meets all the conditions on some feature."""
    common = {}
    for name in dict.fromkeys(name for box in boxes for name in box):
        sides = [bound.domain[name], *(box[name] for box in boxes if name in box)]
        missing = all(side.holds(None) for side in sides)
        if (categories := bound.model.feature(name).categories) is not None:
            names = tuple(category for category in categories if all(side.holds(category) for side in sides))
            present = Condition(one_of=names, or_missing=missing) if names else None
        else:
            lows, highs = zip(*(side.closed_range() for side in sides), strict=True)
            low, high = max(-LARGEST, *lows), min(LARGEST, *highs)
            some = np.ceil(low) <= high if name in bound.integers else low <= high
            present = Condition(ge=low, le=high, or_missing=missing) if some else None
        if present is None and not missing:
            return None
        common[name] = present or Condition(is_missing=True)
    return common
