"""Imported models against the native `predict`, on raw rows with values on thresholds, gaps and rare categories.

Run with: python benchmarks/native_agreement.py TABLE.csv... (each with numbers and categories, and its label last)
Each figure is the worst of the tables. The exit status is 1 if any row differs by more than the model's rounding.
"""

import argparse
import re
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from catboost import CatBoostClassifier, CatBoostRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn import ensemble, linear_model, svm, tree
from sklearn import preprocessing as steps
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline

import verishape as vs
from verishape.model import OTHER, fast
from verishape.tables import read_table

CATBOOST = {"iterations": 100, "depth": 4, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
EBM = {"interactions": 3, "outer_bags": 1, "max_rounds": 200, "smoothing_rounds": 20, "n_jobs": 1}
FOREST = {"n_estimators": 20, "max_leaf_nodes": 150, "random_state": 0}


class Setting(NamedTuple):
    name: str
    estimator: Any
    rows: pd.DataFrame
    labels: np.ndarray


class Figures(NamedTuple):
    terms: int
    seconds: float
    rounding: float
    difference: float  # the largest, in probability or in a regressor's prediction
    other_class: int
    beyond_rounding: int


def bare_classifiers(X: pd.DataFrame, y: np.ndarray) -> Iterator[Setting]:
    """Each with the frame that it can take: codes for categories, or no gaps, where it needs that."""
    coded = X.apply(lambda cells: cells.cat.codes.where(cells.notna()) if cells.dtype == "category" else cells)
    coded = coded.astype(float)
    full, words = coded.fillna(coded.median()), list(X.select_dtypes("category"))
    texts = X.astype(dict.fromkeys(words, object)).fillna(dict.fromkeys(words, "none"))
    weighted = ensemble.RandomForestClassifier(**FOREST, min_samples_leaf=3, class_weight="balanced")
    for name, estimator, rows in (
        ("decision tree", tree.DecisionTreeClassifier(random_state=0), coded),
        ("forest, pure leaves", ensemble.RandomForestClassifier(10, random_state=0), coded),
        ("forest, weighted", weighted, coded),
        ("extra trees", ensemble.ExtraTreesClassifier(**FOREST), coded),
        ("gradient boosting", ensemble.GradientBoostingClassifier(random_state=0), full),
        ("histogram boosting", ensemble.HistGradientBoostingClassifier(random_state=0), X),
        ("XGBoost", xgb.XGBClassifier(enable_categorical=True), X),
        ("XGBoost, missing=0", xgb.XGBClassifier(n_estimators=30, max_depth=4, missing=0), coded),
        ("LightGBM", lgb.LGBMClassifier(verbose=-1), X),
        ("LightGBM, zero_as_missing", lgb.LGBMClassifier(n_estimators=20, zero_as_missing=True, verbose=-1), X),
        ("CatBoost, one-hot", CatBoostClassifier(**CATBOOST, cat_features=words, one_hot_max_size=99), texts),
        ("CatBoost, counters", CatBoostClassifier(**CATBOOST, cat_features=words, max_ctr_complexity=2), texts),
        ("EBM", ExplainableBoostingClassifier(**EBM), X),
        ("scaler, SVC", make_pipeline(steps.StandardScaler(), svm.SVC()), full[X.select_dtypes(float).columns[:3]]),
    ):
        yield Setting(name, estimator, rows, y)


def deployed_models(X: pd.DataFrame, y: np.ndarray) -> Iterator[Setting]:
    """Pipelines and wrappers, then models of three classes and regressors, all on the raw columns."""
    numbers, words = list(X.select_dtypes(float)), list(X.select_dtypes("category"))
    X = X.astype(dict.fromkeys(words, object))

    def pipeline(on_numbers: list[Any], on_words: list[Any], *last: Any) -> Any:
        parts = (make_pipeline(*on_numbers), numbers), (make_pipeline(*on_words), words)
        return make_pipeline(make_column_transformer(*parts), *last)

    def usual(*last: Any) -> Any:
        return pipeline([SimpleImputer(add_indicator=True), steps.StandardScaler()], [one_hot()], *last)

    def ranked(step: Any, *last: Any) -> Any:
        return pipeline([step], [steps.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)], *last)

    def one_hot(**settings: Any) -> Any:
        return steps.OneHotEncoder(**{"handle_unknown": "ignore"} | settings)

    def calibrated(estimator: Any, method: str) -> Any:
        return CalibratedClassifierCV(estimator, method=method, ensemble=False, cv=3)

    logistic, forest = (
        linear_model.LogisticRegression(max_iter=500),
        ensemble.RandomForestClassifier(20, random_state=0),
    )
    xgboost, lightgbm = xgb.XGBClassifier(n_estimators=40, max_depth=4), lgb.LGBMClassifier(n_estimators=40, verbose=-1)
    histogram = ensemble.HistGradientBoostingClassifier(max_iter=40, random_state=0)
    infrequent = one_hot(min_frequency=0.03, handle_unknown="infrequent_if_exist", drop="first")
    strict = [SimpleImputer(strategy="most_frequent"), steps.OneHotEncoder(drop="if_binary")]
    marked = [SimpleImputer(), SimpleImputer(missing_values=0), steps.MinMaxScaler()]
    classifiers = {
        "imputer, scaler, one-hot; logistic": usual(logistic),
        "infrequent and dropped categories; LinearSVC": pipeline(marked, [infrequent], svm.LinearSVC()),
        "target encoder; ridge": pipeline(marked, [steps.TargetEncoder()], linear_model.RidgeClassifier()),
        "binned scorecard": pipeline([SimpleImputer(), steps.KBinsDiscretizer(6)], strict, logistic),
        "binarizer, selection; logistic": pipeline(
            [SimpleImputer(), steps.Binarizer()], strict, SelectKBest(), logistic
        ),
        "one-hot, sparse; XGBoost": usual(xgboost).set_params(columntransformer__sparse_threshold=1),
        "one-hot; forest": usual(forest),
        "one-hot; CatBoost": usual(CatBoostClassifier(**CATBOOST)),
        "arcsinh, ordinal; LightGBM": ranked(steps.FunctionTransformer(np.arcsinh), lightgbm),
        "quantiles, ordinal; histogram": ranked(steps.QuantileTransformer(output_distribution="normal"), histogram),
        "Yeo-Johnson, ordinal; XGBoost": ranked(steps.PowerTransformer(), xgboost),
        "threshold 0.2; logistic": FixedThresholdClassifier(usual(logistic), threshold=0.2),
        "threshold 0.2; forest": FixedThresholdClassifier(usual(forest), threshold=0.2),
        "threshold 0.2; XGBoost": FixedThresholdClassifier(usual(xgboost), threshold=0.2),
        "tuned threshold; LightGBM": TunedThresholdClassifierCV(usual(lightgbm), cv=3),
        "grid search; logistic": GridSearchCV(usual(logistic), {"logisticregression__C": [0.1, 1]}, cv=3),
        "sigmoid calibrator; XGBoost": calibrated(usual(xgboost), "sigmoid"),
        "isotonic calibrator; forest": calibrated(usual(forest), "isotonic"),
        "threshold 0.2, isotonic; logistic": FixedThresholdClassifier(
            calibrated(usual(logistic), "isotonic"), threshold=0.2
        ),
    }
    yield from (Setting(name, estimator, X, y) for name, estimator in classifiers.items())

    # A made-up amount that depends on the label and on one of the columns, and its thirds as classes.
    amount = y + X[numbers[1]].rank(pct=True).to_numpy() + np.random.default_rng(0).normal(0, 0.2, len(y))
    thirds = pd.qcut(amount, 3, labels=False)
    three_classes = {
        "logistic": usual(logistic),
        "forest": usual(forest),
        "histogram": usual(histogram).set_params(columntransformer__sparse_threshold=0),
        "XGBoost": usual(xgboost),
        "LightGBM": usual(lightgbm),
        "CatBoost": usual(CatBoostClassifier(**CATBOOST)),
    }
    yield from (Setting(f"3 classes; {name}", estimator, X, thirds) for name, estimator in three_classes.items())
    regressors = {
        "ridge": usual(linear_model.Ridge()),
        "forest": usual(ensemble.RandomForestRegressor(**FOREST)),
        "XGBoost": usual(xgb.XGBRegressor(n_estimators=40, max_depth=4)),
        "LightGBM": usual(lgb.LGBMRegressor(n_estimators=40, verbose=-1)),
        "CatBoost": usual(CatBoostRegressor(**CATBOOST)),
        "EBM": ExplainableBoostingRegressor(**EBM),
    }
    yield from (Setting(f"regressor; {name}", estimator, X, amount) for name, estimator in regressors.items())


def raw_rows(model: vs.Model, X: pd.DataFrame, count: int) -> pd.DataFrame:
    """Table rows with half their numbers at a threshold, its float32 or a double beside either, and 5% zeros.

    A third of their categories are drawn evenly, the rare and an unknown one too, and 5% of all cells are missing.
    """
    random = np.random.default_rng(0)
    rows = X.sample(count, replace=True, random_state=0, ignore_index=True)
    for name, feature in zip(X.columns, model.features, strict=True):
        cells = rows[name]
        if feature.categories is None:
            moved = random.choice(
                [place for place in model.breakpoints(feature.name) if abs(place) < 1e30] or cells, count
            )
            moved = np.where(random.random(count) < 0.3, moved.astype(np.float32), moved)
            moved = np.nextafter(moved, moved + random.integers(-1, 2, count))
            cells = cells.mask(random.random(count) < 0.5, moved).mask(random.random(count) < 0.05, 0.0)
        else:
            choices = [*X[name].dropna().unique(), *["never seen"] * (OTHER in feature.categories)]
            cells = cells.mask(random.random(count) < 1 / 3, random.choice(choices, count))
        rows[name] = cells.mask((random.random(count) < 0.05) & (not feature.required))
    return rows


def measure(setting: Setting, count: int) -> Figures:
    native = setting.estimator.fit(setting.rows, setting.labels)
    start = time.process_time()
    model = vs.import_model(native, data=setting.rows)
    seconds = time.process_time() - start
    rows = raw_rows(model, setting.rows, count)
    encoded, theirs = model.encode(rows), np.ravel(native.predict(rows))
    scores = model.class_scores(encoded)
    if not model.classes:
        differences = np.abs(scores[:, 0] - theirs)
        allowed = fast.native_rounding(model, encoded) + model.expert_scores(encoded).errors[:, 0]
        return Figures(model.size, seconds, model.rounding, differences.max(), 0, int((differences > allowed).sum()))
    scores_given = scores if len(model.classes) > 2 else scores[:, 1]
    if model.calibration:
        difference = np.abs(model.probabilities(scores_given) - native.predict_proba(rows)).max()
    else:
        difference = np.abs(scores_given - native.decision_function(rows)).max()
    other = np.array(model.classes)[model.rule.decide(scores)] != theirs
    beyond = model.possible_classes(encoded[other]).sum(axis=1) == 1
    return Figures(model.size, seconds, model.rounding, difference, int(other.sum()), int(beyond.sum()))


def training_rows(path: str, count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Some of a table's rows, with gaps made in its first numeric and its first categorical column."""
    table, random = read_table(path, target="last"), np.random.default_rng(0)
    chosen = random.permutation(len(table))[:count]
    X = table.features.iloc[chosen].reset_index(drop=True)
    for kind in (float, "category"):
        name = X.select_dtypes(kind).columns[0]
        X[name] = X[name].mask(random.random(len(X)) < 0.05)
    return X, np.unique(table.labels, return_inverse=True)[1][chosen]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--inputs", type=int, default=100_000, help="how many raw rows to compare on")
    parser.add_argument("--rows", type=int, default=3_000, help="how many of each table's rows to train on")
    parser.add_argument("--only", default="", help="a regular expression for the names of the settings to run")
    arguments, faults = parser.parse_args(), 0
    warnings.simplefilter("ignore")
    tables = [training_rows(path, arguments.rows) for path in arguments.tables]
    print("| setting | terms | import, s | `rounding` | largest difference | other class | beyond `rounding` |")
    print("|---" + "|--:" * 6 + "|")
    for settings in zip(*([*bare_classifiers(*table), *deployed_models(*table)] for table in tables), strict=True):
        if not re.search(arguments.only, settings[0].name):
            continue
        worst = Figures(*map(max, zip(*(measure(setting, arguments.inputs) for setting in settings), strict=True)))
        faults += worst.beyond_rounding
        sizes = f"{worst.terms:,} | {worst.seconds:.1f} | {worst.rounding:.0e} | {worst.difference:.0e}"
        print(f"| {settings[0].name} | {sizes} | {worst.other_class} | {worst.beyond_rounding} |".replace("0e+00", "0"))
        sys.stdout.flush()
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
