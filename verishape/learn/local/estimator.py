"""The local ensemble as a scikit-learn estimator."""

import warnings
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_consistent_length, check_random_state

from verishape.errors import InputError, InternalError, VerishapeWarning, suggestion
from verishape.learn.arguments import BOOLEAN, FORMULAS, NONE, SEED, Choice, number, one_of, whole_number
from verishape.learn.base import ModelClassifier
from verishape.learn.columns import encode_labels
from verishape.learn.enforcement import Enforcement, Enforcer
from verishape.learn.error_bound import ErrorBound
from verishape.learn.local.guarantee import HeldOut
from verishape.learn.local.obstacles import Obstacle, obstacles
from verishape.learn.local.options import LocalOptions
from verishape.learn.local.training import EnsembleTrainer
from verishape.learn.training_set import TrainingSet
from verishape.model import Model
from verishape.model.guarantee import guarantee_of
from verishape.model.model import find_label


class LocalEnsembleClassifier(LocalOptions, ModelClassifier):
    """Small models on a few features each. An input gets the preferred class unless one of them says otherwise.

    By default no training row of the preferred class is misclassified. With `max_preferred_error`, a few may be, and
    the share of new ones is bounded instead.

    Parameters
    ----------
    preferred_class : the label that must not be misclassified; None takes the first in sorted order. With more than
        two classes, a list in order of cost: each is preferred to all later ones, and any left out follow, sorted.
    max_preferred_error : the share of new preferred rows that may be misclassified, such as 0.01. Some preferred rows
        are held out to guarantee it, and a table with too few of them is refused.
    confidence : the probability with which that guarantee holds.
    max_off_switches : under a guarantee, the most boxes on one or two features that switch a class's local models off.
    dim_limit : the most features, formulas or pair features that one local model reads: 1, 2 or 3.
    local_model : "svm" for Gaussian kernels, or "shapes" for boxes.
    gamma : the kernel is exp(-gamma * distance**2). None tries a few values for each local model.
    C : the SVM's cost of missing a row of the other class. None adapts it to the number of rows.
    preferred_cost : how many times dearer a preferred row is. None makes it a hard constraint within the SVM too.
    scale : whether distances are measured in each feature's spread, rather than in its own units.
    pair_features : how many tanh features of two numeric features each to offer to the projections.
    formulas : "none", "auto" to search for some, or {name: formula}. Those of a spec are always on offer.
    confine : whether the preferred class is given beyond the training range of any feature that the model uses.
    margin : extra room around preferred rows: in score, but in spreads for shapes without a guarantee.
    max_models : the most local models of each class. None sets no limit.
    min_gain : the share of the other class that a further local model must separate. None asks for more than chance.
    max_support_vectors : a larger SVM is approximated with this many. None keeps all.
    max_projections : how many promising projections are trained in each round. None trains all, as the paper does.
    spec : a Spec, or the path of one, whose class, monotone and invariant properties the model must provably have.
    n_jobs : threads, as in joblib. The model does not depend on it.
    random_state : seeds the choice of the rows that rank projections, and of those that a guarantee holds out.
    verbose : True prints progress; a function is given each line of it.

    Attributes
    ----------
    model_ : the frozen Model. Its `classes` are in order of cost, the preferred one first.
    guarantee_ : what is guaranteed of the errors on new rows, or None.
    blocking_ : the preferred rows that are in the way of others, as conflicts or outliers. Under a guarantee none is.
    enforcement_ : what training under the spec proved and what it cost, or None.
    """

    _ARGUMENTS: ClassVar = {
        "max_preferred_error": number(1e-9, 0.5) | NONE,
        "confidence": number(0.5, 0.999999),
        "max_off_switches": whole_number(0),
        "formulas": FORMULAS,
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
        data = self._in_order_of_cost(self._training_set(X, y, sample_weight))
        seed, held_out = check_random_state(self.random_state).randint(2**31), None
        if self.max_preferred_error is not None:
            held_out = HeldOut.of(data, float(self.max_preferred_error), float(self.confidence), seed)
        data = self._with_formulas(held_out.rest if held_out else data, self.formulas)
        enforcer = (
            None if self.spec is None else Enforcer(self.spec, data, preferred=not held_out, progress=self._progress)
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the threshold makes up for it
            model, enforcement, found = _trained(EnsembleTrainer(data, self, held_out, seed, self._progress), enforcer)
        decided = model.decide(data.inputs)
        if held_out:
            model = held_out.guaranteed(model)
        elif (decided > data.labels).any():
            raise InternalError("the local ensemble misclassifies a preferred training row.")
        self.model_, self.enforcement_ = self._recorded(model, enforcer), enforcement
        self.guarantee_, self.blocking_ = guarantee_of(self.model_), tuple(found)
        for message in [*found.values(), *self._classes_never_given(data, decided)]:
            warnings.warn(message, VerishapeWarning, stacklevel=2)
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
        if self.max_preferred_error is not None and (self.C or self.preferred_cost):
            raise InputError("C and preferred_cost are costs of the paper's SVMs, which max_preferred_error replaces.")

    def _in_order_of_cost(self, data: TrainingSet) -> TrainingSet:
        order: list[int] = []
        named = self.preferred_class
        for label in named if isinstance(named, list | tuple | np.ndarray) else [] if named is None else [named]:
            if (index := find_label(label, data.classes)) is None:
                hint = suggestion(label, data.classes)
                raise InputError(f"the preferred class {label!r} is not one of the labels. {hint}")
            if index in order:
                raise InputError(f"the preferred classes name {label!r} twice.")
            order.append(index)
        data = data.reordered(order + [index for index in range(len(data.classes)) if index not in order])
        if data.labels.all():
            raise InputError(f"every row of the preferred class {data.classes_text([0])} has a sample weight of 0.")
        return data

    def _classes_never_given(self, data: TrainingSet, decided: np.ndarray) -> list[str]:
        """A warning for each class but the first that no training row gets."""
        rest = f", so every input gets {data.classes_text([0])}" if not self.model_.used_features else ""
        remedy = "a larger max_preferred_error" if self.guarantee_ else "a smaller margin"
        return [
            f"no local model separates any row of {data.classes_text([given])}{rest}. "
            f"A higher dim_limit, pair features or {remedy} may help."
            for given in range(1, len(data.classes))
            if given not in decided
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = True
        return tags


def _trained(
    trainer: EnsembleTrainer, enforcer: Enforcer | None
) -> tuple[Model, Enforcement | None, dict[Obstacle, str]]:
    learnt, found = trainer.learn(), dict[Obstacle, str]()
    model = trainer.model(learnt)
    for given, search, _ in [] if trainer.held_out else learnt:
        found |= obstacles(trainer.data, given, search, model)
    if enforcer is None:
        return model, None, found
    attempts = trainer.attempts(enforcer)
    return *enforcer.run(model, lambda _: next(attempts), always_retrain=trainer.held_out is not None), found
