"""A shape composition on one projection: a union of boxes, none of which holds a preferred row."""

import math
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from verishape.geometry import Condition, Where
from verishape.learn.local.axes import Axis, Fit, Projection, present_rows
from verishape.learn.training_set import TrainingSet
from verishape.model import Box, Expert
from verishape.numeric.short import roundest

MAX_BOXES = 3
COARSE_BOXES = 200_000  # the first search tries about this many, on a grid
# Along a scale, the least and greatest value that a box covers; among unordered categories, its groups.
Extent = np.ndarray


class Prices(NamedTuple):
    """The weight of rows that a box must gain. Each face that a preferred row holds in place may miss a new one."""

    box: float
    face: float


def fit_rules(
    data: TrainingSet, projection: Projection, remaining: np.ndarray, prices: Prices, *, confine: bool, margin: float
) -> Fit | None:
    """An OR-rule. Its first box is the best there is; further ones must be worth their price."""
    rows = present_rows(projection, (data.labels == 0) | remaining)
    points = np.column_stack([axis.values[rows] for axis in projection])
    preferred, wanted = data.labels[rows] == 0, data.weights[rows] * remaining[rows]
    boxes, total = list[Box](), 0.0
    while len(boxes) < MAX_BOXES and wanted.any():
        search = _BoxSearch(projection, points, preferred, wanted, margin, prices.face)
        if (extents := search.best()) is None:
            break
        inside, price = search.inside(extents), prices.box + prices.face * search.faces(extents)
        if boxes and wanted[inside].sum() < price:
            break
        boxes.append(Box(2.0, search.where(extents, confine)))
        wanted, total = wanted * ~inside, total + price
    return Fit(Expert(-1.0, tuple(boxes)), rows[~preferred & (wanted == 0)], total) if boxes else None


class _BoxSearch:
    def __init__(
        self,
        projection: Projection,
        points: np.ndarray,
        preferred: np.ndarray,
        wanted: np.ndarray,
        margin: float,
        face_price: float,
    ) -> None:
        self._axes, self._points, self._preferred, self._wanted = projection, points, preferred, wanted
        self._pads = [0.0 if axis.groups else margin * axis.spread for axis in projection]
        self._face_price = face_price

    def best(self) -> list[Extent] | None:
        """Start from the best box on a grid, then move the faces of one axis at a time to their best places."""
        extents = self._on_a_grid()
        for index in [*range(len(self._axes))] * 2:
            if (extent := self._best_extent(extents, index)) is not None:
                extents[index] = extent
        pure = not (self._preferred & self.inside(extents, padded=True)).any()
        return extents if pure and self._wanted[self.inside(extents)].any() else None

    def inside(self, extents: list[Extent], *, but: int | None = None, padded: bool = False) -> np.ndarray:
        mask = np.ones(len(self._points), bool)
        for index, (axis, values, extent) in enumerate(zip(self._axes, self._points.T, extents, strict=True)):
            pad = self._pads[index] if padded else 0.0
            if index != but and axis.unordered:
                mask &= np.isin(values, extent)
            elif index != but:
                mask &= (values >= extent[0] - pad) & (values <= extent[1] + pad)
        return mask

    def faces(self, extents: list[Extent]) -> int:
        count = 0
        for index, (axis, extent) in enumerate(zip(self._axes, extents, strict=True)):
            blocked = self._blocked(extents, index)
            count += len(extent) if axis.unordered else int(any(blocked < extent[0])) + int(any(blocked > extent[1]))
        return count

    def where(self, extents: list[Extent], confine: bool) -> Where:
        where, extents = {}, list(extents)
        for index, axis in enumerate(self._axes):
            if axis.groups:
                where[axis.name] = _union(axis, extents[index])
            else:
                where[axis.name] = self._bounds(extents, index, confine)
                extents[index] = np.array(where[axis.name].closed_range())  # the next faces must allow for this one
        return where

    def _blocked(self, extents: list[Extent], index: int) -> np.ndarray:
        """The values along one axis of the preferred rows that the other axes let in."""
        return np.unique(self._points[self._preferred & self.inside(extents, but=index, padded=True), index])

    def _bounds(self, extents: list[Extent], index: int, confine: bool) -> Condition:
        """Round bounds, each between the last row that the box covers and the next preferred one."""
        axis, (low, high), pad = self._axes[index], extents[index].tolist(), self._pads[index]
        blocked = self._blocked(extents, index)
        below, above = blocked[blocked < low], blocked[blocked > high]
        least, greatest = (np.nanmin(axis.values), np.nanmax(axis.values)) if confine else (-math.inf, math.inf)
        start = -_halfway(-low, -float(below[-1]) - pad) if len(below) else min(low, float(least))
        stop = _halfway(high, float(above[0]) - pad) if len(above) else max(high, float(greatest))
        start, stop = start if axis.start(start) == start else low, stop if axis.stop(stop) == stop else high
        return Condition(ge=start + 0.0 if math.isfinite(start) else None, le=stop if math.isfinite(stop) else None)

    def _on_a_grid(self) -> list[Extent]:
        bins = max(3, min(40, int((2 * COARSE_BOXES ** (1 / len(self._axes))) ** 0.5)))
        grids = [_grid(axis, values, bins) for axis, values in zip(self._axes, self._points.T, strict=True)]
        shape = [grid.covers.shape[1] for grid in grids]
        cells = np.ravel_multi_index([grid.codes for grid in grids], shape)
        totals = np.array([np.bincount(cells, w, math.prod(shape)) for w in (self._wanted, self._preferred)])
        totals, faces = totals.reshape(2, *shape), np.zeros(())
        for grid in grids:
            totals, faces = np.tensordot(totals, grid.covers, axes=(1, 1)), np.add.outer(faces, grid.faces)
        hopes = totals[0] / (1 + totals[1]) ** 2
        best = np.unravel_index(self._best_value(hopes.ravel(), faces.ravel()), hopes.shape)
        return [grid.extents[choice] for grid, choice in zip(grids, best, strict=True)]

    def _best_value(self, gains: np.ndarray, faces: np.ndarray) -> int:
        """The choice that gains most beyond the price of its faces, or just the most if none is worth them."""
        merits = gains - self._face_price * faces
        return int((merits if merits.max() > 0 else gains).argmax())

    def _best_extent(self, extents: list[Extent], index: int) -> Extent | None:
        """The best extent along one axis that no preferred row lies in, given the other axes."""
        axis, pad, blocked = self._axes[index], self._pads[index], self._blocked(extents, index)
        rows = self.inside(extents, but=index) & (self._wanted > 0)
        values, weights = self._points[rows, index], self._wanted[rows]
        if axis.unordered:
            gains = np.bincount(values.astype(int), weights * ~np.isin(values, blocked), len(axis.groups))
            worth = (gains > 0) & (gains >= min(self._face_price, gains.max()))
            return np.flatnonzero(worth) if worth.any() else None
        starts, stops = axis.start(values), axis.stop(values)
        gaps = blocked.searchsorted(starts - pad)
        free = gaps == blocked.searchsorted(stops + pad, "right")
        if not free.any():
            return None
        gains, places = np.bincount(gaps[free], weights[free], len(blocked) + 1), np.arange(len(blocked) + 1)
        free &= gaps == self._best_value(gains, (places > 0).astype(int) + (places < len(blocked)))
        return np.array([starts[free].min(), stops[free].max()])


def _halfway(covered: float, limit: float) -> float:
    """A round number from a covered value up to about halfway to the limit, which it never reaches."""
    middle = covered * 0.49 + limit * 0.51
    return roundest(covered, middle, below_high=True) if covered < middle < limit else covered


class _Grid(NamedTuple):
    codes: np.ndarray  # each row's bin
    extents: list[Extent]  # that a box may have
    covers: np.ndarray  # for each extent, 1 for the bins that it reaches
    faces: np.ndarray  # of each extent


def _grid(axis: Axis, values: np.ndarray, bins: int) -> _Grid:
    if axis.unordered:
        covers = np.array(list(product([0.0, 1.0], repeat=len(axis.groups)))[1:])
        return _Grid(values.astype(int), [np.flatnonzero(row) for row in covers], covers, covers.sum(axis=1))
    starts = np.unique(values)
    if len(starts) > bins:  # the cosine makes the bins finer in the tails, where pure boxes mostly are
        starts = np.unique(np.quantile(values, (1 - np.cos(np.arange(bins) * np.pi / bins)) / 2, method="lower"))
    codes, ends = starts.searchsorted(values, "right") - 1, starts.copy()
    np.maximum.at(ends, codes, values)
    first, last = np.array(list(combinations_with_replacement(range(len(starts)), 2))).T
    extents = np.unique(np.column_stack([axis.start(starts[first]), axis.stop(ends[last])]), axis=0)
    covers = (extents[:, :1] <= ends) & (starts <= extents[:, 1:])
    return _Grid(codes, list(extents), covers.astype(float), 2 - covers[:, [0, -1]].sum(axis=1))


def _union(axis: Axis, extent: Extent) -> Condition:
    places = extent.tolist() if axis.unordered else [i for i in range(len(axis.groups)) if extent[0] <= i <= extent[1]]
    groups = [axis.groups[place] for place in places]
    names = tuple(name for group in groups for name in group.one_of or ())
    return Condition(one_of=names, or_missing=any(g.holds(None) for g in groups)) if names else groups[0]
