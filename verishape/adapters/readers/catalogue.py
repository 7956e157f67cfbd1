"""Which classes can be imported, by which reader, and what to tell users of the others."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from verishape.adapters.hints import Hints
from verishape.adapters.native import Native, Read, Score
from verishape.adapters.readers.catboost import read_catboost
from verishape.adapters.readers.ebm import read_ebm
from verishape.adapters.readers.kinds import Kind, kind_of, require_fitted, unwrapped
from verishape.adapters.readers.lightgbm import read_lightgbm
from verishape.adapters.readers.sklearn_boosters import read_gradient_boosting, read_hist_gradient_boosting
from verishape.adapters.readers.sklearn_forests import read_forest
from verishape.adapters.readers.sklearn_linear import LINEAR_MODELS, read_linear, read_svm
from verishape.adapters.readers.sklearn_pipelines import read_pipeline
from verishape.adapters.readers.sklearn_wrappers import read_calibrated, read_threshold
from verishape.adapters.readers.xgboost import read_xgboost
from verishape.errors import InputError


def _named(library: str, names: str, reader: Any) -> dict[Kind, Any]:
    """An entry for each name. A `*` stands for both Classifier and Regressor."""
    both = (name.replace("*", ending) for name in names.split() for ending in ("Classifier", "Regressor"))
    return {(library, name): reader for name in both}


READERS: dict[Kind, Read] = {
    **_named("sklearn", "DecisionTree* ExtraTree* RandomForest* ExtraTrees*", read_forest),
    **_named("sklearn", "GradientBoosting*", read_gradient_boosting),
    **_named("sklearn", "HistGradientBoosting*", read_hist_gradient_boosting),
    **_named("sklearn", LINEAR_MODELS, read_linear),
    **_named("sklearn", "SVC NuSVC SVR NuSVR", read_svm),
    **_named("xgboost", "XGB* XGBRF* Booster", read_xgboost),
    **_named("lightgbm", "LGBM* Booster", read_lightgbm),
    **_named("catboost", "CatBoost* CatBoost", read_catboost),
    **_named("interpret", "ExplainableBoosting*", read_ebm),
}
WRAPPERS: dict[Kind, Callable[[Any, Hints, Read], Native]] = {
    **_named("sklearn", "Pipeline", read_pipeline),
    **_named("sklearn", "FixedThresholdClassifier TunedThresholdClassifierCV", read_threshold),
    **_named("sklearn", "CalibratedClassifierCV", read_calibrated),
}
NEURAL_LIBRARIES = ("torch", "keras", "tensorflow", "tf_keras", "skorch", "scikeras", "flax", "pytorch_tabnet")
WHAT_CAN = (
    "Trees, forests, boosters, linear models and SVMs of scikit-learn, XGBoost, LightGBM, CatBoost and InterpretML can."
)
TEST_INSTEAD = (
    "To hold this one against a spec, train one of those on the same columns and call "
    "run_tests(that_model, spec, predict=this_model): that tests it, and proves nothing."
)


def read(estimator: Any, hints: Hints) -> Native:
    """What a fitted estimator computes, through any wrappers around it."""
    estimator = unwrapped(estimator)
    kind = kind_of(estimator)
    if kind not in READERS and kind not in WRAPPERS:
        raise _refusal(estimator, kind)
    if kind[1] not in ("Pipeline", "FixedThresholdClassifier"):  # these work with parts that were fitted elsewhere
        require_fitted(estimator)
    native = WRAPPERS[kind](estimator, hints, read) if kind in WRAPPERS else READERS[kind](estimator, hints)
    return of_kind(native, kind)


def of_kind(native: Native, kind: Kind) -> Native:
    """What a reader gave, with its kind noted, and with one score if it has two classes."""
    return replace(_with_one_score(native) if len(native.scores) == 2 else native, kinds=[*native.kinds, kind])


def origin_of(native: Native) -> dict[str, Any]:
    """The library, its version and the class, for the model's notes."""
    (library, name), *wrappers = native.kinds
    name += "".join(f" in a {wrapper}" for _, wrapper in wrappers)
    name += f" of sklearn {sys.modules['sklearn'].__version__}" if wrappers and library != "sklearn" else ""
    return {"library": library, "version": sys.modules[library].__version__, "class": name}


def _with_one_score(native: Native) -> Native:
    """A booster that was trained with a score for each of two classes has their difference for its score."""
    first, second = native.scores
    trees = [*second.trees, *(replace(tree, weights=-tree.weights) for tree in first.trees)]
    intercept = second.intercept - first.intercept
    size = abs(intercept) + sum(float(np.abs(tree.leaf_weights).max()) for tree in trees)
    return replace(
        native,
        scores=[Score(intercept, trees)],
        rounding=2 * native.rounding + size * 2.0**-51,
        score=lambda rows: np.diff(np.asarray(native.score(rows), float))[:, 0],
    )


def _refusal(estimator: Any, kind: Kind) -> InputError:
    library, name = kind
    lineage = [(base.__module__.partition(".")[0], base.__name__) for base in type(estimator).__mro__]
    if library == "verishape":
        if name != "Model":
            require_fitted(estimator)
        return InputError(
            f"a {name} is no other library's model, and needs no import. It takes raw columns as they are, and "
            "with_cutoff on its model sets a threshold. Or are the arguments in the wrong order?"
        )
    if library.startswith("onnx"):
        return InputError(f"a {name} is ONNX, which cannot be imported. Import the model that it was converted from.")
    if name.startswith("MLP") or any(base in NEURAL_LIBRARIES for base, _ in lineage):
        return InputError(f"a {name} is a neural network, which cannot be imported. {WHAT_CAN} {TEST_INSTEAD}")
    if parent := next((base[1] for base in lineage if base in READERS or base in WRAPPERS), None):
        return InputError(
            f"a {name} cannot be imported, as a subclass may predict in any way. If it predicts as a {parent} does, "
            f"import a copy whose __class__ is set to {parent}."
        )
    if name in ("PoissonRegressor", "GammaRegressor", "TweedieRegressor"):
        return InputError(f"a {name} cannot be imported, as it predicts a function of its sum. A Ridge regressor can.")
    if name in ("RFE", "RFECV"):
        return InputError(f"an {name} can be imported as a step: import make_pipeline(rfe, rfe.estimator_).")
    if name == "TransformedTargetRegressor":
        return InputError(
            f"a {name} cannot be imported, as it predicts a function of its model's score. Import its regressor_, and "
            "write the spec in the units of the transformed target."
        )
    return InputError(f"a {name} cannot be imported. {WHAT_CAN} {TEST_INSTEAD}")
