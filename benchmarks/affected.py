"""Counting the rows that a failure affects, beside brute force with XGBoost's own `predict`.

    python benchmarks/affected.py TABLE.csv TARGET FEATURE [FEATURE ...]

A model of 500 trees is fitted to the table's end, and judged on its first 15,000 rows. The property is `invariant`
for a categorical feature, and else `monotone`. Brute force tries every category, or both sides of every threshold,
for a sample of the rows. Its time is scaled to all of them. Times are CPU seconds.
A row whose own score is within the rounding of the cut-off is undecided, and is no disagreement.
"""

import sys
import time

import numpy as np
import pandas as pd
import xgboost

import verishape as vs

ROWS, SAMPLE = 15_000, 1000


def brute_force(native, model, rows, name):
    """Which rows are one input of a counterexample."""
    own, found = native.predict(rows), np.zeros(len(rows), bool)
    if name in model.categories:
        for category in model.categories[name]:
            changed = pd.Categorical([category] * len(rows), dtype=rows[name].dtype)
            found |= native.predict(rows.assign(**{name: changed})) != own
        return found
    places = np.float32(model.breakpoints(name))
    for value in np.unique([places, np.nextafter(places, np.float32(-np.inf))]):
        other = native.predict(rows.assign(**{name: value}))
        found |= np.where(value > np.float32(rows[name]), other < own, other > own)
    return found


def main(path, target, *names):
    table = pd.read_csv(path).dropna().sample(frac=1, random_state=0, ignore_index=True)
    X, y = table.drop(columns=target), table[target].astype("category").cat.codes
    X = X.astype({name: "category" for name in X if not pd.api.types.is_numeric_dtype(X[name])})
    native = xgboost.XGBClassifier(n_estimators=500, max_depth=6, learning_rate=0.1, enable_categorical=True, n_jobs=1)
    model, rows = vs.import_model(native.fit(X[-ROWS:], y[-ROWS:])), X[:ROWS]
    print("| feature | affected | undecided | verify | with the rows | brute force | disagreements |")
    for name in names:
        invariant = {"kind": "invariant", "features": [name]}
        keys = invariant if name in model.categories else {"kind": "monotone", "feature": name, "toward": 1}
        spec, times = vs.Spec([{"id": name, **keys}]), [time.process_time()]
        for data in (None, rows):
            entry = vs.verify(model, spec, data)[name]
            times.append(time.process_time())
        found = set(np.flatnonzero(brute_force(native, model, rows[:SAMPLE], name)).tolist())
        alone, with_rows, sampled = np.diff([*times, time.process_time()])
        differing = sorted(found ^ {row for row in entry.affected_rows if row < SAMPLE})
        near_cutoff = np.abs(model.decision_function(rows)[differing]) <= model.rounding
        seconds = f"{alone:.1f} | {with_rows:.1f} | {sampled * len(rows) / SAMPLE:.1f}"
        counts = f"{entry.affected.rows:,} of {entry.affected.of:,} | {entry.affected.undecided}"
        print(f"| {name} | {counts} | {seconds} | {(~near_cutoff).sum()} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
