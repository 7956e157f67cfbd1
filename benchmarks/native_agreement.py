"""Imported models against the native ones, on inputs at and beside thresholds, with zeros and gaps.

Run with: python benchmarks/native_agreement.py TABLE.csv... (each with its label last)
"""

import argparse
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from interpret.glassbox import ExplainableBoostingClassifier
from sklearn import ensemble, svm, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import verishape as vs
from verishape.tables import read_table


def fitted_models(X: pd.DataFrame, y: np.ndarray) -> Iterator[tuple[str, Any, pd.DataFrame]]:
    """Each model with the frame that it was fitted on: codes for categories, or no gaps, where it needs that."""
    coded = X.apply(lambda cells: cells.cat.codes.where(cells.notna()) if cells.dtype == "category" else cells)
    coded = coded.astype(float)
    full = coded.fillna(coded.median())
    forest, held = {"n_estimators": 10, "max_leaf_nodes": 300, "random_state": 0}, len(X) // 5
    for name, estimator, frame in (
        ("DecisionTree", tree.DecisionTreeClassifier(random_state=0), coded),
        ("RandomForest, pure leaves", ensemble.RandomForestClassifier(10, random_state=0), coded),
        (
            "RandomForest, weighted",
            ensemble.RandomForestClassifier(**forest, min_samples_leaf=3, class_weight="balanced"),
            coded,
        ),
        ("ExtraTrees", ensemble.ExtraTreesClassifier(**forest), coded),
        ("GradientBoosting", ensemble.GradientBoostingClassifier(random_state=0), full),
        ("HistGradientBoosting", ensemble.HistGradientBoostingClassifier(random_state=0), X),
        ("XGBoost", xgb.XGBClassifier(enable_categorical=True), X),
        ("XGBoost, missing=0", xgb.XGBClassifier(n_estimators=30, max_depth=4, missing=0), coded),
        ("LightGBM", lgb.LGBMClassifier(verbose=-1), X),
        ("LightGBM, no gaps seen", lgb.LGBMClassifier(n_estimators=30, verbose=-1), full),
        ("LightGBM, zero_as_missing", lgb.LGBMClassifier(n_estimators=20, zero_as_missing=True, verbose=-1), X),
        ("EBM", ExplainableBoostingClassifier(interactions=3, outer_bags=1, max_rounds=200, n_jobs=1), X),
        ("SVC behind a scaler", make_pipeline(StandardScaler(), svm.SVC()), full.iloc[:, :3]),
    ):
        yield name, estimator.fit(frame, y), frame
    stopping = xgb.XGBClassifier(enable_categorical=True, early_stopping_rounds=10)
    yield "XGBoost, stopped early", stopping.fit(X[held:], y[held:], eval_set=[(X[:held], y[:held])], verbose=False), X


def awkward_inputs(model: vs.Model, X: pd.DataFrame, count: int) -> pd.DataFrame:
    """Data rows with half their numbers moved to a threshold, its float32, or a double beside either."""
    random = np.random.default_rng(0)
    inputs = X.sample(count, replace=True, random_state=0, ignore_index=True)
    for name, feature in zip(X.columns, model.features, strict=True):
        if X[name].dtype != "category":
            sides = {box.where[feature.name] for box in model.experts[0].boxes if feature.name in box.where}
            bounds = sorted({b for side in sides for b in (side.gt, side.ge, side.lt, side.le) if b is not None})
            moved = random.choice(bounds or X[name].dropna(), count)
            moved = np.where(random.random(count) < 0.3, moved.astype(np.float32), moved)
            moved = np.nextafter(moved, moved + random.integers(-1, 2, count))
            inputs[name] = inputs[name].mask(random.random(count) < 0.5, moved).mask(random.random(count) < 0.05, 0.0)
        inputs[name] = inputs[name].mask((random.random(count) < 0.05) & (not feature.required))
    return inputs


def native_scores(native: Any, inputs: pd.DataFrame) -> np.ndarray:
    if isinstance(native, xgb.XGBClassifier):
        return native.predict(inputs, output_margin=True)
    if isinstance(native, lgb.LGBMClassifier):
        return native.predict(inputs, raw_score=True)
    if hasattr(native, "decision_function"):
        return native.decision_function(inputs)
    first, second = sum(t.predict_proba(inputs.to_numpy()) for t in getattr(native, "estimators_", [native])).T
    return second - first


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--inputs", type=int, default=100_000)
    parser.add_argument("--rows", type=int, default=3_000, help="how many of each table's rows to train on")
    arguments, faults = parser.parse_args(), 0
    warnings.simplefilter("ignore")
    print("| table | model | boxes | import, s | `rounding` | largest gap | other class | beyond `rounding` |")
    print("|---" * 8 + "|")
    for path in arguments.tables:
        table = read_table(path, target="last")
        chosen = np.random.default_rng(0).permutation(len(table))[: arguments.rows]
        labels = np.unique(table.labels, return_inverse=True)[1]
        for name, native, X in fitted_models(table.features.iloc[chosen], labels[chosen]):
            start = time.process_time()
            model = vs.import_model(native)
            seconds = time.process_time() - start
            inputs = awkward_inputs(model, X, arguments.inputs)
            scores = model.decision_function(inputs)
            gap = np.abs(scores - native_scores(native, inputs)).max()
            other = (scores > 0 if model.strict else scores >= 0) != native.predict(inputs)
            beyond = int((other & ((np.abs(scores) > model.rounding) | (model.rounding == 0))).sum())
            faults += beyond + (gap > model.rounding)
            figures = f"{seconds:.1f} | {model.rounding:.1g} | {gap:.1g} | {other.sum()} | {beyond}"
            print(f"| {table.name} | {name} | {len(model.experts[0].boxes):,} | {figures} |", flush=True)
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
