"""The user's own rows, which settle what a native model leaves open and on which the import is tested too."""

import math
import os
import re
from datetime import datetime
from typing import Any

import numpy as np

from verishape.errors import InputError
from verishape.files import PathLike
from verishape.model import category_text
from verishape.model.inputs import category_value
from verishape.model.raw_table import RawTable
from verishape.tables import ReadOptions, load_table

FROM_FILE = "verishape read this from a file"  # a key in a frame's attrs
TRUTHS = {"true": 1.0, "false": 0.0}


def rows_and_labels(data: Any, target: str | None) -> tuple[Any, list[Any] | None, bool]:
    """A data frame, its rows' labels and whether it was a file: from a path, a frame, an array or an `(X, y)` pair."""
    if data is None:
        return None, None, False
    import pandas as pd

    data, labels = data if isinstance(data, tuple) and len(data) == 2 and np.ndim(data[1]) == 1 else (data, None)
    if isinstance(data, str | os.PathLike):
        data = read_frame(data)
    elif hasattr(data, "to_pandas"):
        data = data.to_pandas()
    try:
        holds_objects = isinstance(data, np.ndarray) and data.dtype == object  # whose None must not become NaN
        frame = pd.DataFrame(data, dtype=object if holds_objects else None)
    except (TypeError, ValueError):
        raise InputError("data is a path, a data frame, an array, a list of rows or the tuple (X, y).") from None
    if frame.empty:
        raise InputError("the data has no rows.")
    if labels is None and target in frame.columns:
        labels = frame[target]
    if labels is not None and len(labels) != len(frame):
        raise InputError(f"the data has {len(frame):,} rows, but {len(labels):,} labels.")
    return frame, None if labels is None else list(labels), FROM_FILE in getattr(data, "attrs", ())


def read_frame(path: PathLike, options: ReadOptions | None = None) -> Any:
    """A table's columns as numbers where that loses nothing, and as texts otherwise."""
    import pandas as pd

    options = options or ReadOptions()
    table = load_table(path, options)
    table.apply_markers(None)
    skipped = table.require_all([*options.drop, *options.ids], "to leave out")
    columns = {column: _cells(table, column) for column in range(len(table.names)) if column not in skipped}
    frame = pd.DataFrame(columns).set_axis([table.names[column] for column in columns], axis=1)
    frame.attrs[FROM_FILE] = True
    return frame


def _cells(table: RawTable, column: int) -> np.ndarray:
    (numbers, words), texts = table.numbers_in(column), table.texts(column)
    if not words and not any(re.match(r"0\d", text or "") for text in texts.distinct):
        return numbers
    cells = [math.nan if table.is_missing(column, text) else text for text in texts.distinct]
    return np.array(cells, object)[texts.codes]


def frame_to_plain(frame: Any) -> list[Any] | None:
    """A frame as lists for JSON: each column's label, its categories if it has that dtype, and its cells."""
    if frame is None:
        return None
    return [
        (label, list(cells.cat.categories), cells.cat.codes) if cells.dtype == "category" else (label, None, cells)
        for label, cells in frame.items()
    ]


def frame_from_plain(columns: list[Any] | None) -> Any:
    if columns is None:
        return None
    import pandas as pd

    series = [
        pd.Series(cells if categories is None else pd.Categorical.from_codes(cells, categories), name=label)
        for label, categories, cells in columns
    ]
    return pd.concat(series, axis=1)


def cell_key(cell: Any) -> float | str | None:
    """What a cell says, however it is typed: 1, 1.0, "1" and True have one key, and a missing value has None."""
    text = category_text(cell)
    if text is None or text.lower() in TRUTHS:
        return text and TRUTHS[text.lower()]
    try:
        number = float(text)
    except ValueError:
        value = category_value(text)
        return str(value) if isinstance(value, datetime) else text
    return number if abs(number) < 2**53 else text


def distinct_cells(column: Any) -> list[Any]:
    """The values that occur in a frame's column, apart from the missing one."""
    return list(column.dropna().unique())
