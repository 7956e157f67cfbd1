"""Recognising a native model or its file, and making a tested `Model` of it."""

import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import msgspec
import numpy as np

from verishape.adapters.from_ebm import read_ebm
from verishape.adapters.from_lightgbm import read_lightgbm, read_lightgbm_file
from verishape.adapters.from_sklearn import read_forest, read_gradient_boosting, read_hist_gradient_boosting
from verishape.adapters.from_svc import SCALERS, read_svc
from verishape.adapters.from_xgboost import read_xgboost, read_xgboost_file
from verishape.adapters.native import Hints, Native
from verishape.adapters.self_test import self_test, takes_missing
from verishape.adapters.trees import boxes_of
from verishape.errors import InputError, VerishapeWarning, missing_extra
from verishape.files import PathLike, read_bytes
from verishape.model import Expert, Feature, Label, Model, category_text, load_model
from verishape.model.model import MAX_FILE_SIZE

NOTE = "imported"
MAX_CODES = 100_000
# By exact class, as a subclass may predict in any way.
READERS: dict[tuple[str, str], Callable[[Any, Hints], Native]] = {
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
FILE_READERS = {"xgboost": read_xgboost_file, "lightgbm": read_lightgbm_file}
FILE_STARTS = {"xgboost": rb'\s*\{(\s*"|L\0{7}\x07)learner', "lightgbm": rb"(\xef\xbb\xbf)?tree\r?\n"}
PICKLE_START = rb"\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]|\x1f\x8b"  # plain, or compressed as joblib does


def as_model(anything: Any) -> Model:
    """A model from itself, a fitted estimator of verishape's or another library's, or a file's path."""
    if isinstance(anything, str | os.PathLike):
        try:
            return load_model(anything)
        except InputError:
            if not os.path.isfile(anything) or _file_library(anything, _content(anything)) is None:
                raise
        return import_model(anything)
    inner = _unwrapped(anything)
    frozen = getattr(inner, "model_", inner) if _kind(inner)[0] == "verishape" else getattr(inner, "model_", None)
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
    hints = Hints(feature_names=feature_names, categories=categories, missing_value=missing_value, rounds=rounds)
    if not isinstance(native, str | os.PathLike):
        native = _unwrapped(native)
        kind, read = _reader(native)
        _check_hints(hints, kind)
        return _tested_model(read(native, hints), kind, hints, classes, target)
    content = _content(native)
    if (library := _file_library(native, content)) is None:
        raise InputError(f"{native}: this is not an XGBoost file (.json or .ubj) or a LightGBM text file.")
    if not find_spec(library):
        raise missing_extra(library, f"Importing {native}")
    _check_hints(hints, (library, "Booster"))
    try:
        return _tested_model(FILE_READERS[library](content, hints), (library, "Booster"), hints, classes, target)
    except InputError as error:
        raise InputError(f"{native}: {error}") from None
    except Exception as error:  # a damaged file surfaces as almost any error
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{native}: this {library} file is damaged ({type(error).__name__}: {reason}).") from error


def _content(path: PathLike) -> bytes:
    return read_bytes(path, limit=MAX_FILE_SIZE, what="model file")


def _file_library(path: PathLike, content: bytes) -> str | None:
    if re.match(PICKLE_START, content):
        raise InputError(
            f"{path}: this is a pickle or a compressed file. verishape opens neither, as a pickle can run any code. "
            "If you trust it, load it in Python and call verishape.import_model(model).save('model.json')."
        )
    return next((library for library, start in FILE_STARTS.items() if re.match(start, content)), None)


def _kind(estimator: Any) -> tuple[str, str]:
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


def _reader(native: Any) -> tuple[tuple[str, str], Callable[[Any, Hints], Native]]:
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
        raise InputError(f"a {kind[1]} is verishape's own and needs no import.")
    if kind not in READERS:
        known = ", ".join(dict.fromkeys(name for _, name in READERS))
        raise InputError(f"a {kind[1]} cannot be imported. These binary classifiers can, but no subclass: {known}.")
    return kind, READERS[kind]


def _require_fitted(estimator: Any) -> None:
    if hasattr(estimator, "fit"):
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.validation import check_is_fitted

        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise InputError(f"this {type(estimator).__name__} is not fitted yet. Call its fit method first.") from None


def _check_hints(hints: Hints, kind: tuple[str, str]) -> None:
    if kind != ("xgboost", "Booster") and (hints.missing_value is not None or hints.rounds is not None):
        raise InputError("only an XGBoost Booster or file takes a missing value or rounds: others record their own.")


def _tested_model(
    native: Native, kind: tuple[str, str], hints: Hints, classes: Sequence[Label] | None, target: str | None
) -> Model:
    features = _features(native, hints)
    model = Model(
        features=features,
        target=target,
        classes=_labels(native.classes if classes is None else classes),
        strict=native.strict,
        rounding=native.rounding,
        experts=(Expert(native.intercept, boxes_of(native.trees, features), native.kernels),),
        calibration=native.calibration,
    )
    library, name = kind
    note = {"library": library, "version": sys.modules[library].__version__, "class": name}
    return msgspec.structs.replace(model, notes={NOTE: note | {"tested_inputs": self_test(model, native)}})


def _labels(classes: Sequence[Any]) -> tuple[Label, ...]:
    labels = tuple(label.item() if isinstance(label, np.generic) else label for label in classes)
    if isinstance(classes, str) or not all(isinstance(label, Label) for label in labels):
        raise InputError(f"the classes must be two texts, numbers or Booleans, not {classes!r}.")
    return labels


def _features(native: Native, hints: Hints) -> tuple[Feature, ...]:
    given, required = hints.categories_by_column(native.names), not takes_missing(native)
    features = []
    for column, name in enumerate(native.names):
        stored, named = (_texts(lists.get(column)) for lists in (native.categories, given))
        count = native.coded.get(column, 0)
        if stored is not None and named not in (None, stored):
            raise InputError(f"the model names the categories of {name!r} itself: {list(stored)}.")
        if count > MAX_CODES:
            raise InputError(f"the codes of a category may reach {MAX_CODES:,}, and those of {name!r} reach {count:,}.")
        if count and named is None:
            named = _texts(range(count))
            warnings.warn(
                f"the model knows the categories of {name!r} only by their codes, so proofs cover the codes 0 to "
                f"{count - 1}. Name them all with --categories, or with categories= in import_model.",
                VerishapeWarning,
                stacklevel=4,
            )
        features.append(Feature(name, stored or named, required))
    return tuple(features)


def _texts(values: Sequence[Any] | None) -> tuple[str, ...] | None:
    return None if values is None else tuple(str(category_text(value)) for value in values)
