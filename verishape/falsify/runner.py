"""Every property of a spec as a seeded test."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from verishape.data_coverage.gaps import find_gaps
from verishape.errors import InputError, InternalError
from verishape.falsify.judge import Judge
from verishape.falsify.landmarks import Landmarks
from verishape.falsify.region import in_any
from verishape.falsify.search import Finding, Search
from verishape.falsify.subject import Function, Subject, name_of
from verishape.falsify.without_data import DataExtent
from verishape.files import PathLike
from verishape.geometry import Where
from verishape.model import Model, Rows
from verishape.prove import verify
from verishape.prove.counterexamples import replayed
from verishape.result import Counterexample, Inputs, Result, Run, Verdict
from verishape.result.gate import gate_of, waiver_status
from verishape.result.tests import TestResult
from verishape.spec import BoundSpec, Spec, bind
from verishape.spec.warnings import spec_warnings

MAX_INPUTS = 5000
GAPS_TRIED = 30
PROVER_SECONDS = 2.0  # for each falsified property that is held against the prover


def run_tests(
    model: Model,
    spec: Spec | PathLike,
    *,
    data: Rows | None = None,
    gaps: Sequence[Where] | None = None,
    verified: Result | None = None,
    predict: Any = None,
    score: Function | None = None,
    seed: int = 0,
    max_inputs: int = MAX_INPUTS,
    only: Iterable[str] | None = None,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """Try to falsify each property. `gaps` and `verified` spare the work of finding them again."""
    started, bound = time.perf_counter(), bind(spec, model)
    claims, predict = bound.select(only), getattr(predict, "predict", predict)
    _check_arguments(predict, score, seed, max_inputs)
    if gaps is None:
        gaps = [] if data is None else [hole.where for hole in find_gaps(bound, data)]
    extent = None if data is None else DataExtent(model, data.values, gaps)
    tests, seconds = [], {}
    with np.errstate(all="ignore"):
        landmarks, tried_gaps = Landmarks(bound, data), in_any(gaps[:GAPS_TRIED]) if gaps else None
        for number, claim in enumerate(claims, 1):
            if progress:
                progress(f"{claim.id} ({number} of {len(claims)})")
            begun, judge = time.perf_counter(), Judge(bound, claim, Subject(model, predict, score))
            search = Search(landmarks, judge, seed=seed, max_inputs=max_inputs)
            obstacle = _obstacle(judge, data)
            finding = Finding("not_run", reason=obstacle) if obstacle else search.run(tried_gaps)
            tests.append(_recorded(judge, search, finding, extent, seed, predict))
            seconds[claim.id] = time.perf_counter() - begun
    if predict is None:
        _hold_against_proofs(bound, data, tests, verified)
    setup = time.perf_counter() - started - sum(seconds.values())
    return Result(
        inputs=Inputs.of(bound, data),
        warnings=tuple(spec_warnings(bound, data)),
        tests=tuple(tests),
        skipped=tuple(claim.id for claim in bound.claims if claim.id not in seconds),
        run=Run.now(seconds, setup_seconds=setup, versions={"hypothesis": version("hypothesis")}),
    )


def _check_arguments(predict: Any, score: Any, seed: Any, max_inputs: Any) -> None:
    for name, function in (("predict", predict), ("score", score)):
        if function is not None and not callable(function):
            raise InputError(f"'{name}' must be a function that takes a table, not a {type(function).__name__}.")
    if score is not None and predict is None:
        raise InputError("'score' gives a copy's scores, so it needs 'predict' for that copy's classes.")
    for name, number, least in (("seed", seed, 0), ("max_inputs", max_inputs, 1)):
        if not isinstance(number, int | np.integer) or number < least:
            raise InputError(f"'{name}' must be a whole number, {least} or more, not {number!r}.")


def _obstacle(judge: Judge, data: Rows | None) -> str | None:
    kind = judge.claim.prop.kind
    if kind in ("covered", "rate"):
        return "it is a count of data rows, which verify makes, and has no inputs to draw"
    if kind == "robust" and data is None:
        return "it speaks of data rows, and none were given"
    if judge.on_scores and not judge.subject.has_scores:
        return "it speaks of scores, and the copy was given without a function for them"
    return None


def _recorded(
    judge: Judge, search: Search, finding: Finding, extent: DataExtent | None, seed: int, predict: Function | None
) -> TestResult:
    prop, was_run = judge.claim.prop, finding.outcome != "not_run"
    disagreement = search.disagreement() if was_run and predict is not None else None
    counterexample = None if finding.case is None else _counterexample(judge, finding.case)
    inputs, sides = judge.subject.record()
    gate = gate_of(prop, Verdict.REFUTED) if finding.outcome == "falsified" else "passed"
    return TestResult(
        id=prop.id,
        outcome=finding.outcome,
        gate="failed" if disagreement else gate,
        kind=prop.kind,
        claim=judge.claim.statement,
        reason=finding.reason,
        inputs=len(inputs),
        seed=int(seed),
        tested=None if predict is None else name_of(predict),
        counterexample=counterexample,
        without_data=extent.summary(inputs, sides, finding.case) if extent and len(inputs) else None,
        disagreement=disagreement,
        waiver=waiver_status(prop),
    )


def _counterexample(judge: Judge, case: np.ndarray) -> Counterexample:
    subject, points = judge.subject, judge.points(case)
    if not subject.is_copy:
        return replayed(judge.bound, judge.claim, points, None)
    scores = subject.scores(case).tolist() if subject.has_scores else []
    return Counterexample(
        points=points,
        predictions=tuple(judge.model.classes[side] for side in subject.sides(case)),
        scores=tuple(score if math.isfinite(score) else None for score in scores),
    )


def _hold_against_proofs(bound: BoundSpec, data: Rows | None, tests: list[TestResult], verified: Result | None) -> None:
    """What the model's own `predict` falsifies, the prover must not prove."""
    falsified = {test.id: test for test in tests if test.outcome == "falsified"}
    if not falsified:
        return
    if verified is None:
        verified = verify(bound.model, bound.spec, data=data, only=list(falsified), timeout=PROVER_SECONDS)
    for entry in verified.properties or ():
        if entry.id in falsified and entry.verdict in (Verdict.PROVED, Verdict.VACUOUS):
            found = falsified[entry.id].counterexample
            raise InternalError(
                f"the prover calls {entry.id} {entry.verdict}, but the model's own predict falsifies it"
                + (f" at {list(found.points)}." if found else ".")
            )
