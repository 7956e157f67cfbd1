"""Verifying a spec: each property decided, recorded, and written out with its evidence."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from typing import get_args

import numpy as np
from msgspec.structs import replace

from verishape.checker.certificates import PROOF_FILES, Certificate, proof_files, values_digest
from verishape.claims.count_warnings import count_warnings, gap_warnings
from verishape.claims.counts import needs_unseen_rows
from verishape.errors import InputError, InternalError, missing_extra, suggestion
from verishape.files import PathLike
from verishape.folders import OutputFolder, QueryFolder
from verishape.geometry import Point
from verishape.model import Model, Rows
from verishape.prove import counterexamples, robustness
from verishape.prove.effort import Clock, Engine
from verishape.prove.findings import Finding
from verishape.prove.tasks import Job, PreparedModel, ProverSettings
from verishape.result import Inputs, PropertyResult, Result, Run, Verdict
from verishape.result.gate import gate_of, waiver_status
from verishape.spec import BoundSpec, Claim, Spec, bind
from verishape.spec.kinds import CountClaim, RobustClaim, UniversalClaim
from verishape.spec.warnings import claim_warnings, spec_warnings

ROWS_FOR_A_WORKER = 50  # fewer do not repay sending the model
Task = tuple[int, np.ndarray | None]  # a property's place in the spec and, of a robust one, some rows


class FaultWithResult(InternalError):
    """Some property ended in a fault of verishape's own. The result has it as unknown."""

    def __init__(self, message: str, result: Result | None = None) -> None:
        super().__init__(message)
        self.result = result


def verify(
    model: Model,
    spec: Spec | PathLike | BoundSpec,
    *,
    data: Rows | None = None,
    holdout: Rows | None = None,
    timeout: float | None = None,
    total_timeout: float | None = None,
    engine: Engine = "auto",
    jobs: int = 1,
    only: Iterable[str] | None = None,
    proofs: PathLike | None = None,
    smtlib: PathLike | None = None,
    second_opinion: bool = False,
    count_rows: bool = True,
    margins: bool = True,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """A spec that is already bound must have `jobs=1`, since workers bind it anew."""
    bound = spec if isinstance(spec, BoundSpec) else bind(spec, model)
    proofs_folder = None if proofs is None else OutputFolder(proofs, "verification", PROOF_FILES)
    query_folder = None if smtlib is None else QueryFolder(smtlib)
    settings = ProverSettings(
        timeout=timeout,
        engine=engine,
        certificates=proofs is not None,
        smtlib=smtlib is not None,
        second_opinion=second_opinion,
        ends_at=ends_at(total_timeout),
        count_rows=count_rows,
        margins=margins,
    )
    verification = Verification(bound, data, holdout, settings, only=only, jobs=jobs, progress=progress)
    result = verification.result()
    if proofs_folder:
        proofs_folder.write(proof_files(bound, result, verification.certificates(), data, holdout))
    if query_folder:
        query_folder.write(verification.query_files())
    verification.raise_faults(result)
    return result


def ends_at(total_timeout: float | None) -> float:
    """When a run that starts now, and may take so many seconds, must end."""
    if total_timeout is not None and not total_timeout > 0:
        raise InputError(f"the total timeout is a number of seconds above 0, not {total_timeout!r}.")
    return time.time() + (total_timeout or math.inf)


class Verification:
    """What the prover found of each property. Making one does the work, and writes nothing."""

    def __init__(
        self,
        bound: BoundSpec,
        data: Rows | None,
        holdout: Rows | None,
        settings: ProverSettings,
        *,
        only: Iterable[str] | None = None,
        jobs: int = 1,
        progress: Callable[[str], None] | None = None,
    ) -> None:
        _check_arguments(settings, jobs)
        data, holdout = bound.widened(data), bound.widened(holdout)
        claims, job = bound.select(only), Job(PreparedModel(bound), data, settings, holdout)
        for claim in (claim for claim in claims if claim.COUNTS_ROWS):
            rows = holdout if holdout is not None and needs_unseen_rows(claim) else data
            if rows is not None:
                bound.in_region(claim, rows)  # a column that the table lacks or garbles is the user's error, not ours
        self._job, self._bound, self._data = job, bound, data
        self._claims = {claim.id: claim for claim in claims}
        self._findings = dict(zip(self._claims, _decide_all(job, claims, jobs, progress), strict=True))

    def add_counterexamples(self, id: str, cases: Sequence[Sequence[Point]]) -> None:
        """Settle an undecided property with a test's counterexamples, which are replayed like the prover's own."""
        claim, before = self._claims[id], self._findings[id]
        if before.verdict != Verdict.UNKNOWN or isinstance(claim, CountClaim):
            return
        example = counterexamples.replayed(self._bound, claim, cases[0], self._data)
        if isinstance(claim, RobustClaim) and before.row_outcomes and self._data is not None:
            after = robustness.with_neighbours(self._bound, claim, self._data, before, cases)
        else:
            reason = f"a test found the counterexample, after the prover gave up: {before.details['reason']}"
            after = Finding(Verdict.REFUTED, "counterexample", {"counterexample": example, "reason": reason})
        if isinstance(claim, UniversalClaim):
            after = self._job.with_rows(claim, after, Clock())
        after.details["found_by_test"] = after.verdict == Verdict.REFUTED
        after.seconds, after.setup_seconds, after.fault = before.seconds, before.setup_seconds, before.fault
        self._findings[id] = after

    def result(self) -> Result:
        bound, findings = self._bound, self._findings
        entries = tuple(_entry(self._job, self._claims[id], finding) for id, finding in findings.items())
        inputs = Inputs.of(bound, self._data, self._job.holdout)
        if self._data is not None and not inputs.data:
            inputs = replace(inputs, data_values=values_digest(self._data))
        return Result(
            verdict=Verdict.worst(entry.verdict for entry in entries),
            inputs=inputs,
            warnings=tuple(spec_warnings(bound, self._data)),
            properties=entries,
            skipped=tuple(claim.id for claim in bound.claims if claim.id not in findings),
            run=Run.now(
                {id: round(finding.seconds, 6) for id, finding in findings.items()},
                setup_seconds=round(sum(finding.setup_seconds for finding in findings.values()), 6),
            ),
        )

    def certificates(self) -> dict[int, Certificate]:
        """By the property's place in the spec."""
        return {self._claims[id].index: found.certificate for id, found in self._findings.items() if found.certificate}

    def query_files(self) -> dict[str, bytes]:
        return {
            f"property-{self._claims[id].index + 1}-query-{number}.smt2": text.encode("ascii")
            for id, finding in self._findings.items()
            for number, text in enumerate(finding.queries, 1)
        }

    def raise_faults(self, result: Result) -> None:
        for id, finding in self._findings.items():
            if finding.fault:
                raise FaultWithResult(f"{id}: {finding.fault}", result) from finding.fault


def _entry(job: Job, claim: Claim, finding: Finding) -> PropertyResult:
    bound, prop = job.bound, claim.prop
    entry = PropertyResult(
        id=prop.id,
        kind=prop.kind,
        verdict=finding.verdict,
        gate=gate_of(prop, finding.verdict),
        evidence=finding.evidence,
        text=prop.text,
        tags=prop.tags,
        claim=claim.statement,
        line=bound.line(claim),
        severity=prop.severity,
        waiver=waiver_status(prop),
        **finding.details,
    )
    warnings = claim_warnings(bound, claim, proved=finding.verdict == Verdict.PROVED)
    warnings += count_warnings(bound.model, claim, entry, job.data, job.holdout)
    warnings += gap_warnings(bound, claim, job.holdout if entry.on_holdout else job.data)
    if job.settings.certificates and finding.evidence == "certificate" and finding.certificate is None:
        warnings.append("its certificate is too large to write, so 'check' cannot confirm it.")
    return replace(entry, warnings=tuple(warnings))


def _check_arguments(settings: ProverSettings, jobs: int) -> None:
    timeout, engine = settings.timeout, settings.engine
    if timeout is not None and not timeout > 0:
        raise InputError(f"the timeout is a number of seconds above 0, not {timeout!r}.")
    if engine not in get_args(Engine):
        raise InputError(f"there is no engine {engine!r}. {suggestion(engine, get_args(Engine))}")
    if not isinstance(jobs, int) or jobs == 0:
        raise InputError(f"jobs is a number of workers, or -1 for all there are, not {jobs!r}.")
    if settings.second_opinion and not find_spec("cvc5"):
        raise missing_extra("cvc5", "A second opinion")


def _decide_all(
    job: Job, claims: tuple[Claim, ...], jobs: int, progress: Callable[[str], None] | None
) -> Iterator[Finding]:
    workers = 1
    if jobs != 1:
        import joblib

        workers = joblib.effective_n_jobs(jobs)
    plans = [_tasks(job, claim, workers) for claim in claims]
    tasks = [task for plan in plans for task in plan]
    done: Iterator[Finding] = (job.run(*task) for task in tasks)
    if workers > 1 and len(tasks) > 1:
        # With `max_nbytes`, joblib would put a copy of a large table in a temporary file.
        parallel = joblib.Parallel(n_jobs=jobs, return_as="generator", max_nbytes=None)
        done = parallel(joblib.delayed(_run)(job, task) for task in tasks)
    for number, (claim, plan) in enumerate(zip(claims, plans, strict=True), 1):
        if progress:
            progress(f"{claim.id} ({number} of {len(claims)})")
        parts = [next(done) for _ in plan]
        yield _gathered(job, claim, parts) if plan[0][1] is not None else parts[0]


def _run(job: Job, task: Task) -> Finding:
    return job.run(*task)


def _tasks(job: Job, claim: Claim, workers: int) -> list[Task]:
    if not isinstance(claim, RobustClaim) or job.data is None or (claim.label is not None and job.data.labels is None):
        return [(claim.index, None)]
    rows = robustness.rows_to_decide(job.bound, claim, job.data)
    count = max(1, min(workers, len(rows) // ROWS_FOR_A_WORKER))
    return [(claim.index, rows[start::count]) for start in range(count)]


def _gathered(job: Job, claim: Claim, parts: list[Finding]) -> Finding:
    assert job.data is not None and isinstance(claim, RobustClaim)
    if failed := [part for part in parts if "reason" in part.details]:
        return failed[0]
    outcomes = dict(sorted(item for part in parts for item in part.row_outcomes.items()))
    finding = robustness.conclude(job.bound, claim, job.data, outcomes)
    finding.seconds, finding.setup_seconds = (
        max(part.seconds for part in parts),
        max(part.setup_seconds for part in parts),
    )
    return finding
