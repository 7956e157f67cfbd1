"""`robust`, `covered` and `rate`."""

import random

import pandas as pd
import pytest
from msgspec.structs import replace
from prover_cases import Case, model_of
from scipy.stats import binomtest

import verishape as vs
from verishape.checker import check_folder

FEATURES = ["x", {"name": "group", "categories": ["a", "b"]}]
STEP = model_of(FEATURES, {"intercept": -1, "boxes": [{"weight": 2, "where": {"x": {"gt": 0}}}]}, target="y")


def judged(rows, domain=None, model=STEP, **keys):
    return vs.verify(model, vs.Spec([{"id": "p", **keys}], domain=domain), rows)["p"]


def table(*groups):
    """For each group, so many rows that are given "yes", and so many that are given "no"."""
    rows = [
        (x, name)
        for name, counts in zip("ab", groups, strict=False)
        for x, n in zip((1, -1), counts, strict=True)
        for _ in range(n)
    ]
    return pd.DataFrame(rows, columns=["x", "group"]).assign(y="yes")


def test_each_rows_verdict_agrees_with_enumeration(tmp_path):
    seen = set()
    for seed in range(60):
        case, rng = Case.random(seed), random.Random(seed)
        moving, inputs = [column.name for column in case.columns if column.kind == "integer"], case.inputs()
        if not moving or not inputs:
            continue
        rows, document = rng.choices(inputs, k=6), case.spec.document
        radius = {name: rng.choice([0.5, 1, 2]) for name in moving}
        spec = vs.Spec(
            [{"id": "p", "kind": "robust", "radius": radius}], domain=document.domain, assume=document.assume
        )
        entry = vs.verify(case.model, spec, pd.DataFrame(rows), proofs=tmp_path)["p"]
        for row, verdict in zip(rows, entry.robustness.rows, strict=True):
            near = [
                point
                for point in inputs
                if all(
                    point[n] == v or (n in radius and None not in (v, point[n]) and abs(point[n] - v) <= radius[n])
                    for n, v in row.items()
                )
            ]
            assert verdict.verdict == ("certified" if len(set(case.model.predict(near))) == 1 else "refuted")
            seen.add(verdict.verdict)
        assert check_folder(tmp_path)[0].stands or entry.evidence == "solver"
    assert seen == {"certified", "refuted"}


def test_the_radius_is_closed_and_rows_outside_the_domain_are_not_certified():
    rows = pd.DataFrame({"x": [0.5, 0.5000000000000001, -0.5, 99], "group": "a"})
    entry = judged(rows, {"x": {"max": 9}}, kind="robust", radius={"x": 0.5}, min_share=0.5)
    assert [row.verdict for row in entry.robustness.rows] == ["refuted", "certified", "certified", "outside"]
    assert (entry.verdict, entry.robustness.share) == ("proved", 0.5)
    refuted = judged(rows, {"x": {"max": 9}}, kind="robust", radius={"x": 0.5})
    assert [point["x"] for point in refuted.counterexample.points] == [0.5, 0.0]


@pytest.mark.parametrize(
    "keys", [{"kind": "robust", "radius": {"x": 1}}, {"kind": "covered"}, {"kind": "rate", "predict": "yes", "min": 0}]
)
def test_nothing_passes_without_rows(keys):
    assert judged(None, **keys).verdict == "unknown"
    assert judged(table((3, 3)), where="x > 5", **keys).verdict == (
        "refuted" if keys["kind"] == "covered" else "vacuous"
    )


@pytest.mark.parametrize(
    ("groups", "keys", "expected"),
    [
        ([(9, 1)], {"min": 0.9}, "met"),
        ([(9, 1)], {"min": 0.91}, "refuted"),
        ([(9, 1)], {"max": 0.89}, "refuted"),
        ([(9, 1)], {"min": 0.8, "confidence": 0.95}, "unknown"),
        ([(90, 10)], {"min": 0.8, "confidence": 0.95}, "met"),
        ([(9, 1)], {"min": 0.5, "label": "no"}, "vacuous"),
        ([(5, 5), (4, 6)], {"by": "group", "min_ratio": 0.8}, "met"),
        ([(5, 5), (3, 7)], {"by": "group", "min_ratio": 0.8}, "refuted"),
        ([(5, 5), (5, 5)], {"by": "group", "min_ratio": 0.8, "confidence": 0.9}, "unknown"),
        ([(5, 5)], {"by": "group", "min_ratio": 0.8}, "vacuous"),
        ([(9, 1), (1, 9)], {"by": "group", "min": 0.5}, "refuted"),
    ],
)
def test_rates(groups, keys, expected):
    assert judged(table(*groups), kind="rate", predict="yes", **keys).verdict == expected


def test_a_rates_bounds_are_clopper_and_pearsons():
    (count,) = judged(table((37, 13)), kind="rate", predict="yes", min=0.1, max=0.99, confidence=0.9).counts
    assert (count.low, count.high) == pytest.approx(binomtest(37, 50).proportion_ci(0.9), abs=1e-8)


@pytest.mark.parametrize("confidence", [None, 0.9])
@pytest.mark.parametrize("limit", [{"min": 0.5}, {"min": 0.95}, {"max": 0.05}, {"max": 0.95}])
def test_a_rate_that_rests_on_the_native_rounding_is_neither_met_nor_refuted(limit, confidence):
    keys = {"model": replace(STEP, rounding=1.5), "kind": "rate", "predict": "yes", "confidence": confidence}
    entry = judged(table((9, 1)), **limit, **keys)
    assert entry.verdict == "unknown" and "rounding" in entry.reason


def test_a_share_of_nothing_cannot_be_asked_for():
    with pytest.raises(vs.InputError, match="min_share"):
        judged(table((9, 1)), kind="robust", radius={"x": 1}, min_share=0)
