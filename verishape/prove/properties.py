"""Deciding a claim on every input of a region: `class`, `score`, `monotone` or `invariant`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from verishape.checker.certificates import Certificate
from verishape.checker.proofs import MissedGoal, Rejected, check_proof
from verishape.claims.queries import Query
from verishape.claims.translator import Translator
from verishape.errors import InternalError
from verishape.geometry import Point
from verishape.model import Rows
from verishape.numeric.short import to_digits
from verishape.prove import counterexamples
from verishape.prove.effort import Effort
from verishape.prove.findings import Finding
from verishape.prove.outcomes import Closed, Found, Open
from verishape.prove.presolve import falsified_at_once
from verishape.prove.regions import open_regions
from verishape.prove.solving import solve, solve_for_certain
from verishape.result import Verdict
from verishape.spec.kinds import UniversalClaim
from verishape.spec.replay import speaks_of

MARGIN_TRIES, MARGIN_STEPS = 6, 40
PRESENTING_SECONDS, WITNESS_SECONDS = 1.0, 0.2  # for a failing region or a witness, even if the budget is spent
CHECKED_AT_ONCE = 20_000  # steps and multipliers: a proof this small is re-checked before it is reported


def decide(
    translator: Translator, claim: UniversalClaim, effort: Effort, data: Rows | None, *, margins: bool
) -> Finding:
    queries, outcome = _searched(translator, claim, effort)
    if isinstance(outcome, Found):
        example = counterexamples.present(translator.bound, claim, outcome, effort.lasting(PRESENTING_SECONDS), data)
        return Finding(Verdict.REFUTED, "counterexample", {"counterexample": example})
    if isinstance(outcome, Open):
        return Finding.unknown(outcome.reason, open_regions=open_regions(translator.space, outcome.cells))
    subjects = translator.subjects(claim)
    subject = solve(subjects, effort.lasting(WITNESS_SECONDS))
    if isinstance(subject, Open):
        return Finding.unknown(f"nothing breaks it, but no input of its region was found either: {subject.reason}")
    if not isinstance(subject, Found):
        what = "pair of inputs" if claim.varied else "input"
        return _closed(Verdict.VACUOUS, subjects, subject, (), {"reason": f"no {what} meets its conditions"})
    witness = subject.query.points(subject.cell)
    if not speaks_of(translator.bound, claim, witness):
        raise InternalError(f"the witness for {claim.id} is not in its region: {list(witness)}")
    details: dict[str, object] = {}
    if margins and claim.HAS_MARGIN and len(translator.model.classes) == 2 and queries:
        details["margin"] = 0.0
        if wider := _widest_margin(
            translator, claim, effort, witness, allow_solver=any(part.by_solver for part in outcome)
        ):
            details["margin"], queries, outcome = wider
    return _closed(Verdict.PROVED, queries, outcome, witness, details)


def _searched(
    translator: Translator, claim: UniversalClaim, effort: Effort
) -> tuple[list[Query], Found | list[Closed] | Open]:
    if effort.engine == "auto" and (found := falsified_at_once(translator, claim, effort.windows)):
        return [], found
    return solve_for_certain(partial(translator.violations, claim), effort)


def confirm(queries: Sequence[Query], closed: Sequence[Closed]) -> None:
    """Guards against a fault in the search, wherever that is cheap."""
    for query, part in zip(queries, closed, strict=True):
        size = len(part.proof) + sum(len(step.multipliers) * 10 for step in part.proof if isinstance(step, MissedGoal))
        if part.complete and not part.by_solver and size <= CHECKED_AT_ONCE:
            try:
                check_proof(query, part.proof)
            except Rejected as error:
                raise InternalError(f"the checker rejects the prover's own proof: {error}.") from None


def _closed(
    verdict: Verdict, queries: list[Query], closed: list[Closed], witness: tuple[Point, ...], details: dict[str, object]
) -> Finding:
    confirm(queries, closed)
    finding = Finding(verdict, "solver" if any(part.by_solver for part in closed) else "certificate", details)
    if all(part.complete for part in closed):
        finding.certificate = Certificate.of(witness=witness, proofs=tuple(part.proof for part in closed))
    return finding


def _widest_margin(
    translator: Translator, claim: UniversalClaim, effort: Effort, witness: tuple[Point, ...], *, allow_solver: bool
) -> tuple[float, list[Query], list[Closed]] | None:
    """The largest margin that a little more work proves. A proof of any margin is also one of the claim."""
    model = translator.model

    def distance(points: tuple[Point, ...]) -> float:
        return min(abs(float(model.decision_function(list(points))[-1]) - model.cutoff) - model.rounding, 1e300)

    best, proved, ceiling = None, 0.0, distance(witness)
    margin, steps = ceiling, MARGIN_STEPS + min(effort.spent // MARGIN_TRIES, 4 * MARGIN_STEPS)
    for attempt in range(MARGIN_TRIES):
        margin = to_digits(margin, 2, "down")
        if margin <= proved * 1.2:
            break
        queries = translator.violations(claim, margin=margin)
        outcome = solve(queries, replace(effort, steps=steps))
        if isinstance(outcome, list) and (allow_solver or not any(part.by_solver for part in outcome)):
            best, proved = (margin, queries, outcome), margin
        else:
            ceiling = min(
                margin, distance(outcome.query.points(outcome.cell)) if isinstance(outcome, Found) else math.inf
            )
        exact = isinstance(outcome, Found) and attempt < MARGIN_TRIES // 2 and model.is_stepwise
        margin = ceiling if exact else (proved + ceiling) / 2 if best else ceiling * 0.75 / 2**attempt
    return best
