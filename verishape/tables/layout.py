"""Finding the table among a file's rows. Each is a title, the header, data, an annotation or empty."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import numpy as np

from verishape.errors import InputError, listed
from verishape.model.raw_table import folded, tidy
from verishape.model.wording import counted
from verishape.tables.annotations import skip_annotations
from verishape.tables.loaded import FILE_TEXT, LoadedTable, check_size, position_name
from verishape.tables.numbers import is_number

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells
HEAD_ROWS = 100  # among which the header is looked for
CHUNK_ROWS = 500  # few enough to stay in the processor's cache, and to give the garbage collector little to do


def lay_out(
    records: Iterable[Record], name: str, unit: str, header: bool | None, expected: Collection[str]
) -> LoadedTable:
    """The table in these records. With `header=None` it has a header only if a row names an `expected` column."""
    empty: list[int] = []
    filled = _without_empty(records, empty)
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise InputError(f"{name}: the file is empty.")
    check_size(name, 1, max(len(cells) for _, cells in head))
    start, names_expected = _find_header(head, expected)
    has_header = names_expected if header is None else header
    if not has_header:
        start = next((index for index, (_, cells) in enumerate(head) if not _is_title(cells)), 0)
    first_line, first_cells = head[start]
    table = LoadedTable([], [], name, unit=unit, has_header=has_header)
    _fill(table, chain(head[start + has_header :], filled), first=head[start])
    _name_columns(table, [tidy(cell) if has_header else "" for cell in first_cells])
    skip_annotations(table)
    where = f"the header on {unit} {first_line}" if has_header else "no header"
    table.notes.append(f"{counted(len(table), 'data row')} of {counted(len(table.names), 'column')}, with {where}")
    for kind, lines in {"title": [line for line, _ in head[:start]], "empty": empty}.items():
        if lines:
            table.left_out.append(f"skipped {counted(len(lines), f'{kind} row')}: {unit} {listed(lines)}")
    return table


def refuse_data_as_header(table: LoadedTable) -> None:
    """Names that are numbers, or that come up again in their own columns, are more likely the first row of data."""
    if table.names == [str(index) for index in range(len(table.names))]:  # as pandas saves unnamed columns
        return
    like_data = [is_number(name) or name in table.written(column) for column, name in enumerate(table.names)]
    if 2 * sum(like_data) > len(table.names):
        raise InputError(
            f"{table.name}: the first row, {listed(table.names, most=4)}, looks like data. Pass --no-header, or "
            "--header if these are the columns' names."
        )


def _without_empty(records: Iterable[Record], empty: list[int]) -> Iterator[Record]:
    for line, cells in records:
        if any(map(str.strip, cells)):
            yield line, cells
        else:
            empty.append(line)


def _count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_title(cells: list[str]) -> bool:
    return _count_filled(cells) == 1 and sum(map(str.isalpha, cells[0])) > 1


def _find_header(head: list[Record], expected: Collection[str]) -> tuple[int, bool]:
    """The index of the first row that names most `expected` columns, or else of the first full one; and which it is."""
    wanted = set(map(folded, expected))
    counts = [_count_filled(cells) for _, cells in head]
    usual = Counter(sorted(counts, reverse=True)).most_common(1)[0][0]
    full = [index for index, count in enumerate(counts) if 2 * count > usual]
    candidates = range(len(head)) if len(wanted) > 1 else full  # a title may well hold one name
    mentions = {index: len(wanted.intersection(map(folded, head[index][1]))) for index in candidates}
    best = max(mentions, key=mentions.__getitem__)
    return (best, True) if mentions[best] else (full[0], False)


def _fill(table: LoadedTable, records: Iterator[Record], *, first: Record) -> None:
    """Give the table its columns and their line numbers. `first` is the row that sets its width."""
    width, lines, chunks = len(first[1]), list[int](), []
    while chunk := list(islice(records, CHUNK_ROWS)):
        lines += [line for line, _ in chunk]
        check_size(table.name, len(lines), width)
        rows = [cells if len(cells) == width else _fitted(table, line, cells, first) for line, cells in chunk]
        chunks.append(np.array(rows, FILE_TEXT))
    if not lines:
        raise InputError(f"{table.name}: there are no data rows below the header on {table.unit} {first[0]}.")
    table.columns = [np.concatenate([rows[:, column] for rows in chunks]) for column in range(width)]
    table.numbers = np.array(lines)


def _fitted(table: LoadedTable, line: int, cells: list[str], first: Record) -> list[str]:
    """A row of another length than the first, cut or padded, if it differs only by empty cells at the end."""
    first_line, first_cells = first
    width, in_sheet = len(first_cells), table.unit == "row"  # a sheet does not store a row's last empty cells
    if _count_filled(cells[width:]) or (_count_filled(first_cells[len(cells) :]) and not in_sheet):
        advice = "Put quotes round a cell that holds the separator." if len(cells) > width else "Complete or delete it."
        raise InputError(
            f"{table.name}, {table.unit} {line}: this row has {counted(len(cells), 'cell')}, but {table.unit} "
            f"{first_line} has {width}. It starts with {cells[0][:40]!r}. {advice}"
        )
    return (cells + [""] * width)[:width]


def _name_columns(table: LoadedTable, names: list[str]) -> None:
    """Columns at the end with neither a name nor a value come from trailing separators, and go."""
    while not names[-1] and not _count_filled(table.columns[-1].tolist()):
        del names[-1], table.columns[-1]
    table.names = [name or position_name(column) for column, name in enumerate(names)]
