"""One feature or formula as a row of cells along a side of a map."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from verishape.expressions.predicates import Holds, walk
from verishape.geometry import Condition
from verishape.maps.context import MapContext

FEW_WHOLE_NUMBERS = 40  # so few get a cell each
MARGIN, FURTHEST = 0.06, 0.25  # beyond the data, as shares of its range: with no domain, and towards a distant one
FEWEST_SKEWED, CROWDED = 50, 0.2  # rows; and the share of the range within which four fifths of them lie
STRIP, RIM = 0.07, 0.012  # the widths of the strip for missing values, and of the first and last cell


@dataclass(frozen=True, eq=False)
class Axis:
    """Categories lie at 0, 1, 2 and so on. Missing values get a strip of their own, before the first value."""

    label: str
    edges: np.ndarray
    values: np.ndarray  # encoded: one for each cell
    categories: tuple[str, ...] | None = None
    discrete: bool = False
    knee: float | None = None  # of a skewed feature: its scale is even below this, and logarithmic above

    @property
    def has_missing(self) -> bool:
        return math.isnan(self.values[0])

    @property
    def limits(self) -> tuple[float, float]:
        """Of the values that are present."""
        return float(self.edges[int(self.has_missing)]), float(self.edges[-1])

    @property
    def order(self) -> np.ndarray:
        """The codes of the categories, as they lie along the axis."""
        return self.values[int(self.has_missing) :].astype(int)

    def shares(self, places: Any) -> np.ndarray:
        """How far along the axis these lie, from 0 to 1."""
        first, last = _stretched(self.edges[[0, -1]], self.knee)
        return (_stretched(places, self.knee) - first) / (last - first)

    def places(self, values: np.ndarray) -> np.ndarray:
        """Where encoded values are drawn. One beyond the axis is drawn at its end."""
        if self.categories is not None:
            values = np.append(np.argsort(self.order), np.nan)[np.nan_to_num(values, nan=-1).astype(int)]
        return np.where(np.isnan(values), self.edges[:2].mean(), np.clip(values, *self.limits))

    def cells(self, values: np.ndarray) -> list[np.ndarray]:
        """The cell of each value, twice. The two differ for a value that lies right on an edge."""
        places, inner = self.places(values), self.edges[1:-1]
        return [np.searchsorted(inner, places, "left"), np.searchsorted(inner, places, "right")]


LANE = Axis("", np.array([-0.5, 0.5]), np.zeros(1), discrete=True)  # the second axis of a picture of one feature


def axis_of(context: MapContext, name: str, cells: int, marked: np.ndarray) -> Axis:
    """An axis that takes in the rows and the `marked` values, each of which stands for its cell."""
    categories, allowed, knee = context.model.categories.get(name), context.allowed(name), None
    known = context.data or (context.rows if name in context.formulas else None)
    data = np.zeros(0) if known is None else context.values(name, known.values)
    missing = allowed.or_missing or np.isnan([*marked]).any() or np.isnan(data).any()
    missing = missing or bool(known is None and context.bound is None and context.seen(name).missing)
    data, marked, discrete = data[~np.isnan(data)], marked[~np.isnan(marked)], True
    if categories is not None:
        values, edges = _ordered_codes(context, name, categories), np.arange(len(categories) + 1) - 0.5
    else:
        low, high = (float(data.min()), float(data.max())) if len(data) else context.known_range(name)
        allowed = Condition(ge=0.0) if name in context.formulas and low >= 0 else allowed
        low, high = _widened(low, high, allowed, marked)
        if discrete := context.is_whole(name) and high - low <= FEW_WHOLE_NUMBERS:
            values = np.arange(math.ceil(low), max(math.floor(high), math.ceil(low)) + 1.0)
            edges = np.append(values - 0.5, values[-1] + 0.5)
        else:
            if knee := _knee(data):
                low = max(low, min([-knee / 2, *(marked - knee / 2)]))
            even = _unstretched(np.linspace(_stretched(low, knee), _stretched(high, knee), cells + 1)[1:-1], knee)
            faces = [face for face in _faces(context, name, cells, marked) if low < face < high]
            edges, values = _with_rims(np.unique([low, *even, high, *faces]), knee)
            values[np.searchsorted(edges[1:-1], marked)] = marked
    if missing:
        edges = np.insert(edges, 0, edges[0] - 1 if discrete else _beyond(edges, STRIP, knee)[0])
        values = np.insert(values, 0, np.nan)
    unit = context.bound.units.get(name) if context.bound else None
    label = f"{name} [{unit}]" if unit and not name.endswith((f"_{unit}", f"({unit})", f"[{unit}]")) else name
    return Axis(label, edges, values, categories, discrete, knee)


def _ordered_codes(context: MapContext, name: str, categories: tuple[str, ...]) -> np.ndarray:
    """In the spec's order; else by the outcomes of their rows, so that those of one colour lie together."""
    codes, count = context.values(name, context.rows.values), len(categories)
    present = codes[~np.isnan(codes)].astype(int)
    totals = np.bincount(present, context.outcomes[~np.isnan(codes)], count)
    by_outcome = np.argsort(totals / np.maximum(np.bincount(present, minlength=count), 1), kind="stable")
    declared = map(categories.index, context.bound.orders.get(name, ()) if context.bound else ())
    return np.array(list(dict.fromkeys([*declared, *by_outcome.tolist()])), float)


def _faces(context: MapContext, name: str, most: int, marked: np.ndarray) -> list[float]:
    """Where the model, a requirement or a gap has a threshold. Of a large model's, some, and those beside the marks."""
    own = np.array(context.breakpoints(name) if context.model.is_stepwise or context.model.size < most else [])
    beside = [own[max(place - 1, 0) : place + 2] for place in np.searchsorted(own, marked)]
    parts = (part for claim in (context.bound.claims if context.bound else ()) for part in walk(claim.where))
    conditions = [part.condition for part in parts if isinstance(part, Holds) and part.feature == name]
    conditions += [gap.where[name] for gap in (context.coverage.gaps if context.coverage else ()) if name in gap.where]
    drawn = [float(bound) for condition in conditions[:most] for _, bound in condition.bounds()]
    return np.concatenate([own[:: 1 + len(own) // most], *beside, drawn]).tolist()


def _with_rims(edges: np.ndarray, knee: float | None) -> tuple[np.ndarray, np.ndarray]:
    """The edges, and each cell's value. Many rows may lie right on an end, such as 0, so that gets a cell too."""
    before, after = _beyond(edges, RIM, knee)
    return np.r_[before, edges, after], np.r_[edges[0], edges[:-1] / 2 + edges[1:] / 2, edges[-1]]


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
