"""A table under the user's reading options: columns given by flags, marks of missing values and decimal commas."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from verishape.errors import InputError, listed
from verishape.model.raw_table import RawTable, category_text, tidy
from verishape.model.wording import counted
from verishape.tables.numbers import evident_mark, is_ambiguous, parse_numbers
from verishape.tables.options import ReadOptions

MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
NOT_CALCULATED = "#NOT CALCULATED!"  # in place of a formula whose value a workbook does not store
FILE_TEXT = np.dtypes.StringDType()  # of a file's cells: a quarter of the memory of Python's strings


@dataclass(eq=False)
class LoadedTable(RawTable):
    options: ReadOptions = field(default_factory=ReadOptions)
    separator: str | None = None  # of a text file

    def __len__(self) -> int:
        return len(self.columns[0])

    def cells(self, column: int) -> np.ndarray:
        cells = super().cells(column)
        if cells.dtype == FILE_TEXT and self.separator is None and (formulas := cells == NOT_CALCULATED).any():
            problem = (
                "the file stores no value for this formula. Open it in Excel or LibreOffice, recalculate and save."
            )
            raise self.error(int(formulas.argmax()), column, problem)
        return cells

    def locate(self, name: str) -> int | None:
        """The column that a user means by a name, a number from 1, or 'last'."""
        if (column := self.find(name)) is not None:
            return column
        if name == "last":
            return len(self.names) - 1
        return int(name) - 1 if re.fullmatch(r"[0-9]{1,6}", name) and 1 <= int(name) <= len(self.names) else None

    def require(self, name: str, role: str) -> int:
        """As `locate`, for a column that must be there. `role` tells the user what it is needed for."""
        if (column := self.locate(name)) is None:
            raise self.no_column(name, role, self.names)
        return column

    def require_all(self, entries: Iterable[str], role: str) -> list[int]:
        """The columns of a repeated flag."""
        return list(dict.fromkeys(self.require(name, role) for name in self._names_in(entries)))

    def locate_all(self, entries: Iterable[str]) -> set[int | None]:
        """As `require_all`, for a later table, which may well lack columns that the training table had."""
        return set(map(self.locate, self._names_in(entries)))

    def no_column(self, name: str, role: str, among: Sequence[str]) -> InputError:
        if self.digest and self.has_header and any(re.fullmatch(r"[-+]?[\d.,]+", cell) for cell in self.names):
            advice = "The first row holds numbers: if the file has no header, pass --no-header."
        elif len(self.names) == 1 and self.separator:
            advice = f"Only one column was found, {self.names[0][:80]!r}: name the separator with --separator."
        else:
            return super().no_column(name, role, among)
        return InputError(f"{super().no_column(name, role, ())} {advice}")

    def apply_markers(self, label: int | None) -> None:
        """Take up `--missing`. A marker that names no column spares the label, whose classes may well be -1 and 1."""
        self.not_missing = self.options.not_missing
        for entry in self.options.missing:
            name, _, marker = entry.rpartition("=")
            named = self.locate(name) if name else None
            for column in set(range(len(self.names))) - {label} if named is None else [named]:
                self.markers.setdefault(column, []).append(tidy(entry if named is None else marker))
        if self.options.missing:
            self.notes.append(f"also taken as missing: {listed(self.options.missing)}")

    def written(self, column: int) -> list[str]:
        """The cells as they are written, less their padding."""
        return [(category_text(cell) or "").strip() for cell in self.cells(column).tolist()]

    def account(self, encoded: Mapping[str, np.ndarray]) -> tuple[str, ...]:
        """All notes on how the table was read, ending with the missing values in these encoded columns."""
        missing = {name: int(np.isnan(values).sum()) for name, values in encoded.items()}
        counts = [f"{count:,} in {name!r}" for name, count in missing.items() if count]
        shown = ", ".join(counts[:12]) + (", ..." if len(counts) > 12 else "")
        last = [f"{counted(sum(missing.values()), 'missing value')}: {shown}"] if counts else []
        return (*dict.fromkeys(self.notes), *self.left_out, *last)

    def _names_in(self, entries: Iterable[str]) -> list[str]:
        """Each entry is a column's name, or else several with commas between."""
        parts = ([entry] if self.find(entry) is not None else entry.split(",") for entry in entries)
        return [name.strip() for names in parts for name in names]

    def _parsed(self, column: int, cells: np.ndarray) -> np.ndarray:
        if cells.dtype != FILE_TEXT:  # typed cells, whose text has a point
            return parse_numbers(self.written(column), self.options.decimal or ".")
        texts = cells.tolist()
        mark = self.options.decimal or evident_mark(texts) or self._mark_of_ambiguous(column, texts)
        if mark == "," and any("," in text for text in texts):
            self.notes.append(f"decimal commas in {self.names[column]!r}")
        return parse_numbers(texts, mark)

    def _mark_of_ambiguous(self, column: int, texts: list[str]) -> str:
        """The decimal mark of a column that does not tell: that of the other columns, or else a plain CSV's point."""
        ambiguous = [text for text in dict.fromkeys(texts) if is_ambiguous(text)]
        if not ambiguous:
            return "."
        if len(self._evident_marks) == 1:
            return next(iter(self._evident_marks))
        if "," not in "".join(ambiguous) and self.separator != ";" and not self._evident_marks:
            return "."
        problem = f"{tidy(ambiguous[0])!r} may be a fraction or a number of thousands."
        advice = "Name the file's decimal mark, with --decimal . or --decimal ,"
        raise self.error(texts.index(ambiguous[0]), column, f"{problem} {advice}")

    @cached_property
    def _evident_marks(self) -> set[str]:
        return set(filter(None, (evident_mark(cells.tolist()) for cells in self.columns)))


def position_name(column: int) -> str:
    """What a column with no name is called."""
    return f"column_{column + 1}"


def check_size(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(f"{name}: a table may have at most {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells.")
