"""The inputs that meet the domain, `assume` and a formula, and how to move any row in among them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from verishape.data_coverage.regions import box_formula
from verishape.expressions.predicates import All, AnyOf, Compare, Holds, Not, Predicate, all_of, any_of, features_in
from verishape.falsify.arithmetic import OPPOSITE, coarsened, solve, solve_together
from verishape.falsify.landmarks import Landmarks
from verishape.falsify.values import hull, nearest, sample
from verishape.geometry import ValueSet, Where
from verishape.prove.questions import Questions

ROUNDS = 6
THOROUGH_ROUNDS = 30
SOLVER_SECONDS = 5.0


@dataclass
class _Relation:
    compare: Compare
    wanted: bool

    @property
    def goal(self) -> Compare:
        return self.compare if self.wanted else replace(self.compare, op=OPPOSITE[self.compare.op])


@dataclass
class _Demands:
    """A formula with its negations pushed inwards. All three kinds of part must hold."""

    values: dict[int, ValueSet] = field(default_factory=dict)
    relations: list[_Relation] = field(default_factory=list)
    choices: list[list["_Demands"]] = field(default_factory=list)  # one of each list

    def __bool__(self) -> bool:
        """False if it is plain that nothing meets it."""
        return all(self.values.values()) and all(self.choices)


class Region:
    def __init__(self, landmarks: Landmarks, formula: Predicate) -> None:
        self.landmarks, self.bound, self.formula = landmarks, landmarks.bound, formula
        self.model, whole = self.bound.model, all_of([self.bound.assume, formula])
        self.named = [self.model.column(name) for name in features_in(whole)]
        # The second reading fits each alternative to what the first found that all inputs share.
        first = _read(self, whole, True, dict(enumerate(landmarks.domain)))
        self.allowed = [first.values.get(column, values) for column, values in enumerate(landmarks.domain)]
        self._demands = _read(self, whole, True, dict(enumerate(self.allowed)))
        self.allowed = [self._demands.values.get(column, values) for column, values in enumerate(self.allowed)]
        self.plainly_empty = not (self._demands and all(self.allowed))
        self.low, self.high = np.array([hull(values) for values in self.allowed]).T
        self.whole = np.array([values.integer for values in self.allowed])
        self.may_be_missing = np.array([values.missing for values in self.allowed])
        self.windows = np.array([landmarks.window(column, values) for column, values in enumerate(self.allowed)])
        self.scales = np.minimum(self.windows[:, 1] / 2 - self.windows[:, 0] / 2, 1e150) * 2
        self._split = [column for column, values in enumerate(self.allowed) if len(values.ranges) > 1]
        self._demands.values = {}

    def allows(self, rows: np.ndarray) -> np.ndarray:
        """Which single values an input could have."""
        fits = (rows >= self.low) & (rows <= self.high) & ~(self.whole & (rows != np.floor(rows)))
        fits |= np.isnan(rows) & self.may_be_missing
        for column in self._split:
            fits[..., column] = self.allowed[column].mask(rows[..., column])
        return fits

    def contains(self, rows: np.ndarray) -> np.ndarray:
        inside = np.asarray(self.allows(rows).all(axis=1))
        inside[inside] = self._met(self._demands, rows[inside])
        return inside

    def admit(
        self, wishes: np.ndarray, rng: np.random.Generator, *, free: Iterable[int] | None = None, rounds: int = ROUNDS
    ) -> np.ndarray:
        """The rows moved into the region, changing only the `free` columns. A row that is in it stays as it is.

        Each round mends whatever part of the formula a row breaks, which may break another. Some rows stay outside.
        """
        rows, movable = wishes.copy(), np.full(len(self.allowed), free is None)
        movable[list(free or ())] = True
        self._fit(rows, movable, rng)
        outside = np.arange(len(rows))
        for _ in range(rounds):
            if not len(outside := outside[~self._met(self._demands, rows[outside])]):
                break
            rows[outside] = self._mend(self._demands, rows[outside], movable, rng)
        return rows

    def solved(self) -> np.ndarray:
        """One input from the solver, or none, for a region that mending cannot reach."""
        point = Questions(self.bound).find_input(self.formula, timeout=SOLVER_SECONDS).point
        return np.empty((0, len(self.allowed))) if point is None else self.model.encode(point)

    def _fit(self, rows: np.ndarray, movable: np.ndarray, rng: np.random.Generator) -> None:
        for column in np.flatnonzero(~self.allows(rows).all(axis=0) & movable).tolist():
            self._place(rows, column, self.allowed[column], rng)

    def _place(self, rows: np.ndarray, column: int, values: ValueSet, rng: np.random.Generator) -> None:
        stray = np.flatnonzero(~values.mask(rows[:, column]))
        old = rows[stray, column]
        anywhere = sample(values, len(stray), tuple(self.windows[column]), rng)
        between_whole_numbers = (old > self.low[column]) & (old < self.high[column]) & (old != np.floor(old))
        near = np.isfinite(old) & ((rng.random(len(stray)) < 0.5) | (between_whole_numbers & values.integer))
        rows[stray, column] = np.where(near, nearest(values, np.nan_to_num(old)), anywhere)

    def _met(self, demands: _Demands, rows: np.ndarray) -> np.ndarray:
        met = np.ones(len(rows), bool)
        for column, values in demands.values.items():
            met &= values.mask(rows[:, column])
        for options in demands.choices:
            met[met] = self._any_met(options, rows[met])
        for relation in demands.relations:
            met[met] = ~self._breaking(relation, rows[met])
        return met

    def _any_met(self, options: list[_Demands], rows: np.ndarray) -> np.ndarray:
        met = np.zeros(len(rows), bool)
        for option in options:
            if not met.all():
                met[~met] = self._met(option, rows[~met])
        return met

    def _mend(self, demands: _Demands, rows: np.ndarray, movable: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        for column, values in demands.values.items():
            if movable[column]:
                self._place(rows, column, values, rng)
        for options in demands.choices:
            broken = np.flatnonzero(~self._any_met(options, rows))
            picks = rng.integers(len(options), size=len(broken))
            for pick in np.unique(picks):
                rows[broken[picks == pick]] = self._mend(options[pick], rows[broken[picks == pick]], movable, rng)
        if demands.relations:
            self._mend_relations(demands.relations, rows, movable, rng)
        if sum(relation.compare.op == "==" for relation in demands.relations) > 1:
            # Equations that were solved in turn hold only nearly; on a grid they may hold exactly.
            among = (rng.random((len(rows), 1)) < 0.2) & movable & np.isin(np.arange(len(movable)), self.named)
            rows = coarsened(rows, self.scales, rng, among=among & ~self._met(demands, rows)[:, None])
            self._fit(rows, movable, rng)
        return rows

    def _mend_relations(
        self, relations: list[_Relation], rows: np.ndarray, movable: np.ndarray, rng: np.random.Generator
    ) -> None:
        scales = np.where(movable & (self.low < self.high), self.scales, 0.0)
        mended = np.zeros((len(rows), len(relations)), bool)
        for index, relation in enumerate(relations):
            mended[:, index] = self._breaking(relation, rows)
            at, names = np.flatnonzero(mended[:, index]), features_in(relation.compare)
            columns = [self.model.column(name) for name in names]
            if len(at) and scales[columns].any():
                solved = solve(relation.goal, names, rows[at][:, columns], scales[columns], rng)
                self._take(rows, at, columns, solved, scales, rng)
        if len(relations) > 1:
            broken = np.column_stack([self._breaking(relation, rows) for relation in relations])
            goals = [relation.goal for relation in relations]
            at, names = np.flatnonzero(broken.any(axis=1)), features_in(all_of(goals))
            columns = [self.model.column(name) for name in names]
            if len(at) and scales[columns].any():
                solved = solve_together(goals, (mended | broken)[at], names, rows[at][:, columns], scales[columns], rng)
                self._take(rows, at, columns, solved, scales, rng)

    def _breaking(self, relation: _Relation, rows: np.ndarray) -> np.ndarray:
        return self.bound.meeting(relation.compare, rows) != relation.wanted

    def _take(
        self,
        rows: np.ndarray,
        at: np.ndarray,
        columns: list[int],
        solved: np.ndarray,
        scales: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Put the nearest allowed values in these rows. Where Newton's method had no slope to follow, start afresh."""
        for column, wanted in zip(columns, solved.T, strict=True):
            if scales[column]:
                values = replace(self.allowed[column], missing=False)
                fresh = sample(values, len(at), tuple(self.windows[column]), rng)
                rows[at, column] = np.where(np.isfinite(wanted), nearest(values, np.nan_to_num(wanted)), fresh)


def in_any(boxes: Iterable[Where]) -> Predicate:
    return any_of(map(box_formula, boxes))


def _read(region: Region, formula: Predicate, wanted: bool, allowed: dict[int, ValueSet]) -> _Demands:
    model = region.model
    match formula:
        case Not(part):
            return _read(region, part, not wanted, allowed)
        case Holds(name, condition):
            column, values = model.column(name), ValueSet.meeting(condition, model.feature(name).categories)
            return _Demands({column: allowed[column] & values if wanted else allowed[column] - values})
        case Compare():
            columns = [model.column(name) for name in features_in(formula)]
            related = _Demands({c: replace(allowed[c], missing=False) for c in columns}, [_Relation(formula, wanted)])
            return _either([related, *(_Demands({c: replace(allowed[c], ranges=())}) for c in columns if not wanted)])
        case All(parts) | AnyOf(parts):
            read = [_read(region, part, wanted, allowed) for part in parts]
            return _both(read) if isinstance(formula, All) == wanted else _either(read)


def _both(parts: list[_Demands]) -> _Demands:
    whole = _Demands()
    for part in parts:
        for column, values in part.values.items():
            whole.values[column] = whole.values.get(column, values) & values
        whole.relations += part.relations
        whole.choices += part.choices
    return whole


def _either(parts: list[_Demands]) -> _Demands:
    options = [part for part in parts if part]
    if len(options) <= 1:
        return options[0] if options else _Demands(choices=[[]])
    shared = {}
    for column, values in options[0].values.items():
        if all(column in option.values for option in options):
            spans = [span for option in options for span in option.values[column].ranges]
            missing = any(option.values[column].missing for option in options)
            shared[column] = ValueSet.of(spans, missing=missing, integer=values.integer)
    said_in_full = shared and all(len(o.values) == 1 and not o.relations and not o.choices for o in options)
    return _Demands(shared, choices=[] if said_in_full else [options])
