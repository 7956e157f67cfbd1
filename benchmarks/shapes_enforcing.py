"""What training under a spec costs the shape model on held-out rows.

Usage: python benchmarks/shapes_enforcing.py DATA_FOLDER [SPLITS]
"""

import sys
import time
from pathlib import Path

import pandas as pd
from sklearn.model_selection import train_test_split

import verishape as vs
from verishape.prove import verify


def measure(table: Path, spec: Path, seed: int) -> dict[str, object]:
    frame = pd.read_csv(table, keep_default_na=False, na_values=[""])
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    start = time.process_time()
    fitted = vs.ShapeClassifier(spec=spec).fit(X_train, y_train)
    seconds, report = time.process_time() - start, fitted.enforcement_
    before, after = (100 * (m.predict(X_test) == y_test).mean() for m in (report.unconstrained, fitted.model_))
    return {
        "table": table.stem,
        "proved": verify(fitted.model_, spec).verdict == "proved",
        "repaired": len(report.repaired),
        "rounds": report.rounds,
        "accuracy without": before,
        "accuracy with": after,
        "cost": before - after,
        "seconds": seconds,
    }


if __name__ == "__main__":
    folder, splits = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 3
    specs = sorted(Path(__file__).with_name("shapes_specs").glob("*.toml"))
    runs = [measure(folder / f"{spec.stem}.csv", spec, seed) for spec in specs for seed in range(splits)]
    print(pd.DataFrame(runs).groupby("table").mean().round(2).to_string())
