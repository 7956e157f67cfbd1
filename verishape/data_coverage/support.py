"""The rows behind each property, and the rows of which no property speaks."""

import math
from collections.abc import Iterator

import numpy as np

from verishape.data_coverage.probes import class_counts
from verishape.geometry import quoted_name
from verishape.model import Rows
from verishape.model.wording import printable, rule_text
from verishape.numeric.short import number_text
from verishape.result import Verdict
from verishape.result.coverage import SHOWN, Excluded, Flag, Support
from verishape.spec import BoundSpec, Claim
from verishape.spec.kinds import ClassClaim, MonotoneClaim, ScoreClaim

CLEAR_TREND = 3.0  # standard errors


def support_of(
    bound: BoundSpec, claim: Claim, data: Rows, admitted: np.ndarray, verdict: Verdict | None, other: Rows | None
) -> Support:
    in_region = bound.meeting(claim.region, data.values)
    inside, demanded = in_region & admitted, _demanded_class(bound, claim)
    against = None if demanded is None or data.labels is None else inside & data.labelled & (data.labels != demanded)
    trend = _opposite_trend(bound, claim, data, inside & data.labelled)
    flag: Flag | None = None
    if verdict == Verdict.PROVED and not inside.any():
        flag = "proved, but no data"
    elif verdict == Verdict.PROVED and (trend or (against is not None and against.any())):
        flag = "proved, but the data disagrees"
    visitors = None if other is None else bound.meeting(claim.region, other.values) & bound.admitted(other.values)
    return Support(
        id=claim.id,
        kind=claim.KIND,
        verdict=verdict,
        rows=int(inside.sum()),
        outside=int((in_region & ~admitted).sum()),
        labels=None if data.labels is None else class_counts(data.labels[inside]),
        contradicting=None if against is None else int(against.sum()),
        contradicting_rows=() if against is None else _first_numbers(data, against),
        flag=flag,
        note=trend or _never_varied(bound, claim, data.values, inside),
        other_rows=None if visitors is None else int(visitors.sum()),
    )


def excluded_rows(bound: BoundSpec, data: Rows) -> tuple[Excluded, ...]:
    """A row may be left out for several reasons. The most common comes first."""
    found = [
        Excluded(reason=printable(reason), rows=int(rows.sum()), first_rows=_first_numbers(data, rows))
        for reason, rows in _exclusions(bound, data.values)
        if rows.any()
    ]
    return tuple(sorted(found, key=lambda entry: -entry.rows))


def _exclusions(bound: BoundSpec, rows: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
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
        yield f"they break the assumption {' '.join(text.split())}", ~bound.meeting(assumption, rows)


def _demanded_class(bound: BoundSpec, claim: Claim) -> int | None:
    """The class that the property requires of every input in its region, if there is one."""
    if isinstance(claim, ScoreClaim):
        (low, high), rule = (claim.demand.low, claim.demand.high), bound.model.rule
        return 1 if low is not None and rule.fires(low) else 0 if high is not None and not rule.fires(high) else None
    return claim.given if isinstance(claim, ClassClaim) else None


def _opposite_trend(bound: BoundSpec, claim: Claim, data: Rows, inside: np.ndarray) -> str | None:
    """Whether the labels clearly run against a monotone property. The other features are not held fixed."""
    if not isinstance(claim, MonotoneClaim) or claim.toward is None or data.labels is None:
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
    if claim.NEEDS_DATA or inside.sum() < 2:
        return None
    fixed = [name for name in claim.varied if len(np.unique(rows[inside, bound.model.column(name)])) == 1]
    return printable(f"these rows all have the same {', '.join(fixed)}") if fixed else None


def _first_numbers(data: Rows, rows: np.ndarray) -> tuple[int, ...]:
    return tuple(map(data.number, np.flatnonzero(rows)[:SHOWN].tolist()))
