"""A few boxes that cover the regions of a spec's class properties, and as few other rows as they can.

A region of conditions on features and on the learner's formulas is a union of boxes already. Other arithmetic gets a
staircase: the region is cut into fine *pieces* where rows lie beside it, or where it nears a region of another class.
Pieces are then joined, the cheapest first. A piece costs the rows that it holds though no property asks for that.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from verishape.claims.intervals import truth_over
from verishape.errors import InputError
from verishape.expressions.formulas import Formula, names_in
from verishape.expressions.predicates import Compare, Predicate, features_in, walk
from verishape.geometry import Cell, Where, where_text
from verishape.learn.enforcement.box_space import BoxSpace, with_ignored_inputs
from verishape.learn.enforcement.cells import cells_of, contains, form_one_cell, hull, meet, tightened
from verishape.learn.enforcement.propagation import PairRegion, Zones, propagated
from verishape.learn.enforcement.requirements import ClassRequirement, PairRequirement, Requirement
from verishape.learn.training_set import TrainingSet
from verishape.numeric.short import places_for
from verishape.prove.questions import Questions
from verishape.spec import BoundSpec

CUTS_FOR_A_REGION, CUTS_TO_SEPARATE = 24, 120
ROUND_VALUES = 300  # at least, across a feature's range in the data
# What it costs to cover a row beyond the region. One whose class is not allowed there costs 1.
AGREEING_ROW, PREFERRED_ROW = 0.02, 1e6
WORTH_A_BOX = 5e-4  # of all rows
SECONDS_FOR_A_QUESTION = 10.0


class Restriction(NamedTuple):
    """Within a box, the scores may move with a feature or formula in one `direction` only, or with 0 not at all."""

    name: str
    direction: int  # as in PairRequirement
    region: Where
    requirement: PairRequirement


class RequirementBox(NamedTuple):
    """A model meets a class property if, in each box of that property, it gives only the allowed classes."""

    where: Where
    allowed: frozenset[int]
    ids: tuple[str, ...]  # of the properties that ask for it


@dataclass(frozen=True, eq=False)
class Piece:
    requirement: ClassRequirement
    core: Cell
    exact: bool  # whether the core lies wholly in the region
    zones: Zones  # the core, and all that follows from it
    ids: frozenset[str]

    @cached_property
    def cells(self) -> list[tuple[frozenset[int], Cell]]:
        return [(allowed, cell) for allowed, cells in self.zones.items() for cell in cells]


Cut = tuple[Piece, list[Piece]]  # a piece, and what takes its place


class Cover:
    """With `preferred`, no box is let grow over a row to which it would give a later class than its own."""

    def __init__(
        self, bound: BoundSpec, requirements: Sequence[Requirement], data: TrainingSet, *, preferred: bool = False
    ) -> None:
        self._bound, self._data, self._preferred, self._boxes = bound, data, preferred, BoxSpace(bound)
        self._space, self._questions = self._boxes.space, Questions(bound)
        self._rows = with_ignored_inputs(bound, data.inputs)
        self._requirements = [each for each in requirements if isinstance(each, ClassRequirement)]
        pairs = [each for each in requirements if isinstance(each, PairRequirement)]
        self._pair_regions = {pair: PairRegion.of(pair, bound, self._boxes) for pair in pairs}
        self._regions = {each: self._region_of(each) for each in self._requirements}
        self._cut_places = {each: self._cut_places_of(each) for each in self._requirements}
        self._row_costs, self._cost = cache(self._row_costs_of), cache(self._cost_of)
        self._clash, self._joined = cache(self._clash_of), cache(self._join)

    def outline(self, pair: PairRequirement) -> Where:
        """One box around the region of a monotone or invariant property."""
        return self._boxes.where(hull(self._pair_regions[pair].cells or [self._space.domain]))

    def restrictions(self) -> list[Restriction]:
        """A sum of boxes that each keep these has the monotone and invariant properties."""
        found = []
        for pair in (pair for pair in self._pair_regions if not pair.keeps_leeway):
            directions = {name: pair.direction for name in pair.claim.varied if name in self._data.positions}
            for name, formula in self._boxes.formulas.items():
                if not set(pair.claim.varied).isdisjoint(names_in(formula)):
                    directions[name] = pair.direction * self._boxes.trend(formula, pair.feature)
            found += [Restriction(name, direction, self.outline(pair), pair) for name, direction in directions.items()]
        return found

    def boxes(self, most: int | None = None, only: Collection[str] | None = None) -> list[RequirementBox]:
        """The boxes of the properties with these ids. There are more than `most` only if there have to be."""
        pieces = [piece for piece in self._pieces if only is None or piece.requirement.claim.id in only]
        obstacles = [piece for piece in self._pieces if piece not in pieces]
        while True:
            forced = most is not None and sum(len(piece.cells) for piece in pieces) > most
            pairs = [(a, b) for a, b in combinations(pieces, 2) if a.requirement.allowed == b.requirement.allowed]
            for a, b in sorted((pair for pair in pairs if forced or self._worth_joining(*pair)), key=self._rise):
                joined = self._joined(a, b)
                if self._rise((a, b)) < PREFERRED_ROW and not any(self._clash(joined, p) for p in pieces + obstacles):
                    pieces = [piece for piece in pieces if piece not in (a, b)] + [joined]
                    break
            else:
                return self._as_boxes(pieces)

    def _as_boxes(self, pieces: list[Piece]) -> list[RequirementBox]:
        kept: list[tuple[Cell, RequirementBox]] = []
        for piece in pieces:
            for allowed, cell in piece.cells:
                if not any(box.allowed == allowed and contains(outer, cell) for outer, box in kept):
                    kept.append((cell, RequirementBox(self._boxes.where(cell), allowed, tuple(sorted(piece.ids)))))
        return [box for _, box in kept]

    @cached_property
    def _pieces(self) -> list[Piece]:
        """Fine pieces of every region. No two overlap where that would leave no class."""
        pieces: list[Piece] = []
        for requirement in self._requirements:
            own = self._tight(requirement, cells_of(self._regions[requirement], self._space, self._space.domain))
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

    def _best_cut(self, pieces: list[Piece]) -> Cut | None:
        """Halve the dearest piece among the rows that make it so."""
        for piece in sorted((p for p in pieces if not p.exact and self._cost(p) > 0), key=self._cost, reverse=True):
            rows = self._rows[self._paid(piece) > 0]
            columns = {name: rows[:, self._bound.model.column(name)] for name in self._cut_places[piece.requirement]}
            options = [self._halves(piece, name, column[~np.isnan(column)]) for name, column in columns.items()]
            if halves := min(filter(None, options), key=lambda parts: self._cost(*parts), default=None):
                return piece, halves
        return None

    def _separating_cut(self, first: Piece, second: Piece) -> Cut | None:
        """Halve one of two pieces, along the feature on which their overlap is longest."""
        overlap, options = self._clash(first, second), []
        assert overlap is not None
        for piece in (piece for piece in (first, second) if not piece.exact):
            for name, places in self._cut_places[piece.requirement].items():
                own = [place for place in places if piece.core[name].low <= place < piece.core[name].high]
                shared = [place for place in own if overlap[name].low <= place <= overlap[name].high]
                options.append(((len(shared), len(own)), piece, name, np.array(shared or own)))
        for _, piece, name, values in sorted(options, key=lambda option: option[0], reverse=True):
            if halves := self._halves(piece, name, values):
                return piece, halves
        return None

    def _halves(self, piece: Piece, name: str, values: np.ndarray) -> list[Piece]:
        """The piece cut at the round value nearest to the median of these; nothing if it holds no round value."""
        span, places = piece.core[name], np.array(self._cut_places[piece.requirement][name])
        places = places[(span.low <= places) & (places < span.high)]
        if not (len(places) and len(values)):
            return []
        at = float(places[np.abs(places - np.median(values)).argmin()])
        return self._tight(piece.requirement, [piece.core | {name: half} for half in span.split(at)])

    def _tight(self, requirement: ClassRequirement, cells: list[Cell]) -> list[Piece]:
        region, places, ids = self._regions[requirement], self._cut_places[requirement], {requirement.claim.id}
        cores = filter(None, (tightened(cell, region, self._space, places) for cell in cells))
        return [self._piece(requirement, core, truth_over(region, self._space, core) is True, ids) for core in cores]

    def _piece(self, requirement: ClassRequirement, core: Cell, exact: bool, ids: Collection[str]) -> Piece:
        readings = self._boxes.projected(self._boxes.with_readings(core, requirement.claim.radius))
        zones, pair_ids = propagated(readings, requirement.allowed, list(self._pair_regions.values()))
        return Piece(requirement, core, exact, zones, frozenset(ids) | pair_ids)

    def _join(self, a: Piece, b: Piece) -> Piece:
        exact = a.exact and b.exact and form_one_cell(a.core, b.core)
        return self._piece(a.requirement, hull([a.core, b.core]), exact, a.ids | b.ids)

    def _worth_joining(self, a: Piece, b: Piece) -> bool:
        if form_one_cell(a.core, b.core):
            return True
        staircase = a.requirement is b.requirement and bool(self._cut_places[a.requirement])
        return staircase and self._rise((a, b)) <= max(WORTH_A_BOX * self._data.weights.sum(), 0.5)

    def _rise(self, pair: tuple[Piece, Piece]) -> float:
        """How much more two pieces cost once they are joined."""
        return self._cost(self._joined(*pair)) - self._cost(*pair)

    def _cost_of(self, *pieces: Piece) -> float:
        return float(self._paid(*pieces).sum())

    def _paid(self, *pieces: Piece) -> np.ndarray:
        """What these pieces together pay for each row."""
        paid = np.zeros(len(self._data))
        for allowed, cell in (entry for piece in pieces for entry in piece.cells):
            paid = np.maximum(paid, self._row_costs(allowed) * self._data.inside(self._boxes.where(cell)))
        return paid

    def _row_costs_of(self, allowed: frozenset[int]) -> np.ndarray:
        data = self._data
        costs = np.where(np.isin(data.labels, list(allowed)), AGREEING_ROW, 1.0) * data.weights
        if self._preferred:
            costs[data.labels < min(allowed)] = 2 * PREFERRED_ROW
        for requirement in (each for each in self._requirements if each.allowed <= allowed):
            costs[self._bound.meeting(requirement.claim.region, self._rows)] = 0
        return costs

    def _clash_of(self, first: Piece, second: Piece) -> Cell | None:
        """A cell, with inputs in it, to which two pieces leave no class."""
        pairs = product(first.cells, second.cells)
        shared = filter(None, (meet(a, b) for (mine, a), (theirs, b) in pairs if mine.isdisjoint(theirs)))
        return next(filter(self._may_hold_an_input, shared), None)

    def _may_hold_an_input(self, cell: Cell) -> bool:
        where = self._boxes.where(cell)
        box = self._bound.model.predicate_of(where)
        if any(truth_over(part, self._space, cell) is False for part in (self._bound.assume, box)):
            return False
        if where.keys().isdisjoint(self._boxes.formulas):
            return True
        answer = self._questions.find_input(box, timeout=SECONDS_FOR_A_QUESTION)
        return answer.point is not None or not answer.decided

    def _conflict(self, first: Piece, second: Piece) -> InputError:
        place = where_text(self._boxes.where(self._clash(first, second) or self._space.domain))
        needs = " and ".join(
            f"{' with '.join(sorted(piece.ids))} asks for {self._data.classes_text(piece.requirement.allowed)}"
            for piece in (first, second)
        )
        involved = [region for pair, region in self._pair_regions.items() if pair.claim.id in first.ids | second.ids]
        if first.exact and second.exact and all(region.exact for region in involved):
            return InputError(f"these properties contradict each other: {needs}, where {place}.")
        return InputError(
            f"boxes cannot keep these properties apart: {needs}, near {place}. Leave more room between their regions."
        )

    def _region_of(self, requirement: ClassRequirement) -> Predicate:
        return self._boxes.on_formulas(requirement.claim.region, partial(self._may_bound, requirement))

    def _may_bound(self, requirement: ClassRequirement, formula: Formula, side: int) -> bool:
        """Whether a bound on the formula, from below (1) or above (-1), holds wherever the requirement spreads to."""
        names = set(names_in(formula))
        for pair in (pair for pair in self._pair_regions if not names.isdisjoint(pair.claim.varied)):
            for upwards in (True, False):
                spreads = len(pair.left_to_partner(requirement.allowed, upwards=upwards)) < pair.class_count
                if spreads and self._boxes.trend(formula, pair.feature) != (side if upwards else -side):
                    return False
        return self._boxes.follows_readings(formula, requirement.claim.radius)

    def _cut_places_of(self, requirement: ClassRequirement) -> dict[str, list[float]]:
        """Round values at which to cut each feature that enters the region's arithmetic."""
        comparisons = [part for part in walk(self._regions[requirement]) if isinstance(part, Compare)]
        names = dict.fromkeys(name for comparison in comparisons for name in features_in(comparison))
        return {name: _round_values(self._rows[:, self._bound.model.column(name)]) for name in names}


def _round_values(column: np.ndarray) -> list[float]:
    """Evenly spaced over three times the data's range, and ever wider beyond it."""
    present = column[~np.isnan(column)]
    low, high = (float(present.min()), float(present.max())) if len(present) else (0.0, 1.0)
    length = high - low or abs(high) or 1.0
    digits = places_for(length / ROUND_VALUES)
    near = np.arange(low - length, high + length, 10.0**-digits)
    far = [end + sign * length * 2.0**power for end, sign in ((low, -1), (high, 1)) for power in range(1, 20)]
    return sorted({0.0, *(round(value, digits) + 0.0 for value in [*near.tolist(), *far])})
