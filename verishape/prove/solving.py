"""Deciding several queries in turn, each with the engines that suit it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile

from verishape.claims.goals import Goal, SumGoal
from verishape.claims.quantities import TooLarge
from verishape.claims.queries import Query
from verishape.claims.sums import FactorSum
from verishape.errors import InternalError
from verishape.prove.effort import Effort, Steps, at_most
from verishape.prove.outcomes import OUT_OF_TIME, ROUNDING_REASON, Closed, Found, Open, Outcome
from verishape.prove.search import Search
from verishape.prove.smt.refinement import Refinement

TURN = 32  # steps. Turns are counted, not timed, so that the same query always gets the same answer.
FEW_FACTORS = 6  # a goal with no more needs no multipliers
PLAIN_STEPS = {28: 400, 128: 16}  # for goals of up to so many factors, the steps that plain bounds get first
OPTIONS_OF_A_BOX = 8  # so many of a tree's options cost plain bounds about as much as one box
FALL_STEPS = 20_000  # for showing that the score never falls, before the whole query is tried
FALL_STEPS_WITH_ARITHMETIC = 150  # a formula can be split for ever, and each step is slow
HEAD_START = 300  # steps of the search, before a solver that may do better joins in
CERTIFYING_STEPS = 3000  # that the search still gets to find a certificate, once the solver has ruled a query out
FIRST_SHARE, SEARCH_SHARE = 0.15, 0.6  # of the time: for the solver's first try, and before its last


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
    outcomes |= {index: attempt.outcome_so_far() for index, attempt in attempts.items()}
    ordered = [outcomes[index] for index in range(len(queries))]
    if left := [outcome for outcome in ordered if isinstance(outcome, Open)]:
        return Open(left[0].reason, tuple(cell for outcome in left for cell in outcome.cells))
    return [outcome for outcome in ordered if isinstance(outcome, Closed)]


def solve_for_certain(
    queries_for: Callable[..., list[Query]], effort: Effort
) -> tuple[list[Query], Found | list[Closed] | Open]:
    """The queries for possible violations, and their proofs or else an answer to one for `certain=True`."""
    outcome = solve(queries := queries_for(), effort)
    if not isinstance(outcome, Found):
        return queries, outcome
    point = outcome.cell
    certain = queries_for(certain=True)
    found = next((Found(query, point) for query in certain if query.answered_by(point)), None) or solve(certain, effort)
    if isinstance(found, Found):
        return queries, found
    return queries, Open(
        found.reason if isinstance(found, Open) else ROUNDING_REASON, tuple(query.root for query in queries)
    )


class _Attempt:
    def __init__(self, query: Query, effort: Effort) -> None:
        self._query, self._effort = query, effort
        self._search: Search | None = None
        self._by_solver: Closed | None = None
        self._steps = Refinement(query, effort).steps() if effort.engine == "smt" else self._mixed_steps()

    def take_turn(self) -> Outcome | None:
        effort, end = self._effort, self._effort.spent + TURN
        try:
            while effort.spent < end and not effort.exhausted:
                cost = next(self._steps)
                effort.steps, effort.spent = effort.steps - cost, effort.spent + cost
        except StopIteration as stop:
            return stop.value
        except TooLarge as error:
            return Open(str(error), (self._query.root,))
        return None

    def outcome_so_far(self) -> Closed | Open:
        return self._by_solver or Open(
            OUT_OF_TIME, self._search.root.open_cells() if self._search else (self._query.root,)
        )

    def _mixed_steps(self) -> Steps[Outcome]:
        """The search, which leaves a certificate, with the solver beside it if it seems to be making no headway."""
        query, effort, search = self._query, self._effort, self._search_steps()
        late = effort.seconds_left * (1 - SEARCH_SHARE)
        has_arithmetic = _has_arithmetic(query)
        if not (query.facts or has_arithmetic):
            return (yield from search)
        outcome: Outcome | None = yield from at_most(search, HEAD_START)
        if outcome is None and has_arithmetic and not query.smooths:
            brief = replace(effort, deadline=effort.clock.now() + FIRST_SHARE * effort.seconds_left)
            if isinstance(other := (yield from Refinement(query, brief).steps()), Found):
                return other
            if isinstance(other, Closed):
                self._by_solver, outcome = other, (yield from at_most(search, CERTIFYING_STEPS))
                return outcome if isinstance(outcome, Found | Closed) else other
        while outcome is None and effort.seconds_left > late:
            outcome = yield from at_most(search, 1)
        if isinstance(outcome, Found | Closed):
            return outcome
        last_try = replace(effort, deadline=effort.clock.now() + (0.5 if outcome is None else 1) * effort.seconds_left)
        reply = yield from Refinement(query, last_try).steps()
        return reply if isinstance(reply, Found | Closed) else outcome or (yield from search)

    def _search_steps(self) -> Steps[Outcome]:
        query, effort = self._query, self._effort
        # A few dozen boxes are mostly decided by plain bounds, sooner than the compiled code could be loaded.
        most = max((_size_in_boxes(goal.boxes) for goal in query.sums if goal.is_rational), default=0)
        if most > FEW_FACTORS and (steps := next((PLAIN_STEPS[size] for size in PLAIN_STEPS if most <= size), 0)):
            self._search = Search(query, effort, few=math.inf)
            if outcome := (yield from at_most(self._search.steps(), steps)):
                return outcome
        # If a score never falls, then no decision does, and that is far easier to show.
        falls = tuple(takewhile(_compares_inputs, query.goals))
        if 0 < len(falls) < len(query.goals):
            search = Search(replace(query, goals=falls), effort, few=FEW_FACTORS)
            steps = FALL_STEPS_WITH_ARITHMETIC if _has_arithmetic(query) else FALL_STEPS
            if isinstance(outcome := (yield from at_most(search.steps(), steps)), Closed):
                return outcome
        self._search = Search(query, effort, few=FEW_FACTORS)
        return (yield from self._search.steps())


def _has_arithmetic(query: Query) -> bool:
    return bool(query.quantities) or any(goal.linear for goal in query.sums)


def _compares_inputs(goal: Goal) -> bool:
    return isinstance(goal, SumGoal) and goal.is_rational and bool(goal.counts_changes or (goal.plus and goal.minus))


def _size_in_boxes(boxes: FactorSum) -> int:
    """The size of a sum, counting a tree as several boxes."""
    return max(boxes.count, len(boxes.values) // OPTIONS_OF_A_BOX)
