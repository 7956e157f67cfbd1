"""What users pass to an estimator, as typed columns and labels."""

import datetime
import numbers
import warnings
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array, column_or_1d

from verishape.errors import InputError
from verishape.model import Feature, category_text
from verishape.model.inputs import encode_columns, match_columns
from verishape.model.raw_table import RawTable
from verishape.model.validation import MAX_CLASSES
from verishape.tables.unsuitable import IdentifierWarning, is_identifier

DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64, pd.Period)
# Text with this many distinct numbers, which fill this share of its cells, is a numeric column with a stray word.
MANY_NUMBERS, MOSTLY = 10, 0.8


def as_frame(X: Any) -> pd.DataFrame:
    """`X` as a frame. An array is checked as scikit-learn's own estimators check it."""
    if isinstance(X, pd.DataFrame):
        if 0 in X.shape:
            raise InputError(f"the data has {X.shape[0]} rows and {X.shape[1]} columns, and needs at least 1 of each.")
        return X
    if hasattr(X, "columns"):
        return as_frame(pd.DataFrame({name: np.asarray(X[name]) for name in X.columns}))
    array = check_array(X, dtype=None, ensure_all_finite=False)
    if array.dtype.kind in "US":  # NumPy turns the numbers of a mixed table into text
        return pd.DataFrame(array.astype(str)).apply(_numbers_if_all)
    return pd.DataFrame(array, copy=False)


def _numbers_if_all(column: pd.Series) -> pd.Series:
    try:
        return pd.Series(column.to_numpy(str).astype(float))
    except ValueError:
        return column


def features_of(frame: pd.DataFrame) -> tuple[Feature, ...]:
    """A feature for each column: numeric if it holds numbers, and categorical if it holds text or is so declared."""
    named = all(isinstance(name, str) for name in frame.columns)
    names = [str(name) if named else f"x{index}" for index, name in enumerate(frame.columns)]
    return tuple(Feature(name, _categories(name, frame.iloc[:, index])) for index, name in enumerate(names))


def _categories(name: str, column: pd.Series) -> tuple[str, ...] | None:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(dict.fromkeys(str(category_text(value)) for value in column.cat.categories))
    if column.dtype.kind in "iufc":
        return None
    present = column.dropna()
    kinds = set(map(type, present))
    if column.dtype.kind in "mM" or any(issubclass(kind, DATE_TYPES) for kind in kinds):
        raise InputError(f"column {name!r} holds dates or times. Drop it, or turn it into a number such as an age.")
    if kinds and kinds <= {bool, np.bool_}:
        return "False", "True"
    for kind in kinds:
        if not issubclass(kind, str | numbers.Real | Decimal | np.bool_):
            raise TypeError(f"column {name!r}: each cell of the argument must be a string or a number, not {kind}.")
    if not any(issubclass(kind, str) for kind in kinds):
        return None
    _refuse_stray_word(name, present)
    return tuple(sorted({str(category_text(value)) for value in present.unique()}))


def _refuse_stray_word(name: str, cells: pd.Series) -> None:
    counts = cells.value_counts(sort=False)
    numeric = pd.to_numeric(counts.index.to_series(), errors="coerce").notna().to_numpy()
    if numeric.sum() >= MANY_NUMBERS and MOSTLY * len(cells) <= counts[numeric].sum() < len(cells):
        row, word = next(iter(cells[cells.isin(counts.index[~numeric])].items()))
        raise InputError(
            f"row {row}, column {name!r}: {word!r} stands among numbers. Make it a missing value and the column "
            "numeric, or mark the column as categorical with .astype('category')."
        )


def encode_frame(features: tuple[Feature, ...], frame: pd.DataFrame, *, by_name: bool = False) -> np.ndarray:
    """The frame's encoded rows. An unknown category is taken as missing, with a warning: any fold may lack one."""
    names = list(frame.columns) if by_name else [feature.name for feature in features]
    table = RawTable(names, [cells for _, cells in frame.items()], numbers=row_numbers(frame))
    return encode_columns(table, features, match_columns(table, features), unseen_as_missing=True)


def warn_of_identifiers(features: tuple[Feature, ...], values: np.ndarray) -> None:
    for feature, column in zip(features, values.T, strict=True):
        if is_identifier(feature, column):
            problem = f"column {feature.name!r} looks like an identifier, which says nothing about new rows."
            warnings.warn(f"{problem} Drop it from X if it is one.", IdentifierWarning, stacklevel=4)


def row_numbers(frame: pd.DataFrame) -> np.ndarray:
    """What to call each row in front of users: its index if that is a number, and else its position."""
    return np.asarray(frame.index) if frame.index.dtype.kind in "iu" else np.arange(len(frame))


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's index into them."""
    if y is None:
        raise InputError("training requires y to be passed, but the target y is None.")
    labels = column_or_1d(y.to_numpy(object) if isinstance(y, pd.Series) else y, warn=True)
    if len(unlabelled := np.flatnonzero(pd.isna(labels))):
        raise InputError(f"row {unlabelled[0]} has no label: y contains NaN. Drop the rows without one.")
    if labels.dtype == object and not all(isinstance(label, str) for label in labels):
        if not all(isinstance(label, numbers.Real | np.bool_) for label in labels):
            raise InputError("Unknown label type: the labels must be all text, all numbers or all Booleans.")
        labels = np.array(labels.tolist())
    if labels.dtype.kind not in "OUbiuf" or (labels.dtype.kind == "f" and np.isinf(labels).any()):
        raise InputError("Unknown label type: y holds dates, bytes or infinity, not text, numbers or Booleans.")
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) > 2 and labels.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise InputError("Unknown label type: continuous. A classifier needs a label with a few values.")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"the labels have {len(classes):,} values, and a model may have {MAX_CLASSES} classes.")
    return classes, codes
