"""What an object is, by its exact class: a subclass, or an object with methods of its own, may predict in any way."""

from typing import Any

from verishape.errors import InputError

Kind = tuple[str, str]  # a library, and one of its classes
PREDICTING = ("predict", "predict_proba", "decision_function", "transform")


def kind_of(estimator: Any) -> Kind:
    name = type(estimator).__name__
    if patched := [method for method in PREDICTING if method in getattr(estimator, "__dict__", ())]:
        raise InputError(f"this {name} has been given a {patched[0]} of its own, and no proof would speak of that.")
    return type(estimator).__module__.partition(".")[0], name


def unwrapped(estimator: Any) -> Any:
    """The object that does the work of a search, a frozen estimator or a pipeline of one step."""
    library, name = kind_of(estimator)
    if library == "sklearn" and name.endswith("SearchCV"):
        require_fitted(estimator)
        if not hasattr(estimator, "best_estimator_"):
            raise InputError(f"this {name} has refit=False, so it holds no model. Fit one with its best parameters.")
        return unwrapped(estimator.best_estimator_)
    if (library, name) == ("sklearn", "FrozenEstimator"):
        return unwrapped(estimator.estimator)
    if (library, name) == ("sklearn", "Pipeline") and len(steps := working_steps(estimator)) == 1:
        return unwrapped(steps[0])
    return estimator


def working_steps(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if not is_passthrough(step)]


def is_passthrough(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def require_fitted(estimator: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        if hasattr(estimator, "is_fitted"):  # CatBoost's way
            is_fitted = estimator.is_fitted()
        else:
            is_fitted = not hasattr(estimator, "fit") or check_is_fitted(estimator) is None
    except NotFittedError:
        is_fitted = False
    if not is_fitted:
        raise InputError(f"this {type(estimator).__name__} is not fitted yet. Call its fit method first.")
