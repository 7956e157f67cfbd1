"""The fast ways to score many leaves or kernels, against the exact scores."""

import numpy as np
import pytest
from forest_cases import ForestCase
from prover_cases import Case, compare, model_of

import verishape as vs
from verishape.model import exact
from verishape.model.terms import boxes, kernels


@pytest.mark.parametrize("seed", range(25))
def test_a_forest_scores_as_its_leaves_do_and_survives_its_file(seed, tmp_path):
    case = ForestCase.random(seed)
    twin, points = case.as_boxes(), case.inputs()[:60]
    case.model.save(tmp_path / "model.json")
    assert vs.load_model(tmp_path / "model.json") == case.model
    for point in points:
        scores = (exact.evaluate(model, point).scores for model in (case.model, twin))
        assert not any(compare(*pair) for pair in zip(*scores, strict=True))
    if points and case.model.classes:
        assert case.model.predict(points).tolist() == twin.predict(points).tolist()
    elif points:
        assert np.allclose(
            case.model.predict(points), twin.predict(points), atol=100 * (abs(twin.predict(points)) > 1e9) + 1e-9
        )


@pytest.mark.parametrize("seed", range(40))
def test_the_index_finds_the_boxes_that_hold_each_row(seed, monkeypatch):
    plain, indexed = Case.random(seed, kernels=0), Case.random(seed, kernels=0)
    if not (points := plain.inputs()):
        return
    rows, experts = plain.model.encode(points), [n for n, e in enumerate(plain.model.experts) if e.boxes]
    expected = plain.model.decide(rows), [plain.model.memberships(rows, expert).tolist() for expert in experts]
    monkeypatch.setattr(boxes, "FEW_BOXES", 0)
    assert indexed.model.decide(rows).tolist() == expected[0].tolist()
    assert [indexed.model.memberships(rows, expert).tolist() for expert in experts] == expected[1]


@pytest.mark.parametrize(
    ("split", "tree"),
    [
        ({"gt": 0}, {"nodes": [0, -1, -1], "weights": [1, 2]}),
        ({"le": 0}, {"nodes": [1, -1, -1], "weights": [1, 2]}),
        ({"le": 0}, {"nodes": [-1, 0, -1], "weights": [1, 2]}),
        ({"le": 0}, {"nodes": [0, -1], "weights": [1]}),
        ({"le": 0}, {"nodes": [0, -1, -1], "weights": [1]}),
        ({"le": 0}, {"nodes": [], "weights": []}),
    ],
)
def test_a_malformed_forest_is_refused(split, tree):
    with pytest.raises((vs.InputError, ValueError), match=r"split|preorder"):
        model_of(["x"], {"intercept": 0, "forest": {"splits": [{"feature": "x"} | split], "trees": [tree]}})


@pytest.mark.parametrize("seed", range(20))
def test_a_rough_sum_of_kernels_holds_the_exact_one_and_changes_no_sign(seed, monkeypatch):
    case = Case.random(seed, kernels=1)
    points = case.inputs()[:20]
    written_out = [exact.score(case.model, point) for point in points]
    monkeypatch.setattr(kernels, "MANY_KERNELS", 0)
    for point, expected in zip(points, written_out, strict=True):
        score = exact.score(case.model, point)
        assert (compare(score, expected), compare(score, 0.0)) == (0, compare(expected, 0.0))
        if score and score.rough:
            assert compare(expected, score.rough[0]) >= 0 >= compare(expected, score.rough[1])
