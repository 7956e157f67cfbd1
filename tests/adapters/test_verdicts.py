"""Verdicts about an imported model, held against the native model's own predictions."""

import re
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from native_models import native_score, small_forest, small_lightgbm, small_xgboost
from prover_cases import model_of
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, PowerTransformer, StandardScaler

import verishape as vs

NAMES, LEVELS = ["a", "b", "c"], 5
GRID = pd.DataFrame(product([*range(LEVELS), np.nan], repeat=3), columns=NAMES)
DOMAIN = {name: {"min": 0, "max": LEVELS - 1, "integer": True, "missing": True} for name in NAMES}
ESTIMATORS = {
    "forest": small_forest(n_estimators=4, min_samples_leaf=2),
    "monotone forest": small_forest(n_estimators=4, monotonic_cst=[1, 0, 0], max_depth=4),
    "histogram": HistGradientBoostingClassifier(max_iter=5, learning_rate=0.5, monotonic_cst=[1, 0, 0]),
    "xgboost": small_xgboost(n_estimators=5, monotone_constraints=(1, 0, 0)),
    "xgboost, missing=0": small_xgboost(n_estimators=4, missing=0),
    "lightgbm": small_lightgbm(n_estimators=5, zero_as_missing=True),
}


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_verdicts_match_enumeration_in_the_native_model(kind):
    if kind == "monotone forest":
        pytest.importorskip("sklearn", minversion="1.9", reason="earlier monotone forests take no missing value")
    random = np.random.default_rng(0)
    X = GRID.dropna().sample(300, replace=True, random_state=0)
    native = ESTIMATORS[kind].fit(X, (X["a"] + X["b"] + random.normal(0, 1.5, 300) > 4).astype(int))
    if kind == "monotone forest" and vs.import_model(native).features[0].required:
        pytest.skip("this version of scikit-learn takes no missing values under monotone constraints")
    classes, scores = native.predict(GRID), native_score(native, GRID)
    truths, properties = [], []
    for level, label in product(range(LEVELS), (0, 1)):
        where = f"a {'>=' if label else '<='} {level} and b {'>=' if label else '<='} {level}"
        properties.append({"kind": "class", "where": where, "predict": label})
        truths.append((classes[GRID.eval(where)] == label).all())
    for axis, (on, outputs) in product(range(3), {"decision": classes, "score": scores}.items()):
        steps = np.diff(outputs.reshape([LEVELS + 1] * 3).take(range(LEVELS), axis), axis=axis)
        properties.append({"kind": "monotone", "feature": NAMES[axis], "toward": 1, "on": on})
        truths.append((steps >= 0).all())
    spec = vs.Spec([{"id": f"P{index}"} | keys for index, keys in enumerate(properties)], domain=DOMAIN)
    verdicts = [str(outcome.verdict) for outcome in vs.verify(native, spec).properties]
    for verdict, truth in zip(verdicts, truths, strict=True):
        assert verdict in ("proved" if truth else "refuted", "unknown")
    assert "proved" in verdicts and "refuted" in verdicts
    assert verdicts.count("unknown") <= (3 if "forest" in kind else 0)


def pipeline(last, numbers=None):
    encoded = make_pipeline(SimpleImputer(strategy="constant", fill_value=-1), OneHotEncoder())
    scaled = make_pipeline(SimpleImputer(add_indicator=True), numbers or StandardScaler())
    return make_pipeline(make_column_transformer((scaled, ["a", "b"]), (encoded, ["c"])), last)


DEPLOYED = {
    "logistic": FixedThresholdClassifier(pipeline(LogisticRegression()), threshold=0.2),
    "scorecard": pipeline(LogisticRegression(), KBinsDiscretizer(3, strategy="uniform")),
    "calibrated forest": CalibratedClassifierCV(pipeline(small_forest()), method="isotonic", ensemble=False, cv=2),
    "calibrated xgboost": CalibratedClassifierCV(pipeline(small_xgboost(), PowerTransformer()), ensemble=False, cv=2),
    "three classes, logistic": pipeline(LogisticRegression()),
    "three classes, lightgbm": pipeline(small_lightgbm(n_estimators=3)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", DEPLOYED)
def test_verdicts_on_pipelines_and_wrappers_match_enumeration_in_the_native_model(kind):
    X = GRID.sample(400, replace=True, random_state=0)
    signal = X["a"].fillna(3) + (X["b"] > 1) * 2 + (X["c"] == 2) + np.random.default_rng(0).normal(0, 1, len(X))
    native = DEPLOYED[kind].fit(X, np.digitize(signal, [3, 5] if "three" in kind else [4]))
    classes, top, cases = native.predict(GRID), int(native.classes_[-1]), []
    for level, (label, sign) in product(range(LEVELS), ((0, "<="), (top, ">="))):
        where = f"a {sign} {level} and b {sign} {level}"
        cases.append(({"kind": "class", "where": where, "predict": label}, (classes[GRID.eval(where)] == label).all()))
    gets_top = (classes == top).reshape([LEVELS + 1] * 3).astype(int)
    for axis, name in enumerate("ab"):
        rises = (np.diff(gets_top.take(range(LEVELS), axis), axis=axis) >= 0).all()
        cases.append(({"kind": "monotone", "feature": name, "toward": top}, rises))
    cases.append(({"kind": "invariant", "features": ["c"]}, not np.ptp(classes.reshape(-1, LEVELS + 1), axis=1).any()))
    if top == 1:
        highest = native.predict_proba(GRID[GRID["a"] <= 1])[:, 1].max()
        for slack in (1e-3, -1e-3):
            claim = {"kind": "score", "on": "probability", "where": "a <= 1", "max": min(highest + slack, 1.0)}
            cases.append((claim, slack > 0))
    domain = DOMAIN | {"c": {"values": list(range(LEVELS)), "missing": True}}
    spec = vs.Spec([{"id": f"P{index}"} | keys for index, (keys, _) in enumerate(cases)], domain=domain)
    verdicts = [str(outcome.verdict) for outcome in vs.verify(native, spec).properties]
    for verdict, (_, truth) in zip(verdicts, cases, strict=True):
        assert verdict in ("proved" if truth else "refuted", "unknown")
    assert verdicts.count("unknown") <= (2 if "forest" in kind else 0)  # its scores lie on the knots


def test_the_lightgbm_example_finds_a_violation_that_replays_and_repairs_it(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "lightgbm_monotone.py"), run_name="__main__")
    broken, sound, repaired = re.split("'basic'|Repairing", capsys.readouterr().out)
    lines = broken.splitlines()
    start = next(index for index, line in enumerate(lines) if line.endswith("refuted"))
    smaller, larger = (float(line.split()[-1]) for line in lines[start + 2 : start + 4])
    assert larger < smaller
    assert sound.count("proved") == 2 and "refuted" not in sound
    assert re.search(r"falls in [1-9]\d* steps before the repair, and in 0 after", repaired)


@pytest.mark.parametrize("side", [0, 1])
def test_a_margin_leaves_room_for_the_native_rounding(side):
    model = model_of("x", {"intercept": 3 if side else -3}, rounding=0.5)
    spec = vs.Spec([{"id": "p", "kind": "class", "predict": model.classes[side]}])
    assert 2 <= vs.verify(model, spec)["p"].margin <= 2.5
