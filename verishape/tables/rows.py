"""A table as one model sees it: its columns matched to the model's features, whose types they take."""

import math
import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from verishape.errors import InputError, VerishapeWarning, suggestion
from verishape.model import Feature, Model, Rows
from verishape.model.inputs import UNSEEN_CAUTION
from verishape.model.wording import counted
from verishape.tables.cells import TRUTHS, Reader
from verishape.tables.formats import read_grid
from verishape.tables.grid import Cells, Grid, grid_of_frame, listed, position_name, tidy
from verishape.tables.kinds import not_a_number
from verishape.tables.labels import class_indices
from verishape.tables.numbers import parse_number
from verishape.tables.options import ReadOptions, Remembered


def load_rows(model: Model, data: Any, *, target: str | None = None, options: ReadOptions | None = None) -> Rows:
    """Encode a path, a data frame, an array or an `(X, y)` pair. Labels are None if there is no label column."""
    if isinstance(data, Rows):
        if data.values.ndim != 2 or data.values.shape[1] != len(model.features):
            raise InputError(f"{data.name}: these rows were encoded for another model.")
        return data
    options = Remembered.of(model).added_to(options or ReadOptions())
    data, given = data if _is_pair(data) else (data, None)
    grid = _grid(model, data, options, target)
    label = _label_column(grid, model, target) if given is None else _append_labels(grid, given)
    reader = Reader(grid, options, label=label)
    labels = None if label is None else class_indices(reader, label, model)
    return replace(_encode(reader, model, options, label), labels=labels)


def load_inputs(
    model: Model, data: Any, *, target: str | None = None, options: ReadOptions | None = None
) -> tuple[Rows, dict[str, list[str]]]:
    """Every row to predict, whatever its label says, and the id columns to print beside the predictions."""
    remembered = Remembered.of(model)
    options = remembered.added_to(options or ReadOptions())
    grid = _grid(model, data, options, target)
    ids = [*grid.require_all(options.ids, "to keep as an id")] if options.ids else [*map(grid.find, remembered.ids)]
    label = _label_column(grid, model, target)
    rows = _encode(Reader(grid, options, label=label), model, options, label)
    return rows, {grid.names[column]: grid.cells(column) for column in ids if column is not None}


def _is_pair(data: Any) -> bool:
    """Whether a tuple is `(X, y)` rather than two rows."""
    return isinstance(data, tuple) and len(data) == 2 and (isinstance(data[0], Mapping) or np.ndim(data[0]) == 2)


def _grid(model: Model, data: Any, options: ReadOptions, target: str | None) -> Grid:
    names = [feature.name for feature in model.features]
    if isinstance(data, str | os.PathLike):
        return _file_grid(model, data, options, target)
    if hasattr(data, "iloc") and data.ndim == 2 and any(isinstance(name, str) for name in data.columns):
        grid = grid_of_frame(data)
    else:
        grid = _plain_grid(data, names)
    if not grid.size:
        raise InputError("the data has no rows.")
    return grid


def _plain_grid(data: Any, names: list[str]) -> Grid:
    if isinstance(data, list) and data and all(isinstance(point, Mapping) for point in data):
        data = {name: [point[name] for point in data] for name in data[0] if all(name in point for point in data)}
    elif hasattr(data, "columns") and not hasattr(data, "iloc"):  # another library's data frame
        data = {name: data[name] for name in getattr(data, "column_names", data.columns)}
    if isinstance(data, Mapping):
        names, columns = [str(name) for name in data], [np.atleast_1d(_array(column)) for column in data.values()]
        if len({column.shape for column in columns}) != 1 or columns[0].ndim != 1:
            raise InputError("the data's columns differ in length.")
    else:
        try:
            array = _array(data)
        except ValueError:
            array = np.zeros(())
        if array.ndim == 0:
            raise InputError("data is a path, a data frame, an array, a list of rows or the tuple (X, y).")
        if array.ndim != 2 or array.shape[1] != len(names):
            raise InputError(f"expected rows of {len(names)} features, but got data of shape {array.shape}.")
        columns = list(array.T)
    return Grid("data", names, list[Cells](columns), len(columns[0]))


def _array(values: Any) -> np.ndarray:
    return np.asarray(values, object if isinstance(values, list | tuple) else None)


def _file_grid(model: Model, path: Any, options: ReadOptions, target: str | None) -> Grid:
    names, trained = [feature.name for feature in model.features], list(Remembered.of(model).columns)
    header = options.header if trained else options.header is not False
    label = target or model.target
    grid = read_grid(path, options, header=header, expected=[*names, label] if label else names)
    if grid.has_header:
        return grid
    layouts = [trained, [name for name in trained if name != model.target], names]
    if not trained and not target and not (options.drop or options.ids):
        layouts.append([*names, model.target or position_name(len(names))])
    fitting = next((layout for layout in layouts if len(layout) == len(grid.names)), None)
    if fitting is None and trained:
        raise InputError(
            f"{grid.name}: it has {len(grid.names)} columns and no header, but the model was trained on a file of "
            f"{len(trained)}. Give the same columns, with or without the label, or add a header."
        )
    grid.names = fitting or grid.names
    return grid


def _label_column(grid: Grid, model: Model, target: str | None) -> int | None:
    if target is not None:
        return grid.require(target, "for the label")
    names = [feature.name for feature in model.features]
    return None if model.target is None or model.target in names else grid.find(model.target, reserved=names)


def _append_labels(grid: Grid, given: Any) -> int:
    labels = _array(given).reshape(-1)
    if len(labels) != grid.size:
        raise InputError(f"the data has {grid.size:,} rows but {len(labels):,} labels.")
    grid.names, grid.columns = [*grid.names, "(label)"], [*grid.columns, labels]
    return len(grid.names) - 1


def _feature_columns(grid: Grid, model: Model, options: ReadOptions, label: int | None) -> list[int]:
    names = [feature.name for feature in model.features]
    exact = {name: index for index, name in enumerate(grid.names) if len(grid.names) > 100}  # spares a quadratic search
    unique = len(exact) == len(grid.names)
    found = [exact[name] if unique and name in exact else grid.find(name, reserved=names) for name in names]
    if None not in found and len(set(found)) == len(found):
        return [column for column in found if column is not None]
    unnamed = not grid.has_header or names == [f"x{index}" for index in range(len(names))]
    spare = [name for index, name in enumerate(grid.names) if index not in found and index != label]
    if unnamed and set(found) == {None}:
        skip = {label, *grid.require_all(options.drop + options.ids, "to leave out")}
        columns = [index for index in range(len(grid.names)) if index not in skip]
        if len(columns) != len(names):
            raise InputError(
                f"{grid.name}: its {len(columns)} columns cannot be matched by name, and the model has {len(names)} "
                "features. Name the label with --target and other columns with --drop, to match the rest in order."
            )
        grid.notes.append("columns matched to the model's features in order")
        if grid.has_header:
            pairs = [f"{name} = {grid.names[column]}" for name, column in zip(names, columns, strict=True)]
            message = f"{grid.name}: the model's features have no names, so they are matched in order: {listed(pairs)}."
            warnings.warn(message, VerishapeWarning, stacklevel=2)
        return columns
    absent = [name for i, name in enumerate(names) if found[i] is None or found[i] in found[:i]]
    others = f" (nor {listed(absent[1:])})" if absent[1:] else ""
    raise grid.no_column(absent[0], f"for the model{others}", among=spare)


def _encode(reader: Reader, model: Model, options: ReadOptions, label: int | None) -> Rows:
    grid = reader.grid
    columns = _feature_columns(grid, model, options, label)
    values = np.empty((grid.size, len(columns)), order="F")
    for index, (feature, column) in enumerate(zip(model.features, columns, strict=True)):
        values[:, index] = (
            _numbers(reader, column) if feature.categories is None else _codes(reader, column, feature, options)
        )
        gaps = np.isnan(values[:, index])
        if feature.required and gaps.any():
            raise grid.error(int(gaps.argmax()), column, "this model takes no missing value here.")
        reader.record_gaps(column, gaps)
    used = {label, *columns}
    if unused := [name for index, name in enumerate(grid.names) if index not in used]:
        grid.notes.append(f"not used by the model: {listed(unused)}")
    notes = (*grid.notes, *grid.left_out, *reader.notes())
    return Rows(values, None, grid.numbers, grid.name, grid.digest, notes, tuple(grid.left_out))


def _numbers(reader: Reader, column: int) -> np.ndarray:
    values, strays = reader.numbers(column)
    if strays and np.isnan(values).all() and all(cell.lower() in TRUTHS for cell in strays.values()):
        values[list(strays)] = [TRUTHS[cell.lower()] for cell in strays.values()]
    elif strays:
        raise not_a_number(reader, column, strays)
    return values


def _codes(reader: Reader, column: int, feature: Feature, options: ReadOptions) -> np.ndarray:
    cells, categories = reader.grid.columns[column], feature.categories or ()
    exact = {name: code for code, name in enumerate(categories)}
    by_value: dict[object, list[int]] = {}
    for code, name in enumerate(categories):
        by_value.setdefault(_value(name), []).append(code)
    texts, codes = reader.texts(column, verbatim=exact), list[float]()
    unseen = []
    for index, text in enumerate(texts.distinct):
        matches = [exact[text]] if text in exact else by_value.get(_value(text), [])
        if len(matches) == 1 and not reader.is_marked(column, text) and (text or isinstance(cells, str)):
            codes.append(matches[0])
        elif reader.is_gap(column, text):
            codes.append(math.nan)
        elif options.unseen_as_missing:
            codes.append(math.nan)
            unseen.append(index)
        else:
            problem = f"the model does not know the category {text[:80]!r}. {suggestion(text, categories)}"
            advice = " To take new categories as missing values, pass --unseen-as-missing."
            raise reader.grid.error(texts.first_row(index), column, problem + advice)
    if unseen:
        problem = (
            f"the model does not know the category {texts.distinct[unseen[0]][:80]!r}. It is taken as missing, like "
            f"all new ones ({texts.counts()[unseen].sum():,} in this column). {UNSEEN_CAUTION}"
        )
        reader.grid.warn(texts.first_row(unseen[0]), column, problem)
        cells_text = counted(int(texts.counts()[unseen].sum()), "cell")
        reader.grid.left_out.append(f"took {cells_text} of {feature.name!r} with an unknown category as missing")
    return np.array(codes, float)[texts.codes]


def _value(text: str) -> object:
    """What stays the same when a spreadsheet saves a category again: 07 becomes 7, and true becomes TRUE."""
    number = parse_number(text)
    if abs(number) < 2**53:
        return number
    return TRUTHS.get(text.lower(), tidy(text))
