"""A shape composition on one projection: a union of boxes, none of which holds a preferred row."""

from itertools import combinations_with_replacement, product

import numpy as np

from verishape.learn.local.axes import Axis, Projection, present_rows
from verishape.learn.training_set import TrainingSet
from verishape.model import Box, Condition, Expert, Where

MAX_BOXES = 3
COARSE_BOXES = 200_000  # the first search tries about this many, on a grid
# Along a numeric axis, the least and greatest value that a box covers; along a categorical one, its groups.
Extent = np.ndarray


def rule_expert(
    data: TrainingSet, projection: Projection, remaining: np.ndarray, *, least_gain: float, confine: bool, margin: float
) -> tuple[Expert, np.ndarray] | None:
    """An OR-rule, and the remaining rows that it fires for."""
    rows = present_rows(projection, (data.labels == 0) | remaining)
    points = np.column_stack([axis.values[rows] for axis in projection])
    preferred, wanted, boxes = data.labels[rows] == 0, data.weights[rows] * remaining[rows], list[Box]()
    while len(boxes) < MAX_BOXES and wanted.any():
        search = _BoxSearch(projection, points, preferred, wanted, margin)
        extents = search.best()
        if extents is None or (boxes and wanted[search.inside(extents)].sum() < least_gain):
            break
        boxes.append(Box(2.0, search.where(extents, confine)))
        wanted = wanted * ~search.inside(extents)
    return (Expert(-1.0, tuple(boxes)), rows[~preferred & (wanted == 0)]) if boxes else None


class _BoxSearch:
    def __init__(
        self, projection: Projection, points: np.ndarray, preferred: np.ndarray, wanted: np.ndarray, margin: float
    ) -> None:
        self._axes, self._points, self._preferred, self._wanted = projection, points, preferred, wanted
        self._margins = [margin * axis.spread for axis in projection]

    def best(self) -> list[Extent] | None:
        """Start from the best box on a grid, then move the sides of one axis at a time to their best places."""
        extents = self._on_a_grid()
        for index in [*range(len(self._axes))] * 2:
            if (extent := self._best_extent(extents, index)) is not None:
                extents[index] = extent
        pure = not (self._preferred & self.inside(extents, padded=True)).any()
        return extents if pure and self._wanted[self.inside(extents)].any() else None

    def inside(self, extents: list[Extent], *, but: int | None = None, padded: bool = False) -> np.ndarray:
        mask = np.ones(len(self._points), bool)
        for index, (axis, values, extent) in enumerate(zip(self._axes, self._points.T, extents, strict=True)):
            pad = self._margins[index] if padded else 0.0
            if index != but:
                mask &= (
                    np.isin(values, extent)
                    if axis.groups
                    else (values >= extent[0] - pad) & (values <= extent[1] + pad)
                )
        return mask

    def where(self, extents: list[Extent], confine: bool) -> Where:
        """The box with round bounds, each between the last row that it covers and the next row out."""
        where = {}
        for index, (axis, extent) in enumerate(zip(self._axes, extents, strict=True)):
            where[axis.name] = _union(axis, extent) if axis.groups else self._bounds(extents, index, confine)
            if not axis.groups:  # the next sides must allow for where this one now stands
                extents = [*extents[:index], np.array(where[axis.name].closed_range()), *extents[index + 1 :]]
        return where

    def _bounds(self, extents: list[Extent], index: int, confine: bool) -> Condition:
        axis, (low, high), pad = self._axes[index], extents[index].tolist(), self._margins[index]
        values = self._points[self._preferred & self.inside(extents, but=index, padded=True), index]
        below, above = values[values < low], values[values > high]
        tails = axis.beyond[axis.name]
        sides: dict[str, float | None] = {}
        if len(below):
            sides["gt"] = -_towards(-low, -(float(below.max()) + pad), closed=False)
        elif confine and axis.direction >= 0:
            sides["ge"] = tails[0].lt
        if len(above):
            sides["le"] = _towards(high, float(above.min()) - pad, closed=True)
        elif confine and axis.direction <= 0:
            sides["le"] = tails[1].gt
        return Condition(gt=sides.get("gt"), ge=sides.get("ge"), le=sides.get("le"))

    def _on_a_grid(self) -> list[Extent]:
        bins = max(3, min(40, int((2 * COARSE_BOXES ** (1 / len(self._axes))) ** 0.5)))
        grids = [_grid(axis, values, bins) for axis, values in zip(self._axes, self._points.T, strict=True)]
        shape = [options.shape[1] for _, options, _ in grids]
        cells = np.ravel_multi_index([codes for codes, _, _ in grids], shape)
        totals = np.array(
            [np.bincount(cells, w, np.prod(shape)).reshape(shape) for w in (self._wanted, self._preferred)]
        )
        for _, options, _ in grids:
            totals = np.tensordot(totals, options, axes=(1, 1))
        best = np.unravel_index((totals[0] / (1 + totals[1]) ** 2).argmax(), totals[0].shape)
        return [extents[choice] for (_, _, extents), choice in zip(grids, best, strict=True)]

    def _best_extent(self, extents: list[Extent], index: int) -> Extent | None:
        """The best extent along one axis that no preferred row lies in, given the other sides."""
        axis, values, pad = self._axes[index], self._points[:, index], self._margins[index]
        blocked = np.unique(values[self._preferred & self.inside(extents, but=index, padded=True)])
        wanted = self.inside(extents, but=index) & (self._wanted > 0)
        if axis.groups and not axis.direction:
            free = np.setdiff1d(values[wanted], blocked)
            return free if len(free) else None
        pad = 0.0 if axis.groups else pad
        gaps = blocked.searchsorted(values - pad)
        wanted &= gaps == blocked.searchsorted(values + pad, "right")
        if axis.direction:
            wanted &= gaps == (len(blocked) if axis.direction > 0 else 0)
        if not wanted.any():
            return None
        covered = values[wanted & (gaps == np.bincount(gaps[wanted], self._wanted[wanted]).argmax())]
        return _extent(axis, covered.min(), covered.max())


def _towards(covered: float, limit: float, *, closed: bool) -> float:
    """A round bound past a covered value, in the nearer half of the way to the limit."""
    start = covered if closed else float(np.nextafter(covered, np.inf))
    return max(covered / 2 + limit / 2, start) if covered / 2 + limit / 2 < limit else start


def _extent(axis: Axis, low: float, high: float) -> Extent:
    if axis.groups:
        return np.arange(0 if axis.direction < 0 else low, len(axis.groups) if axis.direction > 0 else high + 1)
    return np.array([-np.inf if axis.direction < 0 else low, np.inf if axis.direction > 0 else high])


def _grid(axis: Axis, values: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray, list[Extent]]:
    """Each row's bin; for each extent that a box may have, which bins it covers; and those extents."""
    if axis.groups and not axis.direction:
        options = np.array(list(product([0.0, 1.0], repeat=len(axis.groups)))[1:])
        return values.astype(int), options, [np.flatnonzero(option) for option in options]
    starts = np.unique(values)
    if len(starts) > bins:  # the cosine makes the bins finer in the tails, where pure boxes mostly are
        starts = np.unique(np.quantile(values, (1 - np.cos(np.arange(bins) * np.pi / bins)) / 2, method="lower"))
    codes = starts.searchsorted(values, "right") - 1
    ends = np.append(np.nextafter(starts[1:], -np.inf), values.max())
    runs = [
        (first, last)
        for first, last in combinations_with_replacement(range(len(starts)), 2)
        if (axis.direction >= 0 or first == 0) and (axis.direction <= 0 or last == len(starts) - 1)
    ]
    first, last = np.array(runs).T
    options = (first[:, None] <= np.arange(len(starts))) & (np.arange(len(starts)) <= last[:, None])
    return codes, options.astype(float), [_extent(axis, starts[i], ends[j]) for i, j in runs]


def _union(axis: Axis, extent: Extent) -> Condition:
    groups = [axis.groups[int(index)] for index in extent]
    names = tuple(name for group in groups for name in group.one_of or ())
    return Condition(one_of=names, or_missing=any(g.holds(None) for g in groups)) if names else groups[0]
