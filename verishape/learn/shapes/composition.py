"""A weighted sum of shapes while it is being learnt, and what the searches share."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from verishape.learn.shapes.losses import Loss

# From the sums of each kind of amount over a shape, and its number of faces, to how good the shape is.
Merit = Callable[[np.ndarray, np.ndarray], np.ndarray]
MERGE_FROM = 2_000
CHUNK_CELLS = 2**16


class Dictionary(Protocol):
    """The shapes to choose from. What stands for a shape is the dictionary's own business."""

    def in_model(self, shape: Any) -> Any:
        """The shape in the terms of the model file, as `assembly` takes it."""

    def column(self, shape: Any) -> np.ndarray:
        """The shape's value at each training row."""

    def size(self, shape: Any) -> float:
        """Its number of faces, by which it is penalised."""

    def propose(
        self, amounts: np.ndarray, merit: Merit, sign: int, *, wide: bool = False, near: Sequence[Any] = ()
    ) -> list[Any]:
        """Shapes of high merit for a weight of this sign, also such as resemble those in `near`.

        A wide search is slower, and misses less.
        """

    def contrasts(self, shape: Any, sign: int) -> np.ndarray:
        """With more classes: the differences between the shape's weights that a spec keeps from being negative."""

    def improve(self, shape: Any, benefits: np.ndarray, sign: int, face_cost: float) -> Any:
        """A similar shape that holds more benefit, or else this one."""


class Constraints(NamedTuple):
    """`normals @ weights >= bounds`, with the weights in one line and the intercept first."""

    normals: np.ndarray
    bounds: np.ndarray

    @staticmethod
    def joined(parts: Iterable["Constraints | None"]) -> "Constraints | None":
        if not (given := [part for part in parts if part]):
            return None
        return Constraints(np.vstack([part.normals for part in given]), np.concatenate([part.bounds for part in given]))


class Infeasible(Exception):
    """No weights meet the constraints."""


class Deadline:
    """A time limit, which may be a share of a longer one."""

    def __init__(self, seconds: float | None, whole: "Deadline | None" = None) -> None:
        self._end, self._whole = math.inf if seconds is None else time.monotonic() + seconds, whole
        self.cut_short = False  # whether it, or a share of it, has stopped some work

    def share(self, part: float) -> "Deadline":
        return Deadline(part * (self._end - time.monotonic()), self._whole or self)

    def passed(self) -> bool:
        if late := time.monotonic() >= self._end:
            (self._whole or self).cut_short = True
        return late


@dataclass(frozen=True, eq=False)
class Composition:
    shapes: tuple[Any, ...]
    signs: np.ndarray  # each shape keeps the sign with which it entered
    sizes: np.ndarray  # 0 for the spec's own boxes, which are free of penalty and budget
    columns: np.ndarray  # a line for each shape
    weights: np.ndarray  # the intercept, then the size of each shape's weight; with more classes, a column for each
    value: float = math.inf  # of the objective that last set the weights

    def __len__(self) -> int:
        return len(self.shapes)

    @property
    def signed_weights(self) -> np.ndarray:
        return self.weights[1:] if self.weights.ndim > 1 else self.weights[1:] * self.signs

    def worth(self, costs: np.ndarray) -> np.ndarray:
        """How much the score varies with each shape."""
        shares = costs / costs.sum()
        variances = np.einsum("sr,sr,r->s", self.columns, self.columns, shares) - (self.columns @ shares) ** 2
        return (self.weights[1:] ** 2).reshape(len(self), self.weights[0].size).sum(axis=1) * np.abs(variances)

    def scores(self) -> np.ndarray:
        if self.weights.ndim == 1:
            return self.weights[0] + np.einsum("s,sr->r", self.signed_weights, self.columns)
        chunks = np.array_split(self.columns, 1 + self.columns.size // CHUNK_CELLS, axis=1)
        return self.weights[0, :, None] + np.hstack([self.weights[1:].T @ chunk.astype(float) for chunk in chunks])

    def keep(self, kept: np.ndarray) -> "Composition":
        shapes = tuple(self.shapes[k] for k in np.arange(len(self))[kept])
        weights = np.concatenate([self.weights[:1], self.weights[1:][kept]])
        columns = self.columns[kept]
        if columns.dtype != bool and np.array_equal(columns, inside := columns == 1):  # far quicker to work with
            columns = inside
        return Composition(shapes, self.signs[kept], self.sizes[kept], columns, weights, self.value)

    def plus(self, other: "Composition") -> "Composition":
        return Composition(
            self.shapes + other.shapes,
            np.append(self.signs, other.signs),
            np.append(self.sizes, other.sizes),
            np.vstack([self.columns, other.columns]),
            np.concatenate([self.weights, other.weights[1:]]),
        )

    def merged(self, problem: "Problem") -> tuple["Composition", "Problem", np.ndarray]:
        """On a large table, rows with one label and the same shapes as one row. Last comes each row's new place."""
        if len(problem.labels) <= MERGE_FROM:
            return self, problem, np.arange(len(problem.labels))
        keys = problem.row_signs.copy()
        for factor, column in zip(np.random.default_rng(0).random(len(self)), self.columns, strict=True):
            keys += factor * column
        distinct, group = np.unique(keys, return_inverse=True)
        first = np.empty(len(distinct), int)
        first[group] = np.arange(len(group))
        smaller = replace(problem, labels=problem.labels[first], costs=np.bincount(group, problem.costs))
        return replace(self, columns=self.columns.take(first, axis=1)), smaller, group

    def design(self, problem: "Problem") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of two classes: the matrix that takes weights to margins, its rows' costs, and each row's place in it."""
        current, problem, group = self.merged(problem)
        lines = np.vstack([problem.row_signs, current.columns * self.signs[:, None] * problem.row_signs])
        return lines, problem.costs, group


@dataclass(frozen=True, eq=False)
class Problem:
    """What a search works on. A held-out row costs nothing."""

    dictionary: Dictionary
    labels: np.ndarray
    class_count: int
    costs: np.ndarray
    limit: int  # of shapes
    signs: tuple[int, ...]  # that a weight may have
    deadline: Deadline

    @cached_property
    def row_signs(self) -> np.ndarray:
        """Of two classes: 1 for a row of the second, and -1 for one of the first."""
        return 2.0 * self.labels - 1

    def composed(self, terms: Sequence[tuple[Any, int]]) -> Composition:
        """These shapes and signs, with no weight yet."""
        shapes, signs = tuple(shape for shape, _ in terms), np.array([sign for _, sign in terms], int)
        sizes = np.array([self.dictionary.size(shape) for shape in shapes])
        columns = [self.dictionary.column(shape) for shape in shapes] or np.zeros((0, len(self.labels)), bool)
        return Composition(shapes, signs, sizes, np.array(columns), self.no_weights(len(shapes)))

    def no_weights(self, shapes: int) -> np.ndarray:
        return np.zeros((shapes + 1, self.class_count) if self.class_count > 2 else shapes + 1)

    def candidates(
        self, current: Composition, pull: np.ndarray, others: Sequence[np.ndarray], merit: Merit, *, wide: bool
    ) -> Composition:
        """New shapes whose weight would move the score the way in which the rows pull."""
        terms = [
            (shape, sign)
            for sign in self.signs
            for shape in self.dictionary.propose(np.array([sign * pull, *others]), merit, sign, wide=wide)
        ]
        return self.unseen(terms, current)

    def contrasts(self, current: Composition) -> list[np.ndarray]:
        terms = zip(current.shapes, current.signs.tolist(), strict=True)
        return [self.dictionary.contrasts(shape, sign) for shape, sign in terms] if self.class_count > 2 else []

    def unseen(self, terms: Sequence[tuple[Any, int]], current: Composition) -> Composition:
        """Those of these shapes that add something to the present ones and to each other, the simplest first."""
        found = self.composed(terms)
        seen = set(map(_effect, current.signs, current.columns))
        fresh = []
        for k in np.argsort(found.sizes, kind="stable"):
            if (key := _effect(found.signs[k], found.columns[k])) not in seen:
                seen.add(key)
                fresh.append(k)
        return found.keep(np.array(fresh, int))

    def refined(self, current: Composition, loss: Loss, face_cost: Callable[[float], float]) -> Composition:
        """Move each shape's edges in turn to lower the loss, with all weights as they are."""
        shapes, columns, sizes = list(current.shapes), current.columns.copy(), current.sizes.copy()
        scores = current.scores()
        for k, weight in enumerate(current.signed_weights):
            if self.deadline.passed():
                break
            rest = scores - weight * columns[k]
            benefits = self.costs * (loss(rest, self.labels) - loss(rest + weight, self.labels))
            better = self.dictionary.improve(shapes[k], benefits, int(current.signs[k]), face_cost(abs(weight)))
            if better in shapes:
                continue
            column = self.dictionary.column(better)
            others = (_effect(current.signs[j], columns[j]) for j in range(len(shapes)) if j != k)
            if _effect(current.signs[k], column) not in others:
                shapes[k], columns[k], sizes[k] = better, column, self.dictionary.size(better)
                scores = rest + weight * column
        return replace(current, shapes=tuple(shapes), columns=columns, sizes=sizes)


def _effect(sign: int, column: np.ndarray) -> tuple[int, bytes]:
    """Equal for shapes that move the score alike, as a box and its complement of the other sign do."""
    if column.dtype != bool and np.array_equal(column, inside := column == 1):
        column = inside
    return (-sign, (~column).tobytes()) if column.dtype == bool and column[0] else (sign, column.tobytes())


class ShapeSearch(Protocol):
    """One loss at one strength of regularisation."""

    def loss(self, scores: np.ndarray, labels: np.ndarray) -> np.ndarray: ...

    def run(self, start: Composition, *, thorough: bool = False) -> Composition:
        """The best composition that can be found from this one."""

    def refit(self, current: Composition, extra: Constraints | None = None) -> Composition:
        """The best weights for these shapes. A shape that gets no weight stays."""

    def pruned(self, current: Composition) -> Composition:
        """Refitted, with no more shapes than the problem's limit."""


def weight_limits(current: Composition, budget: float | None, extra: Constraints | None) -> Constraints:
    """No weight changes its sign, and together they keep within the budget.

    With more classes only differences count, so weights have no sign. Under a budget they are taken to be positive.
    """
    per_shape, size = current.weights[0].size, current.weights.size
    signed = np.arange(per_shape, size) if per_shape == 1 or budget is not None else np.zeros(0, int)
    parts = [Constraints((signed[:, None] == np.arange(size)).astype(float), np.zeros(len(signed))), extra]
    if budget is not None:
        counted = np.repeat(np.append(0, np.sign(current.sizes)), per_shape)
        parts.append(Constraints(-counted[None], np.array([-budget])))
    limits = Constraints.joined(parts)
    assert limits is not None
    return limits
