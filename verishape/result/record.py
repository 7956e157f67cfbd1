"""The whole record of a run, and its file."""

import datetime
import platform
from collections.abc import Iterator
from typing import Any

import msgspec

from verishape import __version__
from verishape.errors import suggestion
from verishape.files import MEBIBYTE, PathLike, decode_versioned, read_bytes, write_atomically
from verishape.frozen import Frozen
from verishape.model import Rows
from verishape.result.audit import Audit, GivenFile
from verishape.result.coverage import Coverage
from verishape.result.diff import Diff
from verishape.result.gate import Gate, exit_status
from verishape.result.tests import TestResult
from verishape.result.verdicts import PropertyResult, Verdict
from verishape.spec import BoundSpec

FORMAT_VERSION = 1  # rises only if an earlier reader would misread the keys that it knows
REVISION = 1  # of the version: rises with each release that adds keys, or words a claim or a reason differently
MAX_FILE_SIZE = 256 * MEBIBYTE


class Inputs(Frozen, frozen=True, kw_only=True):
    """SHA-256 digests of what was judged: the model and the spec as verishape saves them, and the data file."""

    model: str
    spec: str
    data: str | None = None
    data_values: str | None = None  # of the values of a table that is no file
    rows: int | None = None
    holdout: str | None = None
    holdout_rows: int | None = None
    left_out: tuple[str, ...] = ()  # lines and cells of the tables' files that were not taken as they stand
    assumptions: int = 0  # how many lines of `assume` the spec has

    @classmethod
    def of(cls, bound: BoundSpec, data: Rows | None, holdout: Rows | None = None) -> "Inputs":
        tables = [table for table in (data, holdout) if table is not None]
        return cls(
            model=bound.given_model.digest,
            spec=bound.spec.digest,
            data=None if data is None else data.digest,
            rows=None if data is None else len(data),
            holdout=None if holdout is None else holdout.digest,
            holdout_rows=None if holdout is None else len(holdout),
            left_out=tuple(f"{table.name}: {note}" for table in tables for note in table.left_out),
            assumptions=len(bound.facts),
        )


class Run(Frozen, frozen=True, kw_only=True):
    """Everything that may differ between two runs on the same inputs."""

    date: str
    versions: dict[str, str]
    revision: int = 0  # of the record's format
    seconds: dict[str, float]  # for each property
    setup_seconds: float = 0.0  # one-off imports and compilation
    command: str | None = None  # of an audit: repeats it from within its folder
    spec_file: str | None = None  # of an audit: where the spec lies in its repository
    given_files: tuple[GivenFile, ...] = ()  # of an audit

    @classmethod
    def now(cls, seconds: dict[str, float], **more: Any) -> "Run":
        date = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        versions = {"verishape": __version__, "python": platform.python_version()} | more.pop("versions", {})
        return cls(date=date, versions=versions, revision=REVISION, seconds=seconds, **more)


class Result(Frozen, frozen=True, kw_only=True):
    """A section that was not produced is None. `result[id]` is one property's verdict and evidence."""

    format: str = "verishape-result"
    version: int = FORMAT_VERSION
    verdict: Verdict | None = None  # the worst of the properties', waived or not
    # Only in the file, for readers that have no `exit_status` to call.
    saved_exit_status: int | None = msgspec.field(default=None, name="exit_status")
    inputs: Inputs
    warnings: tuple[str, ...] = ()
    properties: tuple[PropertyResult, ...] | None = None
    skipped: tuple[str, ...] = ()  # properties of the spec that were not asked for
    tests: tuple[TestResult, ...] | None = None
    coverage: Coverage | None = None
    audit: Audit | None = None
    diff: Diff | None = None
    run: Run

    def __getitem__(self, id: str) -> PropertyResult:
        known = {entry.id: entry for entry in self.properties or ()}
        if id not in known:
            raise KeyError(f"no property {id!r}. {suggestion(id, known)}")
        return known[id]

    def __iter__(self) -> Iterator[PropertyResult]:
        return iter(self.properties or ())

    def __contains__(self, id: object) -> bool:
        return any(entry.id == id for entry in self)

    @property
    def exit_status(self) -> int:
        """0 if the gate passes, 1 if it fails, 3 if it is undecided or nothing was checked."""
        gates: list[Gate] = [entry.gate for entry in self.properties or ()] + [test.gate for test in self.tests or ()]
        if self.coverage and self.coverage.fails_gate:
            gates.append("failed")
        if self.diff and not self.diff.verdict.passes:
            gates.append("failed" if self.diff.verdict == Verdict.REFUTED else "undecided")
        return exit_status([*gates, "undecided"] if self.properties == () else gates)

    @property
    def passed(self) -> bool:
        return self.exit_status == 0

    def __bool__(self) -> bool:
        """So that `assert verify(...)` means what it seems to."""
        return self.passed

    def __repr__(self) -> str:
        entries = ", ".join(f"{entry.id} {entry.verdict}" for entry in self.properties or ())
        others = [name for name in ("tests", "coverage", "audit", "diff") if getattr(self, name) is not None]
        return f"<Result, {'passed' if self.passed else 'not passed'}: {'; '.join(filter(None, [entries, *others]))}>"

    def __str__(self) -> str:
        from verishape import display

        return display.text(self)

    def _repr_html_(self) -> str:
        from verishape import display

        return display.notebook_html(self)

    def to_json(self) -> str:
        content = {"format": self.format, "version": self.version, "exit_status": self.exit_status}
        content |= msgspec.to_builtins(self)
        return msgspec.json.format(msgspec.json.encode(content), indent=1).decode() + "\n"

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.to_json())


def load_result(path: PathLike) -> Result:
    return msgspec.structs.replace(load_as_saved(path), saved_exit_status=None)


def load_as_saved(path: PathLike) -> Result:
    content = read_bytes(path, limit=MAX_FILE_SIZE, what="result file")
    return decode_versioned(content, Result, source=path, kind="result", newest=FORMAT_VERSION)
