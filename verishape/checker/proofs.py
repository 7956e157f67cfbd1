"""A proof that a query has no answer, and the rules that check it.

A proof is a list of steps that works through a stack of cells, starting from the query's root.
"""

import re
from fractions import Fraction
from typing import Annotated

import msgspec

from verishape.claims.goals import SumGoal
from verishape.claims.intervals import truth_over
from verishape.claims.linearization import Linearization
from verishape.claims.queries import Query
from verishape.frozen import Frozen
from verishape.geometry import Cell

_WHOLE_NUMBER = re.compile(r"-?[0-9a-f]{1,100000}")


class Rejected(Exception):
    """The evidence does not show what is recorded."""


class NoEvidence(Rejected):
    """The folder holds nothing by which to tell whether the verdict is right."""


class _Step(Frozen, frozen=True, tag_field="rule"):
    pass


class Split(_Step, frozen=True, tag="split"):
    """Replace the cell by the part where the variable is at most `at`, which comes first, and the rest."""

    variable: str
    at: float


class Empty(_Step, frozen=True, tag="empty"):
    """The cell holds no point."""


class FalseFact(_Step, frozen=True, tag="fact"):
    """This fact of the query holds nowhere in the cell."""

    fact: int


class MissedGoal(_Step, frozen=True, tag="goal"):
    """This goal of the query is met nowhere in the cell."""

    goal: int
    shift: Annotated[int, msgspec.Meta(ge=-64, le=4200)] = 0
    multipliers: dict[int, list[int]] = {}  # noqa: RUF012 (msgspec copies it)


class Contradiction(_Step, frozen=True, tag="farkas"):
    """The cell's linear constraints, each times its factor, add up to one that holds nowhere in it."""

    factors: dict[str, str]  # by the constraint's name: a whole number, in hexadecimal as it may be very long


class BySolver(_Step, frozen=True, tag="solver"):
    """Z3 says that the cell holds no answer. Nothing here can confirm that."""


Step = Split | Empty | FalseFact | MissedGoal | Contradiction | BySolver
Proof = list[Step]


def check_proof(query: Query, proof: Proof) -> None:
    cells: list[Cell | None] = [query.root]
    for number, step in enumerate(proof, 1):
        if not cells:
            raise Rejected(f"step {number} comes after the end of the proof")
        cell = cells.pop()
        cell = cell and query.narrowed(cell)
        if isinstance(step, Split):
            if step.variable not in query.root:
                raise Rejected(f"step {number} splits {step.variable!r}, which is no variable")
            halves = cell[step.variable].split(step.at)[::-1] if cell else (None, None)
            cells += [cell | {step.variable: half} if cell and half else None for half in halves]
        elif isinstance(step, BySolver):
            raise NoEvidence("the proof rests on Z3, so it cannot be checked without a solver")
        elif cell is not None and not _closes(step, query, cell):
            raise Rejected(f"step {number} does not rule out its cell")
    if cells:
        raise Rejected("the proof leaves a branch open")


def _closes(step: Step, query: Query, cell: Cell) -> bool:
    match step:
        case FalseFact(index) if 0 <= index < len(query.facts):
            return truth_over(query.facts[index].predicate, query.space, cell) is False
        case MissedGoal(index) if 0 <= index < len(query.goals):
            return _misses(step, query, cell)
        case Contradiction(factors) if all(map(_WHOLE_NUMBER.fullmatch, factors.values())):
            numbers = {name: Fraction(int(text, 16)) for name, text in factors.items()}
            return Linearization(query, cell).is_contradicted_by(numbers)
    return False


def _misses(step: MissedGoal, query: Query, cell: Cell) -> bool:
    goal = query.goals[step.goal]
    if not step.multipliers:
        return goal.missed_in(cell)
    if not (isinstance(goal, SumGoal) and goal.is_rational):
        return False
    for index, numbers in step.multipliers.items():
        if not 0 <= index < len(goal.boxes.factors) or len(numbers) != len(goal.boxes.runs(index)):
            return False
    most, linear = goal.boxes.upper_bound(cell, step.multipliers, step.shift), goal.linear.bounds(cell)[1]
    return most is None or not (isinstance(linear, float) or goal.met_by(goal.constant + most + linear))
