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
from verishape.tables.loaded import check_size

MAX_UNPACKED_SIZE = 1024 * MEBIBYTE


def read_sheet(content: bytes, name: str, wanted: str | None, expected: Collection[str]) -> tuple[list[Record], str]:
    """The records of the `wanted` sheet, or of the first that names most `expected` columns; and a note of which."""
    if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_UNPACKED_SIZE:
        raise InputError(f"{name}: a workbook may unpack to at most {MAX_UNPACKED_SIZE // MEBIBYTE} MiB.")
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
        sheets = _sheets(content)
        if wanted is not None and wanted not in sheets:
            raise InputError(f"{name}: there is no sheet {wanted!r}. {suggestion(wanted, sheets)}")
        title = wanted or max(sheets, key=lambda title: _columns_named(sheets[title], expected))
        records = []
        for number, row in enumerate(sheets[title].values, start=1):
            check_size(name, number, len(row))
            records.append((number, ["" if value is None else str(value) for value in row]))
    others = f", one of {len(sheets)} (choose with --sheet)" if len(sheets) > 1 and not wanted else ""
    return records, f"Excel sheet {title!r}{others}"


def _sheets(content: bytes) -> dict[str, Any]:
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs store wrong ones, which would hide rows
    return {sheet.title: sheet for sheet in book.worksheets}


def _columns_named(sheet: Any, expected: Collection[str]) -> int:
    """How many of the expected columns one of a sheet's first rows names, if it has more than one cell."""
    wanted = set(map(folded, expected))
    rows = ({folded(cell) for cell in row if isinstance(cell, str)} for row in islice(sheet.values, HEAD_ROWS))
    return max((len(wanted & cells) for cells in rows if len(cells) > 1), default=0)
