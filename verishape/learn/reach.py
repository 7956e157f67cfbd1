"""How monotone and invariant properties carry a class from one cell to others."""

from dataclasses import dataclass
from itertools import product

from verishape.claims.intervals import truth_over
from verishape.claims.space import Space
from verishape.geometry import Cell
from verishape.learn.cells import MAX_CELLS, cells_of, contains, fewest, meet
from verishape.numeric.doubles import LARGEST
from verishape.spec import BoundSpec, Claim


@dataclass(frozen=True)
class Carrier:
    claim: Claim
    cells: list[Cell]  # that cover its region
    exact: bool  # and nothing else

    @classmethod
    def of(cls, claim: Claim, bound: BoundSpec, space: Space, whole: Cell) -> "Carrier":
        if (name := claim.prop.feature) is not None:  # it speaks only of values that have a rank
            last = len(bound.orders[name]) - 1 if name in bound.orders else LARGEST
            whole = whole | {name: whole[name].clipped(-LARGEST, last, False)}
        cells = cells_of(claim.region, space, whole)
        return cls(claim, cells, all(truth_over(claim.region, space, cell) for cell in cells))

    def carried(self, cell: Cell, side: int) -> list[Cell]:
        """Where else a class must be given, if it is given throughout this cell."""
        found = []
        for source, target in product(filter(None, (meet(cell, own) for own in self.cells)), self.cells):
            moved = source | {name: target[name] for name in self.claim.varied}
            if (name := self.claim.prop.feature) is not None:
                low, high = (source[name].low, LARGEST) if side == self.claim.side else (-LARGEST, source[name].high)
                moved[name] = moved[name].clipped(low, high, False)
            found.append(meet(moved, target))
        return list(filter(None, found))


def reach(cell: Cell, side: int, carriers: list[Carrier]) -> tuple[list[Cell], set[str]]:
    """All the cells that must share this one's class, and the ids of the properties that make it so."""
    cells, ids, grew = [cell], set[str](), True
    while grew and len(cells) <= MAX_CELLS:
        grew = False
        for carrier in carriers:
            found = (new for old in cells for new in carrier.carried(old, side))
            if more := [new for new in found if not any(contains(old, new) for old in cells)]:
                cells, grew = fewest(cells + more), True
                ids.add(carrier.claim.id)
    return cells, ids
