"""LightGBM keeps the categories of a frame's columns in order, but not which columns those were."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from verishape.adapters.native import Categories
from verishape.errors import InputError, VerishapeWarning

Lists = list[Sequence[Any]]
Placing = tuple[int, ...]  # a column for each list
ADVICE = "Name each with its categories, with --categories or categories= in import_model."


class Column(NamedTuple):
    name: str
    seen: list[Any]  # its codes, or its least and greatest value
    declared: bool  # whether LightGBM splits it as categories; an ordered one it splits as a number


def place_categories(lists: Lists, columns: list[Column], given: Categories) -> Categories:
    """The columns that fit the lists, with as many as can be among those that are declared."""

    def placings(merit: Callable[[Column, Sequence[Any]], bool]) -> list[Placing]:
        return _best_placings(lists, columns, given, merit)

    likeliest = placings(lambda column, _: column.declared)
    # A wrong guess shows when a spec or a table names a category, unless `grade == 2` is valid in both readings.
    risky = any(map(_mistakable_for_codes, lists)) and len(placings(lambda *_: False)) > 1
    rivalled = risky and any(placings(merit) != likeliest for merit in (_declared_or_spanning, _declared_or_no_flag))
    if len(likeliest) != 1 or rivalled:
        raise InputError(f"LightGBM does not record which columns have the categories {str(lists)[:300]}. {ADVICE}")
    if risky:
        guess = {columns[column].name: categories for column, categories in zip(likeliest[0], lists, strict=True)}
        message = f"LightGBM does not record which columns have categories. Proofs assume {str(guess)[:300]}. {ADVICE}"
        warnings.warn(message, VerishapeWarning, stacklevel=2)
    return dict(zip(likeliest[0], lists, strict=True))


def _best_placings(
    lists: Lists, columns: list[Column], given: Categories, merit_of: Callable[[Column, Sequence[Any]], bool]
) -> list[Placing]:
    """Up to two placings of the highest merit. The user's word outweighs all else."""
    best: dict[int, tuple[int, list[Placing]]] = {0: (0, [()])}  # for each number of lists placed so far
    for index, column in enumerate(columns):
        for placed, (merit, placings) in sorted(best.items(), reverse=True):
            if placed < len(lists) and all(code % 1 == 0 and 0 <= code < len(lists[placed]) for code in column.seen):
                named = list(map(str, given.get(index, ()))) == list(map(str, lists[placed]))
                merit += merit_of(column, lists[placed]) + named * len(columns)
                rival_merit, rivals = best.get(placed + 1, (-1, []))
                if merit >= rival_merit:
                    longer = [(*placing, index) for placing in placings]
                    best[placed + 1] = merit, (longer + (rivals if merit == rival_merit else []))[:2]
    return best.get(len(lists), (0, []))[1]


def _declared_or_spanning(column: Column, categories: Sequence[Any]) -> bool:
    return column.declared or column.seen == [0, len(categories) - 1]


def _declared_or_no_flag(column: Column, _: Sequence[Any]) -> bool:
    """Training may lack some categories, so a column that merely fits is a rival too. Flags are too common for that."""
    return column.declared or column.seen != [0, 1]


def _mistakable_for_codes(categories: Sequence[Any]) -> bool:
    for code, category in enumerate(categories):
        with suppress(TypeError, ValueError):
            if float(category) != code:
                return True
    return False
