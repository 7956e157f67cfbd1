"""Finding the table among a file's rows: its header, its title rows and its empty rows."""

import math
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import numpy as np

from verishape.errors import InputError
from verishape.model.wording import counted
from verishape.tables.grid import JOINT, Cells, Grid, check_size, folded, listed, position_name, tidy
from verishape.tables.numbers import parse_number

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells
HEAD_ROWS = 100
CHUNK_ROWS = 500  # few enough to stay in the processor's cache, and to give the garbage collector little to do


def lay_out(records: Iterable[Record], *, name: str, unit: str, header: bool | None, expected: Collection[str]) -> Grid:
    """Sort every row into title, header, data or empty. `header=None` means: only if a row names what is `expected`."""
    empty: list[int] = []
    filled = _without_empty(records, empty)
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise InputError(f"{name}: the file is empty.")
    check_size(name, 1, max(len(cells) for _, cells in head))
    start, mentions = _header_position(head, expected)
    if has_header := bool(mentions) if header is None else header:
        names = [tidy(cell) for cell in head[start][1]]
    else:
        start = next((index for index, (_, cells) in enumerate(head) if not _is_title(cells)), 0)
        names = [""] * len(head[start][1])
    grid = Grid(name, names, [], 0, unit=unit, has_header=has_header)
    _fill(grid, chain(head[start + has_header :], filled), first=head[start])
    if not grid.size:
        raise InputError(f"{name}: there are no data rows below the header on {unit} {head[start][0]}.")
    _name_columns(grid)
    where = f"the header on {unit} {head[start][0]}" if has_header else "no header"
    grid.notes.append(f"{counted(grid.size, 'data row')} of {counted(len(grid.names), 'column')}, with {where}")
    for kind, lines in (("title", [line for line, _ in head[:start]]), ("empty", empty)):
        if lines:
            grid.left_out.append(f"skipped {counted(len(lines), f'{kind} row')}: {unit} {listed(lines)}")
    return grid


def refuse_data_as_header(grid: Grid) -> None:
    """Names that are numbers, or that come up again in their own columns, are more likely the first row of data."""
    if grid.names == [str(index) for index in range(len(grid.names))]:  # as pandas saves unnamed columns
        return
    cells = [
        name
        for c, name in enumerate(grid.names)
        if not math.isnan(parse_number(name.replace(",", "."))) or name in grid.cells(c)
    ]
    if 2 * len(cells) > len(grid.names):
        raise InputError(
            f"{grid.name}: the first row, {listed(grid.names, most=4)}, looks like data. Pass --no-header, or "
            "--header if these are the columns' names."
        )


def _without_empty(records: Iterable[Record], empty: list[int]) -> Iterator[Record]:
    for record in records:
        if any(map(str.strip, record[1])):
            yield record
        else:
            empty.append(record[0])


def _count_filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_title(cells: list[str]) -> bool:
    return _count_filled(cells) == 1 and sum(map(str.isalpha, cells[0])) > 1


def _header_position(head: list[Record], expected: Collection[str]) -> tuple[int, int]:
    """The first well-filled row among those that name most expected columns, and how many it names."""
    wanted = {folded(name) for name in expected}
    counts = [_count_filled(cells) for _, cells in head]
    usual = max(Counter(counts).items(), key=lambda item: item[::-1])[0]
    mentions = {
        index: len(wanted.intersection(map(folded, cells)))
        for index, (_, cells) in enumerate(head)
        if 2 * counts[index] > usual or len(wanted) > 1
    }
    best = max(mentions, key=mentions.__getitem__)
    if mentions[best]:
        return best, mentions[best]
    return next(index for index, count in enumerate(counts) if 2 * count > usual), 0


def _fill(grid: Grid, records: Iterator[Record], *, first: Record) -> None:
    width = len(grid.names)
    pieces: list[list[str]] = [[] for _ in range(width)]
    lines = array("q")
    while chunk := list(islice(records, CHUNK_ROWS)):
        lines.extend(line for line, _ in chunk)
        check_size(grid.name, len(lines), width)
        rows = [record[1] if len(record[1]) == width else _fitted(grid, record, first) for record in chunk]
        for column, cells in zip(pieces, zip(*rows, strict=True), strict=True):
            column.append(JOINT.join(cells))
    while pieces:
        grid.columns.append(JOINT.join(pieces.pop(0)))
    grid.numbers, grid.size = np.array(lines), len(lines)


def _fitted(grid: Grid, record: Record, first: Record) -> list[str]:
    """A row of another length, if it differs only by empty cells beyond the last named column."""
    (line, cells), width = record, len(grid.names)
    if grid.unit == "row" and not _count_filled(cells[width:]):  # a sheet does not store a row's last empty cells
        return (cells + [""] * width)[:width]
    if _count_filled(cells[width:]) or _count_filled(first[1][len(cells) :]):
        advice = "Put quotes round a cell that holds the separator." if len(cells) > width else "Complete or delete it."
        raise InputError(
            f"{grid.name}, {grid.unit} {line}: this row has {counted(len(cells), 'cell')}, but {grid.unit} {first[0]} "
            f"has {width}. It starts with {cells[0][:40]!r}. {advice}"
        )
    return (cells + [""] * width)[:width]


def _is_blank(cells: Cells) -> bool:
    return isinstance(cells, str) and not cells.strip(JOINT + " \t")


def _name_columns(grid: Grid) -> None:
    while not grid.names[-1] and _is_blank(grid.columns[-1]):
        del grid.names[-1], grid.columns[-1]
    grid.names = [name or position_name(index) for index, name in enumerate(grid.names)]
