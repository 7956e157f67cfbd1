"""Columns that a model should probably not learn from: identifiers, and those that give the label away."""

import math
import re

import numpy as np

from verishape.errors import VerishapeWarning
from verishape.model import Feature

ENOUGH_ROWS = 20
MANY_CATEGORIES, ROWS_A_CATEGORY = 100, 5  # so many categories with so few rows each teach nothing
CHANCE = 1e-9  # a leak is reported only if it is less likely than this to be luck
NEARLY_ALL = 0.99
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:u?id|udi|uuid|index|key|serial|unnamed)(?:$|[\W_]))|[a-z](?:Id|ID)$")


class IdentifierWarning(VerishapeWarning):
    """A feature looks like an identifier."""


def names_each_row(feature: Feature, column: np.ndarray) -> bool:
    """Whether a categorical column has another category in nearly every row."""
    present = int((~np.isnan(column)).sum())
    return present >= ENOUGH_ROWS and len(feature.categories or ()) >= 0.9 * present


def is_identifier(feature: Feature, column: np.ndarray) -> bool:
    """Whether an encoded column seems to name its rows, rather than describe them."""
    if feature.categories is not None:
        crowded = len(feature.categories) * ROWS_A_CATEGORY >= len(column) or bool(_ID_NAME.search(feature.name))
        return names_each_row(feature, column) or (len(feature.categories) >= MANY_CATEGORIES and crowded)
    if len(column) < ENOUGH_ROWS or (column != np.floor(column)).any():
        return False
    distinct, rising = len(np.unique(column)) / len(column), np.mean(np.diff(column) > 0)
    counts_rows = distinct == 1 and (rising == 1 or np.ptp(column) < 1.5 * len(column))
    serial_numbers = distinct >= 0.9 and rising >= 0.7 and np.median(column) >= 1e4
    return bool(counts_rows or serial_numbers or (distinct >= 0.5 and _ID_NAME.search(feature.name)))


def leaks(feature: Feature, column: np.ndarray, rare: np.ndarray) -> bool:
    """Whether an encoded column alone tells the `rare` rows from the others, or is a flag raised only in them."""
    values, group = np.unique(column, return_inverse=True)
    sizes, hits = np.bincount(group), np.bincount(group, rare)
    surprise = -math.log(rare.mean())  # of one row being rare
    if len(values) == 2 and ((hits >= NEARLY_ALL * sizes) & (hits * surprise > -math.log(CHANCE))).any():
        return True
    if rare.sum() * surprise < -math.log(CHANCE):
        return False
    lead = hits / rare.sum() - (sizes - hits) / (~rare).sum()  # each value's share of rare rows, less that of others
    if feature.categories is not None:
        return bool(len(values) * 5 <= rare.sum() and lead[lead > 0].sum() >= NEARLY_ALL)
    return bool(np.abs(np.cumsum(lead)).max() >= NEARLY_ALL)
