"""The files of an export's folder, and the record that says how to read them."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from verishape.exporting.target import InputType
from verishape.files import MEBIBYTE, decode_versioned, read_bytes
from verishape.folders import load_manifest
from verishape.frozen import Frozen

KIND = "export"
RECORD, SHEET, VECTORS, SELF_TEST = "export.json", "sheet.md", "test/vectors.csv", "test/self_test.c"
FORMAT_VERSION = 1


class ExportRecord(Frozen, frozen=True, kw_only=True):
    format: str
    version: int
    verishape: str  # the release that wrote it
    language: Literal["c"]
    name: Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z][A-Za-z0-9_]{0,63}\Z")]
    inputs: InputType
    has_spec: bool
    unit_bits: Annotated[int, msgspec.Meta(ge=0, le=1074)]  # a hint for the proof: whole scores count in 2**-unit_bits
    thresholds_without_vectors: Annotated[int, msgspec.Meta(ge=0)]

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


def export_files(name: str) -> tuple[str, ...]:
    """The files that an export adds to those of a verification."""
    return f"{name}.h", f"{name}.c", SELF_TEST, VECTORS, SHEET, RECORD


def is_export(folder: Path) -> bool:
    """Whether anything says so. Hiding the record must not get C past `check` unread."""
    manifest = load_manifest(folder) if folder.is_dir() else None
    lists_code = manifest is not None and any(name.endswith((".c", ".h")) for name in manifest.files)
    return lists_code or (manifest.kind == KIND if manifest else (folder / RECORD).is_file())


def load_record(folder: Path) -> ExportRecord:
    content = read_bytes(folder / RECORD, limit=MEBIBYTE, what="export's record")
    return decode_versioned(content, ExportRecord, source=folder / RECORD, kind=KIND, newest=FORMAT_VERSION)
