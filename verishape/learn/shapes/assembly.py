"""Shapes in the terms of the model file: boxes, and kernels around a centre."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from verishape.geometry import Where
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


Shape = Where | KernelShape


def shape_columns(blank: Model, shapes: Sequence[Shape], rows: np.ndarray) -> np.ndarray:
    """A line for each shape, with its value at each encoded row. `blank` is any model of these features."""
    spaces = {shape.space for shape in shapes if isinstance(shape, KernelShape)}
    coordinates = {space: space.coordinates(blank, rows) for space in spaces}
    lines = []
    for shape in shapes:
        if isinstance(shape, KernelShape):
            lines.append(shape.space.heights(coordinates[shape.space], shape.centre))
        else:
            lines.append(blank.inside(shape, rows))
    return np.array(lines) if lines else np.zeros((0, len(rows)), bool)


def assembled_model(blank: Model, shapes: Sequence[Shape], weights: np.ndarray) -> Model:
    """The first weight is the intercept. The heaviest shapes come first, and those without weight are left out."""
    totals: dict[int, float] = defaultdict(float)
    for weight, shape in zip(weights[1:].tolist(), shapes, strict=True):
        if weight:
            totals[shapes.index(shape)] += weight  # two shapes can become one when their thresholds are shortened
    terms = sorted(((weight, shapes[index]) for index, weight in totals.items()), key=lambda term: -abs(term[0]))
    boxes = tuple(Box(weight, shape) for weight, shape in terms if weight and not isinstance(shape, KernelShape))
    kernel_terms = [(weight, shape) for weight, shape in terms if weight and isinstance(shape, KernelShape)]
    if not kernel_terms:
        return replace(blank, experts=(Expert(float(weights[0]), boxes),))
    space = kernel_terms[0][1].space
    kernels = replace(
        space.template, centers=tuple(b.centre for _, b in kernel_terms), weights=tuple(w for w, _ in kernel_terms)
    )
    return replace(blank, derived=space.derived, experts=(Expert(float(weights[0]), boxes, kernels),))
