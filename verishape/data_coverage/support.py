"""The rows behind each property, and the rows of which no property speaks."""

import math
from typing import assert_never

import numpy as np

from verishape.data_coverage.probes import class_counts
from verishape.expressions.predicates import TRUE
from verishape.model import Rows
from verishape.model.wording import printable
from verishape.result import Verdict
from verishape.result.coverage import SHOWN, Excluded, Flag, Support
from verishape.spec import BoundSpec, Claim
from verishape.spec.kinds import (
    ClassClaim,
    CoveredClaim,
    InvariantClaim,
    MonotoneClaim,
    RateClaim,
    RobustClaim,
    ScoreClaim,
)
from verishape.spec.scope import breaches

CLEAR_TREND = 3.0  # standard errors


def support_of(
    bound: BoundSpec, claim: Claim, data: Rows, admitted: np.ndarray, verdict: Verdict | None, other: Rows | None
) -> Support:
    in_region = bound.in_region(claim, data)
    inside, allowed, against = in_region & admitted, classes_allowed(bound, claim), None
    if allowed is not None and data.labels is not None:
        against = inside & data.labelled & ~np.isin(data.labels, list(allowed))
    trend, unvaried = _remarks(bound, claim, data, inside)
    flag: Flag | None = None
    if verdict == Verdict.PROVED and not inside.any():
        flag = "proved, but no data"
    elif verdict == Verdict.PROVED and (trend or (against is not None and against.any())):
        flag = "proved, but the data disagrees"
    visitors = None if other is None else bound.in_region(claim, other) & bound.admitted(other.values)
    return Support(
        id=claim.id,
        kind=claim.KIND,
        verdict=verdict,
        rows=int(inside.sum()),
        outside=int((in_region & ~admitted).sum()),
        labels=None if data.labels is None else class_counts(bound.model, data.labels[inside]),
        contradicting=None if against is None else int(against.sum()),
        contradicting_rows=() if against is None else _first_numbers(data, against),
        flag=flag,
        note=trend or unvaried,
        other_rows=None if visitors is None else int(visitors.sum()),
    )


def excluded_rows(bound: BoundSpec, data: Rows) -> tuple[Excluded, ...]:
    """A row may be left out for several reasons. The most common comes first."""
    found = [
        Excluded(reason=printable(reason), rows=int(rows.sum()), first_rows=_first_numbers(data, rows))
        for reason, _, rows in breaches(bound, data.values)
        if rows.any()
    ]
    return tuple(sorted(found, key=lambda entry: -entry.rows))


def classes_allowed(bound: BoundSpec, claim: Claim) -> frozenset[int] | None:
    """The classes that a claim leaves to the inputs of its region, if it rules any out."""
    match claim:
        case ClassClaim():
            return claim.demand.allowed
        case ScoreClaim():
            return _classes_within_limits(bound, claim)
        case MonotoneClaim() | InvariantClaim() | RobustClaim() | CoveredClaim() | RateClaim():
            return None
        case _:
            assert_never(claim)


def settles_the_prediction(bound: BoundSpec, claim: Claim) -> bool:
    """Whether a claim leaves only one class. For a regressor, a range that is written for a region counts."""
    match claim:
        case ScoreClaim() if not bound.model.classes:
            return claim.region != TRUE
        case ClassClaim() | ScoreClaim():
            return len(classes_allowed(bound, claim) or ()) == 1
        case MonotoneClaim() | InvariantClaim() | RobustClaim() | CoveredClaim() | RateClaim():
            return False
        case _:
            assert_never(claim)


def support_shows_verdict(claim: Claim) -> bool:
    match claim:
        case RobustClaim():  # it takes a search for each row, and its verdict already speaks of the data
            return False
        case ClassClaim() | ScoreClaim() | MonotoneClaim() | InvariantClaim() | CoveredClaim() | RateClaim():
            return True
        case _:
            assert_never(claim)


def _remarks(bound: BoundSpec, claim: Claim, data: Rows, inside: np.ndarray) -> tuple[str | None, str | None]:
    """How the labels run against a claim, and what the rows cannot show of it."""
    match claim:
        case MonotoneClaim():
            trend = _opposite_trend(bound, claim, data, inside & data.labelled)
            return trend, _never_varied(bound, claim, data.values, inside)
        case InvariantClaim():
            return None, _never_varied(bound, claim, data.values, inside)
        case ClassClaim() | ScoreClaim() | RobustClaim() | CoveredClaim() | RateClaim():
            return None, None
        case _:
            assert_never(claim)


def _classes_within_limits(bound: BoundSpec, claim: ScoreClaim) -> frozenset[int] | None:
    for limit, is_upper in claim.demand.limits if len(bound.model.classes) == 2 else ():
        score = claim.demand.output.score_limit(limit, above=not is_upper, strict=False, certain=False)
        if bound.model.rule.fires(score) != is_upper:
            return frozenset([0 if is_upper else 1])
    return None


def _opposite_trend(bound: BoundSpec, claim: MonotoneClaim, data: Rows, inside: np.ndarray) -> str | None:
    """Whether the labels clearly run against a monotone property. The other features are not held fixed."""
    if claim.toward is None or data.labels is None:
        return None
    name = claim.feature
    values = data.values[inside, bound.model.column(name)]
    if categories := bound.model.feature(name).categories:
        order = bound.orders[name]
        places = np.array([*(order.index(c) if c in order else np.nan for c in categories), np.nan])
        values = places[np.nan_to_num(values, nan=-1).astype(int)]
    hits, values = (data.labels[inside] == claim.toward)[~np.isnan(values)], values[~np.isnan(values)]
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) < 2 or hits.all() or not hits.any():
        return None
    ranks = (np.cumsum(counts) - counts / 2)[levels]
    if np.corrcoef(ranks, hits)[0, 1] * math.sqrt(len(hits)) > -CLEAR_TREND:
        return None
    lower = ranks < ranks.mean()
    return (
        f"the share labelled {bound.model.classes[claim.toward]!r} falls from {hits[lower].mean():.1%} to "
        f"{hits[~lower].mean():.1%} between the lower and the upper half of {printable(name)}"
    )


def _never_varied(bound: BoundSpec, claim: Claim, rows: np.ndarray, inside: np.ndarray) -> str | None:
    if inside.sum() < 2:
        return None
    read = [name for name in claim.varied if name not in bound.ignored]
    fixed = [name for name in read if len(np.unique(rows[inside, bound.model.column(name)])) == 1]
    return printable(f"these rows all have the same {', '.join(fixed)}") if fixed else None


def _first_numbers(data: Rows, rows: np.ndarray) -> tuple[int, ...]:
    return tuple(map(data.number, np.flatnonzero(rows)[:SHOWN].tolist()))
