"""What someone else needs to repeat an audit, with no path of this machine in it."""

import dataclasses
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from verishape.folders import file_digest
from verishape.model import Rows
from verishape.numeric.short import number_text
from verishape.prove.effort import Engine
from verishape.result import Run
from verishape.result.audit import GivenFile
from verishape.spec import BoundSpec
from verishape.tables import ReadOptions

LIBRARIES = ("z3-solver", "python-flint", "hypothesis", "numpy", "scipy")  # those that the evidence rests on
TAB = "\t"


@dataclass(frozen=True, kw_only=True)
class AuditSettings:
    """Every choice that can change what an audit writes."""

    target: str | None = None
    pdf: bool = False
    keep_rows: bool = True
    seed: int = 0
    only: tuple[str, ...] | None = None
    timeout: float | None = None
    engine: Engine = "auto"
    reading: ReadOptions = field(default_factory=ReadOptions)

    def command(self, data: Rows | None, holdout: Rows | None) -> str:
        """To be run in the audit's folder."""
        words = ["verishape", "audit", "model.json", "spec.toml"]
        tables = {role: rows for role, rows in (("data", data), ("holdout", holdout)) if rows is not None}
        names = {role: rows.name if rows.digest else f"{role}.csv" for role, rows in tables.items()}
        for role, name in names.items():
            words += [f"--{role}", name if len(set(names.values())) == len(names) else f"{role}/{name}"]
        return shlex.join([*words, *self._flags(), *self._reading_flags(), "-o", "repeated"])

    def _flags(self) -> Iterator[str]:
        given = {
            "target": self.target,
            "timeout": None if self.timeout is None else number_text(self.timeout),
            "engine": None if self.engine == "auto" else self.engine,
            "seed": self.seed or None,
        }
        yield from (f"--{name}={value}" for name, value in given.items() if value is not None)
        yield from (f"--only={name}" for name in self.only or ())
        yield from ["--pdf"] * self.pdf + ["--no-rows"] * (not self.keep_rows)

    def _reading_flags(self) -> Iterator[str]:
        for option in dataclasses.fields(self.reading):
            name, value = option.name, getattr(self.reading, option.name)
            if value == option.default:
                continue
            flag = "--id" if name == "ids" else f"--{name.replace('_', '-')}"
            if isinstance(value, bool):
                yield flag if value else f"--no-{name}"
            elif isinstance(value, tuple):
                yield from (f"{flag}={entry}" for entry in value)
            else:
                yield f"{flag}={'tab' if value == TAB else value}"


def with_provenance(run: Run, bound: BoundSpec, model_file: Path | None, command: str) -> Run:
    spec_file = Path(bound.spec.source) if bound.spec.source else None
    given = (*_given("model", model_file, bound.given_model.digest), *_given("spec", spec_file, bound.spec.digest))
    versions = run.versions | {name: metadata.version(name) for name in LIBRARIES}
    return replace(run, versions=versions, command=command, spec_file=_repository_path(spec_file), given_files=given)


def _repository_path(spec_file: Path | None) -> str | None:
    """Where the spec lies below the root of its Git repository, or else below the working folder."""
    if spec_file is None or not (path := spec_file.resolve()).is_file():
        return None
    root = next((folder for folder in path.parents if (folder / ".git").exists()), Path.cwd())
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name


def _given(role: Literal["model", "spec"], path: Path | None, saved: str) -> Iterator[GivenFile]:
    if path and (digest := file_digest(path)) and digest != saved:
        yield GivenFile(role=role, name=path.name, digest=digest)
