"""A grid's columns as numbers or as texts, with their gaps."""

import math
import re
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verishape.model.wording import counted
from verishape.tables.grid import JOINT, Grid, listed, tidy
from verishape.tables.numbers import decimal_marks, first_ambiguous, parse_number, parse_numbers
from verishape.tables.options import ReadOptions

GAPS = frozenset({"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"})
# These may be real categories, but among numbers they can only be gaps.
GAPS_AMONG_NUMBERS = frozenset({gap.lower() for gap in GAPS} | {"none", "n.a.", "-", "--", ".", "\u2013", "\u2014"})
TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Texts:
    """A column as its distinct tidy texts, in order of appearance, and each row's index into them."""

    distinct: list[str]
    codes: np.ndarray

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.distinct))


class Reader:
    """Reads the columns of one grid, and keeps count of what it took for gaps."""

    def __init__(self, grid: Grid, options: ReadOptions, *, label: int | None = None) -> None:
        self.grid, self._options, self._label = grid, options, label
        self._markers: dict[int | None, list[str]] = {}
        for entry in options.missing:
            name, _, marker = entry.rpartition("=")
            column = grid.locate(name) if name else None
            self._markers.setdefault(column, []).append(tidy(entry if column is None else marker))
        self._gaps: dict[int, int] = {}
        self._with_commas: list[str] = []

    def markers(self, column: int) -> list[str]:
        """The user's markers. One that names no column spares the label, whose classes may well be -1 and 1."""
        return self._markers.get(column, []) + ([] if column == self._label else self._markers.get(None, []))

    def is_marked(self, column: int, text: str) -> bool:
        return any(text == marker or parse_number(text) == parse_number(marker) for marker in self.markers(column))

    def is_gap(self, column: int, text: str) -> bool:
        return (text in GAPS and text not in self._options.not_missing) or self.is_marked(column, text)

    def texts(self, column: int, *, verbatim: Container[str] = ()) -> Texts:
        raw: dict[str, int] = {}
        codes = np.array([raw.setdefault(cell, len(raw)) for cell in self.grid.joined(column).split(JOINT)], np.intp)
        distinct: dict[str, int] = {}
        texts = (cell if cell in verbatim else _canonical(cell) for cell in raw)
        merged = np.array([distinct.setdefault(text, len(distinct)) for text in texts], np.intp)
        return Texts(list(distinct), merged[codes])

    def numbers(self, column: int) -> tuple[np.ndarray, dict[int, str]]:
        """A column's numbers, and by row the cells that are neither a finite number nor a gap (both are NaN)."""
        cells, markers = self.grid.columns[column], self.markers(column)
        if not isinstance(cells, str) and cells.dtype.kind in "biuf":
            values = cells.astype(float)
            odd = {int(row): str(values[row]) for row in np.flatnonzero(np.isinf(values))}
        else:
            text = self.grid.joined(column)
            values = parse_numbers(text, self._decimal_mark(column, text))
            rows = np.flatnonzero(~np.isfinite(values)).tolist()
            split = text.split(JOINT) if rows else []
            odd = {row: tidy(split[row]) for row in rows}
        marked = [parse_number(marker, "," if "," in marker else ".") for marker in markers]
        values[np.isin(values, marked) | np.isinf(values)] = math.nan
        return values, {row: c for row, c in odd.items() if c.lower() not in GAPS_AMONG_NUMBERS and c not in markers}

    def record_gaps(self, column: int, gaps: np.ndarray) -> None:
        if count := int(gaps.sum()):
            self._gaps[column] = count

    def notes(self) -> list[str]:
        notes = [f"decimal commas in {listed(self._with_commas)}"] if self._with_commas else []
        if self._options.missing:
            notes.append(f"also taken as missing: {listed(self._options.missing)}")
        if self._gaps:
            counts = [f"{count:,} in {self.grid.names[column]!r}" for column, count in self._gaps.items()]
            shown = ", ".join(counts[:12]) + (", ..." if len(counts) > 12 else "")
            notes.append(f"{counted(sum(self._gaps.values()), 'missing value')}: {shown}")
        return notes

    def _decimal_mark(self, column: int, text: str) -> str:
        """By the flag, or the column's own cells, or where those could be read both ways, the other columns' cells."""
        if self._options.decimal or not isinstance(self.grid.columns[column], str):
            mark: str = self._options.decimal or "."
        elif own := decimal_marks(text):
            mark = own[0]
        else:
            mark = self._mark_for_ambiguous(column, text)
        if mark == "," and "," in text:
            self._with_commas.append(self.grid.names[column])
        return mark

    def _mark_for_ambiguous(self, column: int, text: str) -> str:
        rows = {mark: row for mark in ",." if (row := first_ambiguous(text, mark)) is not None}
        if not rows:
            return "."
        if len(self._file_marks) == 1:
            return next(iter(self._file_marks))
        if "," not in rows and self.grid.separator != ";" and not self._file_marks:
            return "."
        row = min(rows.values())
        raise self.grid.error(
            row,
            column,
            f"{tidy(text.split(JOINT)[row])!r} may be a fraction or a number of thousands. "
            "Name the file's decimal mark, with --decimal . or --decimal ,",
        )

    @cached_property
    def _file_marks(self) -> set[str]:
        return {mark for cells in self.grid.columns if isinstance(cells, str) for mark in decimal_marks(cells)[:1]}


def _canonical(cell: str) -> str:
    """One text for each value that programs write in several ways, such as 1 and 1.0."""
    text = tidy(cell)
    return text[:-2] if text.endswith(".0") and re.fullmatch(r"-?\d+\.0", text) else text
