"""`robust`, `covered` and `rate`."""

import random

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from prover_cases import Case, model_of
from scipy.stats import binomtest

import verishape as vs
from verishape.checker import check_folder
from verishape.model import Seen, Training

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


@pytest.mark.parametrize("seed", range(10))
def test_rows_with_no_label_count_or_are_said_to_be_left_out(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"x": rng.integers(-3, 4, 30), "group": rng.choice(["a", "b"], 30)})
    rows["y"] = rng.choice(np.array(["yes", "no", None]), 30)
    properties = [
        {"id": "parity", "kind": "rate", "predict": "yes", "by": "group", "min_ratio": 0.8},
        {"id": "covered", "kind": "covered", "where": "x > 0", "min_rows": 12},
        {"id": "steady", "kind": "robust", "radius": {"x": 1}},
        {"id": "recall", "kind": "rate", "predict": "yes", "label": "yes", "where": "x > -3", "min": 0.5},
    ]
    result = vs.verify(STEP, vs.Spec(properties), rows, proofs=tmp_path)
    unlabelled = vs.verify(STEP, vs.Spec(properties), rows.drop(columns="y"))
    assert [result[id] for id in ("parity", "covered")] == [unlabelled[id] for id in ("parity", "covered")]
    assert result["steady"].robustness.rows == unlabelled["steady"].robustness.rows
    certified, found = rows[(rows.x > 1) | (rows.x < 0)], result["steady"].robustness
    right = (certified.y == np.where(certified.x > 0, "yes", "no")).sum()
    assert (found.certified, found.right, found.unlabelled) == (len(certified), right, certified.y.isna().sum())
    assert f"right on {right} of those" in result["steady"].reason
    left_out = (rows.y.isna() & (rows.x > -3)).sum()
    assert result["recall"].unlabelled_rows == left_out and f"leaves out {left_out} rows" in str(result)
    assert all(entry.stands for entry in check_folder(tmp_path))


@pytest.mark.parametrize(
    ("second_group", "keys", "empty"),
    [
        ([], {}, ("b",)),
        ([], {"where": "group == 'a'"}, ()),
        ([], {"domain": {"group": {"values": ["a"]}}}, ()),
        ([(1, "b", "no")], {}, ()),
        ([(1, "b", "no")], {"label": "yes"}, ("b",)),
        ([(1, "b", None), (1, None, None)], {"label": "yes"}, ("b", "(missing)")),
        ([(2, "b", "no")], {"label": "yes", "by": "x"}, ("2",)),
    ],
)
def test_a_group_with_no_row_to_count_is_named(second_group, keys, empty):
    rows = pd.DataFrame([(1, "a", "yes"), *second_group], columns=["x", "group", "y"])
    entry = judged(rows, kind="rate", predict="yes", min=0.5, **{"by": "group"} | keys)
    assert entry.empty_groups == empty
    assert any("says nothing of" in warning for warning in entry.warnings) == bool(empty)


def drawn(seed, share_found):
    x = np.random.default_rng(seed).uniform(share_found - 1, share_found, 200)
    return pd.DataFrame({"x": x, "group": "a", "y": "yes"})


RECALL = {"id": "p", "kind": "rate", "predict": "yes", "label": "yes", "min": 0.8}


@pytest.mark.parametrize("confidence", [None, 0.95])
@pytest.mark.parametrize(("on_data", "on_holdout"), [(0.99, 0.5), (0.5, 0.99)])
def test_a_holdout_decides_a_rate_with_a_confidence(on_data, on_holdout, confidence, tmp_path):
    spec = vs.Spec([RECALL | {"confidence": confidence}])
    entry = vs.verify(STEP, spec, drawn(0, on_data), holdout=drawn(1, on_holdout), proofs=tmp_path)["p"]
    assert entry.verdict == ("met" if (on_holdout if confidence else on_data) > 0.8 else "refuted")
    assert (entry.on_holdout, entry.warnings) == (bool(confidence), ())
    assert all(entry.stands for entry in check_folder(tmp_path))


def test_a_bound_on_rows_that_trained_the_model_is_warned_of():
    seen, fresh = drawn(0, 0.99), drawn(1, 0.98)
    trained = replace(STEP, training=Training(len(seen), {"x": Seen(float(seen.x.min()), float(seen.x.max()))}))

    def warned(model, data, holdout=None):
        return " ".join(vs.verify(model, vs.Spec([RECALL | {"confidence": 0.95}]), data, holdout=holdout)["p"].warnings)

    assert "bounds rest on the rows that trained" in warned(trained, seen)
    assert "bounds rest on the rows that trained" in warned(trained, pd.concat([seen, fresh]))
    assert "bounds rest on the rows that trained" in warned(trained, None, seen)
    assert "may rest on" in warned(trained, seen[:99]) and "may rest on" in warned(STEP, fresh)
    assert "20 of the 220 held-out rows are also" in warned(STEP, seen, pd.concat([seen[:20], fresh]))
    assert not warned(trained, fresh) and not warned(trained, seen, fresh)


def test_a_score_claim_names_its_class():
    assert judged(None, kind="score", max=5).claim == "For every input, the score of 'yes' is at most 5."


@pytest.mark.parametrize(
    ("where", "warns"), [("age > 30", True), ("age > 30 and not missing(age)", False), ("age > 30 or x < 0", False)]
)
def test_rows_that_lack_a_value_of_the_tables_own_column_do_not_vanish(where, warns):
    rows = table((3, 2), (3, 2)).assign(age=lambda rows: np.where(rows.x > 0, 40, np.nan))
    entry = judged(rows, kind="rate", predict="yes", where=where, by="group", min=0.9)
    assert any("none of the 4 rows with no age" in warning for warning in entry.warnings) == warns
