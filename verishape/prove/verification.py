"""Verifying a spec: each property decided, recorded, and written out with its evidence."""

from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import msgspec
import numpy as np

from verishape.checker.certificates import FOLDER_ENTRIES, certificate_path, refuse_foreign_folder, rows_json
from verishape.errors import InputError, InternalError, missing_extra, suggestion
from verishape.files import PathLike, replacing_folder
from verishape.model import Model, Rows
from verishape.prove import robustness
from verishape.prove.findings import Finding
from verishape.prove.solving import Engine
from verishape.prove.tasks import Job, Settings, Workbench
from verishape.result import Inputs, PropertyResult, Result, Run, Verdict
from verishape.result.gate import gate_of, waiver_status
from verishape.spec import BoundSpec, Claim, Spec, bind
from verishape.spec.cautions import claim_warnings, spec_warnings
from verishape.spec.schema import DATA_KINDS
from verishape.spec.statement import statement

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
    timeout: float | None = None,
    engine: Engine = "auto",
    jobs: int = 1,
    only: Iterable[str] | None = None,
    proofs: PathLike | None = None,
    keep_rows: bool = True,
    smtlib: PathLike | None = None,
    second_opinion: bool = False,
    progress: Callable[[str], None] | None = None,
) -> Result:
    """A spec that is already bound must have `jobs=1`, since workers bind it anew."""
    _check_arguments(timeout, engine, jobs, second_opinion)
    bound = spec if isinstance(spec, BoundSpec) else bind(spec, model)
    claims = bound.select(only)
    if proofs is not None:
        refuse_foreign_folder(proofs)
    job = Job(Workbench(bound), data, Settings(timeout, engine, proofs is not None, smtlib is not None, second_opinion))
    findings = dict(zip([claim.index for claim in claims], _decide_all(job, claims, jobs, progress), strict=True))
    entries = tuple(_entry(bound, claim, findings[claim.index], proofs is not None) for claim in claims)
    result = Result(
        verdict=Verdict.worst(entry.verdict for entry in entries),
        inputs=Inputs.of(bound, data),
        warnings=tuple(spec_warnings(bound, data)),
        properties=entries,
        skipped=tuple(claim.id for claim in bound.claims if claim.index not in findings),
        run=Run.now(
            {claim.id: round(findings[claim.index].seconds, 6) for claim in claims},
            setup_seconds=round(sum(finding.setup_seconds for finding in findings.values()), 6),
        ),
    )
    if proofs is not None:
        with replacing_folder(proofs, owned=FOLDER_ENTRIES) as folder:
            _write_proofs(folder, bound, result, findings, data if keep_rows else None)
    if smtlib is not None:
        with replacing_folder(smtlib, owned=("property-*-query-*.smt2",)) as folder:
            for index, finding in findings.items():
                for number, text in enumerate(finding.queries, 1):
                    (folder / f"property-{index + 1}-query-{number}.smt2").write_text(text, "ascii")
    for index, finding in findings.items():
        if finding.fault:
            raise FaultWithResult(f"{bound.claims[index].id}: {finding.fault}", result) from finding.fault
    return result


def _check_arguments(timeout: float | None, engine: str, jobs: int, second_opinion: bool) -> None:
    if timeout is not None and not timeout > 0:
        raise InputError(f"the timeout is a number of seconds above 0, not {timeout!r}.")
    if engine not in get_args(Engine):
        raise InputError(f"there is no engine {engine!r}. {suggestion(engine, get_args(Engine))}")
    if not isinstance(jobs, int) or jobs == 0:
        raise InputError(f"jobs is a number of workers, or -1 for all there are, not {jobs!r}.")
    if second_opinion and not find_spec("cvc5"):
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
        done = joblib.Parallel(n_jobs=jobs, return_as="generator")(joblib.delayed(_run)(job, task) for task in tasks)
    for number, (claim, plan) in enumerate(zip(claims, plans, strict=True), 1):
        if progress:
            progress(f"{claim.id} ({number} of {len(claims)})")
        parts = [next(done) for _ in plan]
        yield _gathered(job, claim, parts) if plan[0][1] is not None else parts[0]


def _run(job: Job, task: Task) -> Finding:
    return job.run(*task)


def _tasks(job: Job, claim: Claim, workers: int) -> list[Task]:
    if claim.prop.kind != "robust" or job.data is None:
        return [(claim.index, None)]
    rows = robustness.rows_to_decide(job.bound, claim, job.data)
    count = max(1, min(workers, len(rows) // ROWS_FOR_A_WORKER))
    return [(claim.index, rows[start::count]) for start in range(count)]


def _gathered(job: Job, claim: Claim, parts: list[Finding]) -> Finding:
    assert job.data is not None
    if failed := [part for part in parts if "rows" not in part.details]:
        return failed[0]
    outcomes = dict(sorted(item for part in parts for item in part.details["rows"].items()))
    finding = robustness.conclude(job.bound, claim, job.data, outcomes)
    finding.seconds, finding.setup_seconds = (
        max(part.seconds for part in parts),
        max(part.setup_seconds for part in parts),
    )
    return finding


def _entry(bound: BoundSpec, claim: Claim, finding: Finding, certificates: bool) -> PropertyResult:
    prop = claim.prop
    warnings = claim_warnings(bound, claim, proved=finding.verdict == Verdict.PROVED)
    if certificates and finding.evidence == "certificate" and finding.certificate is None:
        warnings.append("its certificate is too large to write, so 'check' cannot confirm it.")
    return PropertyResult(
        id=prop.id,
        kind=prop.kind,
        verdict=finding.verdict,
        gate=gate_of(prop, finding.verdict),
        evidence=finding.evidence,
        text=prop.text,
        claim=statement(prop),
        line=bound.line(claim),
        warnings=tuple(warnings),
        severity=prop.severity,
        waiver=waiver_status(prop),
        **finding.details,
    )


def _write_proofs(
    folder: Path, bound: BoundSpec, result: Result, findings: dict[int, Finding], data: Rows | None
) -> None:
    bound.model.save(folder / "model.json")
    bound.spec.save(folder / "spec.toml")
    result.save(folder / "result.json")
    (folder / "proofs").mkdir()
    for index, finding in findings.items():
        if finding.certificate and (data is not None or bound.claims[index].prop.kind != "robust"):
            certificate_path(folder, index).write_bytes(msgspec.json.encode(finding.certificate))
    if data is not None and any(bound.claims[index].prop.kind in DATA_KINDS for index in findings):
        (folder / "rows.json").write_bytes(rows_json(bound.model, data))
