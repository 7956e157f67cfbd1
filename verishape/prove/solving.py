"""Deciding several queries in turn, each with the engines that suit it."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Literal

from verishape.claims.queries import Query
from verishape.errors import InternalError
from verishape.expressions.predicates import Compare, walk
from verishape.prove import clock
from verishape.prove.outcomes import OUT_OF_TIME, Closed, Found, Open, Outcome
from verishape.prove.picks import Picker
from verishape.prove.search import Search, run_for
from verishape.prove.smt.refinement import Refinement
from verishape.prove.smt.session import SolverName

Engine = Literal["auto", "smt"]
TURN = 32  # steps. Turns are counted, not timed, so that the same query always gets the same answer.
FEW_FACTORS, SOME_FACTORS, PLAIN_STEPS = 6, 28, 400
FALL_STEPS = 5000
HEAD_START = 300  # steps of the search, before a solver that may do better joins in
ROUND_STEPS = 20  # what a round of the solver counts as
SEARCH_SHARE = 0.6  # of the time, before the solver gets its chance at any other query


@dataclass
class Effort:
    """How queries are to be decided, and with how much time."""

    picker: Picker
    deadline: float
    engine: Engine = "auto"
    solver: SolverName = "z3"
    keep: bool = False  # whether proofs must come with their multipliers
    steps: float = math.inf  # what is left of a limit on work
    spent: int = 0
    start: float = field(default_factory=clock.now)

    @property
    def exhausted(self) -> bool:
        return self.steps <= 0 or clock.now() >= self.deadline


def solve(queries: Sequence[Query], effort: Effort) -> Found | list[Closed] | Open:
    """An answer to any one of the queries, or a proof for each."""
    attempts = {index: _Attempt(query, effort) for index, query in enumerate(queries)}
    outcomes: dict[int, Closed | Open] = {}
    while attempts and not effort.exhausted:
        for index, attempt in list(attempts.items()):
            outcome = attempt.take_turn()
            if isinstance(outcome, Found):
                if not outcome.query.answered_by(outcome.cell):
                    raise InternalError("the prover found a point that does not answer its query.")
                return outcome
            if outcome is not None:
                outcomes[index] = outcome
                del attempts[index]
    outcomes |= {index: attempt.left_open() for index, attempt in attempts.items()}
    ordered = [outcomes[index] for index in range(len(queries))]
    if left := [outcome for outcome in ordered if isinstance(outcome, Open)]:
        return Open(left[0].reason, tuple(cell for outcome in left for cell in outcome.cells))
    return [outcome for outcome in ordered if isinstance(outcome, Closed)]


class _Attempt:
    def __init__(self, query: Query, effort: Effort) -> None:
        self._query, self._effort = query, effort
        self._search: Search | None = None
        self._steps = self._solver_steps(query) if effort.engine == "smt" else self._mixed_steps()

    def take_turn(self) -> Outcome | None:
        for _ in range(TURN):
            if self._effort.exhausted:
                break
            self._effort.steps -= 1
            self._effort.spent += 1
            if outcome := run_for(self._steps, 1):
                return outcome
        return None

    def left_open(self) -> Open:
        return Open(OUT_OF_TIME, self._search.root.open_cells() if self._search else (self._query.root,))

    def _mixed_steps(self) -> Generator[None, None, Outcome]:
        """The search, which leaves a certificate, with the solver beside it if it seems to be making no headway."""
        query, effort = self._query, self._effort
        search, solver = self._search_steps(), self._solver_steps(query)
        smooths = [smooth for goal in query.goals for smooth in goal.smooth if smooth]
        arithmetic = any(isinstance(part, Compare) for fact in query.facts for part in walk(fact))
        may_help = bool(query.facts) or any(smooth.arguments for smooth in smooths)
        late = effort.start + SEARCH_SHARE * (effort.deadline - effort.start)
        # The solver's edge is that it can split along the argument of a tanh.
        count, pace = 0, 2 if any(smooth.arguments for smooth in smooths) else 25 * ROUND_STEPS
        while not (outcome := run_for(search, 1)):
            count += 1
            early = arithmetic and smooths and count > HEAD_START and count % pace == 0
            if may_help and (early or clock.now() > late):
                if isinstance(other := run_for(solver, 1), Found | Closed):
                    return other
                may_help = other is None
            yield
        return outcome

    def _search_steps(self) -> Generator[None, None, Outcome]:
        query = self._query
        start = partial(Search, picker=self._effort.picker, oracle=self._ask_solver, keep=self._effort.keep)
        # A few dozen boxes are mostly decided by plain bounds, sooner than their multipliers could be found.
        if any(FEW_FACTORS < len(goal.boxes.factors) <= SOME_FACTORS for goal in query.goals if not any(goal.smooth)):
            self._search = start(query, few=SOME_FACTORS)
            if outcome := (yield from _at_most(self._search.steps(), PLAIN_STEPS)):
                return outcome
        # If a score never falls, then no decision does, and that is far easier to show.
        falls = tuple(takewhile(lambda goal: goal.plus and goal.minus and not any(goal.smooth), query.goals))
        if 0 < len(falls) < len(query.goals):
            steps = start(replace(query, goals=falls), few=FEW_FACTORS).steps()
            if isinstance(outcome := (yield from _at_most(steps, FALL_STEPS)), Closed):
                return outcome
        self._search = start(query, few=FEW_FACTORS)
        return (yield from self._search.steps())

    def _solver_steps(self, query: Query) -> Generator[None, None, Outcome]:
        effort = self._effort
        rounds = Refinement(
            query, effort.picker, effort.deadline, solver=effort.solver, standard=effort.solver != "z3"
        ).steps()
        while not (outcome := run_for(rounds, 1)):
            effort.steps -= ROUND_STEPS
            yield
        return outcome

    def _ask_solver(self, query: Query) -> Outcome:
        steps = self._solver_steps(query)
        while not (outcome := run_for(steps, 1)):
            if clock.now() >= self._effort.deadline:
                return Open(OUT_OF_TIME, (query.root,))
        return outcome


def _at_most(steps: Generator[None, None, Outcome], count: int) -> Generator[None, None, Outcome | None]:
    for _ in range(count):
        if outcome := run_for(steps, 1):
            return outcome
        yield
    return None
