"""Recognising what users pass for a model."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from verishape.adapters.assembly import tested_model
from verishape.adapters.from_ebm import read_ebm
from verishape.adapters.from_lightgbm import read_lightgbm
from verishape.adapters.from_sklearn import read_forest, read_gradient_boosting, read_hist_gradient_boosting
from verishape.adapters.from_svc import SCALERS, read_svc
from verishape.adapters.from_xgboost import read_xgboost
from verishape.adapters.native import Hints, Kind, Native
from verishape.adapters.native_files import identify, import_file
from verishape.errors import InputError
from verishape.model import Label, Model, load_model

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


def as_model(anything: Any) -> Model:
    """A model from itself, a fitted estimator of verishape's or another library's, or a file's path."""
    if isinstance(anything, str | os.PathLike):
        try:
            return load_model(anything)
        except InputError:
            if not os.path.isfile(anything) or identify(anything)[0] is None:
                raise
        return import_model(anything)
    inner = _unwrapped(anything)
    frozen = getattr(inner, "model_", inner)
    return frozen if isinstance(frozen, Model) else import_model(inner)


def import_model(
    native: Any,
    *,
    feature_names: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    classes: Sequence[Label] | None = None,
    target: str | None = None,
    missing_value: float | None = None,
    rounds: int | None = None,
) -> Model:
    """Convert a fitted binary classifier, or an XGBoost or LightGBM file, and test the result against it.

    The other arguments say what the native model does not record: `categories` names a feature's codes 0, 1, ...
    in order, `classes` its two classes, and `target` the label column. For an XGBoost Booster or file,
    `missing_value` is the number that is passed as `missing=`, and `rounds` how many boosting rounds predict.
    """
    hints = Hints(feature_names, categories, classes, target, missing_value, rounds)
    if isinstance(native, str | os.PathLike):
        return import_file(native, hints)
    native = _unwrapped(native)
    kind = _importable_kind(native)
    hints.check_for(kind)
    return tested_model(READERS[kind](native, hints), kind, hints)


def _kind(estimator: Any) -> Kind:
    return type(estimator).__module__.partition(".")[0], type(estimator).__name__


def _unwrapped(estimator: Any) -> Any:
    """The estimator that makes a search's predictions, or a pipeline without its empty steps."""
    library, name = _kind(estimator)
    if library == "sklearn" and name.endswith("SearchCV") and hasattr(estimator, "best_estimator_"):
        return _unwrapped(estimator.best_estimator_)
    if (library, name) == ("sklearn", "Pipeline"):
        steps = [(label, step) for label, step in estimator.steps if step not in (None, "passthrough")]
        return _unwrapped(steps[0][1]) if len(steps) == 1 else type(estimator)(steps)
    return estimator


def _importable_kind(native: Any) -> Kind:
    parts = [step for _, step in native.steps] if _kind(native) == ("sklearn", "Pipeline") else [native]
    *leading, kind = map(_kind, parts)
    if kind[0] == "verishape" or kind in READERS or kind[1].endswith("SearchCV"):
        _require_fitted(parts[-1])
    if leading and (READERS.get(kind) is not read_svc or leading not in [[("sklearn", name)] for name in SCALERS]):
        raise InputError(
            f"a Pipeline of {', '.join(type(part).__name__ for part in parts)} cannot be imported: only a scaler "
            "before an SVC can. Pass its last step, and write the spec about that step's own inputs."
        )
    if kind[0] == "verishape":
        raise InputError(f"a {kind[1]} is no other library's model. Are the arguments in the right order?")
    if kind not in READERS:
        known = ", ".join(dict.fromkeys(name for _, name in READERS))
        raise InputError(f"a {kind[1]} cannot be imported. These binary classifiers can, but no subclass: {known}.")
    return kind


def _require_fitted(estimator: Any) -> None:
    if hasattr(estimator, "fit"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise InputError(f"this {type(estimator).__name__} is not fitted yet. Call its fit method first.") from None
