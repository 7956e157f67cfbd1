"""Two features as a grid of cells, and a model's decision in each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from verishape.model import Condition, Expert, Model, Point, Seen, Where
from verishape.spec import BoundSpec
from verishape.spec.formulas import TRUE, Formula, Holds, all_of, conjuncts, features_in
from verishape.spec.masks import mask

CELLS = 150
FEW_WHOLE_NUMBERS = 40  # so few get a cell each
MARGIN, FURTHEST = 0.12, 0.6  # beyond the data, as shares of its range: with no domain, and towards a distant one
STRIP, RIM = 0.07, 0.015  # the widths of the strip for missing values, and of the first and last cell


@dataclass(frozen=True, eq=False)
class Axis:
    """Categories lie at 0, 1, 2 and so on. Missing values get a strip of their own, before the first value."""

    name: str | None  # None for the second axis of a picture of one feature
    column: int
    label: str
    edges: np.ndarray
    values: np.ndarray  # encoded: one for each cell
    categories: tuple[str, ...] | None = None
    discrete: bool = False

    @property
    def has_missing(self) -> bool:
        return self.name is not None and math.isnan(self.values[0])

    @property
    def limits(self) -> tuple[float, float]:
        """Of the values that are present."""
        return float(self.edges[int(self.has_missing)]), float(self.edges[-1])

    @property
    def order(self) -> np.ndarray:
        """The codes of the categories, as they lie along the axis."""
        return self.values[int(self.has_missing) :].astype(int)

    def places(self, values: np.ndarray) -> np.ndarray:
        if self.categories is not None:
            values = np.append(np.argsort(self.order), np.nan)[np.nan_to_num(values, nan=-1).astype(int)]
        return np.where(np.isnan(values), self.edges[:2].mean() if self.has_missing else np.nan, values)

    def spans(self, side: Condition | None) -> list[tuple[float, float]]:
        """The stretches of the axis where a condition holds."""
        if side is None:
            return [(self.edges[0], self.edges[-1])]
        if self.discrete:
            changes = np.flatnonzero(np.diff(side.mask(self.values, self.categories), prepend=False, append=False))
            return [(self.edges[start], self.edges[stop]) for start, stop in changes.reshape(-1, 2)]
        low, high = side.closed_range()
        low, high = max(low, self.limits[0]), min(high, self.limits[1])
        return [(low, high)] * (low <= high) + [(self.edges[0], self.edges[1])] * (
            self.has_missing and side.holds(None)
        )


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
        first, second = (lane if name is None else _axis(models, name, rows, bound, points) for name in (x, y))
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
        return min(sum(high - low for low, high in found) / np.ptp(axis.edges) for axis, found in spans)

    def meeting(self, formula: Formula) -> np.ndarray:
        """The cells that meet a formula on these features alone: [y, x]."""
        grid = self._inputs(np.zeros((1, len(self.model.features))), set(self.names))[0]
        return mask(formula, self.model, grid.reshape(-1, grid.shape[-1])).reshape(grid.shape[:2])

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
        scores = [alone.scorer.expert_scores(g.reshape(-1, g.shape[-1]))[0].reshape(g.shape[:2]) for g in grids]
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


def known_range(models: Sequence[Model], name: str, bound: BoundSpec | None) -> tuple[float, float]:
    """Where a feature's values lie, for want of rows: by training, else by the domain and the model's numbers."""
    seen = _seen(models[0], name)
    if seen.min is not None and seen.max is not None:
        return seen.min, seen.max
    allowed = bound.domain[name] if bound else Condition()
    marks = [mark for mark in (allowed.ge, allowed.le) if mark is not None]
    if len(marks) == 2:
        return marks[0], marks[1]
    marks += _faces(models, name, bound)
    for kernels in (expert.kernels for model in models for expert in model.experts):
        if kernels and name in kernels.inputs:
            place = kernels.inputs.index(name)
            reach = 1 / math.sqrt(kernels.gamma[place] or 1.0)
            marks += [centre[place] + way * reach for centre in kernels.centers for way in (-1, 1)]
    return min(marks, default=-1.0), max(marks, default=1.0)


def is_whole(model: Model, name: str, bound: BoundSpec | None) -> bool:
    """By the spec if there is one, as gaps may lie between whole numbers that it does not declare."""
    return name in bound.integers if bound else _seen(model, name).integer


def _seen(model: Model, name: str) -> Seen:
    return model.training.features.get(name, Seen()) if model.training else Seen()


def _faces(models: Sequence[Model], name: str, bound: BoundSpec | None) -> list[float]:
    sides = {box.where[name] for model in models for e in model.experts for box in e.boxes if name in box.where}
    parts = (part for claim in (bound.claims if bound else ()) for part in conjuncts(claim.where))
    sides |= {part.condition for part in parts if isinstance(part, Holds) and part.feature == name}
    return [face for side in sides for face in (side.gt, side.ge, side.lt, side.le) if face is not None]


def _axis(
    models: Sequence[Model], name: str, rows: np.ndarray | None, bound: BoundSpec | None, points: Sequence[Point]
) -> Axis:
    model = models[0]
    column, categories = model.column(name), model.feature(name).categories
    data = np.zeros(0) if rows is None else rows[:, column]
    marked = model.encode(list(points))[:, column] if points else np.zeros(0)
    allowed, unit = (bound.domain[name], bound.units.get(name)) if bound else (Condition(), None)
    missing = allowed.or_missing or np.isnan([*marked]).any() or np.isnan(data).any()
    data, marked, discrete = data[~np.isnan(data)], marked[~np.isnan(marked)], True
    if categories is not None:
        edges = np.arange(len(categories) + 1) - 0.5
    else:
        low, high = (float(data.min()), float(data.max())) if len(data) else known_range(models, name, bound)
        low, high = _widened(low, high, allowed, marked)
        if discrete := is_whole(model, name, bound) and high - low <= FEW_WHOLE_NUMBERS:
            edges = np.arange(math.ceil(low), max(math.floor(high), math.ceil(low)) + 2) - 0.5
        else:
            faces = sorted({face for face in _faces(models, name, bound) if low < face < high})
            edges = np.unique([*np.linspace(low, high, CELLS + 1), *faces[:: 1 + len(faces) // CELLS]])
    values = edges[:-1] / 2 + edges[1:] / 2
    if not discrete:  # many rows may lie right on an end of the domain, such as 0, so it gets a cell of its own
        rim = RIM * (edges[-1] - edges[0])
        edges, values = np.r_[edges[0] - rim, edges, edges[-1] + rim], np.r_[edges[0], values, edges[-1]]
    if categories is not None and bound and name in bound.orders:
        values = np.array([float(categories.index(c)) for c in dict.fromkeys([*bound.orders[name], *categories])])
    if missing or (rows is None and bound is None and _seen(model, name).missing):
        edges = np.insert(edges, 0, edges[0] - (1 if discrete else STRIP * (edges[-1] - edges[0])))
        values = np.insert(values, 0, np.nan)
    return Axis(
        name,
        column,
        f"{name} [{unit}]" if unit and not name.endswith((f"_{unit}", f"({unit})", f"[{unit}]")) else name,
        edges,
        values,
        categories,
        discrete,
    )


def _widened(low: float, high: float, allowed: Condition, marked: np.ndarray) -> tuple[float, float]:
    """Out to the domain's ends, if they are near, and far enough for the marked points."""
    low, high = (min(max(end, -1e300), 1e300) for end in (low, high))
    span = max(high - low, abs(low) * 1e-9) if high > low else abs(low) or 1.0
    low = low - MARGIN * span if allowed.ge is None else min(low, max(allowed.ge, low - FURTHEST * span))
    high = high + MARGIN * span if allowed.le is None else max(high, min(allowed.le, high + FURTHEST * span))
    near = marked[(marked > low - 3 * span) & (marked < high + 3 * span)]
    low, high = min([low, *(near[near < low] - span / 20)]), max([high, *(near[near > high] + span / 20)])
    return (low, high) if low < high else (low - span / 2, high + span / 2)
