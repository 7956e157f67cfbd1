"""The leaves of trees as boxes."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from verishape.adapters.trees import LEAF, Tree, check_leaf_count, whole_range
from verishape.geometry import Condition, ValueSet
from verishape.model import Box, Feature


def boxes_of(trees: Sequence[Tree], features: Sequence[Feature], *, lone_boxes: bool) -> tuple[Box, ...]:
    """A leaf is one box, or several where a value such as 0 stands for missing and so makes a hole in a range.

    The boxes of a tree carry its number, and partition all inputs. With `lone_boxes`, a tree that has a weight at one
    leaf only gives just that leaf.
    """
    sets, boxes = _Sets(features), list[Box]()
    for number, tree in enumerate(trees):
        is_lone = lone_boxes and (tree.leaf_weights != 0).sum() == 1
        for weight, region in _leaves(tree, sets):
            if weight or not is_lone:
                choices = [sets.conditions[values] for values in region.values()]
                check_leaf_count(len(boxes) + math.prod(map(len, choices)))
                boxes += [Box(weight, dict(where), None if is_lone else number) for where in product(*choices)]
    return tuple(boxes)


class _Sets:
    """Numbers each set of a feature's values once, as the same few recur throughout a model.

    A feature's whole range has the number of its column.
    """

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._numbers: dict[tuple[int, ValueSet], int] = {}
        self._sets: list[ValueSet] = []
        self._halves: dict[tuple[int, int], tuple[int | None, int | None]] = {}
        self.conditions: list[list[tuple[str, Condition]]] = []
        for column, feature in enumerate(features):
            self._number(column, whole_range(feature))

    def halves(self, number: int, column: int, goes_left: ValueSet) -> tuple[int | None, int | None]:
        """The parts of a set that go left and right, or None for an empty one."""
        key = number, id(goes_left)
        if key not in self._halves:
            values = self._sets[number]
            self._halves[key] = self._number(column, values & goes_left), self._number(column, values - goes_left)
        return self._halves[key]

    def _number(self, column: int, values: ValueSet) -> int | None:
        if not values:
            return None
        number = self._numbers.setdefault((column, values), len(self._sets))
        if number == len(self._sets):
            feature = self._features[column]
            self._sets.append(values)
            self.conditions.append([(feature.name, condition) for condition in values.conditions(feature.categories)])
        return number


def _leaves(tree: Tree, sets: _Sets) -> Iterator[tuple[float, dict[int, int]]]:
    """From left to right, the weight of each leaf that some input reaches, and by column the sets that lead there."""
    split, left, right, weights = (array.tolist() for array in (tree.split, tree.left, tree.right, tree.weights))
    pending: list[tuple[int, dict[int, int]]] = [(0, {})]
    while pending:
        node, region = pending.pop()
        if split[node] == LEAF:
            yield weights[node], region
            continue
        column, goes_left = tree.splits[split[node]]
        here = region.get(column, column)
        to_left, to_right = sets.halves(here, column, goes_left)
        for child, values in ((right[node], to_right), (left[node], to_left)):
            if values is not None:
                pending.append((child, region if values == here else region | {column: values}))
