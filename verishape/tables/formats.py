"""CSV, Excel and Parquet files to a grid of cells."""

import codecs
import csv
import hashlib
import io
import warnings
import zipfile
from collections.abc import Collection, Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from verishape.errors import InputError, missing_extra, suggestion
from verishape.files import MEBIBYTE, PathLike, read_bytes
from verishape.model.wording import counted
from verishape.tables.grid import JOINT, Grid, check_size, folded, grid_of_frame, tidy
from verishape.tables.layout import HEAD_ROWS, Record, lay_out
from verishape.tables.options import ReadOptions

MAX_FILE_SIZE = 1024 * MEBIBYTE
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
SAMPLE_LINES, SAMPLE_CHARACTERS = 60, 60_000
UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as .xlsx or CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF-": "a PDF. Export the table as CSV",
}


def read_grid(path: PathLike, options: ReadOptions, *, header: bool | None, expected: Collection[str]) -> Grid:
    """The file's content, not its name, says which format it is in."""
    content, name = read_bytes(path, limit=MAX_FILE_SIZE, what="table"), Path(path).name
    for magic, what in UNREADABLE.items():
        if content.startswith(magic):
            raise InputError(f"{name}: this file is {what}.")
    if content.startswith(b"PAR1\x15"):
        grid = _parquet(content, name)
    elif content.startswith(b"PK\x03\x04"):
        records, note = _sheet(content, name, options.sheet, expected)
        grid = lay_out(records, name=name, unit="row", header=header, expected=expected)
        grid.notes.insert(0, note)
    else:
        grid = _text(content, name, options, header, expected)
    grid.digest = hashlib.sha256(content).hexdigest()
    return grid


def _text(content: bytes, name: str, options: ReadOptions, header: bool | None, expected: Collection[str]) -> Grid:
    import chardet
    import clevercsv

    encoding = (
        options.encoding or chardet.detect(content, include_encodings=ENCODINGS, max_bytes=len(content) + 1)["encoding"]
    )
    if encoding is None:
        raise InputError(f"{name}: this is not a CSV, Excel or Parquet file. If it is text, pass --encoding.")
    try:
        sample = "".join(islice(filter(str.strip, _lines(content, encoding)), SAMPLE_LINES))[:SAMPLE_CHARACTERS]
        dialect = clevercsv.Sniffer().sniff(sample, delimiters=options.separator or SEPARATORS) if sample else None
        separator = options.separator or (dialect and dialect.delimiter) or ","
        records = _records(_lines(content, encoding), name, separator)
        grid = lay_out(records, name=name, unit="line", header=header, expected=expected)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{name}: cannot be read as {encoding}: {error}. Name its encoding with --encoding.") from None
    grid.separator = separator
    grid.notes.insert(0, f"{codecs.lookup(encoding).name} text, separated by {SEPARATORS.get(separator, separator)}")
    return grid


def _lines(content: bytes, encoding: str) -> Iterator[str]:
    for line in io.TextIOWrapper(io.BytesIO(content), encoding):
        yield line.removeprefix("\ufeff").replace(JOINT, "")


def _records(lines: Iterator[str], name: str, separator: str) -> Iterator[Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: cannot split this row ({error}). Look for a quotation mark that is not closed."
        ) from None


def _sheet(content: bytes, name: str, wanted: str | None, expected: Collection[str]) -> tuple[list[Record], str]:
    if not find_spec("openpyxl"):
        raise missing_extra("excel", f"Reading {name}")
    import openpyxl

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_FILE_SIZE:
            raise InputError(f"{name}: a workbook may unpack to at most {MAX_FILE_SIZE // MEBIBYTE} MiB.")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            if wanted is not None and wanted not in sheets:
                raise InputError(f"{name}: there is no sheet {wanted!r}. {suggestion(wanted, sheets)}")
            for sheet in sheets.values():
                sheet.reset_dimensions()  # some programs store wrong ones, which would hide rows
            title = wanted or max(sheets, key=lambda title: _columns_named(sheets[title], expected))
            records = [(n, _sheet_texts(name, n, row)) for n, row in enumerate(sheets[title].values, start=1)]
    except InputError:
        raise
    except Exception as error:  # a damaged workbook surfaces as almost any error
        raise InputError(f"{name}: cannot be read as an Excel workbook: {error}") from None
    others = f", one of {len(sheets)} (choose with --sheet)" if len(sheets) > 1 and not wanted else ""
    return records, f"Excel sheet {title!r}{others}"


def _columns_named(sheet: Any, expected: Collection[str]) -> int:
    """How many of the expected columns one of a sheet's first rows names, if it has more than one cell."""
    wanted = set(map(folded, expected))
    rows = ({folded(cell) for cell in row if isinstance(cell, str)} for row in islice(sheet.values, HEAD_ROWS))
    return max((len(wanted & cells) for cells in rows if len(cells) > 1), default=0)


def _sheet_texts(name: str, number: int, row: tuple[Any, ...]) -> list[str]:
    check_size(name, number, len(row))
    return ["" if value is None else str(value) for value in row]


def _parquet(content: bytes, name: str) -> Grid:
    if not find_spec("pyarrow"):
        raise missing_extra("parquet", f"Reading {name}")
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        check_size(name, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    except InputError:
        raise
    except Exception as error:  # as for a workbook
        raise InputError(f"{name}: cannot be read as Parquet: {error}") from None
    grid = grid_of_frame(frame.reset_index() if all(frame.index.names) else frame, name)
    if not grid.size:
        raise InputError(f"{name}: there are no data rows.")
    grid.names, grid.numbers = [tidy(column) for column in grid.names], np.arange(1, grid.size + 1)
    grid.notes += ["Parquet", f"{counted(grid.size, 'data row')} of {counted(len(grid.names), 'column')}"]
    return grid
