"""The rows of a workbook's sheet, as texts."""

import io
import warnings
import zipfile
from collections.abc import Collection
from itertools import islice
from typing import Any

import openpyxl

from verishape.errors import InputError, suggestion
from verishape.files import MEBIBYTE
from verishape.model.raw_table import folded
from verishape.tables.layout import HEAD_ROWS, Record
from verishape.tables.loaded import NOT_CALCULATED, check_size
from verishape.tables.numbers import unambiguous_text

MAX_UNPACKED_SIZE = 1024 * MEBIBYTE


def read_sheet(content: bytes, name: str, wanted: str | None, expected: Collection[str]) -> tuple[list[Record], str]:
    """The records of the `wanted` sheet, or of the first that names most `expected` columns; and a note of which."""
    if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_UNPACKED_SIZE:
        raise InputError(f"{name}: a workbook may unpack to at most {MAX_UNPACKED_SIZE // MEBIBYTE} MiB.")
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
        sheets = _sheets(content, stored_values=False)
        if wanted is not None and wanted not in sheets:
            raise InputError(f"{name}: there is no sheet {wanted!r}. {suggestion(wanted, sheets)}")
        title = wanted or max(sheets, key=lambda title: _columns_named(sheets[title], expected))
        rows, formulas = [], set()
        for number, cells in enumerate(sheets[title].iter_rows()):
            check_size(name, number + 1, len(cells))
            rows.append([_text(cell.value) for cell in cells])
            formulas |= {(number, column) for column, cell in enumerate(cells) if cell.data_type == "f"}
        for (number, column), text in _results(content, title, formulas).items():
            rows[number][column] = text
    others = f", one of {len(sheets)} (choose with --sheet)" if len(sheets) > 1 and not wanted else ""
    return list(enumerate(rows, start=1)), f"Excel sheet {title!r}{others}"


def _results(content: bytes, title: str, formulas: set[tuple[int, int]]) -> dict[tuple[int, int], str]:
    """The value that the file stores for each formula, or NOT_CALCULATED.

    Only a spreadsheet program calculates. A script that writes formulas stores nothing, or stores 0 for each and asks
    for them to be calculated on loading.
    """
    results = {}
    for number, cells in enumerate(_sheets(content, stored_values=True)[title].iter_rows() if formulas else ()):
        for column, cell in enumerate(cells):
            if (number, column) in formulas:
                is_stored = cell.value is not None or cell.data_type == "str"  # or its result is the empty text
                results[number, column] = _text(cell.value) if is_stored else NOT_CALCULATED
    if set(results.values()) == {"0"} and _asks_for_calculation(content):
        return dict.fromkeys(results, NOT_CALCULATED)
    return results


def _asks_for_calculation(content: bytes) -> bool:
    """openpyxl cannot tell: it takes the attribute as set where it is absent."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    return "xl/workbook.xml" in archive.namelist() and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")


def _text(value: Any) -> str:
    if isinstance(value, float):  # a number must not be read with the decimal comma of some text beside it
        return unambiguous_text(value)
    return "" if value is None else str(value)


def _sheets(content: bytes, *, stored_values: bool) -> dict[str, Any]:
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=stored_values)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs store wrong ones, which would hide rows
    return {sheet.title: sheet for sheet in book.worksheets}


def _columns_named(sheet: Any, expected: Collection[str]) -> int:
    """How many of the expected columns one of a sheet's first rows names, if it has more than one cell."""
    wanted = set(map(folded, expected))
    rows = ({folded(cell) for cell in row if isinstance(cell, str)} for row in islice(sheet.values, HEAD_ROWS))
    return max((len(wanted & cells) for cells in rows if len(cells) > 1), default=0)
