"""LightGBM can break the monotone constraints that it was trained with. Find out whether it did.

Run with: python examples/lightgbm_monotone.py   (needs the 'lightgbm' extra)
"""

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


def examine(method: str) -> None:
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


if __name__ == "__main__":
    examine("advanced")
    examine("basic")
