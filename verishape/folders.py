"""Output folders, in which verishape replaces only the files that it wrote and that nobody has changed since.

A folder's manifest has the digest of each file that was written. New files are first written to a private scratch
folder inside it, and then moved into place. So the folder itself, with its permissions and its other files, stays.
"""

import hashlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from verishape.errors import InputError
from verishape.files import (
    MEBIBYTE,
    PathLike,
    decode_versioned,
    read_bytes,
    refuse_overwriting,
    refuse_read_only,
    signals_deferred,
    write_errors_explained,
)
from verishape.frozen import Frozen

MANIFEST = "manifest.json"
SCRATCH_PREFIX = ".verishape-unfinished-"


class Manifest(Frozen, frozen=True, kw_only=True):
    format: str
    version: int
    kind: str  # what the folder holds, such as "audit"
    files: dict[str, str]  # the SHA-256 of each file, by its path within the folder


def load_manifest(folder: Path) -> Manifest | None:
    """The folder's manifest, or None if it has none."""
    if not (path := folder / MANIFEST).exists():
        return None
    content = read_bytes(path, limit=16 * MEBIBYTE, what="manifest")
    return decode_versioned(content, Manifest, source=path, kind="manifest", newest=1)


def file_digest(path: Path) -> str | None:
    """The file's SHA-256, or None if there is no such file."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}.") from None


class OutputFolder:
    """A folder that is to be written. Make it before the work: it refuses at once what `write` would refuse.

    `names` are patterns for every file that this kind of run may write, such as "proofs/[0-9]*.json". It may take the
    place of an earlier run of its own `kind`, or of a kind in `supersedes`. None of the `inputs` is ever replaced.
    """

    def __init__(
        self,
        path: PathLike,
        kind: str,
        names: Iterable[str],
        *,
        supersedes: Iterable[str] = (),
        inputs: Iterable[PathLike | None] = (),
    ) -> None:
        self.path, self.kind, self.names = Path(path), kind, tuple(names)
        self._kinds, self._inputs = {kind, *supersedes}, tuple(inputs)
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{path}: this is a file, where a folder is needed.")
        with write_errors_explained(path), _locked(self.path):
            self._earlier_files()

    def write(self, files: Mapping[str, bytes]) -> None:
        """Put these files in the place of the earlier run's: all of them, or none."""
        with write_errors_explained(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            with _locked(self.path), signals_deferred():
                earlier, left_by_killed_runs = self._earlier_files(), list(self.path.glob(f"{SCRATCH_PREFIX}*"))
                for name in self.names:
                    (self.path / name).parent.mkdir(exist_ok=True)
                self._exchange(earlier, self._with_digests(files))
                for scratch in left_by_killed_runs:
                    shutil.rmtree(scratch)

    def _exchange(self, earlier: list[str], files: Mapping[str, bytes]) -> None:
        scratch = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=self.path))
        old, new = scratch / "old", scratch / "new"
        try:
            for name in {*earlier, *files}:
                (old / name).parent.mkdir(parents=True, exist_ok=True)
                (new / name).parent.mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (new / name).write_bytes(content)
                if name in earlier:
                    shutil.copymode(self.path / name, new / name)
            # The manifest is the last to go and the first to come, so that a killed run leaves no file unlisted.
            leaving = [(self.path / name, old / name) for name in earlier]
            _move_all(leaving + [(new / name, self.path / name) for name in files])
        finally:
            shutil.rmtree(scratch)

    def _earlier_files(self) -> list[str]:
        """What an earlier run wrote and is unchanged. Raises if anything else is in the way."""
        for folder in {(self.path / name).parent for name in self.names}:
            refuse_read_only(folder)
        ours = self._unchanged_files()
        links = [path for name in self.names if (path := self.path / name).is_symlink()]  # glob skips broken ones
        for path in (*links, *(path for pattern in self.names for path in sorted(self.path.glob(pattern)))):
            if (name := path.relative_to(self.path).as_posix()) not in ours:
                raise InputError(
                    f"{self.path}: this would replace {name}, and nothing shows that it is just as verishape wrote it. "
                    "Rename or remove it, or choose another folder."
                )
        for name in ours:
            refuse_overwriting(self.path / name, *self._inputs)
        return ours

    def _unchanged_files(self) -> list[str]:
        if (manifest := load_manifest(self.path)) is None:
            return []
        if manifest.kind not in self._kinds:
            raise InputError(f"{self.path}: the {manifest.kind} in this folder would be lost. Choose another folder.")
        inside = filter(self._is_inside, manifest.files)
        return [*(name for name in inside if file_digest(self.path / name) == manifest.files[name]), MANIFEST]

    def _is_inside(self, name: str) -> bool:
        """A link or a '..' may lead to anybody's file."""
        path = self.path.resolve() / name
        return os.path.isfile(path) and path.resolve() == path and not Path(name).is_absolute()

    def _with_digests(self, files: Mapping[str, bytes]) -> Mapping[str, bytes]:
        digests = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
        manifest = Manifest(format="verishape-manifest", version=1, kind=self.kind, files=digests)
        return {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n", **files}


class QueryFolder(OutputFolder):
    """SMT-LIB files. Scripts give every file of the folder to a solver, so each has its digest in a last comment."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path, "queries", ["property-*-query-*.smt2"])

    def _unchanged_files(self) -> list[str]:
        contents = {path.name: path.read_bytes() for path in self.path.glob(self.names[0]) if path.is_file()}
        bodies = {name: re.sub(rb"; sha256 \w+\n\Z", b"", content) for name, content in contents.items()}
        return [name for name, content in self._with_digests(bodies).items() if content == contents[name]]

    def _with_digests(self, files: Mapping[str, bytes]) -> Mapping[str, bytes]:
        return {name: body + f"; sha256 {hashlib.sha256(body).hexdigest()}\n".encode() for name, body in files.items()}


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Makes a second run wait for the first, where the file system can lock a folder."""
    if sys.platform == "win32" or not folder.is_dir():
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """If one move fails, those before it are undone."""
    started = []
    try:
        for source, destination in moves:
            started.append((source, destination))
            source.replace(destination)
    except BaseException:
        for source, destination in reversed(started):
            if not os.path.lexists(source):
                destination.replace(source)
        raise
