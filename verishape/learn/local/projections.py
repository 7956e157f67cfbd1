"""Which projections are worth training a local model on.

A projection promises much if the remaining rows lie purely in it. The preferred rows are the same in every round, so
each row's purity is worked out only once. Where there are too many projections for that, a coarse grid picks some.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from joblib import Parallel, delayed
from numpy.random import Generator

from verishape.learn.local.axes import Axis, Projection, input_values, present_rows, spreads
from verishape.learn.local.options import LocalOptions, Progress
from verishape.learn.local.purity import purity
from verishape.learn.training_set import TrainingSet

PROBES = 1500  # rows of the other class that stand for all of it
WORK = 3_000_000  # rows times projections of one size
FEWEST, MOST = 100, 600  # projections of one size
COARSE_ROWS, COARSE_BINS, COARSE_AXES = 2000, 4, 1000
Indices = tuple[int, ...]  # of a projection's axes


class ProjectionRanking:
    def __init__(
        self, data: TrainingSet, axes: Sequence[Axis], options: LocalOptions, random: Generator, progress: Progress
    ) -> None:
        self._data, self._axes, self._random = data, axes, random
        self._probes = random.permutation(np.flatnonzero(data.labels == 1))[:PROBES]
        self._purities: dict[Projection, np.ndarray] = {}
        self._yields: dict[Projection, float] = {}  # what each gained when last tried, over what it promised
        room = int(np.clip(WORK / len(data), FEWEST, MOST)) if options.max_projections else math.inf
        for size in range(1, min(options.dim_limit, len(axes)) + 1):
            candidates = [tuple(axes[index] for index in indices) for indices in self._candidates(size, room)]
            progress(f"ranking {len(candidates):,} projections of {size}")
            found = Parallel(options.n_jobs, prefer="threads")(map(delayed(self._purity), candidates))
            self._purities.update(zip(candidates, found, strict=True))

    def best(self, remaining: np.ndarray) -> list[Projection]:
        """The projections, most promising first, allowing for how well each kept its promise in earlier rounds."""
        untried = float(np.quantile(list(self._yields.values()), 0.75)) if self._yields else 1.0
        return sorted(self._purities, key=lambda p: -self._promise(p, remaining) * self._yields.get(p, untried))

    def record(self, projection: Projection, remaining: np.ndarray, gain: float) -> None:
        self._yields[projection] = gain / self._promise(projection, remaining)

    def _promise(self, projection: Projection, remaining: np.ndarray) -> float:
        weights = self._data.weights[self._probes]
        return float((weights * remaining[self._probes]) @ self._purities[projection] / weights.sum()) + 1e-6

    def _purity(self, projection: Projection) -> np.ndarray:
        """Of each probe; 0 for one that lacks a value."""
        units = spreads(projection)
        preferred = input_values(projection, present_rows(projection, self._data.labels == 0)) / units
        present = np.isin(self._probes, present_rows(projection, self._data.labels == 1))
        purities = present.astype(np.float32)
        if present.any() and len(preferred):
            purities[present] = purity(preferred, input_values(projection, self._probes[present]) / units)
        return purities

    def _candidates(self, size: int, room: float) -> list[Indices]:
        everything = range(len(self._axes))
        if math.comb(len(everything), size) <= room:
            return list(combinations(everything, size))
        if size == 1:
            return [(int(index),) for index in np.argsort(-self._coarse_singles(), kind="stable")[: int(room)]]
        ranked = [tuple(map(self._axes.index, projection)) for projection in self.best(self._data.labels == 1)]
        smaller, singles = [each for each in ranked if len(each) == size - 1], [e[0] for e in ranked if len(e) == 1]
        from_grid = self._coarse_pairs()[: int(room) // 2] if size == 2 else []
        return list(dict.fromkeys([*from_grid, *_grown(smaller, singles, int(room))]))[: int(room)]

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


def _grown(smaller: list[Indices], singles: list[int], count: int) -> list[Indices]:
    """So many good smaller projections with one more good axis, in order of their joint rank."""
    ranks = (np.arange(len(smaller))[:, None] + 1) * (np.arange(len(singles)) + 1)
    distinct: dict[Indices, None] = {}
    for flat in np.argsort(ranks, axis=None, kind="stable"):
        base, extra = smaller[flat // len(singles)], singles[flat % len(singles)]
        if extra not in base:
            distinct[tuple(sorted((*base, extra)))] = None
        if len(distinct) == count:
            break
    return list(distinct)
