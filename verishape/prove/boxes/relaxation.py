"""A goal on boxes alone: its bound over a cell, the pieces that come nearest to meeting it, and where to split."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from verishape.checker.proofs import MissedGoal, Split
from verishape.claims.goals import Goal
from verishape.claims.sums import FactorSum
from verishape.geometry import Cell, Span
from verishape.prove.boxes.descent import ALIVE, DEAD, OVERFLOW, State
from verishape.prove.boxes.layout import lay_out, scaled_up, shift_for
from verishape.prove.boxes.loops import Loops

ROOT_SWEEPS, ROOT_PATIENCE = 30, 60  # with patience p, sweeping stops if p more such sweeps would not close the cell
NODE_SWEEPS, NODE_PATIENCE = 12, 6
Choice = dict[str, int]  # a piece for each variable


class Arrangement:
    """All that does not depend on the goal's threshold or on the cell."""

    def __init__(self, boxes: FactorSum) -> None:
        self.shift = shift_for(boxes)
        layout, self.starts = lay_out(boxes, self.shift)
        self.offsets = np.array(self.starts[:-1], np.int64)
        self.loops = Loops(layout)
        self.factor_runs = layout.slot_runs[layout.factor_slots].tolist()
        # No sum of multipliers, of which there is one for each slot, may come near ALIVE.
        self.limit = 2**57 // (len(layout.slot_variable) + 1)
        self.constant = int(layout.option_value[boxes.starts[:-1]][np.diff(layout.factor_slots) == 0].sum())
        self.blank = State(
            ends=np.zeros(2 * len(boxes.variables), np.int64),
            unary=np.zeros(self.starts[-1], np.int64),
            given=np.zeros(len(layout.run_start), np.int64),
            active=np.arange(len(boxes.factors), dtype=np.int64),
            options=np.arange(len(boxes.values), dtype=np.int64),
            option_ends=layout.factor_options[1:].astype(np.int64),
            choice=self.offsets,
        )


_arrangements: WeakKeyDictionary[FactorSum, Arrangement] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Survey:
    surplus: float  # in units of the score; below 0 if the goal is missed at these pieces
    gains: np.ndarray
    votes: np.ndarray


@dataclass(frozen=True, eq=False)
class Dual:
    """Multipliers that hold throughout a cell. Its parts start from them."""

    spans: tuple[Span, ...]
    state: State
    bound: int


class Relaxation:
    def __init__(self, goal: Goal) -> None:
        self.goal, self.boxes, self.variables = goal, goal.boxes, goal.boxes.variables

    @cached_property
    def plan(self) -> Arrangement:
        if self.boxes not in _arrangements:
            _arrangements[self.boxes] = Arrangement(self.boxes)
        return _arrangements[self.boxes]

    @cached_property
    def need(self) -> int:
        """A bound below this rules the goal out."""
        return min(max(scaled_up(self.goal.least_units, self.plan.shift) - self.plan.constant, -(2**58)), 2**58)

    @cached_property
    def scale(self) -> float:
        """About what a unit of the bound is worth. It only guides the search, so it is kept far from overflow."""
        unit = self.boxes.unit * Fraction(2) ** self.plan.shift
        return 1.0 if self.goal.counts_falls else max(float(min(unit, Fraction(1e280))), 1e-300)

    def tightened(self, cell: Cell, parent: Dual | None) -> Dual | None:
        """None if the integers would overflow."""
        plan, spans = self.plan, tuple(cell[name] for name in self.variables)
        if parent and parent.spans == spans:
            return parent
        state = State(*(part.copy() for part in (parent.state if parent else plan.blank)))
        for number, (name, span) in enumerate(zip(self.variables, spans, strict=True)):
            if not parent or span != parent.spans[number]:
                pieces, start = self.boxes.space.pieces(name, span), plan.starts[number]
                first, stop = (pieces & -pieces).bit_length() - 1, pieces.bit_length()
                state.ends[2 * number : 2 * number + 2] = start + first, start + stop
                if pieces.bit_count() < stop - first:
                    state.unary[[start + piece for piece in range(first, stop) if not pieces >> piece & 1]] = DEAD
        effort = (NODE_SWEEPS, NODE_PATIENCE) if parent else (ROOT_SWEEPS, ROOT_PATIENCE)
        bound, _, count = plan.loops.descend(state, (self.need, *effort, plan.limit))
        return None if count == OVERFLOW else Dual(spans, state._replace(active=state.active[:count]), bound)

    def step(self, index: int, dual: Dual) -> MissedGoal:
        numbers = dual.state.given.tolist()
        parts = (numbers[start:end] for start, end in pairwise(self.plan.factor_runs))
        return MissedGoal(
            index, self.plan.shift, {factor: part for factor, part in enumerate(parts) if any(part) or not factor}
        )

    def best(self, dual: Dual) -> Choice:
        return dict(zip(self.variables, (dual.state.choice - self.plan.offsets).tolist(), strict=True))

    def survey(self, dual: Dual, choice: Choice) -> Survey:
        total, gains, votes = self.plan.loops.survey(dual.state._replace(choice=self._chosen(choice)), self.plan.limit)
        return Survey((total - self.need) * self.scale, gains, votes)

    def pieces_of(self, name: str) -> slice:
        number = self._numbers[name]
        return slice(self.plan.starts[number], self.plan.starts[number + 1])

    def split(self, dual: Dual, votes: np.ndarray) -> Split | None:
        """The variable with the most votes, at their median."""
        number = int(np.add.reduceat(votes, self.plan.offsets).argmax())
        start, stop = dual.state.ends[2 * number : 2 * number + 2].tolist()
        running = np.cumsum(votes[start:stop])
        return (
            self._after(number, start + int(running.searchsorted((running[-1] + 1) // 2))) if running[-1] > 0 else None
        )

    def split_towards_best(self, dual: Dual, choice: Choice) -> Split | None:
        """Part the variable in which this choice loses most from the piece that the goal would have."""
        chosen, best, unary = self._chosen(choice), dual.state.choice, dual.state.unary
        losses = unary[best] - np.maximum(unary[chosen], ALIVE)
        number = int(losses.argmax())
        return self._after(number, int(chosen[number] + best[number] - 1) // 2) if losses[number] > 0 else None

    def _chosen(self, choice: Choice) -> np.ndarray:
        return self.plan.offsets + [choice[name] for name in self.variables]

    def _after(self, number: int, piece: int) -> Split:
        name, space = self.variables[number], self.boxes.space
        return Split(name, space.cuts[space.feature(name)][piece - self.plan.starts[number]])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.variables)}
