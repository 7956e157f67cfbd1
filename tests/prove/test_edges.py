"""Legal models and specs at the edges: of the doubles, of a calibration, and of what a model may leave out."""

import itertools

import pytest
from edge_cases import EdgeCase
from prover_cases import model_of

import verishape as vs
from verishape.checker import check_folder
from verishape.model import exact

BUMP = {"type": "gaussian", "inputs": ["x"], "gamma": [1], "centers": [[0]], "weights": [2]}
LOGISTIC = {"slope": 1, "offset": 0}


def verdicts(model, *properties, **keys):
    spec = vs.Spec([{"id": f"p{number}"} | each for number, each in enumerate(properties)], **keys.pop("spec", {}))
    return [entry.verdict for entry in vs.verify(model, spec, **keys)]


def test_predict_is_the_exact_decision_where_formulas_overflow_and_underflow():
    for case in map(EdgeCase.random, range(60)):
        if case.model.classes:
            points = [{name: point[name] for name in case.model.positions} for point in case.inputs()]
            due = [case.model.classes[exact.decide(case.model, point)] for point in points]
            assert case.model.predict(points).tolist() == due


@pytest.mark.parametrize("formula", ["x * x * (y - z)", "(y - z) * x * x", "abs(x * x * (y - z))", "x * x / (y - z)"])
def test_a_formula_that_overflows_on_the_way_is_not_taken_for_missing(formula):
    expert = {"intercept": -1, "kernels": BUMP | {"inputs": ["u"]}}
    model = model_of("xyz", expert, derived=[{"name": "u", "formula": formula}])
    points = [dict(zip("xyz", row, strict=True)) for row in itertools.product([-1e200, 0.0, 1.0, 1e200], repeat=3)]
    assert model.predict(points).tolist() == [model.classes[exact.decide(model, point)] for point in points]


@pytest.mark.parametrize(
    ("calibration", "least"),
    [
        (LOGISTIC, 0),
        (LOGISTIC | {"inner": LOGISTIC}, 0.5),
        (LOGISTIC | {"inner": LOGISTIC, "curve": [[0, 0.25], [1, 1]]}, 0.25),
        (LOGISTIC | {"curve": [[0, 0.25], [1, 1]]}, 0.25),
    ],
)
def test_only_an_abstention_has_the_least_probability(calibration, least):
    model = model_of("x", {"intercept": 5, "kernels": BUMP}, calibration=calibration)
    assert model.predict_proba([{"x": None}])[0, 1] == least
    spec = {"domain": {"x": {"min": 0, "max": 1, "missing": True}}}
    at_most = {"kind": "score", "on": "probability", "max": least}
    assert verdicts(model, at_most | {"where": "x >= 0"}, spec=spec) == ["refuted"]
    assert verdicts(model, at_most | {"where": "missing(x)"}, spec=spec) != ["refuted"]
    if least:
        band = {"kind": "invariant", "features": ["x"], "on": "probability", "band": [least, 0.7]}
        assert verdicts(model, band, spec=spec) != ["proved"]


def test_numbers_of_any_length_reach_the_solver_and_come_back():
    tiny, model = " * 1e-300" * 20, model_of("xy", {"intercept": -1, "linear": {"x": 1}})
    claims = [{"kind": "class", "predict": "no", "where": f"x * y{tiny} < y and y == 1 and x {op} 1"} for op in "<>"]
    assert verdicts(model, *claims, engine="smt") == ["proved", "refuted"]


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "c"]])
def test_a_model_without_experts_is_checked_like_any_other(classes, tmp_path):
    claims = [{"kind": "class", "predict": label} for label in classes]
    assert verdicts(model_of("x", classes=classes), *claims, proofs=tmp_path).count("proved") == 1
    assert all(entry.stands for entry in check_folder(tmp_path))
