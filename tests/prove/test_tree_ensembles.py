"""Claims about whole ensembles that should need little or no search."""

import json
from unittest import mock

import lightgbm
import numpy as np
import pytest
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from prover_cases import Case
from sklearn.ensemble import HistGradientBoostingClassifier

import verishape as vs
from verishape.checker import check_folder
from verishape.claims import factors
from verishape.prove import presolve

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


def test_presolving_changes_no_verdict_and_its_regions_are_confirmed(monkeypatch, tmp_path):
    monkeypatch.setattr(presolve, "MANY_BOXES", 0)
    for seed in range(20):
        case = Case.random(seed)
        result = vs.verify(case.model, case.spec, proofs=tmp_path)
        assert {entry.id: entry.verdict for entry in result.properties} == case.verdicts()
        assert all(entry.stands or "Z3" in entry.detail for entry in check_folder(tmp_path))


@settings(derandomize=True, deadline=None, database=None)
@given(*[st.lists(st.dictionaries(st.sampled_from("ab"), st.integers(0, 2**12)), max_size=12)] * 2)
def test_sorted_edges_find_the_same_overlaps_as_trying_every_pair(these, those):
    expected = [
        sum(
            all(bits & other[name] for name, bits in sides.items() if name in other) << index
            for index, other in enumerate(those)
        )
        for sides in these
    ]
    with mock.patch.object(factors, "FEW_SIDES", 0):
        assert list(factors._overlaps([(sides, 0) for sides in these], [(sides, 0) for sides in those])) == expected
