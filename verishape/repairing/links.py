"""Which boxes of a group can hold the two inputs of a pair. Assumptions are left out, so there may be too many."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from verishape.expressions.formulas import names_in
from verishape.geometry import Cell, Span, Where
from verishape.learn.enforcement.box_space import BoxSpace
from verishape.repairing.requirements import Ordering

PAIRS_AT_ONCE = 2**20


class _Spans(NamedTuple):
    """One variable's span in each of some cells."""

    low: np.ndarray
    high: np.ndarray
    missing: np.ndarray
    codes: np.ndarray | None


def shared_cell(boxes: BoxSpace, *wheres: Where) -> Cell | None:
    """The part of the domain that is in all these boxes, with a span for the names that they bound only."""
    cell, space = Cell(), boxes.space
    for name, condition in (entry for where in wheres for entry in where.items()):
        cell[name] = cell.get(name, space.domain[name]).meet(space.span(name, condition))
        if cell[name].is_empty:
            return None
    return cell


class Links:
    def __init__(self, ordering: Ordering, boxes: BoxSpace) -> None:
        claim, self._boxes, self._regions = ordering.claim, boxes, ordering.regions
        self._feature, self._ranks = ordering.feature, ordering.ranks
        # For each feature and formula that can differ within a pair: 1 if it never falls, -1 if it never rises, else 0.
        self.trends = dict.fromkeys(claim.varied, int(self._feature is not None))
        for name, formula in boxes.formulas.items():
            if not set(claim.varied).isdisjoint(names_in(formula)):
                self.trends[name] = boxes.trend(formula, self._feature)

    def among(self, wheres: Sequence[Where]) -> np.ndarray:
        """A line for each two of these boxes, which exclude each other: that of the first input, then the second's."""
        places, cells = [], []
        for place, where in enumerate(wheres):
            for region in self._regions:
                is_cut = not self.trends.keys().isdisjoint({*where, *region})
                if is_cut and (cell := shared_cell(self._boxes, where, region)) is not None:
                    places.append(place)
                    cells.append(cell)
        found = [np.array(places, int)[pairs] for pairs in self._linked(cells)]
        links = np.concatenate([np.zeros((0, 2), int), *found])
        return links[links[:, 0] != links[:, 1]]

    def _linked(self, cells: list[Cell]) -> Iterator[np.ndarray]:
        names = dict.fromkeys([*(name for cell in cells for name in cell), *filter(None, [self._feature])])
        spans, count = {name: self._spans(name, cells) for name in names}, len(cells)
        for start in range(0, count * count, PAIRS_AT_ONCE):
            first, second = np.divmod(np.arange(start, min(start + PAIRS_AT_ONCE, count * count)), count)
            for name, own in spans.items():
                kept = self._related(name, own, first, second)
                first, second = first[kept], second[kept]
            yield np.column_stack([first, second])

    def _related(self, name: str, spans: _Spans, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        trend = self.trends.get(name)
        if name == self._feature:
            return spans.low[first] < spans.high[second]
        if trend == 0:
            return np.ones(len(first), bool)
        may_rise, may_fall = spans.low[first] <= spans.high[second], spans.low[second] <= spans.high[first]
        present = may_rise & may_fall if trend is None else may_rise if trend > 0 else may_fall
        if spans.codes is not None:
            present = (spans.codes[first] & spans.codes[second]).astype(bool)
        return present | (spans.missing[first] & spans.missing[second])

    def _spans(self, name: str, cells: list[Cell]) -> _Spans:
        whole = self._boxes.space.domain[name]
        spans: list[Span] = [cell.get(name, whole) for cell in cells]
        if name == self._feature and self._ranks:
            spans = [span.clipped(0, len(self._ranks) - 1, False) for span in spans]
        low, high, missing = (np.array([span[field] for span in spans]) for field in range(3))
        codes = None if whole.codes is None else np.array([span.codes for span in spans], object)
        return _Spans(low, high, missing, codes)
