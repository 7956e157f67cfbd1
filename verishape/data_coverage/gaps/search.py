"""From seeds to maximal empty boxes, without near-duplicates."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from verishape.binning import Bins, RankedColumn
from verishape.data_coverage.gaps.assumptions import AssumptionGroups
from verishape.data_coverage.gaps.chance import chance_level, empty_bands, surprise
from verishape.data_coverage.gaps.seeds import BITS, Seed, allowed_shares, pair_seeds, triple_seeds
from verishape.data_coverage.probes import draw_evenly
from verishape.expressions.predicates import features_in
from verishape.geometry import Where
from verishape.model import Rows
from verishape.model.wording import rule_text
from verishape.spec import BoundSpec

LEAST_EXPECTED = 5.0  # rows that a gap must lack
MOST_PAIRS, MOST_IN_TRIPLES = 12_000, 60
MOST_SEEDS = 500  # of each number of conditions
MOST_UNSURPRISING = 20
CREEPS = 3  # rounds in which every selection goes half of the way
LOCAL_LEEWAY = 1.25  # the rows around a hole show only two thirds of the surprise that all rows do
SAMPLE = 400  # would-be rows, on which overlaps are measured
LEAST_NEW, LEAST_ACCEPTED = 0.5, 0.8  # shares of a gap


@dataclass(frozen=True)
class Hole:
    """A gap, before the model is asked about it."""

    where: Where
    text: str
    expected_rows: float
    surprise: float  # as a multiple of what chance explains
    accepted_by: tuple[int, ...]  # the spec's accepted gaps that account for it

    @property
    def surprising(self) -> bool:
        return self.surprise > 1


@dataclass(frozen=True)
class _Box:
    where: Where
    expected: float
    surprise: float
    loose: str  # the feature whose independence of the others `expected` assumes


def find_gaps(bound: BoundSpec, data: Rows) -> list[Hole]:
    """Most surprising first."""
    return GapSearch(bound, data).run()


class GapSearch:
    """Every row counts against emptiness, even one that the domain or `assume` leaves out."""

    def __init__(self, bound: BoundSpec, data: Rows, progress: Callable[[str], None] = lambda line: None) -> None:
        self._bound, self._rows, self._progress, self._assumptions = (
            bound,
            data.values,
            progress,
            AssumptionGroups(bound.assume),
        )
        used_first = sorted(bound.domain, key=lambda name: name not in bound.model.used_features)
        columns = (_ranked(bound, name, data.values) for name in used_first)
        self._columns = {column.name: column for column in columns if column.variety > 1}
        self.notes: list[str] = []  # what the search left out

    def run(self) -> list[Hole]:
        boxes = heapq.nlargest(MOST_SEEDS, self._bands(), key=lambda box: box.surprise)
        for seeds, count in ((self._pairs(), "two"), (self._triples(), "three")):
            self._progress(f"gaps of {count} conditions")
            best = heapq.nlargest(MOST_SEEDS + 1, seeds, key=lambda seed: seed.expected)
            boxes += map(self._grown, best[:MOST_SEEDS])
            if len(best) > MOST_SEEDS and self._beyond_chance(self._grown(best[-1]), 1.0) > 1:
                self.notes.append(
                    f"Of the empty boxes of {count} conditions, only the largest {MOST_SEEDS} were examined."
                )
        holes = sorted(self._distinct(sorted(boxes, key=lambda box: -box.surprise)), key=lambda hole: -hole.surprise)
        return holes[: sum(hole.surprising for hole in holes) + MOST_UNSURPRISING]

    def _bands(self) -> Iterator[_Box]:
        for name, column in self._columns.items():
            for level, expected, unlikely in empty_bands(column, least=2 * LEAST_EXPECTED):
                yield _Box({name: column.between(level, level + 1)}, expected, unlikely, name)

    def _pairs(self) -> Iterator[Seed]:
        count = math.comb(len(self._columns), 2)
        if count > MOST_PAIRS:
            self.notes.append(
                f"Only {MOST_PAIRS:,} of {count:,} pairs of features were searched, the model's own first."
            )
        features = [Bins(column, 64 if count <= 100 else 32) for column in self._columns.values()]
        used = self._bound.model.used_features
        pairs = sorted(combinations(features, 2), key=lambda pair: sum(bins.column.name not in used for bins in pair))
        for pair in islice(pairs, MOST_PAIRS):
            first, second = _categories_last(pair)
            allowed = allowed_shares(self._bound, self._assumptions, self._rows, first, second)
            yield from pair_seeds(first, second, allowed, least=LEAST_EXPECTED, most=max(4, 24 // count))

    def _triples(self) -> Iterator[Seed]:
        columns = list(self._columns.values())[:MOST_IN_TRIPLES]
        if len(columns) < len(self._columns):
            self.notes.append(
                f"Gaps of three conditions were sought among {len(columns)} of {len(self._columns):,} features, "
                "the model's own first."
            )
        total = len(self._rows)
        most = 8 if total < 2_000 else BITS - 1 if len(columns) <= 30 else 12
        least = max(LEAST_EXPECTED, 1.3 * math.log(total))  # chance alone leaves very many smaller ones
        return triple_seeds(_categories_last(Bins(column, most) for column in columns), least=least)

    def _grown(self, seed: Seed) -> _Box:
        """It matters which condition is widened first, so each gets its turn, and then all creep together."""
        start = [(bins.column, bins.selection(chosen)) for bins, chosen in seed.selections]
        held = {column.name: column.holding(selection) for column, selection in start}
        boxes = [self._widened(start[turn:] + start[:turn], dict(held)) for turn in range(len(start))]
        for place in [*range(len(start))] * CREEPS:
            column, selection = start[place]
            selection = column.halfway(selection, column.widened(selection, _meeting_others(held, column.name)))
            start[place], held[column.name] = (column, selection), column.holding(selection)
        return max(*boxes, self._widened(start, held), key=lambda box: box.surprise)

    def _widened(self, start: list[tuple[RankedColumn, np.ndarray]], held: dict[str, np.ndarray]) -> _Box:
        where = {}
        for column, selection in start:
            selection = column.widened(selection, _meeting_others(held, column.name))
            held[column.name], where[column.name] = column.holding(selection), column.condition(selection)
        held = {name: rows for name, rows in held.items() if not rows.all()}
        total = len(self._rows)
        sizes = {name: (_count(held[name]), _count(_meeting_others(held, name))) for name in held}
        loose = min(sizes, key=lambda name: surprise(total, *sizes[name]))
        where = {name: where[name] for name in sorted(held, key=self._bound.model.column)}
        return _Box(where, math.prod(sizes[loose]) / total, surprise(total, *sizes[loose]), loose)

    def _distinct(self, boxes: list[_Box]) -> Iterator[Hole]:
        """A box counts only for its part that `assume` allows and that no larger gap on the same features holds."""
        bound, model = self._bound, self._bound.model
        kept: dict[frozenset[str], list[Where]] = defaultdict(list)
        for box in boxes:
            if box.expected < LEAST_EXPECTED:
                continue
            names, sample = frozenset(box.where), self._would_be_rows(box)
            sample = new = sample[
                model.inside(box.where, sample) & bound.meeting(self._assumptions.linking(names), sample)
            ]
            for where in (where for others in kept if others <= names or names <= others for where in kept[others]):
                new = new[~model.inside(where, new)]
            if len(new) < LEAST_NEW * len(sample) or box.expected * len(new) / SAMPLE < LEAST_EXPECTED:
                continue
            kept[names].append(box.where)
            yield Hole(
                where=box.where,
                text=rule_text(
                    model, {name: self._columns[name].readable(own) for name, own in box.where.items()}, brief=False
                ),
                expected_rows=round(box.expected * len(sample) / SAMPLE, 1),
                surprise=self._beyond_chance(box, len(new) / SAMPLE),
                accepted_by=self._accepting(box, sample, new),
            )

    def _would_be_rows(self, box: _Box) -> np.ndarray:
        """Rows that meet the other conditions, each given a value of the loose feature that meets its own."""
        random, loose = np.random.default_rng(0), self._columns[box.loose]
        position = self._bound.model.column(box.loose)
        if len(box.where) == 1:
            sample = self._rows[random.integers(len(self._rows), size=SAMPLE)]
            sample[:, position] = draw_evenly(
                self._bound, box.loose, box.where[box.loose], loose.levels, SAMPLE, random
            )
            return sample
        held = self._held(box)
        bases, donors = np.flatnonzero(_meeting_others(held, box.loose)), np.flatnonzero(held[box.loose])
        if not (len(bases) and len(donors)):  # its only values are fractions, of a feature declared whole
            return self._rows[:0]
        sample = self._rows[random.choice(bases, SAMPLE)]
        sample[:, position] = self._rows[random.choice(donors, SAMPLE), position]
        return sample

    def _beyond_chance(self, box: _Box, share: float) -> float:
        level = chance_level([self._columns[name] for name in box.where], len(self._columns))
        if box.surprise * share <= level or self._stands_out(box, level / share):
            return box.surprise * share / level
        return 1.0

    def _stands_out(self, box: _Box, level: float) -> bool:
        """Where features are dependent, all rows overrate a chance hole in a sparse part, so the rows around it judge.

        A corner needs no sharp edge: it is empty because of the dependence.
        """
        selections = [(self._columns[name], self._columns[name].selection(own)) for name, own in box.where.items()]
        if len(selections) == 1 or not any(column.encloses(selection) for column, selection in selections):
            return True
        held, near = (
            self._held(box),
            np.all([c.holding(c.surroundings(selection)) for c, selection in selections], axis=0),
        )
        sizes = _count(near & held[box.loose]), _count(near & _meeting_others(held, box.loose))
        return LOCAL_LEEWAY * surprise(_count(near), *sizes) > level

    def _held(self, box: _Box) -> dict[str, np.ndarray]:
        """The rows that meet each condition."""
        columns = (self._columns[name] for name in box.where)
        return {column.name: column.holding(column.selection(box.where[column.name])) for column in columns}

    def _accepting(self, box: _Box, sample: np.ndarray, new: np.ndarray) -> tuple[int, ...]:
        """A gap's faces move with every new row, so an accepted region need only leave no surprising remainder."""
        bound, rest, accepting = self._bound, sample, []
        for index, region in enumerate(bound.accepted_gaps):
            if box.where.keys() & features_in(region) and (inside := bound.meeting(region, rest)).any():
                rest, new = rest[~inside], new[~bound.meeting(region, new)]
                accepting.append((-np.count_nonzero(inside), index))
        if len(rest) > (1 - LEAST_ACCEPTED) * len(sample) or self._beyond_chance(box, len(new) / SAMPLE) > 1:
            return ()
        return tuple(index for _, index in sorted(accepting))


def _ranked(bound: BoundSpec, name: str, rows: np.ndarray) -> RankedColumn:
    values = rows[:, bound.model.column(name)]
    return RankedColumn(bound.model.feature(name), values, bound.domain[name], integer=name in bound.integers)


def _categories_last(features: Iterable[Bins]) -> list[Bins]:
    """A search tries every subset of its last feature's categories, but only some of the others'."""
    return sorted(features, key=lambda bins: (not bins.ordered, bins.count))


def _count(rows: np.ndarray) -> int:
    return int(np.count_nonzero(rows))


def _meeting_others(held: dict[str, np.ndarray], name: str) -> np.ndarray:
    first, *rest = (rows for other, rows in held.items() if other != name)
    return first & rest[0] if rest else first
