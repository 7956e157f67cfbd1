"""The one encoder from users' rows to a model's inputs, which `predict`, the estimators and every command share.

*Encoded* rows are a matrix of doubles: a column for each feature, a category as its index, NaN for a missing value.
Columns are matched to features by name. A cell names a category by its text or, failing that, by its value.
"""

import datetime
import math
import re
import warnings
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np

from verishape.errors import InputError, VerishapeWarning, listed, suggestion
from verishape.geometry import Point, Value
from verishape.model.other_columns import EncodedColumn, OtherColumns
from verishape.model.parts import OTHER, Feature
from verishape.model.raw_table import RawTable, Texts, marker_number, named_columns, tidy
from verishape.model.remembered import Remembered

NO_LABEL = -1  # in `Rows.labels`, for a row whose label is missing
TRUTHS = {"true": True, "false": False}
_INTERVAL = re.compile(r"([(\[])([^,]+), ([^,]+)([)\]])")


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
    # The table's columns that the model does not read, each encoded for a feature made up from its values.
    other_columns: Mapping[str, EncodedColumn] = field(default_factory=dict)
    targets: np.ndarray | None = None  # for a regressor, in place of labels; NaN for a row that has none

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
        others = OtherColumns.taken(self.other_columns, chosen)
        targets = None if self.targets is None else self.targets[chosen]
        return replace(
            self,
            values=self.values[chosen],
            labels=labels,
            numbers=numbers[chosen],
            other_columns=others,
            targets=targets,
        )

    def number(self, index: int) -> int:
        """What to call a row in front of users: its line in the file, or else its position from 0."""
        return int(index if self.numbers is None else self.numbers[index])


def encode(features: Sequence[Feature], data: Any, remembered: Remembered | None = None) -> np.ndarray:
    """The encoded rows of a data frame, an array, a mapping of columns, an input or a list of inputs.

    A `remembered` marker stands for a missing value, unless it is an input that proofs speak of, as any number is.
    """
    table = RawTable(*named_columns(data, [feature.name for feature in features]))
    columns = match_columns(table, features)
    if remembered and remembered.missing:
        for feature, column in zip(features, columns, strict=True):
            _take_up_markers(table, column, feature, remembered.markers_in(feature.name), warn=hasattr(data, "shape"))
    return encode_columns(table, features, columns)


def decode_point(features: Sequence[Feature], row: Sequence[float] | np.ndarray) -> Point:
    """The input that an encoded row stands for."""
    return {feature.name: _decoded(feature, value) for feature, value in zip(features, row, strict=True)}


def match_columns(table: RawTable, features: Sequence[Feature], *, skip: Container[int | None] = ()) -> list[int]:
    """The column of each feature. If the model or the table has no names, they are those not in `skip`, in order."""
    names = [feature.name for feature in features]
    reserved = set(names)
    found = [table.find(name, reserved=reserved) for name in names]
    if None not in found and len(set(found)) == len(found):
        return [column for column in found if column is not None]
    spare = [column for column in range(len(table.names)) if column not in found and column not in skip]
    unnamed = not table.has_header or names == [f"x{index}" for index in range(len(names))]
    if not unnamed or set(found) != {None}:
        absent = [name for i, name in enumerate(names) if found[i] is None or found[i] in found[:i]]
        role = f"for the model (nor {listed(absent[1:])})" if absent[1:] else "for the model"
        raise table.no_column(absent[0], role, [table.names[column] for column in spare])
    if len(spare) != len(names):
        advice = " Name the label with --target and other columns with --drop, to match the rest in order."
        raise InputError(
            f"{table.name}: its {len(spare)} columns cannot be matched by name, and the model has {len(names)} "
            f"features.{advice if table.digest else ''}"
        )
    table.notes.append("columns matched to the model's features in order")
    if table.has_header:
        pairs = [f"{name} = {table.names[column]}" for name, column in zip(names, spare, strict=True)]
        message = f"{table.name}: the model's features have no names, so they are matched in order: {listed(pairs)}."
        warnings.warn(message, VerishapeWarning, stacklevel=2)
    return spare


def encode_columns(
    table: RawTable, features: Sequence[Feature], columns: Iterable[int], *, unseen_as_missing: bool = False
) -> np.ndarray:
    """The encoded rows of these columns, one for each feature. An unknown category is an error, or else missing."""
    encoded = []
    for feature, column in zip(features, columns, strict=True):
        if feature.categories is None:
            values = _numbers(table, column)
        else:
            values = _codes(table, column, feature.categories, unseen_as_missing)
        if feature.required and np.isnan(values).any():
            raise table.error(int(np.isnan(values).argmax()), column, "this model takes no missing value here.")
        encoded.append(values)
    if len(set(map(len, encoded))) > 1:
        raise InputError(f"{table.name}: the columns differ in length.")
    return np.array(encoded).T


def _take_up_markers(table: RawTable, column: int, feature: Feature, markers: list[str], *, warn: bool) -> None:
    if feature.categories is not None:
        table.markers[column] = markers
        if any(table.is_marked(column, category) for category in feature.categories):
            del table.markers[column]
        return
    table.markers[column] = [marker for marker in markers if not math.isfinite(marker_number(marker))]
    for marker in markers if warn else ():
        if (marked := table.numbers_in(column)[0] == marker_number(marker)).any():
            problem = f"training took {marker} as a missing value, but predict takes every number as it is."
            table.warn(int(marked.argmax()), column, f"{problem} Replace it with NaN if it marks one.")


def _decoded(feature: Feature, value: float) -> Value:
    if math.isnan(value):
        return None
    return float(value) + 0.0 if feature.categories is None else feature.categories[int(value)]


def _numbers(table: RawTable, column: int) -> np.ndarray:
    values, strays = table.numbers_in(column)
    if strays and np.isnan(values).all() and all(cell.lower() in TRUTHS for cell in strays.values()):
        values[list(strays)] = [TRUTHS[cell.lower()] for cell in strays.values()]
    elif strays:
        raise table.not_a_number(column, strays)
    return values


def _codes(table: RawTable, column: int, categories: tuple[str, ...], unseen_as_missing: bool) -> np.ndarray:
    """One of the model's own categories is never taken for a missing value, even if it is "NA"."""
    codes: dict[str | None, float] = {name: code for code, name in enumerate(categories)}
    texts = table.texts(column, verbatim=codes)
    codes |= _matches_by_value([text for text in texts.distinct if text is not None and text not in codes], categories)
    # To a library that takes any other category, the text "NA" in a frame is one.
    knows_usual_marks = OTHER not in codes or table.digest is not None
    for text in texts.distinct:
        is_usual_mark = knows_usual_marks and text not in codes and table.is_missing(column, text)
        if text is None or is_usual_mark or table.is_marked(column, text):
            codes[text] = math.nan
    if unknown := [text for text in texts.distinct if text is not None and text not in codes]:
        codes |= dict.fromkeys(unknown, _unknown_code(table, column, texts, unknown, categories, unseen_as_missing))
    encoded = np.array([codes[text] for text in texts.distinct], float)[texts.codes]
    if OTHER in categories:
        _warn_of_other_spellings(table, column, categories, encoded)
    return encoded


def _warn_of_other_spellings(table: RawTable, column: int, categories: tuple[str, ...], encoded: np.ndarray) -> None:
    """A library that takes any other category would take "own " or "07" for one, where we take "own" and "7"."""
    named, cells = np.flatnonzero(encoded != categories.index(OTHER)).tolist(), table.cells(column).tolist()
    for cell, row in {cells[row]: row for row in reversed(named) if isinstance(cells[row], str)}.items():
        if math.isnan(encoded[row]) or cell.lower() in TRUTHS:
            continue
        if (category := categories[int(encoded[row])]) not in (cell, cell.removesuffix(".0")):
            taken = f"{cell[:80]!r} is taken as {category[:80]!r}, which a native model may not do"
            table.warn(row, column, f"{taken}: given the cell as it is, an encoder finds an unknown category.")
            return


def _unknown_code(
    table: RawTable, column: int, texts: Texts, unknown: list[str], categories: tuple[str, ...], as_missing: bool
) -> float:
    """The code for texts that are none of the categories: that of OTHER, or NaN if they are to be taken as missing."""
    counts, row = texts.counts(), texts.first_row(unknown[0])
    cells = f"{sum(counts[text] for text in unknown):,} in {table.names[column]!r}"
    if OTHER in categories:
        table.notes.append(f"unknown categories taken as {OTHER}: {cells}, such as {unknown[0][:80]!r}")
        return categories.index(OTHER)
    problem = f"the model does not know the category {unknown[0][:80]!r}."
    if not as_missing:
        advice = " To take new categories as missing values, pass --unseen-as-missing." if table.digest else ""
        raise table.error(row, column, f"{problem} {suggestion(unknown[0], categories)}{advice}")
    caution = "Proofs cover such rows only if the spec's domain says 'missing = true' for this feature."
    table.warn(row, column, f"{problem} It is taken as missing, like all new ones ({cells}). {caution}")
    table.left_out.append(f"unknown categories taken as missing: {cells}")
    return math.nan


def _matches_by_value(texts: list[str], categories: tuple[str, ...]) -> dict[str | None, float]:
    """The code of each text that has the value of exactly one category."""
    by_value: dict[object, list[int]] = {}
    for code, name in enumerate(categories if texts else ()):
        by_value.setdefault(category_value(name), []).append(code)
    matches = {text: by_value.get(category_value(text), []) for text in texts}
    return {text: codes[0] for text, codes in matches.items() if len(codes) == 1}


def category_value(text: str) -> object:
    """What stays the same when a category is saved again or changes its dtype: 07 is 7, and TRUE is True and 1."""
    text = tidy(text)
    if interval := _INTERVAL.fullmatch(text):
        return interval[1], category_value(interval[2]), category_value(interval[3]), interval[4]
    with suppress(ArithmeticError):
        if "_" not in text and Decimal(text).is_finite():
            return Decimal(text)
    with suppress(ValueError):
        if re.match(r"\d{4}-\d\d-\d\d(?:$|[ T]\d\d:)", text):
            return datetime.datetime.fromisoformat(text)
    return TRUTHS.get(text.lower(), text)
