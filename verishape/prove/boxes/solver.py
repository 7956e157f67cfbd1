"""Deciding a cell for goals on many boxes, by the compiled search in `branch_and_bound`."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from verishape.checker.proofs import Empty, MissedGoal, Split
from verishape.claims.goals import SumGoal
from verishape.claims.queries import Query
from verishape.geometry import Cell
from verishape.prove.boxes import branch_and_bound as search
from verishape.prove.boxes import descent, lone_boxes, state
from verishape.prove.boxes.branch_and_bound import CELLS, CLOSED_BY, DEPTH, Tree
from verishape.prove.boxes.layout import Arrangement, arrangement_of, scaled_up
from verishape.prove.boxes.state import DEAD, OVERFLOW, Scratch, State
from verishape.prove.cell_tree import Nested
from verishape.prove.effort import Effort, Steps

MAX_MULTIPLIERS = 20_000_000
WORK_AT_ONCE = 2_000_000  # entries of the layout times cells, between two looks at the clock
FIRST_ROWS = 16
UNREACHABLE = 2**58


class MultiplierBudget:
    """How many more multipliers one proof may hold. Past that it is found all the same, but not written down."""

    def __init__(self, keep: bool) -> None:
        self._room, self.is_complete = MAX_MULTIPLIERS if keep else 0, True

    def allows(self, count: int) -> bool:
        self._room -= count
        self.is_complete = self.is_complete and self._room >= 0
        return self.is_complete


class BoxSolver:
    """The goals' linear parts count at their most in the cell. Facts are left to the caller."""

    def __init__(
        self, query: Query, goals: Mapping[int, SumGoal], cell: Cell, effort: Effort, budget: MultiplierBudget
    ) -> None:
        self._space, self._cell, self._effort, self._budget = query.space, cell, effort, budget
        self._indices, self._plan = list(goals), arrangement_of([goal.boxes for goal in goals.values()])
        self.variables = [*self._plan.variables, *(name for goal in goals.values() for name in goal.linear.variables)]
        self._state, self._scratch, self._tree = _start(self._plan, query, list(goals.values()), cell)
        self._first_proofs: dict[int, Nested] = {}  # by depth, where the search is in the second half
        self.proof: Nested = MissedGoal(self._indices[0])  # of the cell, or of the last part that was closed
        self.zone = cell

    def steps(self) -> Steps[bool]:
        """True if a `zone` was found in which the goals seem to be met, and False if there is a `proof` instead."""
        with self._effort.clock.paused():
            explore = compiled(self._plan.layout, self._state, self._scratch, self._tree)
        most, batch, status = max(1, WORK_AT_ONCE // self._plan.size), 1, self._tree.status
        while True:
            before, keep = int(status[CELLS]), self._budget.allows(1)
            outcome = explore(self._plan.layout, self._state, self._scratch, self._tree, batch, keep)
            if outcome == search.FOUND and OVERFLOW in self._tree.bounds:
                return True  # with the whole cell as the zone, for plain bounds to take over
            if outcome == search.FOUND:
                pieces = (self._tree.chosen - self._state.starts[:-1]).tolist()
                chosen = zip(self._plan.variables, pieces, strict=True)
                self.zone = self._cell | {
                    name: self._space.piece(name, piece, self._cell[name]) for name, piece in chosen
                }
                return True
            if outcome == search.RULED_OUT or (outcome == search.LEAF and self._record_leaf()):
                return False
            if outcome == search.FULL:
                path, saved = (
                    np.concatenate([rows, np.empty_like(rows)]) for rows in (self._tree.path, self._tree.saved)
                )
                self._tree = self._tree._replace(path=path, saved=saved)
            batch = min(2 * batch, most, 256)
            yield int(status[CELLS]) - before

    def path(self) -> Iterator[tuple[Split, bool, Nested | None]]:
        """Each split down to the zone: whether its upper half came first, and the first half's proof if any."""
        for depth, (_, _, high_first, in_second) in enumerate(self._tree.path[: self._tree.status[DEPTH]].tolist()):
            yield self._split(depth), bool(high_first), self._first_proofs.get(depth, self.proof) if in_second else None

    def _record_leaf(self) -> bool:
        """Whether that completes the proof."""
        goal, depth = int(self._tree.status[CLOSED_BY]), int(self._tree.status[DEPTH]) - 1
        self.proof = Empty() if goal == search.EMPTY else self._step(goal)
        while depth >= 0 and self._tree.path[depth, search.IN_SECOND]:
            halves = self._first_proofs.pop(depth), self.proof
            self.proof = (self._split(depth), *halves[:: -1 if self._tree.path[depth, search.HIGH_FIRST] else 1])
            depth -= 1
        self._first_proofs[depth] = self.proof
        return depth < 0

    def _step(self, goal: int) -> MissedGoal:
        plan = self._plan
        starts = plan.factor_runs[plan.layout.goal_factors[goal] : plan.layout.goal_factors[goal + 1] + 1]
        if not self._budget.allows(starts[-1] - starts[0]):
            return MissedGoal(self._indices[goal])
        numbers = self._state.given.tolist()
        parts = (numbers[start:end] for start, end in pairwise(starts))
        multipliers = {factor: part for factor, part in enumerate(parts) if any(part) or not factor}
        return MissedGoal(self._indices[goal], plan.shifts[goal], multipliers)

    def _split(self, depth: int) -> Split:
        variable, piece = self._tree.path[depth, :2].tolist()
        name = self._plan.variables[variable]
        return Split(name, self._space.cuts(name)[piece - self._plan.starts[variable]])


def _start(plan: Arrangement, query: Query, goals: list[SumGoal], cell: Cell) -> tuple[State, Scratch, Tree]:
    layout, variables, pieces = plan.layout, len(plan.variables), plan.starts[-1]
    runs, factors, sides = len(layout.run_start), len(layout.factor_slots) - 1, int(layout.slot_sides[-1])
    slots = len(layout.slot_variable)
    sizes = [2 * variables, len(goals) * pieces, runs, factors, len(goals), factors, slots]
    flat = np.zeros(sum(sizes), np.int64)
    ends, unary, given, active, counts, option_ends, settled = np.split(flat, np.cumsum(sizes[:-1]))
    unary = unary.reshape(len(goals), pieces)
    active[:], counts[:], option_ends[:] = np.arange(factors), np.diff(layout.goal_factors), layout.factor_options[1:]
    for number, (name, start) in enumerate(zip(plan.variables, plan.starts, strict=False)):
        bits = query.space.pieces(name, cell[name])
        first, stop = (bits & -bits).bit_length() - 1, bits.bit_length()
        ends[2 * number : 2 * number + 2] = start + first, start + stop
        if bits.bit_count() < stop - first:
            unary[:, [start + piece for piece in range(first, stop) if not bits >> piece & 1]] = DEAD

    def zeros(*shape: int) -> np.ndarray:
        return np.zeros(shape, np.int64)

    options = np.arange(len(layout.option_value), dtype=np.int64)
    best = zeros(len(goals), variables)
    at_root = State(np.array(plan.starts), ends, unary, given, active, counts, options, option_ends, settled, best)
    scratch = Scratch(zeros(runs), zeros(runs), zeros(sides), zeros(sides), zeros(slots), zeros(variables, 3))
    is_ordered = query.order and set(query.order) <= set(plan.variables)
    tree = Tree(
        status=np.array([0, 0, search.OPEN]),
        path=zeros(FIRST_ROWS, 4),
        flat=flat,
        saved=np.empty((FIRST_ROWS, len(flat)), np.int64),
        order=np.array([plan.variables.index(name) for name in query.order or ()] if is_ordered else [-1, -1]),
        needs=np.array([_need(*each, cell) for each in zip(goals, plan.shifts, plan.constants, strict=True)]),
        scales=np.array([_scale(*each) for each in zip(goals, plan.shifts, strict=True)]),
        bounds=zeros(len(goals)),
        surpluses=zeros(len(goals)),
        chosen=zeros(variables),
        gains=zeros(len(goals), pieces),
        votes=zeros(len(goals), pieces),
    )
    return at_root, scratch, tree


def _need(goal: SumGoal, shift: int, constant: int, cell: Cell) -> int:
    linear = goal.linear.bounds(cell)[1]
    need = -UNREACHABLE if isinstance(linear, float) else scaled_up(goal.least_units(linear), shift) - constant
    return min(max(need, -UNREACHABLE), UNREACHABLE)


def _scale(goal: SumGoal, shift: int) -> float:
    """It only guides the search, so it is kept far from overflow."""
    unit = goal.boxes.unit * Fraction(2) ** shift
    return max(float(min(unit, Fraction(1e280))), 1e-300)


def compiled(*arguments: Any) -> Callable[..., int]:
    """`explore`, ready for these arguments. Numba keeps the machine code on disk, so only the first use compiles."""
    explore = _dispatcher()
    if not explore.signatures:
        explore(*arguments, 0, False)
    return explore


@cache
def _dispatcher() -> Any:
    import numba
    from numba.extending import register_jitable

    options = {"_nrt": False, "error_model": "numpy"}  # nothing is allocated, so no references need be counted
    for module in (state, lone_boxes, descent, search):
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__ and function is not search.explore:
                register_jitable(forceinline=True, **options)(function)  # a call would copy every array's header
    return numba.njit(cache=True, **options)(search.explore)
