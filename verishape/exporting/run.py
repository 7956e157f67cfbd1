"""The steps of an export, in order. Nothing is written unless the code is proved."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from verishape import __version__
from verishape.adapters import as_model
from verishape.checker.certificates import PROOF_FILES, proof_files
from verishape.code_checker import CodeRejected, ProvedCode, prove_code
from verishape.errors import InputError, InternalError, suggestion
from verishape.exporting.c.program import write_program
from verishape.exporting.record import FORMAT_VERSION, KIND, ExportRecord, export_files
from verishape.exporting.self_test import self_test_c, self_test_of, vectors_csv
from verishape.exporting.sheet import gate_sentence, sheet_markdown
from verishape.exporting.target import InputType, Target
from verishape.exporting.vectors import choose_vectors
from verishape.files import PathLike
from verishape.folders import OutputFolder
from verishape.model import Model, Rows
from verishape.model.wording import printable
from verishape.prove.tasks import ProverSettings
from verishape.prove.verification import Verification
from verishape.report.views import result_text
from verishape.result import Result
from verishape.spec import BoundSpec, Spec, bind
from verishape.tables import load_rows


@dataclass(frozen=True)
class ExportResult:
    """What `export` wrote. It is true unless the spec's gate fails or is undecided."""

    folder: Path
    header: Path
    source: Path
    result: Result | None  # the verdicts, if there is a spec with properties
    summary: str  # what was written, and what is proved of it

    @property
    def exit_status(self) -> int:
        return 0 if self.result is None else self.result.exit_status

    @property
    def passed(self) -> bool:
        return self.exit_status == 0

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"<ExportResult, {'passed' if self.passed else 'not passed'}: {self.source}>"

    def __str__(self) -> str:
        return self.summary if self.result is None else f"{result_text(self.result)}\n\n{self.summary}"


def export(
    model: Any,
    spec: Spec | PathLike | None = None,
    data: Any = None,
    *,
    folder: PathLike,
    to: str = "c",
    name: str = "model",
    inputs: InputType = "float",
    holdout: Any = None,
    target: str | None = None,
    timeout: float | None = None,
) -> ExportResult:
    """Write C to `folder` that is proved to decide as the model does, with test vectors, a self-test and a sheet.

    With a `spec`, the code refuses inputs outside its domain and assumptions, and its properties are verified as by
    `verify`, which `data`, `holdout`, `target` and `timeout` are for. The code is written whatever the verdicts are.
    `name` starts the names of the files and of all in them. `inputs` is the type that the code takes.
    """
    for argument, known in ((to, ("c",)), (inputs, get_args(InputType))):
        if argument not in known:
            raise InputError(f"there is no export for {argument!r}. {suggestion(argument, known)}")
    own = as_model(model, data)
    rows, held = (None if table is None else load_rows(own, table, target=target) for table in (data, holdout))
    source = model if isinstance(model, str | Path) else None
    return write_export(target_for(own, spec, name, inputs), folder, rows, held, timeout=timeout, model_file=source)


def target_for(model: Model, spec: Spec | PathLike | None, name: str, input_type: InputType) -> Target:
    target = Target(model, None if spec is None else bind(spec, model), str(name), input_type)
    target.require_exportable()
    return target


def write_export(
    target: Target,
    path: PathLike,
    data: Rows | None,
    holdout: Rows | None,
    *,
    timeout: float | None = None,
    model_file: PathLike | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> ExportResult:
    model, bound, names = target.model, target.bound, export_files(target.name)
    evidence = PROOF_FILES if bound and bound.claims else ("model.json", "spec.toml", "result.json")
    folder = OutputFolder(path, KIND, (*evidence, *names), inputs=[model_file, bound.spec.source if bound else None])
    result, files = _verified(bound, data, holdout, timeout, progress) if bound else (None, {})

    progress("writing the code")
    program = write_program(target, [gate_sentence(target, result), *_failures(result)])
    progress("proving the code")
    try:
        texts = program.header.encode(), program.source.encode()
        code = prove_code(
            *texts, model, bound, name=target.name, input_type=target.input_type, unit_bits=program.unit_bits
        )
    except CodeRejected as error:
        raise InternalError(f"the checker rejects the code that was written for this model: {error}") from None
    progress("choosing test vectors")
    vectors = choose_vectors(target)
    test = self_test_of(target, vectors, may_decline=code.may_decline)
    record = ExportRecord(
        format=f"verishape-{KIND}",
        version=FORMAT_VERSION,
        verishape=__version__,
        language="c",
        name=target.name,
        inputs=target.input_type,
        has_spec=bound is not None,
        unit_bits=program.unit_bits,
        thresholds_without_vectors=vectors.left_out,
    )
    documents = (
        self_test_c(target, test),
        vectors_csv(target, test),
        sheet_markdown(target, record, code, result, len(test.rows)),
    )
    contents = (*texts, *(text.encode() for text in documents), record.to_json())
    folder.write({"model.json": model.to_json().encode(), **files, **dict(zip(names, contents, strict=True))})
    header, source = (folder.path / name for name in names[:2])
    return ExportResult(
        folder.path, header, source, result, _summary(target, folder.path, code, result, len(test.rows))
    )


def _verified(
    bound: BoundSpec, data: Rows | None, holdout: Rows | None, timeout: float | None, progress: Callable[[str], None]
) -> tuple[Result | None, dict[str, bytes]]:
    """The verdicts and their evidence. A spec with no property only serves as the guard."""
    if not bound.claims:
        return None, {"spec.toml": bound.spec.to_toml().encode()}
    verification = Verification(bound, data, holdout, ProverSettings(timeout, certificates=True), progress=progress)
    result = verification.result()
    verification.raise_faults(result)
    return result, proof_files(bound, result, verification.certificates(), data, holdout)


def _failures(result: Result | None) -> list[str]:
    entries = [] if result is None else [entry for entry in result if not entry.verdict.passes]
    return [f"{entry.verdict.upper()}: {entry.id}: {entry.text or entry.claim}" for entry in entries]


def _summary(target: Target, folder: Path, code: ProvedCode, result: Result | None, vectors: int) -> str:
    what = "gives the model's class" if target.model.classes else "bounds the model's score"
    declining = " or declines" if code.may_decline and target.model.classes else ""
    lines = [
        f"Wrote {folder / target.name}.c and .h, a self-test of {vectors:,} vectors, and {folder / 'sheet.md'}.",
        f"Proved: the code {what}{declining} for every {target.input_type} input "
        f"{'inside the spec' if target.bound else 'that the model takes'}, and refuses every other.",
    ]
    if result is not None and not result.passed:
        lines.append("The model is not shown to meet its spec, and so neither is this code.")
    return "\n".join(map(printable, lines))
