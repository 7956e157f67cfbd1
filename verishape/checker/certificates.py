"""The files of a proofs folder, beyond the model, the spec and the result."""

from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from verishape.checker.proofs import Proof
from verishape.errors import InputError
from verishape.files import MEBIBYTE, PathLike, decode_versioned, read_bytes
from verishape.frozen import Frozen
from verishape.geometry import Point, Value
from verishape.model import Model, Rows, decode_point

FOLDER_ENTRIES = ("model.json", "spec.toml", "result.json", "rows.json", "proofs")
FORMAT_VERSION = 1
MAX_FILE_SIZE = 512 * MEBIBYTE


class Certificate(Frozen, frozen=True, kw_only=True):
    """Why a property is proved or vacuous. It names no query: the checker derives those from the model and spec."""

    format: str
    version: int
    witness: tuple[Point, ...] = ()  # an input, or a pair, that the property speaks of
    proofs: tuple[Proof, ...] = ()  # one for each query
    rows: dict[int, tuple[Proof, ...]] = {}  # noqa: RUF012 (likewise for each certified row, by its position)
    neighbours: dict[int, Point] = {}  # noqa: RUF012 (for each refuted row, an input of the other class)

    @classmethod
    def of(cls, **parts: object) -> "Certificate":
        return cls(format="verishape-proof", version=FORMAT_VERSION, **parts)  # type: ignore[arg-type]


class StoredRows(Frozen, frozen=True, kw_only=True):
    format: str
    version: int
    values: list[list[Value]]  # in the order of the model's features
    labels: list[Literal[-1, 0, 1]] | None = None
    numbers: list[int]


def certificate_path(folder: Path, index: int) -> Path:
    """Named by the property's place in the spec, as an id need not be a valid file name."""
    return folder / "proofs" / f"{index + 1}.json"


def refuse_foreign_folder(path: PathLike) -> None:
    """A user's own model.json or spec.toml must not be taken for an earlier run's, and replaced."""
    if Path(path, "report.html").exists():
        raise InputError(f"{path}: this holds an audit, whose reports would no longer fit it. Choose another folder.")
    taken = [name for name in FOLDER_ENTRIES if Path(path, name).exists()]
    if taken and not (Path(path, "result.json").is_file() and {"model.json", "spec.toml"} <= set(taken)):
        raise InputError(f"{path}: this would replace {taken[0]}, which is no earlier run's. Choose another folder.")


def load_certificate(path: Path) -> Certificate:
    content = read_bytes(path, limit=MAX_FILE_SIZE, what="proof file")
    return decode_versioned(content, Certificate, source=path, kind="proof", newest=FORMAT_VERSION)


def rows_json(model: Model, rows: Rows) -> bytes:
    stored = StoredRows(
        format="verishape-rows",
        version=FORMAT_VERSION,
        values=[list(decode_point(model.features, row).values()) for row in rows.values],
        labels=None if rows.labels is None else rows.labels.astype(int).tolist(),
        numbers=[rows.number(index) for index in range(len(rows))],
    )
    return msgspec.json.encode(stored)


def load_stored_rows(model: Model, path: Path) -> Rows:
    content = read_bytes(path, limit=MAX_FILE_SIZE, what="rows file")
    stored = decode_versioned(content, StoredRows, source=path, kind="rows", newest=FORMAT_VERSION)
    lengths = {len(stored.values), len(stored.numbers), len(stored.values if stored.labels is None else stored.labels)}
    if len(lengths) > 1 or any(len(row) != len(model.features) for row in stored.values):
        raise InputError(f"{path}: its rows, labels and numbers do not fit each other or the model.")
    values = model.encode(np.array(stored.values, object).reshape(-1, len(model.features)))
    return Rows(values, None if stored.labels is None else np.array(stored.labels), np.array(stored.numbers))
