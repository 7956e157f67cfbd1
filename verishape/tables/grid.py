"""A table's cells before they have types, and how columns are found in it."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verishape.errors import InputError, VerishapeWarning, suggestion
from verishape.model import category_text

MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
JOINT = "\0"
# A file's column is one string, its cells joined by JOINT: a tenth of the memory of a list of strings.
# A column that came with types is an array.
Cells = str | np.ndarray


@dataclass(eq=False)
class Grid:
    name: str
    names: list[str]
    columns: list[Cells]
    size: int
    numbers: np.ndarray | None = None  # each row's line in its file
    unit: str = "row"
    has_header: bool = True
    separator: str | None = None
    digest: str | None = None
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def number(self, row: int) -> int:
        return int(row if self.numbers is None else self.numbers[row])

    def joined(self, column: int) -> str:
        cells = self.columns[column]
        if isinstance(cells, str):
            return cells
        values = cells.astype(str) if cells.dtype.kind in "mM" else cells
        return JOINT.join((category_text(value) or "").replace(JOINT, "") for value in values.tolist())

    def cells(self, column: int) -> list[str]:
        return [cell.strip() for cell in self.joined(column).split(JOINT)]

    def error(self, row: int, column: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {self.number(row)}, column {self.names[column]!r}: {problem}")

    def warn(self, row: int, column: int, problem: str) -> None:
        warnings.warn(str(self.error(row, column, problem)), VerishapeWarning, stacklevel=3)

    def find(self, name: str, *, reserved: Iterable[str] = ()) -> int | None:
        """The column of this name, whatever its case and spacing. A column named in `reserved` matches only exactly."""
        found = [index for index, known in enumerate(self.names) if known == name]
        if not found:
            wanted, taken = folded(name), set(reserved)
            found = [i for i, known in enumerate(self.names) if known not in taken and folded(known) == wanted]
        if len(found) > 1:
            raise InputError(
                f"{self.name}: columns {found[0] + 1} and {found[1] + 1} are both named {name!r}. Rename one of them."
            )
        return found[0] if found else None

    def locate(self, name: str) -> int | None:
        """The column that a user means by a name, a number from 1, or 'last'."""
        if (index := self.find(name)) is not None:
            return index
        if name == "last":
            return len(self.names) - 1
        return int(name) - 1 if re.fullmatch(r"[0-9]{1,6}", name) and 1 <= int(name) <= len(self.names) else None

    def require(self, name: str, role: str) -> int:
        if (index := self.locate(name)) is None:
            raise self.no_column(name, role)
        return index

    def require_all(self, entries: Iterable[str], role: str) -> list[int]:
        """Each entry is a column's name, or else several with commas between."""
        names = [part for entry in entries for part in ([entry] if self.find(entry) is not None else entry.split(","))]
        return list(dict.fromkeys(self.require(name.strip(), role) for name in names))

    def no_column(self, name: str, role: str, *, among: Sequence[str] | None = None) -> InputError:
        known = self.names if among is None else among
        advice = suggestion(name, known) if known else ""
        if self.has_header and any(re.fullmatch(r"[-+]?[\d.,]+", cell) for cell in self.names):
            advice = "The first row holds numbers: if the file has no header, pass --no-header."
        elif len(self.names) == 1 and self.separator:
            advice = f"Only one column was found, {self.names[0][:80]!r}: name the separator with --separator."
        return InputError(f"{self.name}: there is no column {name!r} {role}. {advice}".rstrip())

    def keep_rows(self, keep: np.ndarray) -> None:
        self.numbers = np.flatnonzero(keep) if self.numbers is None else self.numbers[keep]
        self.size = len(self.numbers)
        self.columns = [
            JOINT.join(np.array(cells.split(JOINT), object)[keep]) if isinstance(cells, str) else cells[keep]
            for cells in self.columns
        ]


def tidy(text: str) -> str:
    """Text without padding or no-break spaces, and with accents composed, as most systems but macOS store them."""
    return unicodedata.normalize("NFC", text.strip().strip("\ufeff\u200b").replace("\u00a0", " "))


def folded(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", tidy(name)).casefold()).strip()


def position_name(index: int) -> str:
    return f"column_{index + 1}"


def listed(items: Sequence[Any], *, most: int = 8) -> str:
    return ", ".join(map(repr, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(f"{name}: a table may have at most {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells.")


def grid_of_frame(frame: Any, name: str = "data") -> Grid:
    columns: list[Cells] = [_array_of(frame.iloc[:, index]) for index in range(frame.shape[1])]
    return Grid(name, [str(column) for column in frame.columns], columns, len(frame))


def _array_of(series: Any) -> np.ndarray:
    if str(series.dtype) == "category":  # a category may be a number, and must not come to be read as a quantity
        return np.asarray(series.astype(object))
    return np.asarray(series)
