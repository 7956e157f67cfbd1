"""The real and shuffled rows that the lines so far let in, and what a further line would be worth."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from verishape.expressions.columns import Columns
from verishape.expressions.predicates import Predicate
from verishape.model import Feature

SHUFFLED = 30_000
LEAST_GAIN = 0.002  # of the shuffled rows
BY_CHANCE, LEAST_RATIO = 20, 5  # a line must lack so many rows, and so many more for each that it shuts out


class Proposal(NamedTuple):
    merit: float
    text: str  # as a spec has it
    looser: tuple[str, ...] = ()  # lines that it implies, to fall back on if it costs too much. The loosest comes first


class Proposer(Protocol):
    """One family of lines, such as the rectangles in two features."""

    def best(self) -> Proposal | None:
        """The best line, as the tally now stands."""


class Tally:
    """`price` is what any line costs, as a share of the real rows, before it shuts out one. `budget` is for all."""

    def __init__(
        self, features: Sequence[Feature], rows: np.ndarray, *, price: float, budget: float, seed: int
    ) -> None:
        self.features, self.rows = features, np.asfortranarray(rows)
        # For each feature, the real row from which each shuffled row has its value.
        self.donors = np.random.default_rng(seed).integers(len(rows), size=(len(features), SHUFFLED), dtype=np.int32)
        self.real, self.shuffled = np.arange(len(rows)), np.arange(SHUFFLED)  # those that are still inside
        self._price, self._budget = price, budget

    def merits(self, shuffled: np.ndarray, real: np.ndarray) -> np.ndarray:
        """Of lines that shut out so many more rows of each sort; 0 for one that may be chance, or costs too much."""
        gain, count = shuffled / SHUFFLED, len(self.rows)
        affordable = real <= self._budget * count - (count - len(self.real))
        telling = (gain >= LEAST_GAIN) & (gain * count >= BY_CHANCE + LEAST_RATIO * real)
        return np.where(affordable & telling, gain / (real / count + self._price), 0.0)

    def add(self, line: Predicate) -> None:
        self.real = self.real[columns_of(self.features, self.rows[self.real]).mask(line)]
        self.shuffled = self.shuffled[self.shuffled_rows(self.shuffled).mask(line)]

    def shuffled_rows(self, chosen: np.ndarray) -> Columns:
        return columns_of(self.features, np.take_along_axis(self.rows, self.donors[:, chosen].T, axis=0))


def columns_of(features: Sequence[Feature], rows: np.ndarray) -> Columns:
    categories: Mapping[str, Sequence[str]] = {own.name: own.categories for own in features if own.categories}
    return Columns(rows, {feature.name: position for position, feature in enumerate(features)}, categories)
