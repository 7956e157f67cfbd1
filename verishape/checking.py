"""Checking a whole folder: its verdicts, its files' digests, its measures and its reports.

A digest shows that a file is as it was written, but whoever edits a file can edit its digest too. So all that can be
worked out again from the model, the spec and the rows is, and the rest is named as not confirmed.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from verishape import __version__
from verishape.checker.affected import check_affected
from verishape.checker.certificates import PROOF_FILES, evidence_files
from verishape.checker.comparison import COMPARISON_FILES, ComparisonFolder
from verishape.checker.comparison import KIND as COMPARISON
from verishape.checker.digests import changed_files, named_like, other_entries
from verishape.checker.folder import Checked, ProofFolder, attempt
from verishape.checker.record import lapsed_waivers
from verishape.checker.tables import accept_table, check_measures, require_same_tables
from verishape.checker.verdicts import require
from verishape.claims.counts import needs_unseen_rows
from verishape.exporting.record import KIND as EXPORT
from verishape.exporting.record import is_export
from verishape.files import MEBIBYTE, PathLike, read_bytes
from verishape.folders import MANIFEST, load_manifest
from verishape.model import Model, Rows
from verishape.model.wording import counted, printable
from verishape.report.document import audit_document
from verishape.report.files import REPORT_FILES, report_texts
from verishape.report.gate import headline
from verishape.report.outcomes import same_outcomes, without_pictures
from verishape.report.sections.diff import HEADLINES
from verishape.result import Result, Verdict
from verishape.result.audit import TableRole
from verishape.result.record import REVISION
from verishape.spec.warnings import listed

MAX_REPORT_SIZE = 256 * MEBIBYTE
ROLES: tuple[TableRole, ...] = ("data", "holdout")
TableReader = Callable[[Model, TableRole], Rows | None]  # gives the user's table, if there is one


@dataclass
class CheckResult:
    """What `check` made of a folder. It is true if nothing failed, whether the verdicts are good or bad."""

    result: Result | None  # the folder's record; None for an export with no property
    entries: list[Checked] = field(default_factory=list)  # each property's check, and every other that failed
    confirmed: list[str] = field(default_factory=list)
    not_confirmed: list[str] = field(default_factory=list)  # what was not, or cannot be, checked

    @property
    def passed(self) -> bool:
        return all(entry.stands for entry in self.entries)

    @property
    def exit_status(self) -> int:
        return 0 if self.passed else 1

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<CheckResult: {self.conclusion}>"

    def __str__(self) -> str:
        lines = [f"{entry.word:<10}{entry.text}" for entry in self.entries]
        return "\n".join([*lines, "", self.summary])

    @property
    def summary(self) -> str:
        """What was and was not confirmed, and the conclusion."""
        lines = []
        for title, items in (("Confirmed:", self.confirmed), ("Not confirmed:", self.not_confirmed)):
            lines += [title, *(f"  - {printable(item)}" for item in items)] if items else []
        return "\n".join([*lines, "", self.conclusion])

    @property
    def conclusion(self) -> str:
        if failed := sum(not entry.stands for entry in self.entries):
            return f"{counted(failed, 'check')} failed, so the folder is not confirmed."
        if self.result is None:
            return "The code is the model's. The folder has no property, so none is proved."
        if self.result.diff:
            return f"{HEADLINES[self.result.diff.verdict]}. The recorded comparison stands."
        judged, left_out = len(self.result.properties or ()), len(self.result.skipped)
        part = f": only {judged:,} of the spec's {judged + left_out:,} properties were judged" if left_out else ""
        lapsed = " Today it would fail, as a waiver has expired." if any(lapsed_waivers(self.result)) else ""
        return f"{headline(self.result)[0]}{part}.{lapsed} Every recorded verdict stands."

    def add(self, checked: Checked) -> None:
        if not checked.stands:
            self.entries.append(checked)
        elif checked.detail:
            self.confirmed.append(checked.detail)


def check(folder: PathLike, *, data: Any = None, holdout: Any = None, target: str | None = None) -> CheckResult:
    """Re-check a folder that `audit` or `export` wrote, or `verify` or `diff` with `proofs`. No solver is used.

    Give the `data` and the `holdout`, as for `audit`, to confirm that they are the tables that were judged.
    The answer is true if everything checked stands; `answer.result.passed` says whether the gate passed.
    """
    given: dict[TableRole, Any] = {"data": data, "holdout": holdout}

    def read_table(model: Model, role: TableRole) -> Rows | None:
        if given[role] is None:
            return None
        from verishape.tables import load_rows

        return load_rows(model, given[role], target=target)

    return check_any_folder(Path(folder), read_table)


def check_any_folder(path: Path, read_table: TableReader) -> CheckResult:
    if not is_export(path):
        if path.is_dir() and (manifest := load_manifest(path)) and manifest.kind == COMPARISON:
            return _check_comparison(ComparisonFolder(path), read_table)
        return _check_proof_folder(ProofFolder(path), read_table)
    from verishape.exporting.folder import ExportFolder

    export = ExportFolder(path)
    if export.has_verdicts:
        answer = _check_proof_folder(ProofFolder(path), read_table, export.files)
    else:
        answer, model = CheckResult(None), export.target.model
        _check_digests(path, answer, EXPORT, (*PROOF_FILES, *export.files))
        spec = f" and {export.target.bound.spec.digest[:12]}" if export.target.bound else ""
        answer.not_confirmed.append(
            f"who made the folder, and that it is for your model: compare {model.digest[:12]}{spec} (SHA-256)"
        )
    answer.entries.append(code := export.check_code())
    answer.confirmed += [f"the code, read back from {code.id} and its header"] if code.stands else []
    for checked in export.check_documents(answer.result):
        answer.add(checked)
    answer.not_confirmed += export.not_confirmed()
    return answer


def _check_comparison(folder: ComparisonFolder, read_table: TableReader) -> CheckResult:
    answer, inputs = CheckResult(folder.result, folder.check()), folder.result.inputs
    is_whole = all(entry.id for entry in answer.entries)
    if answer.passed:
        answer.confirmed.append("where decisions change and where they do not, from the two models and the spec")
    _check_digests(folder.path, answer, COMPARISON, COMPARISON_FILES)
    if is_whole and (data := read_table(folder.pair.first, "data")) is not None:
        answer.add(attempt(partial(folder.check_counts, data), data.name))
    elif inputs.rows is not None:
        answer.not_confirmed.append("the counts of rows: give the table with --data")
    if folder.diff.verdicts:
        answer.not_confirmed.append("each model's verdicts on the properties: 'verify --proofs' certifies those")
    digests = f"{folder.diff.old_model[:12]}, {inputs.model[:12]} and {inputs.spec[:12]}"
    answer.not_confirmed.append(
        f"who made the folder, and that it holds your models and spec: compare {digests} (SHA-256)"
    )
    return answer


def _check_proof_folder(folder: ProofFolder, read_table: TableReader, export_files: Sequence[str] = ()) -> CheckResult:
    tables = {role: read_table(folder.bound.given_model, role) for role in ROLES}
    given = {role: rows for role, rows in tables.items() if rows is not None}
    kind = EXPORT if export_files else "audit" if folder.result.audit else "verification"
    answer = CheckResult(folder.result)
    accepted = [attempt(partial(accept_table, folder, role, rows), rows.name) for role, rows in given.items()]
    _check_verdicts(folder, answer)
    for checked in accepted:
        answer.add(checked)
    _check_digests(folder.path, answer, kind, (*PROOF_FILES, *(REPORT_FILES if kind == "audit" else export_files)))
    if not any(entry.id is None for entry in answer.entries):  # or the record is too broken to render
        _check_tables(folder, answer)
        _check_affected(folder, answer)
        _check_reports(folder, answer)
    answer.not_confirmed += _beyond_checking(folder, given)
    return answer


def _check_verdicts(folder: ProofFolder, answer: CheckResult) -> None:
    checked, result = folder.check(), folder.result
    answer.entries += checked
    if standing := [entry for entry in checked if entry.stands and entry.verdict not in (None, Verdict.UNKNOWN)]:
        answer.confirmed.append(f"{counted(len(standing), 'verdict')}, from the model, the spec and the evidence")
    if all(entry.stands for entry in checked):
        answer.confirmed.append(f"the gate, from the spec's severities and its waivers as of {result.run.date[:10]}")
    if failing := [entry.id for entry in checked if entry.verdict and entry.id and not entry.stands]:
        answer.not_confirmed.append(f"the verdicts on {listed(failing)}, and so the gate")
    if result.skipped:
        answer.not_confirmed.append(f"{listed(list(result.skipped))}, which the run left out, and which may not hold")


def _check_digests(path: Path, answer: CheckResult, kind: str, patterns: Sequence[str]) -> None:
    if manifest := load_manifest(path):
        changed = list(changed_files(path, manifest, patterns))
        answer.entries += changed
        answer.confirmed += [] if changed else [f"the digests of all {len(manifest.files):,} files in {MANIFEST}"]
        is_whole = manifest.kind == kind and (kind == "audit" or answer.result is None or not answer.result.audit)
        answer.add(attempt(partial(require, is_whole, "the record is of another kind of run"), MANIFEST))
    elif answer.result is None or answer.result.run.revision:
        answer.add(Checked(MANIFEST, None, False, "it is gone, so nothing shows that the files are unchanged", True))
    else:
        answer.not_confirmed.append("that the files are unchanged: the release that wrote them kept no digests")
    if others := other_entries(path, [*named_like(path, patterns), "proofs/"]):
        answer.not_confirmed.append(f"{listed(others)}, which this run did not write and which were not read")


def _check_tables(folder: ProofFolder, answer: CheckResult) -> None:
    answer.add(attempt(partial(require_same_tables, folder.result)))
    for table in folder.result.audit.tables if folder.result.audit else ():
        if folder.evidence.holds(table.role):
            answer.add(attempt(partial(check_measures, folder, table)))
        else:
            answer.not_confirmed.append(f"the measures on the {table.role} table: give it with --{table.role}")


def _check_affected(folder: ProofFolder, answer: CheckResult) -> None:
    entries = [entry for entry in folder.result if entry.affected or entry.affected_rows or entry.reach]
    if folder.evidence.holds("data"):
        for entry in entries:
            answer.add(attempt(partial(check_affected, folder, entry, answer.not_confirmed.append), entry.id))
    elif entries:
        ids = listed([entry.id for entry in entries])
        answer.not_confirmed.append(f"which rows the failure of {ids} affects: give the table with --data")
    if placed := [entry.id for entry in entries if entry.reach in ("plausible", "outside")]:
        answer.not_confirmed.append(f"whether the failure of {listed(placed)} reaches into the envelope of the data")


def _check_reports(folder: ProofFolder, answer: CheckResult) -> None:
    result, bound = folder.result, folder.bound
    if result.audit is None:
        return
    due_files = evidence_files(bound, result, named_like(folder.path, PROOF_FILES))
    if result.run.revision and answer.passed and result.audit.evidence_files != due_files:
        answer.add(Checked(None, None, False, "the record names other files of evidence than the folder holds"))
    worded_alike = (result.run.versions.get("verishape"), result.run.revision) == (__version__, REVISION)

    def check_report(name: str, due: str) -> None:
        stored = read_bytes(folder.path / name, limit=MAX_REPORT_SIZE, what="report").decode(errors="replace")
        require(same_outcomes(name, stored, due), "it states another outcome than the record")
        require(not worded_alike or without_pictures(stored) == due, "its text is not what the record gives")

    try:
        texts = report_texts(result, bound.spec, audit_document(result, bound))
    except (LookupError, ArithmeticError, ValueError):  # its lists or counts do not fit each other
        answer.add(Checked(None, None, False, "no report can be made of this record, so no audit wrote it"))
        return
    if not result.run.revision:
        del texts["traceability.csv"]  # which that release did not write
    present = {name: due for name, due in texts.items() if (folder.path / name).exists()}
    if absent := [name for name in texts if name not in present]:
        answer.not_confirmed.append(f"{listed(absent)}, which the audit wrote and the folder does not hold")
    checked = [attempt(partial(check_report, name, due), name) for name, due in present.items()]
    answer.entries += [entry for entry in checked if not entry.stands]
    if names := ", ".join(str(entry.id) for entry in checked if entry.stands):
        what = "all the text" if worded_alike else "the gate and the verdicts"
        answer.confirmed.append(f"{what} in {names}, against the record")
    if not worded_alike:
        answer.not_confirmed.append("the reports' other words and figures, which another release wrote")


def _beyond_checking(folder: ProofFolder, given: Mapping[TableRole, Rows]) -> Iterator[str]:
    result = folder.result
    for role in ROLES:
        if role not in given and folder.evidence.holds(role):
            yield f"that the folder's {role} rows are those of your table: give it with --{role}"
    met_on_data = {entry.id for entry in result if entry.verdict.passes and not entry.on_holdout}
    for claim in filter(needs_unseen_rows, folder.bound.claims):
        if claim.id in met_on_data and result.audit and len(result.audit.tables) > 1:
            yield f"that {claim.id} holds for new rows: the release that wrote this did not let the holdout decide it"
    if consulted := [entry.id for entry in result if entry.second_opinion]:
        yield f"cvc5's second opinion on {listed(consulted)}"
    if result.audit:
        pdf = ", and what report.pdf says" if (folder.path / "report.pdf").exists() else ""
        yield f"the coverage and its gaps, the tests that found nothing, the pictures{pdf}: repeat the audit for these"
    model, spec = result.inputs.model[:12], result.inputs.spec[:12]
    yield f"who made the folder and when, and that it holds your model and spec: compare {model} and {spec} (SHA-256)"
