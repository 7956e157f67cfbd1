"""A table for training, whose columns get their types from their cells."""

import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from verishape.errors import InputError, VerishapeWarning
from verishape.files import PathLike
from verishape.model import Model
from verishape.tables.cells import Reader
from verishape.tables.formats import read_grid
from verishape.tables.grid import Grid, listed
from verishape.tables.kinds import Categories, typed_column
from verishape.tables.labels import training_labels
from verishape.tables.layout import refuse_data_as_header
from verishape.tables.options import NOTE, ReadOptions, Remembered
from verishape.tables.suspects import is_identifier, leaks

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, np.ndarray | Categories]


@dataclass(frozen=True, eq=False)
class Table:
    features: "pd.DataFrame"  # float64 and category columns, NaN for a gap
    labels: np.ndarray | None  # Booleans, numbers or texts; None if no target was named
    target: str | None  # as the file spells it
    numbers: np.ndarray  # each row's line in the file
    ids: dict[str, list[str]]
    name: str
    digest: str | None  # SHA-256 of the file
    notes: tuple[str, ...]  # how the file was read
    remembered: Remembered
    suspects: tuple[str, ...]  # features that look like identifiers or leak the label

    def __len__(self) -> int:
        return len(self.numbers)


def read_table(path: PathLike, options: ReadOptions | None = None, *, target: str | None = None) -> Table:
    """Read a table to train on, warning about columns that look like identifiers or leak the label."""
    options = options or ReadOptions()
    by_name = [target] if target and not target.isdigit() and target != "last" else []
    grid = read_grid(path, options, header=options.header is not False, expected=by_name)
    if options.header is None and not any(grid.find(name) is not None for name in by_name):
        refuse_data_as_header(grid)
    label = None if target is None else grid.require(target, "for the label")
    ids = grid.require_all(options.ids, "to keep as an id")
    dropped = grid.require_all(options.drop, "to drop")
    if label in dropped:
        raise InputError(f"{grid.name}: the label column {target!r} cannot be dropped.")
    markers = _with_full_names(grid, options.missing)
    reader = Reader(grid, options, label=label)
    labels = None if label is None else training_labels(reader, label)
    columns = _features(reader, options, skip={label, *ids, *dropped})
    suspects = _identifiers(grid, columns) + ([] if labels is None else _leaking(grid, columns, labels))
    if categorical := [name for name, column in columns.items() if isinstance(column, Categories)]:
        grid.notes.append(f"categories in {listed(categorical)}")
    if dropped:
        grid.notes.append(f"dropped {listed([grid.names[column] for column in dropped])}")
    assert grid.numbers is not None
    return Table(
        features=_frame(columns),
        labels=labels,
        target=None if label is None else grid.names[label],
        numbers=grid.numbers,
        ids={grid.names[column]: grid.cells(column) for column in ids},
        name=grid.name,
        digest=grid.digest,
        notes=(*grid.notes, *grid.left_out, *reader.notes()),
        remembered=Remembered(markers, tuple(grid.names[c] for c in ids), () if grid.has_header else tuple(grid.names)),
        suspects=tuple(dict.fromkeys(suspects)),
    )


def remember_reading(model: Model, table: Table) -> Model:
    """The model with its label column, and what it takes to read later files as `table` was read."""
    note = msgspec.json.decode(msgspec.json.encode(table.remembered))
    notes = model.notes | {NOTE: note} if note else model.notes
    return msgspec.structs.replace(model, target=table.target or model.target, notes=notes)


def _with_full_names(grid: Grid, markers: tuple[str, ...]) -> tuple[str, ...]:
    """Markers that will mean the same in a file whose columns stand in another order."""
    parts = [marker.rpartition("=") for marker in markers]
    return tuple(
        f"{grid.names[grid.require(name, 'for a missing marker')]}={value}" if name else equals + value
        for name, equals, value in parts
    )


def _features(reader: Reader, options: ReadOptions, *, skip: set[int | None]) -> Columns:
    grid, columns = reader.grid, Columns()
    categorical = grid.require_all(options.categorical, "to mark as categorical")
    for index, name in enumerate(grid.names):
        if index in skip:
            continue
        if name in columns:
            grid.find(name)  # says which two columns share the name
        column = typed_column(reader, index, categorical=index in categorical)
        gaps = column.codes < 0 if isinstance(column, Categories) else np.isnan(column)
        if gaps.all():
            _leave_out(grid, name, "it holds no value")
        elif isinstance(column, Categories) and index not in categorical and is_identifier(name, column):
            # A model that knew these as categories would refuse every new row.
            _leave_out(grid, name, "it looks like an identifier, with another text in nearly every row")
        else:
            reader.record_gaps(index, gaps)
            columns[name] = column
    if not columns:
        raise InputError(f"{grid.name}: no column is left to learn from. Its columns are {listed(grid.names)}.")
    return columns


def _identifiers(grid: Grid, columns: Columns) -> list[str]:
    names = [name for name, cells in columns.items() if isinstance(cells, np.ndarray) and is_identifier(name, cells)]
    for name in names:
        _warn(
            f"{grid.name}: column {name!r} looks like an identifier, which says nothing about new rows. "
            f"Leave it out with --drop {name!r}, or with --id {name!r} to keep it beside predictions."
        )
    return names


def _leave_out(grid: Grid, name: str, reason: str) -> None:
    grid.notes.append(f"left out column {name!r}: {reason}")
    _warn(f"{grid.name}: {grid.notes[-1]}.")


def _leaking(grid: Grid, columns: Columns, labels: np.ndarray) -> list[str]:
    first = labels == labels[0]
    rare = first if first.mean() < 0.5 else ~first
    if names := [name for name, column in columns.items() if leaks(column, rare)]:
        _warn(
            f"{grid.name}: {listed(names)} may leak the label, which {'each' if len(names) > 1 else 'it'} gives away "
            f"on its own. Leave out what is known only after the outcome, with --drop {','.join(names)!r}."
        )
    return names


def _warn(message: str) -> None:
    warnings.warn(message, VerishapeWarning, stacklevel=3)


def _frame(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(
        {
            name: pd.Categorical.from_codes(c.codes, c.names) if isinstance(c, Categories) else c
            for name, c in columns.items()
        }
    )
