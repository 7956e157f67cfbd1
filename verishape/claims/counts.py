"""The verdicts that are a matter of counting data rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from verishape.model import Rows, decode_point
from verishape.model.wording import counted, label_text
from verishape.numeric.short import number_text
from verishape.result.verdicts import Count, Robustness, RowVerdict, Verdict
from verishape.spec import BoundSpec, Claim, Property

MAX_GROUPS = 100
PLACES = 9  # of the confidence bounds, which are rounded outwards so that they are the same on every machine


class Tally(NamedTuple):
    verdict: Verdict
    reason: str
    counts: tuple[Count, ...] = ()


def tally(bound: BoundSpec, claim: Claim, rows: Rows) -> Tally:
    """Judge a `covered` or a `rate` claim."""
    prop, inside = claim.prop, bound.meeting(claim.region, rows.values)
    if prop.kind == "covered":
        found = int(inside.sum())
        verdict = Verdict.MET if found >= prop.min_rows else Verdict.REFUTED
        return Tally(
            verdict, f"{counted(found, 'data row')} in its region, of {prop.min_rows:,} needed", (Count(rows=found),)
        )
    if claim.label is not None:
        if rows.labels is None:
            return Tally(Verdict.UNKNOWN, "it needs the data's labels: name their column with --target")
        inside &= rows.labels == claim.label
    if not inside.any():
        return Tally(Verdict.VACUOUS, "no data row lies in its region")
    values = rows.values[inside]
    hits = bound.model.fires(values) == claim.side
    doubtful = np.zeros(len(values), bool)  # whether the native model's rounding could give the other class
    if rounding := bound.model.rounding:
        doubtful = np.abs(bound.model.scores(values)) <= rounding
    groups = list(_groups(bound, prop.by, values))
    if len(groups) > MAX_GROUPS:
        return Tally(Verdict.UNKNOWN, f"{prop.by} has more than {MAX_GROUPS} values, so it does not make groups")
    counts = tuple(_count(prop, name, hits[members], doubtful[members], len(groups)) for name, members in groups)
    least, most = ([float(end[members].mean()) for _, members in groups] for end in (hits & ~doubtful, hits | doubtful))
    return _rate(prop, counts, least, most)


def robustness(verdicts: Sequence[RowVerdict]) -> Robustness:
    found = Counter(entry.verdict for entry in verdicts)
    return Robustness(
        total=len(verdicts),
        certified=found["certified"],
        refuted=found["refuted"],
        unknown=found["unknown"],
        outside=found["outside"],
        share=found["certified"] / max(1, len(verdicts)),
        rows=tuple(verdicts),
    )


def robust_verdict(prop: Property, rows: Robustness) -> Verdict:
    if not rows.total:
        return Verdict.VACUOUS
    if rows.share >= prop.min_share:
        return Verdict.PROVED
    return Verdict.REFUTED if (rows.certified + rows.unknown) / rows.total < prop.min_share else Verdict.UNKNOWN


def _groups(bound: BoundSpec, by: str | None, values: np.ndarray) -> Iterator[tuple[str | None, np.ndarray]]:
    if by is None:
        yield None, np.ones(len(values), bool)
        return
    column = values[:, bound.model.column(by)]
    for code in np.unique(column)[: MAX_GROUPS + 1]:
        value = decode_point([bound.model.feature(by)], [code])[by]
        if value is None:
            yield "(missing)", np.isnan(column)
        else:
            yield value if isinstance(value, str) else number_text(value), column == code


def _count(prop: Property, group: str | None, hits: np.ndarray, doubtful: np.ndarray, groups: int) -> Count:
    """Clopper and Pearson's bounds, with doubtful rows counted either way. All of a verdict's bounds share its risk."""
    rows, least, most = len(hits), int((hits & ~doubtful).sum()), int((hits | doubtful).sum())
    count = Count(group=group, rows=rows, hits=int(hits.sum()))
    if prop.confidence is None:
        return count if least == most else replace(count, low=least / rows, high=most / rows)
    from scipy.special import betaincinv

    both_ends = prop.min_ratio is not None or (prop.min is not None and prop.max is not None)
    risk = (1 - prop.confidence) / groups / (2 if both_ends else 1)
    low = np.floor(betaincinv(least, rows - least + 1, risk) * 10**PLACES) if least else 0
    high = np.ceil(betaincinv(most + 1, rows - most, 1 - risk) * 10**PLACES) if most < rows else 10**PLACES
    return replace(count, low=float(low / 10**PLACES), high=float(high / 10**PLACES))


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
