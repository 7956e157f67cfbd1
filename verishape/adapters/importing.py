"""Recognising what users pass for a model."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from verishape.adapters.assembly import tested_model
from verishape.adapters.hints import Hints
from verishape.adapters.native import warned
from verishape.adapters.native_files import identify, import_file
from verishape.adapters.readers.catalogue import read
from verishape.adapters.readers.kinds import kind_of, unwrapped
from verishape.adapters.rows import rows_and_labels
from verishape.errors import InputError, RowsNeeded
from verishape.model import Label, Model, load_model
from verishape.model.imported import NOTE

GIVEN_FLOAT32 = (
    "the rows hold float32, in which the pipeline's steps may then compute and decide otherwise. All verdicts are "
    "about float64, so pass that wherever the model is served. import_model(pipeline, data=X) tests for a difference."
)


def as_model(anything: Any, data: Any = None) -> Model:
    """A model from itself, a fitted estimator of verishape's or another library's, or a file's path.

    `data` is looked at only if a native model leaves open what rows can settle.
    """
    if isinstance(anything, str | os.PathLike):
        try:
            return load_model(anything)
        except InputError:
            if not os.path.isfile(anything) or identify(anything)[0] is None:
                raise
    elif model := _own_model(unwrapped(anything)):
        return model
    try:
        model = import_model(anything)
    except RowsNeeded:
        if data is None:
            raise
        return import_model(anything, data=data)
    if "Pipeline" in model.notes[NOTE]["class"] and _holds_float32(data):
        model.notes[NOTE]["assumptions"].append(warned(GIVEN_FLOAT32))
    return model


def import_model(
    native: Any,
    *,
    data: Any = None,
    feature_names: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
    classes: Sequence[Label] | None = None,
    target: str | None = None,
    missing_value: float | None = None,
    rounds: int | None = None,
) -> Model:
    """The `Model` of a fitted estimator or pipeline, or of an XGBoost, LightGBM or CatBoost file, tested against it.

    `data` is rows as the native model takes them: a data frame, an array, an `(X, y)` pair or a table's path. They
    settle which columns hold categories where the model does not record that, and the import is tested on them too.

    The other arguments say what the native model does not record, and may not contradict what it does: `categories`
    names a feature's codes 0, 1, ... in order, `classes` the classes, and `target` the label column. For an XGBoost
    Booster or file, `missing_value` is the number that is passed as `missing=`, and `rounds` how many rounds predict.
    """
    hints = Hints(feature_names, categories, classes, target, missing_value, rounds, *rows_and_labels(data, target))
    if isinstance(native, str | os.PathLike):
        return import_file(native, hints)
    hints.check_booster_arguments(is_xgboost_booster=kind_of(native) == ("xgboost", "Booster"))
    return tested_model(read(native, hints), hints)


def _holds_float32(data: Any) -> bool:
    rows = data[0] if isinstance(data, tuple) and data else data
    return any(str(dtype).lower() == "float32" for dtype in getattr(rows, "dtypes", [getattr(rows, "dtype", None)]))


def _own_model(estimator: Any) -> Model | None:
    """The `Model` that makes this object's predictions, if it is one or a fitted estimator of verishape's."""
    lineage = type(estimator).__mro__
    ours = next((base for base in lineage if base.__module__.partition(".")[0] == "verishape"), None)
    model = getattr(estimator, "model_", estimator)
    if ours is None or not isinstance(model, Model):
        return None
    for base in lineage[: lineage.index(ours)]:
        replaced = [name for name in vars(base) if hasattr(ours, name) and _may_change_predictions(name)]
        if replaced:
            raise InputError(
                f"a {type(estimator).__name__} has its own {replaced[0]}, and no proof would speak of that. To verify "
                f"the {ours.__name__} that it extends, pass its model_."
            )
    return model


def _may_change_predictions(attribute: str) -> bool:
    about_fitting = (
        "fit",
        "score",
        "plot",
        "explain",
        "get_params",
        "set_params",
        "_parameter_constraints",
        "_abc_impl",
    )
    is_plumbing = attribute.startswith(("__", "_sklearn_")) or attribute.endswith("_request")
    return attribute not in about_fitting and not is_plumbing
