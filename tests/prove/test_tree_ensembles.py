"""Claims about whole ensembles that should need little or no search."""

import json

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier

import verishape as vs

SIGNS = [1, -1, 0, 0]


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    "native",
    [
        xgboost.XGBClassifier(n_estimators=25, monotone_constraints=tuple(SIGNS), n_jobs=1),
        lightgbm.LGBMClassifier(n_estimators=25, monotone_constraints=SIGNS, n_jobs=1, verbose=-1),
        HistGradientBoostingClassifier(max_iter=25, monotonic_cst=SIGNS),
    ],
    ids=lambda native: type(native).__name__,
)
def test_monotone_trees_are_proved_monotone_in_one_step(native, gaps, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    y = X[:, 0] - X[:, 1] + X[:, 2] * X[:, 3] + rng.normal(size=600) > 0
    X[rng.random(X.shape) < 0.1 * gaps] = np.nan
    claims = [
        {"id": f"{name} {on}", "kind": "monotone", "feature": name, "toward": toward, "on": on}
        for name, toward in (("x0", True), ("x1", False))
        for on in ("decision", "score")
    ]
    spec = vs.Spec(claims, domain={f"x{index}": {"missing": gaps} for index in range(4)})
    assert vs.verify(native.fit(X, y), spec, timeout=20, proofs=tmp_path).verdict == "proved"
    assert {len(json.loads(path.read_text())["proofs"][0]) for path in (tmp_path / "proofs").iterdir()} == {1}
