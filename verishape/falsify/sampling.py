"""Random rows that often lie where a model does something special: in its boxes, at their faces, on its kernels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from verishape.falsify.axis import ENDLESS, SamplingAxis, between
from verishape.falsify.newton import newton_step
from verishape.geometry import Condition, ValueSet, Where
from verishape.geometry.value_sets import EVERY_VALUE
from verishape.model import Rows
from verishape.spec import BoundSpec

MAX_BOXES = 1000  # of a larger model, a sample is used
MIN_POINTS = 500  # in all its boxes together
NEWTON_STEPS = 8


class Sampler:
    """`gaps` are more boxes to draw from, beside the model's own."""

    def __init__(self, bound: BoundSpec, data: Rows | None = None, gaps: Sequence[Where] = (), seed: int = 0) -> None:
        self.bound, self.model, self._rng = bound, bound.model, np.random.default_rng(seed)
        self.rows = np.empty((0, len(self.model.features))) if data is None else data.values
        self.boxes = [*self._model_boxes(), *gaps]
        self.axes = [
            self._axis(feature.name, seen) for feature, seen in zip(self.model.features, self.rows.T, strict=True)
        ]

    def sample(self, axes: Sequence[SamplingAxis], count: int, rng: np.random.Generator) -> np.ndarray:
        """Rows from these axes or from the data, of which half are then moved into a box or two."""
        rows = np.column_stack([axis.draw(count, rng) for axis in axes])
        if len(self.rows):
            rows[::3] = rng.choice(self.rows, len(rows[::3]))
        return self.moved_into_boxes(self.moved_into_boxes(rows, 0.4, rng), 0.25, rng)

    def moved_into_boxes(self, rows: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
        """The rows, with this share of them changed to lie in a random box. They may leave the domain."""
        if not self.boxes:
            return rows
        points, decisive = self._points_in_boxes
        chosen = rng.integers(len(points), size=len(rows))
        return np.where(decisive[chosen] & (rng.random((len(rows), 1)) < share), points[chosen], rows)

    def _model_boxes(self) -> list[Where]:
        weighted = [region for terms in self.model.terms for term in terms for region in term.regions() if region[1]]
        weights = np.abs([weight for weight, _ in weighted])
        heavy_first = np.argsort(-weights * self._rng.exponential(size=len(weights)), kind="stable")
        return [weighted[index][1] for index in heavy_first[:MAX_BOXES]]

    def _axis(self, name: str, column: np.ndarray) -> SamplingAxis:
        bound, categories, seen = self.bound, self.model.feature(name).categories, column[~np.isnan(column)]
        values = ValueSet.meeting(bound.domain[name], categories, integer=name in bound.integers)
        axis = SamplingAxis(values, categories is not None, name in bound.float32).within(EVERY_VALUE)
        if categories is not None:
            return replace(axis, typical=float(np.bincount(seen.astype(int), minlength=1).argmax()))
        thresholds = tuple(self.model.breakpoints(name))
        trained = self.model.training.features.get(name) if self.model.training else None
        trained_range = np.array([trained.min, trained.max] if trained else [], float)
        window = _window(np.concatenate([thresholds, seen, trained_range]))
        usual = np.median(seen) if len(seen) else 0.0 if window[0] <= 0 <= window[1] else np.mean(window)
        return replace(axis, window=window, thresholds=thresholds, typical=float(usual))

    @cached_property
    def _points_in_boxes(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows that lie in each box in turn, and which of their values put them there."""
        model, rng = self.model, self._rng
        boxes = self.boxes * -(-MIN_POINTS // len(self.boxes))
        sides: dict[str, dict[int, Condition]] = defaultdict(dict)
        for row, box in enumerate(boxes):
            for name, condition in box.items():
                sides[name][row] = condition
        points = np.column_stack([axis.draw(len(boxes), rng) for axis in self.axes])
        fixed, decisive = np.zeros((2, *points.shape), bool)
        central, wanted = rng.random(len(boxes)) < 0.25, {}
        for name, conditions in sides.items():
            rows = list(conditions)
            values = self._values_meeting(name, list(conditions.values()), central[rows])
            decisive[np.ix_(rows, [model.column(source) for source in model.sources(name)])] = True
            if name in model.positions:
                points[rows, model.column(name)], fixed[rows, model.column(name)] = values, True
            else:
                wanted[name] = np.full(len(boxes), np.nan)
                wanted[name][rows] = values
        return self._with_derived(points, decisive & ~fixed, wanted) if wanted else points, decisive

    def _values_meeting(self, name: str, conditions: list[Condition], central: np.ndarray) -> np.ndarray:
        """A value for each condition: its middle where `central`, and else often one of its ends."""
        model, rng = self.model, self._rng
        if name in model.categories:
            codes = {category: code for code, category in enumerate(model.categories[name])}
            named = [condition.one_of or model.categories[name] for condition in conditions]
            values = np.array([codes.get(own[rng.integers(len(own))], np.nan) for own in named], float)
        else:
            ends = np.array([condition.closed_range() for condition in conditions])
            derived = SamplingAxis(EVERY_VALUE, False, False, _window(ends.ravel()))
            axis = self.axes[model.column(name)] if name in model.positions else derived
            low, high = axis.finite(*axis.drawn_in(*ends.T))
            shares = np.where(central, 0.5, rng.uniform(-0.5, 1.5, len(ends)).clip(0, 1))
            values = between(low, high, shares).clip(low, high)
        missing = [side.is_missing or (side.or_missing and rng.random() < 0.25) for side in conditions]
        return np.where(missing, np.nan, values)

    def _with_derived(self, rows: np.ndarray, free: np.ndarray, wanted: dict[str, np.ndarray]) -> np.ndarray:
        """The rows with their `free` values moved so that derived features take these values, where not NaN."""

        def derived(rows: np.ndarray) -> np.ndarray:
            columns = self.model.columns(rows)
            return np.column_stack([columns.numbers(name).values for name in wanted])

        scales = free * np.array([axis.scale for axis in self.axes])
        for _ in range(NEWTON_STEPS):
            rows = nearest_rows(self.axes, newton_step(derived, rows, np.column_stack([*wanted.values()]), scales))
        return rows


def nearest_rows(axes: Sequence[SamplingAxis], rows: np.ndarray) -> np.ndarray:
    """The rows with each value replaced by the closest one of its axis."""
    return np.column_stack([axis.nearest(column) for axis, column in zip(axes, rows.T, strict=True)])


def _window(numbers: np.ndarray) -> tuple[float, float]:
    """A range a little wider than that of these numbers, and wide enough to differ from them in the first digits."""
    known = numbers[np.abs(numbers) < ENDLESS]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    size = max(-low, high)
    margin = (high - low) / 10 if high - low > 1e-6 * size + 1e-30 else max(size, 1.0)
    return low - margin, high + margin
