"""Linear terms beside boxes. One follows a steady trend, for which boxes would need a staircase."""

from collections.abc import Mapping, Sequence

import numpy as np

from verishape.geometry import Where
from verishape.learn.enforcement import Restriction
from verishape.learn.shapes.assembly import LinearShape, shape_columns
from verishape.learn.shapes.binned_rows import Faces
from verishape.learn.shapes.box_dictionary import BoxDictionary
from verishape.learn.shapes.composition import Merit
from verishape.learn.shapes.sample import Sample
from verishape.learn.training_set import TrainingSet

PROPOSALS = 8
FEWEST_VALUES = 4  # on fewer, a box or two say as much
MOST_DEVIATIONS = 16  # a feature with a longer tail would let one new row outweigh every shape
EXTREME_SIZE = 2.0**100


def linear_shapes(data: TrainingSet, sample: Sample, ranges: Mapping[str, tuple[float, float]]) -> list[LinearShape]:
    """One for each numeric feature that stays near its mean: in the rows, and over its range if one is given.

    Centres and scales are short in binary, so the model's weights are too.
    """
    shapes = []
    for feature, column in zip(data.blank.features, sample.values.T, strict=False):  # formulas are left out
        values, weights = column[~np.isnan(column)], sample.weights[~np.isnan(column)]
        if feature.categories is not None or len(np.unique(values)) < FEWEST_VALUES:
            continue
        if not 1 / EXTREME_SIZE < np.abs(values).max() < EXTREME_SIZE:
            continue
        mean = np.average(values, weights=weights)
        spread = np.sqrt(np.average((values - mean) ** 2, weights=weights))
        reached = np.append(np.nan_to_num(column), ranges.get(feature.name, ()))  # a missing value counts as 0
        if np.abs(reached - mean).max() < MOST_DEVIATIONS * spread:
            scale = 2.0 ** round(np.log2(spread))
            shapes.append(LinearShape(feature.name, scale * round(mean / scale), scale))
    return shapes


class LinearAndBoxDictionary:
    """All boxes, and those of some linear terms that break no restriction."""

    def __init__(
        self,
        boxes: BoxDictionary,
        shapes: Sequence[LinearShape],
        data: TrainingSet,
        sample: Sample,
        restrictions: Sequence[Restriction] = (),
    ) -> None:
        self._boxes, self._restrictions = boxes, restrictions
        self._columns = dict(zip(shapes, shape_columns(data.blank, shapes, sample.values).astype("f4"), strict=True))

    def in_model(self, shape: Faces | LinearShape) -> Where | LinearShape:
        return shape if isinstance(shape, LinearShape) else self._boxes.in_model(shape)

    def column(self, shape: Faces | LinearShape) -> np.ndarray:
        return self._columns[shape] if isinstance(shape, LinearShape) else self._boxes.column(shape)

    def size(self, shape: Faces | LinearShape) -> float:
        return 1.0 if isinstance(shape, LinearShape) else self._boxes.size(shape)

    def propose(
        self, amounts: np.ndarray, merit: Merit, sign: int, *, wide: bool = False, near: Sequence[Faces] = ()
    ) -> list[Faces | LinearShape]:
        boxes = [shape for shape in near if not isinstance(shape, LinearShape)]
        allowed = [shape for shape in self._columns if all(own.direction == sign for own in self._binding(shape))]
        allowed.sort(key=lambda shape: -np.abs(amounts[::2] @ self._columns[shape]).sum())  # those are the pulls
        return [*self._boxes.propose(amounts, merit, sign, wide=wide, near=boxes), *allowed[:PROPOSALS]]

    def contrasts(self, shape: Faces | LinearShape, sign: int) -> np.ndarray:
        if not isinstance(shape, LinearShape):
            return self._boxes.contrasts(shape, sign)
        return np.array([contrast for own in self._binding(shape) for contrast in own.requirement.contrasts])

    def improve(
        self, shape: Faces | LinearShape, benefits: np.ndarray, sign: int, face_cost: float
    ) -> Faces | LinearShape:
        return shape if isinstance(shape, LinearShape) else self._boxes.improve(shape, benefits, sign, face_cost)

    def _binding(self, shape: LinearShape) -> list[Restriction]:
        """A linear term acts everywhere, so it meets the region of every restriction on its feature."""
        return [restriction for restriction in self._restrictions if restriction.name == shape.name]
