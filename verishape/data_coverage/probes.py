"""Probing an empty box: the nearest rows are moved into it, to see what the model does there with real values."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from verishape.binning import shuffled_order
from verishape.expressions.predicates import Predicate
from verishape.geometry import Condition, Point, Where
from verishape.model import Model, Rows
from verishape.result.coverage import Probe
from verishape.spec import BoundSpec

POOL = 5_000  # rows among which the nearest are sought
FEWEST_MOVED, MOST_MOVED = 20, 200
OTHER_KIND = 0.25  # the distance to another category or to missing; between numbers it is the share of rows passed
LARGE_SHIFT = 0.5  # standard deviations by which a regressor's prediction must move to count as changed
FORMULA_TRIES = 30


class Move(NamedTuple):
    """The nearest rows that the domain and `assume` still allow once they are moved."""

    origins: np.ndarray  # their places in the pool
    rows: np.ndarray  # where they went
    predictions: np.ndarray  # there: each one's class, or a regressor's score
    changed: np.ndarray


def draw_evenly(
    bound: BoundSpec,
    name: str,
    condition: Condition,
    seen: np.ndarray,
    count: int,
    random: np.random.Generator,
    *,
    beyond: bool = False,
) -> np.ndarray:
    """Encoded values that meet a condition, within the range of those seen or up to its width `beyond` it."""
    categories = bound.model.feature(name).categories
    if condition.is_missing:
        return np.full(count, np.nan)
    if categories is not None:
        codes = np.append(np.arange(len(categories)), np.nan)
        return random.choice(codes[condition.mask(codes, categories)], count)
    seen = seen[~np.isnan(seen)]
    first, last = (float(seen.min()), float(seen.max())) if len(seen) else (0.0, 0.0)
    (low, high), reach = condition.closed_range(), (last - first or 1.0) * beyond
    low, high = max(low, min(first, high) - reach), min(high, max(last, low) + reach)
    shares = random.random(count)
    values = np.clip(low * (1 - shares) + high * shares, low, high)
    return np.clip(np.round(values), np.ceil(low), np.floor(high)) if name in bound.integers else values


def class_counts(model: Model, classes: np.ndarray) -> tuple[int, ...]:
    """How often each class occurs. A row with no label counts for none."""
    return tuple(np.bincount(classes[classes >= 0], minlength=len(model.classes)).tolist())


class Prober:
    """`settled` is where proved requirements demand the prediction, so that a change there is as it should be."""

    def __init__(self, bound: BoundSpec, data: Rows, settled: Predicate) -> None:
        self._bound, self._model, self._settled = bound, bound.model, settled
        admitted = np.flatnonzero(bound.admitted(data.values))
        pool = admitted[shuffled_order(data.values[admitted])[:POOL]]
        self._rows = np.asfortranarray(data.values[pool])
        self._labels = None if data.labels is None else data.labels[pool]
        self._columns, self._before = bound.model.columns(self._rows), self._predictions(self._rows)
        finite = self._before[np.isfinite(self._before)]
        self._tolerance = LARGE_SHIFT * finite.std() if len(finite) and not bound.model.classes else 0
        self._ranks: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def move(self, where: Where) -> Move:
        model, random = self._model, np.random.default_rng(0)
        distances = sum(map(self._distances, where, where.values()), np.zeros(len(self._rows)))
        nearest = np.argsort(distances, kind="stable")[: min(MOST_MOVED, max(FEWEST_MOVED, len(self._rows) // 10))]
        moved = self._rows[nearest]
        for name in sorted(where, key=lambda name: name in model.formulas):
            if name in model.formulas:
                self._move_formula(moved, name, where, random)
            else:
                short = ~model.inside({name: where[name]}, moved)
                moved[short, model.column(name)] = self._values(name, where[name], int(short.sum()), random)
        allowed = model.inside(where, moved) & self._bound.admitted(moved)
        return self._outcome(nearest[allowed], moved[allowed])

    def summary(self, move: Move) -> Probe | None:
        if not len(move.rows):
            return None
        model, finite = self._model, move.predictions[np.isfinite(move.predictions)]
        return Probe(
            rows=len(move.rows),
            before=class_counts(model, self._before[move.origins]) if model.classes else (),
            after=class_counts(model, move.predictions) if model.classes else (),
            scores=None if model.classes or not len(finite) else (float(finite.min()), float(finite.max())),
            changed=int(move.changed.sum()),
            required=int((move.changed & self._bound.meeting(self._settled, move.rows)).sum()),
            labels=None if self._labels is None else class_counts(model, self._labels[move.origins]),
        )

    def changed_at(self, move: Move, point: Point, names: Iterable[str]) -> float:
        """The share of the moved rows that change, unasked, if all take one input's values of these features."""
        rows, columns = move.rows.copy(), list(map(self._model.column, names))
        rows[:, columns] = self._model.encode([point])[:, columns]
        unasked = self._bound.admitted(rows) & ~self._bound.meeting(self._settled, rows)
        return float(np.mean(self._outcome(move.origins, rows).changed & unasked))

    def _predictions(self, rows: np.ndarray) -> np.ndarray:
        return self._model.decide(rows) if self._model.classes else self._model.scores(rows)

    def _outcome(self, origins: np.ndarray, rows: np.ndarray) -> Move:
        after, before = self._predictions(rows), self._before[origins]
        return Move(origins, rows, after, ~np.isclose(after, before, rtol=0, atol=self._tolerance))

    def _values(self, name: str, condition: Condition, count: int, random: np.random.Generator) -> np.ndarray:
        """Half as other rows have them, and half spread evenly, which reaches the far corners of a box."""
        column = self._columns[name]
        known = column[self._columns.meeting(name, condition)]
        values = draw_evenly(self._bound, name, condition, column, count, random, beyond=not len(known))
        if len(known):
            values[::2] = random.choice(known, len(values[::2]))
        return values

    def _move_formula(self, moved: np.ndarray, name: str, where: Where, random: np.random.Generator) -> None:
        """A formula cannot be set, so its features are drawn in turn, for the rows that still miss its condition."""
        model = self._model
        sources = sorted(model.sources(name))
        for attempt in range(FORMULA_TRIES):
            short, source = ~model.inside({name: where[name]}, moved), sources[attempt % len(sources)]
            allowed = where.get(source, self._bound.domain[source])
            moved[short, model.column(source)] = self._values(source, allowed, int(short.sum()), random)

    def _distances(self, name: str, condition: Condition) -> np.ndarray:
        inside, column = self._columns.meeting(name, condition), self._columns.numbers(name).values
        if condition.is_missing or name in self._model.categories:
            return np.where(inside, 0, OTHER_KIND)
        if name not in self._ranks:  # equal values share their middle place
            ordered = np.sort(column)
            middles = (np.searchsorted(ordered, column) + np.searchsorted(ordered, column, "right")) / 2
            self._ranks[name] = ordered, middles
        (low, high), (ordered, ranks) = condition.closed_range(), self._ranks[name]
        passed = np.maximum(np.searchsorted(ordered, low) - ranks, ranks - np.searchsorted(ordered, high, "right"))
        return np.where(inside, 0, np.where(np.isnan(column), OTHER_KIND, passed / max(1, len(column))))
