"""How often a model is wrong about each class, and how often it may be on new data."""

from dataclasses import dataclass

import numpy as np

from verishape.errors import InputError
from verishape.numeric.confidence import share_at_most
from verishape.numeric.short import to_places


@dataclass(frozen=True)
class ErrorBound:
    """Of `rows` rows of one class, `errors` got another."""

    errors: int
    rows: int
    confidence: float = 0.95

    def __post_init__(self) -> None:
        if not 0 < self.confidence < 1:
            raise InputError(f"a confidence lies between 0 and 1, such as 0.95, not {self.confidence!r}.")

    @classmethod
    def of(cls, wrong: np.ndarray, *, confidence: float = 0.95) -> "ErrorBound":
        return cls(int(wrong.sum()), len(wrong), confidence)

    @property
    def upper(self) -> float:
        """Clopper and Pearson's one-sided bound on the error rate. It holds only for rows that training never saw."""
        return share_at_most(self.errors, self.rows, 1 - self.confidence)

    @property
    def upper_text(self) -> str:
        """The bound as a percentage, rounded up."""
        return f"{to_places(self.upper, 4, 'up'):.2%}"

    def __str__(self) -> str:
        bound = f"at most {self.upper_text} with {self.confidence * 100:g}% confidence"
        return f"{self.errors:,} of {self.rows:,} wrong: {bound}"
