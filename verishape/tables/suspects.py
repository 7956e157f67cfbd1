"""Columns that a model should probably not learn from: identifiers, and those that give the label away."""

import math
import re

import numpy as np

from verishape.tables.kinds import Categories

ENOUGH_ROWS = 20
CHANCE = 1e-9  # a pattern is reported only if it is less likely than this to be luck
NEARLY_ALL = 0.99
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:u?id|udi|uuid|index|key|serial|unnamed)(?:$|[\W_]))|[a-z](?:Id|ID)$")


def is_identifier(name: str, column: np.ndarray | Categories) -> bool:
    if isinstance(column, Categories):
        present = int((column.codes >= 0).sum())
        return present >= ENOUGH_ROWS and len(column.names) >= 0.9 * present
    if len(column) < ENOUGH_ROWS or (column != np.floor(column)).any():
        return False
    distinct, rising = len(np.unique(column)) / len(column), np.mean(np.diff(column) > 0)
    counts_rows = distinct == 1 and (rising == 1 or np.ptp(column) < 1.5 * len(column))
    serial_numbers = distinct >= 0.9 and rising >= 0.7 and np.median(column) >= 1e4
    return bool(counts_rows or serial_numbers or (distinct >= 0.5 and _ID_NAME.search(name)))


def leaks(column: np.ndarray | Categories, rare: np.ndarray) -> bool:
    """Whether the column alone separates the labels, or is a flag that is raised only with the rarer label."""
    cells = column.codes if isinstance(column, Categories) else column
    values, group = np.unique(cells, return_inverse=True)
    sizes, hits = np.bincount(group), np.bincount(group, rare)
    surprise = -math.log(rare.mean())
    if len(values) == 2 and ((hits >= NEARLY_ALL * sizes) & (hits * surprise > -math.log(CHANCE))).any():
        return True
    if rare.sum() * surprise < -math.log(CHANCE):
        return False
    lead = hits / rare.sum() - (sizes - hits) / (~rare).sum()
    if isinstance(column, Categories):
        return bool(len(values) * 5 <= rare.sum() and lead[lead > 0].sum() >= NEARLY_ALL)
    return bool(np.abs(np.cumsum(lead)).max() >= NEARLY_ALL)
