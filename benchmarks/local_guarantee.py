"""The local ensemble's guarantee: what it costs beside boosting under the same one, and how often it fails.

Usage: python benchmarks/local_guarantee.py DATA_FOLDER [SPLITS] [REPEATS]

Boosting holds out as many preferred rows as the ensemble does, and takes its threshold from the same rank among them.

A test set only estimates a model's error. So for the second table each whole table serves as the population: training
rows are drawn from it with replacement, and the error on all its rows is the true one. With a confidence of 95%, about
one run in twenty may then be above the limit.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from local import PREFERRED, splits
from sklearn.ensemble import HistGradientBoostingClassifier

import verishape as vs
from verishape.learn.local.guarantee import errors_allowed

CONFIDENCE, ROWS_FOR_ONE_PERCENT = 0.95, 1000
POPULATIONS, DRAWN_ROWS, REPEATED_LIMIT = ("magic_telescope", "compas", "pima_diabetes"), 600, 0.05


def local(X: pd.DataFrame, other: pd.Series, limit: float, seed: int = 0) -> vs.LocalEnsembleClassifier:
    settings = {"max_preferred_error": limit, "confidence": CONFIDENCE, "random_state": seed}
    return vs.LocalEnsembleClassifier(preferred_class=False, **settings).fit(X, other)


def boosting(X: pd.DataFrame, other: pd.Series, limit: float, held_out: int, test: pd.DataFrame) -> np.ndarray:
    """Which test rows get the other class."""
    X = pd.get_dummies(X)
    held = X[~other].sample(held_out, random_state=0)
    fitted = HistGradientBoostingClassifier(random_state=0).fit(X.drop(held.index), other.drop(held.index))
    threshold = np.sort(fitted.decision_function(held))[::-1][errors_allowed(held_out, limit, 1 - CONFIDENCE)]
    return fitted.decision_function(pd.get_dummies(test).reindex(columns=X.columns, fill_value=False)) > threshold


def costs(split: list, preferred: object) -> dict[str, float]:
    X_train, X_test, train, test = *split[:2], split[2] != preferred, split[3] != preferred
    limit, start = 0.01 if (~train).sum() >= ROWS_FOR_ONE_PERCENT else 0.05, time.process_time()
    fitted = local(X_train, train, limit)
    found = {"limit %": 100 * limit, "models": len(fitted.model_.experts), "seconds": time.process_time() - start}
    peer = boosting(X_train, train, limit, fitted.guarantee_.held_out[0], X_test)
    for name, predicted in ("local", fitted.predict(X_test)), ("boosting", peer):
        found[f"{name}, preferred %"] = 100 * predicted[~test].mean()
        found[f"{name}, other %"] = 100 * (~predicted[test]).mean()
    return found


def true_errors(table: Path, repeats: int) -> np.ndarray:
    frame, errors = pd.read_csv(table, keep_default_na=False, na_values=[""]), []
    X, other = frame.iloc[:, :-1], frame.iloc[:, -1] != PREFERRED[table.stem]
    for seed in range(repeats):
        drawn = np.random.default_rng(seed).integers(len(X), size=DRAWN_ROWS)
        errors.append(local(X.iloc[drawn], other.iloc[drawn], REPEATED_LIMIT, seed).predict(X[~other]).mean())
    return np.array(errors)


def main(folder: str, count: str = "3", repeats: str = "100") -> None:
    warnings.simplefilter("ignore", vs.VerishapeWarning)
    runs = [
        {"table": name} | costs(split, preferred)
        for name, preferred in PREFERRED.items()
        for split in splits(Path(folder, f"{name}.csv"), int(count))
    ]
    print(pd.DataFrame(runs).groupby("table", sort=False).mean().round(2).to_string(), flush=True)
    for name in POPULATIONS:
        errors = true_errors(Path(folder, f"{name}.csv"), int(repeats))
        above = f"{np.sum(errors > REPEATED_LIMIT)} of {repeats} runs are above {REPEATED_LIMIT:.0%}"
        print(f"{name}: {above}; the mean true error is {errors.mean():.2%}, the worst {errors.max():.2%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
