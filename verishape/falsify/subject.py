"""What is under test, the model's own `predict` or a copy's, with a record of every input that it was given."""

from collections.abc import Callable
from typing import Any

import numpy as np

from verishape.errors import InputError
from verishape.model import Model
from verishape.model.model import find_label

Function = Callable[[Any], Any]


class Subject:
    """No input is asked about twice, so a copy that answers at random still gives a failure that can be shrunk."""

    def __init__(self, model: Model, predict: Function | None = None, score: Function | None = None) -> None:
        self.model, self._predict, self._score = model, predict, score
        self.is_copy = predict is not None
        self.has_scores = score is not None or not self.is_copy
        self._sides: dict[bytes, float] = {}
        self._scores: dict[bytes, float] = {}

    def sides(self, rows: np.ndarray) -> np.ndarray:
        """The index of the class that each row is given."""
        return _remembered(self._sides, rows, self._ask_sides).astype(int)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return _remembered(self._scores, rows, self._ask_scores)

    def record(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct inputs so far, and their sides."""
        rows = np.frombuffer(b"".join(self._sides), float).reshape(-1, len(self.model.features))
        return rows, np.array(list(self._sides.values()), int)

    def _ask_sides(self, rows: np.ndarray) -> np.ndarray:
        if self._predict is None:
            return self.model.predict(_columns(self.model, rows)) == self.model.classes[1]
        labels = self._call(self._predict, rows, "class").tolist()
        sides = {label: find_label(label, self.model.classes) for label in set(map(_hashable, labels))}
        if strangers := sorted(repr(label) for label, side in sides.items() if side is None):
            first, second = self.model.classes
            raise InputError(
                f"{name_of(self._predict)} answered {strangers[0][:60]}, where the model's classes are "
                f"{first!r} and {second!r}. Wrap it in a function that gives those."
            )
        return np.array([sides[label] for label in labels])

    def _ask_scores(self, rows: np.ndarray) -> np.ndarray:
        if self._score is None:
            return self.model.decision_function(_columns(self.model, rows))
        scores = self._call(self._score, rows, "score")
        if not all(isinstance(score, int | float | np.number) and score == score for score in scores.tolist()):
            raise InputError(f"{name_of(self._score)} answered something that is not a number.")
        return scores

    def _call(self, function: Function, rows: np.ndarray, what: str) -> np.ndarray:
        try:
            answers = np.asarray(function(_table(self.model, rows)), object)
        except Exception as error:
            raise InputError(
                f"{name_of(function)} raised {type(error).__name__} on inputs that the spec allows: {error}"
            ) from error
        if answers.shape not in ((len(rows),), (len(rows), 1)):
            raise InputError(
                f"{name_of(function)} must give one {what} for each row, but for {len(rows):,} rows it gave "
                f"an answer of shape {answers.shape}."
            )
        return answers.ravel()


def name_of(function: Function) -> str:
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", type(function).__name__)
    return name if owner is None else f"{type(owner).__name__}.{name}"


def _hashable(label: object) -> object:
    return label if isinstance(label, str | int | float | np.generic) else repr(label)


def _remembered(known: dict[bytes, float], rows: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    rows = np.where(np.isnan(rows), np.nan, rows + 0.0)  # one pattern of bytes for a gap, and one for zero
    keys = [row.tobytes() for row in rows]
    if new := {key: index for index, key in enumerate(keys) if key not in known}:
        known.update(zip(new, ask(rows[list(new.values())]).tolist(), strict=True))
    return np.array([known[key] for key in keys], float)


def _columns(model: Model, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {
        feature.name: column
        if feature.categories is None
        else np.array([*feature.categories, None], object)[np.nan_to_num(column, nan=-1).astype(int)]
        for feature, column in zip(model.features, rows.T, strict=True)
    }


def _table(model: Model, rows: np.ndarray) -> Any:
    """An array for a model that was fitted on one, and otherwise a data frame."""
    if all(feature.name == f"x{i}" and feature.categories is None for i, feature in enumerate(model.features)):
        return rows.copy()
    import pandas as pd

    columns = _columns(model, rows)
    for feature in model.features:
        if feature.categories is not None:
            columns[feature.name] = pd.Categorical(columns[feature.name], categories=feature.categories)
    return pd.DataFrame(columns)
