"""The evidence in a folder of proofs: a certificate for each proof, and the tables that verdicts were counted on."""

import hashlib
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from verishape.checker.proofs import NoEvidence, Proof, Rejected
from verishape.claims.count_warnings import comparable
from verishape.errors import InputError
from verishape.files import MEBIBYTE, decode_versioned, read_bytes
from verishape.frozen import Frozen
from verishape.geometry import Point, Value
from verishape.model import NO_LABEL, Feature, Model, Rows, decode_point, encode
from verishape.result import Inputs, PropertyResult, Result
from verishape.result.audit import TableRole
from verishape.spec import BoundSpec, Claim
from verishape.spec.kinds import KINDS

TABLE_FILES = {"data": "rows.json", "holdout": "holdout-rows.json"}
PROOF_FILES = ("model.json", "spec.toml", "result.json", *TABLE_FILES.values(), "proofs/[0-9]*.json")
FORMAT_VERSION = 2
MAX_FILE_SIZE = 512 * MEBIBYTE


class Certificate(Frozen, frozen=True, kw_only=True):
    """Why a property is proved or vacuous. It names no query: the checker derives those from the model and spec."""

    format: str
    version: int
    witness: tuple[Point, ...] = ()  # an input, or a pair, that the property speaks of
    proofs: tuple[Proof, ...] = ()  # one for each query
    rows: dict[int, tuple[Proof, ...]] = {}  # noqa: RUF012 (likewise for each certified row, by its position)
    neighbours: dict[int, Point] = {}  # noqa: RUF012 (for each refuted row, an input of the other class)
    regions: dict[int, tuple[Proof, ...]] = {}  # noqa: RUF012 (of a comparison: that all in each region changes)

    @classmethod
    def of(cls, **parts: object) -> "Certificate":
        return cls(format="verishape-proof", version=FORMAT_VERSION, **parts)  # type: ignore[arg-type]


class StoredRows(Frozen, frozen=True, kw_only=True):
    format: str
    version: int
    values: list[list[Value]]  # in the order of the model's features
    labels: list[Annotated[int, msgspec.Meta(ge=NO_LABEL)]] | None = None
    targets: list[float | None] | None = None  # of a regressor
    numbers: list[int]
    other_features: tuple[Feature, ...] = ()  # further columns that a claim names. Their values come last in each row


def certificate_name(index: int) -> str:
    """Named by the property's place in the spec, as an id need not be a valid file name."""
    return f"proofs/{index + 1}.json"


def load_certificate(path: Path) -> Certificate:
    if not path.is_file():
        raise NoEvidence("the folder holds no certificate for it")
    content = read_bytes(path, limit=MAX_FILE_SIZE, what="proof file")
    return decode_versioned(content, Certificate, source=path, kind="proof", newest=FORMAT_VERSION)


def proof_files(
    bound: BoundSpec, result: Result, certificates: Mapping[int, Certificate], data: Rows | None, holdout: Rows | None
) -> dict[str, bytes]:
    """The contents of a folder of proofs. A table is in it only if it is given and a verdict was counted on it."""
    files = {"model.json": bound.given_model.to_json().encode(), "spec.toml": bound.spec.to_toml().encode()}
    for index, certificate in certificates.items():
        if data is not None or not (certificate.rows or certificate.neighbours):
            files[certificate_name(index)] = msgspec.json.encode(certificate)
    counted_on = {_table_file(entry) for entry in result}
    for name, rows in zip(TABLE_FILES.values(), (data, holdout), strict=True):
        if rows is not None and name in counted_on:
            files[name] = msgspec.json.encode(stored_rows(bound, rows))
    return files | {"result.json": result.to_json().encode()}


def evidence_files(bound: BoundSpec, result: Result, present: Container[str]) -> dict[str, tuple[str, ...]]:
    """For each property, those files of a folder that hold its evidence. A counterexample is in result.json."""
    found = {}
    for claim in (claim for claim in bound.claims if claim.id in result):
        entry = result[claim.id]
        names = [certificate_name(claim.index), _table_file(entry), "result.json" if entry.counterexample else None]
        found[claim.id] = tuple(name for name in names if name and name in present)
    return found


def _table_file(entry: PropertyResult) -> str | None:
    return TABLE_FILES["holdout" if entry.on_holdout else "data"] if KINDS[entry.kind].NEEDS_DATA else None


class StoredEvidence:
    """Reads what `proof_files` wrote, as it is needed. What the folder lacks raises `NoEvidence`."""

    def __init__(self, folder: Path, model: Model, inputs: Inputs) -> None:
        self._folder, self._model = folder, model
        self._row_counts = {"data": inputs.rows, "holdout": inputs.holdout_rows}
        self.tables: dict[TableRole, Rows] = {}  # those read so far, or given in place of rows that were left out

    def certificate(self, claim: Claim) -> Certificate:
        return load_certificate(self._folder / certificate_name(claim.index))

    @property
    def data(self) -> Rows:
        return self.table("data")

    @property
    def holdout(self) -> Rows:
        return self.table("holdout")

    def holds(self, role: TableRole) -> bool:
        return role in self.tables or (self._folder / TABLE_FILES[role]).is_file()

    def table(self, role: TableRole) -> Rows:
        if not self.holds(role):
            raise NoEvidence(f"it rests on rows that the folder leaves out: give them with --{role}")
        if role not in self.tables:
            rows = _load_rows(self._model, self._folder / TABLE_FILES[role])
            if len(rows) != self._row_counts[role]:
                raise Rejected("the folder does not hold as many rows as were judged")
            self.tables[role] = rows
        return self.tables[role]


def values_digest(rows: Rows) -> str:
    """The SHA-256 of a table's encoded values row by row, then its labels, all as little-endian doubles."""
    labels = np.empty(0) if rows.labels is None else rows.labels
    return hashlib.sha256(np.concatenate([comparable(rows).ravel(), labels]).astype("<f8").tobytes()).hexdigest()


def stored_rows(bound: BoundSpec, rows: Rows) -> StoredRows:
    named = {name for claim in bound.claims for name in claim.table_columns}
    others = [rows.other_columns[name] for name in sorted(named) if name in rows.other_columns]
    features = [*bound.model.features, *(feature for feature, _ in others)]
    width = len(bound.model.features)  # an ignored input may stand on both sides of it
    values = np.column_stack([(bound.widened(rows) or rows).values, *(column for _, column in others)])
    return StoredRows(
        format="verishape-rows",
        version=2 if others else 1,
        values=[
            [
                *decode_point(features[:width], row[:width]).values(),
                *decode_point(features[width:], row[width:]).values(),
            ]
            for row in values
        ],
        other_features=tuple(feature for feature, _ in others),
        labels=None if rows.labels is None else rows.labels.astype(int).tolist(),
        targets=None if rows.targets is None else [None if np.isnan(y) else y for y in rows.targets.tolist()],
        numbers=[rows.number(index) for index in range(len(rows))],
    )


def _load_rows(model: Model, path: Path) -> Rows:
    content = read_bytes(path, limit=MAX_FILE_SIZE, what="rows file")
    stored = decode_versioned(content, StoredRows, source=path, kind="rows", newest=2)
    features, width = (*model.features, *stored.other_features), len(model.features)
    lengths = {len(part) for part in (stored.values, stored.numbers, stored.labels, stored.targets) if part is not None}
    unknown_label = max(stored.labels or [NO_LABEL]) >= len(model.classes)
    if len(lengths) > 1 or unknown_label or any(len(row) != len(features) for row in stored.values):
        raise InputError(f"{path}: its rows, labels and numbers do not fit each other or the model.")
    cells = np.array(stored.values, object).reshape(-1, len(features))
    # Each apart, since an ignored input that a rate groups by is among the model's features too.
    others = {f.name: (f, encode([f], cells[:, [at]])[:, 0]) for at, f in enumerate(stored.other_features, width)}
    labels = None if stored.labels is None else np.array(stored.labels)
    targets = None if stored.targets is None else np.array(stored.targets, float)
    values = encode(model.features, cells[:, :width])
    return Rows(values, labels, np.array(stored.numbers), targets=targets, other_columns=others)
