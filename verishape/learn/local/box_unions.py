"""A union of boxes on one projection, none of which holds a preferred row.

Each box starts as the best on a coarse grid. Then the faces of one axis at a time move to their best places.
"""

import math
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from verishape.geometry import Condition, Where
from verishape.learn.local.axes import Axis, Projection, present_rows
from verishape.learn.local.experts import LocalFit
from verishape.learn.local.options import LocalOptions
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


def fit_box_union(
    data: TrainingSet, projection: Projection, remaining: np.ndarray, prices: Prices, options: LocalOptions
) -> LocalFit | None:
    """An expert that fires in any of a few boxes. The first is the best there is; the others are worth their price."""
    rows = present_rows(projection, (data.labels == 0) | remaining)
    points = np.column_stack([axis.values[rows] for axis in projection])
    preferred, wanted = data.labels[rows] == 0, data.weights[rows] * remaining[rows]
    pads = [0.0 if axis.groups else options.margin * axis.spread + axis.error for axis in projection]
    boxes, total = list[Box](), 0.0
    while len(boxes) < MAX_BOXES and wanted.any():
        search = _BoxSearch(projection, points, preferred, wanted, pads, prices.face)
        if (extents := search.best()) is None:
            break
        inside, price = search.inside(extents), prices.box + prices.face * search.faces(extents)
        if boxes and wanted[inside].sum() < price:
            break
        boxes.append(Box(2.0, search.where(extents, options.confine)))
        wanted, total = wanted * ~inside, total + price
    gain = float(data.weights[rows[~preferred & (wanted == 0)]].sum())
    return LocalFit(Expert(-1.0, tuple(boxes)), gain, total) if boxes else None


@dataclass(frozen=True, eq=False)
class _BoxSearch:
    axes: Projection
    points: np.ndarray
    preferred: np.ndarray
    wanted: np.ndarray  # the weight of each point that is still to be covered
    pads: list[float]  # along each axis, the room to keep around preferred points
    face_price: float

    def best(self) -> list[Extent] | None:
        extents = self._on_a_grid()
        for index in [*range(len(self.axes))] * 2:
            if (extent := self._best_extent(extents, index)) is not None:
                extents[index] = extent
        pure = not (self.preferred & self.inside(extents, padded=True)).any()
        return extents if pure and self.wanted[self.inside(extents)].any() else None

    def inside(self, extents: list[Extent], *, but: int | None = None, padded: bool = False) -> np.ndarray:
        mask = np.ones(len(self.points), bool)
        for index, (axis, values, extent) in enumerate(zip(self.axes, self.points.T, extents, strict=True)):
            pad = self.pads[index] if padded else 0.0
            if index != but and axis.unordered:
                mask &= np.isin(values, extent)
            elif index != but:
                mask &= (values >= extent[0] - pad) & (values <= extent[1] + pad)
        return mask

    def faces(self, extents: list[Extent]) -> int:
        """How many of the box's faces a preferred row holds in place."""
        count = 0
        for index, (axis, extent) in enumerate(zip(self.axes, extents, strict=True)):
            barriers = self._barriers(extents, index)
            count += len(extent) if axis.unordered else int(any(barriers < extent[0])) + int(any(barriers > extent[1]))
        return count

    def where(self, extents: list[Extent], confine: bool) -> Where:
        where, extents = {}, list(extents)
        for index, axis in enumerate(self.axes):
            if axis.groups:
                where[axis.name] = _union(axis, extents[index])
            else:
                where[axis.name] = self._bounds(extents, index, confine)
                extents[index] = np.array(where[axis.name].closed_range())  # the next faces must allow for this one
        return where

    def _barriers(self, extents: list[Extent], index: int) -> np.ndarray:
        """The values along one axis of the preferred rows that the other axes let in."""
        return np.unique(self.points[self.preferred & self.inside(extents, but=index, padded=True), index])

    def _bounds(self, extents: list[Extent], index: int, confine: bool) -> Condition:
        """Round bounds, each between the last row that the box covers and the next preferred one."""
        axis, (low, high), pad = self.axes[index], extents[index].tolist(), self.pads[index]
        barriers = self._barriers(extents, index)
        below, above = barriers[barriers < low], barriers[barriers > high]
        under, over = axis.beyond[axis.name]
        least, greatest = (under.lt or 0, over.gt or 0) if confine else (-math.inf, math.inf)
        start = -_halfway(-low, -float(below[-1]) - pad) if len(below) else min(low, float(least))
        stop = _halfway(high, float(above[0]) - pad) if len(above) else max(high, float(greatest))
        start, stop = start if axis.start(start) == start else low, stop if axis.stop(stop) == stop else high
        return Condition(ge=start + 0.0 if math.isfinite(start) else None, le=stop if math.isfinite(stop) else None)

    def _on_a_grid(self) -> list[Extent]:
        bins = max(3, min(40, int((2 * COARSE_BOXES ** (1 / len(self.axes))) ** 0.5)))
        grids = [_grid(axis, values, bins) for axis, values in zip(self.axes, self.points.T, strict=True)]
        shape = [grid.covers.shape[1] for grid in grids]
        cells = np.ravel_multi_index([grid.codes for grid in grids], shape)
        totals = np.array([np.bincount(cells, w, math.prod(shape)) for w in (self.wanted, self.preferred)])
        totals, faces = totals.reshape(2, *shape), np.zeros(())
        for grid in grids:
            totals, faces = np.tensordot(totals, grid.covers, axes=(1, 1)), np.add.outer(faces, grid.faces)
        promise = totals[0] / (1 + totals[1]) ** 2
        best = np.unravel_index(self._best_value(promise.ravel(), faces.ravel()), promise.shape)
        return [grid.extents[choice] for grid, choice in zip(grids, best, strict=True)]

    def _best_value(self, gains: np.ndarray, faces: np.ndarray) -> int:
        """The choice that gains most beyond the price of its faces, or just the most if none is worth them."""
        merits = gains - self.face_price * faces
        return int((merits if merits.max() > 0 else gains).argmax())

    def _best_extent(self, extents: list[Extent], index: int) -> Extent | None:
        """The best extent along one axis that no preferred row lies in, given the other axes."""
        axis, pad, barriers = self.axes[index], self.pads[index], self._barriers(extents, index)
        rows = self.inside(extents, but=index) & (self.wanted > 0)
        values, weights = self.points[rows, index], self.wanted[rows]
        if axis.unordered:
            gains = np.bincount(values.astype(int), weights * ~np.isin(values, barriers), len(axis.groups))
            worth = (gains > 0) & (gains >= min(self.face_price, gains.max()))
            return np.flatnonzero(worth) if worth.any() else None
        starts, stops = axis.start(values), axis.stop(values)
        slots = barriers.searchsorted(starts - pad)
        free = slots == barriers.searchsorted(stops + pad, "right")
        if not free.any():
            return None
        gains, places = np.bincount(slots[free], weights[free], len(barriers) + 1), np.arange(len(barriers) + 1)
        free &= slots == self._best_value(gains, (places > 0).astype(int) + (places < len(barriers)))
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
    scale = [place for place in range(len(axis.groups)) if extent[0] <= place <= extent[-1]]
    return axis.union(extent.tolist() if axis.unordered else scale)
