"""One feature as a row of cells along the side of a map."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from verishape.expressions.predicates import Holds, conjuncts
from verishape.geometry import Condition, Point
from verishape.model import Model, Seen
from verishape.spec import BoundSpec

CELLS = 150
FEW_WHOLE_NUMBERS = 40  # so few get a cell each
MARGIN, FURTHEST = 0.12, 0.6  # beyond the data, as shares of its range: with no domain, and towards a distant one
FEWEST_SKEWED, CROWDED = 50, 0.2  # rows; and the share of the range within which four fifths of them lie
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
    knee: float | None = None  # of a skewed feature: its scale is even below this, and logarithmic above

    def along(self, values: Any) -> np.ndarray:
        """How far along the page these lie."""
        return _stretched(values, self.knee)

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


def axis_of(
    models: Sequence[Model], name: str, rows: np.ndarray | None, bound: BoundSpec | None, points: Sequence[Point]
) -> Axis:
    model = models[0]
    column, categories = model.column(name), model.feature(name).categories
    data = np.zeros(0) if rows is None else rows[:, column]
    marked = model.encode(list(points))[:, column] if points else np.zeros(0)
    allowed, unit = (bound.domain[name], bound.units.get(name)) if bound else (Condition(), None)
    missing = allowed.or_missing or np.isnan([*marked]).any() or np.isnan(data).any()
    data, marked, discrete = data[~np.isnan(data)], marked[~np.isnan(marked)], True
    knee = None
    if categories is not None:
        edges = np.arange(len(categories) + 1) - 0.5
    else:
        low, high = (float(data.min()), float(data.max())) if len(data) else known_range(models, name, bound)
        low, high = _widened(low, high, allowed, marked)
        if discrete := is_whole(model, name, bound) and high - low <= FEW_WHOLE_NUMBERS:
            edges = np.arange(math.ceil(low), max(math.floor(high), math.ceil(low)) + 2) - 0.5
        else:
            if knee := _knee(data):
                low = max(low, min([-knee / 2, *(marked - knee / 2)]))
            faces = sorted({face for face in _faces(models, name, bound) if low < face < high})
            inner = _unstretched(np.linspace(_stretched(low, knee), _stretched(high, knee), CELLS + 1)[1:-1], knee)
            edges = np.unique([low, *inner, high, *faces[:: 1 + len(faces) // CELLS]])
    values = edges[:-1] / 2 + edges[1:] / 2
    if not discrete:  # many rows may lie right on an end of the domain, such as 0, so it gets a cell of its own
        before, after = _beyond(edges, RIM, knee)
        edges, values = np.r_[before, edges, after], np.r_[edges[0], values, edges[-1]]
    if categories is not None and bound and name in bound.orders:
        values = np.array([float(categories.index(c)) for c in dict.fromkeys([*bound.orders[name], *categories])])
    if missing or (rows is None and bound is None and _seen(model, name).missing):
        edges = np.insert(edges, 0, edges[0] - 1 if discrete else _beyond(edges, STRIP, knee)[0])
        values = np.insert(values, 0, np.nan)
    return Axis(
        name,
        column,
        f"{name} [{unit}]" if unit and not name.endswith((f"_{unit}", f"({unit})", f"[{unit}]")) else name,
        edges,
        values,
        categories,
        discrete,
        knee,
    )


def _knee(data: np.ndarray) -> float | None:
    """Where an even scale would crowd most rows against the axis' start."""
    if len(data) < FEWEST_SKEWED or data.min() < 0 or not np.quantile(data, 0.8) < CROWDED * data.max():
        return None
    return float(np.clip(np.quantile(data[data > 0], 0.25), data.max() * 1e-6, data.max() * CROWDED / 4))


def _stretched(values: Any, knee: float | None) -> np.ndarray:
    return np.arcsinh(np.asarray(values) / knee) if knee else np.asarray(values)


def _unstretched(places: np.ndarray, knee: float | None) -> np.ndarray:
    return np.sinh(places) * knee if knee else places


def _beyond(edges: np.ndarray, share: float, knee: float | None) -> np.ndarray:
    """The values that lie this share of the axis before its start and after its end."""
    ends = _stretched(edges[[0, -1]], knee)
    return _unstretched(ends + share * np.ptp(ends) * np.array([-1, 1]), knee)


def _widened(low: float, high: float, allowed: Condition, marked: np.ndarray) -> tuple[float, float]:
    """Out to the domain's ends, if they are near, and far enough for the marked points."""
    low, high = (min(max(end, -1e300), 1e300) for end in (low, high))
    span = max(high - low, abs(low) * 1e-9) if high > low else abs(low) or 1.0
    low = low - MARGIN * span if allowed.ge is None else min(low, max(allowed.ge, low - FURTHEST * span))
    high = high + MARGIN * span if allowed.le is None else max(high, min(allowed.le, high + FURTHEST * span))
    near = marked[(marked > low - 3 * span) & (marked < high + 3 * span)]
    low, high = min([low, *(near[near < low] - span / 20)]), max([high, *(near[near > high] + span / 20)])
    return (low, high) if low < high else (low - span / 2, high + span / 2)
