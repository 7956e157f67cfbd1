"""A few boxes that cover the regions of a spec's class properties, and as few other rows as they can.

A region with arithmetic is cut finely where it matters, and the pieces are then joined, the cheapest first.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from verishape.claims.intervals import truth_over
from verishape.claims.space import Space
from verishape.errors import InputError
from verishape.expressions.predicates import Compare, features_in, walk
from verishape.geometry import Cell, Where, where_text
from verishape.learn.cells import cells_of, contains, form_one_cell, hull, meet, tightened, where_of
from verishape.learn.reach import Carrier, reach
from verishape.learn.training_set import TrainingSet
from verishape.model.wording import label_text
from verishape.numeric.short import places_for
from verishape.spec import BoundSpec, Claim

CUTS_FOR_A_REGION, CUTS_TO_SEPARATE = 24, 120
RUNGS = 300  # at least, across a feature's range in the data
# What it costs to cover a row beyond the region. One of the other class costs 1.
AGREEING_ROW, PREFERRED_ROW = 0.02, 1e6
WORTH_A_BOX = 5e-4  # of all rows


class Guard(NamedTuple):
    where: Where
    side: int  # the index of the class that it must give
    ids: tuple[str, ...]  # of the properties that ask for it


@dataclass(frozen=True, eq=False)
class Piece:
    claim: Claim
    core: Cell
    exact: bool  # the core lies wholly in the region
    cells: list[Cell]  # the core, and all that must share its class
    ids: frozenset[str]


class Cover:
    def __init__(self, bound: BoundSpec, claims: Sequence[Claim], data: TrainingSet, *, preferred: bool) -> None:
        self._bound, self._data, self._space = bound, data, Space(bound, [])
        self._whole = self._space.domain
        self._class_claims = [claim for claim in claims if claim.prop.kind == "class"]
        self.carriers = [Carrier.of(c, bound, self._space, self._whole) for c in claims if c.prop.kind != "class"]
        self._row_costs = [self._costs_of_rows(side, preferred) for side in (0, 1)]
        self._cost, self._clash = cache(self._cost_of), cache(self._clash_of)
        self._joined = cache(self._join)
        self._ladders = {claim.id: self._ladders_of(claim) for claim in self._class_claims}

    def outline(self, carrier: Carrier) -> Where:
        """One box around the region of a monotone or invariant property."""
        return where_of(hull(carrier.cells or [self._whole]), self._space)

    def guards(self, most: int | None, only: Collection[str] | None) -> list[Guard]:
        pieces = [piece for piece in self._pieces if only is None or piece.claim.id in only]
        obstacles = [piece for piece in self._pieces if piece not in pieces]
        while True:
            forced = most is not None and sum(len(piece.cells) for piece in pieces) > most
            pairs = [(a, b) for a, b in combinations(pieces, 2) if a.claim.side == b.claim.side]
            for a, b in sorted((pair for pair in pairs if forced or self._worth_joining(*pair)), key=self._rise):
                joined = self._joined(a, b)
                if self._rise((a, b)) < PREFERRED_ROW and not any(self._clash(joined, p) for p in pieces + obstacles):
                    pieces = [piece for piece in pieces if piece not in (a, b)] + [joined]
                    break
            else:
                return self._as_guards(pieces)

    def _as_guards(self, pieces: list[Piece]) -> list[Guard]:
        kept: list[tuple[Cell, Piece]] = []
        for cell, piece in [(cell, owner) for owner in pieces for cell in owner.cells]:
            if not any(other.claim.side == piece.claim.side and contains(outer, cell) for outer, other in kept):
                kept.append((cell, piece))
        return [Guard(where_of(cell, self._space), piece.claim.side, tuple(sorted(piece.ids))) for cell, piece in kept]

    @cached_property
    def _pieces(self) -> list[Piece]:
        """Fine pieces of every region, of which no two of opposite classes overlap."""
        pieces: list[Piece] = []
        for claim in self._class_claims:
            own = self._tight(claim, cells_of(claim.region, self._space, self._whole))
            for _ in range(CUTS_FOR_A_REGION):
                if not (cut := self._best_cut(own)):
                    break
                own = [piece for piece in own if piece is not cut[0]] + cut[1]
            pieces += own
        for cuts in range(CUTS_TO_SEPARATE + 1):
            if not (pair := next((pair for pair in combinations(pieces, 2) if self._clash(*pair)), None)):
                break
            if cuts == CUTS_TO_SEPARATE or not (cut := self._separating_cut(*pair)):
                raise self._conflict(*pair)
            pieces = [piece for piece in pieces if piece is not cut[0]] + cut[1]
        return pieces

    def _best_cut(self, pieces: list[Piece]) -> tuple[Piece, list[Piece]] | None:
        """Halve the dearest piece among the rows that make it so."""
        for piece in sorted((p for p in pieces if not p.exact and self._cost(p) > 0), key=self._cost, reverse=True):
            rows = self._data.values[self._inside(piece) & (self._row_costs[piece.claim.side] > 0)]
            columns = {name: rows[:, self._bound.model.column(name)] for name in self._ladders[piece.claim.id]}
            options = [self._cut(piece, name, column[~np.isnan(column)]) for name, column in columns.items()]
            if halves := min(filter(None, options), key=lambda parts: self._cost(*parts), default=None):
                return piece, halves
        return None

    def _separating_cut(self, first: Piece, second: Piece) -> tuple[Piece, list[Piece]] | None:
        """Halve one of two pieces, along the feature on which they share most rungs."""
        overlap, options = self._clash(first, second), []
        assert overlap is not None
        for piece in (piece for piece in (first, second) if not piece.exact):
            for name, ladder in self._ladders[piece.claim.id].items():
                own = [rung for rung in ladder if piece.core[name].low <= rung < piece.core[name].high]
                shared = [rung for rung in own if overlap[name].low <= rung <= overlap[name].high]
                options.append(((len(shared), len(own)), piece, name, np.array(shared or own)))
        for _, piece, name, rungs in sorted(options, key=lambda option: option[0], reverse=True):
            if halves := self._cut(piece, name, rungs):
                return piece, halves
        return None

    def _cut(self, piece: Piece, name: str, values: np.ndarray) -> list[Piece]:
        """The two halves at the rung nearest to the middle one of these values; none if there is no such rung."""
        span, ladder = piece.core[name], np.array(self._ladders[piece.claim.id][name])
        rungs = ladder[(span.low <= ladder) & (ladder < span.high)]
        if not (len(rungs) and len(values)):
            return []
        at = float(rungs[np.abs(rungs - np.median(values)).argmin()])
        return self._tight(piece.claim, [piece.core | {name: half} for half in span.split(at)])

    def _tight(self, claim: Claim, cells: list[Cell]) -> list[Piece]:
        cores = filter(None, (tightened(cell, claim.region, self._space, self._ladders[claim.id]) for cell in cells))
        return [
            self._piece(claim, core, truth_over(claim.region, self._space, core) is True, {claim.id}) for core in cores
        ]

    def _piece(self, claim: Claim, core: Cell, exact: bool, ids: Collection[str]) -> Piece:
        cells, carriers = reach(core, claim.side, self.carriers)
        return Piece(claim, core, exact, cells, frozenset(ids) | carriers)

    def _join(self, a: Piece, b: Piece) -> Piece:
        exact = a.exact and b.exact and form_one_cell(a.core, b.core)
        return self._piece(a.claim, hull([a.core, b.core]), exact, a.ids | b.ids)

    def _worth_joining(self, a: Piece, b: Piece) -> bool:
        if form_one_cell(a.core, b.core):
            return True
        staircase = a.claim is b.claim and bool(self._ladders[a.claim.id])
        return staircase and self._rise((a, b)) <= max(WORTH_A_BOX * self._data.weights.sum(), 0.5)

    def _rise(self, pair: tuple[Piece, Piece]) -> float:
        return self._cost(self._joined(*pair)) - self._cost(*pair)

    def _cost_of(self, *pieces: Piece) -> float:
        return float(self._row_costs[pieces[0].claim.side] @ self._inside(*pieces))

    def _inside(self, *pieces: Piece) -> np.ndarray:
        boxes = [where_of(cell, self._space) for piece in pieces for cell in piece.cells]
        return np.any([self._bound.model.inside(box, self._data.values) for box in boxes], axis=0)

    def _clash_of(self, first: Piece, second: Piece) -> Cell | None:
        """A cell, with inputs in it, that two pieces want for different classes."""
        if first.claim.side == second.claim.side:
            return None
        shared = filter(None, (meet(a, b) for a, b in product(first.cells, second.cells)))
        return next((cell for cell in shared if truth_over(self._bound.assume, self._space, cell) is not False), None)

    def _conflict(self, first: Piece, second: Piece) -> InputError:
        place = where_text(where_of(self._clash(first, second) or {}, self._space))
        needs = [
            f"{' with '.join(sorted(p.ids))} asks for {label_text(self._data.classes[p.claim.side])}"
            for p in (first, second)
        ]
        involved = [carrier for carrier in self.carriers if carrier.claim.id in first.ids | second.ids]
        if first.exact and second.exact and all(carrier.exact for carrier in involved):
            return InputError(f"these properties contradict each other: {needs[0]} and {needs[1]}, where {place}.")
        return InputError(
            f"boxes cannot keep these properties apart: {needs[0]} and {needs[1]}, near {place}. "
            "Leave more room between their regions."
        )

    def _costs_of_rows(self, side: int, preferred: bool) -> np.ndarray:
        data = self._data
        costs = np.where(data.labels == side, AGREEING_ROW, 1.0) * data.weights
        if preferred and side:
            costs[data.labels == 0] = 2 * PREFERRED_ROW
        for claim in self._class_claims:
            costs[self._bound.meeting(claim.region, data.values) & (claim.side == side)] = 0
        return costs

    def _ladders_of(self, claim: Claim) -> dict[str, list[float]]:
        """Round values at which to cut each feature that enters the region's arithmetic."""
        names = [name for part in walk(claim.region) if isinstance(part, Compare) for name in features_in(part)]
        return {name: _ladder(self._data.values[:, self._bound.model.column(name)]) for name in dict.fromkeys(names)}


def _ladder(column: np.ndarray) -> list[float]:
    """Evenly spaced over three times the data's range, and ever wider beyond it."""
    present = column[~np.isnan(column)]
    low, high = (float(present.min()), float(present.max())) if len(present) else (0.0, 1.0)
    length = high - low or abs(high) or 1.0
    digits = places_for(length / RUNGS)
    near = np.arange(low - length, high + length, 10.0**-digits)
    far = [end + sign * length * 2.0**power for end, sign in ((low, -1), (high, 1)) for power in range(1, 20)]
    return sorted({0.0, *(round(value, digits) + 0.0 for value in [*near.tolist(), *far])})
