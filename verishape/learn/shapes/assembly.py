"""Shapes in the terms of the model file: boxes, linear terms, and kernels around a centre."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from verishape.geometry import Where
from verishape.learn.shapes.composition import Composition
from verishape.learn.training_set import TrainingSet
from verishape.model import Box, Derived, Expert, Kernels, Model


@dataclass(frozen=True, eq=False)
class KernelSpace:
    """What all the kernels of one model share."""

    template: Kernels  # without centres
    derived: tuple[Derived, ...]

    def coordinates(self, blank: Model, rows: np.ndarray) -> np.ndarray:
        columns = replace(blank, derived=self.derived).columns(rows)
        return np.column_stack([columns.numbers(name).values for name in self.template.inputs])

    def heights(self, coordinates: np.ndarray, centre: Sequence[float]) -> np.ndarray:
        distances = np.square(coordinates - centre) @ self.template.gamma
        return np.exp(-distances) if self.template.type == "gaussian" else np.maximum(1 - distances, 0) ** 3


class KernelShape(NamedTuple):
    space: KernelSpace
    centre: tuple[float, ...]


class LinearShape(NamedTuple):
    """A feature's value, less `centre`, in units of `scale`. A missing value counts as 0, as it does in a model."""

    name: str
    centre: float
    scale: float


Shape = Where | LinearShape | KernelShape


def shape_columns(blank: Model, shapes: Sequence[Shape], rows: np.ndarray) -> np.ndarray:
    """A line for each shape, with its value at each encoded row. `blank` is any model of these features."""
    spaces = {shape.space for shape in shapes if isinstance(shape, KernelShape)}
    coordinates = {space: space.coordinates(blank, rows) for space in spaces}
    lines = []
    for shape in shapes:
        if isinstance(shape, KernelShape):
            lines.append(shape.space.heights(coordinates[shape.space], shape.centre))
        elif isinstance(shape, LinearShape):
            lines.append((np.nan_to_num(rows[:, blank.column(shape.name)]) - shape.centre) / shape.scale)
        else:
            lines.append(blank.inside(shape, rows))
    return np.array(lines) if lines else np.zeros((0, len(rows)), bool)


def assembled_model(data: TrainingSet, current: Composition) -> Model:
    """The heaviest shapes come first, and those without weight are left out. All classes list the same shapes."""
    totals: dict[int, Any] = defaultdict(float)
    for weights, shape in zip(current.signed_weights, current.shapes, strict=True):
        if weights.any():
            totals[current.shapes.index(shape)] += weights  # two can become one when their thresholds are shortened
    ranked = sorted((index for index in totals if totals[index].any()), key=lambda index: -np.abs(totals[index]).max())
    shapes = [current.shapes[index] for index in ranked]
    table = np.array([current.weights[0], *(totals[index] for index in ranked)]).reshape(len(ranked) + 1, -1) + 0.0
    experts = [
        _expert(blank, shapes, weights) for blank, weights in zip(data.blank.experts, table.T.tolist(), strict=True)
    ]
    derived = next((shape.space.derived for shape in shapes if isinstance(shape, KernelShape)), ())
    return data.model(experts, derived=derived)


def _expert(blank: Expert, shapes: Sequence[Shape], weights: Sequence[float]) -> Expert:
    """The first weight is the intercept."""
    terms = list(zip(weights[1:], shapes, strict=True))
    boxes = tuple(Box(weight, shape) for weight, shape in terms if isinstance(shape, dict))
    kernels = None
    if on_centres := [(weight, shape) for weight, shape in terms if isinstance(shape, KernelShape)]:
        heights, centres = tuple(weight for weight, _ in on_centres), tuple(shape.centre for _, shape in on_centres)
        kernels = replace(on_centres[0][1].space.template, centers=centres, weights=heights)
    slopes = [(weight / shape.scale, shape) for weight, shape in terms if isinstance(shape, LinearShape)]
    intercept = weights[0] - sum(slope * shape.centre for slope, shape in slopes)
    return Expert(intercept, boxes, kernels, {shape.name: slope for slope, shape in slopes}, label=blank.label)
