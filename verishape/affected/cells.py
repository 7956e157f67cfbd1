"""Many cells at once. Each belongs to a row, and has that row's value in all but the varied features."""

from dataclasses import dataclass
from fractions import Fraction
from typing import assert_never

import numpy as np

from verishape.affected.ranges import Ranges, Truth, combined, compared
from verishape.claims.space import Space
from verishape.expressions.formulas import Absolute, Formula, Operation
from verishape.expressions.predicates import All, AnyOf, Compare, Holds, Not, Predicate
from verishape.geometry import Condition
from verishape.model import Model
from verishape.numeric.doubles import double_above, double_below


class Coding:
    """Rows as the prover's variables hold them: a model has its categories in its own order, a space in the spec's."""

    def __init__(self, model: Model, space: Space) -> None:
        self.positions, self.categories = model.positions, space.categories
        self._model_codes = {}
        for name, own in model.categories.items():
            if own != space.categories[name]:
                codes = {category: code for code, category in enumerate(own)}
                self._model_codes[model.column(name)] = np.array([codes[each] for each in space.categories[name]])

    def for_space(self, rows: np.ndarray) -> np.ndarray:
        return _recoded(rows, {column: np.argsort(codes) for column, codes in self._model_codes.items()})

    def for_model(self, rows: np.ndarray) -> np.ndarray:
        return _recoded(rows, self._model_codes)


@dataclass(frozen=True, eq=False)
class Cells:
    coding: Coding
    table: np.ndarray  # all rows, coded for the space
    varied: tuple[str, ...]
    row: np.ndarray  # for each cell, its row's place in the table
    spans: Ranges  # a column for each varied feature

    def __len__(self) -> int:
        return len(self.row)

    def take(self, chosen: np.ndarray) -> "Cells":
        return self.with_spans(self.spans.take(chosen), self.row[chosen])

    def joined(self, other: "Cells") -> "Cells":
        spans = Ranges(*map(np.concatenate, zip(self.spans, other.spans, strict=True)))
        return self.with_spans(spans, np.concatenate([self.row, other.row]))

    def with_spans(self, spans: Ranges, row: np.ndarray) -> "Cells":
        return Cells(self.coding, self.table, self.varied, row, spans)

    @property
    def own_values(self) -> np.ndarray:
        """What each cell's row has in the varied features."""
        return self.table[:, self._columns][self.row]

    def at_rows(self) -> "Cells":
        """In place of each cell, the one that holds just its row."""
        return self.with_spans(Ranges.of(self.own_values), self.row)

    def inputs(self, values: np.ndarray) -> np.ndarray:
        """Each cell's row with these values in the varied features, encoded for the model."""
        rows = self.table[self.row]
        rows[:, self._columns] = values
        return self.coding.for_model(rows)

    def hold(self, inputs: np.ndarray) -> np.ndarray:
        """Whether each cell has the values that an encoded input has in the varied features."""
        values, (low, high, missing) = self.coding.for_space(inputs)[:, self._columns], self.spans
        return np.all(np.where(np.isnan(values), missing, (low <= values) & (values <= high)), axis=1)

    def ranges(self, formula: Formula) -> Ranges:
        """Bounds on a feature, or on arithmetic."""
        match formula:
            case Fraction():
                ends = (np.full(len(self), end) for end in (double_below(formula), double_above(formula)))
                return Ranges(next(ends), next(ends), np.zeros(len(self), bool))
            case str() if formula in self.varied:
                return self.spans.take((slice(None), self.varied.index(formula)))
            case str():
                return Ranges.of(self.table[self.row, self.coding.positions[formula]])
            case Absolute(part):
                return self.ranges(part).absolute()
            case Operation(op, left, right):
                return combined(op, self.ranges(left), self.ranges(right))
            case _:
                assert_never(formula)

    def truth(self, predicate: Predicate) -> Truth:
        match predicate:
            case Holds(feature, condition):
                return _meeting(self.ranges(feature), condition, self.coding.categories.get(feature))
            case Compare("==", left, right) if left == right:  # asks only whether it has a value
                own = self.ranges(left)
                return Truth(own.has_values, ~own.missing)
            case Compare(op, left, right):
                return compared(op, self.ranges(left), self.ranges(right))
            case Not(part):
                may, must = self.truth(part)
                return Truth(~must, ~may)
            case All(parts) | AnyOf(parts):
                truths = np.array([self.truth(part) for part in parts], bool).reshape(len(parts), 2, len(self))
                return Truth(*(np.all(truths, axis=0) if isinstance(predicate, All) else np.any(truths, axis=0)))
            case _:
                assert_never(predicate)

    @property
    def _columns(self) -> list[int]:
        return [self.coding.positions[name] for name in self.varied]


def _meeting(values: Ranges, condition: Condition, categories: tuple[str, ...] | None) -> Truth:
    low, high, missing = values
    if categories is None:
        first, last = condition.closed_range()
        some, every = np.maximum(low, first) <= np.minimum(high, last), (first <= low) & (high <= last)
    else:
        before = np.cumsum([0, *map(condition.holds, categories)])  # for each code, how many earlier ones meet it
        start, stop = (np.where(values.has_values, end, 0).astype(int) for end in (low, high + 1))
        some, every = before[stop] > before[start], before[stop] - before[start] == stop - start
    takes_missing = condition.holds(None)
    return Truth(some | (missing & takes_missing), (every | ~values.has_values) & (takes_missing | ~missing))


def _recoded(rows: np.ndarray, new_codes: dict[int, np.ndarray]) -> np.ndarray:
    rows = rows.copy() if new_codes else rows
    for column, codes in new_codes.items():
        present = ~np.isnan(rows[:, column])
        rows[present, column] = codes[rows[present, column].astype(int)]
    return rows
