"""Probing an empty box: the nearest rows are moved into it, to see what the model does there with real values."""

from functools import cached_property

import numpy as np

from verishape.geometry import Condition, Where
from verishape.model import Rows
from verishape.result.coverage import Probe
from verishape.spec import BoundSpec

POOL = 5_000  # rows among which the nearest are sought
FEWEST_MOVED, MOST_MOVED = 20, 200
OTHER_KIND = 0.25  # the distance to another category or to missing; between numbers it is the share of rows passed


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


def class_counts(classes: np.ndarray) -> tuple[int, int]:
    return int(np.count_nonzero(classes == 0)), int(np.count_nonzero(classes == 1))


class Prober:
    def __init__(self, bound: BoundSpec, data: Rows, admitted: np.ndarray) -> None:
        self._bound = bound
        pool = np.random.default_rng(0).permutation(np.flatnonzero(admitted))[:POOL]
        self.rows = np.asfortranarray(data.values[pool])
        self._labels = None if data.labels is None else data.labels[pool]
        self._before = bound.model.decide(self.rows)

    def probe(self, where: Where) -> tuple[np.ndarray, Probe | None]:
        """The moved rows that the domain and `assume` still allow, and what became of them."""
        model, random = self._bound.model, np.random.default_rng(0)
        count = min(MOST_MOVED, max(FEWEST_MOVED, len(self.rows) // 10))
        distances = sum(
            (self._distances(name, condition) for name, condition in where.items()), np.zeros(len(self.rows))
        )
        nearest = np.argsort(distances, kind="stable")[:count]
        moved = self.rows[nearest]
        for name, condition in where.items():
            short = ~model.inside({name: condition}, moved)
            moved[short, model.column(name)] = self._values(name, condition, int(short.sum()), random)
        allowed = model.inside(where, moved) & self._bound.meeting(self._bound.assume, moved)
        for name in where:
            allowed &= ~self._bound.outside_domain(name, moved)
        moved, nearest = moved[allowed], nearest[allowed]
        if not len(moved):
            return moved, None
        before, after = self._before[nearest], model.decide(moved)
        return moved, Probe(
            before=class_counts(before),
            after=class_counts(after),
            changed=int(np.count_nonzero(before != after)),
            labels=None if self._labels is None else class_counts(self._labels[nearest]),
        )

    def _values(self, name: str, condition: Condition, count: int, random: np.random.Generator) -> np.ndarray:
        """Half as other rows have them, and half spread evenly, which reaches the far corners of a box."""
        model = self._bound.model
        column = self.rows[:, model.column(name)]
        known = column[model.inside({name: condition}, self.rows)]
        values = draw_evenly(self._bound, name, condition, column, count, random, beyond=not len(known))
        if len(known):
            values[::2] = random.choice(known, len(values[::2]))
        return values

    def _distances(self, name: str, condition: Condition) -> np.ndarray:
        model = self._bound.model
        inside, column = model.inside({name: condition}, self.rows), self.rows[:, model.column(name)]
        if condition.is_missing or model.feature(name).categories is not None:
            return np.where(inside, 0, OTHER_KIND)
        (low, high), (ordered, ranks) = condition.closed_range(), self._ranks[name]
        passed = np.maximum(np.searchsorted(ordered, low) - ranks, ranks - np.searchsorted(ordered, high, "right"))
        return np.where(inside, 0, np.where(np.isnan(column), OTHER_KIND, passed / max(1, len(column))))

    @cached_property
    def _ranks(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each column in order, and each row's place in that order; equal values share their middle place."""
        return {
            name: (ordered, (np.searchsorted(ordered, column) + np.searchsorted(ordered, column, "right")) / 2)
            for name, column, ordered in zip(self._bound.domain, self.rows.T, np.sort(self.rows.T), strict=True)
        }
