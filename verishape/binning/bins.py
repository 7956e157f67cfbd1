"""A column cut into a few bins of about equal numbers of rows."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations, product

import numpy as np

from verishape.binning.ranked import RankedColumn
from verishape.numeric.bins import frequency_bins, quantile_bins

ALL_SUBSETS = 7  # of up to this many bins of categories, every subset is tried
ALL_PAIRS = 16
DEPENDENCE_ROWS = 10_000


class Bins:
    """Missing values have the last bin. Rows outside the domain have the number `count`, which is no bin's."""

    def __init__(self, column: RankedColumn, most: int) -> None:
        self.column, self.ordered = column, column.categories is None
        visited = column.permitted & (column.counts > 0)
        self.has_missing = bool(visited[-1])
        levels = np.flatnonzero(visited[:-1])
        group = (quantile_bins if self.ordered else frequency_bins)(column.counts[levels], most - self.has_missing)
        self.present = int(group.max(initial=-1)) + 1
        self.count = self.present + self.has_missing
        self._of_level = np.full(len(visited), self.count, np.uint8)
        self._of_level[levels], self._of_level[-1] = group, self.present
        self.of_row = self._of_level.take(column.codes)
        self.shares = (np.bincount(self.of_row, minlength=self.count + 1)[:-1] / len(self.of_row)).astype(np.float32)

    def selection(self, chosen: np.ndarray) -> np.ndarray:
        """The column's levels that lie in the chosen bins."""
        return np.append(chosen, False)[self._of_level]

    def joint(
        self, other: "Bins", rows: np.ndarray | slice = slice(None), others: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """How many rows each pair of bins holds; or how many of the pairs of a row in `rows` and one in `others`."""
        cells = self.of_row[rows].astype(np.intp) * (other.count + 1) + other.of_row[others]
        counts = np.bincount(cells, minlength=(self.count + 1) * (other.count + 1))
        return counts.reshape(self.count + 1, -1)[:-1, :-1].astype(np.float32)

    @cached_property
    def choices(self) -> np.ndarray:
        """The sets of bins that a search tries as a condition, one in each row."""
        single = np.eye(self.count, dtype=bool)
        if self.ordered:
            first, last = np.triu_indices(self.present)
            places = np.arange(self.count)
            sets = np.vstack([(first[:, None] <= places) & (places <= last[:, None]), single[self.present :]])
        elif self.count <= ALL_SUBSETS:
            sets = np.array(list(product([False, True], repeat=self.count)))[1:]
        else:
            pairs = [a | b for a, b in combinations(single[:ALL_PAIRS], 2)]
            sets = np.vstack([single, ~single, pairs])
        return sets[~sets.all(axis=1)]

    def heaviest(self, free: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row of `free`, the condition on free bins alone that has most weight."""
        if not (self.ordered and self.present):
            return free
        weights = weights * free
        totals = np.cumsum(weights[:, : self.present], axis=1)
        runs = totals - np.maximum.accumulate(totals * ~free[:, : self.present], axis=1)
        run_numbers = np.cumsum(~free, axis=1, dtype=np.int8)
        chosen = free & (run_numbers == np.take_along_axis(run_numbers, runs.argmax(axis=1)[:, None], axis=1))
        if self.has_missing:
            chosen[weights[:, -1] > runs.max(axis=1)] = False
            chosen[:, -1] = free[:, -1]
        return chosen


def dependence(features: Sequence[Bins]) -> np.ndarray:
    """For every two features, from 0 to 1, the highest correlation that any scores given to their bins can have.

    This is Renyi's maximal correlation. It serves categories and curved relations as well as straight ones.
    """
    if not features:
        return np.zeros((0, 0))
    width, total = max(1, *(bins.count for bins in features)), min(len(features[0].of_row), DEPENDENCE_ROWS)
    chosen = np.linspace(0, len(features[0].of_row) - 1, total).astype(int)
    indicators = np.hstack([bins.of_row[chosen, None] == np.arange(width) for bins in features]).astype(np.float32)
    shares = indicators.mean(axis=0)
    scaled = (indicators - shares) / np.sqrt(np.maximum(shares, 1 / total))
    blocks = (scaled.T @ scaled / total).reshape(len(features), width, len(features), width).swapaxes(1, 2)
    return np.linalg.norm(blocks, 2, axis=(2, 3))
