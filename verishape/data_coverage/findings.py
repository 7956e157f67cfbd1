"""Telling each story once: the order of the gaps, and their grouping into findings.

Two features that move together leave two empty corners, and a family of them leaves dozens. All those gaps are one
finding. A risky hole amid the rows is no corner, and is told apart, with any others in the same features.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations

import numpy as np
from msgspec.structs import replace

from verishape.binning import Bins, RankedColumn, dependence
from verishape.geometry import Condition
from verishape.model import Model
from verishape.result.coverage import EmptyRegion, Gap, GapFinding

TOGETHER = 0.4  # the maximal correlation from which two features move together
MOST_CROSSING = 0.02  # of the rows set aside. Boxes that are fitted to all rows then take a third fewer of new ones
ALWAYS_LISTED = 2  # gaps of each finding
Names = frozenset[str]


def importance(region: EmptyRegion, expected_rows: float = 1.0) -> tuple[bool, float]:
    """Size alone would put a harmless correlation above a hole that the decision boundary runs through."""
    changed = region.trial.changed_share if region.trial else 0.0
    return region.stake is not None, math.sqrt(expected_rows) * (0.05 + math.sqrt(changed))


def grouped(model: Model, gaps: Sequence[Gap], rows: np.ndarray) -> tuple[tuple[Gap, ...], tuple[GapFinding, ...]]:
    """The gaps worth listing, in order and with the numbers of their findings; and those findings."""
    confirmed = [gap for gap in gaps if gap.surprising]
    confirmed.sort(key=lambda gap: (gap.accepted is None, importance(gap, gap.expected_rows)), reverse=True)
    ties = _ties(model, confirmed, rows)
    stories = _stories(confirmed, ties)
    numbers = {story: number for number, story in enumerate(dict.fromkeys(stories), 1)}
    told = [replace(gap, finding=numbers[story]) for gap, story in zip(confirmed, stories, strict=True)]
    names: dict[int | None, set[str]] = defaultdict(set)
    for gap, tie in zip(told, ties, strict=True):
        names[gap.finding].update(tie or gap.where)
    tied = {gap.finding for gap, tie in zip(told, ties, strict=True) if tie}
    findings = [
        GapFinding(features=tuple(sorted(own, key=model.column)), move_together=number in tied)
        for number, own in names.items()
    ]
    return (*_seldom_entered(told), *(gap for gap in gaps if not gap.surprising)), tuple(findings)


def _seldom_entered(gaps: list[Gap]) -> list[Gap]:
    """Every gap's faces let some new rows in, so a long list would speak of places where many lie. It is cut short.

    Risky gaps have an allowance of their own, and the open ones come first. So if any is open, some are listed.
    """
    listed: list[Gap] = []
    crossing: Counter[bool] = Counter()
    of_finding: Counter[int | None] = Counter()
    for gap in gaps:
        assert gap.confirmation is not None
        entering = max(gap.confirmation.in_box, len(gap.where))  # none is luck: each condition lets about one in
        fits = crossing[gap.risky] + entering <= MOST_CROSSING * gap.confirmation.rows
        if fits or gap.accepted is not None or of_finding[gap.finding] < ALWAYS_LISTED:
            listed.append(gap)
            crossing[gap.risky] += entering
            of_finding[gap.finding] += 1
    return listed


def _stories(gaps: list[Gap], ties: list[Names]) -> list[Hashable]:
    """For each gap, what it has in common with those that tell the same story: the families of its features."""
    family: dict[str, Names] = {}
    for tie in ties:
        joined = tie.union(*(family.get(name, ()) for name in tie))
        family |= dict.fromkeys(joined, joined)
    stories: list[frozenset[Hashable]] = []
    for gap, tie in zip(gaps, ties, strict=True):
        by_itself = _is_hole(gap) or len(gap.where) == 1
        stories.append(frozenset(name if by_itself else family.get(name, name) for name in tie or gap.where))
    pairs = [story for story in stories if len(story) == 2]  # a third condition makes no new story
    return [next((pair for pair in pairs if pair <= story), story) for story in stories]


def _is_hole(gap: Gap) -> bool:
    return gap.enclosed and gap.risky


def _ties(model: Model, gaps: list[Gap], rows: np.ndarray) -> list[Names]:
    """For each gap, the two of its features that move together most; none if no two do, or if it is a hole."""
    names = list(dict.fromkeys(name for gap in gaps if len(gap.where) > 1 for name in gap.where))
    anything = Condition(or_missing=True)
    columns = [RankedColumn(model.feature(name), rows[:, model.column(name)], anything) for name in names]
    matrix = dependence([Bins(column, 6) for column in columns])

    def tie(gap: Gap) -> Names:
        strengths = {pair: matrix[names.index(pair[0]), names.index(pair[1])] for pair in combinations(gap.where, 2)}
        together = [pair for pair, strength in strengths.items() if strength >= TOGETHER and not _is_hole(gap)]
        return frozenset(max(together, key=strengths.__getitem__, default=()))

    return list(map(tie, gaps))
