"""Deciding a `robust` property, row by row."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verishape.checker.certificates import Certificate
from verishape.claims.counts import robust_affected, robust_reason, robust_rows, robust_verdict, robustness
from verishape.claims.translator import Translator
from verishape.errors import InternalError
from verishape.geometry import Point
from verishape.model import Rows, decode_point
from verishape.prove import counterexamples
from verishape.prove.effort import Effort
from verishape.prove.findings import Finding
from verishape.prove.outcomes import OUT_OF_TIME, ROUNDING_REASON, Closed, Found, Open
from verishape.prove.solving import solve_for_certain
from verishape.result.verdicts import Evidence, RowStanding, RowVerdict, Verdict
from verishape.spec import BoundSpec
from verishape.spec.demands import Transitions
from verishape.spec.kinds import RobustClaim
from verishape.spec.replay import refutes

STEPS = (50, 1000, 20_000, math.inf)  # for a row in each pass, so that a hard row does not starve the others
RowOutcome = list[Closed] | Point | str  # its proofs, a neighbour that breaks the claim, or why it is undecided


def rows_to_decide(bound: BoundSpec, claim: RobustClaim, data: Rows) -> np.ndarray:
    counted = robust_rows(bound, claim, data)[0]
    return counted[bound.admitted(data.values[counted])]


def decide_rows(translator: Translator, claim: RobustClaim, rows: np.ndarray, effort: Effort) -> list[RowOutcome]:
    model = translator.model
    classes = model.decide(rows).tolist() if model.classes else [0] * len(rows)
    outcomes: list[RowOutcome] = [OUT_OF_TIME] * len(rows)
    for steps in STEPS:
        for index in [index for index, outcome in enumerate(outcomes) if outcome == OUT_OF_TIME]:
            if not effort.exhausted:
                row = decode_point(model.features, rows[index])
                outcomes[index] = _decide_row(translator, claim, row, classes[index], replace(effort, steps=steps))
    return _replayed(translator.bound, claim, rows, outcomes)


def conclude(bound: BoundSpec, claim: RobustClaim, data: Rows, outcomes: dict[int, RowOutcome]) -> Finding:
    """`outcomes` are by position in the data, and leave out the rows outside the domain."""
    proofs = {index: outcome for index, outcome in outcomes.items() if isinstance(outcome, list)}
    neighbours = {index: outcome for index, outcome in outcomes.items() if isinstance(outcome, dict)}
    standing: dict[int, RowStanding] = dict.fromkeys(outcomes, "unknown")
    standing |= dict.fromkeys(proofs, "certified")
    standing |= dict.fromkeys(neighbours, "refuted")
    in_region, unlabelled = robust_rows(bound, claim, data)
    verdicts = [RowVerdict(data.number(index), standing.get(index, "outside")) for index in in_region.tolist()]
    rows = robustness(bound.model, data.take(in_region), verdicts)
    verdict = robust_verdict(claim.prop, rows)
    why_undecided = next((f" ({outcome})" for outcome in outcomes.values() if isinstance(outcome, str)), "")
    closed = [part for parts in proofs.values() for part in parts]
    evidence: Evidence = "solver" if any(part.by_solver for part in closed) else "certificate"
    details = {"robustness": rows, "reason": robust_reason(rows) + why_undecided, "unlabelled_rows": unlabelled}
    finding = Finding(verdict, evidence, details, row_outcomes=outcomes)
    if verdict != Verdict.PROVED:
        finding.evidence = "none" if verdict == Verdict.UNKNOWN else "data"
    if verdict == Verdict.REFUTED:
        finding.details |= robust_affected(rows)
    if verdict == Verdict.REFUTED and neighbours:
        index, neighbour = next(iter(neighbours.items()))
        points = (decode_point(bound.model.features, data.values[index]), neighbour)
        finding.evidence, finding.details["counterexample"] = (
            "counterexample",
            counterexamples.replayed(
                bound, claim, points, data, origin=counterexamples.origin_of(bound.model, data, index, points)
            ),
        )
    if all(part.complete for part in closed):
        by_row = {index: tuple(part.proof for part in parts) for index, parts in proofs.items()}
        finding.certificate = Certificate.of(rows=by_row, neighbours=neighbours)
    return finding


def with_neighbours(
    bound: BoundSpec, claim: RobustClaim, data: Rows, finding: Finding, pairs: Sequence[Sequence[Point]]
) -> Finding:
    """The finding, once rows that were left undecided are known to have these neighbours of another class."""
    neighbours = {tuple(pair[0].values()): pair[1] for pair in pairs if refutes(bound, claim, pair)}
    outcomes = dict(finding.row_outcomes)
    for index, outcome in outcomes.items():
        if isinstance(outcome, str):
            row = decode_point(bound.model.features, data.values[index])
            outcomes[index] = neighbours.get(tuple(row.values()), outcome)
    return conclude(bound, claim, data, outcomes)


def _decide_row(translator: Translator, claim: RobustClaim, row: Point, given: int, effort: Effort) -> RowOutcome:
    outcome = solve_for_certain(partial(translator.violations_around, claim, row, given), effort)[1]
    if isinstance(outcome, Found):
        return outcome.query.points(outcome.cell)[-1]
    return outcome.reason if isinstance(outcome, Open) else outcome


def _replayed(
    bound: BoundSpec, claim: RobustClaim, rows: np.ndarray, outcomes: Sequence[RowOutcome]
) -> list[RowOutcome]:
    """A neighbour of another class is kept only if the row's own class is beyond doubt."""
    model, kept = bound.model, list(outcomes)
    neighbours = {index: outcome for index, outcome in enumerate(outcomes) if isinstance(outcome, dict)}
    if not neighbours:
        return kept
    own = rows[list(neighbours)]
    if isinstance(claim.demand, Transitions):
        replays = (model.decide(own) != model.decide(model.encode(list(neighbours.values())))).all()
        for index in np.array(list(neighbours))[model.possible_classes(own).sum(axis=1) > 1]:
            kept[index] = ROUNDING_REASON
    else:
        pairs = zip(own, neighbours.values(), strict=True)
        replays = all(refutes(bound, claim, [decode_point(model.features, row), other]) for row, other in pairs)
    if not replays:
        raise InternalError("a row's neighbour does not replay.")
    return kept
