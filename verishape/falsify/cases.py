"""Test cases: single inputs of a region, or pairs of them.

A case is a row of *variables*: the features of its first input and then, for a pair, a *twin* of each feature in which
the second input may differ.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from verishape.expressions.predicates import TRUE, Holds
from verishape.falsify.region import Region
from verishape.falsify.sampling import Sampler
from verishape.geometry import Condition
from verishape.prove.evolution import generations, mutated
from verishape.spec.distances import Distance

STARTS = 500
ATTEMPTS = 4


class Cases:
    """Single inputs of a region. Subclasses add a second input, and the rule that ties it to the first."""

    size = 1  # inputs in a case
    first_is_fixed = False

    def __init__(self, region: Region) -> None:
        self.region, self.model, self.rng, self.width = region, region.model, region.rng, len(region.axes)
        self.axes = dict(enumerate(region.axes))  # of the variables that may change
        # The variables that the model or the region reads. A search changes no others.
        self.relevant = sorted(map(self.model.column, {*self.model.used_features, *region.named})) or [0]
        self.twins: list[tuple[int, int]] = []  # the variable of each varied feature, and its twin

    def inputs(self, cases: np.ndarray) -> np.ndarray:
        """Encoded inputs, indexed by case, input and feature."""
        return cases[:, None]

    def fits(self, cases: np.ndarray) -> np.ndarray:
        """Which cases are of this sort, given that each value lies on its axis."""
        return self.region.contains(cases)

    def simplest(self, case: np.ndarray, variable: int) -> float:
        """The value towards which a variable shrinks."""
        return self.axes[variable].simplest

    @cached_property
    def starts(self) -> np.ndarray:
        """Cases from which others are made. There are none if the region seems to be empty."""
        return self.sample(STARTS)

    def sample(self, count: int) -> np.ndarray:
        """Up to this many random cases. Where few come out, more are bred from those, or from the prover's input."""
        if self.region.plainly_empty:
            return self._completed(np.empty((0, self.width)))
        found = self._completed(self.region.sample(count))
        if not len(found):
            found = np.unique(self._completed(self.region.solved.repeat(count, axis=0)), axis=0)
        for _ in range(ATTEMPTS):
            if 0 < len(found) < count / 2:
                found = np.concatenate([found, self.offspring(self.rng.choice(found, count), found)])
                found = self.rng.permutation(np.unique(found, axis=0))
        return found[:count]

    def offspring(self, parents: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """For each case, one that differs a little; or itself, where the other did not fit."""
        scales = np.full(parents.shape[1], np.nan)
        scales[self.relevant] = [self.axes[variable].scale for variable in self.relevant]
        cases = mutated(parents, donors, scales, self.twins, self.rng)
        if not self.first_is_fixed:
            cases[:, : self.width] = self.region.sampler.moved_into_boxes(cases[:, : self.width], 0.2, self.rng)
        cases = self._repaired(cases)
        return np.where(self.fits(cases)[:, None], cases, parents)

    def evolving(self, merit: Callable[[np.ndarray], np.ndarray], size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Endless generations of cases with their merits, the best first. There must be `starts`."""

        def fresh() -> np.ndarray:
            return np.concatenate([self.sample(size), self.starts])[:size]

        return generations(fresh, partial(self.offspring, donors=self.starts), merit, size, self.rng)

    def _completed(self, rows: np.ndarray) -> np.ndarray:
        """The cases that can be made with these first inputs."""
        return rows[self.fits(rows)]

    def _repaired(self, cases: np.ndarray) -> np.ndarray:
        return self.region.repaired(cases)


class Pairs(Cases):
    """Two distinct inputs of a region that differ only in the named features, some of them within a distance."""

    size = 2

    def __init__(
        self,
        region: Region,
        names: Sequence[str],
        distances: Mapping[str, Distance] | None = None,
        second_region: Region | None = None,
    ) -> None:
        super().__init__(region)
        self._second_region = second_region or region
        self._varied = [self.model.column(name) for name in names]
        self.twins = [(column, self.width + place) for place, column in enumerate(self._varied)]
        self.axes |= {twin: self._second_region.axes[column] for column, twin in self.twins}
        self.relevant = sorted({*self.relevant, *np.ravel(self.twins).tolist()})
        self._distances = {self.twins[names.index(name)]: distance for name, distance in (distances or {}).items()}

    def inputs(self, cases: np.ndarray) -> np.ndarray:
        inputs = cases[:, None, : self.width].repeat(2, axis=1)
        inputs[:, 1, self._varied] = cases[:, self.width :]
        return inputs

    def fits(self, cases: np.ndarray) -> np.ndarray:
        first, second = self.inputs(cases).swapaxes(0, 1)
        fits = self.region.contains(first) & self._second_region.contains(second) & self._related(first, second)
        for (column, twin), distance in self._distances.items():
            low, high = _reach(cases[:, column], distance)
            fits &= ~differ(cases[:, twin], cases[:, column]) | ((low <= cases[:, twin]) & (cases[:, twin] <= high))
        return fits

    def _related(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Which pairs of inputs differ as they should."""
        return np.asarray(differ(first, second).any(axis=1))

    def _completed(self, rows: np.ndarray) -> np.ndarray:
        """A twin lies anywhere, or near its feature, or next to it, which at the face of a box is across that face."""
        count, twins = len(rows), []
        for column, twin in self.twins:
            axis, own, way = self.axes[twin], rows[:, column], self.rng.random(count)
            near = own + axis.scale * self.rng.normal(size=count) * 10 ** (-6 * self.rng.random(count) ** 2)
            beside = axis.adjacent(own, self.rng.choice([-1, 1], count))
            same = way > (0.75 if len(self.twins) > 1 else 1)
            twins.append(np.select([way < 0.2, way < 0.4, same], [beside, near, own], axis.draw(count, self.rng)))
        return super()._completed(self._with_twins_repaired(np.column_stack([rows, *twins])))

    def _repaired(self, cases: np.ndarray) -> np.ndarray:
        if not self.first_is_fixed:
            cases[:, : self.width] = self.region.repaired(cases[:, : self.width])
        return self._with_twins_repaired(cases)

    def _with_twins_repaired(self, cases: np.ndarray) -> np.ndarray:
        """Twins are drawn in to their distance. In half the cases a few, or all, go as far as it allows."""
        odds = self.rng.choice([0, 0, 2 / len(self.twins), 1], len(cases))
        for (column, twin), distance in self._distances.items():
            present = np.where(np.isnan(cases[:, twin]), cases[:, column], cases[:, twin])
            wanted = np.where(
                self.rng.random(len(cases)) < odds, self.rng.choice([-np.inf, np.inf], len(cases)), present
            )
            cases[:, twin] = wanted.clip(*self.axes[twin].drawn_in(*_reach(cases[:, column], distance)))
        seconds = self._second_region.repaired(self.inputs(cases)[:, 1], free=self._varied)
        cases[:, self.width :] = seconds[:, self._varied]
        return cases


class RisingPairs(Pairs):
    """Pairs that differ in one feature, which both have, the smaller value first."""

    def __init__(self, region: Region, name: str) -> None:
        order = region.sampler.bound.orders.get(name)
        super().__init__(region.within(Holds(name, Condition(one_of=order))), [name])
        ranks = {category: rank for rank, category in enumerate(order or ())}
        self._ranks = np.array([ranks.get(category, -1) for category in self.model.feature(name).categories or ()])

    def _related(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._rank(first[:, self._varied[0]]) < self._rank(second[:, self._varied[0]])

    def _with_twins_repaired(self, cases: np.ndarray) -> np.ndarray:
        cases, (column, twin) = super()._with_twins_repaired(cases), self.twins[0]
        falling = self._rank(cases[:, column]) > self._rank(cases[:, twin])
        cases[falling, column], cases[falling, twin] = cases[falling, twin], cases[falling, column]
        return cases

    def _rank(self, values: np.ndarray) -> np.ndarray:
        return self._ranks[values.astype(int)] if len(self._ranks) else values


class Readings(Pairs):
    """An input of a region, and any input within a radius of it, which may be the same."""

    def __init__(self, region: Region, radius: Mapping[str, Distance]) -> None:
        super().__init__(region, list(radius), radius, Region(region.sampler, TRUE, region.rng))

    def _related(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.ones(len(first), bool)


class Neighbours(Readings):
    """One of the given rows, which never changes, and an input within a radius of it."""

    first_is_fixed = True

    def __init__(
        self, sampler: Sampler, rows: np.ndarray, rng: np.random.Generator, radius: Mapping[str, Distance]
    ) -> None:
        super().__init__(Region(sampler, TRUE, rng), radius)
        self.unmoved = np.column_stack([rows, rows[:, self._varied]])  # each row, with itself
        self.relevant = [twin for _, twin in self.twins]
        self.axes = {twin: self.axes[twin] for twin in self.relevant}

    def simplest(self, case: np.ndarray, variable: int) -> float:
        return float(case[self._varied[variable - self.width]])

    def sample(self, count: int) -> np.ndarray:
        if not len(self.unmoved):
            return self.unmoved
        parents = self.rng.choice(self.unmoved, count)
        found = self._completed(parents[:, : self.width])
        return found if len(found) else parents


def differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where two arrays differ. Two missing values are the same."""
    return (first != second) & ~(np.isnan(first) & np.isnan(second))


def _reach(values: np.ndarray, distance: Distance) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest double within the distance of each value."""
    radius = np.full(len(values), float(distance.size))
    if distance.is_share:
        radius = np.abs(values) * float(distance.size.numerator) / float(distance.size.denominator)
        exact = (values == values.astype(np.float32)) & (radius == radius.astype(np.float32))  # short, so not rounded
        radius = np.where(exact, radius, np.nextafter(np.abs(values) * (float(distance.size) * (1 - 2.0**-50)), 0))
    return -_sum_rounded_down(-values, radius), _sum_rounded_down(values, radius)


def _sum_rounded_down(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """By Knuth's two-sum, which gives the exact error of a rounded sum."""
    total = a + b
    error = (a - (total - (total - a))) + (b - (total - a))
    return np.where(error < 0, np.nextafter(total, -np.inf), total)
