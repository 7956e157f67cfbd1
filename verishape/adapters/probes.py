"""Encoded rows on which an import could go wrong: beside each split, with zeros and missing values, near kernels."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from verishape.adapters.library import Library
from verishape.adapters.native import RawScore
from verishape.adapters.thresholds import FLOAT32_MAX
from verishape.adapters.trees import LEAF, Region, Split, Tree, whole_range
from verishape.geometry import ValueSet
from verishape.model import Kernels

MIXED_ROWS = 2_000
MAX_SPLITS = 5_000  # of a model with more distinct splits, so many are drawn
CHUNK_CELLS = 2**22


def probes(scores: Sequence[RawScore], library: Library) -> Iterator[np.ndarray]:
    """The probes of a model, in batches."""
    random = np.random.default_rng(0)
    if kernels := scores[0].kernels:
        yield _near_kernels(kernels, library, random)
    else:
        yield from _Probes(scores, library, random).batches()


def _near_kernels(kernels: Kernels, library: Library, random: np.random.Generator) -> np.ndarray:
    centers = np.array(kernels.centers)[random.integers(len(kernels.centers), size=MIXED_ROWS)]
    reach = random.choice([0, 0.3, 1, 3, 30], (MIXED_ROWS, 1)) / np.sqrt(np.maximum(kernels.gamma, 1e-100))
    rows, names = np.tile(library.ordinary_row, (MIXED_ROWS, 1)), [feature.name for feature in library.features]
    rows[:, [names.index(name) for name in kernels.inputs]] = centers + reach * random.standard_normal(centers.shape)
    return rows


def _first_places(trees: Sequence[Tree]) -> list[tuple[Tree, int]]:
    """For each distinct split, a tree and a node that has it."""
    places: dict[Split, tuple[Tree, int]] = {}
    is_placed = {id(tree.splits): np.zeros(len(tree.splits), bool) for tree in trees}
    for tree in trees:
        placed, branches = is_placed[id(tree.splits)], np.flatnonzero(tree.split != LEAF)
        for node in branches[~placed[tree.split[branches]]].tolist():
            places.setdefault(tree.splits[tree.split[node]], (tree, node))
        placed[tree.split[branches]] = True
    return list(places.values())


class _Probes:
    def __init__(self, scores: Sequence[RawScore], library: Library, random: np.random.Generator) -> None:
        self._library, self._random = library, random
        self._ranges = [whole_range(feature.feature) for feature in library.features]
        self._known_branches: dict[Split, tuple[ValueSet, ValueSet]] = {}
        self._targets = list(self._beside_splits([tree for score in scores for tree in score.trees]))
        pools: list[list[float]] = [
            [0.0, start] if feature.categories is None else list(range(len(feature.categories)))
            for feature, start in zip(library.features, library.ordinary_row.tolist(), strict=True)
        ]
        for column, value, _ in self._targets:
            pools[column].append(value)
        for column in {column for score in scores for column in score.slopes}:
            pools[column] += (random.standard_normal(100) * 10.0 ** random.integers(-3, 7, 100)).tolist()
        distinct = [np.unique(np.array(pool, float)) for pool in pools]
        self._pools = [pool[library.usable(column, pool) & ~np.isnan(pool)] for column, pool in enumerate(distinct)]

    def batches(self) -> Iterator[np.ndarray]:
        """Rows that mix thresholds, zeros and missing values; then rows that reach each split and stand beside it."""
        size = max(1, CHUNK_CELLS // len(self._ranges))
        yield self._made_usable(self._mixed(min(size, MIXED_ROWS)))
        for start in range(0, len(self._targets), size):
            targets = self._targets[start : start + size]
            rows = self._mixed(len(targets))
            for row, (column, value, region) in zip(rows, targets, strict=True):
                for other, values in region.items():
                    row[other] = next(self._ends(other, values), row[other])
                row[column] = value
            yield self._made_usable(rows)

    def _mixed(self, count: int) -> np.ndarray:
        rows = np.column_stack([self._random.choice(pool, count) for pool in self._pools])
        luck = self._random.random(rows.shape)
        rows[luck < 0.05] = 0.0
        rows[luck > 0.9] = math.nan
        return rows

    def _made_usable(self, rows: np.ndarray) -> np.ndarray:
        """The rows, with other values in the place of those on which the library raises."""
        for column, pool in enumerate(self._pools):
            values = rows[:, column]
            usable = self._library.ordinary[column].mask(values) | np.isin(values, pool)
            usable |= np.isnan(values) & (column not in self._library.required)
            values[~usable] = self._random.choice(pool, np.count_nonzero(~usable))
        return rows

    def _beside_splits(self, trees: Sequence[Tree]) -> Iterator[tuple[int, float, Region]]:
        """A column, a value of it at the edge of a branch, and the region that leads to that branch's split."""
        places = _first_places(trees)
        for place in self._random.permutation(len(places))[:MAX_SPLITS]:
            tree, node = places[place]
            region: Region = {}
            for number, goes_left in tree.path_to(node):
                column = tree.splits[number].column
                branch = self._branches(tree.splits[number])[not goes_left]
                region[column] = region[column] & branch if column in region else branch
            split = tree.splits[tree.split[node]]
            for branch in self._branches(split):
                yield from ((split.column, value, region) for value in self._ends(split.column, branch))

    def _branches(self, split: Split) -> tuple[ValueSet, ValueSet]:
        if split not in self._known_branches:
            whole = self._ranges[split.column]
            self._known_branches[split] = whole & split.goes_left, whole - split.goes_left
        return self._known_branches[split]

    def _ends(self, column: int, values: ValueSet) -> Iterator[float]:
        """The first and last value of each range, and the missing value, as far as the native model takes them."""
        for low, high in values.ranges:
            yield from (end for end in {low, high} if abs(end) <= FLOAT32_MAX)
        if values.missing and column not in self._library.required:
            yield math.nan
