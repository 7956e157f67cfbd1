"""How far a forest that is held as trees can move a score from a row's own, within each of many cells."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from verishape.affected.cells import Cells
from verishape.claims.space import Space
from verishape.model.parts import LEAF
from verishape.model.terms import TreeTerm
from verishape.numeric.doubles import EPSILON, sums_exactly


class Changes(NamedTuple):
    least: np.ndarray
    most: np.ndarray
    rises: np.ndarray  # whether some tree may
    falls: np.ndarray
    is_settled: np.ndarray  # whether each tree has one value throughout the cell


class ForestWalk:
    def __init__(self, term: TreeTerm, space: Space) -> None:
        self._term, self._names, splits = term, sorted(term.names), term.forest.splits
        columns = {name: column for column, name in enumerate(self._names)}
        starts, before = [], [0]  # for each split on categories and each code, how many earlier ones go left
        for split in splits:
            categories = space.categories.get(split.feature)
            starts.append(len(before) if categories else 0)
            before += np.cumsum([0, *map(split.holds, categories)]).tolist() if categories else []
        self._tests = (
            np.array([columns[split.feature] for split in splits], int),
            np.array([split.closed_range()[1] for split in splits], float),
            np.array([split.holds(None) for split in splits], bool),
            np.array(starts, int),
            np.array(before),
        )
        sizes = sum(max(map(abs, tree.weights)) for tree in term.forest.trees)
        is_exact = sizes < 1e300 and sums_exactly([2 * sizes, *np.unique(term.nodes.weights).tolist()])
        self._error = 0.0 if is_exact else 4 * sizes * (len(term.forest.trees) + 4) * EPSILON

    def over(self, cells: Cells) -> Changes:
        layers = [[each.ranges(name) for name in self._names] for each in (cells.at_rows(), cells)]
        spans = np.ascontiguousarray(np.array(layers, float).transpose(3, 0, 1, 2))
        totals = np.zeros((len(cells), 5))
        _compiled_walk()(*self._term.nodes, *self._tests, spans, totals)
        least, most, rises, falls, unsettled = totals.T
        error = self._error * (rises + falls > 0)
        return Changes(least - error, most + error, rises > 0, falls > 0, unsettled == 0)


def _walk(
    roots: Any,
    splits: Any,
    rights: Any,
    weights: Any,
    columns: Any,
    lasts: Any,
    missing_left: Any,
    starts: Any,
    before: Any,
    spans: Any,  # by cell, then its row or itself, then feature: the low end, the high end, whether it may be missing
    totals: Any,
) -> None:
    pending = np.empty(len(splits) + 1, np.int64)
    for root in roots:
        for cell in range(len(spans)):
            own = least = most = 0.0
            for layer in range(2):
                own, least, most, pending[0], count = least, np.inf, -np.inf, root, 1
                while count:
                    count -= 1
                    node = pending[count]
                    while splits[node] != LEAF:
                        split = splits[node]
                        column, start = columns[split], starts[split]
                        low, high = spans[cell, layer, column, 0], spans[cell, layer, column, 1]
                        left, right = low <= lasts[split], high > lasts[split]
                        if low > high:
                            left = right = False
                        elif start:
                            going_left = before[start + int(high) + 1] - before[start + int(low)]
                            left, right = going_left > 0, going_left <= high - low
                        if spans[cell, layer, column, 2]:
                            left, right = left or missing_left[split], right or not missing_left[split]
                        if left and right:
                            pending[count], count = rights[node], count + 1
                        node = node + 1 if left else rights[node]
                    least, most = min(least, weights[node]), max(most, weights[node])
            totals[cell, 0] += least - own
            totals[cell, 1] += most - own
            totals[cell, 2] += most > own
            totals[cell, 3] += least < own
            totals[cell, 4] += least < most


@cache
def _compiled_walk() -> Callable[..., None]:
    import numba

    return numba.njit(cache=True, nogil=True)(_walk)
