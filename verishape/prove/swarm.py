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
from verishape.claims.goals import Score
from verishape.claims.queries import Query
from verishape.expressions.predicates import all_of
from verishape.geometry import Cell, Span
from verishape.model import Expert, Feature, Model
from verishape.prove.evolution import generations, mutated
from verishape.prove.picks import Picker

POINTS, FEWEST_POINTS, KERNEL_VALUES = 1024, 128, 500_000  # in a generation; the last limits its cost
GENERATIONS, CELLS, OFFERED = 10, 32, 2
AT_AN_END = 0.1  # the chance of starting at each end of a cell: a score that still rises there peaks there
CLOSEST_PAIR = 1e-8  # as a share of a variable's range; between closer inputs, rounding errors would pass for a slope


class Swarm:
    """Points are rows with a column for each variable: NaN where it is missing, and a category's code."""

    def __init__(self, query: Query, picker: Picker, seed: int) -> None:
        self._query, self._picker, self._random = query, picker, np.random.default_rng(seed)
        self._columns = {name: column for column, name in enumerate(query.root)}
        self._scores = {score for goal in query.goals for score in (goal.plus, goal.minus) if score}
        kernels = sum(len(score.smooth.total.weights) for score in self._scores if score.smooth)
        boxes = sum(len(score.expert.boxes) for score in self._scores)
        self._count = min(POINTS, max(FEWEST_POINTS, KERNEL_VALUES // max(kernels + boxes // 8, 1)))
        features = tuple(Feature(name, query.space.categories.get(query.space.feature(name))) for name in query.root)
        # Only for `mask` to read points by.
        self._variables = Model(features=features, classes=(0, 1), experts=(Expert(0.0),))
        spans = query.root.values()
        self._lowest, self._highest = np.array([span[:2] for span in spans]).T
        self._whole = np.array([span.integer for span in spans])
        self._reach = np.array([self._range(name, span) for name, span in query.root.items()])

    def candidates(self, cells: Sequence[Cell]) -> Iterator[Cell]:
        """Points that seem to meet every goal, bred from ones in these cells."""
        scattered = partial(self._scattered, cells)
        offspring = partial(self._offspring, donors=scattered())
        evolving = generations(scattered, offspring, self._merits, self._count, self._random)
        for points, merits in islice(evolving, GENERATIONS):
            yield from map(self._cell, points[merits >= 0][:OFFERED])

    def _range(self, name: str, span: Span) -> float:
        if not span.has_values or span.codes is not None:
            return 0.0
        low, high = self._picker.focus(name, span)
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
            low, high = self._picker.focus(name, span)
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
        for goal in query.goals:
            side = float(goal.offset) + values.get(goal.plus, 0.0) - values.get(goal.minus, 0.0)
            merits[(side == 0) & goal.strict] = -np.inf  # a flat stretch leads nowhere
            # A fall counts as a slope, or else any two close inputs would seem to come near to one.
            merits = np.minimum(merits, side / apart if goal.order else side)
        return np.where(np.isnan(merits) | ~self._variables.columns(points).mask(all_of(query.facts)), -np.inf, merits)

    def _values(self, points: np.ndarray) -> dict[Score | None, np.ndarray]:
        by_input: dict[tuple[int, ...], np.ndarray] = {}
        values: dict[Score | None, np.ndarray] = {}
        for score in self._scores:
            columns = [self._columns[score.names[feature.name]] for feature in score.model.features]
            if (key := (id(score.model), *columns)) not in by_input:
                by_input[key] = score.model.expert_scores(self._encoded(points[:, columns], score))[0]
            values[score] = by_input[key][:, score.index]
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
        spans = self._query.root.items()
        return {
            name: span.only(None if math.isnan(value) else value)
            for (name, span), value in zip(spans, point.tolist(), strict=True)
        }
