"""A table to train on, whose features get their types from their cells."""

import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from verishape.errors import InputError, VerishapeWarning, listed
from verishape.files import PathLike, csv_text
from verishape.model import NO_LABEL, Feature, Label, Model
from verishape.model.remembered import NOTE, Remembered
from verishape.model.wording import counted
from verishape.tables.column_types import typed_column
from verishape.tables.formats import load_table
from verishape.tables.labels import class_indices, training_classes, unlabelled_advice
from verishape.tables.layout import refuse_data_as_header
from verishape.tables.loaded import LoadedTable
from verishape.tables.numbers import unambiguous_text
from verishape.tables.options import ReadOptions
from verishape.tables.unsuitable import is_identifier, leaks, names_each_row

if TYPE_CHECKING:
    import pandas as pd

EncodedColumns = dict[Feature, np.ndarray]


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """All rows of a file. `features` and `labels` give those that have a label, as an estimator takes them."""

    source: LoadedTable
    columns: EncodedColumns
    target: str  # as the file spells it
    classes: tuple[Label, ...]  # sorted
    indices: np.ndarray  # for each row, an index into the classes, or NO_LABEL
    notes: tuple[str, ...]  # how the file was read
    remembered: Remembered
    unsuitable: tuple[str, ...]  # features that look like identifiers or leak the label

    def __len__(self) -> int:
        return int(self.labelled.sum())

    @property
    def labelled(self) -> np.ndarray:
        return self.indices != NO_LABEL

    @property
    def features(self) -> "pd.DataFrame":
        """Columns of doubles and of categories. The index has the rows' lines, by which the learners name them."""
        import pandas as pd

        frame = pd.DataFrame({feature.name: column for feature, column in self.columns.items()}, self.source.numbers)
        for feature in self.columns:
            if feature.categories is not None:
                codes = frame[feature.name].fillna(-1).astype(int)
                frame[feature.name] = pd.Categorical.from_codes(codes, feature.categories)
        return frame[self.labelled]

    @property
    def labels(self) -> np.ndarray:
        return np.array(self.classes, object if isinstance(self.classes[0], str) else None)[self.indices[self.labelled]]

    def as_csv(self, chosen: np.ndarray) -> str:
        """The rows in this mask, with all of the file's columns, as a CSV that the model reads with no flag."""
        numeric = {feature.name: values for feature, values in self.columns.items() if feature.categories is None}
        columns = []
        for column, name in enumerate(self.source.names):
            if name in numeric:
                columns.append(["" if np.isnan(value) else unambiguous_text(value) for value in numeric[name][chosen]])
            else:
                columns.append(list(compress(self.source.written(column), chosen)))
        return csv_text([self.source.names, *zip(*columns, strict=True)])


def read_table(path: PathLike, options: ReadOptions | None = None, *, target: str) -> TrainingTable:
    """The table in a file, with warnings of columns that look like identifiers or leak the label."""
    options = options or ReadOptions()
    by_name = not target.isdigit() and target != "last"
    table = load_table(path, options, expected=[target] if by_name else [])
    if options.header is None and not (by_name and table.find(target) is not None):
        refuse_data_as_header(table)
    label = table.require(target, "for the label")
    ids = table.require_all(options.ids, "to keep as an id")
    dropped = table.require_all(options.drop, "to drop")
    if label in dropped:
        raise InputError(f"{table.name}: the label column {target!r} cannot be dropped.")
    remembered = Remembered(
        missing=tuple(_with_full_name(table, marker) for marker in options.missing),
        ids=tuple(table.names[column] for column in ids),
        columns=() if table.has_header else tuple(table.names),
    )
    table.apply_markers(label)
    classes = training_classes(table, label)
    indices = class_indices(table, label, classes)
    if unlabelled := int((indices == NO_LABEL).sum()):
        problem = f"training leaves out {counted(unlabelled, 'row')} with no {table.names[label]!r}."
        _warn(table, problem + unlabelled_advice(table, label))
    columns = _typed_columns(table, skip={label, *ids, *dropped})
    unsuitable = tuple(dict.fromkeys(_numeric_identifiers(table, columns) + _leaking(table, columns, indices)))
    if categorical := [feature.name for feature in columns if feature.categories is not None]:
        table.notes.append(f"categories in {listed(categorical)}")
    if dropped:
        table.notes.append(f"dropped {listed([table.names[column] for column in dropped])}")
    notes = table.account({feature.name: column for feature, column in columns.items()})
    return TrainingTable(table, columns, table.names[label], classes, indices, notes, remembered, unsuitable)


def remember_reading(model: Model, table: TrainingTable) -> Model:
    """The model with its label column, and what it takes to read later files as `table` was read."""
    note = msgspec.json.decode(msgspec.json.encode(table.remembered))
    return msgspec.structs.replace(
        model, target=table.target, notes=model.notes | {NOTE: note} if note else model.notes
    )


def _with_full_name(table: LoadedTable, marker: str) -> str:
    """A `--missing` marker that will mean the same in a file whose columns stand in another order."""
    name, _, text = marker.rpartition("=")
    return f"{table.names[table.require(name, 'for a missing marker')]}={text}" if name else marker


def _typed_columns(table: LoadedTable, *, skip: set[int]) -> EncodedColumns:
    categorical = table.require_all(table.options.categorical, "to mark as categorical")
    columns: EncodedColumns = {}
    names = {column: name for column, name in enumerate(table.names) if column not in skip}
    for name, count in Counter(names.values()).items():
        if count > 1:
            table.find(name)  # says which two columns share the name
    for column, name in names.items():
        feature, values = typed_column(table, column, categorical=column in categorical)
        if np.isnan(values).all():
            _leave_out(table, name, "it holds no value")
        elif column not in categorical and names_each_row(feature, values):
            # A model that knew these as categories would refuse every new row.
            _leave_out(table, name, "it looks like an identifier, with another text in nearly every row")
        else:
            columns[feature] = values
    if not columns:
        raise InputError(f"{table.name}: no column is left to learn from. Its columns are {listed(table.names)}.")
    return columns


def _numeric_identifiers(table: LoadedTable, columns: EncodedColumns) -> list[str]:
    """It warns of categorical ones too, which need no range in a spec."""
    identifiers = [feature for feature, values in columns.items() if is_identifier(feature, values)]
    for name in (feature.name for feature in identifiers):
        advice = f"Leave it out with --drop {name!r}, or with --id {name!r} to keep it beside predictions."
        _warn(table, f"column {name!r} looks like an identifier, which says nothing about new rows. {advice}")
    return [feature.name for feature in identifiers if feature.categories is None]


def _leaking(table: LoadedTable, columns: EncodedColumns, indices: np.ndarray) -> list[str]:
    labelled = indices != NO_LABEL
    rare = indices[labelled] == np.bincount(indices[labelled]).argmin()
    if names := [feature.name for feature, values in columns.items() if leaks(feature, values[labelled], rare)]:
        problem = f"{listed(names)} may leak the label, which {'each' if names[1:] else 'it'} gives away on its own."
        _warn(table, f"{problem} Leave out what is known only after the outcome, with --drop {','.join(names)!r}.")
    return names


def _leave_out(table: LoadedTable, name: str, reason: str) -> None:
    table.notes.append(f"left out column {name!r}: {reason}")
    _warn(table, f"{table.notes[-1]}.")


def _warn(table: LoadedTable, message: str) -> None:
    warnings.warn(f"{table.name}: {message}", VerishapeWarning, stacklevel=3)
