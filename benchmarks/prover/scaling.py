"""How the time and memory of `verishape verify`, as a whole process, grow with the model."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost
from msgspec.structs import replace
from sklearn.svm import SVC

import verishape as vs
from verishape.model import Expert, Feature, Kernels

BOXES = (100, 600, 2000, 6000)
ENSEMBLES = ((2, 500), (5, 2000), (10, 5000))  # experts, and support vectors in each


def box_model(X, y, count):
    """Boosted leaves as loose boxes, so that the prover cannot use the fact that they come from trees."""
    model = vs.import_model(xgboost.XGBClassifier(n_estimators=count // 5, max_depth=3, learning_rate=0.1).fit(X, y))
    boxes = tuple(replace(box, tree=None) for box in model.experts[0].boxes[:count])
    return replace(model, rounding=0.0, experts=(Expert(model.experts[0].intercept, boxes),))


def kernel_model(X, y, experts, vectors):
    """Gaussian SVMs on pairs of features, each firing for the 5% of rows of which it is surest."""
    fitted, scaled = [], (X - X.mean()) / X.std()
    for names in map(list, list(combinations(X, 2))[::4][:experts]):
        rows = scaled.sample(min(len(X), vectors * 5 // 2), random_state=0)
        svm = SVC(gamma=1.0).fit(rows[names], y[rows.index])
        kept = np.random.default_rng(0).permutation(len(svm.support_))[:vectors]
        centers = X.loc[rows.index[svm.support_[kept]], names].to_numpy().tolist()
        weights = tuple(svm.dual_coef_[0, kept].tolist())
        kernels = Kernels(
            "gaussian", tuple(names), tuple((1 / X[names].var()).tolist()), tuple(map(tuple, centers)), weights
        )
        alone = vs.Model(features=tuple(map(Feature, X)), classes=(0, 1), experts=(Expert(0.0, kernels=kernels),))
        fitted.append(Expert(-float(np.quantile(alone.decision_function(X[:2000]), 0.95)), kernels=kernels))
    return replace(alone, experts=tuple(fitted))


def ten_properties(model, X):
    """Six on the class around a row, in ever larger boxes, and four on monotonicity there."""
    rows, properties = X.sample(10, random_state=0), []
    for number, (label, (_, row)) in enumerate(zip(model.predict(rows).tolist(), rows.iterrows(), strict=True)):
        reach = X.std() * (0.05, 0.15, 0.4)[number % 3]
        where = " and ".join(f"{row[name] - reach[name]:.6g} <= {name} <= {row[name] + reach[name]:.6g}" for name in X)
        monotone = {"kind": "monotone", "feature": X.columns[number % len(X.columns)], "toward": label}
        properties.append(
            {"id": f"p{number}", "where": where} | ({"kind": "class", "predict": label} if number < 6 else monotone)
        )
    return vs.Spec(properties)


def measure(name, model, X, limit):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, file) for file in ("model.json", "spec.toml", "result.json")]
        model.save(paths[0])
        ten_properties(model, X).save(paths[1])
        command = [sys.executable, "-m", "verishape", "verify", *paths[:2], "--json", paths[2], "--timeout", str(limit)]
        start = time.perf_counter()
        # A small process stands between, as a process starts with the peak memory of the one that forked it.
        report = subprocess.run([sys.executable, "-c", PEAK, *command], capture_output=True, text=True, check=True)
        seconds, result = time.perf_counter() - start, json.loads(paths[2].read_text())
    verdicts = ", ".join(
        f"{count} {verdict}" for verdict, count in sorted(Counter(p["verdict"] for p in result["properties"]).items())
    )
    slowest, memory = max(result["run"]["seconds"].values()), int(report.stdout) // 1024
    print(f"| {name} | {verdicts} | {seconds:.1f} | {slowest:.2f} | {memory} |", flush=True)


PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="a CSV file of numbers, with its label last")
    parser.add_argument("--limit", type=float, default=10, help="seconds for each property")
    arguments = parser.parse_args()
    X = pd.read_csv(arguments.table).sample(frac=1, random_state=0).reset_index(drop=True)
    y = pd.Series(pd.factorize(X.pop(X.columns[-1]), sort=True)[0])
    print("| model | verdicts | whole process, s | slowest property, s | peak memory, MiB |\n|---|---|---|---|---|")
    measure("20 shapes", vs.ShapeClassifier().fit(X, y).model_, X, arguments.limit)
    for count in BOXES:
        measure(f"{count:,} boxes", box_model(X, y, count), X, arguments.limit)
    for experts, vectors in ENSEMBLES:
        model = kernel_model(X, y, experts, vectors)
        sizes = [len(expert.kernels.weights) for expert in model.experts]
        measure(f"{experts} experts of {round(np.mean(sizes)):,} vectors", model, X, arguments.limit)


if __name__ == "__main__":
    main()
