"""What is read from another library's model, and what the user adds to it."""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verishape.adapters.trees import Tree
from verishape.errors import InputError, suggestion
from verishape.model import Calibration, Kernels, Label
from verishape.model.validation import MAX_FEATURES

LOGISTIC = Calibration(1.0, 0.0)
Kind = tuple[str, str]  # a library, and one of its classes
Categories = dict[int, Sequence[Any]]  # by column, in the order of their codes


@dataclass(frozen=True)
class Hints:
    """What a native model does not record."""

    feature_names: Sequence[str] | None = None
    categories: Mapping[str, Sequence[Any]] | None = None
    classes: Sequence[Label] | None = None
    target: str | None = None
    missing_value: float | None = None
    rounds: int | None = None

    def check_for(self, kind: Kind) -> None:
        if kind != ("xgboost", "Booster") and (self.missing_value is not None or self.rounds is not None):
            raise InputError("only an XGBoost Booster or file takes a missing value or rounds: others record theirs.")
        if self.missing_value is not None and math.isinf(self.missing_value):
            raise InputError("the missing value must be a finite number.")

    def names(self, stored: Sequence[Any] | None, count: int, *, stand_in: str = "{}") -> list[str]:
        """The user's names, or the model's. Columns' numbers, or the library's `stand_in` for a name, become x0."""
        if count > MAX_FEATURES:
            raise InputError(f"a model may have at most {MAX_FEATURES:,} features, and this one has {count:,}.")
        if self.feature_names is not None:
            if isinstance(self.feature_names, str) or len(self.feature_names) != count:
                raise InputError(f"the model has {count} features, so it needs a list of {count} feature names.")
            return [str(name) for name in self.feature_names]
        names = [str(name) for name in ([] if stored is None else stored)]
        if all(name in (str(index), stand_in.format(index)) for index, name in enumerate(names)):
            return [f"x{index}" for index in range(count)]
        return names

    def categories_by_column(self, names: list[str]) -> Categories:
        given = self.categories or {}
        for name, values in given.items():
            if name not in names:
                raise InputError(f"the model has no feature {name!r} to give categories. {suggestion(name, names)}")
            if isinstance(values, str) or not len(values):
                raise InputError(f"the categories of {name!r} must be a list, in the order of their codes.")
        return {names.index(name): list(values) for name, values in given.items()}


@dataclass(frozen=True, kw_only=True)
class Native:
    """A native model as a sum of trees or kernels, with its own predictor to test that against."""

    names: list[str]
    classes: Sequence[Any] = (0, 1)
    categories: Categories = field(default_factory=dict)  # those that the model takes by name
    coded: dict[int, int] = field(default_factory=dict)  # for columns that it takes as codes, how many it knows
    intercept: float = 0.0
    trees: Sequence[Tree] = ()
    kernels: Kernels | None = None
    strict: bool
    rounding: float
    calibration: Calibration | None = None
    run: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # encoded rows to scores, and which get the second class


def native_input(
    rows: np.ndarray, names: Sequence[Any] | None, categories: Categories | None = None, objects: Container[int] = ()
) -> Any:
    """Encoded rows as the model's users would pass them. The categorical columns in `objects` have that dtype."""
    if names is None and not categories:
        return np.ascontiguousarray(rows)
    import pandas as pd

    frame = pd.DataFrame(rows, columns=names)
    for column, values in (categories or {}).items():
        cells = pd.Categorical.from_codes(np.nan_to_num(rows[:, column], nan=-1).astype(int), values)
        frame.isetitem(column, pd.Series(cells, dtype=object) if column in objects else cells)
    return frame


def two_classes(estimator: Any) -> list[Any]:
    name = type(estimator).__name__
    if getattr(estimator, "n_outputs_", 1) != 1:
        raise InputError(f"this {name} has several outputs, and only a classifier with one can be imported.")
    if (count := len(estimator.classes_)) != 2:
        raise InputError(f"only binary classifiers can be imported, and this {name} has {count} classes.")
    return np.asarray(estimator.classes_).tolist()
