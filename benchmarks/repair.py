"""Repair against retraining: unconstrained boosters, a spec that they break, and the library's own constraints.

    python benchmarks/repair.py DATA_FOLDER [--tables adult,compas] [--libraries xgboost] [--trees 100] [--splits 3]

The folder holds adult.csv, german_credit.csv, compas.csv and ai4i_maintenance.csv. Each spec has two monotone features,
one invariance and one class region. The retrained model has the library's monotone constraints and lacks the protected
column; it is not held to the class region. Every figure is of the library's own predictions on 30% of the rows, which
neither training nor the repair saw.
"""

import argparse
import os
import tempfile
from itertools import product
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import verishape as vs


class Case(NamedTuple):
    positive: str
    directions: dict[str, int]  # 1 if the feature may only raise the positive class's score
    protected: str
    region: str
    predict: int


CASES = {
    "adult": Case(">50K", {"education_num": 1, "hours_per_week": 1}, "sex", "capital_gain >= 50000", 1),
    "german_credit": Case(
        "bad",
        {"duration_months": 1, "installment_rate": 1},
        "personal_status_sex",
        'checking_status == "below_0_DM" and savings == "below_100_DM" and duration_months >= 48',
        1,
    ),
    "compas": Case("yes", {"priors_count": 1, "age": -1}, "race", "priors_count == 0 and age >= 55", 0),
    "ai4i_maintenance": Case(
        "failure", {"tool_wear_min": 1, "air_temperature_K": 1}, "product_type", "torque_Nm >= 70", 1
    ),
}


def spec_of(case: Case, X: pd.DataFrame) -> vs.Spec:
    properties = [
        vs.Property(id=name, kind="monotone", feature=name, toward=int(way > 0), on="score")
        for name, way in case.directions.items()
    ]
    properties.append(vs.Property(id=case.protected, kind="invariant", features=[case.protected]))
    properties.append(vs.Property(id="region", kind="class", where=case.region, predict=case.predict))
    return vs.Spec(properties, domain={name: {"integer": True} for name in X.select_dtypes(int)})


def booster(library: str, trees: int, constraints: list[int] | None = None):
    """With the library's defaults."""
    if library == "xgboost":
        constraints = constraints and tuple(constraints)
        return xgboost.XGBClassifier(n_estimators=trees, enable_categorical=True, monotone_constraints=constraints)
    return lightgbm.LGBMClassifier(n_estimators=trees, verbose=-1, n_jobs=1, monotone_constraints=constraints)


def served(library: str, path: Path, X: pd.DataFrame) -> np.ndarray:
    if library == "lightgbm":
        return lightgbm.Booster(model_file=path).predict(X)
    return xgboost.Booster(model_file=path).inplace_predict(X)


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def measured(table: pd.DataFrame, case: Case, library: str, trees: int, seed: int) -> dict[str, float]:
    X, y = table.iloc[:, :-1], (table.iloc[:, -1] == case.positive).astype(int)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=seed, stratify=y)
    original, kept = booster(library, trees).fit(X, y), X.columns.drop(case.protected)
    retrained = booster(library, trees, [case.directions.get(name, 0) for name in kept]).fit(X[kept], y)
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "repaired.json" if library == "xgboost" else "repaired.txt"), cpu_seconds()
        outcome = vs.repair(original, spec_of(case, X), X, native_out=path)
        figures = {"CPU s": cpu_seconds() - start, "refuted": len(outcome.repaired), "proved": outcome.result.passed}
        after = {"retrained": retrained.predict_proba(X_test[kept])[:, 1], "repaired": served(library, path, X_test)}
    before = original.predict_proba(X_test)[:, 1]
    figures |= {f"AUC {name}": roc_auc_score(y_test, own) for name, own in ({"before": before} | after).items()}
    return figures | {f"changed % {name}": 100 * np.mean((own > 0.5) != (before > 0.5)) for name, own in after.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", default=",".join(CASES))
    parser.add_argument("--libraries", default="xgboost,lightgbm")
    parser.add_argument("--trees", default="100,500")
    parser.add_argument("--splits", type=int, default=1, help="the figures are means over so many random splits")
    parser.add_argument("--seed", type=int, default=0, help="of the first split")
    arguments = parser.parse_args()
    runs = product(*(text.split(",") for text in (arguments.tables, arguments.libraries, arguments.trees)))
    for name, library, trees in runs:
        table = pd.read_csv(arguments.folder / f"{name}.csv")
        seeds = range(arguments.seed, arguments.seed + arguments.splits)
        splits = pd.DataFrame(measured(table, CASES[name], library, int(trees), seed) for seed in seeds)
        means = ", ".join(f"{what} {value:.4g}" for what, value in splits.mean().items())
        print(f"{name}, {library}, {trees} trees: {means}; slowest {splits['CPU s'].max():.0f} s", flush=True)


if __name__ == "__main__":
    main()
