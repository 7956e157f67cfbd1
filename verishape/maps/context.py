"""A model with whatever is known around it, and what all of its maps learn from that."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verishape.binning import shuffled_order
from verishape.expressions.formulas import Formula, names_in
from verishape.geometry import Condition, Point
from verishape.maps.colours import Colouring, by_class, by_score, class_colours
from verishape.model import Model, Rows, Seen
from verishape.result import PropertyResult
from verishape.result.coverage import Coverage
from verishape.spec import BoundSpec

MOST_ROWS, MADE_UP = 20_000, 1_000
MOST_COMPARED = 3_000  # rows on which features are correlated


@dataclass(frozen=True, eq=False)
class MapContext:
    """With a spec, the model and the tables are those of `bound`: see `BoundSpec.widened`."""

    model: Model
    bound: BoundSpec | None = None
    data: Rows | None = None
    show_rows: bool = True  # if not, no picture or caption has a row's values
    coverage: Coverage | None = None
    verdicts: Sequence[PropertyResult] = ()
    holdout: Rows | None = None
    rival: Model | None = None  # a second model on the same features, whose thresholds get cell edges too

    @cached_property
    def rows(self) -> Rows:
        """Data rows in a random order or, without data, inputs drawn evenly from each feature's range."""
        if self.data is not None:
            return self.data.take(shuffled_order(self.data.values)[:MOST_ROWS])
        random, columns = np.random.default_rng(0), []
        for feature in self.model.features:
            (low, high), shares = self.known_range(feature.name), random.random(MADE_UP)
            numbers = low * (1 - shares) + high * shares
            numbers = numbers.round() if self.is_whole(feature.name) else numbers
            columns.append(np.floor(shares * len(feature.categories)) if feature.categories else numbers)
        return Rows(np.column_stack(columns))

    @cached_property
    def colours(self) -> list[str]:
        return class_colours(self.model, self.data)

    @cached_property
    def colouring(self) -> Colouring:
        return by_class(self.model, self.colours) if self.model.classes else by_score(self.model, self.rows.values)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """Of `rows`, in the model's own colouring."""
        return self.colouring.outcomes(self.rows.values)

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        """Those of the model and of the spec's `[define]`, each of which can be an axis."""
        known = self.model.formulas | (self.bound.definitions if self.bound else {})
        return {name: formula for name, formula in known.items() if names_in(formula)}

    @cached_property
    def counterexamples(self) -> dict[str, tuple[Point, ...]]:
        """That of a `robust` property is a data row."""
        shown = (entry for entry in self.verdicts if self.show_rows or entry.robustness is None)
        return {e.id: e.counterexample.points for e in shown if e.counterexample and e.counterexample.points}

    def values(self, name: str, rows: np.ndarray) -> np.ndarray:
        """The encoded values of a feature or a formula."""
        if name not in self.formulas:
            return rows[:, self.model.column(name)]
        with np.errstate(all="ignore"):
            values = self.model.columns(rows).estimate(self.formulas[name])
        return np.where(np.isfinite(values), values, np.nan)

    def sources(self, names: Iterable[str]) -> set[str]:
        """The features that these features and formulas are made of."""
        return {source for name in names for source in names_in(self.formulas.get(name, name))}

    def allowed(self, name: str) -> Condition:
        return self.bound.domain.get(name, Condition()) if self.bound else Condition()

    def seen(self, name: str) -> Seen:
        return self.model.training.features.get(name, Seen()) if self.model.training else Seen()

    def is_whole(self, name: str) -> bool:
        """By the spec if there is one, as gaps may lie between whole numbers that it does not declare."""
        return name in self.bound.integers if self.bound else self.seen(name).integer

    def breakpoints(self, name: str) -> list[float]:
        return sorted({place for model in filter(None, (self.model, self.rival)) for place in model.breakpoints(name)})

    def known_range(self, name: str) -> tuple[float, float]:
        """Where a feature's values lie, for want of rows: by training, else by the domain and the model's numbers."""
        seen, allowed = self.seen(name), self.allowed(name)
        if seen.min is not None and seen.max is not None:
            return seen.min, seen.max
        marks = [mark for mark in (allowed.ge, allowed.le) if mark is not None]
        marks += self.breakpoints(name) if len(marks) < 2 else []
        return min(marks, default=-1.0), max(marks, default=1.0)

    def variety(self, name: str) -> int:
        return len(np.unique(self.values(name, self.rows.values[:MADE_UP])))

    def correlation(self, first: str, second: str) -> float:
        """Spearman's, over the data rows. Categories have none."""
        if self.data is None or not {first, second}.isdisjoint(self.model.categories):
            return 0.0
        return float(self._ranks(first) @ self._ranks(second))

    def _ranks(self, name: str) -> np.ndarray:
        """Centred, and of length 1. A missing value counts as a middling one."""
        if name not in self._known_ranks:
            values = self.values(name, self.rows.values[:MOST_COMPARED])
            ordered = np.sort(values[~np.isnan(values)])
            ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") - len(ordered)
            ranks = np.where(np.isnan(values), 0.0, ranks)
            self._known_ranks[name] = ranks / (math.sqrt(ranks @ ranks) or 1.0)
        return self._known_ranks[name]

    @cached_property
    def _known_ranks(self) -> dict[str, np.ndarray]:
        return {}
