"""A property's queries for other solvers: as standard SMT-LIB, and put to cvc5."""

from dataclasses import replace
from typing import Literal

from verishape.claims.queries import Query
from verishape.errors import InternalError
from verishape.prove.effort import Effort
from verishape.prove.outcomes import Closed, Found, Open, Outcome
from verishape.prove.smt.refinement import Refinement
from verishape.prove.solving import solve


def smtlib(query: Query, effort: Effort) -> str:
    """Kernels and probabilities are no arithmetic that a solver knows, so Z3 first gathers lemmas to stand for them."""
    refinement = Refinement(query, effort, standard=True)
    remark = "unsat means that there is no such violation"
    if not all(goal.is_rational for goal in query.goals):
        remark += "; kernels and probabilities appear as cells in which their bounds rule one out"
        remark += "" if isinstance(_outcome(refinement, effort), Closed) else ", and those do not suffice"
    return "\n".join([f"; {remark}", *refinement.encoding.commands, "(check-sat)", ""])


def second_opinion(queries: list[Query], effort: Effort) -> Literal["agrees", "undecided"]:
    """On queries that were found to have no answer."""
    outcome = solve(queries, replace(effort, engine="smt", solver="cvc5"))
    if isinstance(outcome, Found):
        raise InternalError(f"cvc5 refutes what was proved, with {list(outcome.query.points(outcome.cell))}.")
    return "undecided" if isinstance(outcome, Open) else "agrees"


def _outcome(refinement: Refinement, effort: Effort) -> Outcome | None:
    steps = refinement.steps()
    try:
        while not effort.exhausted:
            next(steps)
    except StopIteration as stop:
        return stop.value
    return None
