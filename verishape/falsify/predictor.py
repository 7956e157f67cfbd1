"""What is under test, the model itself or a deployed copy of it, with a record of every input that it was given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from verishape.errors import InputError
from verishape.model import Model
from verishape.model.model import find_label

Function = Callable[[Any], Any]


@dataclass(frozen=True)
class Copy:
    """The user's functions, which take a table."""

    predict: Function
    score: Function | None

    @property
    def name(self) -> str:
        return _name_of(self.predict)


class Predictor:
    """No input is asked about twice, so a copy that answers at random still gives a failure that can be shrunk.

    Rows may have more columns than the model has features: those of the inputs that it ignores.
    """

    def __init__(self, model: Model, copy: Copy | None = None) -> None:
        self.model, self.copy = model, copy
        self.has_scores = copy is None or copy.score is not None or not model.classes
        self._predictions: dict[bytes, Any] = {}
        self._scores: dict[bytes, Any] = {}

    def predictions(self, rows: np.ndarray) -> np.ndarray:
        """The index of the class that each row is given or, from a regressor, its score."""
        return _remembered(self._predictions, rows, self._predict)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """A column for each class, or a regressor's one."""
        if not self.model.classes:
            return self.predictions(rows)[:, None]
        return _remembered(self._scores, rows, self._score)

    def record(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct inputs so far, and their predictions."""
        return np.array([np.frombuffer(row) for row in self._predictions]), np.array([*self._predictions.values()])

    def _predict(self, rows: np.ndarray) -> np.ndarray:
        model = self.model
        if self.copy is None:
            rows = rows[:, : len(model.features)]
            return model.decide(rows) if model.classes else model.scores(rows)
        if not model.classes:
            return self._numbers(self.copy.predict, rows, 1)[:, 0]
        labels = self._call(self.copy.predict, rows, "one class", 1).ravel().tolist()
        indices = {label: find_label(label, model.classes) for label in set(map(_hashable, labels))}
        if strangers := sorted(repr(label) for label, index in indices.items() if index is None):
            *others, last = map(repr, model.classes)
            raise InputError(
                f"{self.copy.name} answered {strangers[0][:60]}, where the model's classes are "
                f"{', '.join(others)} and {last}. Wrap it in a function that gives those."
            )
        return np.array([indices[label] for label in labels])

    def _score(self, rows: np.ndarray) -> np.ndarray:
        assert self.copy and self.copy.score
        if len(self.model.classes) > 2:
            return self._numbers(self.copy.score, rows, len(self.model.classes))
        return np.column_stack([np.full(len(rows), -np.inf), self._numbers(self.copy.score, rows, 1)])

    def _numbers(self, function: Function, rows: np.ndarray, count: int) -> np.ndarray:
        scores = self._call(function, rows, "one score" if count == 1 else "a score of every class", count)
        if not all(isinstance(score, int | float | np.number) and score == score for score in scores.flat):
            raise InputError(f"{_name_of(function)} answered something that is not a number.")
        return scores.astype(float)

    def _call(self, function: Function, rows: np.ndarray, what: str, count: int) -> np.ndarray:
        """The function's answers, `count` for each row."""
        try:
            answers = np.asarray(function(_table(self.model, rows)), object)
        except Exception as error:
            raise InputError(
                f"{_name_of(function)} raised {type(error).__name__} on inputs that the spec allows: {error}"
            ) from error
        if (*answers.shape, 1)[:2] != (len(rows), count) or answers.ndim > 2:
            raise InputError(
                f"{_name_of(function)} must give {what} for each row, but for {len(rows):,} rows it gave "
                f"an answer of shape {answers.shape}."
            )
        return answers.reshape(len(rows), count)


def _name_of(function: Function) -> str:
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", type(function).__name__)
    return name if owner is None else f"{type(owner).__name__}.{name}"


def _hashable(label: object) -> object:
    return label if isinstance(label, str | int | float | np.generic) else repr(label)


def _remembered(known: dict[bytes, Any], rows: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    rows = np.where(np.isnan(rows), np.nan, rows + 0.0)  # one pattern of bytes for a missing value, and one for zero
    keys = [row.tobytes() for row in rows]
    if new := {key: index for index, key in enumerate(keys) if key not in known}:
        known.update(zip(new, ask(rows[list(new.values())]).tolist(), strict=True))
    return np.array([known[key] for key in keys])


def _table(model: Model, rows: np.ndarray) -> Any:
    """An array for a model that was fitted on one, and otherwise a data frame."""
    if all(feature.name == f"x{i}" and feature.categories is None for i, feature in enumerate(model.features)):
        return rows[:, : len(model.features)].copy()
    import pandas as pd

    columns = {name: rows[:, column] for name, column in model.positions.items()}
    for name, categories in model.categories.items():
        columns[name] = pd.Categorical.from_codes(np.nan_to_num(columns[name], nan=-1).astype(int), categories)
    return pd.DataFrame(columns)
