"""Every property of a spec as a seeded test."""

import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from verishape.data_coverage.gaps import find_gaps
from verishape.errors import InputError, InternalError
from verishape.falsify.predictor import Copy, Function
from verishape.falsify.properties import PropertyTest
from verishape.falsify.sampling import Sampler
from verishape.falsify.violations import points_of
from verishape.falsify.without_data import DataExtent
from verishape.files import PathLike
from verishape.geometry import Point, Where
from verishape.model import Model, Rows
from verishape.prove import verify
from verishape.result import Inputs, Result, Run, Verdict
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
    on_failures: Callable[[str, Sequence[Sequence[Point]]], None] | None = None,
) -> Result:
    """Try to falsify each property. `gaps` and `verified` spare the work of finding them again.

    `on_failures` is given a property's id and all its failing cases: one, or for `robust` one for each row that fails.
    """
    started, bound = time.perf_counter(), bind(spec, model)
    claims, predict, data = bound.select(only), getattr(predict, "predict", predict), bound.widened(data)
    _check_arguments(predict, score, seed, max_inputs)
    copy = None if predict is None else Copy(predict, score)
    if gaps is None:
        gaps = [] if data is None else [hole.where for hole in find_gaps(bound, data)]
    extent = None if data is None else DataExtent(bound.model, data.values, gaps)
    tests, seconds = [], {}
    with np.errstate(all="ignore"):
        sampler = Sampler(bound, data, gaps[:GAPS_TRIED], seed)
        for number, claim in enumerate(claims, 1):
            if progress:
                progress(f"{claim.id} ({number} of {len(claims)})")
            begun = time.perf_counter()
            test, failures = PropertyTest(sampler, claim, copy, seed, max_inputs).run(data, extent)
            tests.append(test)
            seconds[claim.id] = time.perf_counter() - begun
            if on_failures and len(failures):
                on_failures(claim.id, [points_of(bound.model, inputs) for inputs in failures])
    if copy is None:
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


def _hold_against_proofs(bound: BoundSpec, data: Rows | None, tests: list[TestResult], verified: Result | None) -> None:
    """What the model's own `predict` falsifies, the prover must not prove."""
    falsified = {test.id: test for test in tests if test.outcome == "falsified"}
    if not falsified:
        return
    if verified is None:
        verified = verify(
            bound.given_model, bound.spec, data=data, only=list(falsified), timeout=PROVER_SECONDS, count_rows=False
        )
    for entry in verified.properties or ():
        if entry.id in falsified and entry.verdict in (Verdict.PROVED, Verdict.VACUOUS):
            found = falsified[entry.id].counterexample
            raise InternalError(
                f"the prover calls {entry.id} {entry.verdict}, but the model's own predict falsifies it"
                + (f" at {list(found.points)}." if found else ".")
            )
