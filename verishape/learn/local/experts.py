"""What a search on one projection returns, and how boxes keep an expert from firing."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from verishape.geometry import Where
from verishape.model import Box, Expert
from verishape.model.terms import terms_of


class LocalFit(NamedTuple):
    expert: Expert
    gain: float  # the weight of the remaining rows that it fires for
    price: float  # the gain from which it is worth having


def switched_off(expert: Expert, regions: Iterable[Where]) -> Expert:
    """The expert with an off switch for each region: a box so heavy that the score is -1 or less there."""
    highest = expert.intercept + sum(term.bounds({})[1] for term in terms_of(expert))
    weight = -(2.0 ** math.ceil(math.log2(max(highest, 0) + 1.5)))
    return replace(expert, boxes=(*expert.boxes, *(Box(weight, where) for where in regions)))
