"""Numbers as people write them. Each becomes the nearest double, by way of Python's `float`."""

import math
import re

import numpy as np

from verishape.tables.grid import JOINT

_OTHER = {".": ",", ",": "."}
_SPACERS = " \u00a0\u202f\u2009'\u2019"


def _whole_cell(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"{JOINT}\s*+[-+\u2212]?(?:{pattern})\s*+(?={JOINT})")


def _grouped(separators: str) -> str:
    return rf"[1-9]\d{{0,2}}(?:[{separators}]\d{{3}})+"


# Cells such as 1.234, which are a fraction or a thousand by the writer's habit.
_AMBIGUOUS = {mark: _whole_cell(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in _OTHER}
# Cells that are numbers only if this is the decimal mark.
_TELLING = {
    mark: _whole_cell(
        rf"(?![1-9]\d{{0,2}}[{mark}]\d{{3}}\s*{JOINT})(?:\d*|{_grouped(other + _SPACERS)})[{mark}]\d+(?:[eE][-+]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?:[{other}]\d{{3}}){{2,}}"
    )
    for mark, other in _OTHER.items()
}
_GROUPED = {mark: re.compile(rf"[-+]?{_grouped(other + _SPACERS)}(?:[{mark}]\d*)?") for mark, other in _OTHER.items()}


def decimal_marks(column: str) -> list[str]:
    """The decimal marks that some cell of a column must be using, the more common first."""
    if "." not in column and "," not in column:
        return []
    text = JOINT + column + JOINT
    marks = [mark for mark, cell in _TELLING.items() if (mark == "." or _may_use_comma(text)) and cell.search(text)]
    return sorted(marks, key=lambda mark: -len(_TELLING[mark].findall(text))) if len(marks) > 1 else marks


def _may_use_comma(text: str) -> bool:
    return "," in text or re.search(r"\.\d{3}\.", text) is not None


def first_ambiguous(column: str, mark: str) -> int | None:
    """The first row whose `mark` may be a decimal mark or a thousands separator."""
    found = _AMBIGUOUS[mark].search(JOINT + column + JOINT) if mark in column else None
    return None if found is None else column.count(JOINT, 0, found.start())


def parse_number(cell: str, mark: str = ".") -> float:
    """NaN for a cell that is not a number."""
    if "_" in cell:  # Python alone reads 1_2 as 12
        return math.nan
    if _OTHER[mark] not in cell:
        try:
            return float(cell.replace(mark, "."))
        except ValueError:
            pass
    cell = cell.strip().replace("\u2212", "-")
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(f"[{_OTHER[mark]}{_SPACERS}]", "", cell)
    try:
        return math.nan if _OTHER[mark] in cell else float(cell.replace(mark, "."))
    except ValueError:
        return math.nan


def parse_numbers(column: str, mark: str) -> np.ndarray:
    """NaN for each cell that is not a number."""
    cells = column.split(JOINT)
    if mark == "." and "_" not in column:
        try:
            return np.array([float(cell or "nan") for cell in cells])
        except ValueError:
            pass
    parsed = {cell: parse_number(cell, mark) for cell in set(cells)}
    return np.array([parsed[cell] for cell in cells])
