"""Boxes that keep a local model from firing."""

import math
from collections.abc import Iterable

from verishape.geometry import Where
from verishape.model import Box, Expert


def switched_off(expert: Expert, regions: Iterable[Where]) -> Expert:
    """The expert with a box for each region, heavy enough that it scores -1 or less there."""
    weights = [*(box.weight for box in expert.boxes), *(expert.kernels.weights if expert.kernels else ())]
    highest = expert.intercept + sum(weight for weight in weights if weight > 0)
    veto = -(2.0 ** math.ceil(math.log2(max(highest, 0) + 1.5)))
    return Expert(expert.intercept, (*expert.boxes, *(Box(veto, where) for where in regions)), expert.kernels)
