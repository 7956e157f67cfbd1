"""Decision trees in one form for all libraries, and their leaves as boxes."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from verishape.errors import InputError
from verishape.geometry import Condition, ValueSet
from verishape.geometry.value_sets import EVERY_VALUE
from verishape.model import Box, Feature
from verishape.model.validation import MAX_TERMS

Region = dict[int, ValueSet]  # by column


class Split(NamedTuple):
    column: int
    goes_left: ValueSet


class Branch(NamedTuple):
    split: Split
    left: int
    right: int


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree as arrays with an entry for each node. The root is node 0, and the others keep the library's order."""

    splits: Sequence[Split | None]  # None at a leaf
    left: Sequence[int]
    right: Sequence[int]
    weights: np.ndarray  # only those of leaves count

    @staticmethod
    def of(nodes: Sequence[Branch | float]) -> "Tree":
        """The tree of these nodes, of which a leaf is its weight."""
        branches = [node if isinstance(node, Branch) else (None, -1, -1) for node in nodes]
        splits, left, right = zip(*branches, strict=True)
        return Tree(splits, left, right, np.array([0.0 if isinstance(node, Branch) else node for node in nodes]))

    @cached_property
    def leaf_weights(self) -> np.ndarray:
        return self.weights[[split is None for split in self.splits]]

    def walk(self, ranges: Sequence[ValueSet]) -> Iterator[tuple[int, Region]]:
        """Each node that some input reaches, with the inputs that do. The leaves' regions partition the space."""
        pending: list[tuple[int, Region]] = [(0, {})]
        while pending:
            node, region = pending.pop()
            yield node, region
            if split := self.splits[node]:
                here = region.get(split.column, ranges[split.column])
                to_left, to_right = here & split.goes_left, here - split.goes_left
                for child, values in ((self.right[node], to_right), (self.left[node], to_left)):
                    if values:
                        pending.append((child, region if values == here else region | {split.column: values}))

    def weights_reached(self, rows: np.ndarray) -> np.ndarray:
        """The weight of the leaf that each encoded row reaches."""
        weights, pending = np.empty(len(rows)), [(0, np.arange(len(rows)))]
        while pending:
            node, here = pending.pop()
            if (split := self.splits[node]) is None:
                weights[here] = self.weights[node]
            elif len(here):
                left = split.goes_left.mask(rows[here, split.column])
                pending += [(self.left[node], here[left]), (self.right[node], here[~left])]
        return weights


def check_tree(tree: Tree, columns: int) -> None:
    """Refuse nodes that form no tree. A library may hang on a cycle, so this comes before it first predicts."""
    branches = [node for node, split in enumerate(tree.splits) if split]
    children = [side[node] for side in (tree.left, tree.right) for node in branches]
    if len(set(children)) < len(children) or not all(0 < child < len(tree.splits) for child in children):
        raise InputError("the model is damaged: its nodes do not form a tree.")
    if not all(0 <= split.column < columns for split in tree.splits if split):
        raise InputError("the model is damaged: a split names a feature that it does not have.")


def check_leaf_count(count: int, advice: str = "Fit fewer or smaller trees.") -> None:
    if count > MAX_TERMS:
        raise InputError(f"a model may have at most {MAX_TERMS:,} boxes, and this one's leaves make more. {advice}")


def distinct_splits(trees: Iterable[Tree]) -> dict[int, list[ValueSet]]:
    """For each column, the sets of its values that some split sends left."""
    by_column: dict[int, list[ValueSet]] = {}
    for split in dict.fromkeys(split for tree in trees for split in tree.splits):
        if split:
            by_column.setdefault(split.column, []).append(split.goes_left)
    return by_column


def whole_range(feature: Feature) -> ValueSet:
    if feature.categories is None:
        return EVERY_VALUE
    return ValueSet.of([(0, len(feature.categories) - 1)], missing=True, integer=True)


def boxes_of(trees: Sequence[Tree], features: Sequence[Feature]) -> tuple[Box, ...]:
    """A leaf is one box, or several where a value such as 0 stands for missing and so makes a hole in a range."""

    @cache
    def conditions(column: int, values: ValueSet) -> list[tuple[str, Condition]]:
        return [(features[column].name, condition) for condition in values.conditions(features[column].categories)]

    ranges, boxes = [whole_range(feature) for feature in features], list[Box]()
    for number, tree in enumerate(trees):
        for node, region in tree.walk(ranges):
            if tree.splits[node] is None:
                choices = [conditions(*entry) for entry in region.items()]
                check_leaf_count(len(boxes) + math.prod(map(len, choices)))
                boxes += [Box(float(tree.weights[node]), dict(where), number) for where in product(*choices)]
    return tuple(boxes)
