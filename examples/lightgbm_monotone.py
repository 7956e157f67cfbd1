"""LightGBM can break the monotone constraints that it was trained with. Find out whether it did, and repair it.

Run with: python examples/lightgbm_monotone.py   (needs the 'lightgbm' extra)
"""

import itertools
import tempfile
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd

import verishape as vs

FEATURES = ["debts", "arrears", "age_band", "region"]
SPEC = vs.Spec(
    [
        vs.Property(id=f"more-{name}", kind="monotone", feature=name, toward="decline", on="score")
        for name in ("debts", "arrears")
    ],
    domain={name: {"min": 0, "max": 9, "integer": True, "missing": True} for name in FEATURES},
)


def applications() -> tuple[pd.DataFrame, np.ndarray]:
    """1,000 made-up loan applications, with 15% of their values missing."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, 10, (1000, 4)), columns=FEATURES)
    risk = X["debts"] + X["arrears"] + 3 * np.sin(X["age_band"]) + random.normal(0, 3, len(X))
    return X.mask(random.random(X.shape) < 0.15), np.where(risk > 9, "decline", "approve")


def examine(method: str) -> lgb.LGBMClassifier:
    native = lgb.LGBMClassifier(
        n_estimators=30,
        num_leaves=15,
        monotone_constraints=[1, 1, 0, 0],
        monotone_constraints_method=method,
        verbose=-1,
    ).fit(*applications())
    print(f"monotone_constraints_method={method!r}")
    for outcome in vs.verify(native, SPEC).properties:
        print(f"  {outcome.id}: {outcome.verdict}")
        if outcome.counterexample:
            pair = pd.DataFrame(list(outcome.counterexample.points), dtype=float)[FEATURES]
            pair["LightGBM's P(decline)"] = native.predict_proba(pair)[:, 1]
            print("    " + pair.to_string(index=False).replace("\n", "\n    "))
    return native


def falls(booster: lgb.Booster) -> int:
    """In how many steps up in debts or arrears LightGBM's own predict lowers the risk, of all that the domain has."""
    every_input = pd.DataFrame(itertools.product([*range(10), np.nan], repeat=4), columns=FEATURES)
    risk = booster.predict(every_input).reshape(11, 11, 11, 11)
    return int((np.diff(risk[:10], axis=0) < 0).sum() + (np.diff(risk[:, :10], axis=1) < 0).sum())


def repair(native: lgb.LGBMClassifier) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "repaired.txt")
        print(vs.repair(native, SPEC, applications(), native_out=path))
        before, after = falls(native.booster_), falls(lgb.Booster(model_file=path))
    print(f"By LightGBM's own predict, the risk falls in {before} steps before the repair, and in {after} after it.")


if __name__ == "__main__":
    broken = examine("advanced")
    examine("basic")
    print("Repairing the first:")
    repair(broken)
