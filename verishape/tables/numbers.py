"""Numbers as people write them, with a decimal point or comma. Each becomes the nearest double, by Python's `float`."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import numpy as np

from verishape.numeric.short import number_text

ENOUGH_VOTES = 100
_THOUSANDS = {".": "[, \u00a0\u202f\u2009'\u2019]", ",": "[. \u00a0\u202f\u2009'\u2019]"}  # by decimal mark
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:{spacer}\d{{3}})+(?:[{mark}]\d*)?") for mark, spacer in _THOUSANDS.items()
}
_AMBIGUOUS = re.compile(r"\s*[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}\s*")


def parse_number(cell: str, mark: str = ".") -> float:
    """The number in a cell that uses this decimal mark, or NaN."""
    cell = cell.strip("\0").strip().replace("\u2212", "-")
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub(_THOUSANDS[mark], "", cell)
    if "_" in cell or (mark == "," and "." in cell):  # Python would read 1_2 as 12
        return math.nan
    try:
        return float(cell.replace(mark, "."))
    except ValueError:
        return math.nan


def parse_numbers(cells: list[str], mark: str) -> np.ndarray:
    """`parse_number` of each cell."""
    with suppress(ValueError):
        if mark == "." and "_" not in "".join(cells):
            return np.array([float(cell or "nan") for cell in cells])
    parsed = {cell: parse_number(cell, mark) for cell in set(cells)}
    return np.array([parsed[cell] for cell in cells])


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return any(not math.isnan(parse_number(cell, mark)) for mark in ".,")


def unambiguous_text(number: float) -> str:
    """Text that reads back as this number, whatever decimal mark the cells around it have."""
    text = number_text(number)
    return text + "0" if is_ambiguous(text) else text


def is_ambiguous(cell: str) -> bool:
    """Whether a cell, such as 1.234, is a fraction with one decimal mark and a number of thousands with the other."""
    return _AMBIGUOUS.fullmatch(cell) is not None


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark without which most of these cells would be no numbers. None if no cell tells."""
    votes = (_needed_mark(cell) for cell in cells if "." in cell or "," in cell)
    counts = Counter(islice(filter(None, votes), ENOUGH_VOTES))
    return counts.most_common(1)[0][0] if counts else None


@lru_cache(maxsize=1024)  # a column of categories repeats its few texts
def _needed_mark(cell: str) -> str | None:
    possible = [mark for mark in ".," if not math.isnan(parse_number(cell, mark))]
    return possible[0] if len(possible) == 1 else None
