"""CatBoost, whose categories are hashes, and whose splits may ask about counters of them."""

import numpy as np
import pytest
from credit_rows import NUMBERS, WORDS, assert_agrees, credit_table, raw_rows
from native_models import small_catboost

import verishape as vs

pytestmark = pytest.mark.usefixtures("files_read_in_this_process")
X, risk = credit_table()
X = X.assign(housing=X["housing"].fillna("none"), debts=X["debts"].astype(int).clip(0, 4))
y, CATEGORIES = (risk > 0).astype(int), [*WORDS, "debts"]


@pytest.mark.parametrize(
    "settings",
    [
        {"one_hot_max_size": 9},
        {"one_hot_max_size": 9, "grow_policy": "Lossguide", "nan_mode": "Max"},
        {"one_hot_max_size": 9, "grow_policy": "Depthwise", "loss_function": "CrossEntropy"},
        {"max_ctr_complexity": 1},
        {"max_ctr_complexity": 4, "iterations": 20, "depth": 4},
        {"loss_function": "MultiClass"},
    ],
)
def test_categories_as_object_and_as_file(settings, tmp_path):
    native = small_catboost(**settings, cat_features=CATEGORIES).fit(X, y)
    model = vs.import_model(native, data=X)
    assert_agrees(native, model, raw_rows(model, X, 2000))
    X.to_csv(tmp_path / "rows.csv", index=False)
    native.save_model(str(tmp_path / "m.cbm"))
    assert vs.import_model(tmp_path / "m.cbm", data=tmp_path / "rows.csv").experts == model.experts


def test_a_scale_a_bias_and_an_array():
    rows = X[NUMBERS].to_numpy(float)
    native = small_catboost().fit(rows, y > 0)
    native.set_scale_and_bias(-0.3, 0.1)
    model = vs.import_model(native, data=rows)
    assert np.abs(model.decision_function(rows) - native.predict(rows, "RawFormulaVal")).max() < 1e-13


@pytest.mark.parametrize("one_hot_max_size", [1, 9])
def test_the_categories_must_be_those_that_the_model_knows(one_hot_max_size):
    rows = X[["housing", "age"]]
    native = small_catboost(one_hot_max_size=one_hot_max_size, cat_features=["housing"]).fit(rows, y)
    with pytest.raises(vs.InputError, match="does not record the categories of 'housing'"):
        vs.import_model(native)
    for hints in ({"categories": {"housing": ["0", "1", "2", "3"]}}, {"data": rows[rows["housing"] != "rent"]}):
        with pytest.raises(vs.InputError, match="a category of 'housing' that is not among"):
            vs.import_model(native, **hints)
    assert_agrees(native, vs.import_model(native, categories={"housing": ["own", "rent", "none", "free"]}), rows)


def test_counters_in_trees_that_are_not_symmetric_are_refused():
    native = small_catboost(grow_policy="Depthwise", cat_features=CATEGORIES).fit(X, y)
    with pytest.raises(vs.InputError, match="only in symmetric trees"):
        vs.import_model(native, data=X)


@pytest.mark.parametrize("settings", [{"one_hot_max_size": 9}, {"max_ctr_complexity": 3, "iterations": 15, "depth": 4}])
def test_a_category_that_the_rows_lack_is_covered_or_asked_for(settings):
    native = small_catboost(**settings, cat_features=CATEGORIES).fit(X, y)
    for name, category in (("sex", "female"), ("sex", "male"), ("purpose", "boat"), ("debts", 4)):
        try:
            model = vs.import_model(native, data=X[X[name] != category])
        except vs.InputError as error:
            assert "not among those given" in str(error) and repr(name) in str(error)
        else:
            assert_agrees(native, model, X)
