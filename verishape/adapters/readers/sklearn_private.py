"""The few things that scikit-learn holds only in private attributes. No other module reads one.

If a release changes one of them, the import is refused: here, or by the self-test.
"""

from operator import attrgetter
from typing import Any

import numpy as np

from verishape.errors import InputError


def histogram_trees(booster: Any) -> list[list[Any]]:
    """The trees of a histogram booster by round and class, each with its `nodes` and `raw_left_cat_bitsets`."""
    return _private(booster, "_predictors")


def histogram_intercepts(booster: Any) -> list[float]:
    return np.ravel(_private(booster, "_baseline_prediction")).tolist()


def histogram_categories(booster: Any) -> list[np.ndarray]:
    """The values that a histogram booster knows of each categorical column."""
    return _private(booster, "_preprocessor.named_transformers_")["encoder"].categories_


def fill_values(imputer: Any) -> np.ndarray:
    """A SimpleImputer's statistics as it fills them in: in the type that it was fitted on, such as float32."""
    dtype = np.dtype(_private(imputer, "_fill_dtype"))
    return imputer.statistics_.astype(dtype) if dtype.kind == "f" else imputer.statistics_


def power_scaler(transformer: Any) -> Any:
    """The StandardScaler with which a PowerTransformer ends."""
    return _private(transformer, "_scaler")


def tuned_positive_label(tuned: Any) -> Any:
    """The class that a TunedThresholdClassifierCV gives from its threshold on, as its scorer names it, or None."""
    return _private(tuned, "_curve_scorer._get_pos_label")()


def svm_gamma(svm: Any) -> float:
    """The kernel's gamma, which "scale" takes from the training rows."""
    return float(_private(svm, "_gamma"))


def _private(estimator: Any, path: str) -> Any:
    try:
        return attrgetter(path)(estimator)
    except AttributeError:
        name = type(estimator).__name__
        raise InputError(f"a {name} of this version of scikit-learn cannot be imported: it has no {path}.") from None
