"""Models of three classes, models with a score for each of two, and regressors, from every library."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from catboost import CatBoostRegressor
from credit_rows import NUMBERS, WORDS, assert_agrees, credit_table, raw_rows
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from native_models import small_catboost, small_forest, small_lightgbm, small_xgboost
from sklearn import ensemble, linear_model, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

import verishape as vs

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("files_read_in_this_process")]
TABLE, risk = credit_table(gaps=False)
X, grade = TABLE[NUMBERS], np.digitize(risk, [-1.5, 0.5])
EBM = {"interactions": 0, "outer_bags": 1, "max_rounds": 30, "max_bins": 16, "smoothing_rounds": 0, "n_jobs": 1}
EBM["learning_rate"] = 0.3
LIGHTGBM = {"n_estimators": 5, "num_leaves": 7, "n_jobs": 1, "verbose": -1}


def encoded(estimator, encoder=None):
    columns = make_column_transformer((StandardScaler(), NUMBERS), (encoder or OneHotEncoder(), WORDS))
    return make_pipeline(columns, estimator)


def checked(native, labels, in_doubt=0.0):
    rows = TABLE if hasattr(native, "steps") and len(native[0].get_params()) > 3 else X
    model = vs.import_model(native.fit(rows, labels), data=rows)
    assert_agrees(native, model, raw_rows(model, rows, 1000), in_doubt=in_doubt)
    return model


@pytest.mark.parametrize(
    "native",
    [
        tree.DecisionTreeClassifier(min_samples_leaf=4, random_state=0),
        small_forest(n_estimators=4),
        small_forest(ensemble.ExtraTreesClassifier, max_depth=4),
        small_forest(ensemble.GradientBoostingClassifier, learning_rate=0.4),
        ensemble.HistGradientBoostingClassifier(max_iter=4, learning_rate=0.5),
        small_xgboost(n_estimators=4),
        small_xgboost(n_estimators=4, objective="multi:softmax", booster="dart", rate_drop=0.3),
        xgb.XGBRFClassifier(n_estimators=3, max_depth=3, n_jobs=1),
        small_lightgbm(n_estimators=4),
        small_lightgbm(n_estimators=4, objective="multiclassova"),
        small_lightgbm(n_estimators=4, boosting_type="rf", subsample=0.7, subsample_freq=1),
        small_catboost(),
        small_catboost(loss_function="MultiClassOneVsAll", grow_policy="Depthwise"),
        ExplainableBoostingClassifier(**EBM),
        encoded(linear_model.LogisticRegression()),
        encoded(svm.LinearSVC(), TargetEncoder(cv=2)),
        encoded(linear_model.SGDClassifier(loss="log_loss", random_state=0)),
        encoded(LinearDiscriminantAnalysis()),
    ],
    ids=lambda native: type(native).__name__,
)
def test_three_classes(native):
    labels = grade if type(native).__name__.startswith("XGB") else np.array(["low", "medium", "high"])[grade]
    model = checked(native, labels)
    assert list(model.classes) == sorted(set(labels)) == [expert.label for expert in model.experts]


@pytest.mark.parametrize(
    "native",
    [
        tree.DecisionTreeRegressor(max_depth=4),
        small_forest(ensemble.RandomForestRegressor, max_depth=4),
        small_forest(ensemble.GradientBoostingRegressor, loss="huber"),
        ensemble.HistGradientBoostingRegressor(max_iter=4, loss="absolute_error"),
        xgb.XGBRegressor(n_estimators=4, max_depth=3, n_jobs=1),
        xgb.XGBRegressor(n_estimators=4, objective="reg:quantileerror", quantile_alpha=0.8, n_jobs=1),
        xgb.XGBRFRegressor(n_estimators=3, max_depth=3, n_jobs=1),
        lgb.LGBMRegressor(**LIGHTGBM),
        lgb.LGBMRegressor(**LIGHTGBM, objective="huber", boosting_type="rf", subsample=0.7, subsample_freq=1),
        small_catboost(CatBoostRegressor),
        small_catboost(CatBoostRegressor, loss_function="Quantile:alpha=0.2"),
        ExplainableBoostingRegressor(**EBM),
        linear_model.LinearRegression(),
        encoded(linear_model.Lasso(0.05)),
        encoded(linear_model.BayesianRidge()),
        encoded(svm.SVR(kernel="linear")),
        make_pipeline(StandardScaler(), svm.SVR()),
    ],
    ids=lambda native: type(native).__name__,
)
def test_regressors(native):
    assert checked(native, risk).classes == ()
    with pytest.raises(vs.InputError, match="no classes to name"):
        vs.import_model(native, classes=["a", "b"])


@pytest.mark.parametrize("labels", [grade, risk], ids=["classes", "regressor"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_a_file_gives_the_same_model_as_the_object(library, labels, tmp_path):
    natives = {
        "xgboost": (small_xgboost(n_estimators=2), xgb.XGBRegressor(n_estimators=2, n_jobs=1)),
        "lightgbm": (small_lightgbm(n_estimators=2), lgb.LGBMRegressor(**LIGHTGBM)),
        "catboost": (small_catboost(), small_catboost(CatBoostRegressor)),
    }
    native = natives[library][labels is risk].fit(X, labels)
    getattr(native, "booster_", native).save_model(path := str(tmp_path / "m.json"))
    assert vs.import_model(path).experts == vs.import_model(native).experts


def test_names_for_three_numbered_classes_must_fit_the_rows_labels():
    native, names = small_xgboost().fit(X, grade), ["low", "medium", "high"]
    data = (X, np.array(names)[grade])
    assert set(vs.import_model(native, classes=names, data=data).predict(X)) == set(names)
    for wrong in (["medium", "high", "low"], ["low", "high", "medium"]):
        with pytest.raises(vs.InputError, match="wrong order"):
            vs.import_model(native, classes=wrong, data=data)


def test_a_score_for_each_of_two_classes_becomes_their_difference():
    settings = {"objective": "multi:softprob", "num_class": 2, "max_depth": 3, "nthread": 1}
    booster = xgb.train(settings, xgb.DMatrix(X, risk > 0), 4)
    assert np.allclose(vs.import_model(booster).predict_proba(X), booster.inplace_predict(X), atol=1e-6)
    checked(small_lightgbm(objective="multiclass", num_class=2), risk > 0)
