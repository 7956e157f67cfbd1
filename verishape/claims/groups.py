"""The groups of rows that a `rate` claim compares: one for each combination of the values, or bands, of its columns."""

from itertools import pairwise

import numpy as np

from verishape.errors import InputError
from verishape.expressions.predicates import Atom, Holds, all_of, truth
from verishape.model import Feature, Rows, decode_point
from verishape.numeric.short import number_text
from verishape.spec import BoundSpec
from verishape.spec.kinds import RateClaim

MAX_GROUPS = 100


def groups_of(bound: BoundSpec, claim: RateClaim, rows: Rows) -> dict[str | None, np.ndarray]:
    """Each group's name and a mask of its rows; one more than MAX_GROUPS at most. Without `by`, all rows are one."""
    if not claim.by:
        return {None: np.ones(len(rows), bool)}
    columns = [banded(*bound.column(rows, name, claim), claim.prop.bands.get(name)) for name in claim.by]
    codes = np.column_stack([np.nan_to_num(values, nan=np.inf) for _, values in columns])  # missing values come last
    distinct, group_of_row = np.unique(codes, axis=0, return_inverse=True)
    groups: dict[str | None, np.ndarray] = {}
    for number, values in enumerate(distinct[: MAX_GROUPS + 1]):
        name = " & ".join(value_text(feature, value) for (feature, _), value in zip(columns, values, strict=True))
        groups[name if name not in groups else f"{name} ({number + 1})"] = group_of_row.ravel() == number
    return groups


def allowed_groups(bound: BoundSpec, claim: RateClaim) -> list[str]:
    """Of a claim that groups by one categorical feature, the categories that the spec allows in its region."""
    if len(claim.by) != 1 or claim.table_columns:
        return []
    (by,) = claim.by

    def is_possible(category: str) -> bool:
        def judge(atom: Atom) -> bool | None:
            return atom.condition.holds(category) if isinstance(atom, Holds) and atom.feature == by else None

        return bound.domain[by].holds(category) and truth(all_of([claim.region, bound.assume]), judge) is not False

    return list(filter(is_possible, bound.model.categories.get(by, ())))


def banded(feature: Feature, values: np.ndarray, starts: tuple[float, ...] | None) -> tuple[Feature, np.ndarray]:
    """A numeric column as the categories of its bands."""
    if starts is None:
        return feature, values
    if feature.categories is not None:
        raise InputError(f"{feature.name!r} is categorical, so it has no 'bands'.")
    name, ends = feature.name, list(map(number_text, starts))
    names = (
        f"{name} < {ends[0]}",
        *(f"{low} <= {name} < {high}" for low, high in pairwise(ends)),
        f"{name} >= {ends[-1]}",
    )
    return Feature(name, names), np.where(np.isnan(values), np.nan, np.searchsorted(starts, values, side="right"))


def value_text(feature: Feature, code: float) -> str:
    value = None if code == np.inf else decode_point([feature], [code])[feature.name]
    return "(missing)" if value is None else value if isinstance(value, str) else number_text(value)
