"""scikit-learn's Gaussian support vector classifiers, alone or behind a scaler."""

import warnings
from typing import Any

import numpy as np

from verishape.adapters.columns import plain_columns
from verishape.adapters.hints import Hints
from verishape.adapters.native import Header, Native, Score, classes_of
from verishape.adapters.readers import sklearn_private
from verishape.errors import InputError, VerishapeWarning
from verishape.model import Kernels
from verishape.numeric.doubles import EPSILON, LIBM_ERROR

SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
FEW_FEATURES = 5


def read_svc(estimator: Any, hints: Hints) -> Native:
    """An SVC, or a pipeline of one scaler and an SVC. The scaling is folded into the kernels."""
    *scalers, svc = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    classes, count = classes_of(svc), svc.n_features_in_
    if svc.kernel != "rbf":
        raise InputError(f"an SVC with kernel={svc.kernel!r} cannot be imported: only the Gaussian 'rbf' can.")
    if not isinstance(svc.support_vectors_, np.ndarray):
        raise InputError("an SVC that was fitted on a sparse matrix cannot be imported. Fit it on a dense array.")
    if count > FEW_FEATURES:
        message = f"this SVC has {count} features. Beyond {FEW_FEATURES}, proofs over wide regions often end unknown."
        warnings.warn(message, VerishapeWarning, stacklevel=2)
    origin, unit = (np.broadcast_to(part, count).astype(float) for part in (_scaling(*scalers) if scalers else (0, 1)))
    names, gamma = hints.names(Header.of(estimator)), sklearn_private.svm_gamma(svc)
    weights, intercept = svc.dual_coef_[0], float(svc.intercept_[0])
    centers = origin + unit * svc.support_vectors_
    kernels = Kernels(
        "gaussian",
        tuple(names),
        tuple((gamma / unit**2).tolist()),
        tuple(map(tuple, centers.tolist())),
        tuple(weights.tolist()),
    )
    # Scaling an input and unscaling a centre shift each by a few roundings of `reach` kernel widths, and a kernel's
    # slope is below 1 per width. Errors in proportion to the exponent q do little, as q * exp(-q) is below 1 too.
    reach = np.sqrt(gamma) * np.linalg.norm(np.abs(svc.support_vectors_).max(axis=0) + np.abs(origin / unit))
    relative = LIBM_ERROR + EPSILON * (16 * reach + 4 * count + len(weights) + 32)
    return Native(
        header=Header.of(estimator),
        columns=plain_columns(count),
        classes=classes,
        scores=[Score(intercept, kernels=kernels)],
        strict=False,
        rounding=float(relative * (np.abs(weights).sum() + abs(intercept))),
        score=estimator.decision_function,
        predict=estimator.predict,
    )


def _scaling(scaler: Any) -> tuple[Any, Any]:
    """The origin and unit with which the scaler computes (x - origin) / unit."""
    if getattr(scaler, "clip", False):
        raise InputError(f"a {type(scaler).__name__} with clip=True cannot be imported, as it is not linear.")
    match type(scaler).__name__:
        case "StandardScaler":
            return scaler.mean_ if scaler.with_mean else 0, scaler.scale_ if scaler.with_std else 1
        case "RobustScaler":
            return scaler.center_ if scaler.with_centering else 0, scaler.scale_ if scaler.with_scaling else 1
        case "MinMaxScaler":
            return -scaler.min_.astype(float) / scaler.scale_, 1 / scaler.scale_.astype(float)
        case _:
            return 0, scaler.scale_
