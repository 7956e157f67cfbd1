"""Two features as a grid of cells, and a model's decision in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from verishape.expressions.predicates import TRUE, Holds, Predicate, all_of, conjuncts, features_in
from verishape.geometry import Point, Where
from verishape.maps.axis import Axis, axis_of
from verishape.model import Expert, Model
from verishape.spec import BoundSpec


@dataclass(frozen=True, eq=False)
class Plane:
    x: Axis
    y: Axis
    model: Model  # whose features these are
    bound: BoundSpec | None

    @classmethod
    def of(
        cls,
        models: Sequence[Model],
        x: str,
        y: str | None,
        *,
        rows: np.ndarray | None = None,
        bound: BoundSpec | None = None,
        points: Sequence[Point] = (),
    ) -> "Plane":
        """A plane that takes in the rows and the points, and whose cells end on the faces of the models' boxes."""
        lane = Axis(None, 0, "", np.array([0.0, 1.0]), np.zeros(1))
        first, second = (lane if name is None else axis_of(models, name, rows, bound, points) for name in (x, y))
        return cls(first, second, models[0], bound)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(axis.name for axis in (self.x, self.y) if axis.name is not None)

    def decisions(self, model: Model, background: np.ndarray) -> np.ndarray:
        """Whether each background row gets `classes[1]` when it is moved to each cell: [row, y, x]."""
        firing = np.zeros((len(background), len(self.y.values), len(self.x.values)), bool)
        for expert in model.experts:
            scores = self._box_scores(model, expert, background)
            if expert.kernels:
                scores += self._kernel_scores(model, Expert(0.0, kernels=expert.kernels), background)
            firing |= scores > 0 if model.strict else scores >= 0
        return firing

    def breadth(self, where: Where) -> float:
        """The lesser of the shares of the width and of the height that a box takes."""
        spans = ((axis, axis.spans(where.get(axis.name or ""))) for axis in (self.x, self.y))
        return min(
            sum(np.ptp(axis.along(span)) for span in found) / np.ptp(axis.along(axis.edges)) for axis, found in spans
        )

    def meeting(self, formula: Predicate) -> np.ndarray:
        """The cells that meet a formula on these features alone: [y, x]."""
        grid = self._inputs(np.zeros((1, len(self.model.features))), set(self.names))[0]
        return self.model.columns(grid.reshape(-1, grid.shape[-1])).mask(formula).reshape(grid.shape[:2])

    @cached_property
    def ruled_out(self) -> np.ndarray:
        """The cells that the domain leaves out, or the facts on these features alone: [y, x]."""
        if self.bound is None:
            return ~self.meeting(TRUE)
        facts = [fact for fact in conjuncts(self.bound.assume) if set(features_in(fact)) <= set(self.names)]
        return ~self.meeting(all_of([*(Holds(name, self.bound.domain[name]) for name in self.names), *facts]))

    def _inputs(self, background: np.ndarray, read: frozenset[str] | set[str]) -> np.ndarray:
        """[row, y, x, feature], with a single entry along an axis whose feature is not read."""
        height, width = (len(axis.values) if axis.name in read else 1 for axis in (self.y, self.x))
        grid = np.tile(background[:, None, None, :], (1, height, width, 1))
        if self.x.name in read:
            grid[..., self.x.column] = self.x.values
        if self.y.name in read:
            grid[..., self.y.column] = self.y.values[:, None]
        return grid

    def _kernel_scores(self, model: Model, expert: Expert, background: np.ndarray) -> np.ndarray:
        read, alone = model.features_of(expert), replace(model, experts=(expert,))
        others = [model.column(name) for name in read.difference(self.names)]
        _, first, back = np.unique(background[:, others], axis=0, return_index=True, return_inverse=True)
        grids = (self._inputs(background[[row]], read)[0] for row in first)
        scores = [alone.expert_scores(g.reshape(-1, g.shape[-1]))[0].reshape(g.shape[:2]) for g in grids]
        return np.array(scores)[back.ravel()]

    def _box_scores(self, model: Model, expert: Expert, background: np.ndarray) -> np.ndarray:
        """A box holds along x, along y and in the other features separately, so the sum is a product of matrices."""
        along_x, along_y = (np.ones((len(expert.boxes), len(axis.values))) for axis in (self.x, self.y))
        weights = np.repeat([[box.weight] for box in expert.boxes], len(background)).reshape(-1, len(background))
        for index, box in enumerate(expert.boxes):
            for name, side in box.where.items():
                if name == self.x.name:
                    along_x[index] = side.mask(self.x.values, self.x.categories)
                elif name == self.y.name:
                    along_y[index] = side.mask(self.y.values, self.y.categories)
                else:
                    weights[index] *= model.inside({name: side}, background)
        return expert.intercept + np.array([(along_y[w != 0].T * w[w != 0]) @ along_x[w != 0] for w in weights.T])
