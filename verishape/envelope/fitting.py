"""Choosing an envelope's lines on some rows, and judging them on the others.

The lines come in a fixed order, and each can only shut out more. The first of them are kept for as long as they shut
out at most k of the judging rows, where k is set beforehand from the number of those. Clopper and Pearson's bound for k
then holds for what is kept, although the judging rows chose where to stop: this is a tolerance limit, as Wilks gives
it in "Determination of Sample Sizes for Setting Tolerance Limits".
"""

import heapq
import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verishape.binning import shuffled_order
from verishape.envelope.bands import band_proposers
from verishape.envelope.rectangles import rectangle_proposers
from verishape.envelope.tally import BY_CHANCE, LEAST_GAIN, SHUFFLED, Proposer, Tally, columns_of
from verishape.expressions.columns import Columns
from verishape.expressions.predicates import Predicate, all_of
from verishape.model import Feature
from verishape.numeric.confidence import share_at_most
from verishape.spec.reader import Reader

OUTSIDE, CONFIDENCE = 0.02, 0.95
MOST_LINES, MOST_FEATURES = 30, 300
MOST_CHOOSING = 30_000  # rows
OVERFIT = 2.5  # new rows that a line shuts out beyond those that it was seen to, in a table of the same size
PRICE = 0.7


@dataclass(frozen=True, eq=False)
class Envelope:
    lines: tuple[str, ...]  # for a spec's `assume`, the most telling first
    inside: np.ndarray  # which of the table's rows meet them all
    outside: float  # the share of new rows that they were allowed to shut out
    judging_rows: int = 0  # those that had no say in the lines
    shut_out: int = 0  # of those
    bound: float = 0.0  # at CONFIDENCE, on the share of new rows that the lines shut out
    shuffled_share: float = 0.0  # of rows with shuffled columns, that which they shut out


class Line(NamedTuple):
    text: str
    predicate: Predicate


def fit_envelope(columns: Mapping[Feature, np.ndarray], *, outside: float = OUTSIDE, seed: int = 0) -> Envelope:
    """At most 30 lines that shut out at most the share `outside` of rows like these, and many inputs unlike them.

    The `columns` are encoded. If the table is too small to show that share, no judging row may be shut out, and
    `bound` is above `outside`.
    """
    features = list(columns)[:MOST_FEATURES]
    rows = np.column_stack([columns[feature] for feature in features]) if features else np.empty((0, 0))
    if len(features) < 2 or len(rows) < BY_CHANCE:
        return Envelope((), np.ones(len(rows), bool), outside)
    count = max(len(rows) // 3, min(len(rows) // 2, rows_needed(outside)), len(rows) - MOST_CHOOSING)
    judging, choosing = np.split(shuffled_order(rows, seed), [count])
    allowed = max(0, bisect_right(range(count), outside, key=lambda hits: _bound(hits, count)) - 1)
    budget = (allowed + 1) / (count + 1)
    price = max(PRICE * budget / MOST_LINES, OVERFIT / len(choosing))
    tally = Tally(features, rows[choosing], price=price, budget=budget, seed=seed)
    lines, hits = _affordable(_chosen(tally), columns_of(features, rows[judging]), allowed)
    shuffled = tally.shuffled_rows(np.arange(SHUFFLED))
    lines = _without_needless(lines, shuffled)  # fewer lines shut out no more, so the bound stands
    together = all_of(line.predicate for line in lines)
    inside = columns_of(features, rows).mask(together)
    return Envelope(
        lines=tuple(line.text for line in lines),
        inside=inside,
        outside=outside,
        judging_rows=count,
        shut_out=int(np.sum(~inside[judging])),
        bound=_bound(hits, count) if lines else 0.0,
        shuffled_share=float(np.mean(~shuffled.mask(together))),
    )


def rows_needed(outside: float) -> int:
    """The fewest judging rows that can show this share."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-outside))


def _bound(hits: int, rows: int) -> float:
    return share_at_most(hits, rows, 1 - CONFIDENCE)


def _affordable(lines: Iterable[Line], judging: Columns, allowed: int) -> tuple[list[Line], int]:
    """The first lines, which shut out no more judging rows than `allowed`; and the count that their bound rests on."""
    kept: list[Line] = []
    inside = np.ones(len(judging), bool)
    for line in lines:
        inside &= judging.mask(line.predicate)
        if np.sum(~inside) > allowed:
            return kept, allowed
        kept.append(line)
    return kept, int(np.sum(~inside))


def _without_needless(lines: list[Line], shuffled: Columns) -> list[Line]:
    """Later lines may leave an earlier one next to nothing to shut out, as a line does its looser forms."""
    breaking = {line: ~shuffled.mask(line.predicate) for line in lines}
    while breaking:
        by_one = np.sum(list(breaking.values()), axis=0) == 1
        gains = {line: np.mean(rows & by_one) for line, rows in breaking.items()}
        weakest = min(gains, key=gains.__getitem__)
        if gains[weakest] >= LEAST_GAIN / 2:
            break
        del breaking[weakest]
    return list(breaking)


def _chosen(tally: Tally) -> Iterator[Line]:
    """A line's merit hardly ever rises as others are added, so only the proposer that was best is asked again."""
    reader = Reader(tally.features)
    proposers: list[Proposer] = [*band_proposers(tally), *rectangle_proposers(tally)]
    queue, taken = [(-math.inf, number) for number in range(len(proposers))], 0
    while queue and taken < MOST_LINES:
        _, number = heapq.heappop(queue)
        if (proposal := proposers[number].best()) is None:
            continue
        if not queue or proposal.merit >= -queue[0][0]:
            predicate, before = reader.predicate(proposal.text), len(tally.shuffled)
            tally.add(predicate)
            if len(tally.shuffled) == before:
                continue
            taken += 1
            yield from (Line(text, reader.predicate(text)) for text in proposal.looser)
            yield Line(proposal.text, predicate)
        heapq.heappush(queue, (-proposal.merit, number))
