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


class Bump(NamedTuple):
    space: KernelSpace
    centre: tuple[float, ...]


Atom = Where | Bump


def atom_columns(blank: Model, atoms: Sequence[Atom], rows: np.ndarray) -> np.ndarray:
    """A line for each atom, with its value at each encoded row. `blank` is any model of these features."""
    spaces = {atom.space for atom in atoms if isinstance(atom, Bump)}
    coordinates = {space: space.coordinates(blank, rows) for space in spaces}
    lines = [
        atom.space.heights(coordinates[atom.space], atom.centre) if isinstance(atom, Bump) else blank.inside(atom, rows)
        for atom in atoms
    ]
    return np.array(lines) if lines else np.zeros((0, len(rows)), bool)


def composed_model(blank: Model, atoms: Sequence[Atom], weights: np.ndarray) -> Model:
    """The first weight is the intercept. The heaviest shapes come first, and those without weight are left out."""
    totals: dict[int, float] = defaultdict(float)
    for weight, atom in zip(weights[1:].tolist(), atoms, strict=True):
        if weight:
            totals[atoms.index(atom)] += weight  # two shapes can become one when their thresholds are shortened
    terms = sorted(((weight, atoms[index]) for index, weight in totals.items()), key=lambda term: -abs(term[0]))
    boxes = tuple(Box(weight, atom) for weight, atom in terms if weight and not isinstance(atom, Bump))
    bumps = [(weight, atom) for weight, atom in terms if weight and isinstance(atom, Bump)]
    if not bumps:
        return replace(blank, experts=(Expert(float(weights[0]), boxes),))
    space = bumps[0][1].space
    kernels = replace(space.template, centers=tuple(b.centre for _, b in bumps), weights=tuple(w for w, _ in bumps))
    return replace(blank, derived=space.derived, experts=(Expert(float(weights[0]), boxes, kernels),))
