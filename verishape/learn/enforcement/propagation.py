"""How monotone and invariant properties spread a requirement from one cell to others.

If `glucose` from 180 to 200 must be positive, and the model is monotone in `glucose`, so must everything above.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from verishape.claims.intervals import truth_over
from verishape.geometry import Cell
from verishape.learn.enforcement.box_space import BoxSpace
from verishape.learn.enforcement.cells import MAX_CELLS, cells_of, contains, fewest, meet
from verishape.learn.enforcement.requirements import PairRequirement
from verishape.numeric.doubles import LARGEST
from verishape.spec import BoundSpec

Zones = dict[frozenset[int], list[Cell]]  # for a set of classes, the cells in which no other may be given


@dataclass(frozen=True)
class PairRegion:
    """The region of a monotone or invariant property, as cells."""

    requirement: PairRequirement
    cells: list[Cell]  # they cover the region
    exact: bool  # whether they hold nothing else, and the requirement asks no more than its claim

    @classmethod
    def of(cls, requirement: PairRequirement, bound: BoundSpec, boxes: BoxSpace) -> "PairRegion":
        space, region = boxes.space, requirement.claim.region
        whole = space.domain
        if (name := requirement.feature) is not None:  # it speaks only of values that have a rank
            last = len(bound.orders[name]) - 1 if name in bound.orders else LARGEST
            whole = whole | {name: whole[name].clipped(-LARGEST, last, False)}
        cells = cells_of(region, space, whole)
        exact = all(truth_over(region, space, cell) for cell in cells) and not requirement.is_stricter
        return cls(requirement, list(map(boxes.projected, cells)), exact)

    def implied(self, allowed: frozenset[int], cells: list[Cell]) -> Iterator[tuple[frozenset[int], list[Cell]]]:
        """What is left to the inputs that pair up with these cells: first as the second input, then as the first."""
        for upwards in (True, False):
            left = self.requirement.left_to_partner(allowed, upwards=upwards)
            if len(left) < self.requirement.class_count:
                yield left, [partner for cell in cells for partner in self._partners(cell, upwards)]

    def _partners(self, cell: Cell, upwards: bool) -> Iterator[Cell]:
        for source, target in product(filter(None, (meet(cell, own) for own in self.cells)), self.cells):
            moved = source | {name: target[name] for name in self.requirement.claim.varied}
            if (name := self.requirement.feature) is not None:
                low, high = (source[name].low, LARGEST) if upwards else (-LARGEST, source[name].high)
                moved[name] = moved[name].clipped(low, high, False)
            if partner := meet(moved, target):
                yield partner


def propagated(cell: Cell, allowed: frozenset[int], regions: Sequence[PairRegion]) -> tuple[Zones, set[str]]:
    """All that follows if this cell gets only the allowed classes, and the ids of the properties that make it so."""
    zones, ids, grew = {allowed: [cell]}, set[str](), True
    while grew and sum(map(len, zones.values())) <= MAX_CELLS:
        grew = False
        for region, classes in product(regions, list(zones)):
            for left, found in region.implied(classes, zones[classes]):
                known = zones.get(left, [])
                if new := [partner for partner in found if not any(contains(old, partner) for old in known)]:
                    zones[left], grew = fewest(known + new), True
                    ids.add(region.requirement.claim.id)
    return _without_implied(zones), ids


def _without_implied(zones: Zones) -> Zones:
    """A cell that must be "this class or later" and "this class or earlier" needs no box of its own."""

    def is_implied(allowed: frozenset[int], cell: Cell) -> bool:
        wider = [other for other in zones if other > allowed and any(contains(own, cell) for own in zones[other])]
        return bool(wider) and frozenset.intersection(*wider) == allowed

    return {allowed: [cell for cell in cells if not is_implied(allowed, cell)] for allowed, cells in zones.items()}
