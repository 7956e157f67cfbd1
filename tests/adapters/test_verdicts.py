"""Verdicts about an imported model, held against the native model's own predictions."""

import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from native_models import native_score, small_forest, small_lightgbm, small_xgboost
from prover_cases import model_of
from sklearn.ensemble import HistGradientBoostingClassifier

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


def test_the_lightgbm_example_finds_a_violation_that_replays(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "lightgbm_monotone.py"), run_name="__main__")
    broken, sound = capsys.readouterr().out.split("'basic'")
    lines = broken.splitlines()
    start = next(index for index, line in enumerate(lines) if line.endswith("refuted"))
    smaller, larger = (float(line.split()[-1]) for line in lines[start + 2 : start + 4])
    assert larger < smaller
    assert sound.count("proved") == 2 and "refuted" not in sound


@pytest.mark.parametrize("side", [0, 1])
def test_a_margin_leaves_room_for_the_native_rounding(side):
    model = model_of("x", {"intercept": 3 if side else -3}, rounding=0.5)
    spec = vs.Spec([{"id": "p", "kind": "class", "predict": model.classes[side]}])
    assert 2 <= vs.verify(model, spec)["p"].margin <= 2.5
