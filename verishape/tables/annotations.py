"""Rows that annotate a table and hold no data: units under the header, and totals or footnotes at the end.

Such a row would be predicted and counted like any other. It is skipped only if it has a text that no other row has in
that column, so a row whose values are all missing stays a row.
"""

import re

from verishape.model.raw_table import MISSING_TEXTS, tidy
from verishape.tables.loaded import LoadedTable
from verishape.tables.numbers import is_number

SAMPLE_ROWS = 50
_NO_UNIT = re.compile(r"[\[(]?[-\u2013\u2014]+[\])]?")
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|average|mean):?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[*#] ?\S.*|\w+: .*|(?:\S+ ){3}.*", re.DOTALL)


def skip_annotations(table: LoadedTable) -> None:
    """Take these rows out of a file's table, and put them on record."""
    while table.has_header and len(table) > 1 and _holds_units(table):
        _skip(table, 0, "a row of units")
    while len(table) > 1 and len(table.names) > 1 and (kind := _footer_kind(table)):
        _skip(table, -1, kind)


def _holds_units(table: LoadedTable) -> bool:
    """Whether the first row has no number, and nothing but dashes outside the columns of numbers."""
    cells = _filled_cells(table, 0)
    if any(map(is_number, cells.values())):
        return False
    fitting = all(_NO_UNIT.fullmatch(cell) or _holds_numbers(table, column) for column, cell in cells.items())
    return fitting and any(_is_unique(table, 0, column) for column in cells)


def _footer_kind(table: LoadedTable) -> str | None:
    """What the last row is if it is not data: one text, either alone or with numbers."""
    cells = _filled_cells(table, -1)
    texts = {column: cell for column, cell in cells.items() if not is_number(cell)}
    if len(texts) != 1 or min(cells) not in texts or not _is_unique(table, -1, min(cells)):
        return None
    (text,) = texts.values()
    if _TOTAL.fullmatch(text):
        return "a row of totals"
    return "a footnote" if list(cells) == [0] and _FOOTNOTE.fullmatch(text) else None


def _filled_cells(table: LoadedTable, row: int) -> dict[int, str]:
    cells = {column: tidy(texts[row]) for column, texts in enumerate(table.columns)}
    return {column: cell for column, cell in cells.items() if cell not in MISSING_TEXTS}


def _holds_numbers(table: LoadedTable, column: int) -> bool:
    below = [cell for cell in table.columns[column][1:SAMPLE_ROWS].tolist() if tidy(cell) not in MISSING_TEXTS]
    return 2 * sum(map(is_number, below)) > len(below)


def _is_unique(table: LoadedTable, row: int, column: int) -> bool:
    cells = table.columns[column].tolist()
    return cells.count(cells[row]) == 1


def _skip(table: LoadedTable, row: int, kind: str) -> None:
    assert table.numbers is not None
    table.left_out.append(f"skipped {kind}: {table.unit} {table.number(row)}")
    rest = slice(1, None) if row == 0 else slice(-1)
    table.columns, table.numbers = [cells[rest] for cells in table.columns], table.numbers[rest]
