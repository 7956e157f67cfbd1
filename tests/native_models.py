"""Small fitted models of every kind that can be imported, and inputs on which an import could go wrong."""

import warnings
from functools import cache

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn import ensemble, preprocessing, svm, tree
from sklearn.pipeline import make_pipeline

KEEPS_CATEGORIES = tuple(map(int, xgb.__version__.split(".")[:2])) >= (3, 1)
needs_xgboost_3_1 = pytest.mark.skipif(not KEEPS_CATEGORIES, reason="XGBoost does this from version 3.1 on")


def table(*, gaps=True, categories=False, rows=400):
    """A frame with a smooth feature, a count, one that is often zero and a flag; and noisy labels."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "heat": random.normal(size=rows),
            "count": random.integers(-3, 6, rows).astype(float),
            "often zero": random.normal(size=rows).round(1) * (random.random(rows) < 0.6),
            "flag": random.integers(0, 2, rows).astype(float),
        }
    )
    signal = X["heat"] + 0.3 * X["count"] * X["flag"] + 1.5 * (X["often zero"] == 0) - 1
    if categories:
        X.insert(1, "colour", pd.Categorical(random.choice(list("pqrst"), rows), list("tsrqp")))
        X.insert(3, "site", pd.Categorical(random.choice([30, 7, 12], rows)))
        signal += 2 * X["colour"].isin(["q", "s"]) - 2 * (X["site"] == 12)
    for name in X.columns.intersection(["heat", "often zero", "colour"]) if gaps else ():
        holes = random.random(rows) < 0.12
        X.loc[holes, name], signal[holes] = np.nan, signal[holes] + 1
    return X, (signal + random.normal(size=rows) > 0).astype(int).to_numpy()


def small_xgboost(**settings):
    return xgb.XGBClassifier(**{"n_estimators": 8, "max_depth": 3, "n_jobs": 1} | settings)


def small_lightgbm(**settings):
    usual = {"n_estimators": 8, "num_leaves": 7, "learning_rate": 0.4, "min_data_per_group": 5, "n_jobs": 1}
    return lgb.LGBMClassifier(**usual | settings, verbose=-1)


def small_forest(kind=ensemble.RandomForestClassifier, **settings):
    return kind(**{"n_estimators": 6, "random_state": 0} | settings)


def small_catboost(kind=CatBoostClassifier, **settings):
    usual = {"iterations": 6, "depth": 3, "learning_rate": 0.5}
    return kind(**usual | settings, verbose=0, thread_count=1, allow_writing_files=False)


def small_ebm():
    return ExplainableBoostingClassifier(
        interactions=[(0, 1), (2, 3), (1, 2, 3)], max_bins=24, max_interaction_bins=6, outer_bags=1, max_rounds=30,
        smoothing_rounds=0, interaction_smoothing_rounds=0, learning_rate=0.2, n_jobs=1,
    )  # fmt: skip


FULL, MIXED = {"gaps": False}, {"categories": True}
CASES = {
    "tree": (tree.DecisionTreeClassifier(max_depth=5, random_state=0), {}),
    "tree, no gaps seen": (tree.DecisionTreeClassifier(random_state=0), FULL),
    "tree, monotone": (tree.DecisionTreeClassifier(max_depth=4, monotonic_cst=[1, 0, 0, 0], random_state=0), FULL),
    "forest": (small_forest(), {}),
    "forest, weighted": (small_forest(min_samples_leaf=3, class_weight="balanced_subsample"), {}),
    "extra trees": (small_forest(ensemble.ExtraTreesClassifier, max_depth=5), {}),
    "boosting": (small_forest(ensemble.GradientBoostingClassifier, learning_rate=0.3), FULL),
    "boosting, exponential": (small_forest(ensemble.GradientBoostingClassifier, loss="exponential", init="zero"), FULL),
    "histogram": (ensemble.HistGradientBoostingClassifier(max_iter=8, learning_rate=0.4), {}),
    "histogram, categories": (ensemble.HistGradientBoostingClassifier(max_iter=8, learning_rate=0.4), MIXED),
    "xgboost": (small_xgboost(), {}),
    "xgboost, exact and pruned": (small_xgboost(tree_method="exact", gamma=4, max_depth=5), {}),
    "xgboost, missing=0": (small_xgboost(missing=0), {}),
    "xgboost, missing=0.1": (small_xgboost(missing=0.1), FULL),
    "xgboost, categories": (small_xgboost(enable_categorical=True), MIXED),
    "xgboost, dart": (small_xgboost(booster="dart", rate_drop=0.3), {}),
    "xgboost, hinge": (small_xgboost(objective="binary:hinge"), {}),
    "xgboost, forest": (xgb.XGBRFClassifier(n_estimators=5, max_depth=3, n_jobs=1), {}),
    "lightgbm": (small_lightgbm(), {}),
    "lightgbm, no gaps seen": (small_lightgbm(), FULL),
    "lightgbm, zero_as_missing": (small_lightgbm(zero_as_missing=True), {}),
    "lightgbm, categories": (small_lightgbm(), MIXED),
    "lightgbm, forest": (small_lightgbm(boosting_type="rf", subsample=0.7, subsample_freq=1), {}),
    "lightgbm, dart": (small_lightgbm(boosting_type="dart", drop_rate=0.5, sigmoid=0.7), {}),
    "lightgbm, cross_entropy": (small_lightgbm(objective="cross_entropy"), {}),
    "ebm": (small_ebm(), {}),
    "ebm, categories": (small_ebm(), MIXED),
    "svc": (svm.SVC(), FULL),
    "svc, standard": (make_pipeline(preprocessing.StandardScaler(), svm.SVC(C=10)), FULL),
    "svc, uncentred": (make_pipeline(preprocessing.StandardScaler(with_mean=False), svm.NuSVC()), FULL),
    "svc, min-max": (make_pipeline(preprocessing.MinMaxScaler((-2, 5)), svm.SVC()), FULL),
    "svc, max-abs": (make_pipeline(preprocessing.MaxAbsScaler(), svm.SVC()), FULL),
    "svc, robust": (make_pipeline(preprocessing.RobustScaler(), svm.SVC()), FULL),
}


@cache
def fitted(case):
    estimator, settings = CASES[case]
    X, y = table(**settings)
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(X, y), X


def native_score(native, X):
    name = type(native).__name__
    if name.startswith("XGB"):
        return native.predict(X, output_margin=True).astype(float)
    if name.startswith("LGBM"):
        return native.predict(X, raw_score=True)
    if name.startswith("CatBoost"):
        return native.predict(X, prediction_type="RawFormulaVal")
    if hasattr(native, "decision_function"):
        return native.decision_function(X)
    shares = [member.predict_proba(np.asarray(X)) for member in getattr(native, "estimators_", [])]
    first, second = (sum(shares) if shares else native.predict_proba(X)).T
    return second - first


def awkward_inputs(model, X, count, seed=0):
    """Rows of values at and beside the model's thresholds, as doubles and as float32, with zeros and gaps."""
    random, columns = np.random.default_rng(seed), {}
    for name, feature in zip(X.columns, model.features, strict=True):
        if feature.categories is not None:
            known = X[name].cat.categories
            columns[name] = pd.Categorical.from_codes(random.integers(-1, len(known), count), known)
            continue
        sides = {box.where[feature.name] for box in model.experts[0].boxes if feature.name in box.where}
        bounds = sorted({b for s in sides for b in (s.gt, s.ge, s.lt, s.le) if b is not None})
        values = random.choice([*bounds, *X[name].dropna()[:20], 0.0, 1e-35, -1e-35, 1e-50], count)
        values = np.where(random.random(count) < 0.3, values.astype(np.float32), values)
        values = np.nextafter(values, values + random.integers(-1, 2, count))
        values[random.random(count) < 0.1] = 0.0
        values[(random.random(count) < 0.1) & (not feature.required)] = np.nan
        columns[name] = values
    return pd.DataFrame(columns)
