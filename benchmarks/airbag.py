"""Enforcing a no-fire box on a simulated airbag table, beside patching the plain model with that box.

Usage: python benchmarks/airbag.py [SEEDS]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import verishape as vs

NO_FIRE_UP_TO = (20, 22, 24)  # km/h; each cuts further into the crashes that the table says to fire for
DOMAIN = {
    "delta_v": {"min": 0, "max": 80},
    "peak_g": {"min": 0, "max": 150},
    "angle": {"min": 0, "max": 60},
    "belted": {"min": 0, "max": 1, "integer": True},
}


def crashes(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Crashes and kerb strikes. It fires when the frontal change of speed is high, and sooner with no belt."""
    rng = np.random.default_rng(seed)
    kerb = rng.random(rows) < 0.4
    delta_v = np.where(kerb, rng.uniform(0, 10, rows), rng.uniform(5, 70, rows))
    peak_g = np.where(kerb, rng.uniform(2, 60, rows), delta_v * rng.uniform(0.6, 1.6, rows))
    angle, belted = rng.uniform(0, 40, rows), (rng.random(rows) < 0.8).astype(int)
    severity = delta_v * np.cos(np.radians(angle)) + rng.normal(0, 0.5, rows)
    table = pd.DataFrame({"delta_v": delta_v, "peak_g": peak_g, "angle": angle, "belted": belted}).round(1)
    return table, np.where(severity > 18 + 6 * belted, "fire", "hold")


def measure(limit: int, seed: int) -> dict[str, float]:
    (X, y), (X_test, y_test) = crashes(4_000, 0), crashes(20_000, 1)
    no_fire = {"id": "no-fire", "kind": "class", "where": f"delta_v <= {limit} and peak_g <= 120", "predict": "hold"}
    must_fire = {"id": "must-fire", "kind": "class", "where": "delta_v >= 35 and angle <= 45", "predict": "fire"}
    spec = vs.Spec([no_fire, must_fire], domain=DOMAIN)
    fitted = vs.ShapeClassifier(spec=spec, random_state=seed).fit(X, y)
    patched = fitted.enforcement_.unconstrained.predict(X_test)
    patched = np.where(
        X_test.eval(no_fire["where"]), "hold", np.where(X_test.eval(must_fire["where"]), "fire", patched)
    )
    figures = {"no fire up to": limit, "seed": seed, "shapes": len(fitted.model_.experts[0].boxes)}
    for name, given in (("enforced", fitted.predict(X_test)), ("patched", patched)):
        figures[f"false fires, {name}"] = int(((given == "fire") & (y_test == "hold")).sum())
        figures[f"missed, {name}"] = int(((given == "hold") & (y_test == "fire")).sum())
    return figures


if __name__ == "__main__":
    warnings.simplefilter("ignore", vs.VerishapeWarning)
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 4)
    print(pd.DataFrame([measure(limit, seed) for limit in NO_FIRE_UP_TO for seed in seeds]).to_string(index=False))
