"""What a reader learns of another library's model."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from verishape.adapters.bisection import Elementwise
from verishape.adapters.columns import Column
from verishape.adapters.trees import Tree
from verishape.errors import InputError, VerishapeWarning
from verishape.model import Calibration, Kernels
from verishape.model.validation import MAX_FEATURES

if TYPE_CHECKING:
    from verishape.adapters.hints import Hints

LOGISTIC = Calibration(1.0, 0.0)
Method = Callable[[Any], np.ndarray]  # one of the library's, on raw rows
Read = Callable[[Any, "Hints"], "Native"]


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
    def of(estimator: Any) -> "Header":
        """The header of a fitted estimator in scikit-learn's style."""
        return Header(estimator.n_features_in_, getattr(estimator, "feature_names_in_", None))

    @property
    def names(self) -> list[str] | None:
        """The features' names, unless they merely number the columns."""
        names = [] if self.labels is None else [str(label) for label in self.labels]
        numbered = all(name in (str(index), self.stand_in.format(index)) for index, name in enumerate(names))
        return None if numbered else names

    def labelled(self, frame: Any) -> Any:
        """A frame of the features in their order, with the labels that the library expects."""
        return frame.set_axis(range(self.count) if self.labels is None else self.labels, axis=1)


class WeightedSum(NamedTuple):
    weights: np.ndarray  # one for each column
    sizes: np.ndarray  # each at least its weight's size, and more if the library adds up the weight from parts
    additions: int  # how many the library makes on the way from a column to the sum
    in_float32: bool = False  # whether the library may compute some of that way in float32


class Gaussians(NamedTuple):
    """The sum of `weight * exp(-gamma * |columns - center|**2)` over the centers."""

    gamma: float
    centers: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Score:
    """An intercept plus one kind of term, over the columns of the estimator's matrix."""

    intercept: float
    trees: Sequence[Tree] = ()
    linear: WeightedSum | None = None
    gaussians: Gaussians | None = None


@dataclass
class RawScore:
    """A score restated on the raw features, with bounds on what restating it adds to the native model's rounding."""

    intercept: float
    trees: list[Tree] = field(default_factory=list)
    slopes: dict[int, float] = field(default_factory=dict)  # by raw feature
    kernels: Kernels | None = None
    rounding: float = 0.0
    relative_rounding: float = 0.0


class Levels(NamedTuple):
    """Every score that a model of two classes can give, with its native probabilities for the two."""

    scores: np.ndarray
    first: np.ndarray
    second: np.ndarray


class Recalibration(NamedTuple):
    """The probability is a calibrator's function of an inner model's score, or of the probability that `link` gives."""

    link: Calibration | None
    calibrator: Elementwise
    knots: np.ndarray  # where that function changes from one formula to the next


@dataclass(frozen=True, kw_only=True)
class Native:
    """A native model as scores, with the library's own predictions to test those against."""

    header: Header
    columns: Sequence[Column]  # those of the matrix, then any that a pipeline computes and drops
    classes: Sequence[Any]  # none for a regressor
    scores: Sequence[Score]  # one, or one for each of three or more classes
    cutoff: float = 0.0
    strict: bool = True  # whether a tie goes to the earlier class
    rounding: float = 0.0  # of the trees and the cut-off: that of other terms depends on the steps before them
    sparse_zeros_are_missing: bool = False
    assumptions: Sequence[str] = ()  # what the import takes for granted or leaves out, each as a sentence

    calibration: Calibration | None = None
    in_float32: bool = False  # whether its probabilities are computed in that
    levels: Levels | None = None
    recalibration: Recalibration | None = None

    score: Method
    predict: Method
    predict_proba: Method | None = None
    kinds: Sequence[tuple[str, str]] = ()  # the library and class of the estimator, then of each wrapper around it


def warned(assumption: str) -> str:
    """The assumption, after a warning: the user can do something about this one."""
    warnings.warn(assumption, VerishapeWarning, stacklevel=2)
    return assumption


def classes_of(estimator: Any) -> list[Any]:
    """The classes of an estimator in scikit-learn's style, or none if it is a regressor."""
    name, classes = type(estimator).__name__, getattr(estimator, "classes_", None)
    if getattr(estimator, "n_outputs_", 1) != 1:
        raise several_outputs(name)
    if classes is not None and len(classes) < 2:
        raise InputError(f"this {name} has 1 class, so it decides nothing.")
    return [] if classes is None else np.asarray(classes).tolist()


def several_outputs(name: str) -> InputError:
    return InputError(f"this {name} has several outputs. Fit and import a model for each.")


def not_its_score(setting: str) -> InputError:
    return InputError(
        f"a regressor with {setting} cannot be imported: it predicts a function of its sum, such as the exponential, "
        "and an imported one predicts the sum. One with the squared error can, also if fitted to a target's logarithm."
    )
