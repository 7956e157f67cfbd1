"""Branch and bound for all rows of a table at once.

Each row starts with the cells that hold its partners. A round drops the cells whose bounds show that no partner in them
breaks the claim, tries one partner in each of the others with the model's own scores, and cuts them in two. A row is
done when a partner breaks the claim, or no cell is left. Work is counted and not timed, so a sweep can be repeated.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verishape.affected.cells import Cells, Coding
from verishape.affected.judging import Bounds, Moves, may_break, must_break
from verishape.affected.leaves import Reached
from verishape.affected.partners import partner_cells, partner_comes_first, partner_conditions
from verishape.affected.ranges import Ranges
from verishape.affected.score_bounds import Estimate, ScoreBounds, estimate_at
from verishape.affected.splitting import Splitter
from verishape.claims.quantities import TooLarge
from verishape.claims.translator import Translator
from verishape.spec import BoundSpec
from verishape.spec.demands import Classes
from verishape.spec.kinds import InputClaim

CELLS_A_ROW = (600, 6000)  # in each pass, so that hard rows do not starve the others
FIRST_BATCH_BITS, BATCH_SIZE = 2**22, 2**17  # for each cell and leaf; in cells and the leaves that they reach


class Standing(IntEnum):
    CLEAR = 0
    ROUNDING = 1  # whether it breaks the claim depends on how the native model rounds
    OPEN = 2
    AFFECTED = 3


class Swept(NamedTuple):
    standings: np.ndarray
    partners: np.ndarray  # encoded, of the affected rows. A row that breaks a claim by itself is its own partner


def rows_spoken_of(bound: BoundSpec, claim: InputClaim, rows: np.ndarray) -> np.ndarray:
    """Which encoded rows meet the domain and `assume`, and lie in the claim's region."""
    return bound.admitted(rows) & bound.meeting(claim.region, rows)


class Sweep:
    """For one claim, which must speak of the rows that are given."""

    def __init__(self, translator: Translator, claim: InputClaim) -> None:
        self.translator, self.claim, self.model = translator, claim, translator.model
        self.conditions = partner_conditions(translator.bound, claim)
        self.coding = Coding(self.model, translator.space)

    @cached_property
    def scores(self) -> ScoreBounds:
        return ScoreBounds(self.translator, self.claim.varied)

    @cached_property
    def splitter(self) -> Splitter:
        gradual = self.scores.gradual_inputs | self.scores.leaves.formula_inputs
        return Splitter(self.translator.space, self.model, self.claim.varied, self.conditions, gradual)

    def run(
        self, rows: np.ndarray, out_of_time: Callable[[], bool] = lambda: False, allowances: Sequence[int] = CELLS_A_ROW
    ) -> Swept:
        """The standing of each encoded row."""
        swept = Swept(np.full(len(rows), Standing.OPEN), rows.copy())
        for allowance in allowances:
            if len(left := np.flatnonzero(swept.standings == Standing.OPEN)):
                with suppress(TooLarge):
                    swept.standings[left], swept.partners[left] = _Pass(self, rows[left], allowance).run(out_of_time)
        return swept

    def breaks(self, rows: np.ndarray, partners: np.ndarray) -> np.ndarray:
        """Which encoded rows plainly break the claim, each with a partner that differs only in what is varied."""
        bound, claim, found = self.translator.bound, self.claim, np.zeros(len(rows), bool)
        with np.errstate(all="ignore"):
            spoken_of = np.flatnonzero(rows_spoken_of(bound, claim, rows) & bound.meeting(self.conditions, partners))
            cells = partner_cells(self.translator.space, self.coding, claim, rows[spoken_of])
            cells = cells.take(cells.hold(partners[spoken_of][cells.row]))
            if len(chosen := spoken_of[cells.row]):
                own = estimate_at(self.model, rows[chosen]).native
                other = estimate_at(self.model, partners[chosen]).native if claim.varied else own
                found[chosen] = must_break(claim.demand, *_in_order(own, other, partner_comes_first(claim, cells)))
        return found


class _Verdicts(NamedTuple):
    """On many pairs, or on the pairs in many cells."""

    possible: np.ndarray  # the claim may be broken natively
    may_be_certain: np.ndarray  # it may be broken however the native model rounds
    certain: np.ndarray


class _Pass:
    def __init__(self, sweep: Sweep, rows: np.ndarray, allowance: int) -> None:
        self._sweep, self._rows, self._allowance = sweep, rows, allowance
        self._swept = Swept(np.full(len(rows), Standing.CLEAR), rows.copy())
        self._visited = np.zeros(len(rows), int)
        self._hangs_on_rounding = np.zeros(len(rows), bool)

    @cached_property
    def _at_rows(self) -> Estimate:
        return estimate_at(self._sweep.model, self._rows)

    @cached_property
    def _stepwise(self) -> Bounds:
        return self._sweep.scores.stepwise_at(self._rows)

    def run(self, out_of_time: Callable[[], bool]) -> Swept:
        with np.errstate(all="ignore"):
            if self._sweep.claim.varied:
                self._search(out_of_time)
            else:
                self._judge_alone()
        self._mark(self._hangs_on_rounding, Standing.ROUNDING)
        return self._swept

    def _judge_alone(self) -> None:
        own = self._at_rows
        verdicts = self._judged(own, own, np.zeros(len(self._rows), bool), None)
        self._hangs_on_rounding = verdicts.possible
        self._mark(verdicts.possible & verdicts.may_be_certain, Standing.OPEN)
        self._mark(verdicts.certain, Standing.AFFECTED)

    def _search(self, out_of_time: Callable[[], bool]) -> None:
        sweep = self._sweep
        roots = partner_cells(sweep.translator.space, sweep.coding, sweep.claim, self._rows)
        roots, step = roots.take(np.argsort(roots.row, kind="stable")), self._first_batch_size()
        for start in range(0, len(roots), step):
            cells = roots.take(np.arange(start, min(start + step, len(roots))))
            if out_of_time():
                self._mark(roots.row[start:], Standing.OPEN)
                return
            reached, unclear = sweep.scores.leaves.reached(cells)
            self._mark(cells.row[unclear], Standing.OPEN)
            pending = [(cells.take(~unclear), reached.take(~unclear)) if unclear.any() else (cells, reached)]
            while pending:
                cells, reached = pending.pop()
                if out_of_time():
                    self._mark(cells.row, Standing.OPEN)
                elif len(cells):
                    pending += self._halves(cells, reached, self._examine(cells, reached))

    def _first_batch_size(self) -> int:
        return min(max(1, FIRST_BATCH_BITS // max(1, len(self._sweep.scores.leaves))), BATCH_SIZE // 16)

    def _examine(self, cells: Cells, reached: Reached) -> np.ndarray:
        """Record what these cells show. The answer is a mask of those that need a closer look."""
        sweep, rows = self._sweep, cells.row
        np.add.at(self._visited, rows, 1)
        own, partner_first = self._at_rows.take(rows), partner_comes_first(sweep.claim, cells)
        estimate, moves, is_settled = sweep.scores.over(cells, reached, self._stepwise.take(rows), own.rounding)
        overall = self._judged(own, estimate, partner_first, moves)
        alive = (
            overall.possible & cells.truth(sweep.conditions).may & (self._swept.standings[rows] != Standing.AFFECTED)
        )
        alive &= overall.may_be_certain | ~self._hangs_on_rounding[rows]
        if len(tried := np.flatnonzero(alive)):
            decided = self._try(cells.take(tried), moves.take(tried), is_settled[tried])
            alive[tried[decided]] = False
        return alive & (self._swept.standings[rows] != Standing.AFFECTED)

    def _try(self, cells: Cells, moves: Moves, is_settled: np.ndarray) -> np.ndarray:
        """Record what one partner from each cell shows. The answer says which cells hold no other outcome."""
        sweep, rows = self._sweep, cells.row
        inputs = cells.inputs(values := sweep.splitter.middles(cells))
        is_partner = sweep.translator.bound.meeting(sweep.conditions, inputs)
        partner_first = partner_comes_first(sweep.claim, cells)
        verdicts = self._judged(self._at_rows.take(rows), estimate_at(sweep.model, inputs), partner_first, moves)

        breaking = np.flatnonzero(verdicts.certain & is_partner)
        found, firsts = np.unique(rows[breaking], return_index=True)
        self._swept.partners[found] = inputs[breaking[firsts]]
        self._mark(found, Standing.AFFECTED)

        is_single = _is_single(cells.spans)
        gradual = [name in sweep.scores.gradual_inputs for name in cells.varied]
        is_constant = is_single.all(axis=1) | (is_settled & is_single[:, gradual].all(axis=1))
        possible = verdicts.possible & is_partner
        if not isinstance(sweep.claim.demand, Classes):  # however it rounds, the row gets what it gets
            possible &= ~((values == cells.own_values) | (np.isnan(values) & np.isnan(cells.own_values))).all(axis=1)
        self._hangs_on_rounding[rows[possible & ~verdicts.may_be_certain & (is_settled | is_constant)]] = True
        self._mark(rows[possible & verdicts.may_be_certain & is_constant], Standing.OPEN)  # doubles cannot tell
        return (is_constant & (is_partner | ~verdicts.possible)) | is_single.all(axis=1)

    def _judged(self, own: Estimate, other: Estimate, other_first: np.ndarray, moves: Moves | None) -> _Verdicts:
        """`moves` lead from the row to the other input."""
        demand, swap = self._sweep.claim.demand, other_first[:, None]

        if moves:
            moves = Moves(np.where(swap, moves.falls, moves.rises), np.where(swap, moves.rises, moves.falls))
        native = _in_order(own.native, other.native, other_first)
        kindest = [each.exact.swapped().widened(self._sweep.model.rounding) for each in (own, other)]
        hopeful = _in_order(kindest[0], kindest[1], other_first)
        return _Verdicts(may_break(demand, *native, moves), must_break(demand, *hopeful), must_break(demand, *native))

    def _halves(self, cells: Cells, reached: Reached, chosen: np.ndarray) -> list[tuple[Cells, Reached]]:
        """The halves of the chosen cells, in one batch or two."""
        splitter, leaves = self._sweep.splitter, self._sweep.scores.leaves
        axes, can_be_cut = splitter.choices(cells)
        stuck = chosen & ~(can_be_cut & (self._visited[cells.row] < self._allowance))
        self._mark(cells.row[stuck], Standing.OPEN)
        if not (chosen := chosen & ~stuck).any():
            return []
        cells, reached, axes = cells.take(chosen), reached.take(chosen), axes[chosen]
        halves = [(half, leaves.narrowed(reached, half, axes)) for half in splitter.halves(cells, axes)]
        (lower, of_lower), (upper, of_upper) = halves
        if 2 * len(cells) + len(of_lower.leaf) + len(of_upper.leaf) > BATCH_SIZE:
            return halves
        return [(lower.joined(upper), of_lower.joined(of_upper))]

    def _mark(self, rows: np.ndarray, standing: Standing) -> None:
        """A higher standing prevails."""
        self._swept.standings[rows] = np.maximum(self._swept.standings[rows], standing)


def _is_single(spans: Ranges) -> np.ndarray:
    return np.where(spans.missing, ~spans.has_values, spans.low == spans.high)


def _in_order(own: Bounds, other: Bounds, other_first: np.ndarray) -> tuple[Bounds, Bounds]:
    swap = other_first[:, None]
    first = Bounds(np.where(swap, other.low, own.low), np.where(swap, other.high, own.high))
    return first, Bounds(np.where(swap, own.low, other.low), np.where(swap, own.high, other.high))
