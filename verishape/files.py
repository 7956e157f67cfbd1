"""Reading within a size limit, and writing all or nothing."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from verishape.errors import InputError

PathLike = str | os.PathLike[str]
MEBIBYTE = 2**20
T = TypeVar("T")


def read_bytes(path: PathLike, *, limit: int, what: str) -> bytes:
    try:
        with open(path, "rb") as file:
            too_large = os.fstat(file.fileno()).st_size > limit
            content = b"" if too_large else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read the {what}: {error.strerror}.") from None
    if too_large or len(content) > limit:
        raise InputError(f"{path}: a {what} may be at most {limit // MEBIBYTE} MiB.")
    return content


def decode_text(content: bytes, *, source: PathLike) -> str:
    """The text of a TOML or JSON file. Both are UTF-8 by definition; Windows editors put a byte-order mark first."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise InputError(f"{source}: this is not UTF-8 text. Save it as UTF-8.") from None


def decode_json(content: bytes, shape: type[T], *, source: PathLike, what: str) -> T:
    text = decode_text(content, source=source)
    try:
        return msgspec.json.decode(text, type=shape)
    except RecursionError:
        raise InputError(f"{source}: not a valid {what}: it is nested too deeply.") from None
    except (msgspec.DecodeError, InputError) as error:
        raise InputError(f"{source}: not a valid {what}: {error}") from None


class _Header(msgspec.Struct):
    format: str
    version: int


def decode_versioned(content: bytes, shape: type[T], *, source: PathLike, kind: str, newest: int) -> T:
    """Decode a `verishape-<kind>` file, looking at its version before anything that a newer one may have changed."""
    if not content[:1000].decode("utf-8-sig", "ignore").lstrip().startswith("{"):
        raise InputError(f"{source}: not a valid verishape {kind} file: it is no JSON object. Is it the right file?")
    header = decode_json(content, _Header, source=source, what=f"verishape {kind} file")
    if header.format != f"verishape-{kind}":
        raise InputError(f"{source}: its format is {header.format!r}, not 'verishape-{kind}'.")
    if not 1 <= header.version <= newest:
        raise InputError(
            f"{source}: this verishape reads {kind} files up to version {newest}, not version {header.version}. "
            "Upgrade verishape."
        )
    return decode_json(content, shape, source=source, what=f"{kind} file")


def refuse_overwriting(output: PathLike, *inputs: PathLike | None) -> None:
    if output == "-":
        raise InputError("an output needs a file's name, not '-'.")
    if os.path.isfile(output) and any(
        path and os.path.isfile(path) and os.path.samefile(path, output) for path in inputs
    ):
        raise InputError(f"{output}: this would overwrite an input. Give the output another name.")


def refuse_same_outputs(*outputs: PathLike | None) -> None:
    paths = [Path(output).resolve() for output in outputs if output]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"{twice[0]}: two outputs have this name, so one would be lost.")


def _scratch_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name[:100]}.{uuid.uuid4().hex[:8]}.partial")


def write_atomically(path: PathLike, content: bytes | str) -> None:
    data = content.encode() if isinstance(content, str) else content
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():  # such as /dev/stdout, which must not be replaced
            Path(path).write_bytes(data)
            return
        target = Path(path).resolve()
        scratch = _scratch_beside(target)
        try:
            scratch.touch()
            if target.is_file():
                shutil.copymode(target, scratch)
            scratch.write_bytes(data)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}.") from None


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """If one move fails or is interrupted, those before it are undone."""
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


@contextmanager
def replacing_folder(path: PathLike, *, owned: tuple[str, ...]) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `path` once the block has filled it.

    Entries of an earlier folder that match a pattern in `owned` are an earlier run's, and go. All others stay.
    """
    target = Path(path).resolve()
    if target.exists() and not target.is_dir():
        raise InputError(f"{path}: this is a file, where a folder is needed.")
    try:
        target.mkdir(parents=True, exist_ok=True)
        entries = list(target.iterdir())
        stale = [entry for entry in entries if any(entry.match(pattern) for pattern in owned)]
        # A folder that holds other things, or that cannot be renamed, is filled in place, entry by entry.
        whole = len(stale) == len(entries) and not target.is_mount() and not Path.cwd().is_relative_to(target)
        whole = whole and os.access(target.parent, os.W_OK)
        scratch = _scratch_beside(target if whole else target / "new")
        retired = scratch.with_suffix(".old")
        scratch.mkdir()
        try:
            yield scratch
            if whole:
                _move_all([(target, retired), (scratch, target)])
            else:
                retired.mkdir()
                moves = [(entry, retired / entry.name) for entry in stale]
                _move_all(moves + [(entry, target / entry.name) for entry in scratch.iterdir()])
            shutil.rmtree(retired)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}.") from None
