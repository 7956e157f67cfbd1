"""scikit-learn's linear models and support vector machines."""

import warnings
from typing import Any

import numpy as np
from msgspec.structs import replace

from verishape.adapters.columns import plain_columns
from verishape.adapters.hints import Hints
from verishape.adapters.native import (
    LOGISTIC,
    Gaussians,
    Header,
    Native,
    Score,
    WeightedSum,
    classes_of,
    several_outputs,
)
from verishape.adapters.readers import sklearn_private
from verishape.errors import InputError, VerishapeWarning
from verishape.model import Calibration
from verishape.model.imported import logistic_rounding

LINEAR_MODELS = (
    "LogisticRegression LogisticRegressionCV LinearSVC SGDClassifier Perceptron PassiveAggressiveClassifier "
    "RidgeClassifier RidgeClassifierCV LinearDiscriminantAnalysis LinearRegression Ridge RidgeCV Lasso LassoCV "
    "ElasticNet ElasticNetCV Lars LarsCV LassoLars LassoLarsCV LassoLarsIC OrthogonalMatchingPursuit "
    "OrthogonalMatchingPursuitCV BayesianRidge ARDRegression HuberRegressor QuantileRegressor TheilSenRegressor "
    "SGDRegressor PassiveAggressiveRegressor LinearSVR"
)
MODIFIED_HUBER = Calibration(1.0, 0.0, ((-1.0, 0.0), (1.0, 1.0)), 2.0**-52)
FEW_FEATURES = 5
ANY_ORDER = (
    "the order in which the library adds its terms can vary with a row's place in the table, so claims about pairs of "
    "inputs hold up to the last digits of its scores. Inputs so large that a term overflows are not covered."
)


def read_linear(model: Any, hints: Hints) -> Native:
    """Any model that predicts from `X @ coef_.T + intercept_`."""
    classes, header = classes_of(model), Header.of(model)
    weights = np.atleast_2d(_dense(model.coef_))
    if len(weights) != (len(classes) if len(classes) > 2 else 1):
        raise several_outputs(type(model).__name__)
    intercepts = np.broadcast_to(np.ravel(model.intercept_), len(weights)).astype(float).tolist()
    calibration, in_float32 = _calibration(model, len(classes)), model.coef_.dtype == np.float32
    if calibration and in_float32:
        calibration = replace(calibration, rounding=logistic_rounding(in_float32=True))
    return Native(
        header=header,
        columns=plain_columns(header.count),
        classes=classes,
        scores=[
            Score(intercept, linear=WeightedSum(own, np.abs(own), header.count, in_float32))
            for intercept, own in zip(intercepts, weights, strict=True)
        ],
        calibration=calibration,
        in_float32=in_float32,
        assumptions=[ANY_ORDER],
        score=model.decision_function if classes else model.predict,
        predict=model.predict,
        predict_proba=model.predict_proba if calibration else None,
    )


def _calibration(model: Any, classes: int) -> Calibration | None:
    if not hasattr(model, "predict_proba"):
        return None
    scheme = getattr(model, "multi_class", None)  # a setting of older versions
    if classes > 2:
        is_one_against_rest = hasattr(model, "loss") or scheme == "ovr" or model.solver == "liblinear"
        return None if is_one_against_rest else LOGISTIC
    if getattr(model, "loss", None) == "modified_huber":
        return MODIFIED_HUBER
    return Calibration(2.0, 0.0) if scheme == "multinomial" else LOGISTIC


def read_svm(svm: Any, hints: Hints) -> Native:
    """An SVC or SVR with the linear or the Gaussian kernel."""
    name, classes, header = type(svm).__name__, classes_of(svm), Header.of(svm)
    if svm.kernel not in ("rbf", "linear"):
        raise InputError(f"an {name} with kernel={svm.kernel!r} cannot be imported: only 'rbf' and 'linear' can.")
    if len(classes) > 2:
        raise InputError(
            f"an {name} of {len(classes)} classes lets each pair of them vote, which cannot be imported. A LinearSVC "
            "can, or a model of two classes for each class."
        )
    centers, weights, intercept = _dense(svm.support_vectors_), _dense(svm.dual_coef_)[0], float(svm.intercept_[0])
    if svm.kernel == "linear":
        terms = WeightedSum(weights @ centers, np.abs(weights) @ np.abs(centers), header.count + len(weights))
        score = Score(intercept, linear=terms)
    else:
        score = Score(intercept, gaussians=Gaussians(sklearn_private.svm_gamma(svm), centers, weights))
    if svm.kernel == "rbf" and header.count > FEW_FEATURES:
        message = f"this {name} has {header.count} features. Beyond {FEW_FEATURES}, wide regions often end unknown."
        warnings.warn(message, VerishapeWarning, stacklevel=2)
    return Native(
        header=header,
        columns=plain_columns(header.count),
        classes=classes,
        scores=[score],
        strict=False,
        assumptions=[ANY_ORDER] if score.linear else [],
        score=svm.decision_function if classes else svm.predict,
        predict=svm.predict,
    )


def _dense(matrix: Any) -> np.ndarray:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float)
