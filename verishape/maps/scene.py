"""A model with whatever is known around it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from verishape.geometry import Point
from verishape.maps.axis import is_whole, known_range
from verishape.model import Model, Rows
from verishape.model.wording import own_features
from verishape.result import PropertyResult
from verishape.result.coverage import Gap
from verishape.spec import BoundSpec

POOL, TRIES = 1_000, 200
MOST_WEIGHED = 20  # features


@dataclass(frozen=True, eq=False)
class Scene:
    model: Model
    bound: BoundSpec | None = None
    data: Rows | None = None
    show_rows: bool = True
    gaps: Sequence[Gap] = ()
    properties: Sequence[PropertyResult] = ()
    other: Rows | None = None
    outline_shapes: bool = False

    @cached_property
    def pool(self) -> np.ndarray:
        """Data rows in a random order or, without data, inputs drawn evenly from each feature's range."""
        random = np.random.default_rng(0)
        if self.data is not None:
            return self.data.values[random.permutation(len(self.data))[:POOL]]
        columns = []
        for feature in self.model.features:
            (low, high), shares = known_range([self.model], feature.name, self.bound), random.random(POOL)
            numbers = low * (1 - shares) + high * shares
            numbers = numbers.round() if is_whole(self.model, feature.name, self.bound) else numbers
            columns.append(np.floor(shares * len(feature.categories)) if feature.categories else numbers)
        return np.column_stack(columns)

    @cached_property
    def warm(self) -> int:
        """The class that is drawn in orange: the rarer one, which is mostly the one to look out for."""
        return int(self.data is None or self.data.labels is None or self.data.labels[self.data.labelled].mean() <= 0.5)

    @cached_property
    def counterexamples(self) -> dict[str, tuple[Point, ...]]:
        """That of a `robust` property is a data row."""
        shown = (entry for entry in self.properties if self.show_rows or entry.kind != "robust")
        return {e.id: e.counterexample.points for e in shown if e.counterexample and e.counterexample.points}

    @cached_property
    def sway(self) -> dict[str, float]:
        """For the features read most often, the share of decisions that change when rows swap their values."""
        mentions = Counter(name for group in self._read_together for name in sorted(group))
        before, sway = self.model.fires(self.pool), {}
        for name, _ in mentions.most_common(MOST_WEIGHED):
            mixed, column = self.pool.copy(), self.model.column(name)
            mixed[:, column] = np.roll(mixed[:, column], 1)
            sway[name] = float(np.mean(self.model.fires(mixed) != before))
        return sway

    def deciding(self, point: Point) -> list[str]:
        """The features that can change this input's class on their own, by how many of their values do."""
        own, flips = self.model.encode([point]), {}
        for name in self.sway:
            moved, column = own.repeat(len(self.pool[:TRIES]), axis=0), self.model.column(name)
            moved[:, column] = self.pool[:TRIES, column]
            flips[name] = np.count_nonzero(self.model.fires(moved) != self.model.fires(own))
        return sorted((name for name in flips if flips[name]), key=lambda name: -flips[name])

    def telling_planes(self) -> Iterator[list[str]]:
        """Pairs of features that sway the decision, above all those read together and those with many values."""
        if len(self.sway) < 2:
            yield self.with_partner(list(self.sway))
            return
        worth = {name: sway * min(1, 0.3 + self._variety(name) / 15) + 1e-6 for name, sway in self.sway.items()}
        together = {pair for group in self._read_together for pair in combinations(sorted(worth.keys() & group), 2)}
        pairs = list(combinations(sorted(worth), 2))
        while pairs:
            best = max(pairs, key=lambda pair: worth[pair[0]] * worth[pair[1]] * (3 if pair in together else 1))
            yield self.axes_among(best)
            pairs.remove(best)
            worth |= {name: worth[name] / 2 for name in best}

    def with_partner(self, names: Sequence[str]) -> list[str]:
        """Made up to two features by those that sway the decision most."""
        spare = (
            []
            if len(names) > 1
            else sorted((f.name for f in self.model.features), key=lambda name: -self.sway.get(name, -1))
        )
        return self.axes_among(list(dict.fromkeys([*names, *spare]))[:2])

    def axes_among(self, names: Iterable[str]) -> list[str]:
        """The two with most distinct values. Categories go on the upright axis, where their names have room."""
        model = self.model
        chosen = sorted(names, key=lambda name: (-self._variety(name), model.column(name)))[:2]
        return sorted(chosen, key=lambda name: (len(model.feature(name).categories or ()), model.column(name)))

    def _variety(self, name: str) -> int:
        return len(np.unique(self.pool[:, self.model.column(name)]))

    @cached_property
    def _read_together(self) -> list[frozenset[str]]:
        boxes = [frozenset(box.where) for expert in self.model.experts for box in expert.boxes]
        return boxes + [own_features(self.model, expert) for expert in self.model.experts if expert.kernels]
