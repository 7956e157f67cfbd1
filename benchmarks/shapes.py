"""The shape model's accuracy and fit time beside its peers', on every CSV in a folder (the label comes last).

Three stratified splits hold out 30% each, and the rarer label is 1. Times are CPU seconds: run it on one thread.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import train_test_split

import verishape as vs

LEARNERS = ("shapes", "shapes-auto", "shapes-hinge", "ebm", "boosting", "figs", "rulefit")
NEED_NUMBERS = ("boosting", "figs", "rulefit")


def make(learner: str, seed: int):
    from imodels import FIGSClassifier, RuleFitClassifier
    from interpret.glassbox import ExplainableBoostingClassifier

    return {
        "shapes": lambda: vs.ShapeClassifier(),
        "shapes-auto": lambda: vs.ShapeClassifier(formulas="auto"),
        "shapes-hinge": lambda: vs.ShapeClassifier(loss="hinge"),
        # With its default of 14 bags it takes about 14 times as long.
        "ebm": lambda: ExplainableBoostingClassifier(outer_bags=1, n_jobs=1, random_state=seed),
        "boosting": lambda: HistGradientBoostingClassifier(random_state=seed),
        "figs": lambda: FIGSClassifier(max_rules=20),
        "rulefit": lambda: RuleFitClassifier(max_rules=30, random_state=seed),
    }[learner]()


def measure(learner: str, table: Path, seed: int) -> dict[str, object]:
    frame = pd.read_csv(table, keep_default_na=False, na_values=[""])
    X, labels = frame.iloc[:, :-1], frame.iloc[:, -1]
    y = (labels == labels.value_counts().idxmin()).to_numpy(int)
    if learner in NEED_NUMBERS:
        X = pd.get_dummies(X, dtype=float)
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    if learner in NEED_NUMBERS:
        train, test = (part.fillna(train.median()).to_numpy() for part in (train, test))
    estimator, start = make(learner, seed), time.process_time()
    estimator.fit(train, y_train)
    seconds, chances = time.process_time() - start, estimator.predict_proba(test)[:, 1]
    if learner == "rulefit":  # its own threshold is not at even odds
        chances = 1 / (1 + np.exp(-estimator._predict_continuous_output(test)))
    return {
        "learner": learner,
        "table": table.stem,
        "accuracy": 100 * accuracy_score(y_test, chances > 0.5),
        "balanced": 100 * balanced_accuracy_score(y_test, chances > 0.5),
        "auc": roc_auc_score(y_test, chances),
        "seconds": seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tables, runs = sorted(arguments.folder.glob("*.csv")), []
    for name in arguments.learners:
        own = [measure(name, table, seed) for table in tables for seed in range(3)]
        print(pd.DataFrame(own).groupby(["learner", "table"]).mean().round(3).to_string(), end="\n\n", flush=True)
        runs += own
    print(pd.DataFrame(runs).drop(columns="table").groupby("learner", sort=False).mean().round(3).to_string())
