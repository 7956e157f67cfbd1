"""Decision trees in one form for all libraries, and their leaves as boxes."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from verishape.errors import InputError
from verishape.geometry import Condition, ValueSet
from verishape.geometry.value_sets import EVERY_VALUE
from verishape.model import Box, Feature
from verishape.model.validation import MAX_TERMS


class Split(NamedTuple):
    column: int
    goes_left: ValueSet
    left: int
    right: int


Tree = list[Split | float]  # the root comes first, and a leaf is its weight
Region = dict[int, ValueSet]


def whole_range(feature: Feature) -> ValueSet:
    if feature.categories is None:
        return EVERY_VALUE
    return ValueSet.of_codes(range(len(feature.categories)), missing=True)


def walk(tree: Tree, ranges: Sequence[ValueSet]) -> Iterator[tuple[Split | float, Region]]:
    """Each node that some input reaches, with the inputs that do. The leaves' regions partition the space."""
    pending: list[tuple[int, Region]] = [(0, {})]
    visited = set()
    while pending:
        index, region = pending.pop()
        if index in visited or not 0 <= index < len(tree):
            raise InputError("the model is damaged: its nodes do not form a tree.")
        visited.add(index)
        yield (node := tree[index]), region
        if isinstance(node, Split):
            if not 0 <= node.column < len(ranges):
                raise InputError("the model is damaged: a split names a feature that it does not have.")
            here = region.get(node.column, ranges[node.column])
            for child, side in ((node.right, ~node.goes_left), (node.left, node.goes_left)):
                values = here & side
                if values:
                    pending.append((child, region if values == here else region | {node.column: values}))


def check_leaf_count(count: int) -> None:
    if count > MAX_TERMS:
        raise InputError(f"a model may have at most {MAX_TERMS:,} boxes, and this one's leaves make more.")


def boxes_of(trees: Sequence[Tree], features: Sequence[Feature]) -> tuple[Box, ...]:
    """A leaf is one box, or several where a value such as 0 stands for missing and so makes a hole in a range."""

    @cache
    def sides(column: int, values: ValueSet) -> list[tuple[str, Condition]]:
        return [(features[column].name, condition) for condition in values.conditions(features[column].categories)]

    ranges, boxes = [whole_range(feature) for feature in features], list[Box]()
    for number, tree in enumerate(trees):
        for node, region in walk(tree, ranges):
            if not isinstance(node, Split):
                choices = [sides(*entry) for entry in region.items()]
                check_leaf_count(len(boxes) + math.prod(map(len, choices)))
                boxes += [Box(node, dict(where), number) for where in product(*choices)]
    return tuple(boxes)


def leaf_weights(tree: Tree) -> list[float]:
    return [node for node in tree if not isinstance(node, Split)]


def weights_reached(tree: Tree, rows: np.ndarray) -> np.ndarray:
    """The weight of the leaf that each encoded row reaches."""
    weights, columns = np.empty(len(rows)), rows.T
    pending = [(tree[0], np.arange(len(rows)))]
    while pending:
        node, here = pending.pop()
        if not isinstance(node, Split):
            weights[here] = node
        elif len(here):
            left = node.goes_left.mask(columns[node.column][here])
            pending += [(tree[node.left], here[left]), (tree[node.right], here[~left])]
    return weights
