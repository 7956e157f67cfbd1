"""A sum of decision trees that are held as trees, and walked. Forests too large to list as boxes are stored so."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from verishape.geometry import Condition, ValueSet, Where
from verishape.model.derived import Approximate, ExactInputs, ModelColumns
from verishape.model.parts import LEAF, Box, Forest
from verishape.model.reals import Real
from verishape.model.terms.base import Range, Term
from verishape.numeric.doubles import EPSILON, exact_sum, sums_exactly

REGIONS_LISTED = 5000
STEPS_A_LEVEL = 4  # following a split takes about as long as testing so many boxes
T = TypeVar("T")


class Nodes(NamedTuple):
    """Of all trees, one after the other. A node's left child is the next node."""

    roots: Any
    splits: Any
    rights: Any
    weights: Any


class TreeTerm(Term):
    noun, is_stepwise, yields_every_region = "leaf", True, False

    def __init__(self, forest: Forest, categories: Mapping[str, tuple[str, ...]]) -> None:
        self.forest, self._categories = forest, categories

    @cached_property
    def size(self) -> int:
        return sum(len(tree.weights) for tree in self.forest.trees)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(split.feature for split in self.forest.splits)

    def exact(self, inputs: ExactInputs) -> Real:
        splits, reached = self.forest.splits, []
        roots, numbers, rights, weights = self._lists
        for node in roots:
            while (number := numbers[node]) != LEAF:
                node = node + 1 if splits[number].holds(inputs[splits[number].feature]) else rights[node]
            reached.append(weights[node])
        return Real.of(exact_sum(reached))

    def approximate(self, columns: ModelColumns) -> Approximate:
        names, *tests = self._tests
        total, rows = (
            np.zeros(len(columns)),
            np.column_stack([np.zeros((len(columns), 0)), *map(columns.__getitem__, names)]),
        )
        _compiled_walk()(*self.nodes, *tests, np.ascontiguousarray(rows), total)
        return Approximate(total, np.array([self._error]))

    def bounds(self, ranges: Mapping[str, Range]) -> Range:
        return sum(min(tree.weights) for tree in self.forest.trees), sum(
            max(tree.weights) for tree in self.forest.trees
        )

    def conditions_on(self, name: str) -> list[Condition]:
        return [split for split in self.forest.splits if split.feature == name]

    def breakpoints(self, name: str) -> list[float]:
        return sorted({end for condition in self.conditions_on(name) for end in condition.ends})

    def regions(self) -> Iterator[tuple[float, Where]]:
        """Only those of the first leaves, as there are too many to list."""
        return ((box.weight, box.where) for box in islice(self.leaves(), REGIONS_LISTED))

    @property
    def cost(self) -> int:
        return sum(STEPS_A_LEVEL * len(tree.weights).bit_length() for tree in self.forest.trees)

    def mentions(self) -> Counter[str]:
        numbers, mentions = self.nodes.splits, Counter[str]()
        for split, count in zip(self.forest.splits, np.bincount(numbers[numbers != LEAF]).tolist(), strict=False):
            mentions[split.feature] += count
        return mentions

    def words(self) -> str:
        return f"{len(self.forest.trees):,} tree{'s' * (len(self.forest.trees) > 1)} of {self.size:,} leaves"

    def walk(
        self, tree: int, start: T, halves: Callable[[T, int], tuple[T | None, T | None]]
    ) -> Iterator[tuple[T, float]]:
        """Each leaf's weight, with what is left of `start` there.

        `halves` parts that at the split with a given number, into what goes left and right, or None if nothing does.
        """
        roots, splits, rights, weights = self._lists
        pending = [(roots[tree], start)]
        while pending:
            node, here = pending.pop()
            while splits[node] != LEAF:
                left, right = halves(here, splits[node])
                if left is not None and right is not None:
                    pending.append((rights[node], right))
                node, here = (node + 1, left) if left is not None else (rights[node], right)  # type: ignore[assignment]
            yield here, weights[node]

    def leaves(self) -> Iterator[Box]:
        """The same sum as boxes."""
        categories, splits = self._categories, self.forest.splits
        goes_left = cache(lambda number: ValueSet.meeting(splits[number], categories.get(splits[number].feature)))

        def halves(region: dict[str, ValueSet], number: int) -> tuple[Any, Any]:
            name = splits[number].feature
            here = region.get(name) or ValueSet.meeting(Condition(or_missing=True), categories.get(name))
            left, right = here & goes_left(number), here - goes_left(number)
            return region | {name: left} if left else None, region | {name: right} if right else None

        for tree in range(len(self.forest.trees)):
            for region, weight in self.walk(tree, dict[str, ValueSet](), halves):
                yield Box(weight, {name: own.conditions(categories.get(name))[0] for name, own in region.items()}, tree)

    @cached_property
    def nodes(self) -> Nodes:
        trees = self.forest.trees
        splits = np.concatenate([np.array(tree.nodes, np.int32) for tree in trees])
        weights = np.zeros(len(splits))
        weights[splits == LEAF] = np.concatenate([tree.weights for tree in trees])
        # Count the subtrees that are still to come. A node's right child is the next node with the same count.
        steps = np.where(splits == LEAF, -1, 1)
        by_count = np.argsort(np.cumsum(steps) - steps, kind="stable")
        rights = np.zeros(len(splits), np.int32)
        rights[by_count[:-1]] = by_count[1:]
        return Nodes(np.cumsum([0, *(len(tree.nodes) for tree in trees[:-1])]), splits, rights, weights)

    @cached_property
    def _lists(self) -> Nodes:
        return Nodes(*(array.tolist() for array in self.nodes))

    @cached_property
    def _tests(self) -> tuple[Any, ...]:
        """The features; and for each split its column, its last value, where a missing one goes, and its categories."""
        names, members = sorted(self.names), [False]
        columns, rows = {name: column for column, name in enumerate(names)}, []
        for split in self.forest.splits:
            categories = self._categories.get(split.feature)
            start = 0 if categories is None else len(members)
            rows.append((columns[split.feature], split.closed_range()[1], split.holds(None), start))
            members += map(split.holds, categories or ())
        kinds = (np.int32, float, bool, np.int32)
        return (
            names,
            *(np.array([row[place] for row in rows], kind) for place, kind in enumerate(kinds)),
            np.array(members),
        )

    @cached_property
    def _error(self) -> float:
        trees = self.forest.trees
        sizes = sum(max(map(abs, tree.weights)) for tree in trees)
        grid = max(weight.as_integer_ratio()[1] for weight in np.unique(self.nodes.weights).tolist())
        is_exact = grid < 2**60 and sums_exactly([2 * sizes, 1 / grid])
        return 0.0 if is_exact else sizes * (len(trees) + 1) * EPSILON


def _walk(
    roots: Any,
    splits: Any,
    rights: Any,
    weights: Any,
    columns: Any,
    lasts: Any,
    missing: Any,
    starts: Any,
    members: Any,
    rows: Any,
    total: Any,
) -> None:
    for root in roots:
        for row in range(len(rows)):
            node = root
            while splits[node] != LEAF:
                split = splits[node]
                value = rows[row, columns[split]]
                if value != value:
                    goes_left = missing[split]
                else:
                    goes_left = members[starts[split] + int(value)] if starts[split] else value <= lasts[split]
                node = node + 1 if goes_left else rights[node]
            total[row] += weights[node]


@cache
def _compiled_walk() -> Callable[..., None]:
    import numba

    return numba.njit(cache=True, nogil=True)(_walk)
