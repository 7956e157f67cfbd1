"""What both learners share as scikit-learn estimators."""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from verishape.errors import InputError
from verishape.learn.arguments import Choice, check_arguments
from verishape.learn.columns import as_frame, encode_frame, encode_labels, features_of, row_numbers, warn_of_identifiers
from verishape.learn.training_set import TrainingSet
from verishape.model import Model
from verishape.model.explain import Explanation, explain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SMALLEST_POSITIVE = float(np.finfo(float).tiny)


class ModelClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose `fit` leaves a frozen `model_`, which then makes every decision."""

    _ARGUMENTS: ClassVar[Mapping[str, Choice]]
    model_: Model
    verbose: Any

    def predict(self, X: Any) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(int)]

    def decision_function(self, X: Any) -> np.ndarray:
        """A finite score that is positive exactly where `classes_[1]` is predicted."""
        rows = self._encoded(X)
        scores = self.model_.scores(rows)
        scores[scores == 0] = -SMALLEST_POSITIVE if self.model_.strict else SMALLEST_POSITIVE
        if (abstained := np.isinf(scores)).any():
            scores[abstained] = self._below_every_score()
        return scores if self._same_order() else -scores

    def plot(self, *, data: Any = None, spec: Any = None, features: Sequence[str] | None = None) -> "Figure":
        """The fitted model's shapes or local models and their decision regions. `data` may be `(X, y)`."""
        check_is_fitted(self, "model_")
        return self.model_.plot(data=data, spec=spec, features=features)

    def explain(self, row: Any) -> Explanation:
        """Why one row gets its class."""
        check_is_fitted(self, "model_")
        return explain(self.model_, row)

    def _check_parameters(self) -> None:
        check_arguments(self, self._ARGUMENTS)

    def _below_every_score(self) -> float:
        """What stands for minus infinity where every expert abstains."""
        experts = zip(self.model_.experts, self.model_.terms, strict=True)
        lowest = [expert.intercept + sum(term.bounds({})[0] for term in terms) for expert, terms in experts]
        return min([0.0, *lowest]) - 1

    def _same_order(self) -> bool:
        """Whether `model_.classes` are in the order of `classes_`."""
        return bool(self.model_.classes[1] == self.classes_[1])

    def _encoded(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        frame = as_frame(X)
        by_name = hasattr(self, "feature_names_in_") and all(isinstance(name, str) for name in frame.columns)
        if not by_name:
            validate_data(self, frame, skip_check_array=True, reset=False)
        return encode_frame(self.model_.features, frame, by_name=by_name)

    def _training_set(self, X: Any, y: Any, sample_weight: Any = None) -> TrainingSet:
        """Check the arguments of `fit`, and set `classes_` and what scikit-learn records of the features.

        The set's classes are sorted. Rows of weight 0 are left out.
        """
        frame = as_frame(X)
        classes, labels = encode_labels(y)
        check_consistent_length(frame, labels)
        weights = _weights(sample_weight, len(frame))
        kept = weights > 0
        if len(present := np.unique(labels[kept])) < 2:
            raise InputError(f"training needs two classes, but got one class: {classes[present].tolist()[0]!r}.")
        validate_data(self, frame, skip_check_array=True)
        self.classes_ = classes
        features, name = features_of(frame), getattr(y, "name", None)
        target = name if isinstance(name, str) else None
        values = encode_frame(features, frame)
        warn_of_identifiers(features, values)
        data = TrainingSet(features, values, labels, weights, row_numbers(frame), tuple(classes.tolist()), target)
        return data if kept.all() else data.take(kept)

    def _progress(self, line: str) -> None:
        if callable(self.verbose):
            self.verbose(line)
        elif self.verbose:
            print(f"{type(self).__name__}: {line}", file=sys.stderr)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags


def _weights(sample_weight: Any, count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(count)
    given = np.full(count, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=float, copy=True, input_name="sample_weight")
    if weights.shape != (count,):
        raise InputError(f"sample_weight has shape {weights.shape}, where ({count},) is needed.")
    if (weights < 0).any() or not weights.any():
        raise InputError("sample weights must not be negative, nor all zero.")
    return weights
