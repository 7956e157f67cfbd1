"""Finding empty boxes on some of the rows, and confirming them on the others.

Among many features, any table has large empty boxes by chance. So a third of the rows is set aside. A box is
*confirmed* if they avoid it too, which is one plain test however many boxes the search has tried. Only then is it
fitted to all rows, so that what is reported is exactly empty.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from verishape.binning import Bins, RankedColumn, shuffled_order
from verishape.data_coverage.gaps.assumptions import AssumptionGroups
from verishape.data_coverage.gaps.growth import Candidate, core, grown, least_expected, refitted
from verishape.data_coverage.gaps.seeds import BITS, Seed, allowed_shares, pair_seeds, triple_seeds
from verishape.data_coverage.gaps.stretches import Stretch, empty_stretches
from verishape.data_coverage.probes import draw_evenly
from verishape.expressions.predicates import features_in
from verishape.geometry import Where
from verishape.model import Rows
from verishape.model.wording import rule_text
from verishape.result.coverage import Confirmation
from verishape.spec import BoundSpec

LEAST_EXPECTED = 4.0  # rows of the search that a box must lack
MOST_PAIRS, MOST_IN_TRIPLES = 12_000, 60
MOST_SEEDS = 500  # of each number of conditions
MOST_UNCONFIRMED = 5
FALSE_ALARM = 0.005  # the level of the first box's test. That of the k-th is k times smaller
MOST_INTRUDING = 0.15  # a box with more than this share of its expected rows is only sparse
SAMPLE = 400  # would-be rows, on which overlaps are measured
LEAST_NEW, LEAST_ACCEPTED = 0.5, 0.8  # shares of a gap
AROUND = 0.1  # of a hole's expected rows, this share lies beyond each face
BY_CHANCE = 25  # the expected rows of a hole that a large table may well have by chance


@dataclass(frozen=True)
class EmptyBox:
    """A gap, before the model is asked about it."""

    where: Where
    text: str
    expected_rows: float
    confirmed: bool
    confirmation: Confirmation
    enclosed: bool  # whether many rows lie beyond each of its faces
    accepted_by: tuple[int, ...]  # the spec's accepted gaps that account for it


def find_gaps(bound: BoundSpec, data: Rows) -> list[EmptyBox]:
    """The confirmed ones, largest first, and then a few others."""
    return GapSearch(bound, data).run()


class GapSearch:
    """Every row counts against emptiness, even one that the domain or `assume` leaves out."""

    def __init__(self, bound: BoundSpec, data: Rows, progress: Callable[[str], None] = lambda line: None) -> None:
        self._bound, self._model, self._progress = bound, bound.model, progress
        self._assumptions = AssumptionGroups(bound.assume)
        self._all = np.asfortranarray(data.values[shuffled_order(data.values)])
        self._aside, self._searched = np.split(self._all, [len(data) // 3])
        used_first = sorted(bound.domain, key=lambda name: name not in bound.model.used_features)
        columns = (self._ranked(name, self._searched) for name in used_first)
        self._columns = {column.name: column for column in columns if column.variety > 1}
        self._whole_columns = {name: self._ranked(name, self._all) for name in self._columns}
        self.notes: list[str] = []  # what the search left out

    def run(self) -> list[EmptyBox]:
        stretches = (s for column in self._columns.values() for s in empty_stretches(column, least=2 * LEAST_EXPECTED))
        candidates: list[Candidate] = heapq.nlargest(MOST_SEEDS, stretches, key=lambda box: box.surprise)
        for seeds, count in ((self._pairs(), "two"), (self._triples(), "three")):
            self._progress(f"gaps of {count} conditions")
            best = heapq.nlargest(MOST_SEEDS + 1, seeds, key=lambda seed: seed.expected)
            candidates += map(grown, best[:MOST_SEEDS])
            if len(best) > MOST_SEEDS and best[-1].expected > BY_CHANCE:
                self.notes.append(f"Of the empty boxes of {count} conditions, the largest {MOST_SEEDS} were examined.")
        confirmed: list[EmptyBox] = []
        others: list[EmptyBox] = []
        for rank, (candidate, earlier) in enumerate(self._distinct(candidates), 1):
            confirmation = self._confirmation(candidate, earlier)
            holds_up = _holds_up(confirmation, FALSE_ALARM / rank)
            wanted = holds_up or len(others) < MOST_UNCONFIRMED
            if wanted and (box := self._finished(candidate, earlier, confirmation, holds_up)):
                (confirmed if holds_up else others).append(box)
        return confirmed + others

    def _ranked(self, name: str, rows: np.ndarray) -> RankedColumn:
        feature, values = self._model.feature(name), rows[:, self._model.column(name)]
        return RankedColumn(feature, values, self._bound.domain[name], integer=name in self._bound.integers)

    def _pairs(self) -> Iterator[Seed]:
        count = math.comb(len(self._columns), 2)
        if count > MOST_PAIRS:
            self.notes.append(
                f"Only {MOST_PAIRS:,} of {count:,} pairs of features were searched, the model's own first."
            )
        features = [Bins(column, 64 if count <= 100 else 32) for column in self._columns.values()]
        used = self._model.used_features
        pairs = sorted(combinations(features, 2), key=lambda pair: sum(bins.column.name not in used for bins in pair))
        for pair in islice(pairs, MOST_PAIRS):
            first, second = _categories_last(pair)
            allowed = allowed_shares(self._bound, self._assumptions, self._searched, first, second)
            yield from pair_seeds(first, second, allowed, least=LEAST_EXPECTED)

    def _triples(self) -> Iterator[Seed]:
        columns = list(self._columns.values())[:MOST_IN_TRIPLES]
        if len(columns) < len(self._columns):
            self.notes.append(
                f"Gaps of three conditions were sought among {len(columns)} of {len(self._columns):,} features, "
                "the model's own first."
            )
        total = len(self._searched)
        most = 8 if total < 1_500 else BITS - 1 if len(columns) <= 30 else 12
        least = max(LEAST_EXPECTED, 1.3 * math.log(total))  # chance alone leaves very many smaller ones
        return triple_seeds(_categories_last(Bins(column, most) for column in columns), least=least)

    def _distinct(self, candidates: list[Candidate]) -> Iterator[tuple[Candidate, list[Where]]]:
        """Those that are mostly new, each with the earlier ones on its features, by which it is partly covered."""
        kept: dict[frozenset[str], list[Where]] = defaultdict(list)
        for candidate in sorted(candidates, key=lambda box: -box.surprise):
            names = frozenset(candidate.where)
            earlier = [where for others in kept if others <= names or names <= others for where in kept[others]]
            allowed, new = self._would_be_rows(candidate, earlier)
            if len(new) >= LEAST_NEW * len(allowed) and candidate.expected * len(new) / SAMPLE >= LEAST_EXPECTED:
                kept[names].append(candidate.where)
                yield candidate, earlier

    def _would_be_rows(self, box: Candidate, earlier: list[Where]) -> tuple[np.ndarray, np.ndarray]:
        """Of a sample of the rows that the box lacks, those that `assume` allows, and of them those in no earlier box.

        Each is a row that meets the other conditions, with another row's value of the loose feature.
        """
        random, model, rows = np.random.default_rng(0), self._model, self._searched
        loose, condition = model.column(box.loose), box.where[box.loose]
        bases = np.flatnonzero(model.inside({name: c for name, c in box.where.items() if name != box.loose}, rows))
        values = rows[model.inside({box.loose: condition}, rows), loose]
        if len(box.where) == 1:
            values = draw_evenly(self._bound, box.loose, condition, rows[:, loose], SAMPLE, random)
        if not (len(bases) and len(values)):
            return rows[:0], rows[:0]
        sample = rows[random.choice(bases, SAMPLE)]
        sample[:, loose] = random.choice(values, SAMPLE)
        linking = self._assumptions.linking(box.where)
        new = allowed = sample[model.inside(box.where, sample) & self._bound.meeting(linking, sample)]
        for where in earlier:
            new = new[~model.inside(where, new)]
        return allowed, new

    def _confirmation(self, candidate: Candidate, earlier: list[Where]) -> Confirmation:
        """A box gets no credit for what `assume` rules out, nor for what earlier boxes hold."""
        if isinstance(candidate, Stretch):
            values = self._aside[:, self._model.column(candidate.loose)]
            expected, inside = candidate.expected_among(values), candidate.in_core(values)
        else:
            conditions = core(candidate.where, self._columns).items()
            held = [self._model.inside({name: condition}, self._aside) for name, condition in conditions]
            expected, inside = least_expected(held), int(np.all(held, axis=0).sum())
        share = len(self._would_be_rows(candidate, earlier)[1]) / SAMPLE
        in_box = int(self._model.inside(candidate.where, self._aside).sum())
        return Confirmation(
            rows=len(self._aside), in_box=in_box, in_core=inside, expected_in_core=round(expected * share, 1)
        )

    def _finished(
        self, candidate: Candidate, earlier: list[Where], confirmation: Confirmation, confirmed: bool
    ) -> EmptyBox | None:
        """The box as all rows leave it, unless that is too small to speak of."""
        columns, box = self._whole_columns, None
        if isinstance(candidate, Stretch):
            box = candidate.refitted(columns[candidate.loose], self._all[:, self._model.column(candidate.loose)])
        elif (box := refitted(candidate.where, columns)) is None:
            return None
        allowed, new = self._would_be_rows(box, earlier)
        if (expected := box.expected * len(allowed) / SAMPLE) < LEAST_EXPECTED:
            return None
        where = {name: box.where[name] for name in sorted(box.where, key=self._model.column)}
        readable = {name: columns[name].readable(condition) for name, condition in where.items()}
        return EmptyBox(
            where=where,
            text=rule_text(self._model, readable, brief=False),
            expected_rows=round(expected, 1),
            confirmed=confirmed,
            confirmation=confirmation,
            enclosed=self._is_enclosed(box),
            accepted_by=self._accepting(box, allowed, new),
        )

    def _is_enclosed(self, box: Candidate) -> bool:
        for name, condition in box.where.items():
            others = {other: own for other, own in box.where.items() if other != name}
            values = self._all[self._model.inside(others, self._all), self._model.column(name)]
            low, high = condition.closed_range()
            if low > high or min((values < low).sum(), (values > high).sum()) < AROUND * box.expected:
                return False
        return True

    def _accepting(self, box: Candidate, allowed: np.ndarray, new: np.ndarray) -> tuple[int, ...]:
        """A gap's faces move with every new row, so an accepted region need only leave no more than chance would."""
        bound, rest, accepting = self._bound, allowed, []
        for index, region in enumerate(bound.accepted_gaps):
            if box.where.keys() & features_in(region) and (inside := bound.meeting(region, rest)).any():
                rest, new = rest[~inside], new[~bound.meeting(region, new)]
                accepting.append((-np.count_nonzero(inside), index))
        if len(rest) > (1 - LEAST_ACCEPTED) * len(allowed) or box.expected * len(new) / SAMPLE > BY_CHANCE:
            return ()
        return tuple(index for _, index in sorted(accepting))


def _holds_up(confirmation: Confirmation, level: float) -> bool:
    """Whether so few rows, where so many were expected, are beyond chance at this level."""
    from scipy.special import pdtr

    rows, expected = confirmation.in_core, confirmation.expected_in_core
    return rows <= MOST_INTRUDING * expected and bool(pdtr(rows, expected) <= level)


def _categories_last(features: Iterable[Bins]) -> list[Bins]:
    """A search tries every subset of its last feature's categories, but only some of the others'."""
    return sorted(features, key=lambda bins: (not bins.ordered, bins.count))
