"""Write cases for `boxes.py`: sums of boxes fitted to tables, each with four tight bounds on its score.

The boxes are nodes of random trees of depth 3, and their weights a logistic regression's, on a grid of 1/256.
Two bounds are the least and the greatest score, which bisection with verishape finds, and two are one step inside
them. The peers' verdicts in `boxes.py` confirm them.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from msgspec.structs import replace
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import verishape as vs
from verishape.geometry import Condition
from verishape.model import Box, Expert, Feature

STEP = 1 / 256


def nodes_of(tree, names, node=0, ends=None):
    """The box of each node but the root."""
    if ends:
        yield {name: Condition(**bounds) for name, bounds in ends.items()}
    if tree.children_left[node] >= 0:
        name, threshold, ends = names[tree.feature[node]], float(tree.threshold[node]), ends or {}
        for child, key in ((tree.children_left[node], "le"), (tree.children_right[node], "gt")):
            yield from nodes_of(tree, names, child, ends | {name: ends.get(name, {}) | {key: threshold}})


def fitted_boxes(X, y, count, seed):
    booster = GradientBoostingClassifier(n_estimators=count // 3, subsample=0.5, max_features=0.5, random_state=seed)
    found = (where for (member,) in booster.fit(X, y).estimators_ for where in nodes_of(member.tree_, list(X)))
    distinct = list({frozenset(where.items()): where for where in found}.values())
    blank = vs.Model(features=tuple(map(Feature, X)), classes=(0, 1), experts=(Expert(0.0),))
    inside = np.column_stack([blank.inside(where, X.to_numpy()) for where in distinct])
    weights = np.round(LogisticRegression(C=3, max_iter=1000).fit(inside, y).coef_[0] / STEP) * STEP
    heaviest = np.argsort(-np.abs(weights), kind="stable")[:count]
    return replace(blank, experts=(Expert(0.0, tuple(Box(float(weights[i]), distinct[i]) for i in heaviest)),))


def extreme(model, key, limit):
    """The least (`min`) or the greatest (`max`) score; None if that takes too long."""
    sign, reached, proved = (1 if key == "max" else -1), -1e4, 1e4
    while reached < proved:
        middle = np.floor((reached + proved) / 2 / STEP) * STEP
        entry = vs.verify(model, vs.Spec([{"id": "p", "kind": "score", key: sign * middle}]), timeout=limit)["p"]
        if entry.verdict == "unknown":
            return None
        reached, proved = (sign * entry.counterexample.scores[0], proved) if entry.counterexample else (reached, middle)
    return float(sign * reached)


def write_case(folder, model, limit):
    least, most = extreme(model, "min", limit), extreme(model, "max", limit)
    if least is None or most is None:
        print(f"{folder.name}: left out, as its extremes were not found in time")
        return
    bounds = [{"min": least}, {"min": least + STEP}, {"max": most}, {"max": most - STEP}]
    model.save(folder / "model.json")
    vs.Spec([{"id": f"p{n}", "kind": "score"} | keys for n, keys in enumerate(bounds, 1)]).save(folder / "spec.toml")
    verdicts = {f"p{n}": {"verdict": "proved" if n % 2 else "refuted"} for n in range(1, 5)}
    (folder / "expected.json").write_text(json.dumps(verdicts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", help="CSV files, each with its label last")
    parser.add_argument("-o", dest="folder", required=True, type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--boxes", type=int, nargs="+", default=[600])
    parser.add_argument("--limit", type=float, default=30, help="seconds for each step of the bisection")
    arguments = parser.parse_args()
    for path in arguments.tables:
        table = pd.read_csv(path).dropna()
        table = table.sample(min(len(table), 4000), random_state=0)
        labels = table.pop(table.columns[-1])
        X, y = table.select_dtypes("number").iloc[:, :20].astype(float), labels == labels.mode()[0]
        for seed, count in ((seed, count) for seed in arguments.seeds for count in arguments.boxes):
            folder = arguments.folder / f"{Path(path).stem}-{count}-{seed}"
            write_case(folder, fitted_boxes(X, y, count, seed), arguments.limit)


if __name__ == "__main__":
    main()
