"""Deciding a query with a solver: each point that it offers is an answer, or teaches it why not."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from verishape.checker.proofs import BySolver
from verishape.claims.goals import Goal
from verishape.claims.intervals import truth_over
from verishape.claims.queries import Query
from verishape.geometry import Cell
from verishape.numeric.doubles import LARGEST, double_above, double_below
from verishape.prove import branching
from verishape.prove.effort import Effort, Steps
from verishape.prove.outcomes import OUT_OF_TIME, Closed, Found, Open, Outcome
from verishape.prove.smt.encoding import Encoding, joined, numeral
from verishape.prove.smt.session import Reply, Session

FIRST_DEPTH, MORE_DEPTH = 14, 6
SPLITS_AT_ONCE = 4
ROUND_STEPS = 20  # what a round counts as, in cells of the search
PINNED_BITS = (1, 4, 16, 53)
MISSES_BEFORE_GIVING_UP = 200


@dataclass(eq=False)
class _Part:
    """A cell in one goal's own variables, in the tree that refines them."""

    cell: Cell
    depth: int = 0
    halves: list["_Part"] = field(default_factory=list)
    variable: str = ""
    met: bool | None = None  # throughout, or nowhere


class Refinement:
    def __init__(self, query: Query, effort: Effort, *, standard: bool = False) -> None:
        self.query, self.windows, self._effort, self._solver = query, effort.windows, effort, effort.solver
        self.encoding = Encoding(query, standard=standard or effort.solver != "z3")
        self._trees = {goal: _Part(self.encoding.root) for goal in query.goals if not goal.is_rational}
        self._met: dict[Goal, list[str]] = {goal: [] for goal in self._trees}
        self._limit, self._shallow, self._postponed = FIRST_DEPTH, self.encoding.flag(), False
        self._sent = self._misses = 0

    def steps(self) -> Steps[Outcome]:
        """Yields after each round. Cells past the depth limit are put off under a flag, until nothing else is left."""
        with self._effort.clock.paused():
            self._session = Session(self._solver)
        for goal, tree in self._trees.items():
            self._judge(goal, tree)
        rounds, next_inner = 0, 0
        while self._misses < MISSES_BEFORE_GIVING_UP:
            rounds += 1
            if rounds >= next_inner and self._trees and all(self._met.values()):
                next_inner = rounds + 1 + rounds // 4
                if answer := self._look_inside():
                    return Found(self.query, answer)
            reply = self._check([self._shallow] if self._postponed else [])
            if reply.status == "unsat" and not self._postponed:
                return Closed([BySolver()])
            if reply.status == "unsat":
                self._limit, self._shallow, self._postponed = self._limit + MORE_DEPTH, self.encoding.flag(), False
            elif reply.status != "sat":
                late = self._effort.seconds_left < 0.05
                return Open(OUT_OF_TIME if late else f"{self._solver} could not decide it", (self.query.root,))
            elif answer := self._answer_near(reply):
                return Found(self.query, answer)
            elif not self._refine_goals(reply):
                if self._misses.bit_count() <= 1 and (answer := self._pin_to_doubles(reply)):
                    return Found(self.query, answer)
                self._refine_numbers(reply.values)
            yield ROUND_STEPS
        return Open("its region holds real numbers, but none was found among the doubles", (self.query.root,))

    def _check(self, assumed: list[str]) -> Reply:
        text, self._sent = "\n".join(self.encoding.commands[self._sent :]), len(self.encoding.commands)
        return self._session.check(text, assumed, self.encoding.sorts, self._effort.seconds_left)

    def _look_inside(self) -> Cell | None:
        """The solver's points hug the cells that are ruled out, so ask it for one where every goal is plainly met."""
        inner = self.encoding.flag()
        self.encoding.require(f"(=> {inner} {joined('and', (joined('or', cells) for cells in self._met.values()))})")
        reply = self._check([inner])
        self.encoding.require(f"(not {inner})")
        return self._answer_near(reply) if reply.status == "sat" else None

    def _answer_near(self, reply: Reply) -> Cell | None:
        """The centre of the solver's cell, its own point, or that point once its numbers have been made doubles."""
        query, encoding = self.query, self.encoding
        spans = encoding.cell_of(reply.values)
        cell = query.narrowed({name: spans[name] for name in query.root})
        if cell and query.answered_by(centre := self.windows.centre(query, cell)):
            return centre
        for up in (False, True):
            if query.answered_by(point := self._point(reply.values, up)):
                return point
        return None

    def _point(self, values: Mapping[str, Fraction], up: bool = False) -> Cell:
        cell, point = self.encoding.cell_of(values), {}
        for variable in self.query.free:
            value, span = self.encoding.value_of(variable, values), cell[variable]
            if value is None or not span.has_values:
                point[variable] = self.windows.middle(variable, span)
            else:
                point[variable] = span.only(
                    min(max(double_above(value) if up else double_below(value), span.low), span.high)
                )
        return point

    def _refine_goals(self, reply: Reply) -> bool:
        """Split the cells around the solver's point, for each goal that is missed there."""
        cell, point, refined = self.encoding.cell_of(reply.values), self._point(reply.values), False
        whole = self.query.completed(point)
        for goal, part in self._trees.items():
            while part.halves:
                part = part.halves[cell[part.variable].meet(part.halves[0].cell[part.variable]).is_empty]
            if part.met is None and (not (whole and goal.met_at(whole)) or not self._met[goal]):
                refined |= self._split(goal, part, SPLITS_AT_ONCE)
        return refined

    def _split(self, goal: Goal, part: _Part, levels: int) -> bool:
        if part.depth >= self._limit:
            self.encoding.require(f"(=> {self._shallow} (not {self.encoding.inside(part.cell)}))")
            self._postponed = True
            return True
        if (split := branching.for_goal(self.windows, goal, part.cell)) is None:
            return False
        self.encoding.at_most(split.variable, split.at)
        part.variable = split.variable
        part.halves = [
            _Part(part.cell | {split.variable: half}, part.depth + 1)
            for half in part.cell[split.variable].split(split.at)
        ]
        for half in part.halves:
            if self._judge(goal, half) is None and levels > 1:
                self._split(goal, half, levels - 1)
        return True

    def _judge(self, goal: Goal, part: _Part) -> bool | None:
        cell = self.query.narrowed(part.cell)
        if cell is None or goal.missed_in(cell) or self._outside(cell):
            part.met = False
            self.encoding.require(f"(not {self.encoding.inside(part.cell)})")
        elif goal.met_throughout(cell) or goal.is_constant_in(cell):
            part.met = True
            self._met[goal].append(self.encoding.inside(part.cell))
        return part.met

    def _outside(self, cell: Cell) -> bool:
        return any(truth_over(fact.predicate, self.query.space, cell) is False for fact in self.query.facts)

    def _pin_to_doubles(self, reply: Reply) -> Cell | None:
        """Fix the numbers in turn at values with few bits, so that an equation may leave a double for the last."""
        pins: list[str] = []
        for variable in (variable for variable in self.query.free if variable in self.encoding.numbers):
            value = self.encoding.value_of(variable, reply.values) or Fraction(0)
            fraction, exponent = math.frexp(min(max(double_below(value), -LARGEST / 4), LARGEST / 4))
            for near in dict.fromkeys(
                math.ldexp(way(fraction * 2**bits), exponent - bits)
                for bits in PINNED_BITS
                for way in (math.floor, math.ceil)
            ):
                pin = self.encoding.flag()
                self.encoding.require(f"(=> {pin} (= {self.encoding.numbers[variable]} {numeral(near)}))")
                if (trial := self._check([*pins, pin])).status == "sat":
                    pins, reply = [*pins, pin], trial
                    break
            if answer := self._answer_near(reply):
                return answer
        return None

    def _refine_numbers(self, values: Mapping[str, Fraction]) -> None:
        """The point fails only for not being made of doubles: rule out the stretches between doubles where it lies."""
        self._misses += 1
        for variable in self.query.free:
            value = self.encoding.value_of(variable, values)
            if value is not None and abs(value) > LARGEST:
                self.encoding.confine_to_doubles(variable)
            elif value is not None and (below := double_below(value)) != value:
                self.encoding.at_most(variable, below)
