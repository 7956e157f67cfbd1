"""The steps of an audit, in order."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from verishape.adapters import as_model
from verishape.auditing.pictures import pictures
from verishape.auditing.provenance import AuditSettings, with_provenance
from verishape.auditing.withholding import without_rows
from verishape.checker.certificates import PROOF_FILES, Certificate, evidence_files, proof_files, values_digest
from verishape.claims.count_warnings import repeated_rows
from verishape.claims.counts import rate_tallies
from verishape.data_coverage.run import find_coverage
from verishape.errors import InputError
from verishape.falsify import run_tests
from verishape.files import PathLike
from verishape.folders import OutputFolder
from verishape.model import Model, Rows
from verishape.prove import tasks
from verishape.prove.effort import Engine
from verishape.prove.verification import Verification
from verishape.report.document import audit_document
from verishape.report.files import REPORT_FILES, report_files
from verishape.report.pdf import require_typst
from verishape.result import Result
from verishape.result.audit import Audit, AuditedTable, HeldOutRate, TableRole
from verishape.result.drift import measure_drift
from verishape.result.performance import measure, measure_residuals
from verishape.spec import BoundSpec, Spec, bind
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
    tables = [None if each is None else load_rows(bound.given_model, each, target=target) for each in (data, holdout)]
    ids = None if only is None else tuple(claim.id for claim in bound.select(only))
    settings = AuditSettings(
        target=target, pdf=pdf, keep_rows=keep_rows, seed=seed, only=ids, timeout=timeout, engine=engine
    )
    return AuditRun(bound, tables[0], tables[1], settings).write(output, model_source=model, jobs=jobs)


def audit_folder(output: PathLike, *inputs: PathLike | None) -> OutputFolder:
    """The folder for an audit, unless writing it would lose something."""
    return OutputFolder(output, "audit", (*PROOF_FILES, *REPORT_FILES), supersedes=["verification"], inputs=inputs)


class AuditRun:
    """One audit. Whatever can be refused is refused before the long work, and nothing is written until its end."""

    def __init__(self, bound: BoundSpec, data: Rows | None, holdout: Rows | None, settings: AuditSettings) -> None:
        if settings.pdf:
            require_typst()
        if data is None and bound.spec.document.coverage.fail_on_risky_gaps:
            raise InputError(
                "the spec lets risky gaps in the data fail the gate, so the audit needs data. Give --data."
            )
        self.bound, self.data, self.holdout, self.settings = (
            bound,
            bound.widened(data),
            bound.widened(holdout),
            settings,
        )

    def write(
        self, output: PathLike, *, model_source: object, jobs: int, progress: Progress = lambda _: None
    ) -> Result:
        bound, tables, keep_rows = self.bound, (self.data, self.holdout), self.settings.keep_rows
        model_file = Path(model_source) if isinstance(model_source, str | Path) else None
        folder, measured = audit_folder(output, model_file, bound.spec.source), tuple(self._measured_tables())
        result, certificates = self._investigate(jobs, progress)
        result = result if keep_rows else without_rows(result)
        proofs = proof_files(bound, result, certificates, *(tables if keep_rows else (None, None)))
        record = Audit(
            title=bound.spec.document.title,
            tables=measured,
            rows_withheld=not keep_rows,
            evidence_files=evidence_files(bound, result, proofs),
        )
        run = with_provenance(result.run, bound, model_file, self.settings.command(*tables))
        result = replace(result, audit=record, run=run)
        progress("drawing")
        of_model, maps = pictures(bound, *tables, result, show_rows=keep_rows)
        document = audit_document(result, bound, model_pictures=of_model, maps=maps)
        reports = report_files(result, bound.spec, document, with_pdf=self.settings.pdf)
        folder.write(proofs | reports | {"result.json": result.to_json().encode()})
        return result

    def _investigate(self, jobs: int, progress: Progress) -> tuple[Result, dict[int, Certificate]]:
        """Prove, look for gaps, and test. A test's counterexample settles what the prover left open."""

        def stage(name: str) -> Progress:
            progress(name)
            return lambda line: progress(f"{name}: {line}")

        bound, data, holdout, only, timeout = (
            self.bound,
            self.data,
            self.holdout,
            self.settings.only,
            self.settings.timeout,
        )
        proving = tasks.ProverSettings(
            timeout, self.settings.engine, certificates=True, show_rows=self.settings.keep_rows
        )
        verification = Verification(bound, data, holdout, proving, only=only, jobs=jobs, progress=stage("proving"))
        verified, coverage = verification.result(), None
        verification.raise_faults(verified)
        if data is not None:
            coverage = find_coverage(
                bound,
                data,
                properties=list(verified),
                other=holdout,
                timeout=timeout,
                progress=stage("looking for gaps"),
            )
        tested = run_tests(
            bound.given_model,
            bound.spec,
            data=data,
            gaps=[gap.where for gap in coverage.gaps] if coverage else None,
            verified=verified,
            seed=self.settings.seed,
            only=only,
            progress=stage("testing"),
            on_failures=verification.add_counterexamples,
        )
        result = verification.result()
        if coverage:
            support = (replace(entry, verdict=entry.verdict and result[entry.id].verdict) for entry in coverage.support)
            sources = coverage.sources._replace(verdicts=list(result))
            coverage = replace(coverage, support=tuple(support)).with_sources(sources)
        return replace(result, coverage=coverage, tests=tested.tests), verification.certificates()

    def _measured_tables(self) -> Iterator[AuditedTable]:
        bound, data, holdout = self.bound, self.data, self.holdout
        if data is not None:
            yield _measured(bound.model, "data", data)
        if holdout is not None:
            tallies = rate_tallies(bound, self.settings.only, holdout)
            yield replace(
                _measured(bound.model, "holdout", holdout),
                repeated_rows=0 if data is None else repeated_rows(holdout, among=data),
                rates=tuple(
                    HeldOutRate(id=id, verdict=each.verdict, reason=each.reason) for id, each in tallies.items()
                ),
                drift=() if data is None else measure_drift(bound.model, data, holdout),
            )


def _measured(model: Model, role: TableRole, rows: Rows) -> AuditedTable:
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
