"""What both learners share as scikit-learn estimators."""

import sys
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from verishape.errors import InputError, listed
from verishape.learn.arguments import Choice, check_arguments
from verishape.learn.columns import as_frame, encode_frame, encode_labels, features_of, row_numbers, warn_of_identifiers
from verishape.learn.enforcement.enforcer import Enforcer, bind_for_training
from verishape.learn.enforcement.requirements import requirement_of
from verishape.learn.formulas import with_own_formulas, with_spec_formulas
from verishape.learn.shapes.composition import Deadline
from verishape.learn.shapes.formula_search import with_found_formulas
from verishape.learn.training_set import TrainingSet
from verishape.model import Model
from verishape.model.explain import Explanation, explain
from verishape.model.training_notes import TRAINED_NOTE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SMALLEST_POSITIVE = float(np.finfo(float).tiny)
FORMULA_SHARE = 0.3  # of a time limit
_NOT_SETTINGS = ("spec", "random_state", "verbose", "n_jobs")  # these are recorded apart, or change no model


class ModelClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose `fit` leaves a frozen `model_`, which then makes every decision."""

    _ARGUMENTS: ClassVar[Mapping[str, Choice]]
    model_: Model
    spec: Any
    random_state: Any
    verbose: Any

    def predict(self, X: Any) -> np.ndarray:
        rows = self._encoded(X)
        return self.classes_[np.argsort(self._class_order())[self.model_.decide(rows)]]

    def decision_function(self, X: Any) -> np.ndarray:
        """A finite score that is positive exactly where `classes_[1]` is predicted.

        With more classes there is a column for each of `classes_`, and `argmax` gives the class predicted.
        """
        rows, model, order = self._encoded(X), self.model_, self._class_order()
        scores = model.class_scores(rows)
        given = model.rule.decide(scores)
        scores = np.where(np.isneginf(scores), self._below_every_score(), scores)
        if len(order) == 2:
            score = np.where(scores[:, 1] == 0, np.where(given, 1, -1) * SMALLEST_POSITIVE, scores[:, 1])
            return score if order[1] else -score
        if model.rule.name == "priority":
            scores = model.rule.margins(scores)
        overtaken = np.flatnonzero(np.take(order, scores[:, order].argmax(axis=1)) != given)  # by a tie
        scores[overtaken, given[overtaken]] = np.nextafter(scores[overtaken].max(axis=1), np.inf)
        return scores[:, order]

    def plot(
        self, *, data: Any = None, spec: Any = None, features: Sequence[str] | None = None, maps: bool = True
    ) -> "Figure":
        """The fitted model's shapes or local models and their decision regions. `data` may be `(X, y)`."""
        check_is_fitted(self, "model_")
        return self.model_.plot(data=data, spec=spec, features=features, maps=maps)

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

    def _class_order(self) -> list[int]:
        """For each of `classes_`, its index among the model's classes."""
        return [self.model_.classes.index(label) for label in self.classes_.tolist()]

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
        if len(classes) > 2 and not self.__sklearn_tags__().classifier_tags.multi_class:
            raise InputError(
                f"Only binary classification is supported. The labels have {len(classes)} "
                f"values: {listed(classes.tolist(), most=5)}. The hinge loss and nonnegative weights need two."
            )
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

    def _with_formulas(
        self, data: TrainingSet, formulas: Any = "none", deadline: Deadline | None = None
    ) -> TrainingSet:
        """The set with a column for each formula on offer: the user's own, the spec's, and those that "auto" finds."""
        if isinstance(formulas, Mapping):
            data = with_own_formulas(data, formulas)
        if self.spec is not None:
            bound = bind_for_training(self.spec, data)
            enforced = [claim for claim in bound.claims if requirement_of(claim, len(data.classes))]
            data = with_spec_formulas(data, bound, enforced)
        if formulas == "auto":
            seed = check_random_state(self.random_state).randint(2**31)
            data = with_found_formulas(data, seed, (deadline or Deadline(None)).share(FORMULA_SHARE), self._progress)
        return data

    def _recorded(self, model: Model, enforcer: Enforcer | None) -> Model:
        """The model with a note of the learner, settings, seed and spec that trained it."""
        settings = {name: value for name, value in self.get_params().items() if name not in _NOT_SETTINGS}
        note = {"learner": type(self).__name__, "settings": _plain(settings)}
        if isinstance(self.random_state, Integral):
            note["seed"] = int(self.random_state)
        if enforcer:
            spec = enforcer.bound.spec
            note |= _plain({"spec": spec.digest, "spec_title": spec.document.title, "enforced": enforcer.ids})
        return msgspec.structs.replace(model, notes=model.notes | {TRAINED_NOTE: note})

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


def _plain(value: Any) -> Any:
    """An argument as JSON holds it. An entry that is None is left out."""
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items() if entry is not None}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(entry) for entry in value]
    if isinstance(value, msgspec.Struct):
        return _plain(msgspec.to_builtins(value, enc_hook=_plain))
    plain = value.item() if isinstance(value, np.generic) else value
    return plain if isinstance(plain, int | float | str) else str(plain)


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
