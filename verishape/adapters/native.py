"""What a reader learns of another library's model."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from verishape.adapters.columns import Column
from verishape.adapters.trees import Tree
from verishape.errors import InputError, VerishapeWarning
from verishape.model import Calibration, Kernels
from verishape.model.validation import MAX_FEATURES

LOGISTIC = Calibration(1.0, 0.0)


@dataclass(frozen=True)
class Header:
    """The raw features, as far as the library records them."""

    count: int
    labels: Sequence[Any] | None = None  # what the columns of a frame must be called
    stand_in: str = "{}"  # how the library names a column that has no name

    def __post_init__(self) -> None:
        if self.count > MAX_FEATURES:
            raise InputError(f"a model may have at most {MAX_FEATURES:,} features, and this one has {self.count:,}.")

    @staticmethod
    def of(estimator: Any, stand_in: str = "{}") -> "Header":
        """The header of a fitted estimator in scikit-learn's style."""
        return Header(estimator.n_features_in_, getattr(estimator, "feature_names_in_", None), stand_in)

    @property
    def names(self) -> list[str] | None:
        """The features' names, unless they merely number the columns."""
        names = [] if self.labels is None else [str(label) for label in self.labels]
        numbered = all(name in (str(index), self.stand_in.format(index)) for index, name in enumerate(names))
        return None if numbered else names


@dataclass(frozen=True)
class Score:
    """An intercept plus terms, over the columns of the estimator's matrix."""

    intercept: float
    trees: Sequence[Tree] = ()
    kernels: Kernels | None = None


@dataclass(frozen=True, kw_only=True)
class Native:
    """A native model as scores, with the library's own predictions to test those against."""

    header: Header
    columns: Sequence[Column]
    classes: Sequence[Any] = (0, 1)
    scores: Sequence[Score]
    strict: bool
    rounding: float
    calibration: Calibration | None = None
    assumptions: Sequence[str] = ()  # what the import takes for granted or leaves out, each as a sentence
    score: Callable[[Any], np.ndarray]  # of raw rows, by the library
    predict: Callable[[Any], np.ndarray]


def warned(assumption: str) -> str:
    """The assumption, after a warning: the user can do something about this one."""
    warnings.warn(assumption, VerishapeWarning, stacklevel=2)
    return assumption


def classes_of(estimator: Any) -> list[Any]:
    name = type(estimator).__name__
    if getattr(estimator, "n_outputs_", 1) != 1:
        raise InputError(f"this {name} has several outputs, and only a classifier with one can be imported.")
    if (count := len(estimator.classes_)) != 2:
        raise InputError(f"only binary classifiers can be imported, and this {name} has {count} classes.")
    return np.asarray(estimator.classes_).tolist()
