"""What the domain allows of a feature beyond the values in the data."""

import math
from collections.abc import Iterator

import numpy as np

from verishape.data_coverage.gaps.columns import Column
from verishape.geometry import Condition
from verishape.model import Rows
from verishape.result.coverage import TailSide
from verishape.spec import BoundSpec


def tail_boxes(bound: BoundSpec, data: Rows) -> list[tuple[str, TailSide, Condition]]:
    return [(name, *tail) for name in bound.domain for tail in _tails(Column(bound, name, data.values))]


def _tails(column: Column) -> Iterator[tuple[TailSide, Condition]]:
    unvisited, visited = column.permitted & (column.counts == 0), np.flatnonzero(column.permitted[:-1])
    if unvisited[-1]:
        yield "missing", Condition(is_missing=True)
    if column.categories is not None:
        if unvisited[:-1].any():
            yield "categories", column.condition(np.append(unvisited[:-1], False))
        return
    ends: dict[TailSide, Condition] = {"above": column.between(-1, -1)}
    if len(visited):
        ends = {"below": column.between(-1, visited[0]), "above": column.between(visited[-1], -1)}
    for side, condition in ends.items():
        low, high = condition.closed_range()
        if low <= high and (not column.integer or math.ceil(low) <= high):
            yield side, condition
