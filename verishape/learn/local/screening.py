"""Which projections are worth training a local model on.

The preferred rows are the same in every round of Algorithm 1, so each row's clearance is worked out only once.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np
from joblib import Parallel, delayed

from verishape.learn.local.axes import Axis, Projection, input_values, present_rows, spreads
from verishape.learn.local.clearance import clearance
from verishape.learn.training_set import TrainingSet

PROBES = 1500  # rows of the other class that stand for all of it
WORK = 3_000_000  # rows times projections of one size
FEWEST, MOST = 100, 600  # projections of one size
COARSE_ROWS, COARSE_BINS, COARSE_AXES = 2000, 4, 1000
Indices = tuple[int, ...]


class Screen:
    def __init__(
        self,
        data: TrainingSet,
        axes: Sequence[Axis],
        *,
        dim_limit: int,
        exhaustive: bool,
        random: np.random.Generator,
        parallel: Parallel,
        progress: Callable[[str], None],
    ) -> None:
        self._data, self._axes, self._random = data, axes, random
        self._probes = random.permutation(np.flatnonzero(data.labels == 1))[:PROBES]
        self._clear: dict[Indices, np.ndarray] = {}
        self._yields: dict[Indices, float] = {}
        room = math.inf if exhaustive else int(np.clip(WORK / len(data), FEWEST, MOST))
        for size in range(1, min(dim_limit, len(axes)) + 1):
            candidates = self._candidates(size, room)
            progress(f"screening {len(candidates):,} projections of {size}")
            found = parallel(delayed(_clearance)(self.projection(c), data.labels, self._probes) for c in candidates)
            self._clear.update(zip(candidates, found, strict=True))

    def projection(self, indices: Indices) -> Projection:
        return tuple(self._axes[index] for index in indices)

    def best(self, remaining: np.ndarray, count: int | None) -> list[Indices]:
        """The most promising projections, allowing for how well each kept its promise in earlier rounds."""
        untried = float(np.quantile(list(self._yields.values()), 0.75)) if self._yields else 1.0
        hopes = {c: self._promise(c, remaining) * self._yields.get(c, untried) for c in self._clear}
        return sorted(hopes, key=lambda indices: -hopes[indices])[:count]

    def record(self, indices: Indices, remaining: np.ndarray, gain: float) -> None:
        self._yields[indices] = gain / self._promise(indices, remaining)

    def _promise(self, indices: Indices, remaining: np.ndarray) -> float:
        weights = self._data.weights[self._probes]
        return float((weights * remaining[self._probes]) @ self._clear[indices] / weights.sum()) + 1e-6

    def _candidates(self, size: int, room: float) -> list[Indices]:
        everything = range(len(self._axes))
        if math.comb(len(everything), size) <= room:
            return list(combinations(everything, size))
        if size == 1:
            return [(int(index),) for index in np.argsort(-self._coarse_singles(), kind="stable")[: int(room)]]
        singles = self._ranked(1)
        grown = _grown(self._ranked(size - 1), [index for (index,) in singles])
        if size > 2:
            return _first(grown, int(room))
        return _first([*self._coarse_pairs()[: int(room) // 2], *_first(grown, int(room))], int(room))

    def _ranked(self, size: int) -> list[Indices]:
        return [c for c in self.best(self._data.labels == 1, None) if len(c) == size]

    def _one_hot(self, axes: Iterable[Axis]) -> list[np.ndarray]:
        """For a sample of each class, which of a few bins each row falls in along each axis."""
        samples = [self._random.permutation(np.flatnonzero(self._data.labels == c))[:COARSE_ROWS] for c in (0, 1)]
        rows = np.concatenate(samples)
        columns = []
        for axis in axes:
            values = axis.values[rows]
            edges = np.nanquantile(np.append(values, axis.middle), np.arange(1, COARSE_BINS) / COARSE_BINS)
            bins = values % COARSE_BINS if axis.groups else np.where(np.isnan(values), -1, edges.searchsorted(values))
            columns.append(bins[:, None] == np.arange(COARSE_BINS))
        return np.split(np.hstack(columns).astype(np.float32), [len(samples[0])])

    def _coarse_singles(self) -> np.ndarray:
        preferred, others = self._one_hot(self._axes)
        excess = _excess(preferred.sum(axis=0), others.sum(axis=0), len(others) / len(preferred))
        return excess.reshape(-1, COARSE_BINS).sum(axis=1)

    def _coarse_pairs(self) -> list[Indices]:
        """Pairs, best first, from one matrix product. It finds those whose features say nothing on their own."""
        kept = np.sort(np.argsort(-self._coarse_singles(), kind="stable")[:COARSE_AXES])
        preferred, others = self._one_hot(self._axes[index] for index in kept)
        excess = _excess(preferred.T @ preferred, others.T @ others, len(others) / len(preferred))
        scores = excess.reshape(len(kept), COARSE_BINS, len(kept), COARSE_BINS).sum(axis=(1, 3))
        first, second = np.triu_indices(len(kept), 1)
        best = np.argsort(-scores[first, second], kind="stable")[:MOST]
        return list(zip(kept[first[best]].tolist(), kept[second[best]].tolist(), strict=True))


def _excess(preferred: np.ndarray, others: np.ndarray, ratio: float) -> np.ndarray:
    """The rows of the other class in each cell, discounted steeply for the preferred rows beside them."""
    return others * (others / (others + ratio * preferred + ratio + 1)) ** 4


def _grown(smaller: list[Indices], singles: list[int]) -> Iterable[Indices]:
    """Good smaller projections with one more good axis, in order of their joint rank."""
    ranks = (np.arange(len(smaller))[:, None] + 1) * (np.arange(len(singles)) + 1)
    for flat in np.argsort(ranks, axis=None, kind="stable"):
        base, extra = smaller[flat // len(singles)], singles[flat % len(singles)]
        if extra not in base:
            yield tuple(sorted((*base, extra)))


def _first(candidates: Iterable[Indices], count: int) -> list[Indices]:
    distinct: dict[Indices, None] = {}
    for candidate in candidates:
        distinct[candidate] = None
        if len(distinct) == count:
            break
    return list(distinct)


def _clearance(projection: Projection, labels: np.ndarray, probes: np.ndarray) -> np.ndarray:
    units, clear = spreads(projection), np.zeros(len(probes), np.float32)
    present = ~np.isnan([axis.values[probes] for axis in projection]).any(axis=0)
    if present.any():
        preferred = input_values(projection, present_rows(projection, labels == 0)) / units
        clear[present] = (
            clearance(preferred, input_values(projection, probes[present]) / units) if len(preferred) else 1
        )
    return clear
