"""A CSV, Excel or Parquet file, or a table in memory, as a `LoadedTable`. A file's content tells its format."""

import codecs
import csv
import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from verishape.errors import InputError, missing_extra
from verishape.files import MEBIBYTE, read_bytes
from verishape.model.raw_table import named_columns, tidy
from verishape.model.wording import counted
from verishape.tables.layout import Record, lay_out
from verishape.tables.loaded import LoadedTable, check_size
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


def load_table(
    data: Any, options: ReadOptions, *, expected: Sequence[str] = (), header_is_optional: bool = False
) -> LoadedTable:
    """The cells of a file or of a table in memory.

    The `expected` names help to find a file's header, and name an array's columns. Unless the options say otherwise, a
    file has a header or, if that is optional, has one only if a row names an expected column.
    """
    if not isinstance(data, str | os.PathLike):
        return LoadedTable(*named_columns(data, expected), options=options)
    content, name = read_bytes(data, limit=MAX_FILE_SIZE, what="table"), Path(data).name
    for magic, what in UNREADABLE.items():
        if content.startswith(magic):
            raise InputError(f"{name}: this file is {what}.")
    header = options.header if header_is_optional else options.header is not False
    if content.startswith(b"PAR1\x15"):
        table = _parquet_table(content, name)
    elif content.startswith(b"PK\x03\x04"):
        with _reading(name, "an Excel workbook", library="openpyxl", extra="excel"):
            from verishape.tables.excel import read_sheet

            records, note = read_sheet(content, name, options.sheet, expected)
        table = lay_out(records, name, "row", header, expected)
        table.notes.insert(0, note)
    else:
        table = _text_table(content, name, options, header, expected)
    table.options, table.digest = options, hashlib.sha256(content).hexdigest()
    return table


def _text_table(
    content: bytes, name: str, options: ReadOptions, header: bool | None, expected: Sequence[str]
) -> LoadedTable:
    import chardet
    import clevercsv

    encoding = (
        options.encoding or chardet.detect(content, include_encodings=ENCODINGS, max_bytes=MAX_FILE_SIZE)["encoding"]
    )
    if encoding is None:
        raise InputError(f"{name}: this is not a CSV, Excel or Parquet file. If it is text, pass --encoding.")
    try:
        lines = io.TextIOWrapper(io.BytesIO(content), encoding)
        sample = "".join(islice(filter(str.strip, lines), SAMPLE_LINES))[:SAMPLE_CHARACTERS].replace("\0", "")
        dialect = clevercsv.Sniffer().sniff(sample, delimiters=options.separator or SEPARATORS) if sample else None
        separator = options.separator or (dialect and dialect.delimiter) or ","
        lines.seek(0)
        table = lay_out(_records(lines, name, separator), name, "line", header, expected)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{name}: cannot be read as {encoding}: {error}. Name its encoding with --encoding.") from None
    table.separator = separator
    table.notes.insert(0, f"{codecs.lookup(encoding).name} text, separated by {SEPARATORS.get(separator, separator)}")
    return table


def _records(lines: Iterator[str], name: str, separator: str) -> Iterator[Record]:
    # A codec leaves the byte-order mark in if it is named, as by --encoding utf-8, or if files were joined.
    reader = csv.reader(
        (line.removeprefix("\ufeff") for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: cannot split this row ({error}). Look for a quotation mark that is not closed."
        ) from None


def _parquet_table(content: bytes, name: str) -> LoadedTable:
    with _reading(name, "Parquet", library="pyarrow", extra="parquet"):
        import pyarrow.parquet

        file = pyarrow.parquet.ParquetFile(io.BytesIO(content))
        check_size(name, file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
        frame = frame.reset_index() if all(frame.index.names) else frame
    if frame.empty:
        raise InputError(f"{name}: there are no data rows.")
    names, columns = [tidy(str(title)) for title in frame], [cells for _, cells in frame.items()]
    notes = ["Parquet", f"{counted(len(frame), 'data row')} of {counted(len(names), 'column')}"]
    return LoadedTable(names, columns, name, np.arange(1, len(frame) + 1), notes=notes)


@contextmanager
def _reading(name: str, kind: str, *, library: str, extra: str) -> Iterator[None]:
    """Run an optional library's reader, in which a damaged file surfaces as almost any error."""
    if not find_spec(library):
        raise missing_extra(extra, f"Reading {name}")
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name}: cannot be read as {kind}: {error}") from None
