"""Users' rows as an *encoded* matrix: one column for each feature, categories as their index, NaN for missing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verishape.errors import InputError, suggestion
from verishape.geometry import Point
from verishape.model.parts import Feature
from verishape.numeric.short import number_text

NO_LABEL = -1  # in `Rows.labels`, for a row whose label is missing
UNSEEN_CAUTION = "Proofs cover such rows only if the spec's domain says 'missing = true' for this feature."


@dataclass(frozen=True, eq=False)
class Rows:
    """A table as one model sees it."""

    values: np.ndarray  # encoded
    labels: np.ndarray | None = None  # for each row, an index into the model's classes, or NO_LABEL
    numbers: np.ndarray | None = None  # each row's line in its file, if it came from one
    name: str = "data"
    digest: str | None = None  # SHA-256 of the file
    notes: tuple[str, ...] = ()  # how the file was read
    left_out: tuple[str, ...] = ()  # those notes that tell of lines or cells of the file which are not in `values`

    def __len__(self) -> int:
        return len(self.values)

    @property
    def labelled(self) -> np.ndarray:
        """Which rows have a label."""
        return np.zeros(len(self), bool) if self.labels is None else self.labels != NO_LABEL

    def take(self, chosen: np.ndarray) -> "Rows":
        """Some of the rows, chosen by a mask or by position. They keep their numbers."""
        numbers = np.arange(len(self)) if self.numbers is None else self.numbers
        labels = None if self.labels is None else self.labels[chosen]
        return replace(self, values=self.values[chosen], labels=labels, numbers=numbers[chosen])

    def number(self, index: int) -> int:
        """What to call a row in front of users: its line in the file, or else its position from 0."""
        return int(index if self.numbers is None else self.numbers[index])


def category_text(value: object) -> str | None:
    """The category that a cell names, or None for a gap. 1, 1.0 and "1" are one category."""
    if isinstance(value, str):
        return str(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float | np.floating):
        return None if math.isnan(value) else number_text(float(value))
    return str(value)


def encode(features: Sequence[Feature], data: Any) -> np.ndarray:
    """Encode a data frame, an array, a mapping of columns, a point or a list of points."""
    columns = _columns(features, data)
    if len({len(column) for column in columns}) > 1:
        raise InputError("the columns differ in length.")
    encoded = np.empty((len(columns[0]), len(features)), order="F")
    for index, (feature, column) in enumerate(zip(features, columns, strict=True)):
        if column.ndim != 1:
            raise InputError(f"column {feature.name!r} must hold one value for each row.")
        encoded[:, index] = _numbers(feature, column) if feature.categories is None else _codes(feature, column)
        if feature.required and len(gaps := np.flatnonzero(np.isnan(encoded[:, index]))):
            raise InputError(f"row {gaps[0]}, column {feature.name!r}: this model takes no missing value here.")
    return encoded


def decode_point(features: Sequence[Feature], row: Sequence[float] | np.ndarray) -> Point:
    return {
        feature.name: None
        if math.isnan(value)
        else float(value) + 0.0
        if feature.categories is None
        else feature.categories[int(value)]
        for feature, value in zip(features, row, strict=True)
    }


def _columns(features: Sequence[Feature], data: Any) -> list[np.ndarray]:
    if isinstance(data, list | tuple) and data and all(isinstance(point, Mapping) for point in data):
        return [np.array([_named(point, feature.name) for point in data], object) for feature in features]
    if isinstance(data, Mapping):
        values = [_named(data, feature.name) for feature in features]
        return [np.atleast_1d(np.asarray(v, None if hasattr(v, "dtype") else object)) for v in values]
    if hasattr(data, "columns") and any(isinstance(name, str) for name in data.columns):
        names = list(data.columns)
        by_position = len(names) == len(features) and all(f.name == f"x{i}" for i, f in enumerate(features))
        if not by_position or features[0].name in names:
            for feature in features:
                if names.count(feature.name) > 1:
                    raise InputError(f"the data has more than one column {feature.name!r}.")
            return [np.asarray(_named(data, feature.name, names)) for feature in features]
    array = np.asarray(data, object) if isinstance(data, list | tuple) else np.asarray(data)
    if array.ndim != 2 or array.shape[1] != len(features):
        raise InputError(f"expected rows of {len(features)} features, but got data of shape {array.shape}.")
    return list(array.T)


def _named(data: Any, name: str, names: Any = None) -> Any:
    names = data if names is None else names
    if name in names:
        return data[name]
    spaced = [known for known in names if str(known).replace(" ", "_") == name]  # as LightGBM renames columns
    if len(spaced) != 1:
        raise InputError(f"the data has no column {name!r}. {suggestion(name, names)}")
    return data[spaced[0]]


def _numbers(feature: Feature, column: np.ndarray) -> np.ndarray:
    if column.dtype.kind in "mMc":
        raise InputError(f"column {feature.name!r} holds {column.dtype} values, where the model takes numbers.")
    try:
        numbers = column.astype(float)
    except (TypeError, ValueError, OverflowError):
        numbers = np.array([_number(feature, row, value) for row, value in enumerate(column.tolist())], float)
    if len(infinite := np.flatnonzero(np.isinf(numbers))):
        raise InputError(f"row {infinite[0]}, column {feature.name!r}: inf is not a finite number.")
    return numbers


def _number(feature: Feature, row: int, value: Any) -> float:
    try:
        return math.nan if category_text(value) is None else float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"row {row}, column {feature.name!r}: {value!r} is not a number.") from None


def _codes(feature: Feature, column: np.ndarray) -> np.ndarray:
    categories = feature.categories or ()
    known: dict[str | None, float] = {None: math.nan} | {name: code for code, name in enumerate(categories)}
    # Some libraries store a Boolean column's categories as numbers.
    known = {truth: known[bit] for truth, bit in (("False", "0"), ("True", "1")) if bit in known} | known
    texts = [value if type(value) is str else category_text(value) for value in column.tolist()]
    try:
        return np.array([known[text] for text in texts], float)
    except KeyError as error:
        (text,) = error.args
        raise InputError(
            f"row {texts.index(text)}, column {feature.name!r}: the model does not know the category {text!r}. "
            + suggestion(text, categories)
        ) from None
