"""Decision trees in one form for all libraries."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.geometry.value_sets import EVERY_VALUE
from verishape.model import Feature
from verishape.model.parts import LEAF
from verishape.model.validation import MAX_TERMS

Region = dict[int, ValueSet]  # by column


class Split(NamedTuple):
    column: int
    goes_left: ValueSet


class Branch(NamedTuple):
    split: Split
    left: int
    right: int


class Splits(tuple[Split, ...]):
    """The splits that the nodes of a tree refer to by number. The trees of a forest share theirs."""

    def go_left(self, numbers: np.ndarray, rows: np.ndarray, which: np.ndarray) -> np.ndarray:
        """For some encoded rows, each at a split of its own, whether it goes left."""
        columns, lows, highs, missing, is_range = (array[numbers] for array in self._arrays)
        values = rows[which, columns]
        left = np.where(np.isnan(values), missing, (lows <= values) & (values <= highs))
        for number in np.unique(numbers[~is_range]):
            here = numbers == number
            left[here] = self[number].goes_left.mask(values[here])
        return left

    @cached_property
    def _arrays(self) -> list[np.ndarray]:
        ends = [values.ranges[0] if values.ranges else (math.inf, -math.inf) for _, values in self]
        fields = [(column, *ends[n], values.missing, len(values.ranges) < 2) for n, (column, values) in enumerate(self)]
        return [np.array(field) for field in zip(*fields, strict=True)]


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree as arrays with an entry for each node. The root is node 0, and the others keep the library's order."""

    splits: Splits
    split: np.ndarray  # the number of the node's split, or LEAF
    left: np.ndarray
    right: np.ndarray
    weights: np.ndarray  # only those of leaves count

    @staticmethod
    def of(nodes: Sequence[Branch | float]) -> "Tree":
        """The tree of these nodes, of which a leaf is its weight."""
        numbers: dict[Split, int] = {}
        links, weights = np.full((3, len(nodes)), LEAF), np.zeros(len(nodes))
        for index, node in enumerate(nodes):
            if isinstance(node, Branch):
                links[:, index] = numbers.setdefault(node.split, len(numbers)), node.left, node.right
            else:
                weights[index] = node
        return Tree(Splits(numbers), links[0], links[1], links[2], weights)

    @property
    def leaf_weights(self) -> np.ndarray:
        return self.weights[self.split == LEAF]

    def weights_reached(self, rows: np.ndarray) -> np.ndarray:
        """The weight of the leaf that each encoded row reaches."""
        nodes = np.zeros(len(rows), int)
        moving = np.flatnonzero(self.split[nodes] != LEAF)
        while len(moving):
            here = nodes[moving]
            goes_left = self.splits.go_left(self.split[here], rows, moving)
            nodes[moving] = reached = np.where(goes_left, self.left[here], self.right[here])
            moving = moving[self.split[reached] != LEAF]
        return self.weights[nodes]

    def path_to(self, node: int) -> Iterator[tuple[int, bool]]:
        """The splits above a node, from its parent's to the root's, and whether the way to it goes left there."""
        for _ in self.split:  # no further, as nodes that the root does not reach may form a cycle
            if (parent := self._parents[node]) == LEAF:
                return
            yield int(self.split[parent]), self.left[parent] == node
            node = parent

    @cached_property
    def _parents(self) -> np.ndarray:
        parents, branches = np.full(len(self.split), LEAF), np.flatnonzero(self.split != LEAF)
        parents[self.left[branches]] = parents[self.right[branches]] = branches
        return parents


def check_tree(tree: Tree) -> None:
    """Refuse nodes that form no tree. A library may hang on a cycle, so this comes before it first predicts."""
    children = np.concatenate([tree.left[tree.split != LEAF], tree.right[tree.split != LEAF]])
    if len(np.unique(children)) < len(children) or not ((children > 0) & (children < len(tree.split))).all():
        raise InputError("the model is damaged: its nodes do not form a tree.")


def check_leaf_count(count: int, advice: str = "Fit fewer or smaller trees.") -> None:
    if count > MAX_TERMS:
        raise InputError(f"a model may have at most {MAX_TERMS:,} boxes, and this one's leaves make more. {advice}")


def distinct_splits(trees: Iterable[Tree]) -> dict[int, list[ValueSet]]:
    """For each column, the sets of its values that some split sends left."""
    by_column: dict[int, dict[ValueSet, None]] = {}
    for splits in {id(tree.splits): tree.splits for tree in trees}.values():
        for column, values in splits:
            by_column.setdefault(column, {})[values] = None
    return {column: list(sets) for column, sets in by_column.items()}


def whole_range(feature: Feature) -> ValueSet:
    if feature.categories is None:
        return EVERY_VALUE
    return ValueSet.of([(0, len(feature.categories) - 1)], missing=True, integer=True)
