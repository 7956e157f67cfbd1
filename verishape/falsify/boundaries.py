"""Pairs of inputs that all but touch, on the two sides of the decision boundary or of a box's face.

Both are found by bisection between two inputs with different labels: first over the features in which they differ,
until one is left, and then over that feature's values.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import islice

import numpy as np

from verishape.falsify.axis import SamplingAxis, between
from verishape.falsify.cases import Cases, differ
from verishape.falsify.region import Region
from verishape.geometry import Where
from verishape.model import Box, Model, fast
from verishape.model.terms import BoxTerm

STEPS = 100
HAIR = 1e-9  # of a feature's scale
GENERATIONS = 12  # that are spent on finding a class that no random input has
MAX_FACED = 200  # boxes
UNKNOWN = -1


class Crossings(Cases, ABC):
    """A case is an input, then a feature's column, then that feature's values in the first and the second input."""

    size = 2

    def __init__(self, region: Region) -> None:
        super().__init__(region)
        self._singles = Cases(region)

    @abstractmethod
    def _labels(self, rows: np.ndarray) -> np.ndarray:
        """A whole number for each row, which changes at the boundary, or UNKNOWN."""

    def inputs(self, cases: np.ndarray) -> np.ndarray:
        inputs = cases[:, None, : self.width].repeat(2, axis=1)
        inputs[np.arange(len(cases)), :, cases[:, self.width].astype(int)] = cases[:, -2:]
        return inputs

    def fits(self, cases: np.ndarray) -> np.ndarray:
        labels = self._labels_within(self.inputs(cases).reshape(-1, self.width)).reshape(-1, 2)
        return (labels[:, 0] != labels[:, 1]) & (labels != UNKNOWN).all(axis=1)

    def sample(self, count: int) -> np.ndarray:
        first, second = self._pairs_apart(count)
        open_pairs, labels = np.arange(len(first)), self._labels_within(first)
        for _ in range(STEPS):
            middle = self._middle(first[open_pairs], second[open_pairs])
            found = self._labels_within(middle)
            is_new = differ(middle, first[open_pairs]).any(axis=1) & differ(middle, second[open_pairs]).any(axis=1)
            like_first, unlike = found == labels[open_pairs], (found != labels[open_pairs]) & (found != UNKNOWN)
            first[open_pairs[like_first]], second[open_pairs[unlike]] = middle[like_first], middle[unlike]
            if not len(open_pairs := open_pairs[is_new]):
                break
        apart = differ(first, second)
        hairs = [np.inf if axis.categorical else HAIR * axis.scale + axis.values.integer for axis in self.region.axes]
        distant = np.abs(first - second) > hairs + np.abs(first) * 2.0**-22  # a hole in the region lies between them
        kept = (apart.sum(axis=1) == 1) & ~distant.any(axis=1)
        rows, columns = np.nonzero(apart & kept[:, None])
        values = self.rng.permuted(np.column_stack([first[rows, columns], second[rows, columns]]), axis=1)
        return np.column_stack([first[rows], columns, values])

    def _pairs_apart(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to this many pairs of inputs with different labels: near ones, and ones that have nothing in common."""
        rows = self._rows()
        if not len(rows):
            return rows, rows
        labels = self._labels_within(rows)
        _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        first, second = self.rng.choice(rows, (2, 4 * count), p=1 / sizes[group] / len(sizes))  # every label alike
        second[count:] = self._singles.offspring(first[count:], rows)
        own, other = self._labels_within(first), self._labels_within(second)
        usable = np.flatnonzero((own != other) & (own != UNKNOWN) & (other != UNKNOWN))
        chosen = self.rng.permutation(usable)[:count]
        return first[chosen], second[chosen]

    def _rows(self) -> np.ndarray:
        return self._singles.starts

    def _labels_within(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.region.contains(rows), self._labels(rows), UNKNOWN)

    def _middle(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """For each pair, a random input between the two; one of them, if there is none."""
        apart = differ(first, second)
        turns = np.where(apart, self.rng.random(apart.shape), np.inf).argsort(axis=1).argsort(axis=1)
        middle = np.where(turns < apart.sum(axis=1, keepdims=True) // 2, second, first)
        sliding = apart & (apart.sum(axis=1, keepdims=True) == 1) & ~np.isnan(first + second)
        for column in np.flatnonzero(sliding.any(axis=0)):
            axis, rows = self.region.axes[column], sliding[:, column]
            if not axis.categorical:
                low, high = np.sort([first[rows, column], second[rows, column]], axis=0)
                middle[rows, column] = _inside(axis, low, high, self.rng.uniform(0.3, 0.7, rows.sum()))
        return middle


class DecisionBoundary(Crossings):
    """Two inputs of different classes."""

    def _labels(self, rows: np.ndarray) -> np.ndarray:
        return clear_classes(self.model, rows)

    def _rows(self) -> np.ndarray:
        """Random inputs, and some of each class that they lack."""
        rows = self._singles.starts
        absent = sorted(set(range(len(self.model.classes))).difference(self._labels(rows)))
        return np.concatenate([rows, *map(self._of_class, absent)]) if len(rows) else rows

    def _of_class(self, wanted: int) -> np.ndarray:
        def lead(rows: np.ndarray) -> np.ndarray:
            return self.model.rule.margins(fast.class_scores(self.model, rows).values)[:, wanted]

        for rows, _ in islice(self._singles.evolving(lead, len(self._singles.starts)), GENERATIONS):
            if len(found := rows[self._labels(rows) == wanted]):
                break
        return found


class BoxFaces(Crossings):
    """An input just inside one of the model's boxes, and the same one just outside."""

    def _labels(self, rows: np.ndarray) -> np.ndarray:
        return self._marked_boxes.approximate(self.model.columns(rows)).values

    @cached_property
    def _marked_boxes(self) -> BoxTerm:
        """Some of the boxes, with random weights, whose sum tells which of them hold an input."""
        stepwise = (term for terms in self.model.terms for term in terms if term.is_stepwise)
        boxes: list[Where] = [where for term in stepwise for _, where in term.regions()] or [{}]
        chosen = self.rng.permutation(len(boxes))[:MAX_FACED]
        return BoxTerm(tuple(Box(float(self.rng.integers(1, 2**30)), boxes[index]) for index in chosen))


def clear_classes(model: Model, rows: np.ndarray, doubt: np.ndarray | float = 0.0) -> np.ndarray:
    """Each row's class, or UNKNOWN where rounding errors, or an error of `doubt` in its scores, could change that."""
    scores, errors = fast.class_scores(model, rows)
    slack = (errors.max(axis=1) + doubt) * (1 if model.rule.name == "priority" else 2)
    clear = (model.rule.margins(scores).max(axis=1) > slack) | (slack == 0)
    return np.where(clear, model.rule.decide(scores), UNKNOWN)


def _inside(axis: SamplingAxis, low: np.ndarray, high: np.ndarray, share: np.ndarray) -> np.ndarray:
    """A value between each two, if the axis has one. Where they differ in magnitude, that is halved instead."""
    least = axis.adjacent(np.zeros(1), 1)
    small, large = np.sort(np.maximum(np.abs([low, high]), least), axis=0)
    by_magnitude = np.where((low < 0) & (high > 0), 0.0, np.sign(low + high) * np.sqrt(small) * np.sqrt(large))
    middle = np.where(((low < 0) & (high > 0)) | (large > 4 * small), by_magnitude, between(low, high, share))
    return axis.nearest(middle.clip(axis.adjacent(low, 1), axis.adjacent(high, -1)))
