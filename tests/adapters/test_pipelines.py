"""Pipelines before trees and linear models, against the native `predict` on raw rows."""

import numpy as np
import pandas as pd
import pytest
from credit_rows import NUMBERS, WORDS, assert_agrees, credit_table, raw_rows
from native_models import small_catboost, small_forest, small_lightgbm, small_xgboost
from sklearn import feature_selection as selection
from sklearn import linear_model, svm
from sklearn import preprocessing as steps
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline, make_union

import verishape as vs
from verishape.adapters.bisection import at_most
from verishape.model import OTHER, fast

pytestmark = pytest.mark.filterwarnings("ignore")
X, risk = credit_table()
y = (risk > 0).astype(int)


def columns(numbers, words, **settings):
    parts = [("numbers", make_pipeline(*numbers), NUMBERS), ("words", make_pipeline(*words), WORDS)]
    return ColumnTransformer(parts, **settings)


def filled(**settings):
    return SimpleImputer(**{"strategy": "median"} | settings)


def one_hot(**settings):
    return steps.OneHotEncoder(**{"handle_unknown": "ignore"} | settings)


def ordinal(**settings):
    return steps.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, **settings)


STRAIGHT = {
    "imputed, scaled, one-hot": columns([filled(add_indicator=True), steps.StandardScaler()], [one_hot()]),
    "dropped and strict": columns(
        [steps.RobustScaler(), filled()], [filled(strategy="most_frequent"), steps.OneHotEncoder(drop="first")]
    ),
    "infrequent": columns(
        [filled(), steps.MinMaxScaler((-1, 3))],
        [one_hot(min_frequency=15, handle_unknown="infrequent_if_exist", drop="if_binary")],
    ),
    "markers": columns(
        [filled(), filled(missing_values=0.0, add_indicator=True), steps.StandardScaler()],
        [filled(strategy="constant", fill_value="none", add_indicator=True), ordinal()],
    ),
    "target encoder": columns([filled(), steps.MaxAbsScaler()], [steps.TargetEncoder(cv=2), steps.StandardScaler()]),
    "scorecard": columns([filled(), steps.KBinsDiscretizer(4)], [one_hot(max_categories=3)]),
    "bins by number": columns(
        [filled(), steps.QuantileTransformer(n_quantiles=20), steps.KBinsDiscretizer(5, encode="ordinal"), one_hot()],
        [ordinal(encoded_missing_value=-2)],
    ),
    "sparse, then scaled": make_pipeline(
        columns([filled()], [one_hot()], sparse_threshold=1), steps.StandardScaler(with_mean=False)
    ),
    "selected": make_pipeline(
        columns([filled(), steps.StandardScaler()], [one_hot(sparse_output=False)]), selection.SelectKBest(k=5)
    ),
    "union, weights and nesting": ColumnTransformer(
        [
            (
                "both",
                make_union(filled(), MissingIndicator(), make_pipeline(filled(), steps.Binarizer(threshold=2))),
                [0, 2],
            ),
            (
                "inner",
                ColumnTransformer([("words", one_hot(), make_column_selector("sex|hous"))]),
                slice("housing", "sex"),
            ),
            ("nothing", steps.StandardScaler(), []),
        ],
        transformer_weights={"both": 1e-4},
    ),
    "frames throughout": make_pipeline(
        ColumnTransformer([("words", ordinal(), WORDS)], remainder="passthrough", verbose_feature_names_out=False),
        filled(),
        ColumnTransformer(
            [
                ("scaled", steps.StandardScaler(), ["age", "income"]),
                ("hot", one_hot(sparse_output=False), ["purpose", "debts"]),
            ]
        ),
    ).set_output(transform="pandas"),
}
CURVED = {
    "logarithm": columns([filled(), steps.FunctionTransformer(np.log1p), steps.StandardScaler()], [ordinal()]),
    "root and clip": columns([steps.FunctionTransformer(np.sqrt), steps.MinMaxScaler(clip=True)], [one_hot()]),
    "quantiles": columns([steps.QuantileTransformer(n_quantiles=50)], [ordinal()]),
    "normal quantiles": columns([steps.QuantileTransformer(n_quantiles=50, output_distribution="normal")], [ordinal()]),
    "powers": columns([steps.PowerTransformer()], [ordinal()]),
    "box-cox": ColumnTransformer([("power", steps.PowerTransformer("box-cox"), ["income", "age"])]),
}
ONLY_LINEAR = ("dropped and strict", "infrequent", "selected", "frames throughout", "bins by number")
TREES = [
    small_forest(n_estimators=3, max_depth=5, min_samples_leaf=1),
    HistGradientBoostingClassifier(max_iter=5, learning_rate=0.5),
    small_xgboost(),
    small_lightgbm(),
    small_catboost(),
]


def checked(*parts, rows=X, **hints):
    pipeline = make_pipeline(*(clone(part) for part in parts)).fit(rows, y)
    model = vs.import_model(pipeline, **hints)
    assert_agrees(pipeline, model, raw_rows(model, rows, 800), in_doubt=0.002)
    return pipeline, model


@pytest.mark.parametrize(
    ("place", "name"), [case for case in enumerate(STRAIGHT | CURVED) if case[1] not in ONLY_LINEAR]
)
def test_steps_before_trees(place, name):
    is_sparse = name in ("scorecard", "sparse, then scaled")
    checked((STRAIGHT | CURVED)[name], small_xgboost() if is_sparse else TREES[place % len(TREES)], data=X)


@pytest.mark.parametrize("name", STRAIGHT)
def test_steps_before_a_linear_model(name):
    pipeline, model = checked(STRAIGHT[name], linear_model.LogisticRegression())
    assert bool(model.experts[0].linear) == (name not in ("scorecard", "bins by number"))
    rows = raw_rows(model, X, 300)
    rows[NUMBERS] *= 10.0 ** np.random.default_rng(0).integers(-20, 30, (300, 3))
    encoded = model.encode(rows)
    allowed = fast.native_rounding(model, encoded) + model.expert_scores(encoded).errors[:, 0]
    assert (np.abs(model.decision_function(rows) - pipeline.decision_function(rows)) <= allowed).all()
    assert model.rounding < 1e-10 and model.relative_rounding < 1e-12


@pytest.mark.parametrize(
    "estimator",
    [
        svm.LinearSVC(),
        svm.SVC(kernel="linear"),
        linear_model.SGDClassifier(loss="modified_huber", random_state=0),
        linear_model.SGDClassifier(loss="log_loss", random_state=0),
        linear_model.RidgeClassifier(),
        LinearDiscriminantAnalysis(),
        small_forest(GradientBoostingClassifier, learning_rate=0.5),
    ],
)
def test_other_last_steps(estimator):
    checked(STRAIGHT["imputed, scaled, one-hot"], estimator)


@pytest.mark.parametrize("make", [small_lightgbm, small_catboost, HistGradientBoostingClassifier])
def test_a_last_step_with_categories_of_its_own(make):
    rows = X.assign(housing=X["housing"].fillna("none")).astype(dict.fromkeys(WORDS, "category"))
    scaler = ColumnTransformer([("scaled", steps.StandardScaler(), NUMBERS)], remainder="passthrough")
    estimator = make(cat_features=(3, 4, 5)) if make is small_catboost else make()
    pipeline = make_pipeline(scaler.set_output(transform="pandas"), estimator).fit(rows, y)
    model = vs.import_model(pipeline, data=rows)
    assert_agrees(pipeline, model, raw_rows(model, rows, 1000))


def test_an_encoders_codes_taken_as_categories():
    checked(
        columns(["passthrough"], [ordinal()]), HistGradientBoostingClassifier(max_iter=5, categorical_features=[3, 4])
    )
    checked(columns(["passthrough"], [ordinal()]), small_xgboost(feature_types=list("qqqccq"), enable_categorical=True))


def test_features_are_the_raw_columns():
    model = checked(STRAIGHT["imputed, scaled, one-hot"], small_forest())[1]
    assert [feature.name for feature in model.features] == list(X.columns)
    assert model.feature("housing").categories == ("free", "own", "rent", OTHER)
    assert not any(feature.required for feature in model.features)
    strict = checked(columns([filled()], [steps.OneHotEncoder()]), small_forest())[1]
    assert strict.feature("sex").required
    assert OTHER not in strict.feature("sex").categories and not strict.feature("housing").required


def test_a_column_that_the_pipeline_drops_is_a_feature_if_the_rows_tell_its_type():
    rows = X.assign(id=[f"A{number}" for number in range(len(X))], when=pd.Timestamp("2020-01-01"))
    numbers = ColumnTransformer([("numbers", "passthrough", ["income", "debts"])])
    pipeline = make_pipeline(numbers, small_forest()).fit(rows, y)
    bare, full = vs.import_model(pipeline), vs.import_model(pipeline, data=rows)
    assert [feature.name for feature in bare.features] == ["income", "debts"]
    assert [feature.name for feature in full.features] == [*X.columns, "when"]
    assert (bare.predict(rows) == pipeline.predict(rows)).all() and (full.predict(rows) == pipeline.predict(rows)).all()
    fair = vs.Spec([{"id": "fair", "kind": "invariant", "features": ["sex", "age"]}])
    assert vs.verify(full, fair).verdict == "proved"


def test_arrays_frozen_steps_and_none_for_a_missing_value():
    rows = X.astype(object).where(X.notna(), None).assign(income=X["income"]).to_numpy()
    encoder = ColumnTransformer([("words", one_hot(), [1, 3]), ("numbers", filled(), [0, 2])]).fit(rows)
    pipeline = make_pipeline(FrozenEstimator(encoder), linear_model.RidgeClassifier()).fit(rows, y)
    model = vs.import_model(pipeline, data=rows, feature_names=X.columns)
    assert (model.predict(rows) == pipeline.predict(rows)).all()
    assert any("passed as None" in text for text in model.notes["imported"]["assumptions"])


@pytest.mark.parametrize(
    "cells",
    [
        X["debts"].astype(int) + 2**60,
        X["age"] > 40,
        pd.cut(X["age"], [0, 40, 99]),
        pd.to_datetime(X["debts"].clip(0, 2)),
    ],
    ids=["large integers", "Booleans", "intervals", "dates"],
)
def test_an_encoded_column_of_any_type_reads_its_own_table(cells):
    rows = pd.DataFrame({"kind": cells})
    pipeline = make_pipeline(one_hot(), linear_model.Ridge()).fit(rows, risk)
    assert np.allclose(vs.import_model(pipeline, data=rows).predict(rows), pipeline.predict(rows))


def test_columns_that_are_dropped_without_names_or_by_a_selector():
    rows = X.set_axis(range(6), axis=1)
    pipeline = make_pipeline(ColumnTransformer([("words", one_hot(), [1])]), linear_model.Ridge()).fit(rows, risk)
    assert np.allclose(vs.import_model(pipeline).predict(rows), pipeline.predict(rows))
    pipeline = make_pipeline(selection.SelectKBest(k=1), small_forest()).fit(X[["debts", "age"]], y)
    assert [(f.categories, f.required) for f in vs.import_model(pipeline).features] == [(None, True)] * 2


def test_rows_in_float32_on_which_a_step_computes_in_that_are_warned_of():
    rows = X[["debts", "age"]].astype("float32")
    pipeline = make_pipeline(steps.StandardScaler(), small_forest(max_depth=2)).fit(rows, y)
    assert "as float32" in str(vs.import_model(pipeline, data=rows).notes)
    pipeline = make_pipeline(steps.MinMaxScaler(), small_forest(max_depth=2)).fit(rows, y)
    assert "fitted on float32" in str(vs.import_model(pipeline).notes)


def test_the_numbers_that_a_step_refuses_are_named():
    model = checked(CURVED["box-cox"], small_forest())[1]
    assert any("error where age <= 0" in text for text in model.notes["imported"]["assumptions"])


@pytest.mark.parametrize("name", ["logarithm", "normal quantiles", "powers"])
def test_the_decision_turns_at_the_very_double(name):
    rows = X.assign(income=X["income"].fillna(1e4), age=30.0 + np.arange(len(X)) % 2, debts=np.arange(len(X)) % 2.0)
    stump = HistGradientBoostingClassifier(max_iter=1, learning_rate=1)
    pipeline = make_pipeline(clone(CURVED[name]), stump).fit(rows, rows["income"] > 31_000)
    model = vs.import_model(pipeline)
    cuts = np.array(model.breakpoints("income"))
    around = (cuts[cuts > 1].view(np.int64)[:, None] + np.arange(-200, 200)).view(float).ravel()
    inputs = rows.iloc[np.zeros(len(around), int)].assign(income=around)
    assert (model.predict(inputs) == pipeline.predict(inputs)).all() and len(set(model.predict(inputs))) == 2


@pytest.mark.parametrize("width", [1, 7, 2**20])
def test_a_function_that_turns_several_times_in_its_last_digits_is_followed_exactly(width):
    start = np.array([3.0]).view(np.int64)[0]

    def wobbling(numbers):
        step = (numbers.view(np.int64) - start) // width
        return step + np.array([0, 3, -3])[step % 3]

    for threshold, found in enumerate(at_most(wobbling, np.arange(4.0), (1.0, 9.0), wobbles=True)):
        numbers = (start + (np.arange(-12, 12)[:, None] * width + [-1, 0, 1]).ravel()).view(float)
        assert (found.mask(numbers) == (wobbling(numbers) <= threshold)).all() and len(found.ranges) > 1


@pytest.mark.parametrize("words", [filled(strategy="constant", fill_value="none"), ordinal(dtype=int)], ids=type)
def test_categories_that_only_a_step_makes_reach_catboost(words):
    rows = X.assign(housing=X["housing"].fillna("own"))  # so no row leads to "none", or to the code -1
    before = columns(["passthrough"], [words]).set_output(transform="pandas")
    checked(before, small_catboost(cat_features=(3, 4, 5)), rows=rows, data=rows)


@pytest.mark.parametrize("last", [linear_model.LogisticRegression(), small_xgboost()], ids=type)
def test_steps_that_were_fitted_on_float32(last):
    single = X.astype(dict.fromkeys(NUMBERS, "float32"))
    pipeline = make_pipeline(columns([SimpleImputer(), steps.StandardScaler()], [one_hot()]), last).fit(single, y)
    model = vs.import_model(pipeline, data=X)
    assert_agrees(pipeline, model, raw_rows(model, X, 800))


def test_a_nested_pipeline_that_is_passed_a_sparse_matrix():
    densely = ColumnTransformer([("all", "passthrough", slice(0, 9))], sparse_threshold=0)
    checked(columns([filled()], [one_hot()], sparse_threshold=1), make_pipeline(densely, small_xgboost()))


@pytest.mark.parametrize(("known", "cell"), [("own", "own "), (" own", "own"), ("7", "07")])
def test_a_spelling_that_the_encoder_would_not_know_is_warned_of(known, cell):
    rows = X.replace({"own": known})
    model = checked(columns([filled()], [one_hot()]), small_forest(), rows=rows)[1]
    with pytest.warns(vs.VerishapeWarning, match="an encoder finds an unknown category"):
        model.predict(rows.replace({known: cell}))


def test_a_real_category_that_is_called_other_is_warned_of():
    pipeline = make_pipeline(columns([filled()], [one_hot()]), small_forest()).fit(X.replace({"own": OTHER}), y)
    with pytest.warns(vs.VerishapeWarning, match="one of its own categories of 'housing'"):
        vs.import_model(pipeline)


@pytest.mark.parametrize(
    "before",
    [
        make_pipeline(ColumnTransformer([("numbers", filled(), NUMBERS)]), steps.StandardScaler()),
        columns([SimpleImputer(), steps.MinMaxScaler()], [one_hot()]),
        ColumnTransformer([("words", one_hot(dtype=np.float32), WORDS)]),
    ],
    ids=["all of it", "the scaler", "an encoder"],
)
@pytest.mark.parametrize("last", [linear_model.LogisticRegression(), linear_model.RidgeClassifier()], ids=type)
def test_a_linear_models_rounding_covers_what_it_computes_in_float32(before, last):
    single = dict.fromkeys(NUMBERS, "float32")
    pipeline = make_pipeline(clone(before), clone(last)).fit(X.astype(single), y)
    served = FixedThresholdClassifier(FrozenEstimator(pipeline), threshold=0.2)
    model, rows = vs.import_model(served, data=X.astype(single)), credit_table(2000, seed=1)[0].astype(single)
    encoded = model.encode(rows)
    allowed = fast.native_rounding(model, encoded)
    assert (np.abs(model.decision_function(rows) - pipeline.decision_function(rows)) <= allowed).all()
    assert allowed.max() < 1e-3 and (model.predict(rows) == served.predict(rows)).all()


def test_rows_whose_types_change_the_prediction_are_refused():
    pipeline = make_pipeline(columns([filled()], [one_hot()]), linear_model.LogisticRegression()).fit(X, y)
    with pytest.raises(vs.InputError, match="pass float64 and NaN"):
        vs.import_model(pipeline, data=X.assign(housing=X["housing"].astype(object).where(X["housing"].notna(), None)))


def test_a_verdict_on_float32_rows_says_that_a_pipeline_may_decide_otherwise():
    rows, spec = X[["debts", "age"]], vs.Spec([{"id": "some", "kind": "rate", "predict": 0, "min": 0.1}])
    pipeline = make_pipeline(steps.StandardScaler(), small_xgboost()).fit(rows.astype("float32"), y)
    for data in (rows.astype("float32"), (rows.to_numpy("float32"), y)):
        assert "the rows hold float32" in str(vs.verify(pipeline, spec, data=data))
    assert "float32" not in str(vs.verify(pipeline, spec, data=rows))


def test_an_isotonic_calibrator_of_float32_scores():
    rows = X[["debts", "age"]].astype("float32")
    native = CalibratedClassifierCV(linear_model.LogisticRegression(), method="isotonic", ensemble=False).fit(rows, y)
    assert (vs.import_model(native, data=rows).predict(rows) == native.predict(rows)).all()
