"""A library's tree with a repair's boxes laid over it: its own splits where they still serve, and new ones below."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from verishape.adapters.hints import Hints
from verishape.adapters.native import Native
from verishape.adapters.thresholds import up_to
from verishape.adapters.trees import LEAF, Tree, whole_range
from verishape.geometry import Condition, ValueSet
from verishape.model import OTHER, Box, Model
from verishape.numeric.doubles import LARGEST, previous_double

Region = dict[int, ValueSet]  # by column
Weighted = tuple[Region, float]


class NewSplit(NamedTuple):
    """It sends left the numbers up to `cut`, or else the categories with these `codes` and no missing value."""

    column: int
    cut: float = -np.inf
    missing_left: bool = False
    codes: tuple[int, ...] | None = None


@dataclass(frozen=True, eq=False)
class Node:
    """A leaf, or a split: that of a node of the file's tree, or a new one."""

    cover: float  # how much of the training data reaches it, for tools that explain a prediction
    weight: float  # of a split, the mean of its leaves'
    split: int | NewSplit | None = None
    children: tuple["Node", ...] = ()

    @staticmethod
    def of(split: int | NewSplit, left: "Node", right: "Node") -> "Node":
        cover = left.cover + right.cover
        return Node(cover, (left.cover * left.weight + right.cover * right.weight) / cover, split, (left, right))

    def breadth_first(self) -> list["Node"]:
        nodes = [self]
        for node in nodes:
            nodes += node.children
        return nodes


class Format(ABC):
    """One library's file, of which only the rounds that predict are kept."""

    @abstractmethod
    def read(self, hints: Hints) -> Native:
        """The file as the importer reads it."""

    @abstractmethod
    def covers(self, score: int, number: int) -> np.ndarray:
        """For each node of a tree of one class's score, how much of the training data reached it."""

    @abstractmethod
    def is_categorical(self, column: int) -> bool: ...

    @abstractmethod
    def widened(self, values: ValueSet) -> ValueSet:
        """A range of numbers, with all that the library cannot tell from them."""

    @abstractmethod
    def written(self, changed: Sequence[Mapping[int, Node]], added: Sequence[Sequence[Node]]) -> bytes:
        """The file with, for each class's score, some trees replaced and some more at the end."""


class Overlay:
    """`usual` has, by column, the encoded value whose branch takes the place of each split there."""

    def __init__(self, model: Model, format: Format, usual: Mapping[int, float], rows: np.ndarray) -> None:
        self._model, self._format, self._usual, self._rows = model, format, usual, rows
        self._whole = [whole_range(feature) for feature in model.features]
        self._values = cache(self._values_of)

    def on(self, tree: Tree, covers: np.ndarray, boxes: Sequence[Box]) -> Node:
        def walk(node: int, region: Region, boxes: list[Weighted], cover: float) -> Node:
            if tree.split[node] == LEAF or not boxes:
                return self._grown(region, boxes, cover)
            (column, goes_left), children = tree.splits[tree.split[node]], (tree.left[node], tree.right[node])
            if column in self._usual:
                return walk(children[not goes_left.mask(np.array([self._usual[column]]))[0]], region, boxes, cover)
            shares = (covers[list(children)] + 1e-9) / (covers[list(children)] + 1e-9).sum()
            halves = zip(children, self._halves(region, boxes, column, goes_left), shares.tolist(), strict=True)
            return Node.of(int(node), *(walk(child, *half, cover * share) for child, half, share in halves))

        return walk(0, {}, self._weighted(boxes), float(covers[0]) or 1.0)

    def of(self, boxes: Sequence[Box]) -> Node:
        """A new tree that is the sum of these boxes."""
        return self._grown({}, self._weighted(boxes), float(len(self._rows)))

    def _grown(self, region: Region, boxes: list[Weighted], cover: float) -> Node:
        """Split until each box holds all of the region, or none of it."""
        sides = (side for box, _ in boxes for side in sorted(box.items()))
        column, wanted = next(((c, own) for c, own in sides if region.get(c, self._whole[c]) - own), (0, None))
        if wanted is None:
            return Node(cover, math.fsum(weight for _, weight in boxes))
        split, goes_left = self._split(column, region.get(column, self._whole[column]), wanted)
        halves = list(self._halves(region, boxes, column, goes_left))
        counts = [1 + self._count(part) for part, _ in halves]
        children = (self._grown(*half, cover * count / sum(counts)) for half, count in zip(halves, counts, strict=True))
        return Node.of(split, *children)

    def _split(self, column: int, here: ValueSet, wanted: ValueSet) -> tuple[NewSplit, ValueSet]:
        """A split that parts some of the values `here` that are not `wanted` from some that are, and what goes left."""
        inside, outside, categories = here & wanted, here - wanted, self._model.features[column].categories
        if categories and self._format.is_categorical(column) and inside.ranges and outside.ranges:
            has_rest = inside.missing or (OTHER in categories and inside.mask(np.array([categories.index(OTHER)]))[0])
            listed = outside if has_rest else inside  # a missing or unknown category cannot be listed
            codes = tuple(code for low, high in listed.ranges for code in range(int(low), int(high) + 1))
            return NewSplit(column, codes=codes), ValueSet.of_codes(codes, missing=False)
        cut, missing_left = -np.inf, True
        if inside.ranges and outside.ranges:
            low, high = inside.ranges[0]
            is_above = outside.ranges[0][0] < low
            cut, missing_left = previous_double(low) if is_above else high, wanted.missing != is_above
            cut = np.floor(cut) + 0.5 if categories else min(cut, LARGEST)
        return NewSplit(column, float(cut), missing_left), up_to(float(cut), missing=missing_left)

    def _halves(
        self, region: Region, boxes: list[Weighted], column: int, goes_left: ValueSet
    ) -> Iterator[tuple[Region, list[Weighted]]]:
        here = region.get(column, self._whole[column])
        for values in (here & goes_left, here - goes_left):
            meets = cache(lambda own, values=values: bool(own & values))
            yield region | {column: values}, [box for box in boxes if meets(box[0].get(column, here))]

    def _count(self, region: Region) -> int:
        return int(np.all([values.mask(self._rows[:, column]) for column, values in region.items()], axis=0).sum())

    def _weighted(self, boxes: Sequence[Box]) -> list[Weighted]:
        return [(dict(self._values(*side) for side in box.where.items()), box.weight) for box in boxes]

    def _values_of(self, name: str, condition: Condition) -> tuple[int, ValueSet]:
        return self._model.column(name), ValueSet.meeting(condition, self._model.categories.get(name))
