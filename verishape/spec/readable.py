"""A box as a spec's domain lets it be read: `x <= 3` for `x <= 3.99999988079071`, where x is a whole number."""

import math

from msgspec.structs import replace

from verishape.geometry import Condition, Where
from verishape.spec.binding import BoundSpec


def readable_box(bound: BoundSpec, where: Where) -> Where:
    """A box that holds the same inputs of the domain, in plainer words. Outside the domain it may differ."""
    plainer = {name: _readable(bound, name, condition) for name, condition in where.items()}
    always = [name for name in where if name in bound.domain and not bound.domain[name].or_missing]
    return {name: condition for name, condition in plainer.items() if not (name in always and condition == Condition())}


def _readable(bound: BoundSpec, name: str, condition: Condition) -> Condition:
    if name not in bound.domain or condition.is_missing:  # a formula has no domain of its own
        return condition
    condition = replace(condition, or_missing=condition.or_missing and bound.domain[name].or_missing)
    if name not in bound.integers:
        return condition
    low, high = condition.closed_range()
    lower, upper = (condition.gt, condition.ge), (condition.lt, condition.le)
    if math.ceil(low) == math.floor(high):
        return Condition(ge=float(math.ceil(low)), le=float(math.ceil(low)), or_missing=condition.or_missing)
    if any(end is not None and end % 1 for end in lower):
        condition = replace(condition, gt=None, ge=float(math.ceil(low)))
    if any(end is not None and end % 1 for end in upper):
        condition = replace(condition, lt=None, le=float(math.floor(high)))
    return condition
