"""Reading within a size limit, and writing all or nothing."""

import csv
import io
import os
import re
import shutil
import signal
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from verishape.errors import InputError

PathLike = str | os.PathLike[str]
MEBIBYTE = 2**20
# What a spreadsheet would run as a formula. A signed number, or a sign on its own, is harmless.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d.,]*(?:[eE][+-]?\d+)?\s*\Z))")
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


def csv_text(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def inert_in_spreadsheets(text: str) -> str:
    """A cell that no spreadsheet runs as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def refuse_overwriting(output: PathLike, *inputs: PathLike | None) -> None:
    """Raise unless this file can be written without the loss of an input. Commands call it before their work."""
    if output == "-":
        raise InputError("an output needs a file's name, not '-'.")
    if os.path.isdir(output):
        raise InputError(f"{output}: cannot write: this is a folder, where a file's name is needed.")
    if os.path.isfile(output) and any(
        path and os.path.isfile(path) and os.path.samefile(path, output) for path in inputs
    ):
        raise InputError(f"{output}: this would overwrite an input. Give the output another name.")
    with write_errors_explained(output):
        if not _is_stream(output):
            refuse_read_only(Path(output).resolve().parent)
        if os.path.isfile(output) and not _is_writable(Path(output)):
            raise InputError(f"{output}: cannot write: the file is read-only.")


def refuse_same_outputs(*outputs: PathLike | None) -> None:
    paths = [Path(output).resolve() for output in outputs if output]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"{twice[0]}: two outputs have this name, so one would be lost.")


def refuse_read_only(folder: Path) -> None:
    """Raise unless files can be made in this folder, which need not exist yet."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise InputError(f"{existing}: cannot write: this is a file, where a folder is needed.")
    if not _is_writable(existing):
        raise InputError(f"{existing}: cannot write: the folder is read-only.")


def _is_writable(path: Path) -> bool:
    """The mode counts for the superuser too, as whom CI jobs often run."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _is_stream(path: PathLike) -> bool:
    """Such as /dev/stdout, which must be written to and not replaced."""
    return Path(path).is_char_device() or Path(path).is_fifo()


def write_atomically(path: PathLike, content: bytes | str) -> None:
    """Write the whole file, or leave it as it was. A file that is replaced keeps its permissions."""
    data = content.encode() if isinstance(content, str) else content
    refuse_overwriting(path)
    with write_errors_explained(path):
        if _is_stream(path):
            Path(path).write_bytes(data)
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
        with signals_deferred():
            try:
                scratch.touch()
                if target.is_file():
                    shutil.copymode(target, scratch)
                scratch.write_bytes(data)
                scratch.replace(target)
            finally:
                scratch.unlink(missing_ok=True)


@contextmanager
def write_errors_explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror or error}.") from None


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Hold back Ctrl-C, SIGTERM and SIGHUP to the end of the block, which can thus remove its scratch files."""
    received: list[int] = []
    handlers = {}
    if threading.current_thread() is threading.main_thread():  # no other may set handlers
        stops = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
        restorable = [stop for stop in stops if signal.getsignal(stop) is not None]
        handlers = {stop: signal.signal(stop, lambda number, _: received.append(number)) for stop in restorable}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in received:
            signal.raise_signal(number)
