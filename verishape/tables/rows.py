"""A table as one model sees it: read as the model's training table was, with its labels, through the one encoder."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verishape.errors import InputError, listed
from verishape.model import NO_LABEL, Feature, Model, Rows
from verishape.model.inputs import encode_columns, match_columns
from verishape.model.other_columns import EncodedColumn, OtherColumns
from verishape.model.remembered import Remembered
from verishape.model.wording import counted
from verishape.tables.column_types import typed_column
from verishape.tables.formats import load_table
from verishape.tables.labels import class_indices
from verishape.tables.loaded import LoadedTable, position_name
from verishape.tables.options import ReadOptions


def load_rows(model: Model, data: Any, *, target: str | None = None, options: ReadOptions | None = None) -> Rows:
    """The rows of a path, a data frame, an array or an `(X, y)` pair. Without labels, theirs are None."""
    if isinstance(data, Rows):
        if data.values.ndim != 2 or data.values.shape[1] != len(model.features):
            raise InputError(f"{data.name}: these rows were encoded for another model.")
        return data
    table, label = _table_for(model, data, target, options)
    labels = (
        None if label is None or not model.classes else class_indices(table, label, model.classes, model.naming_hint)
    )
    rows = _encoded(table, model, label)
    if label is not None and not model.classes and len(table.columns[label]) == len(rows):
        return replace(rows, targets=encode_columns(table, [Feature(table.names[label])], [label])[:, 0])
    if labels is not None and len(labels) != len(rows):
        raise InputError(f"the data has {len(rows):,} rows but {len(labels):,} labels.")
    return rows if labels is None or (labels == NO_LABEL).all() else replace(rows, labels=labels)


def load_inputs(
    model: Model, data: Any, *, target: str | None = None, options: ReadOptions | None = None
) -> tuple[Rows, dict[str, list[str]]]:
    """The rows to predict, whatever their labels say, and the id columns to print beside the predictions."""
    table, label = _table_for(model, data, target, options)
    remembered = [column for column in map(table.find, Remembered.of(model.notes).ids) if column is not None]
    ids = table.require_all(table.options.ids, "to keep as an id") or remembered
    return _encoded(table, model, label), {table.names[column]: table.written(column) for column in ids}


def _table_for(
    model: Model, data: Any, target: str | None, options: ReadOptions | None
) -> tuple[LoadedTable, int | None]:
    """The table, and its label column if it has one."""
    names, remembered = [feature.name for feature in model.features], Remembered.of(model.notes)
    data, given_labels = data if _is_pair(data) else (data, None)
    label_name = target or model.target
    expected = [*names, label_name] if label_name and isinstance(data, str | os.PathLike) else names
    options = options or ReadOptions()
    options = replace(options, missing=tuple(dict.fromkeys(remembered.missing + options.missing)))
    table = load_table(data, options, expected=expected, header_is_optional=bool(remembered.columns))
    if not table.has_header:
        table.names = _names_without_header(table, model, target)
    if given_labels is not None:
        table.names.append("(label)")
        table.columns.append(given_labels if np.ndim(given_labels) == 1 else np.ravel(given_labels))
        label: int | None = len(table.names) - 1
    elif target is not None:
        label = table.require(target, "for the label")
    else:
        label = None if model.target is None or model.target in names else table.find(model.target, reserved=names)
    table.apply_markers(label)
    return table, label


def _is_pair(data: Any) -> bool:
    """Whether a tuple is `(X, y)` rather than two rows."""
    return isinstance(data, tuple) and len(data) == 2 and (isinstance(data[0], Mapping) or np.ndim(data[0]) == 2)


def _names_without_header(table: LoadedTable, model: Model, target: str | None) -> list[str]:
    """The training file's names or the model's, with or without the label's, whichever has the table's width."""
    names, trained = [feature.name for feature in model.features], list(Remembered.of(model.notes).columns)
    layouts = [trained, [name for name in trained if name != model.target], names]
    if not (trained or target or table.options.drop or table.options.ids):
        layouts.append([*names, model.target or position_name(len(names))])
    fitting = [layout for layout in layouts if len(layout) == len(table.names)]
    if trained and not fitting:
        raise InputError(
            f"{table.name}: it has {len(table.names)} columns and no header, but the model was trained on a file of "
            f"{len(trained)}. Give the same columns, with or without the label, or add a header."
        )
    return fitting[0] if fitting else table.names


def _encoded(table: LoadedTable, model: Model, label: int | None) -> Rows:
    options = table.options
    columns = match_columns(table, model.features, skip={label, *table.locate_all(options.drop + options.ids)})
    values = encode_columns(table, model.features, columns, unseen_as_missing=options.unseen_as_missing)
    if not len(values):
        raise InputError("the data has no rows.")
    if table.digest and len(columns) > 1 and (blank := np.flatnonzero(np.isnan(values).all(axis=1)).tolist()):
        table.warn(
            blank[0],
            columns[0],
            f"every feature is missing in {counted(len(blank), 'row')}, first in this one. Delete any that is no data.",
        )
    read = set(columns)
    if unused := [name for column, name in enumerate(table.names) if column not in read and column != label]:
        table.notes.append(f"not used by the model: {listed(unused)}")
    notes = table.account({table.names[column]: values[:, index] for index, column in enumerate(columns)})
    others = [name for column, name in enumerate(table.names) if column not in read]
    other_columns = OtherColumns(others, partial(_other_column, table, len(values)))
    return Rows(values, None, table.numbers, table.name, table.digest, notes, tuple(table.left_out), other_columns)


def _other_column(table: LoadedTable, rows: int, name: str) -> EncodedColumn:
    """A column that the model does not read, with the type that its cells, its dtype or `--categorical` give it."""
    column = table.require(name, "for the spec")
    dtype = getattr(table.columns[column], "dtype", None)
    declared = str(dtype) == "category" or column in table.locate_all(table.options.categorical)
    feature, values = typed_column(table, column, categorical=declared, to_learn_from=False)
    if len(values) != rows:
        raise InputError(f"{table.name}: the columns differ in length.")
    return feature, values
