"""A user's table before it is encoded: named columns whose cells may be of any type.

A data frame, an array, a mapping of columns or a list of inputs becomes a `RawTable`, and so does a file (in
`verishape.tables`). The table finds a column by its name, reads it as texts or as numbers, says which cells are
missing, and words an error about a cell. `verishape.model.inputs` then encodes it for a model.
"""

import math
import re
import unicodedata
import warnings
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from verishape.errors import InputError, VerishapeWarning, suggestion
from verishape.numeric.short import number_text

MISSING_TEXTS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"})
# In lower case. The later ones may be real categories, but among numbers they can only mark a missing value.
MISSING_AMONG_NUMBERS = frozenset({*map(str.lower, MISSING_TEXTS), "none", "n.a.", "-", "--", ".", "\u2013", "\u2014"})


@dataclass(frozen=True)
class Texts:
    """A column as its distinct texts, in order of appearance, and each row's index into them."""

    distinct: list[str | None]  # None for a cell that holds no value at all, such as NaN
    codes: np.ndarray

    def first_row(self, text: str | None) -> int:
        return int(np.argmax(self.codes == self.distinct.index(text)))

    def counts(self) -> dict[str | None, int]:
        return dict(zip(self.distinct, np.bincount(self.codes).tolist(), strict=True))


@dataclass(eq=False)
class RawTable:
    """Columns are given by their position. Read them through `cells`, `texts` or `numbers_in`."""

    names: list[str]
    columns: list[Any]  # arrays, or anything that NumPy makes one of
    name: str = "data"
    numbers: np.ndarray | None = None  # what to call each row, if not its position
    unit: str = "row"  # what those numbers count
    has_header: bool = True
    digest: str | None = None  # SHA-256 of the file, if it came from one
    markers: dict[int, list[str]] = field(default_factory=dict)  # by column, the user's own marks of a missing value
    not_missing: tuple[str, ...] = ()  # those of MISSING_TEXTS that are real values here
    notes: list[str] = field(default_factory=list)  # how it was read
    left_out: list[str] = field(default_factory=list)  # which lines or cells were skipped

    def find(self, name: str, *, reserved: Container[str] = ()) -> int | None:
        """The column of this name, whatever its case and spacing. A column named in `reserved` matches only exactly."""
        alike = self._by_folded_name.get(folded(name), [])
        found = [column for column in alike if self.names[column] == name]
        found = found or [column for column in alike if self.names[column] not in reserved]
        if len(found) > 1:
            raise InputError(
                f"{self.name}: columns {found[0] + 1} and {found[1] + 1} are both named {name!r}. Rename one of them."
            )
        return found[0] if found else None

    def cells(self, column: int) -> np.ndarray:
        given = self.columns[column]
        if hasattr(given, "iloc") and not (isinstance(given.dtype, np.dtype) and given.dtype.kind in "biuf"):
            if str(given.dtype) == "category":  # NumPy would change the categories' type to fit a NaN among them
                return np.fromiter([*given.cat.categories, None], object)[given.cat.codes.to_numpy()]
            return given.astype(object).to_numpy(object, na_value=None)
        cells = np.atleast_1d(np.asarray(given, None if hasattr(given, "dtype") else object))
        if cells.ndim != 1:
            raise InputError(f"{self.name}: column {self.names[column]!r} must hold one value for each row.")
        return cells.astype(str) if cells.dtype.kind in "mMc" else cells

    def texts(self, column: int, *, verbatim: Container[str | None] = ()) -> Texts:
        """The cells as tidy texts, in which 1.0 is 1. A cell that is in `verbatim` stays as it is."""
        written: dict[str | None, int] = {}
        codes = [written.setdefault(category_text(cell), len(written)) for cell in self.cells(column).tolist()]
        distinct: dict[str | None, int] = {}
        tidied = [text if text is None or text in verbatim else _without_point(tidy(text)) for text in written]
        merged = np.array([distinct.setdefault(text, len(distinct)) for text in tidied], np.intp)
        return Texts(list(distinct), merged[codes])

    def numbers_in(self, column: int) -> tuple[np.ndarray, dict[int, str]]:
        """A column's numbers, and by row its *strays*: cells that are neither finite nor missing. Both become NaN."""
        cells, markers = self.cells(column), self.markers.get(column, [])
        if cells.dtype.kind in "biuf":
            values = cells.astype(float)
            unread = np.isinf(values)
        else:
            values = self._parsed(column, cells)
            unread = ~np.isfinite(values)
        texts = {row: tidy(category_text(cells[row]) or "") for row in np.flatnonzero(unread).tolist()}
        values[unread] = math.nan
        for marker in markers:
            values[values == marker_number(marker)] = math.nan
        return values, {r: t for r, t in texts.items() if t.lower() not in MISSING_AMONG_NUMBERS and t not in markers}

    def is_marked(self, column: int, text: str) -> bool:
        """Whether the user has named this text, or the number that it spells, as a mark of a missing value."""
        markers = self.markers.get(column, [])
        return any(text == marker or marker_number(text) == marker_number(marker) for marker in markers)

    def is_missing(self, column: int, text: str | None) -> bool:
        return text is None or (text in MISSING_TEXTS and text not in self.not_missing) or self.is_marked(column, text)

    def number(self, row: int) -> int:
        return int(row if self.numbers is None else self.numbers[row])

    def error(self, row: int, column: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {self.number(row)}, column {self.names[column]!r}: {problem}")

    def warn(self, row: int, column: int, problem: str) -> None:
        warnings.warn(str(self.error(row, column, problem)), VerishapeWarning, stacklevel=3)

    def not_a_number(self, column: int, strays: dict[int, str], advice: str = "") -> InputError:
        row, cell = next(iter(strays.items()))
        others = f" (one of {len(strays):,} such cells in this column)" if len(strays) > 1 else ""
        remedy = f"pass --missing {cell[:80]!r}" if self.digest else "make it NaN"
        problem = f"{cell[:80]!r} is not a finite number{others}. Correct it, or {remedy} if it marks a missing value."
        if self.digest and list(strays) == [0]:
            problem += " If this row holds units or more names, delete it."
        return self.error(row, column, problem + advice)

    def no_column(self, name: str, role: str, among: Sequence[str]) -> InputError:
        advice = suggestion(name, among) if among else ""
        return InputError(f"{self.name}: there is no column {name!r} {role}. {advice}".rstrip())

    def _parsed(self, column: int, cells: np.ndarray) -> np.ndarray:
        """The number in each cell, or NaN."""
        try:
            return cells.astype(float)
        except (TypeError, ValueError, OverflowError):
            return np.array([_float_or_nan(cell) for cell in cells.tolist()], float)

    @cached_property
    def _by_folded_name(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for column, name in enumerate(self.names):
            columns.setdefault(folded(name), []).append(column)
        return columns


def named_columns(data: Any, expected: Sequence[str]) -> tuple[list[str], list[Any]]:
    """The names and columns of a table in memory. Columns that have no names get the `expected` ones, in order."""
    if isinstance(data, list | tuple) and data and all(isinstance(point, Mapping) for point in data):
        data = {name: [point[name] for point in data] for name in data[0] if all(name in point for point in data)}
    elif hasattr(data, "columns") and not hasattr(data, "iloc"):  # another library's data frame
        data = {name: np.asarray(data[name]) for name in getattr(data, "column_names", data.columns)}
    if isinstance(data, Mapping) or hasattr(data, "columns"):
        names, columns = [str(name) for name, _ in data.items()], [cells for _, cells in data.items()]
        if isinstance(data, Mapping) or any(isinstance(name, str) for name in data) or set(expected) <= set(names):
            return names, columns
        shape = data.shape
    else:
        try:
            array = np.asarray(data, object if isinstance(data, list | tuple) else None)
        except ValueError:
            raise InputError("the data's rows differ in shape.") from None
        shape, columns = array.shape, list(array.T) if array.ndim == 2 else []
    if len(columns) != len(expected):
        raise InputError(f"expected rows of {len(expected)} features, but got data of shape {shape}.")
    return list(expected), columns


def category_text(value: object) -> str | None:
    """The category that a cell names, or None if the cell holds no value. 1, 1.0 and "1" are one category."""
    if isinstance(value, str):
        return str(value)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float | np.floating):
        return None if math.isnan(value) else number_text(float(value))
    return str(value)


def tidy(text: str) -> str:
    """The text without padding or no-break spaces, and with accents composed, as most systems but macOS store them."""
    return unicodedata.normalize("NFC", text.replace("\u00a0", " ").strip("\0\ufeff\u200b").strip())


@lru_cache(maxsize=2**15)  # a model's names are looked up again for every few inputs that it encodes
def folded(name: str) -> str:
    """A column's name without the differences that do not count: case, and spaces, `_` or `-`."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", tidy(name)).casefold()).strip()


def marker_number(marker: str) -> float:
    """The number that a mark of a missing value spells, or NaN."""
    return _float_or_nan(marker.replace(",", "."))


def _without_point(text: str) -> str:
    return text[:-2] if text.endswith(".0") and re.fullmatch(r"-?\d+\.0", text) else text


def _float_or_nan(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return math.nan
