"""A column of the matrix that an estimator sees, as steps from one raw feature."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from verishape.adapters.steps import IDENTITY, Codes, Curve, Fill, Flag, Line, Lookup, Sparse, Step
from verishape.geometry import ValueSet


@dataclass(frozen=True)
class Column:
    source: int  # the raw feature's position
    steps: tuple[Step, ...] = ()

    def then(self, *steps: Step) -> "Column":
        return Column(self.source, (*self.steps, *steps))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The column's numbers for some raw values."""
        for step in self.steps:
            values = step.apply(values)
        return values.astype(float)

    def preimages(self, sets: Sequence[ValueSet]) -> list[ValueSet]:
        """For each set of the column's numbers, the raw numbers that lead into it."""
        for step in reversed(self.steps):
            sets = step.preimages(sets)
        return list(sets)

    def prefixes(self) -> Iterator[tuple["Column", Step]]:
        """Each step, after the column that it is applied to."""
        return ((Column(self.source, self.steps[:place]), step) for place, step in enumerate(self.steps))

    @property
    def fills(self) -> list[Fill]:
        """The steps that fill in the raw feature before anything else is done to it."""
        others = (place for place, step in enumerate(self.steps) if not isinstance(step, Fill))
        return [step for step in self.steps[: next(others, None)] if isinstance(step, Fill)]

    @property
    def first_use(self) -> Step | None:
        """The first step after the `fills`, which tells whether the raw feature holds numbers or categories."""
        return next(iter(self.steps[len(self.fills) :]), None)

    @property
    def is_stepwise(self) -> bool:
        """Whether the column takes only a few values."""
        return any(isinstance(step, Lookup | Flag) or (isinstance(step, Curve) and step.bins) for step in self.steps)

    @property
    def line(self) -> Line | None:
        """The column as a straight line in the raw number, where nothing is filled in, if it is one."""
        line = IDENTITY
        for place, step in enumerate(self.steps):
            if isinstance(step, Curve) and step.line:
                line = line.then(step.line)
            elif not (isinstance(step, Sparse) or place < len(self.fills) or _fills_only_nan(step)):
                return None
        return line

    @property
    def bend(self) -> str:
        """In words, the step that keeps the column from being a straight line."""
        for step in self.steps:
            if isinstance(step, Curve) and not step.line:
                return step.name
            if isinstance(step, Lookup | Codes):
                return "an encoder"
        return "an imputer"


def plain_columns(count: int, steps: Mapping[int, Step] | None = None) -> list[Column]:
    """The columns of an estimator that takes its features as they are, but for one step on some of them."""
    return [Column(index, (steps[index],) if steps and index in steps else ()) for index in range(count)]


def _fills_only_nan(step: Step) -> bool:
    return isinstance(step, Fill) and step.marker != step.marker
