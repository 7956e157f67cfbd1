"""Shape composition as a scikit-learn estimator."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from verishape.errors import InputError, VerishapeWarning
from verishape.learn.arguments import BOOLEAN, NONE, POSITIVE, SEED, instance_of, number, one_of, whole_number
from verishape.learn.base import ModelClassifier
from verishape.learn.enforcement import Enforcer
from verishape.learn.shapes import DICTIONARIES
from verishape.learn.shapes.composition import Deadline
from verishape.learn.shapes.finishing import frozen, tidied
from verishape.learn.shapes.learner import Learner, Recall, ShapeOptions
from verishape.learn.shapes.own_shapes import own_shapes
from verishape.learn.shapes.sample import Sample
from verishape.learn.shapes.size_path import SizeStep, size_path
from verishape.learn.shapes.under_spec import Retraining
from verishape.model import Model

MAX_SHAPES = 1_000
PLAIN_SHARE = 0.4  # of the time limit under a spec, for the model that is first trained without it


@dataclass(kw_only=True, eq=False, repr=False)
class ShapeClassifier(ModelClassifier):
    """A weighted sum of a few shapes, whose sign is the class.

    Parameters
    ----------
    max_shapes : the most shapes in the model. None leaves their number to the budget, up to 1,000.
    max_conditions : the most features that one shape reads. None sets no limit.
    dictionary : "boxes", "halfspaces", "slabs", "hypercubes", "gaussian" or "triweight"; or a list of your own boxes,
        each written as in a spec ("age > 60 and smoker == 'yes'") or as in a model file ({"age": {"gt": 60}}).
    loss : "logistic", or "hinge" for the linear programme of the paper's equation 9.
    budget : the most that the shapes' absolute weights may add up to. None chooses by validation.
    nonnegative : whether every shape must speak for `classes_[1]`, as in an OR-rule.
    solver : for the hinge loss, "interior" (made for this programme) or "cvxpy" (the reference).
    width : of hypercubes and kernels, in standard deviations. None chooses by validation.
    class_weight : None, "balanced", or {label: weight}.
    min_recall : {label: share}, the share of that class which must be found. A bare share means the rarer class.
    time_limit : seconds after which the search stops and the best model so far is finished.
    spec : a Spec, or the path of one, whose class, monotone and invariant properties the model must provably have.
    random_state : seeds the folds for validation.
    verbose : True prints progress; a function is given each line of it.

    Attributes
    ----------
    model_ : the frozen Model.
    budget_ : the sum of the shapes' absolute weights.
    enforcement_ : what training under the spec proved and what it cost, or None.
    """

    _ARGUMENTS: ClassVar = {
        "max_shapes": whole_number(1, MAX_SHAPES) | NONE,
        "max_conditions": whole_number(1) | NONE,
        "dictionary": one_of(*DICTIONARIES) | instance_of(list | tuple, "a list of boxes"),
        "loss": one_of("logistic", "hinge"),
        **dict.fromkeys(("budget", "width"), number(1e-6, 1e6) | NONE),
        "nonnegative": BOOLEAN,
        "solver": one_of("interior", "cvxpy"),
        "class_weight": one_of("balanced") | instance_of(Mapping, "{label: weight}") | NONE,
        "min_recall": instance_of(Real | Mapping, "a share, or {label: share}") | NONE,
        "time_limit": POSITIVE | NONE,
        "random_state": SEED,
    }

    max_shapes: int | None = 20
    max_conditions: int | None = 3
    dictionary: Any = "boxes"
    loss: str = "logistic"
    budget: float | None = None
    nonnegative: bool = False
    solver: str = "interior"
    width: float | None = None
    class_weight: Any = None
    min_recall: Any = None
    time_limit: float | None = None
    spec: Any = None
    random_state: Any = 0
    verbose: Any = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "ShapeClassifier":
        learner = self._learner(X, y, sample_weight)
        enforcer = None if self.spec is None else Enforcer(self.spec, learner.data, progress=self._progress)
        first = replace(learner, deadline=learner.deadline.share(PLAIN_SHARE)) if enforcer else learner
        model, enforcement = frozen(first, tidied(first, first.draft())), None
        if enforcer:
            model, enforcement = enforcer.run(model, Retraining(learner, enforcer, model).retrain)
        self.model_, self.enforcement_ = self._recorded(model, enforcer), enforcement
        self.budget_ = float(
            sum(abs(weight) for terms in model.terms for term in terms for weight, _ in term.regions())
        )
        self._warn(learner)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated on held-out rows. Class weights and `min_recall` move the decision, not the probabilities."""
        scores, calibration = self.decision_function(X), self.model_.calibration
        assert calibration is not None
        log_odds = calibration.slope * scores + calibration.offset
        return expit(np.column_stack([-log_odds, log_odds]))

    def size_path(self, X: Any, y: Any, sample_weight: Any = None) -> list[SizeStep]:
        """Held-out accuracy for each number of shapes, without any spec. The estimator is left as it is."""
        return size_path(type(self)(**self.get_params())._learner(X, y, sample_weight))

    def _learner(self, X: Any, y: Any, sample_weight: Any) -> Learner:
        self._check_parameters()
        if self.solver == "cvxpy" and self.loss != "hinge":
            raise InputError("solver='cvxpy' solves the hinge loss's linear programme, so it needs loss='hinge'.")
        deadline = Deadline(self.time_limit)
        data = self._training_set(X, y, sample_weight)
        blank, totals = data.blank, np.bincount(data.labels, data.weights)
        options = ShapeOptions(
            limit=self.max_shapes or MAX_SHAPES,
            max_conditions=self.max_conditions or len(data.features),
            dictionary=self.dictionary if isinstance(self.dictionary, str) else own_shapes(self.dictionary, blank),
            hinge=self.loss == "hinge",
            budget=self.budget,
            signs=(1,) if self.nonnegative else (1, -1),
            through_cvxpy=self.solver == "cvxpy",
            width=self.width,
            class_costs=_class_costs(self.class_weight, blank, totals),
            recall=_recall(self.min_recall, blank, totals),
            seed=check_random_state(self.random_state).randint(2**31),
        )
        return Learner(options, data, Sample.of(data), deadline, self._progress)

    def _warn(self, learner: Learner) -> None:
        messages = []
        if learner.deadline.cut_short:
            messages.append(
                f"the search stopped at the time limit of {self.time_limit:g} s, with the best model so far."
            )
        if len(given := np.unique(self.model_.decide(learner.data.inputs))) == 1:
            messages.append(
                f"every training row gets {learner.data.classes_text(given)}: the shapes tell too little. "
                "If the other class is rare, set class_weight or min_recall."
            )
        for message in messages:
            warnings.warn(message, VerishapeWarning, stacklevel=3)


def _class_costs(given: Any, blank: Model, totals: np.ndarray) -> np.ndarray:
    costs = 1 / totals if given == "balanced" else np.ones(2)
    for label, weight in given.items() if isinstance(given, Mapping) else ():
        if not (isinstance(weight, Real) and 0 < float(weight) < np.inf):
            raise InputError(f"the weight of the class {label!r} must be a positive number, not {weight!r}.")
        costs[blank.class_index(label)] = weight
    return costs


def _recall(given: Any, blank: Model, totals: np.ndarray) -> Recall | None:
    if given is None:
        return None
    shares = given if isinstance(given, Mapping) else {blank.classes[int(totals[1] <= totals[0])]: given}
    if len(shares) != 1:
        raise InputError("min_recall names one class: what it gains, the other loses.")
    ((label, share),) = shares.items()
    if not (isinstance(share, Real) and 0 < float(share) <= 1):
        raise InputError(f"min_recall is a share above 0 and at most 1, such as 0.95, not {share!r}.")
    return Recall(blank.class_index(label), float(share))
