"""Which rows a spec's proofs speak of, and why they do not speak of the others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from verishape.geometry import quoted_name
from verishape.model.wording import rule_text
from verishape.numeric.short import number_text
from verishape.spec.binding import BoundSpec
from verishape.spec.lines import KeyPath


class Breach(NamedTuple):
    """One way in which rows break the domain or an assumption."""

    reason: str
    key: KeyPath  # of the spec
    rows: np.ndarray  # which rows do


def breaches(bound: BoundSpec, rows: np.ndarray) -> Iterator[Breach]:
    """Of encoded rows. A row that is in none of them is admitted."""
    for name in bound.domain:
        yield from (Breach(reason, ("domain", name), own) for reason, own in _of_domain(bound, name, rows))
    for index, (text, assumption) in enumerate(zip(bound.spec.document.assume, bound.facts, strict=True)):
        reason = f"the assumption {' '.join(text.split())} does not hold"
        yield Breach(reason, ("assume", index), ~bound.meeting(assumption, rows))


def reasons_outside(bound: BoundSpec, rows: np.ndarray) -> list[str]:
    """For each encoded row, all that it breaks, with the spec's lines. It is empty for a row that is admitted."""
    reasons: list[list[str]] = [[] for _ in rows]
    for reason, key, breaking in breaches(bound, rows):
        is_written = key[0] == "assume" or key[1] in bound.spec.document.domain
        text = f"line {bound.spec.line(key)}: {reason}" if is_written else reason
        for row in np.flatnonzero(breaking).tolist():
            reasons[row].append(text)
    return ["; ".join(own) for own in reasons]


def _of_domain(bound: BoundSpec, name: str, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    outside, column = bound.outside_domain(name, rows), rows[:, bound.model.column(name)]
    if not outside.any():
        return
    allowed, shown, missing = bound.domain[name], quoted_name(name), np.isnan(column)
    yield f"{shown} is missing, which the domain does not allow", outside & missing
    if allowed.one_of is not None:
        yield f"the domain has only {rule_text(bound.model, {name: allowed})}", outside & ~missing
        return
    low, high = allowed.closed_range()
    yield f"{shown} is below the domain's {number_text(low)}", column < low
    yield f"{shown} is above the domain's {number_text(high)}", column > high
    yield f"{shown} is not a whole number", outside & (column >= low) & (column <= high)
