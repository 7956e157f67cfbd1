"""Dictionaries that are written out shape by shape: the user's own, hypercubes and kernels."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from verishape.geometry import Condition, Where
from verishape.learn.shapes.assembly import KernelShape, KernelSpace, Shape, shape_columns
from verishape.learn.shapes.composition import Merit
from verishape.learn.shapes.sample import Sample
from verishape.model import Derived, Indicator, Kernels, Model
from verishape.numeric.bins import quantile_cuts
from verishape.numeric.short import places_for, to_digits

PROPOSALS = 24
MAX_CENTRES = 1_000
MAX_CELLS = 4 * 10**7
MAX_INDICATORS = 8
MAX_SPREAD = 1e40  # keeps a kernel's gamma within what a model may hold
TRIWEIGHT_RADIUS = 2.0  # at this radius a triweight has about the bulk of a Gaussian of width 1


class ExplicitDictionary:
    """A shape is known by its place in the list."""

    def __init__(self, blank: Model, shapes: Sequence[Shape], rows: np.ndarray) -> None:
        self._shapes = shapes
        self._columns = shape_columns(blank, shapes, rows).astype(np.float32)
        self._sizes = np.array([1 if isinstance(shape, KernelShape) else max(1, len(shape)) for shape in shapes])

    def in_model(self, shape: int) -> Shape:
        return self._shapes[shape]

    def column(self, shape: int) -> np.ndarray:
        return self._columns[shape]

    def size(self, shape: int) -> int:
        return int(self._sizes[shape])

    def propose(
        self, amounts: np.ndarray, merit: Merit, sign: int, *, wide: bool = False, near: Sequence[int] = ()
    ) -> list[int]:
        merits = merit(amounts.astype(np.float32) @ self._columns.T, self._sizes)
        return np.argsort(-merits, kind="stable")[: PROPOSALS * (8 if wide else 1)].tolist()

    def contrasts(self, shape: int, sign: int) -> np.ndarray:
        return np.zeros(0)

    def improve(self, shape: int, benefits: np.ndarray, sign: int, face_cost: float) -> int:
        if isinstance(self._shapes[shape], KernelShape):  # benefits add up only where a shape is 0 or 1
            return shape
        values = self._columns @ benefits.astype(np.float32) - face_cost * self._sizes
        return int(values.argmax()) if values.max() > values[shape] + 1e-3 else shape


def centres(sample: Sample, rng: np.random.Generator) -> np.ndarray:
    """The rows to put shapes on: all of them if there is room, else as many of each class."""
    room = min(MAX_CENTRES, MAX_CELLS // len(sample))
    if len(sample) <= room:
        return sample.values
    classes = sample.rows_by_class()
    return sample.values[np.concatenate([rng.permutation(rows)[: room // len(classes)] for rows in classes])]


def hypercubes(blank: Model, sample: Sample, columns: Sequence[int], rows: np.ndarray, width: float) -> list[Shape]:
    """Cubes around these rows, whose edges are `width` standard deviations long."""
    lengths = {j: width * _spread(sample, j) for j in columns}

    def condition(j: int, value: float) -> Condition:
        if math.isnan(value):
            return Condition(is_missing=True)
        if (categories := blank.features[j].categories) is not None:
            return Condition(one_of=(categories[int(value)],))
        digits = 1 + places_for(lengths[j])
        low = round(value - lengths[j] / 2, digits)
        return Condition(gt=low, le=round(low + round(lengths[j], digits), digits))

    cubes: list[Where] = [{blank.features[j].name: condition(j, row[j]) for j in columns} for row in rows.tolist()]
    return list({tuple(cube.values()): cube for cube in cubes}.values())


def kernels_on(
    blank: Model,
    sample: Sample,
    columns: Sequence[int],
    rows: np.ndarray,
    width: float,
    *,
    compact: bool,
    may_be_missing: Collection[str],
) -> list[Shape]:
    """Kernels on these rows. A feature that may be missing enters by indicators, or the model would abstain there."""
    scale = (width * (TRIWEIGHT_RADIUS if compact else 1)) ** 2 * len(columns)
    gamma: dict[str, float] = {}
    derived: list[Derived] = []
    prefix = _free_prefix(blank)
    for j in columns:
        feature = blank.features[j]
        if feature.categories is None and feature.name not in may_be_missing:
            gamma[feature.name] = to_digits(1 / (scale * _spread(sample, j) ** 2), 3)
            continue
        for indicator in _indicators(blank, sample, j):
            derived.append(Derived(f"{prefix}{len(derived) + 1}", indicator))
            gamma[derived[-1].name] = to_digits(1 / scale, 3)
    template = Kernels("triweight" if compact else "gaussian", tuple(gamma), tuple(gamma.values()), (), ())
    space = KernelSpace(template, tuple(derived))
    return [KernelShape(space, tuple(centre)) for centre in np.unique(space.coordinates(blank, rows), axis=0).tolist()]


def _free_prefix(blank: Model) -> str:
    prefix = "indicator_"
    while any(name.startswith(prefix) for name in [*blank.positions, *blank.formulas]):
        prefix += "_"
    return prefix


def _indicators(blank: Model, sample: Sample, j: int) -> Iterator[Indicator]:
    feature, present = blank.features[j], ~np.isnan(sample.values[:, j])
    values, weights = sample.values[present, j], sample.weights[present]
    if feature.categories is not None:
        counts = np.bincount(values.astype(int), weights, len(feature.categories))
        for code in np.argsort(-counts, kind="stable")[:MAX_INDICATORS]:
            yield Indicator(feature=feature.name, one_of=(feature.categories[code],))
    elif len(values):
        shares = np.arange(1, MAX_INDICATORS) / MAX_INDICATORS
        for cut in quantile_cuts(values, shares, weights).tolist():
            yield Indicator(feature=feature.name, gt=cut)
    if not present.all():
        yield Indicator(feature=feature.name, is_missing=True)


def _spread(sample: Sample, j: int) -> float:
    present = ~np.isnan(sample.values[:, j])
    values, weights = sample.values[present, j], sample.weights[present]
    if not len(values) or values.min() == values.max():
        return 1.0
    largest = np.abs(values).max()  # so that no square overflows
    deviations = values / largest - np.average(values / largest, weights=weights)
    return float(np.clip(largest * math.sqrt(np.average(deviations**2, weights=weights)), 1 / MAX_SPREAD, MAX_SPREAD))
