"""A goal on boxes alone: its bound over a cell, the pieces that come nearest to meeting it, and where to split."""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from verishape.check.goals import Goal
from verishape.check.proofs import MissedGoal, Split
from verishape.check.spans import Cell, Span
from verishape.check.sums import FactorSum
from verishape.prove.boxes.descent import ALIVE, DEAD, OVERFLOW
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
        self.loops = Loops(layout)
        self.factor_groups = [layout.slot_groups[slot] for slot in layout.factor_slots]
        # No sum of multipliers, of which there is one for each slot, may come near ALIVE.
        self.limit = 2**57 // (len(layout.slot_variable) + 1)
        without_slots = (index for index in range(len(boxes.factors)) if not boxes.groups(index))
        self.constant = sum(layout.option_value[layout.factor_options[index]] for index in without_slots)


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
    ends: np.ndarray  # for each variable, its first piece and the one after its last
    unary: np.ndarray
    given: np.ndarray
    active: np.ndarray  # the factors that still depend on several variables
    best: np.ndarray
    bound: int
    sweeps: int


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
        return 1.0 if self.goal.counts_falls else max(float(self.boxes.unit * 2**self.plan.shift), 1e-300)

    def tightened(self, cell: Cell, parent: Dual | None) -> Dual | None:
        """None if the integers would overflow."""
        plan, spans = self.plan, tuple(cell[name] for name in self.variables)
        if parent and parent.spans == spans:
            return parent
        if parent:
            ends, unary, given, active = (
                part.copy() for part in (parent.ends, parent.unary, parent.given, parent.active)
            )
        else:
            ends, unary = np.zeros(2 * len(spans), np.int64), np.zeros(plan.starts[-1], np.int64)
            given, active = (
                np.zeros(plan.factor_groups[-1], np.int64),
                np.arange(len(self.boxes.factors), dtype=np.int64),
            )
        for number, (name, span) in enumerate(zip(self.variables, spans, strict=True)):
            if not parent or span != parent.spans[number]:
                pieces, start = self.boxes.space.pieces(name, span), plan.starts[number]
                first, stop = (pieces & -pieces).bit_length() - 1, pieces.bit_length()
                ends[2 * number : 2 * number + 2] = start + first, start + stop
                if pieces.bit_count() < stop - first:
                    unary[[start + piece for piece in range(first, stop) if not pieces >> piece & 1]] = DEAD
        best = np.zeros(len(spans), np.int64)
        effort = (NODE_SWEEPS, NODE_PATIENCE) if parent else (ROOT_SWEEPS, ROOT_PATIENCE)
        bound, sweeps, count = plan.loops.descend((ends, unary, given, active, best), (self.need, *effort, plan.limit))
        return None if count == OVERFLOW else Dual(spans, ends, unary, given, active[:count], best, bound, sweeps)

    def step(self, index: int, dual: Dual) -> MissedGoal:
        numbers, starts = dual.given.tolist(), self.plan.factor_groups
        by_factor = {factor: numbers[starts[factor] : starts[factor + 1]] for factor in range(len(starts) - 1)}
        return MissedGoal(
            index,
            self.plan.shift,
            {factor: part for factor, part in by_factor.items() if any(part)} or {0: by_factor[0]},
        )

    def best(self, dual: Dual) -> Choice:
        return dict(zip(self.variables, (dual.best - self.plan.starts[:-1]).tolist(), strict=True))

    def survey(self, dual: Dual, choice: Choice) -> Survey:
        chosen = np.array(
            [choice[name] + start for name, start in zip(self.variables, self.plan.starts, strict=False)], np.int64
        )
        state = (dual.ends, dual.unary, dual.given, dual.active, chosen)
        total, gains, votes = self.plan.loops.survey(state, self.plan.limit)
        return Survey((total - self.need) * self.scale, gains, votes)

    def pieces_of(self, name: str) -> slice:
        number = self._numbers[name]
        return slice(self.plan.starts[number], self.plan.starts[number + 1])

    def split(self, dual: Dual, votes: np.ndarray) -> Split | None:
        """The variable with the most votes, at their median."""
        if not len(dual.active):
            return None
        number = int(np.add.reduceat(votes, self.plan.starts[:-1]).argmax())
        start, stop = dual.ends[2 * number : 2 * number + 2].tolist()
        running = np.cumsum(votes[start:stop])
        if not running[-1]:
            return None
        return self._after(number, start + int(np.searchsorted(running, (running[-1] + 1) // 2)))

    def split_towards_best(self, dual: Dual, choice: Choice) -> Split | None:
        """Part the variable in which this choice loses most from the piece that the goal would have."""
        chosen = np.array([choice[name] for name in self.variables]) + self.plan.starts[:-1]
        losses = dual.unary[dual.best] - np.maximum(dual.unary[chosen], ALIVE)
        number = int(losses.argmax())
        return self._after(number, int(chosen[number] + dual.best[number] - 1) // 2) if losses[number] > 0 else None

    def _after(self, number: int, piece: int) -> Split:
        name, space = self.variables[number], self.boxes.space
        return Split(name, space.cuts[space.feature(name)][piece - self.plan.starts[number]])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.variables)}
