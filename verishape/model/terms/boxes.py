"""A sum of weighted boxes: the shapes of a trained model, or the leaves of imported trees."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from verishape.geometry import Condition, Where
from verishape.model.derived import Approximate, ExactInputs, ModelColumns
from verishape.model.parts import Box
from verishape.model.reals import Real
from verishape.model.terms.base import Range, Term
from verishape.model.terms.box_index import BoxIndex
from verishape.numeric.doubles import EPSILON, exact_sum, sums_exactly

CHUNK_CELLS = 2**22
FEW_BOXES = 1000
MOST_INDEX_BITS = 2**32


class BoxTerm(Term):
    noun, is_stepwise = "shape", True

    def __init__(self, boxes: tuple[Box, ...]) -> None:
        self.boxes = boxes
        self._index: BoxIndex | None = None

    @property
    def size(self) -> int:
        return len(self.boxes)

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(name for name, _ in self.conditions)

    def exact(self, inputs: ExactInputs) -> Real:
        holding = np.ones(len(self.conditions) + 1, bool)
        for name, (places, lows, highs, _) in self._by_name.items():
            if isinstance(value := inputs[name], float):
                holding[places] = ((lows <= value) & (value <= highs))[:, 0]
            else:
                holding[places] = [condition.holds(value) for condition in self.conditions_on(name)]
        return Real.of(exact_sum(self.weights[holding[self.table].all(axis=1)].tolist()))

    def approximate(self, columns: ModelColumns) -> Approximate:
        if index := self._index_for(columns):
            return Approximate(index.totals(columns), np.array([self._error]))
        total, step = np.zeros(len(columns)), max(64, CHUNK_CELLS // max(self.size, len(self.conditions)))
        for start in range(0, len(columns), step):
            inside = self.memberships(columns.part(start, start + step))
            total[start : start + step] = np.einsum("b,br->r", self.weights, inside)
        return Approximate(total, np.array([self._error]))

    def memberships(self, columns: ModelColumns) -> np.ndarray:
        """For each box, which rows it holds."""
        if index := self._index_for(columns):
            return index.memberships(columns)
        holding = np.ones((len(self.conditions) + 1, len(columns)), bool)
        for name, (places, lows, highs, missing) in self._by_name.items():
            if columns.is_plain_number(name):
                column = columns[name]
                holding[places] = ((column >= lows) & (column <= highs)) | (np.isnan(column) & missing)
            else:
                holding[places] = [columns.meeting(*self.conditions[place]) for place in places]
        inside = holding[self.table[:, 0]]
        for places in self.table.T[1:]:
            inside &= holding[places]
        return inside

    def _index_for(self, columns: ModelColumns) -> BoxIndex | None:
        if self._index is None and self.size > FEW_BOXES and self.names and all(map(columns.is_feature, self.names)):
            sizes = (len(columns.categories_of(name) or ()) or 2 * len(self.breakpoints(name)) for name in self.names)
            if self.size * sum(sizes) <= MOST_INDEX_BITS:
                self._index = BoxIndex(self.conditions, self.table, self.weights, columns)
        return self._index

    def bounds(self, ranges: Mapping[str, Range]) -> Range:
        def reaches(name: str, condition: Condition) -> bool:
            (low, high), (first, last) = condition.closed_range(), ranges.get(name, (-math.inf, math.inf))
            return condition.holds(None) or (low <= last and first <= high)

        reached = np.array([*(reaches(*entry) for entry in self.conditions), True])
        weights = self.weights[reached[self.table].all(axis=1)].tolist()
        return sum(min(weight, 0) for weight in weights), sum(max(weight, 0) for weight in weights)

    def breakpoints(self, name: str) -> list[float]:
        return sorted({end for condition in self.conditions_on(name) for end in condition.ends})

    def conditions_on(self, name: str) -> list[Condition]:
        return [self.conditions[place][1] for place in self._by_name[name][0].tolist()] if name in self.names else []

    def regions(self) -> Iterator[tuple[float, Where]]:
        return ((box.weight, box.where) for box in self.boxes)

    @cached_property
    def trees(self) -> list[int | None]:
        """For each box, the tree whose leaf it is."""
        return [box.tree for box in self.boxes]

    def words(self) -> str:
        if not (trees := len(set(self.trees) - {None})):
            return super().words()
        return f"{trees:,} tree{'s' * (trees > 1)} of {super().words()}"

    @cached_property
    def weights(self) -> np.ndarray:
        return np.array([box.weight for box in self.boxes], float)

    @property
    def conditions(self) -> list[tuple[str, Condition]]:
        """Each distinct condition, with the name that it is on."""
        return self._arrays[0]

    @property
    def table(self) -> np.ndarray:
        """For each box, the places of its `conditions`, filled up with the place after the last."""
        return self._arrays[1]

    @cached_property
    def _arrays(self) -> tuple[list[tuple[str, Condition]], np.ndarray]:
        places: dict[tuple[str, Condition], int] = {}
        flat = [places.setdefault(entry, len(places)) for box in self.boxes for entry in box.where.items()]
        lengths = np.array([len(box.where) for box in self.boxes])
        table = np.full((self.size, max(1, lengths.max())), len(places))
        table[np.arange(table.shape[1]) < lengths[:, None]] = flat
        return list(places), table

    @cached_property
    def _by_name(self) -> dict[str, tuple[np.ndarray, ...]]:
        """For each name: the places of its conditions and, as columns, their ends and whether they take NaN."""
        found: dict[str, list[tuple[int, float, float, bool]]] = {name: [] for name in self.names}
        for place, (name, condition) in enumerate(self.conditions):
            found[name].append((place, *condition.closed_range(), condition.holds(None)))
        parts = {name: [np.array(part) for part in zip(*entries, strict=True)] for name, entries in found.items()}
        return {name: (places, *(part[:, None] for part in rest)) for name, (places, *rest) in parts.items()}

    @cached_property
    def _error(self) -> float:
        weights = self.weights.tolist()
        return 0.0 if sums_exactly(weights) else sum(map(abs, weights)) * self.size * EPSILON
