"""The local ensemble as a scikit-learn estimator."""

import warnings
from functools import partial
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_consistent_length, check_random_state

from verishape.errors import InputError, InternalError, VerishapeWarning, suggestion
from verishape.learn.arguments import BOOLEAN, NONE, SEED, Choice, number, one_of, whole_number
from verishape.learn.base import ModelClassifier
from verishape.learn.columns import encode_labels
from verishape.learn.enforcement import Enforcer
from verishape.learn.error_bound import ErrorBound
from verishape.learn.local.axes import feature_axes
from verishape.learn.local.enforcing import attempts
from verishape.learn.local.ensemble import EnsembleSearch
from verishape.learn.local.obstacles import conflicts, obstacle_text, outliers
from verishape.learn.local.options import LocalOptions
from verishape.learn.training_set import TrainingSet
from verishape.model import Expert, Model
from verishape.model.model import find_label
from verishape.model.wording import label_text


class LocalEnsembleClassifier(LocalOptions, ModelClassifier):
    """Small models on a few features each, none of which misclassifies a training row of the preferred class.

    An input gets the preferred class unless a local model says otherwise.

    Parameters
    ----------
    preferred_class : the label that must not be misclassified. None takes the first in sorted order.
    dim_limit : the most features, or pair features, that one local model reads: 1, 2 or 3.
    local_model : "svm" for Gaussian SVMs, or "shapes" for unions of boxes.
    gamma : the kernel is exp(-gamma * distance**2). None tries a few values for each local model.
    C : the SVM's cost of missing a row of the other class. None adapts it to the number of rows.
    preferred_cost : how many times dearer a preferred row is. None makes it a hard constraint within the SVM too.
    scale : whether distances are measured in each feature's spread, rather than in its own units.
    pair_features : how many tanh features of two numeric features each to offer to the projections.
    confine : whether the preferred class is given beyond the training range of any feature that the model uses.
    margin : extra room around preferred rows: in score for an SVM, in spreads for shapes.
    max_models : the most local models. None sets no limit.
    min_gain : the share of the other class that a further local model must separate. None asks for more than chance.
    max_support_vectors : a larger SVM is approximated with this many. None keeps all.
    max_projections : how many promising projections are trained in each round. None trains all, as the paper does.
    spec : a Spec, or the path of one, whose class, monotone and invariant properties the model must provably have.
    n_jobs : threads, as in joblib. The model does not depend on it.
    random_state : seeds the choice of the rows by which projections are ranked.
    verbose : True prints progress; a function is given each line of it.

    Attributes
    ----------
    model_ : the frozen Model. Its `classes[0]` is the preferred class.
    blocking_ : the preferred rows that are in the way of others, as conflicts or outliers.
    enforcement_ : what training under the spec proved and what it cost, or None.
    """

    _ARGUMENTS: ClassVar = {
        "dim_limit": whole_number(1, 3),
        "local_model": one_of("svm", "shapes"),
        **dict.fromkeys(("gamma", "C", "preferred_cost"), number(1e-30, 1e30) | NONE),
        **dict.fromkeys(("scale", "confine"), BOOLEAN),
        "pair_features": whole_number(0),
        "margin": number(0, 1e6),
        "min_gain": number(0, 1) | NONE,
        **dict.fromkeys(("max_models", "max_support_vectors", "max_projections"), whole_number(1) | NONE),
        "n_jobs": Choice("a whole number but 0", lambda value: isinstance(value, Integral) and value != 0) | NONE,
        "random_state": SEED,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LocalEnsembleClassifier":
        self._check_parameters()
        data = self._preferred_first(self._training_set(X, y, sample_weight))
        merged, seed = data.merged(), check_random_state(self.random_state).randint(2**31)
        enforcer = None if self.spec is None else Enforcer(self.spec, data, preferred=True, progress=self._progress)
        search_on = partial(EnsembleSearch, merged, options=self, seed=seed, progress=self._progress)

        def recorded(found: Model) -> Model:
            return data.model(found.experts or [Expert(-1.0)], derived=found.derived)

        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the threshold makes any SVM safe
            search = search_on(feature_axes(merged))
            model, enforcement = recorded(search.model(search.experts(merged.labels == 1))), None
            obstacles = conflicts(data), outliers(search, model.decide(merged.values) < merged.labels)
            if enforcer:
                enforced = map(recorded, attempts(enforcer, merged, search_on))
                model, enforcement = enforcer.run(model, lambda _: next(enforced))
        if model.decide(data.values[data.labels == 0]).any():
            raise InternalError("the local ensemble misclassifies a preferred training row.")
        self.model_, self.enforcement_, self.blocking_ = model, enforcement, tuple(filter(None, obstacles))
        self._warn(data)
        return self

    def error_bound(self, X: Any, y: Any, *, confidence: float = 0.95) -> ErrorBound:
        """The errors on the preferred class among held-out rows, with an upper confidence bound on their rate."""
        rows = self._encoded(X)
        classes, labels = encode_labels(y)
        check_consistent_length(rows, labels)
        preferred = np.array([self.model_.class_index(label) == 0 for label in classes.tolist()])[labels]
        return ErrorBound.of(self.model_.decide(rows[preferred]) > 0, confidence=confidence)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.pair_features and self.local_model == "shapes":
            raise InputError("pair features are inputs of SVMs, so they cannot be used with local_model='shapes'.")

    def _preferred_first(self, data: TrainingSet) -> TrainingSet:
        index = 0 if self.preferred_class is None else find_label(self.preferred_class, data.classes)
        if index is None:
            hint = suggestion(self.preferred_class, data.classes)
            raise InputError(f"the preferred class {self.preferred_class!r} is not one of the labels. {hint}")
        return data.swapped() if index else data

    def _warn(self, data: TrainingSet) -> None:
        messages = [obstacle_text(obstacle, data) for obstacle in self.blocking_]
        if not self.model_.used_features:
            preferred, other = map(label_text, data.classes)
            messages.append(
                f"no local model separates any row of {other}, so every input gets {preferred}. "
                "A higher dim_limit, pair features or a smaller margin may help."
            )
        for message in messages:
            warnings.warn(message, VerishapeWarning, stacklevel=3)
