"""The local ensemble beside a full SVM and boosting, all held to one rule: no preferred training row is misclassified.

Usage: python benchmarks/local.py DATA_FOLDER [SPLITS]

Each table is a CSV with its label last. A peer's threshold is moved just past its worst preferred training row.
Boosting nearly memorises those rows, so it is also shown with that row found by cross-validation.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import verishape as vs
from verishape.learn.error_bound import ErrorBound

PREFERRED = {
    "adult": "<=50K",
    "ai4i_maintenance": "failure",
    "banknote": 1,
    "breast_cancer_wisconsin": "malignant",
    "compas": "no",
    "german_credit": "bad",
    "heart_cleveland": "present",
    "magic_telescope": "hadron",
    "pima_diabetes": "positive",
    "shuttle": "other",
}
SVM_ROWS = 15_000  # a full SVM takes minutes on more


def splits(table: Path, count: int) -> list[list]:
    frame = pd.read_csv(table, keep_default_na=False, na_values=[""])
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    rare = y == y.value_counts().idxmin()
    return [train_test_split(X, y, test_size=0.3, stratify=rare, random_state=seed) for seed in range(count)]


def local(X: pd.DataFrame, other: pd.Series, **settings: object) -> tuple:
    fitted = vs.LocalEnsembleClassifier(preferred_class=False, **settings).fit(X, other)
    return fitted.predict, len(fitted.model_.experts)


def peer(X: pd.DataFrame, other: pd.Series, learner: object, *, validated: bool = False) -> tuple:
    numeric = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numeric, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    pipeline = make_pipeline(columns, learner).fit(X, other)
    threshold = pipeline.decision_function(X[~other]).max()
    if validated:
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        scores = cross_val_predict(pipeline, X, other, cv=folds, method="decision_function")
        threshold = max(threshold, scores[~other].max())
    return (lambda rows: pipeline.decision_function(rows) > threshold), np.nan


LEARNERS = {
    "local": local,
    "local, shapes": lambda X, y: local(X, y, local_model="shapes"),
    "local, 3 features": lambda X, y: local(X, y, dim_limit=3),
    "full SVM": lambda X, y: peer(X, y, SVC()),
    "boosting": lambda X, y: peer(X, y, HistGradientBoostingClassifier(random_state=0)),
    "boosting, validated": lambda X, y: peer(X, y, HistGradientBoostingClassifier(random_state=0), validated=True),
}


def measure(learner: str, split: list, preferred: object) -> dict[str, float]:
    X_train, X_test, train, test = *split[:2], split[2] != preferred, split[3] != preferred
    start = time.process_time()
    predict, size = LEARNERS[learner](X_train, train)
    seconds, predicted = time.process_time() - start, predict(X_test)
    return {
        "preferred training errors": predict(X_train[~train]).sum(),
        "preferred %": 100 * predicted[~test].mean(),
        "its bound %": 100 * ErrorBound.of(predicted[~test]).upper,
        "other %": 100 * (~predicted[test]).mean(),
        "models": size,
        "seconds": seconds,
    }


def scaling(rows: int, features: int) -> str:
    """Two of the features matter only together, and a third on its own."""
    X = np.random.default_rng(0).normal(size=(rows, features))
    start = time.process_time()
    fitted = vs.LocalEnsembleClassifier().fit(X, (X[:, 3] * X[:, 11] > 0.3) | (X[:, 17] > 1.5))
    return f"{rows:,} rows of {features}: {time.process_time() - start:.1f} s, {sorted(fitted.model_.used_features)}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", vs.VerishapeWarning)
    folder, count = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 3
    for name, preferred in PREFERRED.items():
        runs = [
            {name: learner} | measure(learner, split, preferred)
            for split in splits(folder / f"{name}.csv", count)
            for learner in LEARNERS
            if learner != "full SVM" or len(split[0]) <= SVM_ROWS
        ]
        print(pd.DataFrame(runs).groupby(name, sort=False).mean().round(2).to_string(na_rep=""), flush=True)
    for shape in (3_000, 500), (50_000, 20), (50_000, 500):
        print(scaling(*shape), flush=True)
