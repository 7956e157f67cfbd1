"""Repairs that are written for XGBoost and LightGBM, judged by those libraries' own predictions on every input."""

import itertools

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from click.testing import CliRunner

import verishape as vs
from verishape.cli import main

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
    return X, np.digitize(risk, [6] if classes == 2 else [4, 7])


def xgb(**settings):
    return xgboost.XGBClassifier(**{"n_estimators": 5, "max_depth": 4, "enable_categorical": True} | settings)


def lgb(**settings):
    small = {"n_estimators": 5, "num_leaves": 12, "min_child_samples": 5, "learning_rate": 0.5, "min_data_per_group": 5}
    return lightgbm.LGBMClassifier(verbose=-1, **small | settings)


def served_scores(path):
    """The library's scores, with an axis for each feature and then any for the classes."""
    if path.suffix == ".txt":
        scores = lightgbm.Booster(model_file=path).predict(EVERY_INPUT, raw_score=True)
    else:
        scores = xgboost.Booster(model_file=path).inplace_predict(EVERY_INPUT, predict_type="margin")
    return scores.reshape(*map(len, VALUES.values()), *scores.shape[1:])


@pytest.mark.parametrize(
    ("native", "name"),
    [
        (xgb(booster="dart", rate_drop=0.5), "model.ubj"),
        (xgb(num_parallel_tree=2, subsample=0.8), "model.json"),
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


def test_a_file_that_stopped_early_keeps_its_cut_off_and_changes_only_in_the_regions(tmp_path):
    X, y = table()
    native = xgb(n_estimators=30, learning_rate=1, early_stopping_rounds=2)
    native.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])], verbose=False)
    model, path = vs.import_model(native).with_cutoff(probability=0.3), tmp_path / "model.json"
    claims = [
        {"id": "debt", "kind": "monotone", "feature": "debt", "toward": 0, "on": "score", "where": "age >= 3"},
        {"id": "old", "kind": "class", "where": 'age <= 1 and job == "a"', "predict": 0},
    ]
    outcome = vs.repair(model, vs.Spec(claims, domain=DOMAIN), X, native=native, native_out=path)
    served = xgboost.XGBClassifier()
    served.load_model(path)
    before, after = (own.predict_proba(EVERY_INPUT)[:, 1].reshape(7, 5, 2, 4) for own in (native, served))
    assert outcome.model.cutoff == model.cutoff and len(outcome.confined_to) == 2
    assert (np.diff(after[:6, 3:], axis=0) <= 0).all() and (after[:, :2, :, 0] < 0.3).all()
    assert (before[:, 2] == after[:, 2]).all() and (before[:, :2, :, 1:] == after[:, :2, :, 1:]).all()
    matrix = xgboost.DMatrix(EVERY_INPUT, enable_categorical=True)
    shares = served.get_booster().predict(matrix, pred_contribs=True)
    assert shares.sum(axis=1) == pytest.approx(served_scores(path).ravel(), abs=1e-4)


@pytest.mark.parametrize(("native", "name"), [(xgb(n_estimators=2), "model.json"), (lgb(n_estimators=2), "model.txt")])
def test_several_classes(native, name, tmp_path):
    X, y = table(classes=3)
    claims = [SPEC.properties[1], {"id": "none", "kind": "class", "where": "age == 4 and missing(debt)", "never": 2}]
    vs.repair(native.fit(X, y), vs.Spec(claims, domain=DOMAIN), X, native_out=tmp_path / name)
    given = served_scores(tmp_path / name).argmax(axis=-1)
    assert (given[:, :, 0] == given[:, :, 1]).all() and (given[6, 4] != 2).all() and (given == 2).any()


def test_the_command_writes_a_file_whose_import_is_the_repaired_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = table()
    lgb().fit(X, y).booster_.save_model("native.txt")
    X.assign(label=y).to_csv("rows.csv", index=False)
    SPEC.save("spec.toml")
    vs.import_model(lightgbm.Booster(model_file="native.txt"), data=X, target="label").save("model.json")
    arguments = "repair model.json spec.toml --data rows.csv --holdout rows.csv -o out.json --native native.txt"
    ran = CliRunner().invoke(main, [*arguments.split(), "--native-out", "out.txt"])
    assert ran.exit_code == 0, ran.output
    for words in ("For sex:\n  took its splits out of", "On the holdout", "AUC", "Proved: debt, sex, young."):
        assert words in ran.output
    booster = lightgbm.Booster(model_file="out.txt")
    assert vs.import_model(booster, data=X).experts == vs.load_model("out.json").experts
    assert booster.feature_importance()[list(VALUES).index("sex")] == 0
    shares = booster.predict(X, pred_contrib=True)
    assert shares.sum(axis=1) == pytest.approx(booster.predict(X, raw_score=True))


def test_what_cannot_be_written_is_refused(tmp_path):
    X, y = table()
    native, path = xgb(n_estimators=1).fit(X, y), tmp_path / "out.json"
    model = vs.import_model(native)
    touching = [
        {"id": id, "kind": "class", "where": where, "predict": predict}
        for id, where, predict in (("low", "age < 2", 1), ("high", "age >= 2", 0))
    ]
    for message, given, spec, keywords in (
        ("XGBoost or LightGBM model alone", model, SPEC, {}),
        ("no import of this xgboost", model, SPEC, {"native": xgb(n_estimators=1, max_depth=1).fit(X, y)}),
        ("cannot keep low and high apart", native, vs.Spec(touching), {}),
    ):
        with pytest.raises(vs.InputError, match=message):
            vs.repair(given, spec, X, native_out=path, **keywords)
    assert not path.exists()
