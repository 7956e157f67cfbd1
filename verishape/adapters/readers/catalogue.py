"""Which classes can be imported, and by which reader."""

import sys
from collections.abc import Callable
from typing import Any

from verishape.adapters.hints import Hints
from verishape.adapters.native import Native
from verishape.adapters.readers.ebm import read_ebm
from verishape.adapters.readers.lightgbm import read_lightgbm
from verishape.adapters.readers.sklearn_svm import SCALERS, read_svc
from verishape.adapters.readers.sklearn_trees import read_forest, read_gradient_boosting, read_hist_gradient_boosting
from verishape.adapters.readers.xgboost import read_xgboost
from verishape.errors import InputError

Kind = tuple[str, str]  # a library, and one of its classes
PREDICTING = ("predict", "predict_proba", "decision_function", "transform")

# By exact class, as a subclass may predict in any way.
READERS: dict[Kind, Callable[[Any, Hints], Native]] = {
    ("sklearn", "DecisionTreeClassifier"): read_forest,
    ("sklearn", "ExtraTreeClassifier"): read_forest,
    ("sklearn", "RandomForestClassifier"): read_forest,
    ("sklearn", "ExtraTreesClassifier"): read_forest,
    ("sklearn", "GradientBoostingClassifier"): read_gradient_boosting,
    ("sklearn", "HistGradientBoostingClassifier"): read_hist_gradient_boosting,
    ("sklearn", "SVC"): read_svc,
    ("sklearn", "NuSVC"): read_svc,
    ("xgboost", "XGBClassifier"): read_xgboost,
    ("xgboost", "XGBRFClassifier"): read_xgboost,
    ("xgboost", "Booster"): read_xgboost,
    ("lightgbm", "LGBMClassifier"): read_lightgbm,
    ("lightgbm", "Booster"): read_lightgbm,
    ("interpret", "ExplainableBoostingClassifier"): read_ebm,
}


def kind_of(estimator: Any) -> Kind:
    """The library and the class of an object, which must not have been given methods of its own."""
    name = type(estimator).__name__
    if patched := [method for method in PREDICTING if method in getattr(estimator, "__dict__", ())]:
        raise InputError(f"this {name} has been given a {patched[0]} of its own, and no proof would speak of that.")
    return type(estimator).__module__.partition(".")[0], name


def origin_of(kind: Kind) -> dict[str, Any]:
    library, name = kind
    return {"library": library, "version": sys.modules[library].__version__, "class": name}


def importable_kind(native: Any) -> Kind:
    parts = [step for _, step in native.steps] if kind_of(native) == ("sklearn", "Pipeline") else [native]
    *leading, kind = map(kind_of, parts)
    if kind[0] == "verishape" or kind in READERS or kind[1].endswith("SearchCV"):
        require_fitted(parts[-1])
    if leading and (READERS.get(kind) is not read_svc or leading not in [[("sklearn", name)] for name in SCALERS]):
        raise InputError(
            f"a Pipeline of {', '.join(type(part).__name__ for part in parts)} cannot be imported: only a scaler "
            "before an SVC can."
        )
    if kind[0] == "verishape":
        raise InputError(f"a {kind[1]} is no other library's model. Are the arguments in the right order?")
    if kind not in READERS:
        known = ", ".join(dict.fromkeys(name for _, name in READERS))
        raise InputError(f"a {kind[1]} cannot be imported. These binary classifiers can, but no subclass: {known}.")
    return kind


def require_fitted(estimator: Any) -> None:
    if hasattr(estimator, "fit"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise InputError(f"this {type(estimator).__name__} is not fitted yet. Call its fit method first.") from None
