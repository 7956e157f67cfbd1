"""Looking for an answer to a query with many points at once, in floating point.

A thousand scores cost less than the bounds on one cell, and the best points breed their way into thin violations.
This proves nothing, and each point that it offers is still checked exactly.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from verishape.claims.factors import set_bits
from verishape.claims.goals import Goal, ProbabilityGoal
from verishape.claims.queries import Query
from verishape.claims.scores import Score
from verishape.expressions.columns import Columns
from verishape.expressions.predicates import all_of
from verishape.geometry import Cell, Span
from verishape.numeric.doubles import double_above
from verishape.prove.evolution import generations, mutated
from verishape.prove.windows import Windows

POINTS, FEWEST_POINTS, KERNEL_VALUES = 1024, 128, 500_000  # in a generation; the last limits its cost
GENERATIONS, CELLS, OFFERED = 10, 32, 2
AT_AN_END = 0.1  # the chance of starting at each end of a cell: a score that still rises there peaks there
CLOSEST_PAIR = 1e-8  # as a share of a variable's range; between closer inputs, rounding errors would pass for a slope


class Falsifier:
    """Points are rows with a column for each variable: NaN where it is missing, and a category's code."""

    def __init__(self, query: Query, windows: Windows, seed: int, most_points: int = POINTS) -> None:
        self._query, self._windows, self._random = query, windows, np.random.default_rng(seed)
        self._columns = {name: column for column, name in enumerate(query.free)}
        self._scores = {score for goal in query.sums for score in goal.plus + goal.minus}
        terms = [term for score in self._scores for term in score.model.terms[score.expert]]
        cost = sum(term.size // 8 if term.is_stepwise else term.size for term in terms)
        self._count = min(most_points, max(FEWEST_POINTS, KERNEL_VALUES // max(cost, 1)))
        originals = {name: query.space.original(name) for name in query.free}
        self._categories = {
            name: query.space.categories[own] for name, own in originals.items() if own in query.space.categories
        }
        spans = [query.root[name] for name in query.free]
        self._lowest, self._highest = np.array([span[:2] for span in spans]).T
        self._whole = np.array([span.integer for span in spans])
        self._reach = np.array([self._range(name, query.root[name]) for name in query.free])

    def candidates(self, cells: Sequence[Cell], count: int = GENERATIONS) -> Iterator[Cell]:
        """Points that seem to meet every goal, bred for so many generations from ones in these cells."""
        scattered = partial(self._scattered, cells)
        offspring = partial(self._offspring, donors=scattered())
        evolving = generations(scattered, offspring, self._merits, self._count, self._random)
        for points, merits in islice(evolving, count):
            yield from map(self._cell, points[merits >= 0][:OFFERED])

    def _range(self, name: str, span: Span) -> float:
        if not span.has_values or span.codes is not None:
            return 0.0
        low, high = self._windows.focus(name, span)
        return high / 2 - low / 2

    def _scattered(self, cells: Sequence[Cell]) -> np.ndarray:
        chosen = [cells[index] for index in self._random.permutation(len(cells))[:CELLS]]
        each = math.ceil(self._count / len(chosen))
        return np.vstack([np.column_stack([self._drawn(n, cell[n], each) for n in self._columns]) for cell in chosen])

    def _drawn(self, name: str, span: Span, count: int) -> np.ndarray:
        if not span.has_values:
            return np.full(count, np.nan)
        if span.codes is not None:
            values = self._random.choice(list(set_bits(span.codes)), count).astype(float)
        else:
            low, high = self._windows.focus(name, span)
            shares = np.clip(self._random.uniform(-AT_AN_END, 1 + AT_AN_END, count), 0, 1)
            values = np.clip(low * (1 - shares) + high * shares, low, high)
        values = np.round(values) if span.integer else values
        return np.where(self._random.random(count) < AT_AN_END, np.nan, values) if span.missing else values

    @np.errstate(all="ignore")
    def _offspring(self, parents: np.ndarray, donors: np.ndarray) -> np.ndarray:
        order = self._query.order
        twins = [(self._columns[order[0]], self._columns[order[1]])] if order else []
        points = np.clip(mutated(parents, donors, self._reach, twins, self._random), self._lowest, self._highest)
        return np.where(self._whole, np.round(points), points)

    @np.errstate(all="ignore")
    def _merits(self, points: np.ndarray) -> np.ndarray:
        """The least of the goals' left-hand sides, in the region."""
        query, values = self._query, self._values(points)
        apart, merits = np.ones(len(points)), np.full(len(points), np.inf)
        if query.order:
            first, second = (self._columns[name] for name in query.order)
            apart = (points[:, second] - points[:, first]) / (self._reach[first] or 1)
            merits[~(apart > CLOSEST_PAIR)] = -np.inf
        for goal in (goal for goal in query.goals if not goal.sums[0].counts_changes):
            lead = self._lead(goal, values)
            merits[(lead == 0) & (not goal.met_by(0))] = -np.inf  # a flat stretch leads nowhere
            # A fall counts as a slope, or else any two close inputs would seem to come near to one.
            merits = np.minimum(merits, lead / apart if goal.sums[0].order else lead)
        in_region = Columns(points, self._columns, self._categories).mask(all_of(fact.written for fact in query.facts))
        return np.where(np.isnan(merits) | ~in_region, -np.inf, merits)

    def _lead(self, goal: Goal, values: dict[Score, np.ndarray]) -> np.ndarray:
        """The goal's left-hand side."""
        if isinstance(goal, ProbabilityGoal):
            higher, lower = self._lead(goal.higher, values), -self._lead(goal.lower, values)
            return (
                goal.calibration.probabilities(higher) - goal.calibration.probabilities(lower) - float(goal.tolerance)
            )
        leeway = goal.leeway * sum(score.model.rounding for score in goal.plus + goal.minus)
        added, taken = (sum((values[score] for score in scores), np.zeros(1)) for scores in (goal.plus, goal.minus))
        return double_above(goal.offset) + leeway + added - taken

    def _values(self, points: np.ndarray) -> dict[Score, np.ndarray]:
        by_input: dict[tuple[int, ...], np.ndarray] = {}
        values: dict[Score, np.ndarray] = {}
        for score in self._scores:
            columns = [self._columns[score.names[feature.name]] for feature in score.model.features]
            if (key := (id(score.model), *columns)) not in by_input:
                by_input[key] = score.model.expert_scores(self._encoded(points[:, columns], score))[0]
            values[score] = by_input[key][:, score.expert]
        return values

    def _encoded(self, rows: np.ndarray, score: Score) -> np.ndarray:
        """With categories coded in the model's order, where a query has the spec's."""
        for column, feature in enumerate(score.model.features):
            if feature.categories is not None:
                own = {name: code for code, name in enumerate(feature.categories)}
                codes = np.array([*(own[name] for name in self._query.space.categories[feature.name]), np.nan])
                rows[:, column] = codes[np.nan_to_num(rows[:, column], nan=-1).astype(int)]
        return rows

    def _cell(self, point: np.ndarray) -> Cell:
        spans = [(name, self._query.root[name]) for name in self._columns]
        return {
            name: span.only(None if math.isnan(value) else value)
            for (name, span), value in zip(spans, point.tolist(), strict=True)
        }
