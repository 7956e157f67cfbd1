"""A property's queries for other solvers: as standard SMT-LIB, and put to cvc5."""

from dataclasses import replace
from typing import Literal

from verishape.claims.queries import Query
from verishape.errors import InternalError
from verishape.prove import clock
from verishape.prove.outcomes import Closed, Found, Open
from verishape.prove.search import run_for
from verishape.prove.smt.refinement import Refinement
from verishape.prove.solving import Effort, solve


def smtlib(query: Query, effort: Effort) -> str:
    """Kernels are not arithmetic that a solver knows, so Z3 first gathers the lemmas that stand for them."""
    refinement = Refinement(query, effort.picker, effort.deadline, solver="z3", standard=True)
    remark = "unsat means that there is no such violation"
    if any(smooth for goal in query.goals for smooth in goal.smooth):
        steps, outcome = refinement.steps(), None
        while outcome is None and clock.now() < effort.deadline:
            outcome = run_for(steps, 1)
        remark += "; the kernels appear as cells in which their bounds rule one out"
        remark += "" if isinstance(outcome, Closed) else ", and those do not suffice"
    return "\n".join([f"; {remark}", *refinement.encoding.commands, "(check-sat)", ""])


def second_opinion(queries: list[Query], effort: Effort) -> Literal["agrees", "undecided"]:
    """On queries that were found to have no answer."""
    outcome = solve(queries, replace(effort, engine="smt", solver="cvc5"))
    if isinstance(outcome, Found):
        raise InternalError(f"cvc5 refutes what was proved, with {list(outcome.query.points(outcome.cell))}.")
    return "undecided" if isinstance(outcome, Open) else "agrees"
