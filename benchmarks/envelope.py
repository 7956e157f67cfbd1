"""What `init --envelope` shuts out, on every CSV in a folder (the label comes last).

Each split gives 70% of the rows to `init`. The others are fresh: they are counted as they are, and again with each
column shuffled by itself. The whole spec is counted, so its domain as well as its assumptions.

With --proofs, a boosted model's least and greatest score are proved under each envelope. Such tight claims need its
lines. A proof counts if it has a certificate that `check` accepts.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from lightgbm import LGBMClassifier

import verishape as vs
from verishape.cli.init import command as init


def certified_bounds(frame: pd.DataFrame, spec: vs.Spec, folder: Path) -> int:
    X = frame.iloc[:, :-1].astype(dict.fromkeys(frame.iloc[:, :-1].select_dtypes(exclude="number"), "category"))
    boosted = LGBMClassifier(n_estimators=20, num_leaves=8, verbose=-1).fit(X, frame.iloc[:, -1])
    model = vs.import_model(boosted, data=X)
    scores, certified = model.scores(model.encode(X[spec.contains(X)])), 0
    for key, limit, step in (("max", scores.max(), 0.01), ("min", scores.min(), -0.01)):
        while True:
            claim = {"id": key, "kind": "score", key: limit + step}
            tight = vs.Spec([claim], domain=spec.document.domain, assume=spec.document.assume)
            entry = vs.verify(model, tight, proofs=folder / "proofs")[key]
            if entry.verdict != "refuted":
                break
            limit = entry.counterexample.scores[0]
        certified += entry.evidence == "certificate" and bool(vs.check(folder / "proofs"))
    return certified


def measure(table: Path, outside: float, seed: int, folder: Path, proofs: bool) -> dict[str, object]:
    frame = pd.read_csv(table, keep_default_na=False, na_values=[""]).sample(frac=1, random_state=seed)
    known = int(0.7 * len(frame))
    frame[:known].to_csv(folder / "data.csv", index=False)
    flags = ["--target", "last", "--envelope", "--outside", str(outside), "--force", "-o", str(folder / "spec.toml")]
    start = time.process_time()
    CliRunner().invoke(init, [str(folder / "data.csv"), *flags], catch_exceptions=False, standalone_mode=False)
    seconds, spec = time.process_time() - start, vs.load_spec(folder / "spec.toml")
    fresh, random = frame.iloc[known:, :-1], np.random.default_rng(seed)
    shuffled = {name: random.choice(column.to_numpy(), 20_000) for name, column in fresh.items()}
    domain = vs.Spec(domain=spec.document.domain)
    return {
        "table": table.stem,
        "rows": known,
        "lines": len(spec.document.assume),
        "fresh %": 100 * np.mean(~spec.contains(fresh)),
        "by the domain %": 100 * np.mean(~domain.contains(fresh)),
        "shuffled %": 100 * np.mean(~spec.contains(shuffled)),
        "CPU seconds": seconds,
    } | ({"certified, of 2": certified_bounds(frame[:known], spec, folder)} if proofs else {})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--outside", type=float, default=0.02)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--proofs", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        runs = [
            measure(table, arguments.outside, seed, Path(scratch), arguments.proofs)
            for table in sorted(arguments.folder.glob("*.csv"))
            for seed in range(arguments.splits)
        ]
    means = pd.DataFrame(runs).groupby("table").mean().sort_values("rows", ascending=False)
    print(pd.concat([means, means.mean().to_frame("mean").T]).round(1).to_string())
