"""Shape composition as a scikit-learn estimator."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.utils import Tags, check_random_state

from verishape.errors import InputError, VerishapeWarning
from verishape.learn.arguments import BOOLEAN, FORMULAS, NONE, POSITIVE, SEED, instance_of, number, one_of, whole_number
from verishape.learn.base import ModelClassifier
from verishape.learn.enforcement import Enforcer
from verishape.learn.shapes import DICTIONARIES
from verishape.learn.shapes.composition import Deadline
from verishape.learn.shapes.finishing import frozen, tidied
from verishape.learn.shapes.learner import Learner, Recall, ShapeOptions
from verishape.learn.shapes.own_shapes import own_shapes
from verishape.learn.shapes.sample import Sample
from verishape.learn.shapes.size_path import SizeStep, size_path
from verishape.learn.shapes.under_spec import trained_under_spec
from verishape.model import Model

MAX_SHAPES = 1_000


@dataclass(kw_only=True, eq=False, repr=False)
class ShapeClassifier(ModelClassifier):
    """A weighted sum of a few shapes, whose sign is the class. More classes share the shapes, and the highest wins.

    Parameters
    ----------
    max_shapes : the most shapes in the model. None leaves their number to the budget, up to 1,000.
    max_conditions : the most features that one shape reads. None sets no limit.
    dictionary : "boxes", "halfspaces", "slabs", "hypercubes", "gaussian" or "triweight"; or a list of your own boxes,
        each written as in a spec ("age > 60 and smoker == 'yes'") or as in a model file ({"age": {"gt": 60}}).
    formulas : {name: arithmetic} that shapes may bound as they do features, such as {"power": "torque * speed"};
        "auto" to search for useful ones, and for linear terms; or "none". Those of `spec` are always on offer.
    loss : "logistic", or for two classes "hinge": the linear programme of the paper's equation 9.
    budget : the most that the shapes' absolute weights may add up to. None chooses by validation.
    nonnegative : for two classes, whether every shape must speak for `classes_[1]`, as in an OR-rule.
    solver : for the hinge loss, "interior" (made for this programme) or "cvxpy" (the reference).
    width : of hypercubes and kernels, in standard deviations. None chooses by validation.
    class_weight : None, "balanced", or {label: weight}.
    min_recall : {label: share}, the share of that class which must be found. A bare share means the rarest class.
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
        "formulas": FORMULAS,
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
    formulas: Any = "none"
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
        if self.spec is None:
            enforcer, model, enforcement = None, frozen(learner, tidied(learner, learner.draft())), None
        else:
            enforcer = Enforcer(self.spec, learner.data, use_leeway=True, progress=self._progress)
            model, enforcement = trained_under_spec(learner, enforcer)
        self.model_, self.enforcement_ = self._recorded(model, enforcer), enforcement
        weights = [weight for terms in model.terms for term in terms for weight, _ in term.regions()]
        self.budget_ = float(np.abs(weights).sum())
        self._warn(learner)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated on held-out rows. Of two classes, weights and `min_recall` move the decision but not these."""
        scores, calibration = self.decision_function(X), self.model_.calibration
        assert calibration is not None
        if scores.ndim > 1:
            return self.model_.probabilities(scores)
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
        data = self._with_formulas(self._training_set(X, y, sample_weight), self.formulas, deadline)
        blank, totals = data.blank, np.bincount(data.labels, data.weights, len(data.classes))
        options = ShapeOptions(
            limit=self.max_shapes or max(20, MAX_SHAPES // (len(data.classes) - 1)),
            max_conditions=self.max_conditions or len(data.features),
            dictionary=self.dictionary if isinstance(self.dictionary, str) else own_shapes(self.dictionary, data),
            linear=self.formulas == "auto" and self.loss == "logistic" and not self.nonnegative,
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.loss != "hinge" and not self.nonnegative
        return tags

    def _warn(self, learner: Learner) -> None:
        messages = []
        if learner.deadline.cut_short:
            messages.append(
                f"the search stopped at the time limit of {self.time_limit:g} s, with the best model so far."
            )
        if len(given := np.unique(self.model_.decide(learner.data.inputs))) == 1:
            messages.append(
                f"every training row gets {learner.data.classes_text(given)}: the shapes tell too little. "
                "If another class is rare, set class_weight or min_recall."
            )
        for message in messages:
            warnings.warn(message, VerishapeWarning, stacklevel=3)


def _class_costs(given: Any, blank: Model, totals: np.ndarray) -> np.ndarray:
    costs = 1 / np.where(totals > 0, totals, 1) if given == "balanced" else np.ones(len(totals))
    for label, weight in given.items() if isinstance(given, Mapping) else ():
        if not (isinstance(weight, Real) and 0 < float(weight) < np.inf):
            raise InputError(f"the weight of the class {label!r} must be a positive number, not {weight!r}.")
        costs[blank.class_index(label)] = weight
    return costs


def _recall(given: Any, blank: Model, totals: np.ndarray) -> Recall | None:
    if given is None:
        return None
    rarest = min(np.flatnonzero(totals)[::-1], key=totals.__getitem__)
    shares = given if isinstance(given, Mapping) else {blank.classes[rarest]: given}
    if len(shares) != 1:
        raise InputError("min_recall names one class: what it gains, the others lose.")
    ((label, share),) = shares.items()
    if not (isinstance(share, Real) and 0 < float(share) <= 1):
        raise InputError(f"min_recall is a share above 0 and at most 1, such as 0.95, not {share!r}.")
    if not totals[blank.class_index(label)]:
        raise InputError(f"min_recall names {label!r}, which no row with a weight has.")
    return Recall(blank.class_index(label), float(share))
