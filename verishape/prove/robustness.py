"""Deciding a `robust` property, row by row."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from verishape.checker.certificates import Certificate
from verishape.claims.counts import robust_reason, robust_verdict, robustness
from verishape.claims.translator import Translator
from verishape.errors import InternalError
from verishape.geometry import Point
from verishape.model import Rows, decode_point
from verishape.prove import counterexamples
from verishape.prove.findings import ROUNDING_REASON, Finding
from verishape.prove.outcomes import OUT_OF_TIME, Closed, Found, Open
from verishape.prove.solving import Effort, solve
from verishape.result.verdicts import Evidence, RowStanding, RowVerdict, Verdict
from verishape.spec import BoundSpec, Claim
from verishape.spec.replay import refutes

STEPS = (50, 1000, 20_000, math.inf)  # for a row in each pass, so that a hard row does not starve the others
RowOutcome = list[Closed] | Point | str  # its proofs, a neighbour of the other class, or why it is undecided


def rows_to_decide(bound: BoundSpec, claim: Claim, data: Rows) -> np.ndarray:
    return np.flatnonzero(bound.meeting(claim.region, data.values) & bound.admitted(data.values))


def decide_rows(translator: Translator, claim: Claim, rows: np.ndarray, effort: Effort) -> list[RowOutcome]:
    model = translator.model
    sides = model.fires(rows).tolist()
    outcomes: list[RowOutcome] = [OUT_OF_TIME] * len(rows)
    for steps in STEPS:
        for index in [index for index, outcome in enumerate(outcomes) if outcome == OUT_OF_TIME]:
            if not effort.exhausted:
                row = decode_point(model.features, rows[index])
                outcomes[index] = _decide_row(translator, claim, row, sides[index], replace(effort, steps=steps))
    return _replayed(translator, rows, outcomes)


def conclude(bound: BoundSpec, claim: Claim, data: Rows, outcomes: dict[int, RowOutcome]) -> Finding:
    """`outcomes` are by position in the data, and leave out the rows outside the domain."""
    proofs = {index: outcome for index, outcome in outcomes.items() if isinstance(outcome, list)}
    neighbours = {index: outcome for index, outcome in outcomes.items() if isinstance(outcome, dict)}
    standing: dict[int, RowStanding] = dict.fromkeys(outcomes, "unknown")
    standing |= dict.fromkeys(proofs, "certified")
    standing |= dict.fromkeys(neighbours, "refuted")
    in_region = np.flatnonzero(bound.meeting(claim.region, data.values))
    verdicts = [RowVerdict(data.number(index), standing.get(index, "outside")) for index in in_region.tolist()]
    rows = robustness(bound.model, data.take(in_region), verdicts)
    verdict = robust_verdict(claim.prop, rows)
    why_undecided = next((f" ({outcome})" for outcome in outcomes.values() if isinstance(outcome, str)), "")
    closed = [part for parts in proofs.values() for part in parts]
    evidence: Evidence = "solver" if any(part.by_solver for part in closed) else "certificate"
    details = {"robustness": rows, "reason": robust_reason(rows) + why_undecided}
    finding = Finding(verdict, evidence, details, row_outcomes=outcomes)
    if verdict != Verdict.PROVED:
        finding.evidence = "none" if verdict == Verdict.UNKNOWN else "data"
    if verdict == Verdict.REFUTED and neighbours:
        index, neighbour = next(iter(neighbours.items()))
        points = (decode_point(bound.model.features, data.values[index]), neighbour)
        finding.evidence, finding.details["counterexample"] = (
            "counterexample",
            counterexamples.replayed(bound, claim, points, data),
        )
    if all(part.complete for part in closed):
        by_row = {index: tuple(part.proof for part in parts) for index, parts in proofs.items()}
        finding.certificate = Certificate.of(rows=by_row, neighbours=neighbours)
    return finding


def with_neighbours(
    bound: BoundSpec, claim: Claim, data: Rows, finding: Finding, pairs: Sequence[Sequence[Point]]
) -> Finding:
    """The finding, once rows that were left undecided are known to have these neighbours of another class."""
    neighbours = {tuple(pair[0].values()): pair[1] for pair in pairs if refutes(bound, claim, pair)}
    outcomes = dict(finding.row_outcomes)
    for index, outcome in outcomes.items():
        if isinstance(outcome, str):
            row = decode_point(bound.model.features, data.values[index])
            outcomes[index] = neighbours.get(tuple(row.values()), outcome)
    return conclude(bound, claim, data, outcomes)


def _decide_row(translator: Translator, claim: Claim, row: Point, side: int, effort: Effort) -> RowOutcome:
    around = translator.neighbourhood(claim, row)
    outcome = solve(translator.decisions(around, 1 - side), effort)
    if isinstance(outcome, Found) and translator.model.rounding:
        certain = translator.decisions(around, 1 - side, certain=True)
        if not any(query.answered_by(outcome.cell) for query in certain):
            outcome = solve(certain, effort)
            if isinstance(outcome, list):
                return ROUNDING_REASON
    if isinstance(outcome, Found):
        return outcome.query.points(outcome.cell)[0]
    return outcome.reason if isinstance(outcome, Open) else outcome


def _replayed(translator: Translator, rows: np.ndarray, outcomes: Sequence[RowOutcome]) -> list[RowOutcome]:
    """Keeps a neighbour only if `predict` gives it the other class, and the row's own class is beyond doubt."""
    model, kept = translator.model, list(outcomes)
    neighbours = {index: outcome for index, outcome in enumerate(outcomes) if isinstance(outcome, dict)}
    if neighbours:
        own, others = rows[list(neighbours)], model.encode(list(neighbours.values()))
        if (model.fires(own) == model.fires(others)).any():
            raise InternalError("a row's neighbour does not replay.")
        if model.rounding:
            doubt = model.rounding + model.expert_scores(own)[1].max(axis=1)
            for index in np.array(list(neighbours))[np.abs(model.scores(own)) <= doubt]:
                kept[index] = ROUNDING_REASON
    return kept
