"""How monotone and invariant properties spread a requirement from one cell to others.

If `glucose` from 180 to 200 must be positive, and the model is monotone in `glucose`, so must everything above.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from verishape.claims.intervals import truth_over
from verishape.claims.space import Space
from verishape.geometry import Cell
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
    exact: bool  # whether they hold nothing else

    @classmethod
    def of(cls, requirement: PairRequirement, bound: BoundSpec, space: Space) -> "PairRegion":
        whole, region = space.domain, requirement.claim.region
        if (name := requirement.feature) is not None:  # it speaks only of values that have a rank
            last = len(bound.orders[name]) - 1 if name in bound.orders else LARGEST
            whole = whole | {name: whole[name].clipped(-LARGEST, last, False)}
        cells = cells_of(region, space, whole)
        return cls(requirement, cells, all(truth_over(region, space, cell) for cell in cells))

    def implied(self, allowed: frozenset[int], cells: list[Cell]) -> Iterator[tuple[frozenset[int], list[Cell]]]:
        """What is left to the inputs that pair up with these cells: first as the second input, then as the first."""
        classes, forbidden = range(self.requirement.class_count), self.requirement.forbidden
        for upwards in (True, False):
            pairs = (pair if upwards else pair[::-1] for pair in product(classes, classes) if pair not in forbidden)
            left = frozenset(other for own, other in pairs if own in allowed)
            if len(left) < len(classes):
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
    return zones, ids
