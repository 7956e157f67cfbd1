"""An imported model against the native one, and the promises that the prover relies on."""

from functools import cache

import numpy as np
import pytest
from native_models import CASES, awkward_inputs, fitted, native_score

import verishape as vs

TREE_CASES = [case for case in CASES if not case.startswith("svc")]


@cache
def imported(case):
    native, X = fitted(case)
    model = vs.import_model(native, data=X)
    return native, model, awkward_inputs(model, X, 4000)


@pytest.mark.parametrize("case", CASES)
def test_scores_and_classes_agree_at_and_beside_thresholds(case):
    native, model, inputs = imported(case)
    scores = model.decision_function(inputs)
    slack = model.expert_scores(model.encode(inputs))[1][:, 0]
    assert (np.abs(scores - native_score(native, inputs)) <= model.rounding + slack).all()
    assert model.rounding < (1e-5 if "xgboost" in case else 1e-8)
    settled = (np.abs(scores) > model.rounding) | (model.rounding == 0)
    assert settled.mean() > 0.95
    assert (model.predict(inputs) == native.predict(inputs))[settled].all()
    assert set(model.predict(inputs)) == {0, 1}


@pytest.mark.parametrize("case", TREE_CASES)
def test_each_tree_holds_every_input_in_exactly_one_box(case):
    _, model, inputs = imported(case)
    rows = model.encode(inputs)
    rows[::7, 0], rows[1::7, 0], rows[2::7] = 1.7976931348623157e308, -1.7976931348623157e308, np.nan
    inside, trees = model.memberships(rows, 0), np.array([box.tree for box in model.experts[0].boxes])
    for tree in set(trees):
        assert (inside[:, trees == tree].sum(axis=1) == 1).all()


@pytest.mark.parametrize("case", TREE_CASES)
def test_the_native_score_falls_only_where_some_leaf_falls(case):
    native, model, inputs = imported(case)
    inputs, boxes = inputs[:400], model.experts[0].boxes
    inside = model.memberships(model.encode(inputs), 0)
    leaves = np.array([box.weight for box in boxes])[np.nonzero(inside)[1]].reshape(len(inputs), -1)
    no_leaf_falls = (leaves[:, None] <= leaves[None]).all(axis=2)
    scores = native_score(native, inputs)
    assert (scores[:, None] <= scores[None])[no_leaf_falls].all()


@pytest.mark.parametrize("case", CASES)
def test_missing_values_are_required_exactly_where_the_native_model_raises(case):
    native, model, inputs = imported(case)
    row = inputs[:1].assign(heat=np.nan)
    if model.feature("heat").required:
        with pytest.raises(ValueError, match="NaN"):
            native.predict(row)
    else:
        assert model.predict(row) == native.predict(row)


@pytest.mark.parametrize("case", CASES)
def test_the_file_round_trips_and_probabilities_match(case, tmp_path):
    native, model, inputs = imported(case)
    model.save(tmp_path / "model.json")
    assert vs.load_model(tmp_path / "model.json") == model
    if model.calibration:
        assert np.allclose(model.predict_proba(inputs[:200]), native.predict_proba(inputs[:200]), atol=1e-5)
