"""Which of many boxes hold a row, by table look-up: a bit for each box, and a row of bits for each piece of a feature.

This is the idea of Lucchese and others, "QuickScorer: a Fast Algorithm to Rank Documents with Additive Ensembles of
Regression Trees". It needs no trees, and takes about as long as walking them.
"""

from collections.abc import Sequence

import numpy as np

from verishape.geometry import Condition
from verishape.model.derived import ModelColumns

CHUNK_BYTES = 2**17


class BoxIndex:
    """`table` has the places of each box's `conditions`, which are all on features."""

    def __init__(
        self, conditions: Sequence[tuple[str, Condition]], table: np.ndarray, weights: np.ndarray, columns: ModelColumns
    ) -> None:
        self._count, self._bytes = len(weights), 8 * -(-len(weights) // 64)
        boxes, slots = np.nonzero(table < len(conditions))
        places, by_name = table[boxes, slots], dict[str, list[int]]()
        for place, (name, _) in enumerate(conditions):
            by_name.setdefault(name, []).append(place)
        self._features = []
        for name, own in by_name.items():
            chosen = np.isin(places, own)
            on_name, which = [conditions[place][1] for place in own], np.searchsorted(own, places[chosen])
            self._features.append((name, *self._pieces(on_name, boxes[chosen], which, columns.categories_of(name))))
        bits = (np.arange(256)[:, None] >> np.arange(8)) & 1
        padded = np.pad(weights, (0, 8 * self._bytes - len(weights))).reshape(-1, 8)
        self._sums = (padded @ bits.T).ravel()  # for each byte of a row of bits, and each value of that byte

    def memberships(self, columns: ModelColumns) -> np.ndarray:
        """For each box, which rows it holds."""
        return np.unpackbits(self._bits(columns), axis=1, count=self._count, bitorder="little").view(bool).T

    def totals(self, columns: ModelColumns) -> np.ndarray:
        totals, step = np.empty(len(columns)), max(1, CHUNK_BYTES // self._bytes)
        offsets, pieces = 256 * np.arange(self._bytes), self._pieces_of(columns)
        for start in range(0, len(columns), step):
            bits = self._bits_of([own[start : start + step] for own in pieces])
            totals[start : start + step] = self._sums.take(bits + offsets, mode="wrap").sum(axis=1)
        return totals

    def _bits(self, columns: ModelColumns) -> np.ndarray:
        return self._bits_of(self._pieces_of(columns))

    def _pieces_of(self, columns: ModelColumns) -> list[np.ndarray]:
        """NaN sorts after infinity, so a missing value gets the last piece."""
        return [np.searchsorted(starts, columns[name], "right") - 1 for name, starts, _ in self._features]

    def _bits_of(self, pieces: list[np.ndarray]) -> np.ndarray:
        bits = self._features[0][2][pieces[0]]
        for (_, _, holders), own in zip(self._features[1:], pieces[1:], strict=True):
            bits &= holders[own]
        return bits.view(np.uint8)

    def _pieces(
        self, conditions: list[Condition], boxes: np.ndarray, which: np.ndarray, categories: Sequence[str] | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where each piece of a feature starts, and the boxes that it lets hold. `boxes` have those conditions."""
        byte, bit = boxes // 8, (1 << boxes % 8).astype(np.uint8)
        if categories is None:
            ranges = np.array([condition.closed_range() for condition in conditions])
            lows, highs = ranges[:, 0], ranges[:, 1]
            with np.errstate(over="ignore"):
                stops = np.maximum(lows, np.nextafter(highs, np.inf))
            starts = np.unique([-np.inf, *lows, *stops, np.inf])
            holders = np.zeros((len(starts), self._bytes), np.uint8)
            for ends in (lows, stops):  # a box's bit is turned on where its range starts, and off where it stops
                np.bitwise_xor.at(holders, (np.searchsorted(starts, ends[which]), byte), bit)
            holders = np.bitwise_xor.accumulate(holders.view(np.uint64), axis=0).view(np.uint8)
            missing = np.array([condition.holds(None) for condition in conditions])
            np.bitwise_or.at(holders[-1], byte, bit * missing[which])
        else:
            starts = np.array([*range(len(categories)), np.inf])
            holders = np.zeros((len(starts), self._bytes), np.uint8)
            held = np.array([[condition.holds(value) for value in (*categories, None)] for condition in conditions])
            entries, pieces = np.nonzero(held[which])
            np.bitwise_or.at(holders, (pieces, byte[entries]), bit[entries])
        unconcerned = np.full(self._bytes, 255, np.uint8)
        np.bitwise_xor.at(unconcerned, byte, bit)
        return starts, (holders | unconcerned).view(np.uint64)
