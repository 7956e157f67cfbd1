"""The verdicts that are a matter of counting data rows."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, assert_never

import numpy as np
from msgspec.structs import replace

from verishape.claims.groups import MAX_GROUPS, allowed_groups, groups_of
from verishape.model import Model, Rows
from verishape.model.wording import counted, label_text
from verishape.numeric.confidence import share_at_least, share_at_most
from verishape.result.verdicts import Affected, Count, Robustness, RowVerdict, Verdict
from verishape.spec import BoundSpec, Claim, Property
from verishape.spec.kinds import CountClaim, CoveredClaim, RateClaim, RobustClaim

NEEDS_LABELS = "it needs the data's labels: name their column with --target"
PLACES = 9  # of the confidence bounds, which are rounded outwards so that they are the same on every machine


class Tally(NamedTuple):
    """A verdict and what it rests on, as fields of `PropertyResult`."""

    verdict: Verdict
    reason: str
    counts: tuple[Count, ...] = ()
    on_holdout: bool = False
    unlabelled_rows: int = 0
    empty_groups: tuple[str, ...] = ()


def needs_unseen_rows(claim: Claim) -> bool:
    """Whether a holdout, if there is one, decides the claim: a confidence bound speaks of new rows."""
    return claim.prop.confidence is not None


def tally_on_holdout(bound: BoundSpec, claim: CountClaim, holdout: Rows) -> Tally:
    found = tally(bound, claim, holdout)
    return found._replace(reason=f"on the held-out rows, {found.reason}", on_holdout=True)


def rate_tallies(bound: BoundSpec, ids: Iterable[str] | None, rows: Rows) -> dict[str, Tally]:
    """Those of these properties that are rates, counted on another table."""
    return {claim.id: tally(bound, claim, rows) for claim in bound.select(ids) if isinstance(claim, RateClaim)}


def tally(bound: BoundSpec, claim: CountClaim, rows: Rows) -> Tally:
    """The verdict on a claim that counts rows."""
    in_region = rows.take(bound.in_region(claim, rows))
    match claim:
        case CoveredClaim():
            found, needed = len(in_region), claim.prop.min_rows
            reason = f"{counted(found, 'data row')} in its region, of {needed:,} needed"
            return Tally(Verdict.MET if found >= needed else Verdict.REFUTED, reason, (Count(rows=found),))
        case RateClaim():
            if claim.label is not None and rows.labels is None:
                return Tally(Verdict.UNKNOWN, NEEDS_LABELS)
            rate = _rate_among(bound, claim, with_label(in_region, claim.label))
            expected = [*allowed_groups(bound, claim), *groups_of(bound, claim, in_region)] if rate.counts else []
            with_rows = {count.group for count in rate.counts}
            return rate._replace(
                unlabelled_rows=0 if claim.label is None else int((~in_region.labelled).sum()),
                empty_groups=tuple(name for name in dict.fromkeys(expected) if name and name not in with_rows),
            )
        case _:
            assert_never(claim)


def with_label(rows: Rows, label: int | None) -> Rows:
    return rows if label is None else rows.take(np.asarray(rows.labels) == label)


def robust_rows(bound: BoundSpec, claim: RobustClaim, rows: Rows) -> tuple[np.ndarray, int]:
    """The positions of the rows that a `robust` claim counts, and how many more it would need a label of."""
    in_region = bound.in_region(claim, rows)
    if claim.label is None:
        return np.flatnonzero(in_region), 0
    return np.flatnonzero(in_region & (np.asarray(rows.labels) == claim.label)), int((in_region & ~rows.labelled).sum())


def robustness(model: Model, rows: Rows, verdicts: Sequence[RowVerdict]) -> Robustness:
    """The totals of these rows' verdicts, which are in the rows' order."""
    found = Counter(entry.verdict for entry in verdicts)
    certified = rows.take(np.array([entry.verdict == "certified" for entry in verdicts], bool))
    return Robustness(
        total=len(verdicts),
        certified=found["certified"],
        refuted=found["refuted"],
        unknown=found["unknown"],
        outside=found["outside"],
        share=found["certified"] / max(1, len(verdicts)),
        rows=tuple(verdicts),
        right=None if rows.labels is None else int((model.decide(certified.values) == certified.labels).sum()),
        unlabelled=0 if rows.labels is None else int((~certified.labelled).sum()),
    )


def robust_affected(rows: Robustness) -> dict[str, Any]:
    """The fields of a refuted property's `PropertyResult` that say whom that concerns."""
    numbers = tuple(entry.row for entry in rows.rows if entry.verdict == "refuted")
    affected = Affected(rows=rows.refuted, of=rows.total - rows.outside, undecided=rows.unknown)
    return {"affected": affected, "affected_rows": numbers, "reach": "rows" if numbers else None}


def robust_reason(rows: Robustness) -> str:
    if not rows.total:
        return "no data row lies in its region"
    reason = f"{rows.certified:,} of {rows.total:,} rows are certified ({math.floor(rows.share * 1000) / 10:g}%)"
    if rows.right is not None and rows.certified:
        reason += f", and the model is right on {rows.right:,} of those"
        reason += f" ({rows.unlabelled:,} with no label)" if rows.unlabelled else ""
    others = {"refuted": rows.refuted, "outside the domain": rows.outside, "undecided": rows.unknown}
    return reason + "".join(f"; {count:,} {words}" for words, count in others.items() if count)


def robust_verdict(prop: Property, rows: Robustness) -> Verdict:
    if not rows.total:
        return Verdict.VACUOUS
    if rows.share >= prop.min_share:
        return Verdict.PROVED
    return Verdict.REFUTED if (rows.certified + rows.unknown) / rows.total < prop.min_share else Verdict.UNKNOWN


def _rate_among(bound: BoundSpec, claim: RateClaim, rows: Rows) -> Tally:
    prop, groups = claim.prop, groups_of(bound, claim, rows)
    if not len(rows):
        return Tally(Verdict.VACUOUS, "no data row lies in its region")
    if len(groups) > MAX_GROUPS:
        by = " with ".join(claim.by)
        return Tally(
            Verdict.UNKNOWN, f"{by} has more than {MAX_GROUPS} values, so it does not make groups. Give 'bands'"
        )
    hits, possible = bound.model.decide(rows.values) == claim.given, bound.model.possible_classes(rows.values)
    doubtful = possible[:, claim.given] & (possible.sum(axis=1) > 1)  # the native model's rounding decides these
    counts = tuple(_count(prop, name, hits[own], doubtful[own], len(groups)) for name, own in groups.items())
    least, most = ([float(end[own].mean()) for own in groups.values()] for end in (hits & ~doubtful, hits | doubtful))
    return _rate(prop, counts, least, most)


def _count(prop: Property, group: str | None, hits: np.ndarray, doubtful: np.ndarray, groups: int) -> Count:
    """Clopper and Pearson's bounds, with doubtful rows counted either way. All of a verdict's bounds share its risk."""
    rows, least, most = len(hits), int((hits & ~doubtful).sum()), int((hits | doubtful).sum())
    count = Count(group=group, rows=rows, hits=int(hits.sum()))
    if prop.confidence is None:
        return count if least == most else replace(count, low=least / rows, high=most / rows)
    both_ends = prop.min_ratio is not None or (prop.min is not None and prop.max is not None)
    risk = (1 - prop.confidence) / groups / (2 if both_ends else 1)
    low = math.floor(share_at_least(least, rows, risk) * 10**PLACES)
    high = math.ceil(share_at_most(most, rows, risk) * 10**PLACES)
    return replace(count, low=low / 10**PLACES, high=high / 10**PLACES)


def _rate(prop: Property, counts: tuple[Count, ...], least: list[float], most: list[float]) -> Tally:
    """Each group's share lies from `least` to `most`, however the native model rounds."""
    shares = [(count.hits or 0) / count.rows for count in counts]
    lows = [share if count.low is None else count.low for count, share in zip(counts, shares, strict=True)]
    highs = [share if count.high is None else count.high for count, share in zip(counts, shares, strict=True)]

    def within(lows: list[float], highs: list[float]) -> bool:
        pairs = [(low, high) for i, low in enumerate(lows) for j, high in enumerate(highs) if i != j]
        level = all(not high or round(low / high, 15) >= (prop.min_ratio or 0) for low, high in pairs)
        return level and (prop.min is None or min(lows) >= prop.min) and (prop.max is None or max(highs) <= prop.max)

    parts = []
    for count, share, low, high in zip(counts, shares, lows, highs, strict=True):
        interval = "" if count.low is None else f", bounds {low:.1%} to {high:.1%}"
        group = "" if count.group is None else f"{count.group}: "
        parts.append(f"{group}{count.hits:,} of {counted(count.rows, 'row')} ({share:.1%}{interval})")
    reason = f"predicted {label_text(prop.predict)}: {'; '.join(parts)}"
    if prop.min_ratio is not None and len(counts) > 1 and max(shares):
        reason += (
            f"; the lowest share is {math.floor(round(min(shares) / max(shares), 12) * 1000) / 1000:g} of the highest"
        )
    if not within(most, least):
        return Tally(Verdict.REFUTED, reason, counts)
    if prop.min_ratio is not None and len(counts) < 2:
        return Tally(Verdict.VACUOUS, f"there is only one group to compare; {reason}", counts)
    if not within(lows, highs):
        why = (
            "too few rows to show it at this confidence"
            if prop.confidence and within(least, most)
            else "it rests on the native model's rounding"
        )
        return Tally(Verdict.UNKNOWN, f"{why}; {reason}", counts)
    return Tally(Verdict.MET, reason, counts)
