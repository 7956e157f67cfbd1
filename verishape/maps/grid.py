"""A slice as a grid of cells. Arrays over the cells are indexed [y, x]."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from verishape.expressions.predicates import Holds, Predicate, all_of, conjuncts, features_in
from verishape.geometry import Point
from verishape.maps.axis import LANE, axis_of
from verishape.maps.slices import Slice
from verishape.model.listing import evaluation_cost

FEWEST_CELLS, MOST_CELLS = 50, 260  # along an axis
EFFORT = 4e7  # cells times what each costs to evaluate


class Grid:
    """It takes in the rows and the `points`, and its cells end on the model's thresholds."""

    def __init__(self, slice: Slice, points: Sequence[Point] = ()) -> None:
        self.plane, self.context, self.names = slice.plane, slice.plane.context, slice.plane.names
        model = self.context.model
        marked = model.encode(list(points)) if points else np.zeros((0, len(model.features)))
        cells = int(np.clip(math.sqrt(EFFORT / evaluation_cost(model)), FEWEST_CELLS, MOST_CELLS))
        axes = [axis_of(self.context, name, cells, self.context.values(name, marked)) for name in self.names]
        self.x, self.y = [*axes, LANE][:2]
        self._spots = [values.ravel() for values in np.meshgrid(self.x.values, self.y.values)][: len(axes)]
        self._inputs = self.plane.inputs(slice.anchor, self._spots)

    def outcomes(self, of_rows: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return of_rows(self._inputs).reshape(len(self.y.values), -1)

    def meeting(self, predicate: Predicate) -> np.ndarray:
        return self.outcomes(lambda rows: self.context.model.columns(rows).mask(predicate))

    def coordinates(self, rows: np.ndarray) -> list[np.ndarray]:
        """The rows' encoded values along x and along y."""
        return [*(self.context.values(name, rows) for name in self.names), np.zeros(len(rows))][:2]

    def under(self, cells: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each row, what four cells hold: its own, or those that it touches if it lies on an edge."""
        across, up = self.coordinates(rows)
        return np.array([cells[j, i] for i in self.x.cells(across) for j in self.y.cells(up)])

    @cached_property
    def admitted(self) -> np.ndarray:
        """The cells whose inputs meet the domain and the assumptions, whole numbers apart."""
        return self._meeting_the_spec(set(self.context.model.positions))

    @cached_property
    def ruled_out(self) -> np.ndarray:
        """The cells in which no input can lie, whatever its other features."""
        reached = self.outcomes(lambda rows: self.plane.reached(rows, self._spots))
        return ~(reached & self._meeting_the_spec(set(self.names)))

    def _meeting_the_spec(self, features: set[str]) -> np.ndarray:
        bound = self.context.bound
        parts = [*map(Holds, bound.domain, bound.domain.values()), *conjuncts(bound.assume)] if bound else []
        return self.meeting(all_of(part for part in parts if features.issuperset(features_in(part))))
