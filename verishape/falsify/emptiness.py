"""Which inputs lie where there is no data, judged on the features that the model reads."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from verishape.geometry import Where
from verishape.model import Model
from verishape.result.tests import Given, WithoutData

BEYOND_RANGE, IN_GAP, FAR_FROM_ROWS, SUPPORTED = range(4)
SAMPLE = 1000  # rows whose distances to their nearest set the scale
USUAL_SHARE = 0.99
BLOCK = 1000


class Emptiness:
    def __init__(self, model: Model, rows: np.ndarray, gaps: Sequence[Where]) -> None:
        self._model, self._gaps = model, gaps
        self._columns = sorted(map(model.column, model.used_features))
        self._rows = rows[:, self._columns]
        self._categorical = np.array([model.features[c].categories is not None for c in self._columns], bool)

    def summary(self, inputs: np.ndarray, sides: np.ndarray, case: np.ndarray | None) -> WithoutData:
        places = self.places(inputs)
        counts, given = np.bincount(places, minlength=4).tolist(), np.bincount(sides[places != SUPPORTED], minlength=2)
        return WithoutData(
            inputs=len(inputs) - counts[SUPPORTED],
            beyond_range=counts[BEYOND_RANGE],
            in_gaps=counts[IN_GAP],
            far_from_rows=counts[FAR_FROM_ROWS],
            given=tuple(Given(label=c, inputs=n) for c, n in zip(self._model.classes, given.tolist(), strict=True)),
            counterexample=case is not None and bool((self.places(case) != SUPPORTED).any()),
        )

    def places(self, inputs: np.ndarray) -> np.ndarray:
        places = np.where(self._beyond_range(inputs[:, self._columns]), BEYOND_RANGE, SUPPORTED)
        within = np.flatnonzero(places == SUPPORTED)
        by_column = np.asfortranarray(inputs[within])
        for gap in self._gaps:
            places[within[self._model.inside(gap, by_column)]] = IN_GAP
        if len(rest := np.flatnonzero(places == SUPPORTED)) and self._columns:
            places[rest[self._far(self._embedded(inputs[rest][:, self._columns]))]] = FAR_FROM_ROWS
        return places

    def _beyond_range(self, values: np.ndarray) -> np.ndarray:
        beyond = (values < np.fmin.reduce(self._rows)) | (values > np.fmax.reduce(self._rows))
        beyond |= np.where(np.isnan(values), ~np.isnan(self._rows).any(axis=0), np.isnan(self._rows).all(axis=0))
        for column in np.flatnonzero(self._categorical):
            beyond[:, column] |= ~np.isin(values[:, column], self._rows[:, column]) & ~np.isnan(values[:, column])
        return beyond.any(axis=1)

    def _embedded(self, values: np.ndarray) -> np.ndarray:
        """Numbers in units of their spread. Another category, or a gap against a typical value, is 1 away."""
        axes = []
        for column, seen, categorical in zip(values.T, self._rows.T, self._categorical, strict=True):
            present = seen[~np.isnan(seen)]
            if categorical:
                codes = np.unique(np.nan_to_num(seen, nan=-1))
                axes.append((np.nan_to_num(column, nan=-1)[:, None] == codes) * 0.5**0.5)
            elif len(present):
                axes.append(np.nan_to_num((column - present.mean()) / (present.std() or 1.0)))
            if not categorical and len(present) < len(seen):
                axes.append(np.isnan(column))
        return np.column_stack(axes).astype(np.float32)

    def _far(self, points: np.ndarray) -> np.ndarray:
        """The indices of the points that no row is near. Most find one among the first few rows, and drop out."""
        far = np.arange(len(points))
        for start in range(0, len(self._points), BLOCK):
            far = far[_distances(points[far], self._points[start : start + BLOCK]) > self._usual_distance]
        return far

    @cached_property
    def _points(self) -> np.ndarray:
        """The distinct rows, shuffled."""
        distinct = {row.tobytes(): index for index, row in enumerate(np.ascontiguousarray(self._rows))}
        return self._embedded(self._rows[np.random.default_rng(0).permutation(list(distinct.values()))])

    @cached_property
    def _usual_distance(self) -> float:
        return float(np.quantile(_distances(self._points[:SAMPLE], self._points, second=True), USUAL_SHARE))


def _distances(points: np.ndarray, rows: np.ndarray, *, second: bool = False) -> np.ndarray:
    """From each point to the nearest row, or to the second nearest."""
    halves, nearest = np.square(rows).sum(axis=1) / 2, np.empty(len(points), int)
    step = max(16, 2**19 // len(rows))
    for start in range(0, len(points), step):
        closeness = points[start : start + step] @ rows.T - halves
        if second:
            closeness[np.arange(len(closeness)), closeness.argmax(axis=1)] = -np.inf
        nearest[start : start + step] = closeness.argmax(axis=1)
    return np.linalg.norm(points - rows[nearest], axis=1)
