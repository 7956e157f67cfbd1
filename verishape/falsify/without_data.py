"""Which test inputs lie where there is no data, judged on the features that the model reads.

An input is beyond the rows' range, or else in one of their gaps, or else far from every row, or else supported. In a
distance, numbers count in units of their standard deviation. Another category is 1 away, and so is a missing value
from a typical one.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from verishape.geometry import Where
from verishape.model import Model
from verishape.result.tests import Given, WithoutData

BEYOND_RANGE, IN_GAP, FAR_FROM_ROWS, SUPPORTED = range(4)
USUAL_SHARE = 0.99  # of the rows are this near to another row, or nearer
SAMPLE = 1000  # rows from which that distance is estimated
BLOCK = 250  # rows that are compared with the inputs at once


class DataExtent:
    def __init__(self, model: Model, rows: np.ndarray, gaps: Sequence[Where]) -> None:
        self._model, self._gaps = model, gaps
        self._columns = sorted(map(model.column, model.used_features))
        self._rows = rows[:, self._columns]
        self._categorical = np.array([model.features[c].categories is not None for c in self._columns], bool)

    def summary(self, inputs: np.ndarray, classes: np.ndarray, counterexample: np.ndarray | None) -> WithoutData:
        """How many of these inputs lie where there is no data, and which classes they got."""
        places, labels = self._places(inputs), self._model.classes
        counts = np.bincount(places, minlength=4).tolist()
        given = classes[places != SUPPORTED]
        return WithoutData(
            inputs=len(given),
            beyond_range=counts[BEYOND_RANGE],
            in_gaps=counts[IN_GAP],
            far_from_rows=counts[FAR_FROM_ROWS],
            given=tuple(Given(label=label, inputs=int((given == index).sum())) for index, label in enumerate(labels)),
            counterexample=counterexample is not None and bool((self._places(counterexample) != SUPPORTED).any()),
        )

    def _places(self, inputs: np.ndarray) -> np.ndarray:
        places = np.where(self._beyond_range(inputs[:, self._columns]), BEYOND_RANGE, SUPPORTED)
        within = np.flatnonzero(places == SUPPORTED)
        by_column = np.asfortranarray(inputs[within])
        for gap in self._gaps:
            places[within[self._model.inside(gap, by_column)]] = IN_GAP
        far = np.flatnonzero(places == SUPPORTED)
        points = self._scaled(inputs[far][:, self._columns])
        for block in self._blocks:  # most inputs find a near row in the first few, and drop out
            still_far = self._squared_distances(points, block).min(axis=1) > self._usual_squared_distance
            far, points = far[still_far], points[still_far]
        places[far] = FAR_FROM_ROWS
        return places

    def _beyond_range(self, values: np.ndarray) -> np.ndarray:
        beyond = (values < np.fmin.reduce(self._rows)) | (values > np.fmax.reduce(self._rows))
        beyond |= np.where(np.isnan(values), ~np.isnan(self._rows).any(axis=0), np.isnan(self._rows).all(axis=0))
        for column in np.flatnonzero(self._categorical):
            beyond[:, column] |= ~np.isin(values[:, column], self._rows[:, column]) & ~np.isnan(values[:, column])
        return beyond.any(axis=1)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        """The categories' codes, then the coordinates of the numbers."""
        axes = [np.nan_to_num(values[:, self._categorical], nan=-1)]
        for column, seen in zip(values.T[~self._categorical], self._rows.T[~self._categorical], strict=True):
            present = seen[~np.isnan(seen)]
            if len(present):
                axes.append(np.nan_to_num((column - present.mean()) / (present.std() or 1.0)))
            if len(present) < len(seen):
                axes.append(np.isnan(column))
        return np.column_stack(axes)

    def _squared_distances(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        coded = self._categorical.sum()
        differing = np.zeros((len(points), len(rows)), np.uint16)
        for own, theirs in zip(points.T[:coded].astype(np.int32), rows.T[:coded].astype(np.int32), strict=True):
            differing += own[:, None] != theirs
        points, rows = points[:, coded:], rows[:, coded:]
        return points @ (-2 * rows.T) + np.square(points).sum(axis=1)[:, None] + np.square(rows).sum(axis=1) + differing

    @cached_property
    def _blocks(self) -> list[np.ndarray]:
        """The distinct rows, scaled and shuffled."""
        rows = np.random.default_rng(0).permutation(np.unique(self._scaled(self._rows), axis=0))
        return np.split(rows, range(BLOCK, len(rows), BLOCK))

    @cached_property
    def _usual_squared_distance(self) -> float:
        sample = np.concatenate(self._blocks)[:SAMPLE]
        nearest = np.full(len(sample), np.inf)
        for index, block in enumerate(self._blocks):
            distances = self._squared_distances(sample, block)
            np.fill_diagonal(distances[index * BLOCK :], np.inf)  # a row is not its own neighbour
            nearest = np.minimum(nearest, distances.min(axis=1))
        # A single row has no neighbour. The last term is room for rounding.
        return float(np.quantile(np.nan_to_num(nearest, posinf=0), USUAL_SHARE)) + 1e-12
