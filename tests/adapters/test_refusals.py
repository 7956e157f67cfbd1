"""What cannot be represented faithfully is refused by name."""

import numpy as np
import pytest
import xgboost as xgb
from native_models import fitted, small_forest, small_lightgbm, small_xgboost, table
from sklearn import ensemble, linear_model, preprocessing, svm, tree
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline

import verishape as vs
from verishape.adapters import as_model

X, y = table(gaps=False, rows=120)
THREE, TWO_OUTPUTS = np.arange(len(y)) % 3, np.column_stack([y, 1 - y])


class CautiousTree(tree.DecisionTreeClassifier):
    def predict(self, X):
        return self.predict_proba(X)[:, 1] > 0.9


def squared_error(labels, scores):
    return scores - labels, np.ones(len(labels))


@pytest.mark.parametrize(
    ("estimator", "labels", "named"),
    [
        (linear_model.LogisticRegression(), y, "a LogisticRegression cannot"),
        (tree.DecisionTreeRegressor(), y, "a DecisionTreeRegressor cannot"),
        (xgb.XGBRegressor(n_estimators=1), y, "XGBRegressor cannot"),
        (CautiousTree(), y, "a CautiousTree cannot"),
        (small_forest(), THREE, "has 3 classes"),
        (small_forest(), 0 * y, "has 1 class"),
        (small_forest(), TWO_OUTPUTS, "several outputs"),
        (small_forest(ensemble.GradientBoostingClassifier, init=linear_model.LogisticRegression()), y, "init=Logis"),
        (small_xgboost(), THREE, "'multi:softprob'"),
        (small_xgboost(), TWO_OUTPUTS, "several outputs"),
        (small_xgboost(objective="binary:logitraw"), y, "'binary:logitraw'"),
        (xgb.XGBClassifier(booster="gblinear", n_estimators=2), y, "'gblinear'"),
        (small_lightgbm(), THREE, "has 3 classes"),
        (small_lightgbm(linear_tree=True), y, "linear_tree"),
        (small_lightgbm(objective=squared_error), y, "'custom'"),
        (small_lightgbm(pred_early_stop=True), y, "pred_early_stop"),
        (svm.SVC(kernel="poly"), y, "kernel='poly'"),
        (make_pipeline(preprocessing.MinMaxScaler(clip=True), svm.SVC()), y, "clip=True"),
        (make_pipeline(preprocessing.Normalizer(), svm.SVC()), y, "Pipeline of Normalizer, SVC"),
        (make_pipeline(preprocessing.StandardScaler(), small_forest()), y, "Pipeline of StandardScaler, Random"),
    ],
)
def test_refused_by_name(estimator, labels, named):
    with pytest.raises(vs.InputError, match=named):
        vs.import_model(estimator.fit(X, labels))


@pytest.mark.parametrize(
    "estimator",
    [
        small_forest(),
        small_xgboost(),
        small_lightgbm(),
        make_pipeline(preprocessing.StandardScaler(), svm.SVC()),
        GridSearchCV(svm.SVC(), {"C": [1]}),
        vs.LocalEnsembleClassifier(),
    ],
)
def test_an_unfitted_estimator(estimator):
    with pytest.raises(vs.InputError, match="not fitted yet"):
        as_model(estimator)


def test_a_marker_that_is_also_a_category_code():
    native = small_xgboost(missing=0, enable_categorical=True).fit(*table(categories=True))
    with pytest.raises(vs.InputError, match=r"missing=0.*'colour'"):
        vs.import_model(native)


def test_too_many_boxes(monkeypatch):
    monkeypatch.setattr("verishape.adapters.trees.MAX_TERMS", 70)
    for case in ("forest", "xgboost, missing=0", "ebm"):
        with pytest.raises(vs.InputError, match="at most 70 boxes"):
            vs.import_model(fitted(case)[0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"feature_names": ["a"]}, "list of 6 feature names"),
        ({"feature_names": ["a"] * 6}, "appears 6 times"),
        ({"categories": {"color": ["a"]}}, "Did you mean 'colour'"),
        ({"categories": {"colour": list("pqrst")}}, "names the categories of 'colour' itself"),
        ({"classes": ["a", "b", "c"]}, "classes"),
        ({"classes": "ab"}, "must be two texts"),
        ({"rounds": 2}, "only an XGBoost Booster or file"),
    ],
)
def test_arguments_that_do_not_fit(arguments, message):
    with pytest.raises(vs.InputError, match=message):
        vs.import_model(fitted("xgboost, categories")[0], **arguments)


def test_searches_and_bare_pipelines_are_looked_through():
    search = GridSearchCV(Pipeline([("skip", "passthrough"), ("forest", small_forest())]), {}, cv=2).fit(X, y)
    assert (as_model(search).predict(X) == search.predict(X)).all()


def test_a_model_and_an_estimator_pass_as_they_are():
    estimator = vs.LocalEnsembleClassifier(preferred_class=0).fit(X, y)
    assert as_model(estimator) is as_model(estimator.model_) is as_model(make_pipeline(estimator)) is estimator.model_
    with pytest.raises(vs.InputError, match="a dict cannot"):
        as_model({})
