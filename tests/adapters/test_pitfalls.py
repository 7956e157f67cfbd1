"""The ways in which libraries differ, each of which has misled a converter."""

import dataclasses
import json
from fractions import Fraction

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from interpret.glassbox import ExplainableBoostingClassifier
from native_models import (
    awkward_inputs,
    fitted,
    native_score,
    needs_xgboost_3_1,
    small_forest,
    small_lightgbm,
    small_xgboost,
    table,
)
from sklearn import ensemble, preprocessing, svm, tree
from sklearn.pipeline import make_pipeline

import verishape as vs
from verishape.adapters.readers import catalogue
from verishape.adapters.rounding import SINGLE, sum_error
from verishape.adapters.thresholds import float32_cuts, up_to
from verishape.adapters.trees import Branch, Split, Splits, Tree
from verishape.tables import load_rows

STUMPS = {
    "tree": tree.DecisionTreeClassifier(),
    "boosting": ensemble.GradientBoostingClassifier(n_estimators=1),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=1),
    "xgboost": small_xgboost(n_estimators=1),
    "lightgbm": small_lightgbm(n_estimators=1),
    "ebm": ExplainableBoostingClassifier(
        feature_types=["continuous"], outer_bags=1, max_rounds=5, smoothing_rounds=0, validation_size=0, n_jobs=1
    ),
}


def stump(*leaves):
    return Tree.of([Branch(Split(0, up_to(0.0, missing=True)), 1, 2), *leaves])


def agrees(native, model, inputs):
    return (np.abs(model.decision_function(inputs) - native_score(native, inputs)) <= 2 * model.rounding).all()


@given(st.floats(allow_nan=False) | st.floats(allow_nan=False, width=32), st.booleans())
@settings(derandomize=True, deadline=None, max_examples=300, database=None)
def test_a_float32_cut_is_the_last_double_that_passes(threshold, closed):
    (cut,) = float32_cuts(np.array([threshold]), closed=closed)
    with np.errstate(over="ignore"):
        for value, expected in ((cut, True), (np.nextafter(cut, np.inf), False)):
            cast = float(np.float32(value))
            assert not np.isfinite(value) or (cast <= threshold if closed else cast < threshold) == expected


@pytest.mark.parametrize("kind", STUMPS)
def test_the_boundary_is_the_very_double_at_which_the_native_model_turns(kind):
    native = STUMPS[kind].fit(np.repeat([[0.1], [0.7]], 50, axis=0), np.repeat([0, 1], 50))
    low, high = 0.1, 0.7
    while (middle := (low + high) / 2) not in (low, high):
        low, high = (low, middle) if native.predict(np.array([[middle]]))[0] else (middle, high)
    inputs = np.array([[low], [high], [0.4], [0.69999997]])
    assert vs.import_model(native).predict(inputs).tolist() == [0, 1, *native.predict(inputs[2:])]


@pytest.mark.parametrize("kind", STUMPS)
def test_a_tie_goes_to_the_native_class_and_needs_no_allowance(kind):
    X = np.repeat([[0.1], [0.7]], 50, axis=0)
    native = STUMPS[kind].fit(X, np.tile([0, 1], 50))
    model = vs.import_model(native)
    assert model.rounding == 0 or kind == "boosting"
    assert (model.decision_function(X) == 0).all()
    assert model.predict(X).tolist() == native.predict(X).tolist() == [kind == "boosting"] * 100


def test_a_forest_of_pure_leaves_ties_exactly():
    native = small_forest(n_estimators=10).fit(*table(gaps=False))
    model = vs.import_model(native)
    inputs = awkward_inputs(model, table()[0], 500)
    ties = native.predict_proba(inputs)[:, 1] == 0.5
    assert model.rounding == 0 and ties.sum() > 10
    assert ((model.decision_function(inputs) == 0) == ties).all()
    assert (model.predict(inputs) == native.predict(inputs)).all()


def test_shares_that_differ_by_rounding_alone_are_kept_apart():
    native = small_forest(n_estimators=2, max_depth=1).fit(*table(gaps=False))
    native.estimators_[0].tree_.value[1:, 0] = [[0.1, 0.9], [np.nextafter(0.1, 1), 0.9]]
    boxes = vs.import_model(native).experts[0].boxes
    assert [box.weight for box in boxes if box.tree < 2] == [0.9, 0.9, -0.1, -np.nextafter(0.1, 1)]


def test_boosting_leaves_that_round_to_one_product_are_kept_apart():
    native = small_forest(ensemble.GradientBoostingClassifier, n_estimators=1, max_depth=1).fit(*table(gaps=False))
    low = next(x for x in np.linspace(1.3, 1.9, 99) if 0.1 * x == 0.1 * np.nextafter(x, 2))
    native.estimators_[0, 0].tree_.value[1:, 0, 0] = [np.nextafter(low, 2), low]
    left, right = vs.import_model(native).experts[0].boxes
    assert left.weight > right.weight == 0.1 * low


def test_a_forest_whose_threads_can_change_its_sums_gets_a_warning():
    with pytest.warns(vs.VerishapeWarning, match="n_jobs=2"):
        vs.import_model(small_forest(max_depth=3, n_jobs=2).fit(*table()))


@pytest.mark.parametrize("margin", [-1e-9, 1e-9, 8.9e-8, 9e-8, 1e-6])
def test_xgboost_needs_more_than_a_positive_margin(margin):
    native = small_xgboost(n_estimators=1, base_score=0.5).fit(np.zeros((4, 1)), [0, 1, 0, 1])
    stored = json.loads(native.get_booster().save_raw("json"))
    stored["learner"]["gradient_booster"]["model"]["trees"][0]["split_conditions"] = [margin]
    native.load_model(bytearray(json.dumps(stored).encode()))
    model = vs.import_model(native)
    assert model.predict([[0.0]]) == native.predict([[0.0]]) == (margin > 8.94e-8)
    assert agrees(native, model, np.zeros((1, 1)))


def test_the_bound_covers_float32_sums_in_either_order():
    random = np.random.default_rng(0)
    for _ in range(200):
        leaves = (random.normal(size=(30, 2)) * 10.0 ** random.integers(-6, 3, (30, 1))).astype(np.float32)
        base, chosen = np.float32(random.normal() * 20), leaves[np.arange(30), random.integers(0, 2, 30)]
        exact = sum(Fraction(float(term)) for term in (base, *chosen))
        bound = sum_error(float(base), [stump(*pair) for pair in leaves.tolist()], SINGLE)
        for total in (sum(chosen, base), sum(chosen, np.float32(0)) + base):
            assert abs(Fraction(float(total)) - exact) <= bound


@pytest.mark.parametrize(("leaves", "exact"), [([0.5, -0.25], True), ([2.0**24, 1.0], False), ([0.1, 0.2], False)])
def test_the_bound_is_zero_only_for_exact_sums(leaves, exact):
    assert (sum_error(0.0, [stump(*leaves)] * 3, SINGLE) == 0) == exact


def test_an_svc_far_from_the_origin_stays_within_its_bound():
    X, y = table(gaps=False)
    X = X * [1e-3, 1, 1e6, 1] + [1e7, 0, 1.7e12, 0]
    native = make_pipeline(preprocessing.MinMaxScaler(), svm.SVC(C=100)).fit(X, y)
    model = vs.import_model(native)
    assert 1e-9 < np.abs(model.decision_function(X) - native.decision_function(X)).max() < model.rounding


@pytest.mark.filterwarnings("ignore:training stopped early")
def test_xgboost_after_early_stopping(tmp_path, files_read_in_this_process):
    X, y = table()
    native = small_xgboost(n_estimators=60, learning_rate=1, early_stopping_rounds=4)
    native.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])], verbose=False).save_model(tmp_path / "model.json")
    booster = native.get_booster()
    with pytest.warns(vs.VerishapeWarning, match="stopped early"):
        from_file = vs.import_model(tmp_path / "model.json")
    assert from_file.experts == vs.import_model(native).experts and agrees(native, from_file, X)
    whole = vs.import_model(booster)
    assert whole.experts == vs.import_model(tmp_path / "model.json", rounds=booster.num_boosted_rounds()).experts
    assert whole.experts != from_file.experts
    assert np.allclose(whole.decision_function(X), booster.predict(xgb.DMatrix(X), output_margin=True), atol=1e-5)


def test_lightgbm_after_early_stopping():
    X, y = table()
    training, stop = lgb.Dataset(X[:300], y[:300]), lgb.early_stopping(4, verbose=False)
    booster = lgb.train(
        {"objective": "binary", "learning_rate": 1, "verbose": -1, "num_threads": 1},
        training,
        valid_sets=[training.create_valid(X[300:], y[300:])],
        callbacks=[stop],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.num_trees()
    assert np.allclose(vs.import_model(booster).decision_function(X), booster.predict(X, raw_score=True))


def test_lightgbm_warns_of_integers_that_float32_cannot_hold():
    X = np.arange(100)[:, None] + 2.0**30
    with pytest.warns(vs.VerishapeWarning, match="float64"):
        vs.import_model(small_lightgbm().fit(X, np.arange(100) > 49))


@pytest.mark.parametrize("names", [["feature_0", "feature_1"], ["Column_0", "Column_1"], ["f0", "f1"]])
@pytest.mark.parametrize("make", [tree.DecisionTreeClassifier, small_xgboost])
def test_a_frames_own_names_are_kept_however_plain(names, make):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=names)
    native = make().fit(X, X[names[0]] > 0)
    assert (vs.import_model(native).predict(X[names[::-1]]) == native.predict(X)).all()


@pytest.mark.parametrize("dtype", [object, "category", None])
@pytest.mark.parametrize("values", [[False, True], [3, 5, 8], ["a", "b"], [0.5, 1.5]])
def test_histogram_boosting_takes_categories_of_any_type(values, dtype):
    X = pd.DataFrame({"x": np.arange(120.0) % 7, "kind": pd.Series(values * (120 // len(values)), dtype=dtype)})
    native = ensemble.HistGradientBoostingClassifier(max_iter=3, categorical_features=["kind"])
    assert agrees(native.fit(X, X["kind"] == values[0]), vs.import_model(native), X)


@needs_xgboost_3_1
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64"])
def test_xgboost_categories_of_any_integer_type(dtype):
    X, y = table(categories=True)
    X["site"] = X["site"].astype(dtype).replace(30, min(np.iinfo(dtype).max, 2**40)).astype("category")
    native = small_xgboost(enable_categorical=True).fit(X, y)
    assert agrees(native, vs.import_model(native), X)


@pytest.mark.parametrize("case", ["histogram", "ebm"])
def test_text_and_boolean_columns_and_text_labels(case):
    X, y = table(categories=True)
    X = X.assign(colour=X["colour"].astype("str"), flag=X["flag"] > 0)
    native = fitted(case)[0]
    extra = {"categorical_features": ["colour", "site", "flag"]} if case == "histogram" else {}
    native = type(native)(**native.get_params() | extra).fit(X, np.array(["bad", "good"])[y])
    model = vs.import_model(native)
    assert (model.predict(X) == native.predict(X)).all()
    np.testing.assert_array_equal(load_rows(model, X).values, model.encode(X))


@needs_xgboost_3_1
@pytest.mark.parametrize("base_score", [1e-7, 0.3, 1 - 1e-7])
def test_xgboost_base_scores(base_score):
    X, y = table()
    native = small_xgboost(base_score=base_score).fit(X, y)
    assert agrees(native, vs.import_model(native), X)


def test_lightgbm_on_a_frame_whose_names_are_numbers():
    X, y = table(categories=True)
    X = X.drop(columns="flag").set_axis(range(5, 10), axis=1)
    native = small_lightgbm().fit(X, y)
    assert agrees(native, vs.import_model(native), X)


@pytest.mark.parametrize("mistake", ["threshold", "missing", "tie", "intercept"])
def test_the_self_test_catches_a_single_misreading(mistake, monkeypatch):
    read = catalogue.READERS["sklearn", "RandomForestClassifier"]

    def misread(forest, hints):
        native = read(forest, hints)
        tree = native.scores[0].trees[0]
        # A deep split, between two leaves, which few random inputs reach.
        splits = list(tree.splits)
        number = next(
            tree.split[node]
            for node in np.flatnonzero(tree.split >= 0)[::-1]
            if splits[tree.split[node]].column == 0 and not splits[tree.split[node]].goes_left.mask(np.array([9.0]))
            if tree.split[tree.left[node]] == tree.split[tree.right[node]] == -1
        )
        number = tree.split[0] if mistake == "missing" else number
        cut, missing = splits[number].goes_left.ranges[0][1], splits[number].goes_left.missing
        cut = np.nextafter(cut, 9).item() if mistake == "threshold" else cut
        splits[number] = splits[number]._replace(goes_left=up_to(cut, missing=missing != (mistake == "missing")))
        native.scores[0].trees[0] = dataclasses.replace(tree, splits=Splits(splits))
        score = dataclasses.replace(native.scores[0], intercept=2.0**-30 * (mistake == "intercept"))
        return dataclasses.replace(native, strict=mistake != "tie", scores=[score])

    monkeypatch.setitem(catalogue.READERS, ("sklearn", "RandomForestClassifier"), misread)
    monkeypatch.setattr("verishape.adapters.self_test.BOX_TESTS", 1)
    with pytest.raises(vs.InputError, match="failed its test against the native model"):
        vs.import_model(small_forest().fit(*table(gaps=mistake == "missing")))
