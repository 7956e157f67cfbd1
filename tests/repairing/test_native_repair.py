"""Repairs that are written for XGBoost and LightGBM, judged by those libraries' own predictions on every input."""

import itertools

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

import verishape as vs

pytestmark = pytest.mark.filterwarnings("ignore::verishape.VerishapeWarning")
VALUES = {"debt": [*range(6), np.nan], "age": range(5), "sex": ["f", "m"], "job": ["a", "b", "c", None]}
DOMAIN = {
    "debt": {"min": 0, "max": 5, "integer": True, "missing": True},
    "age": {"min": 0, "max": 4, "integer": True},
    "job": {"missing": True},
}
EVERY_INPUT = pd.DataFrame(itertools.product(*VALUES.values()), columns=list(VALUES)).astype(
    {"sex": "category", "job": "category"}
)
SPEC = vs.Spec(
    [
        {"id": "debt", "kind": "monotone", "feature": "debt", "toward": 1, "on": "score"},
        {"id": "sex", "kind": "invariant", "features": ["sex"]},
        {"id": "young", "kind": "class", "where": 'age == 0 and debt >= 1 and not job == "b"', "predict": 1},
    ],
    domain=DOMAIN,
)


def table(classes=2):
    random = np.random.default_rng(0)
    X = EVERY_INPUT.sample(400, replace=True, random_state=0)
    risk = X["debt"].fillna(2) + X["age"] + 2 * (X["sex"] == "m") + (X["job"] == "a") + random.normal(0, 2, len(X))
    return X, np.digitize(risk, [6] if classes == 2 else [4, 7]) if classes else risk


def xgb(kind=xgboost.XGBClassifier, **settings):
    return kind(**{"n_estimators": 5, "max_depth": 4, "enable_categorical": True} | settings)


def lgb(kind=lightgbm.LGBMClassifier, **settings):
    small = {"n_estimators": 5, "num_leaves": 12, "min_child_samples": 5, "learning_rate": 0.5, "min_data_per_group": 5}
    return kind(verbose=-1, **small | settings)


def served_scores(path, **call):
    """The library's scores, with an axis for each feature and then any for the classes."""
    if path.suffix == ".txt":
        scores = lightgbm.Booster(model_file=path).predict(EVERY_INPUT, raw_score=True)
    else:
        scores = xgboost.Booster(model_file=path).inplace_predict(EVERY_INPUT, predict_type="margin", **call)
    return scores.reshape(*map(len, VALUES.values()), *scores.shape[1:])


@pytest.mark.parametrize(
    ("native", "name"),
    [
        (xgb(), "model.json"),
        (xgb(booster="dart", rate_drop=0.5), "model.ubj"),
        (xgb(num_parallel_tree=2, subsample=0.8), "model.json"),
        (lgb(), "model.txt"),
        (lgb(zero_as_missing=True), "model.txt"),
    ],
)
def test_the_library_itself_meets_the_spec_after_a_repair(native, name, tmp_path):
    X, y = table()
    outcome = vs.repair(native.fit(X, y), SPEC, (X, y), native_out=tmp_path / name)
    scores = served_scores(tmp_path / name)
    assert outcome.repaired == ("debt", "sex", "young") and outcome.result.passed
    assert (np.diff(scores[:6], axis=0) >= 0).all()
    assert (scores[:, :, 0] == scores[:, :, 1]).all()
    assert (scores[1:6, 0][..., [0, 2, 3]] > 0).all()
    assert scores.ravel() == pytest.approx(outcome.model.decision_function(EVERY_INPUT), abs=1e-4)
    assert outcome.cost.rows_changed == (native.predict(X) != outcome.model.predict(X)).sum() < len(X) / 3
