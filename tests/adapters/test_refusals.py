"""What cannot be represented faithfully is refused by name."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from catboost import CatBoostRegressor
from native_models import fitted, needs_xgboost_3_1, small_catboost, small_forest, small_lightgbm, small_xgboost, table
from sklearn import ensemble, linear_model, neighbors, neural_network, preprocessing, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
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
        (CautiousTree(), y, "a CautiousTree cannot.*__class__ is set to DecisionTreeClassifier"),
        (neighbors.KNeighborsClassifier(), y, "a KNeighborsClassifier cannot.*run_tests"),
        (neural_network.MLPClassifier((2,), max_iter=2), y, "neural network"),
        (small_forest(), 0 * y, "has 1 class"),
        (small_forest(), TWO_OUTPUTS, "several outputs"),
        (linear_model.Ridge(), TWO_OUTPUTS, "several outputs"),
        (linear_model.RidgeClassifier(), TWO_OUTPUTS, "several outputs"),
        (small_forest(ensemble.GradientBoostingClassifier, init=linear_model.LogisticRegression()), y, "init=Logis"),
        (ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=1), y, "loss='poisson'"),
        (linear_model.PoissonRegressor(), y, "a PoissonRegressor cannot"),
        (small_xgboost(), TWO_OUTPUTS, "several outputs"),
        (small_xgboost(objective="binary:logitraw"), y, "'binary:logitraw'"),
        (small_xgboost(objective="reg:squarederror"), y, "'reg:squarederror'"),
        (small_xgboost(multi_strategy="multi_output_tree"), THREE, "multi_output_tree"),
        (xgb.XGBRegressor(objective="reg:logistic", n_estimators=1), y, "'reg:logistic'"),
        (xgb.XGBRegressor(objective="count:poisson", n_estimators=1), y, "'count:poisson'"),
        (xgb.XGBClassifier(booster="gblinear", n_estimators=2), y, "'gblinear'"),
        (small_lightgbm(linear_tree=True), y, "linear_tree"),
        (small_lightgbm(objective=squared_error), y, "'custom'"),
        (small_lightgbm(pred_early_stop=True), y, "pred_early_stop"),
        (lgb.LGBMRegressor(objective="tweedie", n_estimators=1, verbose=-1), y, "'tweedie"),
        (lgb.LGBMRegressor(reg_sqrt=True, n_estimators=1, verbose=-1), y, "'regression sqrt'"),
        (small_catboost(CatBoostRegressor, loss_function="Poisson"), y, "'Poisson'"),
        (svm.SVC(kernel="poly"), y, "kernel='poly'"),
        (svm.SVC(), THREE, "LinearSVC"),
        (make_pipeline(preprocessing.MinMaxScaler(clip=True), svm.SVC()), y, "clip=True"),
        (make_pipeline(SimpleImputer(), svm.SVC()), y, "an imputer on 'heat'"),
        (make_pipeline(preprocessing.PowerTransformer(), linear_model.Ridge()), y, "a PowerTransformer on 'heat'"),
        (make_pipeline(preprocessing.FunctionTransformer(lambda x: x), small_forest()), y, "of <lambda>"),
        (make_pipeline(preprocessing.FunctionTransformer(np.sin), small_forest()), y, "of sin"),
        (make_pipeline(preprocessing.StandardScaler(), vs.LocalEnsembleClassifier()), y, "takes raw columns"),
        (CalibratedClassifierCV(small_forest(), cv=2), y, "averages 2.*ensemble=False"),
        (CalibratedClassifierCV(small_forest(), cv=2, ensemble=False), THREE, "only for two classes"),
        (GridSearchCV(small_forest(), {}, cv=2, refit=False), y, "refit=False"),
    ],
)
@pytest.mark.filterwarnings("ignore")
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
        small_catboost(),
        CalibratedClassifierCV(),
        vs.LocalEnsembleClassifier(),
    ],
)
def test_an_unfitted_estimator(estimator):
    with pytest.raises(vs.InputError, match="not fitted yet"):
        as_model(estimator)


@pytest.mark.parametrize("step", [PCA(2), preprocessing.Normalizer(), make_column_transformer((PCA(1), [0, 1]))])
def test_a_step_is_refused_by_name_and_the_advice_leads_to_an_import(step):
    steps = [preprocessing.StandardScaler(), step, preprocessing.MinMaxScaler(), small_forest()]
    pipeline = make_pipeline(*steps).fit(X, y)
    with pytest.raises(vs.InputError, match=r"the step (PCA|Normalizer) cannot.*pipeline\[2:\]"):
        vs.import_model(pipeline)
    assert (vs.import_model(pipeline[2:]).predict(pipeline[:2].transform(X)) == pipeline.predict(X)).all()


@pytest.mark.parametrize(
    ("content", "named"),
    [(b"\x08\x09\x12\x08skl2onnx", "ONNX"), (b'<?xml version="1.0"?>\n<PMML>', "PMML"), (b"\x89HDF\r\n", "neural")],
)
def test_a_file_of_another_format_is_refused_by_name(content, named, tmp_path):
    (tmp_path / "model").write_bytes(content)
    for read in (as_model, vs.import_model):
        with pytest.raises(vs.InputError, match=named):
            read(tmp_path / "model")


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
@needs_xgboost_3_1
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
