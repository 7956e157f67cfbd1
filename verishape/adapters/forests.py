"""Trees in the model's own form for them, where their leaves are too many, or lie too deep, to list as boxes."""

from collections.abc import Sequence

from msgspec.structs import asdict

from verishape import model
from verishape.adapters.trees import LEAF, Split, Tree, whole_range
from verishape.model import Feature, Forest, Indicator
from verishape.numeric.doubles import LARGEST

MOST_BOXES, MOST_LEAVES_A_TREE = 50_000, 512


def is_large(trees: Sequence[Tree]) -> bool:
    leaves = sum(len(tree.leaf_weights) for tree in trees)
    return leaves > MOST_BOXES or leaves > max(MOST_BOXES // 10, MOST_LEAVES_A_TREE * len(trees))


def forest_of(trees: Sequence[Tree], features: Sequence[Feature]) -> Forest | None:
    """None if some split does not part a number's values at one threshold."""
    numbers: dict[Indicator, int] = {}
    by_splits: dict[int, list[tuple[int | None, bool]]] = {}
    for splits in {id(tree.splits): tree.splits for tree in trees}.values():
        tests = [_test(split, features[split.column]) for split in splits]
        if None in tests:
            return None
        found = (test for test in tests if test)
        by_splits[id(splits)] = [
            (None if own is None else numbers.setdefault(own, len(numbers)), turned) for own, turned in found
        ]
    return Forest(tuple(numbers), tuple(_in_preorder(tree, by_splits[id(tree.splits)]) for tree in trees))


def _test(split: Split, feature: Feature) -> tuple[Indicator | None, bool] | None:
    """The condition for going left, and whether the children change places for it. Without one, all go that way."""
    left, right = split.goes_left & whole_range(feature), whole_range(feature) - split.goes_left
    if not (left and right):
        return None, not left
    for values, turned in ((left, False), (right, True)):
        if feature.categories is not None or [low for low, _ in values.ranges] == [-LARGEST]:
            return Indicator(feature=feature.name, **asdict(values.conditions(feature.categories)[0])), turned
    return None


def _in_preorder(tree: Tree, tests: list[tuple[int | None, bool]]) -> model.Tree:
    split, left, right, weights = (array.tolist() for array in (tree.split, tree.left, tree.right, tree.weights))
    nodes, leaves, pending = [], [], [0]
    while pending:
        if split[node := pending.pop()] == LEAF:
            nodes.append(LEAF)
            leaves.append(weights[node])
            continue
        number, turned = tests[split[node]]
        first, second = (right[node], left[node]) if turned else (left[node], right[node])
        pending += (first,) if number is None else (second, first)
        nodes += () if number is None else (number,)
    return model.Tree(tuple(nodes), tuple(leaves))
