"""ACAS Xu: shapes that are proved to meet each network's spec, beside a tree and an imported XGBoost model.

The folder holds NAME.nnet.gz and NAME.toml for each network. Times are CPU seconds: run it on one thread.
"""

import argparse
import gzip
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import verishape as vs
from verishape.model.describe import size_text

FEATURES = ["rho", "theta", "psi", "v_own", "v_int"]
ADVISORIES = np.array(["clear", "weak_left", "weak_right", "strong_left", "strong_right"])
NEAREST = 200  # feet


class Network:
    """An NNet file: seven lines of sizes and scales, then each layer's weights and biases."""

    def __init__(self, path: Path) -> None:
        text = gzip.decompress(path.read_bytes()).decode()
        lines = (np.array(line.strip(", ").split(","), float) for line in text.splitlines() if line[:2] != "//")
        _, sizes, _, self.low, self.high, self.mean, self.scale = (next(lines) for _ in range(7))
        self.layers = [[np.array([next(lines) for _ in range(int(size))]) for _ in "wb"] for size in sizes[1:]]

    def advisories(self, encounters: np.ndarray) -> np.ndarray:
        signal = ((encounters - self.mean[:-1]) / self.scale[:-1]).T
        for weights, biases in self.layers:
            costs = weights @ signal + biases
            signal = costs.clip(min=0)
        return ADVISORIES[costs.argmin(axis=0)]

    def table(self, rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
        """Uniform encounters, but with distances uniform in their logarithm: far ones are nearly all clear."""
        rng = np.random.default_rng(seed)
        drawn = pd.DataFrame(rng.uniform(self.low, self.high, (rows, len(FEATURES))), columns=FEATURES)
        drawn = drawn.assign(rho=np.exp(rng.uniform(*np.log([NEAREST, self.high[0]]), rows))).round(4)
        return drawn, pd.Series(self.advisories(drawn.to_numpy()), name="advisory")


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def report(name: str, model: vs.Model, spec: Path, fresh: tuple[pd.DataFrame, pd.Series], network: Network) -> None:
    vs.verify(model, spec, timeout=1)  # the first run also compiles the prover's loops
    result, seconds = timed(lambda: vs.verify(model, spec))
    agreement = (model.predict(fresh[0]) == fresh[1]).mean()
    print(f"  {name}: {size_text(model)}, agrees on {agreement:.2%}, decided in {seconds:.2f} s")
    for entry in result:
        shown = ""
        if example := entry.counterexample:
            rows = model.encode(list(example.points))
            shown = f" at {rows[0].tolist()}: {model.predict(rows)[0]}; the network gives {network.advisories(rows)[0]}"
        print(f"    {entry.id}: {entry.verdict}, {entry.evidence}{shown}", flush=True)


def study(spec: Path, output: Path | None) -> None:
    network = Network(spec.with_suffix(".nnet.gz"))
    (X, y), fresh = network.table(100_000, seed=0), network.table(50_000, seed=1)
    tree = DecisionTreeClassifier(max_leaf_nodes=1_000, random_state=0).fit(X, y)
    fitted, seconds = timed(lambda: vs.ShapeClassifier(max_shapes=100, spec=spec).fit(X, y))
    print(f"{spec.stem}: a tree of 1,000 leaves agrees on {tree.score(*fresh):.2%}; shapes train in {seconds:.0f} s")
    report("shapes", fitted.model_, spec, fresh, network)
    report("shapes without the spec", fitted.enforcement_.unconstrained, spec, fresh, network)
    classes, codes = np.unique(y, return_inverse=True)
    booster = XGBClassifier(n_estimators=100, n_jobs=1).fit(X, codes)
    report("XGBoost", vs.import_model(booster, classes=classes.tolist()), spec, fresh, network)
    if output:
        fitted.model_.save(output / f"{spec.stem}.json")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--networks", nargs="+", help="their names; all by default")
    parser.add_argument("--output", type=Path, help="a folder for the shape models")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", vs.VerishapeWarning)
    for name in arguments.networks or sorted(path.stem for path in arguments.folder.glob("*.toml")):
        study(arguments.folder / f"{name}.toml", arguments.output)
