"""Both learners under the example specs: whether they end proved, and what that costs on held-out rows.

Usage: python benchmarks/enforce.py DATA_FOLDER [SPLITS]

If the folder has ai4i_physics.toml, the laws by which that table was simulated, both learners train under it.
"""

import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from local import PREFERRED, splits

import verishape as vs

SPECS = Path(__file__).parent.parent / "specs"
TABLES = {
    "ai4i": "ai4i_maintenance",
    "german_credit": "german_credit",
    "heart": "heart_cleveland",
    "pima": "pima_diabetes",
}


def measure(estimator: object, spec: Path, split: list, preferred: object) -> dict[str, float]:
    X_train, X_test, y_train, y_test = split
    start = time.process_time()
    fitted = estimator.set_params(spec=spec).fit(X_train, y_train)
    seconds, plain = time.process_time() - start, fitted.enforcement_.unconstrained
    verdicts = [entry.verdict for entry in vs.verify(plain, spec).properties]
    before, after = (model.predict(X_test) == y_test for model in (plain, fitted.model_))
    return {
        "refuted without": verdicts.count("refuted"),
        "undecided without": len(verdicts) - verdicts.count("refuted") - verdicts.count("proved"),
        "share proved with": vs.verify(fitted, spec).verdict == "proved",
        "accuracy without": 100 * before.mean(),
        "accuracy with": 100 * after.mean(),
        "preferred errors without": 100 * (~before[y_test == preferred]).mean(),
        "preferred errors with": 100 * (~after[y_test == preferred]).mean(),
        "boxes": sum(len(expert.boxes) for expert in fitted.model_.experts),
        "seconds": seconds,
    }


def under_physics(folder: Path, count: int) -> pd.DataFrame:
    """With "ok" preferred, so that its errors are the false alarms."""
    runs = [
        {"learner": type(estimator).__name__} | measure(estimator, folder / "ai4i_physics.toml", split, "ok")
        for split in splits(folder / "ai4i_maintenance.csv", count)
        for estimator in (vs.ShapeClassifier(), vs.LocalEnsembleClassifier(preferred_class="ok"))
    ]
    return pd.DataFrame(runs).groupby("learner").mean().round(2)


if __name__ == "__main__":
    warnings.simplefilter("ignore", vs.VerishapeWarning)
    folder, count = Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 3
    runs = [
        {"spec": name, "learner": type(estimator).__name__}
        | measure(estimator, SPECS / f"{name}.toml", split, PREFERRED[table])
        for name, table in TABLES.items()
        for split in splits(folder / f"{table}.csv", count)
        for estimator in (vs.ShapeClassifier(), vs.LocalEnsembleClassifier(preferred_class=PREFERRED[table]))
    ]
    print(pd.DataFrame(runs).groupby(["spec", "learner"], sort=False).mean().round(2).to_string())
    if (folder / "ai4i_physics.toml").exists():
        print(under_physics(folder, count).to_string())
