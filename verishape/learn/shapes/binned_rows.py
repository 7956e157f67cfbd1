"""Features cut into bins, so that one histogram prices every threshold at once."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from verishape.geometry import Condition, Where
from verishape.model import Feature
from verishape.numeric.bins import frequency_bins, quantile_places
from verishape.numeric.short import roundest

MIN_BINS, MAX_BINS = 24, 254
FEWEST_IN_A_TAIL = 5
MANY_AMOUNTS = 40_000  # from here on it pays to pick out each box's rows


class Face(NamedTuple):
    """One bound on a numeric feature, or a set of categories: a flag for each bin, the last for a missing value."""

    column: int
    bins: bytes

    @property
    def flags(self) -> np.ndarray:
        return np.frombuffer(self.bins, bool)


Faces = tuple[Face, ...]


class BinnedRows:
    """Bin `b` of a numeric feature holds the values above `cuts[b - 1]`, up to and including `cuts[b]`."""

    def __init__(
        self,
        features: Sequence[Feature],
        values: np.ndarray,
        weights: np.ndarray,
        edges: Sequence[tuple[str, Condition]] = (),
        orders: Mapping[str, Sequence[str]] | None = None,
        formulas: Collection[str] = (),
    ) -> None:
        """The ends of the conditions in `edges` are cuts too. Categories in `orders` are cut as numbers are.

        The columns named in `formulas` are cut most finely in their tails, where a physical limit tends to lie.
        """
        orders = orders or {}
        self.features = features
        wanted = int(np.clip(2 * math.sqrt(weights.sum()), MIN_BINS, MAX_BINS))
        self.unordered = np.array([f.categories is not None and f.name not in orders for f in features])
        self.cuts: dict[int, np.ndarray] = {}
        self.category_bins: dict[int, np.ndarray] = {}
        for j, (feature, column) in enumerate(zip(features, values.T, strict=True)):
            present = ~np.isnan(column)
            if feature.categories is None:
                ends = [float(end) for name, edge in edges if name == feature.name for _, end in edge.bounds()]
                cuts = _cuts(column[present], weights[present], wanted, tails=feature.name in formulas)
                self.cuts[j] = np.union1d(cuts, ends)
            elif feature.name in orders:
                ranks = {name: rank for rank, name in enumerate(orders[feature.name])}
                self.category_bins[j] = np.array([ranks.get(name, len(ranks)) for name in feature.categories])
            else:
                counts = np.bincount(column[present].astype(int), weights[present], len(feature.categories))
                self.category_bins[j] = frequency_bins(counts, MAX_BINS)
        self.sizes = np.array([self._size(j) for j in range(len(features))])
        self.width = int(self.sizes.max()) + 1
        self.codes = np.array([self._codes(j, column) for j, column in enumerate(values.T)], np.int16)
        self.has_missing = (self.codes == self.width - 1).any(axis=1)
        self._cells = self.codes.T + np.arange(len(features), dtype=np.int32) * self.width  # for each row and feature
        self._cells = np.ascontiguousarray(self._cells)
        self._all_rows = self._rows_in_cells(self._cells)

    def histograms(self, amounts: np.ndarray, boxes: Sequence[Faces]) -> np.ndarray:
        """Sums of amounts over the rows in each box: by kind of amount, box, feature and bin."""
        masks, amounts = np.array([self.inside(box) for box in boxes]), amounts.astype(np.float32)
        if amounts.size < MANY_AMOUNTS:
            lines = (amounts[:, None] * masks).reshape(-1, masks.shape[1])
            sums = (self._all_rows @ np.ascontiguousarray(lines.T)).T
        else:
            by_row, inside = np.ascontiguousarray(amounts.T), map(np.flatnonzero, masks)
            parts = [self._rows_in_cells(self._cells.take(rows, axis=0)) @ by_row.take(rows, axis=0) for rows in inside]
            sums = np.transpose(parts, (2, 0, 1))
        return sums.astype(float, order="C").reshape(len(amounts), len(boxes), -1, self.width)

    def _rows_in_cells(self, cells: np.ndarray) -> sparse.csc_array:
        starts = np.arange(0, cells.size + 1, len(self.features), dtype=np.int32)
        layout = np.ones(cells.size, np.float32), cells.ravel(), starts
        return sparse.csc_array(layout, shape=(len(self.features) * self.width, len(cells)))

    def inside(self, faces: Faces) -> np.ndarray:
        mask = np.ones(self.codes.shape[1], bool)
        for face in faces:
            codes, first, count = self.codes[face.column], face.bins.find(1), face.bins.count(1)
            if face.bins.rfind(1) - first == count - 1:  # one run of bins, and comparing is far quicker than looking up
                mask &= (codes >= first) & (codes < first + count)
            else:
                mask &= face.flags.take(codes)
        return mask

    def reached(self, j: int, condition: Condition) -> np.ndarray:
        """A flag for each bin of a feature that holds some value which meets the condition."""
        flags = np.zeros(self.width, bool)
        if (categories := self.features[j].categories) is not None:
            flags[self.category_bins[j][[condition.holds(name) for name in categories]]] = True
        elif not condition.is_missing:
            first, last = self.cuts[j].searchsorted(condition.closed_range())
            flags[first : last + 1] = True
        flags[-1] = condition.holds(None)
        return flags

    def where(self, faces: Faces) -> Where:
        flags: dict[int, np.ndarray] = {}
        for face in faces:
            flags[face.column] = flags.get(face.column, True) & face.flags
        return {self.features[j].name: self._condition(j, allowed) for j, allowed in flags.items()}

    def _condition(self, j: int, flags: np.ndarray) -> Condition:
        bins, missing = np.flatnonzero(flags[: self.sizes[j]]), bool(flags[-1])
        if missing and not len(bins):
            return Condition(is_missing=True)
        if (categories := self.features[j].categories) is not None:
            names = tuple(name for name, b in zip(categories, self.category_bins[j], strict=True) if flags[b])
            return Condition(one_of=names, or_missing=missing)
        above = float(self.cuts[j][bins[0] - 1]) if bins[0] > 0 else None
        up_to = float(self.cuts[j][bins[-1]]) if bins[-1] < len(self.cuts[j]) else None
        return Condition(gt=above, le=up_to, or_missing=missing)

    def _size(self, j: int) -> int:
        return len(self.cuts[j]) + 1 if j in self.cuts else int(self.category_bins[j].max(initial=0)) + 1

    def _codes(self, j: int, column: np.ndarray) -> np.ndarray:
        present = ~np.isnan(column)
        codes = np.full(len(column), self.width - 1)
        known = column[present]
        codes[present] = (
            self.cuts[j].searchsorted(known) if j in self.cuts else self.category_bins[j][known.astype(int)]
        )
        return codes


def _cuts(column: np.ndarray, weights: np.ndarray, bins: int, *, tails: bool) -> np.ndarray:
    """Half of the cuts share out the rows and half the distinct values, so that sparse tails are cut too."""
    distinct, group = np.unique(column, return_inverse=True)
    after = np.arange(len(distinct) - 1)
    if len(distinct) > bins and tails:
        shares = expit(np.linspace(-1, 1, bins - 1) * math.log(len(distinct) / FEWEST_IN_A_TAIL))
        after = np.unique(np.minimum(quantile_places(np.bincount(group, weights), shares), len(distinct) - 2))
    elif len(distinct) > bins:
        shares = np.arange(1, bins // 2) / (bins // 2)
        by_rows = quantile_places(np.bincount(group, weights), shares)
        by_values = ((shares - 1 / bins) * len(distinct)).astype(int)
        after = np.unique(np.minimum(np.concatenate([by_rows, by_values]), len(distinct) - 2))
    return np.array([roundest(*distinct[i : i + 2].tolist(), below_high=True) for i in after])
