"""Ways in which a verdict on data rows may say less than it seems to."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from verishape.claims.counts import needs_unseen_rows
from verishape.geometry import quoted_name
from verishape.model import Model, Rows
from verishape.model.wording import counted, listed
from verishape.numeric.confidence import share_at_least
from verishape.result import PropertyResult
from verishape.spec import BoundSpec, Claim
from verishape.spec.foreign_names import table_columns
from verishape.spec.kinds.rate import grouped_by

FALSE_ALARM_RISK = 0.001  # of a warning that a holdout repeats the data


def count_warnings(
    model: Model, claim: Claim, entry: PropertyResult, data: Rows | None, holdout: Rows | None
) -> Iterator[str]:
    """What the counts leave out, and whether their confidence bounds rest on rows that the model has seen."""
    if entry.unlabelled_rows:
        yield f"it leaves out {counted(entry.unlabelled_rows, 'row')} of its region with no label."
    if entry.empty_groups:
        by = " & ".join(grouped_by(claim.prop))
        yield f"it says nothing of {by} = {listed(list(entry.empty_groups))}, where it has no row to count."
    rows = holdout if entry.on_holdout else data
    if rows is None or not (entry.counts and needs_unseen_rows(claim)):
        return
    advice = "A confidence bound holds only for rows that the model has not seen: give such rows with --holdout."
    if entry.on_holdout and data is not None:
        if _repeats_beyond_chance(rows, data):
            repeats = f"{repeated_rows(rows, among=data):,} of the {counted(len(rows), 'held-out row')}"
            yield f"{repeats} are also among the rows that trained the model. {advice}"
    elif _includes_training_rows(model, rows):
        yield f"its bounds rest on the rows that trained the model, or on rows with just their ranges. {advice}"
    elif not entry.on_holdout and not _reaches_beyond_training(model, rows):
        yield f"its bounds may rest on rows that trained the model. {advice}"


def gap_warnings(bound: BoundSpec, claim: Claim, rows: Rows | None) -> Iterator[str]:
    """Rows that `where` leaves out as they lack a value in a column of the table, of which no domain speaks."""
    if rows is None or not claim.table_columns:
        return
    for name in table_columns(bound.spec, bound.given_model, replace(claim.prop, by=None)):
        lacking, asks = np.isnan(bound.column(rows, name, claim)[1]), f"missing({quoted_name(name)})"
        if lacking.any() and asks not in str(claim.prop.where) and not bound.in_region(claim, rows)[lacking].any():
            yield (
                f"it counts none of the {counted(int(lacking.sum()), 'row')} with no {name}. To count them, write "
                f"'or {asks}'; if they are not meant, 'and not {asks}'."
            )


def repeated_rows(rows: Rows, among: Rows) -> int:
    """How many of the rows equal one of the others in every feature."""
    known = set(_keys(among))
    return sum(key in known for key in _keys(rows))


def _keys(rows: Rows) -> list[bytes]:
    return [row.tobytes() for row in comparable(rows)]


def comparable(rows: Rows) -> np.ndarray:
    """The values, with one bit pattern for each: NaN has many, and zero two."""
    return np.where(np.isnan(rows.values), np.inf, rows.values + 0.0)


def _repeats_beyond_chance(holdout: Rows, data: Rows) -> bool:
    """A new row repeats a data row about as often as a data row repeats another (Good and Turing's estimate)."""
    with_twin = sum(count for count in Counter(_keys(data)).values() if count > 1)
    repeats = repeated_rows(holdout, among=data)
    surely_repeating = share_at_least(repeats, len(holdout), FALSE_ALARM_RISK)
    return repeats == len(holdout) or surely_repeating > (with_twin + 1) / len(data)


def _training_ranges(model: Model, rows: Rows) -> list[tuple[float, float, np.ndarray]]:
    """For each numeric feature, the least and the greatest value that training saw, and the rows' values."""
    features = model.training.features if model.training else {}
    return [
        (seen.min, seen.max, rows.values[:, model.column(name)])
        for name, seen in features.items()
        if seen.min is not None and seen.max is not None
    ]


def _includes_training_rows(model: Model, rows: Rows) -> bool:
    """As far as the model's record of its training can tell."""
    ranges = _training_ranges(model, rows)
    enough = model.training is not None and len(rows) >= (model.training.rows or 0)
    return enough and bool(ranges) and all(low in column and high in column for low, high, column in ranges)


def _reaches_beyond_training(model: Model, rows: Rows) -> bool:
    return any(((column < low) | (column > high)).any() for low, high, column in _training_ranges(model, rows))
