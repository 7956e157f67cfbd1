"""Which columns a LightGBM model's lists of categories belong to.

LightGBM keeps the categories of a frame's columns in order, but not which columns those were. It splits an ordered
category as a number, and lets a column of integers be declared categorical, so the kind of a split tells nothing. A
list can belong to any column whose values in training could have been its codes. The user's word or rows must rule out
all placings but one.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from verishape.adapters.rows import cell_key, distinct_cells
from verishape.errors import InputError, RowsNeeded

Placing = tuple[int, ...]  # a column for each list


class Candidate(NamedTuple):
    """A column, with all that is known of it."""

    name: str
    trained_on: list[float]  # its codes, or its least and greatest value
    has_fractions: bool  # whether its thresholds tell of values between whole numbers
    named: Sequence[Any] | None  # the categories that the user gives it
    cells: Any  # its column in the user's rows, or None


def place_categories(lists: Sequence[Sequence[Any]], candidates: Sequence[Candidate]) -> dict[int, Sequence[Any]]:
    """The categories of each column that has some."""
    if not lists:
        return {}
    keys = [[cell_key(category) for category in categories] for categories in lists]
    values = [set() if c.cells is None else set(map(cell_key, distinct_cells(c.cells))) for c in candidates]

    def evidence(column: int, index: int) -> int | None:
        return _evidence(candidates[column], values[column], keys[index])

    # LightGBM's own rule: the lists go to the columns of dtype 'category', in their order.
    typed = tuple(column for column, c in enumerate(candidates) if c.cells is not None and c.cells.dtype == "category")
    placings = _best_placings(len(candidates), len(lists), evidence)
    if len(placings) > 1 and len(typed) == len(lists):
        weights = [evidence(column, index) for index, column in enumerate(typed)]
        best = sum(evidence(column, index) or 0 for index, column in enumerate(placings[0]))
        placings = [typed] if None not in weights and sum(filter(None, weights)) == best else placings
    if not placings:
        raise InputError(f"the model has the categories {str(lists)[:300]}, but the rows have no columns for them.")
    if len(placings) > 1:
        index, columns = next((i, pair) for i, pair in enumerate(zip(*placings, strict=True)) if len(set(pair)) > 1)
        first, second = (candidates[column].name for column in sorted(columns))
        raise _open(f"{str(lists[index])[:200]} could be those of {first!r} or of {second!r}")
    placed = dict(zip(placings[0], lists, strict=True))
    # Names that the user gives to a column of codes may instead be one of the lists, in a wrong order.
    unconfirmed = [candidates[c].name for c in placed if candidates[c].named is None and candidates[c].cells is None]
    recorded = {key for categories in keys for key in categories}
    for column, candidate in enumerate(candidates):
        if unconfirmed and column not in placed and recorded.intersection(map(cell_key, candidate.named or ())):
            raise _open(f"with those given for {candidate.name!r}, {unconfirmed[0]!r} would have some too")
    return placed


def _open(question: str) -> RowsNeeded:
    return RowsNeeded(
        f"LightGBM does not record which columns its categories belong to: {question}. Pass rows that it takes, with "
        "--data or data= in import_model, or name each column that had the dtype 'category' with its categories in "
        "their order, with --categories or categories=."
    )


def _evidence(candidate: Candidate, values: set[Any], categories: list[Any]) -> int | None:
    """None if a column cannot have these categories, 1 if the user's word or rows say that it has, and otherwise 0."""
    trained_on = candidate.trained_on
    if candidate.has_fractions or not all(code % 1 == 0 and 0 <= code < len(categories) for code in trained_on):
        return None
    if candidate.named is not None and [cell_key(name) for name in candidate.named] == categories:
        return 1
    if any(isinstance(value, str) for value in values):
        return None if values.isdisjoint(categories) else int(candidate.named is None)
    if values <= set(categories):
        return 0
    # Its numbers may be categories, some of them new, unless they are just what the column held in training.
    as_trained = bool(trained_on) and min(trained_on) <= min(values) and max(values) <= max(trained_on)
    return None if as_trained or values.isdisjoint(categories) else 0


def _best_placings(columns: int, lists: int, evidence: Callable[[int, int], int | None]) -> list[Placing]:
    """Up to two of the placings that have the most evidence."""
    best: dict[int, tuple[int, list[Placing]]] = {0: (0, [()])}  # for each number of lists placed so far
    for column in range(columns):
        for placed, (total, placings) in sorted(best.items(), reverse=True):
            weight = evidence(column, placed) if placed < lists else None
            rival_total, rivals = best.get(placed + 1, (-1, []))
            if weight is not None and total + weight >= rival_total:
                longer = [(*placing, column) for placing in placings]
                best[placed + 1] = total + weight, (longer + (rivals if total + weight == rival_total else []))[:2]
    return best.get(lists, (0, []))[1]
