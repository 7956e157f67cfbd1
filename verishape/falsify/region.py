"""The inputs that meet the domain, `assume` and a predicate, and how to move rows in among them.

What the predicate says of single features narrows their axes. The rest are its *constraints*, and a row that breaks one
is repaired: of an `or`, a random alternative is met; a condition gets a new value; comparisons get Newton's method.
One repair may undo another, so some rows stay outside.
"""

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from verishape.expressions.formulas import Operation
from verishape.expressions.predicates import (
    RELATIONS,
    All,
    AnyOf,
    Compare,
    Holds,
    Not,
    Predicate,
    all_of,
    conjuncts,
    features_in,
    normal_form,
    walk,
)
from verishape.falsify.newton import newton_step
from verishape.falsify.sampling import Sampler, nearest_rows
from verishape.geometry import ValueSet
from verishape.geometry.value_sets import EVERY_VALUE
from verishape.model import Expert, Model
from verishape.prove.questions import Questions

ROUNDS = 3
NEWTON_STEPS = 6
SOLVER_SECONDS = 5.0


class Region:
    def __init__(self, sampler: Sampler, predicate: Predicate, rng: np.random.Generator) -> None:
        self.sampler, self.model, self.rng, self.predicate = sampler, sampler.model, rng, predicate
        whole = normal_form(all_of([sampler.bound.assume, predicate]))
        self.named = features_in(whole)
        self.axes = list(sampler.axes)
        for part in conjuncts(whole):
            for name in features_in(part):
                column = self.model.column(name)
                self.axes[column] = self.axes[column].within(self._values_of(name, part))
        self._constraints = all_of(part for part in conjuncts(whole) if not _is_set_of_values(part))

    @property
    def plainly_empty(self) -> bool:
        return not all(axis.values for axis in self.axes)

    def within(self, predicate: Predicate) -> "Region":
        return Region(self.sampler, all_of([self.predicate, predicate]), self.rng)

    def contains(self, rows: np.ndarray) -> np.ndarray:
        """Which rows lie in the region, given that each value lies on its axis."""
        return self._meeting(self._constraints, rows)

    def sample(self, count: int) -> np.ndarray:
        """Up to this many inputs of the region."""
        rows = self.repaired(self.sampler.sample(self.axes, count, self.rng))
        return rows[self.contains(rows)]

    @cached_property
    def solved(self) -> np.ndarray:
        """One input from the prover, or none, for a region that repairs do not reach."""
        without_terms = Model(features=self.model.features, classes=(0, 1), experts=(Expert(0.0),))  # quick to prepare
        questions = Questions(replace(self.sampler.bound, model=without_terms))
        point = questions.find_input(self.predicate, timeout=SOLVER_SECONDS).point
        return np.empty((0, len(self.axes))) if point is None else nearest_rows(self.axes, self.model.encode(point))

    def repaired(self, rows: np.ndarray, free: Sequence[int] | None = None) -> np.ndarray:
        """The rows moved onto the axes and, if that succeeds, into the region. Repairs change only `free` columns."""
        rows, movable = nearest_rows(self.axes, rows), range(len(self.axes)) if free is None else free
        for _ in range(ROUNDS):
            self._repair(self._constraints, rows, np.arange(len(rows)), movable)
        return rows

    def _repair(self, predicate: Predicate, rows: np.ndarray, among: np.ndarray, free: Sequence[int]) -> None:
        """Change, in place, those `among` the rows that break the predicate."""
        broken = among[~self._meeting(predicate, rows[among])]
        if not len(broken):
            return
        if _is_set_of_values(predicate):
            (name,) = features_in(predicate)
            column = self.model.column(name)
            axis = self.axes[column].within(self._values_of(name, predicate))
            if column in free and axis.values:
                rows[broken, column] = axis.draw(len(broken), self.rng)
        elif isinstance(predicate, AnyOf):
            choices = self.rng.integers(max(1, len(predicate.parts)), size=len(broken))
            for choice, part in enumerate(predicate.parts):
                self._repair(part, rows, broken[choices == choice], free)
        else:
            comparisons = [part for part in conjuncts(predicate) if isinstance(_atom(part), Compare)]
            for part in conjuncts(predicate):
                if part not in comparisons:
                    self._repair(part, rows, broken, free)
            if comparisons:
                rows[broken] = self._comparisons_met(comparisons, rows[broken], free)

    def _comparisons_met(self, comparisons: list[Predicate], rows: np.ndarray, free: Sequence[int]) -> np.ndarray:
        """The rows moved across the edges of all comparisons that they break, or come to break on the way."""
        atoms = [atom for atom in map(_atom, comparisons) if isinstance(atom, Compare)]

        def differences(rows: np.ndarray) -> np.ndarray:
            columns = self.model.columns(rows)
            return np.column_stack([columns.estimate(Operation("-", atom.left, atom.right)) for atom in atoms])

        scales = np.zeros(rows.shape)
        for column in {self.model.column(name) for name in features_in(all_of(atoms))}.intersection(free):
            scales[:, column] = self.axes[column].scale * (self.rng.random(len(rows)) < 0.7)  # some values stay
        # A row aims beyond an edge by anything from nothing to as far as it was short of it.
        beyond = 10 ** (-16 * self.rng.random((len(rows), 1)) ** 2) * (self.rng.random((len(rows), 1)) < 0.8)
        beyond = beyond * [atom.op != "==" for atom in atoms]
        goals = np.full(beyond.shape, np.nan)
        for _ in range(NEWTON_STEPS):
            values = differences(rows)
            true = np.column_stack([RELATIONS[atom.op](own, 0) for atom, own in zip(atoms, values.T, strict=True)])
            broken = true == [isinstance(part, Not) for part in comparisons]
            if not len(moving := np.flatnonzero(broken.any(axis=1))):
                break
            goals = np.where(broken & np.isnan(goals), -beyond * values, goals)
            rows[moving] = nearest_rows(
                self.axes, newton_step(differences, rows[moving], goals[moving], scales[moving])
            )
        return rows

    def _meeting(self, predicate: Predicate, rows: np.ndarray) -> np.ndarray:
        return self.model.columns(rows).mask(predicate)

    def _values_of(self, name: str, predicate: Predicate) -> ValueSet:
        """A set that holds the feature's value wherever a predicate in normal form is true."""
        every = self.sampler.axes[self.model.column(name)].values
        match predicate:
            case All(parts):
                return reduce(operator.and_, (self._values_of(name, part) for part in parts), every)
            case AnyOf(parts):
                return reduce(operator.or_, (self._values_of(name, part) for part in parts), every - every)
            case Holds(feature, condition) | Not(Holds(feature, condition)) if feature == name:
                meeting = ValueSet.meeting(condition, self.model.feature(name).categories)
                return every - meeting if isinstance(predicate, Not) else every & meeting
            case Compare() if name in features_in(predicate):
                return every & ValueSet(EVERY_VALUE.ranges, missing=False)
        return every


def _atom(predicate: Predicate) -> Predicate:
    return predicate.part if isinstance(predicate, Not) else predicate


def _is_set_of_values(predicate: Predicate) -> bool:
    """Whether it is made of conditions on one feature."""
    return len(features_in(predicate)) == 1 and not any(isinstance(part, Compare) for part in walk(predicate))
