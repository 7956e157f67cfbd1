"""A model's boxes as the code tests them: each box once, with a weight for every expert, and the trees as trees.

A model file holds a tree as its leaves' boxes. They are sorted into a tree again by finding, at each node, a feature
whose values part them into two groups. Boxes that cannot be parted are simply tested one after another.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from verishape.exporting.target import Target
from verishape.geometry import Condition, ValueSet, Where
from verishape.model import Box
from verishape.numeric.doubles import next_double

MAX_DEPTH = 60  # C promises 127 levels of blocks, and each level of a tree takes two


@dataclass
class Shape:
    where: Where
    weights: dict[int, list[float]] = field(default_factory=dict)  # by expert; several if its box is there twice


class Leaf(NamedTuple):
    """A shape of a tree, with the allowed values that it holds of each feature that it names."""

    shape: Shape
    values: dict[str, ValueSet]


class Fork(NamedTuple):
    feature: str
    goes_left: ValueSet
    left: "Node"
    right: "Node"


Node = Fork | list[Leaf]


def arrange(target: Target, boxes: Iterable[tuple[int, Box]]) -> tuple[list[Shape], list[Node]]:
    """The lone shapes and the trees that these experts' boxes make. Experts that have the same tree share it."""
    lone: list[tuple[int, Box]] = []
    by_tree: dict[tuple[int, int], list[Box]] = {}
    for expert, box in boxes:
        if box.tree is None or not box.where or not target.model.formulas.keys().isdisjoint(box.where):
            lone.append((expert, box))
        else:
            by_tree.setdefault((box.tree, expert), []).append(box)
    alike: dict[object, list[tuple[int, Box]]] = {}
    for (number, expert), leaves in by_tree.items():
        form = number, frozenset(frozenset(box.where.items()) for box in leaves)
        alike.setdefault(form, []).extend((expert, box) for box in leaves)
    values, trees = cache(target.values), []
    for group in alike.values():
        found = [Leaf(shape, {n: values(n, c) for n, c in shape.where.items()}) for shape in _merged(group)]
        trees.append(_sorted([leaf for leaf in found if all(leaf.values.values())], 0))
    return _merged(lone), trees


def leaves_of(node: Node) -> list[Leaf]:
    return leaves_of(node.left) + leaves_of(node.right) if isinstance(node, Fork) else node


def _merged(boxes: Iterable[tuple[int, Box]]) -> list[Shape]:
    shapes: dict[frozenset[tuple[str, Condition]], Shape] = {}
    for expert, box in boxes:
        shape = shapes.setdefault(frozenset(box.where.items()), Shape(box.where))
        shape.weights.setdefault(expert, []).append(box.weight)
    return list(shapes.values())


def _sorted(leaves: list[Leaf], depth: int) -> Node:
    if len(leaves) < 2 or depth == MAX_DEPTH:
        return leaves
    for feature in leaves[0].values:
        if not all(feature in leaf.values for leaf in leaves):
            continue
        groups = _separate_groups([leaf.values[feature] for leaf in leaves])
        if len(groups) > 1:
            counts = list(accumulate(map(len, groups[:-1])))
            middle = 1 + min(range(len(counts)), key=lambda place: abs(2 * counts[place] - len(leaves)))
            left, right = ([leaves[i] for group in side for i in group] for side in (groups[:middle], groups[middle:]))
            goes_left = _union([leaf.values[feature] for leaf in left])
            return Fork(feature, goes_left, _sorted(left, depth + 1), _sorted(right, depth + 1))
    return leaves


def _separate_groups(sets: Sequence[ValueSet]) -> list[list[int]]:
    """The sets' places, in as many groups as can be made with no value in two of them, from the lowest values up."""
    places: dict[ValueSet, list[int]] = {}
    for place, values in enumerate(sets):
        places.setdefault(values, []).append(place)
    ends = sorted({end for values in places for low, high in values.ranges for end in (low, next_double(high))})
    bits = {end: 1 << rank for rank, end in enumerate(ends)}
    groups: dict[int, list[int]] = {}  # by a mask with a bit for each piece between two ends, and the last for missing
    for values, members in places.items():
        mask = sum(bits[next_double(high)] - bits[low] for low, high in values.ranges) + (values.missing << len(ends))
        for other in [other for other in groups if other & mask]:
            mask, members = mask | other, groups.pop(other) + members
        groups[mask] = members
    return [groups[mask] for mask in sorted(groups, key=lambda mask: mask & -mask)]


def _union(sets: Sequence[ValueSet]) -> ValueSet:
    ranges = {each for values in sets for each in values.ranges}
    return ValueSet.of(ranges, missing=any(values.missing for values in sets), integer=sets[0].integer)
