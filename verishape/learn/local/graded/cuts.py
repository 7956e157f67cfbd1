"""Boxes with at most one cut along each axis, and the search for the best of them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from verishape.geometry import Condition, Where
from verishape.learn.local.axes import Axis
from verishape.numeric.doubles import next_double
from verishape.numeric.short import roundest

LOW_SHARES = np.array([0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4])
SHARES = np.concatenate([LOW_SHARES, [0.5], 1 - LOW_SHARES])
STARTS = 40  # the cuts from which the search goes on to a second one


class Cut(NamedTuple):
    name: str
    condition: Condition
    holds: np.ndarray  # for every training row


class CutBox(NamedTuple):
    where: Where
    holds: np.ndarray


class CutSet:
    """The cuts among some rows that a box may have, if its weight has this sign and the model is to stay monotone."""

    def __init__(self, axes: Sequence[Axis], rows: np.ndarray, sign: int) -> None:
        self._cuts = [cut for axis in axes if not axis.is_pair for cut in _cuts(axis, rows, sign)]
        self._names = np.array([cut.name for cut in self._cuts])
        self._holds = np.array([cut.holds[rows] for cut in self._cuts], np.float32)
        self._rows = rows

    def best_box(
        self, amounts: Sequence[np.ndarray], merit: Callable[..., np.ndarray], most_cuts: int
    ) -> CutBox | None:
        """The box whose sums of the rows' amounts have most merit, if that is above 0."""
        if not self._cuts:
            return None
        own = [amount[self._rows].astype(np.float32) for amount in amounts]
        boxes: list[tuple[int, ...]] = [()]
        best, best_merit = boxes[0], 0.0
        for size in range(most_cuts):
            inside = np.array([self._holds[list(box)].prod(axis=0) for box in boxes])
            merits = merit(*((inside * amount) @ self._holds.T for amount in own))
            for line, box in zip(merits, boxes, strict=True):
                line[np.isin(self._names, self._names[list(box)])] = -np.inf
            # A first cut need not be any good on its own, so all of them go on.
            kept = np.argsort(-merits, axis=None, kind="stable")[: STARTS if size else None]
            boxes = [(*boxes[place // len(self._cuts)], place % len(self._cuts)) for place in kept]
            if merits.max() > 1.02 * best_merit:
                best, best_merit = boxes[0], merits.max()
        cuts = [self._cuts[index] for index in sorted(best)]
        holds = np.logical_and.reduce([cut.holds for cut in cuts])
        return CutBox({cut.name: cut.condition for cut in cuts}, holds) if cuts else None


def _cuts(axis: Axis, rows: np.ndarray, sign: int) -> Iterator[Cut]:
    places = np.arange(len(axis.groups))
    if axis.unordered:
        for chosen in [*places[:, None], *(np.delete(places, place) for place in places if len(places) > 2)]:
            yield Cut(axis.name, axis.union(chosen.tolist()), np.isin(axis.values, chosen))
        return
    for at in places[:-1].tolist() if axis.groups else _round_quantiles(axis.values[rows]):
        may_rise, may_fall = axis.start(next_double(at)) == next_double(at), axis.stop(at) == at
        if may_fall if sign > 0 else may_rise:
            below = axis.union(places[places <= at].tolist()) if axis.groups else Condition(le=at)
            yield Cut(axis.name, below, axis.values <= at)
        if may_rise if sign > 0 else may_fall:
            above = axis.union(places[places > at].tolist()) if axis.groups else Condition(gt=at)
            yield Cut(axis.name, above, axis.values > at)


def _round_quantiles(values: np.ndarray) -> list[float]:
    present = values[~np.isnan(values)]
    if not len(present):
        return []
    room = 0.1 * np.minimum(SHARES, 1 - SHARES)
    lows, highs = (
        np.quantile(present, SHARES - room, method="lower"),
        np.quantile(present, SHARES + room, method="higher"),
    )
    return sorted(set(map(roundest, lows.tolist(), highs.tolist())))
