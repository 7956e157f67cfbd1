"""Whether a record says what its spec does: which properties there are, what excuses them, and so the gate."""

import datetime
import math
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from verishape.checker.verdicts import require
from verishape.claims.count_warnings import count_warnings
from verishape.result import PropertyResult, Result, Verdict
from verishape.result.gate import gate_of, waiver_status
from verishape.result.outputs import with_outputs
from verishape.result.record import REVISION
from verishape.spec import BoundSpec, Claim
from verishape.spec.replay import refutes
from verishape.spec.warnings import claim_warnings, spec_warnings

TOLERANCE = 2e-6  # measures are recorded to six places, and the last may differ between machines
TIME_ZONES = (datetime.timedelta(hours=-12), datetime.timedelta(hours=14))  # the first and the last


def require_whole_record(bound: BoundSpec, result: Result) -> None:
    """Raises `Rejected` unless the record is of this model and spec, and accounts for each property once."""
    same_inputs = (result.inputs.model, result.inputs.spec) == (bound.given_model.digest, bound.spec.digest)
    require(same_inputs, "the result is about another model or spec than the folder holds")
    counts_all = result.inputs.assumptions == len(bound.facts) or not result.run.revision
    require(counts_all, "the result does not count the spec's assumptions")
    judged = [entry.id for entry in result]
    complete = bool(judged) and sorted([*judged, *result.skipped]) == sorted(claim.id for claim in bound.claims)
    require(complete, "the result does not give one verdict for each property of the spec")
    worked_on = {*result.run.seconds, *(test.id for test in result.tests or ())}
    for id in result.skipped:
        require(id not in worked_on, f"{id} is said to be left out, but the run worked on it")
    worst = Verdict.worst(entry.verdict for entry in result)
    require(result.verdict == worst, "the overall verdict is not the worst of the properties'")
    require(bool(_days_of_run(result)), "the run has no valid date")


def require_terms_of_spec(bound: BoundSpec, claim: Claim, entry: PropertyResult, result: Result) -> None:
    """Raises `Rejected` unless the entry has the property's own words, severity and waiver, and the gate they give."""
    prop = claim.prop
    same_words = (entry.text, entry.tags, entry.severity) == (prop.text, prop.tags, prop.severity)
    require(same_words, "its text, tags or severity are not the spec's")
    possible = [(waiver_status(prop, day), gate_of(prop, entry.verdict, day)) for day in _days_of_run(result)]
    require(entry.waiver in [waiver for waiver, _ in possible], "its waiver is not the spec's, on the day of the run")
    require((entry.waiver, entry.gate) in possible, "the gate does not follow from the verdict")
    if result.run.revision == REVISION:  # others word their warnings differently
        due = claim_warnings(bound, claim, proved=entry.verdict == Verdict.PROVED)
        for warning in (*due, *count_warnings(bound.model, claim, entry, None, None)):
            require(warning in entry.warnings, f"it lacks the warning that {warning}")


def require_gate(bound: BoundSpec, result: Result) -> None:
    """Raises `Rejected` unless the exit status follows from the verdicts, the tests and the gaps."""
    _require_tests(bound, result)
    _require_gap_rules(bound, result)
    require(result.diff is None, "a folder of proofs holds no comparison of models")
    require(result.saved_exit_status in (None, result.exit_status), "the recorded exit status does not follow")
    if result.run.revision == REVISION:
        for warning in spec_warnings(bound):
            require(warning in result.warnings, f"the result lacks the warning that {warning}")


def lapsed_waivers(result: Result) -> Iterator[PropertyResult]:
    """The properties that a waiver let pass, which it would not do today."""
    today = datetime.date.today()
    return (entry for entry in result if entry.gate == "waived" and entry.waiver and entry.waiver.expires < today)


def require_outputs(bound: BoundSpec, entry: PropertyResult) -> None:
    """Raises `Rejected` unless a counterexample that replays has the model's probabilities and class scores."""
    if (example := entry.counterexample) and (example.probabilities or example.class_scores):
        bare = replace(example, probabilities=(), class_scores=())
        require(agrees(example, with_outputs(bound.model, bare)), "the model gives the counterexample other outputs")


def agrees(recorded: Any, derived: Any) -> bool:
    """Whether all that is recorded was derived too, but for last digits. An earlier release may have recorded less."""
    if isinstance(recorded, msgspec.Struct):
        recorded, derived = msgspec.to_builtins(recorded), msgspec.to_builtins(derived)
    if isinstance(recorded, dict) and isinstance(derived, dict):
        return all(agrees(value, derived.get(key)) for key, value in recorded.items())
    if isinstance(recorded, list | tuple) and isinstance(derived, list | tuple):
        return len(recorded) == len(derived) and all(map(agrees, recorded, derived))
    if isinstance(recorded, float) and isinstance(derived, float):
        return math.isclose(recorded, derived, rel_tol=10 * TOLERANCE, abs_tol=TOLERANCE)
    return recorded == derived


def _require_tests(bound: BoundSpec, result: Result) -> None:
    claims = {claim.id: claim for claim in bound.claims}
    for test in result.tests or ():
        require(test.id in result, f"the test of {test.id} is of no property that was judged")
        claim, falsified = claims[test.id], test.outcome == "falsified"
        verdict = Verdict.REFUTED if falsified else Verdict.PROVED
        gates = [gate_of(claim.prop, verdict, day) for day in _days_of_run(result)]
        require(test.gate in gates, f"the gate of the test of {test.id} does not follow from its outcome")
        require(not (falsified and result[test.id].verdict.passes), f"{test.id} passes, though its test is falsified")
        if example := test.counterexample:
            replays = falsified and refutes(bound, claim, example.points)
            require(replays, f"the counterexample of the test of {test.id} does not fit its outcome")


def _require_gap_rules(bound: BoundSpec, result: Result) -> None:
    rules, coverage = bound.spec.document.coverage, result.coverage
    if coverage is None:
        require(not (result.audit and rules.fail_on_risky_gaps), "the spec has a gate on gaps, and the audit has none")
        return
    reasons = {None, *(accepted.reason for accepted in rules.accept)}
    require(all(gap.accepted in reasons for gap in coverage.gaps), "a gap is accepted for a reason that the spec lacks")
    due = (rules.fail_on_risky_gaps, rules.fail_on_risky_gaps and bool(coverage.open_risks))
    require((coverage.gated, coverage.fails_gate) == due, "the gate on gaps does not follow from the spec")


def _days_of_run(result: Result) -> list[datetime.date]:
    """Waivers were judged by the local calendar, and the record has the time in UTC."""
    try:
        finished = datetime.datetime.fromisoformat(result.run.date)
        return [(finished + offset).date() for offset in (*TIME_ZONES, datetime.timedelta())]
    except (ValueError, OverflowError):
        return []
