"""Which rows a spec's proofs speak of, and why they do not speak of the others."""

from collections.abc import Iterator

import numpy as np

from verishape.geometry import quoted_name
from verishape.model.wording import rule_text
from verishape.numeric.short import number_text
from verishape.spec.binding import BoundSpec


def breaches(bound: BoundSpec, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each way in which encoded rows may break the domain or an assumption: in words, and which rows do."""
    for name, allowed in bound.domain.items():
        outside, column = bound.outside_domain(name, rows), rows[:, bound.model.column(name)]
        if not outside.any():
            continue
        shown, missing = quoted_name(name), np.isnan(column)
        yield f"{shown} is missing, which the domain does not allow", outside & missing
        if allowed.one_of is not None:
            yield f"the domain has only {rule_text(bound.model, {name: allowed})}", outside & ~missing
            continue
        low, high = allowed.closed_range()
        yield f"{shown} is below the domain's {number_text(low)}", column < low
        yield f"{shown} is above the domain's {number_text(high)}", column > high
        yield f"{shown} is not a whole number", outside & (column >= low) & (column <= high)
    for text, assumption in zip(bound.spec.document.assume, bound.facts, strict=True):
        yield f"the assumption {' '.join(text.split())} does not hold", ~bound.meeting(assumption, rows)
