"""The steps of an audit, in order."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from verishape.adapters import as_model
from verishape.auditing.pictures import pictures
from verishape.auditing.provenance import AuditSettings, given_files, repository_path, versions
from verishape.auditing.withholding import without_rows
from verishape.checker.certificates import PROOF_FILES, Certificate, evidence_files, proof_files, values_digest
from verishape.claims.count_warnings import repeated_rows
from verishape.claims.counts import tally
from verishape.data_coverage.run import find_coverage
from verishape.errors import InputError
from verishape.falsify import run_tests
from verishape.files import PathLike
from verishape.folders import OutputFolder
from verishape.model import Model, Rows
from verishape.prove import tasks
from verishape.prove.solving import Engine
from verishape.prove.verification import Verification
from verishape.report.document import audit_document
from verishape.report.files import REPORT_FILES, report_files
from verishape.report.pdf import require_typst
from verishape.result import Result
from verishape.result.audit import Audit, AuditedTable, HeldOutRate, TableRole
from verishape.result.drift import measure_drift
from verishape.result.performance import measure, measure_residuals
from verishape.spec import BoundSpec, Spec, bind
from verishape.spec.kinds import RateClaim
from verishape.tables import load_rows

Progress = Callable[[str], None]


def audit(
    model: Any,
    spec: Spec | PathLike,
    data: Any = None,
    *,
    output: PathLike,
    holdout: Any = None,
    target: str | None = None,
    pdf: bool = False,
    keep_rows: bool = True,
    seed: int = 0,
    only: Iterable[str] | None = None,
    timeout: float | None = None,
    engine: Engine = "auto",
    jobs: int = 1,
) -> Result:
    """Verify, map and test a model against a spec, and write the proofs and every report to the folder `output`.

    `data` is the table that the model was trained on, and `holdout` one that it has not seen: each a path, a data
    frame or an `(X, y)` pair. The folder is written whether or not the gate passes, and `result.passed` says which.
    `keep_rows=False` leaves the tables' rows out of every file and of the result.
    """
    bound = bind(spec, as_model(model, data))
    rows, held = (
        None if each is None else load_rows(bound.given_model, each, target=target) for each in (data, holdout)
    )
    ids = None if only is None else tuple(claim.id for claim in bound.select(only))
    settings = AuditSettings(
        target=target, pdf=pdf, keep_rows=keep_rows, seed=seed, only=ids, timeout=timeout, engine=engine
    )
    return write_audit(bound, rows, held, output, settings, model_source=model, jobs=jobs)


def write_audit(
    bound: BoundSpec,
    data: Rows | None,
    holdout: Rows | None,
    output: PathLike,
    settings: AuditSettings,
    *,
    model_source: object = None,
    jobs: int = 1,
    progress: Progress = lambda _: None,
) -> Result:
    model_file = Path(model_source) if isinstance(model_source, str | Path) else None
    data, holdout = bound.widened(data), bound.widened(holdout)
    _check_request(bound, data, settings)
    folder = audit_folder(output, model_file, bound.spec.source)
    result, certificates = _investigate(bound, data, holdout, settings, jobs, progress)
    run = replace(
        result.run,
        versions=versions(result.run),
        command=settings.command(data, holdout),
        spec_file=repository_path(bound.spec),
        given_files=given_files(bound, model_file),
    )
    result = result if settings.keep_rows else without_rows(result)
    tables = (data, holdout) if settings.keep_rows else (None, None)
    proofs = proof_files(bound, result, certificates, *tables)
    record = _audit_record(bound, data, holdout, settings)
    result = replace(result, audit=replace(record, evidence_files=evidence_files(bound, result, proofs)), run=run)
    progress("drawing")
    of_model, maps = pictures(bound, data, holdout, result, show_rows=settings.keep_rows)
    document = audit_document(result, bound, model_pictures=of_model, maps=maps)
    reports = report_files(result, bound.spec, document, with_pdf=settings.pdf)
    folder.write(proofs | reports | {"result.json": result.to_json().encode()})
    return result


def audit_folder(output: PathLike, *inputs: PathLike | None) -> OutputFolder:
    """The folder for an audit, unless writing it would lose something."""
    return OutputFolder(output, "audit", (*PROOF_FILES, *REPORT_FILES), supersedes=["verification"], inputs=inputs)


def _check_request(bound: BoundSpec, data: Rows | None, settings: AuditSettings) -> None:
    """Whatever can be refused is refused before the long work."""
    if settings.pdf:
        require_typst()
    if data is None and bound.spec.document.coverage.fail_on_risky_gaps:
        raise InputError("the spec lets risky gaps in the data fail the gate, so the audit needs data. Give --data.")


def _investigate(
    bound: BoundSpec,
    data: Rows | None,
    holdout: Rows | None,
    settings: AuditSettings,
    jobs: int,
    progress: Progress,
) -> tuple[Result, dict[int, Certificate]]:
    def stage(name: str) -> Progress:
        progress(name)
        return lambda line: progress(f"{name}: {line}")

    model, spec, timeout = bound.given_model, bound.spec, settings.timeout
    proving = tasks.Settings(timeout, settings.engine, certificates=True)
    verification = Verification(bound, data, holdout, proving, only=settings.only, jobs=jobs, progress=stage("proving"))
    verified = verification.result()
    verification.raise_faults(verified)
    coverage, verdicts = None, verified.properties or ()
    if data is not None:
        coverage = find_coverage(
            bound, data, properties=verdicts, other=holdout, timeout=timeout, progress=stage("looking for gaps")
        )
    tested = run_tests(
        model,
        spec,
        data=data,
        gaps=[gap.where for gap in coverage.gaps] if coverage else None,
        verified=verified,
        seed=settings.seed,
        only=settings.only,
        progress=stage("testing"),
        on_failures=verification.add_counterexamples,
    )
    result = verification.result()
    if coverage:
        support = (replace(entry, verdict=entry.verdict and result[entry.id].verdict) for entry in coverage.support)
        sources = coverage.sources._replace(verdicts=list(result))
        coverage = replace(coverage, support=tuple(support)).with_sources(sources)
    return replace(result, coverage=coverage, tests=tested.tests), verification.certificates()


def _audit_record(bound: BoundSpec, data: Rows | None, holdout: Rows | None, settings: AuditSettings) -> Audit:
    tables = [] if data is None else [_table(bound.model, "data", data)]
    if holdout is not None:
        repeated = 0 if data is None else repeated_rows(holdout, among=data)
        tallies = {c.id: tally(bound, c, holdout) for c in bound.select(settings.only) if isinstance(c, RateClaim)}
        rates = tuple(HeldOutRate(id=name, verdict=each.verdict, reason=each.reason) for name, each in tallies.items())
        drift = () if data is None else measure_drift(bound.model, data, holdout)
        tables.append(
            replace(_table(bound.model, "holdout", holdout), repeated_rows=repeated, rates=rates, drift=drift)
        )
    return Audit(title=bound.spec.document.title, tables=tuple(tables), rows_withheld=not settings.keep_rows)


def _table(model: Model, role: TableRole, rows: Rows) -> AuditedTable:
    return AuditedTable(
        role=role,
        name=rows.name if rows.digest else role,
        digest=rows.digest,
        values_digest=None if rows.digest else values_digest(rows),
        rows=len(rows),
        reading=rows.notes,
        performance=measure(model, rows),
        residuals=measure_residuals(model, rows),
    )
