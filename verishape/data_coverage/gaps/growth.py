"""Empty boxes among a table's rows: growing one from a seed, and fitting one that other rows found to these."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from verishape.binning import RankedColumn
from verishape.data_coverage.gaps.seeds import Seed
from verishape.geometry import Where

CREEPS = 3  # rounds in which every condition goes half of the way
RIM = 0.08  # the share of a condition that lies between a face and the core
Selections = dict[RankedColumn, np.ndarray]


@dataclass(frozen=True)
class Candidate:
    where: Where
    expected: float  # rows, if the `loose` feature were independent of the other conditions
    surprise: float  # minus the logarithm of the chance that it would then be empty
    loose: str


def grown(seed: Seed) -> Candidate:
    """It matters which condition is widened first, so each gets its turn, and then all creep together."""
    start = {bins.column: bins.selection(chosen) for bins, chosen in seed.selections}
    columns, held = list(start), _held(start)
    turns = [columns[turn:] + columns[:turn] for turn in range(len(columns))]
    boxes = [_widened({column: start[column] for column in order}, dict(held)) for order in turns]
    for column in columns * CREEPS:
        widest = column.widened(start[column], _meeting_others(held, column.name))
        start[column] = column.halfway(start[column], widest)
        held[column.name] = column.holding(start[column])
    return max(*boxes, _widened(start, held), key=lambda box: box.surprise)


def core(where: Where, columns: dict[str, RankedColumn]) -> Where:
    """The box with its faces drawn in a little. They were pushed out until they met a row, so new rows cross them."""
    selections = _selections(where, columns)
    return {column.name: column.condition(column.trimmed(own, RIM)) for column, own in selections.items()}


def refitted(where: Where, columns: dict[str, RankedColumn]) -> Candidate | None:
    """The box, cut back from each row of these columns that it holds and widened again. None if nothing is left."""
    selections = _selections(where, columns)
    held = _held(selections)
    for row in np.flatnonzero(np.all(list(held.values()), axis=0)).tolist():
        if all(own[column.codes[row]] for column, own in selections.items()):
            share, column, rest = max(_cuts(selections, row), key=lambda cut: cut[0])
            if not share:
                return None
            selections[column] = rest
    return _widened(selections, _held(selections))


def least_expected(held: Iterable[np.ndarray]) -> float:
    """The rows that would meet all the conditions if one were independent of the rest, whichever gives the fewest."""
    masks = dict(enumerate(held))
    total = len(masks[0])
    return min(_count(own) * _count(_meeting_others(masks, key)) for key, own in masks.items()) / max(1, total)


def _cuts(selections: Selections, row: int) -> Iterator[tuple[float, RankedColumn, np.ndarray]]:
    """Each way to leave a row out, with the share of its condition's rows that remains."""
    for column, own in selections.items():
        for rest in column.without(own, column.codes[row]):
            yield column.counts[rest].sum() / column.counts[own].sum(), column, rest


def _widened(start: Selections, held: dict[str, np.ndarray]) -> Candidate:
    where = {}
    for column, selection in start.items():
        widest = column.widened(selection, _meeting_others(held, column.name))
        held[column.name], where[column.name] = column.holding(widest), column.condition(widest)
    held = {name: rows for name, rows in held.items() if not rows.all()}
    total = len(next(iter(held.values())))
    sizes = {name: (_count(held[name]), _count(_meeting_others(held, name))) for name in held}
    loose = min(sizes, key=lambda name: _surprise(total, *sizes[name]))
    expected, surprise = math.prod(sizes[loose]) / total, _surprise(total, *sizes[loose])
    return Candidate({name: where[name] for name in held}, expected, surprise, loose)


def _surprise(total: int, first: int, second: int) -> float:
    """That two random sets of rows, of these sizes, have no row in common."""
    kept = math.lgamma(total - first + 1) + math.lgamma(total - second + 1)
    return math.lgamma(total + 1) + math.lgamma(total - first - second + 1) - kept


def _selections(where: Where, columns: dict[str, RankedColumn]) -> Selections:
    return {columns[name]: columns[name].selection(condition) for name, condition in where.items()}


def _held(selections: Selections) -> dict[str, np.ndarray]:
    """The rows that meet each condition."""
    return {column.name: column.holding(selection) for column, selection in selections.items()}


def _count(rows: np.ndarray) -> int:
    return int(np.count_nonzero(rows))


def _meeting_others(held: dict, key: object) -> np.ndarray:
    first, *rest = (rows for other, rows in held.items() if other != key)
    return first & rest[0] if rest else first
