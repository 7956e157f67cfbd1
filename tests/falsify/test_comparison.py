"""Telling a right port of a model from a wrong one."""

import numpy as np
import pytest
from drawn_models import boxes, model_of

from verishape import InputError, Spec
from verishape.falsify import run_tests
from verishape.model import Rows

CUTS = [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]
STRIPES = model_of(boxes(-1.0, *((2.0 * (-1) ** index, {"x": {"gt": cut}}) for index, cut in enumerate(CUTS))))
STEADY = {"id": "p", "kind": "invariant", "features": ["y"]}
FLOAT32 = {name: {"min": 0, "max": 1, "float32": True} for name in "xy"}
NEAREST = np.float32(CUTS)
BELOW = np.where(NEAREST.astype(float) > CUTS, np.nextafter(NEAREST, np.float32(0)), NEAREST)  # right for `>`


def port(cuts):
    return lambda table: np.where((np.float32(table["x"])[:, None] > cuts).sum(axis=1) % 2, "yes", "no")


def compared(model, predict, domain=FLOAT32, prop=STEADY, **options):
    return run_tests(model, Spec([prop], domain=domain), predict=predict, max_inputs=1000, **options).tests[0]


def test_a_right_float32_port_passes_only_if_the_domain_says_float32():
    assert compared(STRIPES, port(BELOW)).gate == "passed"
    assert compared(STRIPES, port(BELOW), domain={}).disagreement


@pytest.mark.parametrize("wrong", np.flatnonzero(NEAREST != BELOW))
def test_one_constant_rounded_to_nearest_is_caught_at_the_one_input_that_shows_it(wrong):
    test = compared(STRIPES, port(np.where(np.arange(len(CUTS)) == wrong, NEAREST, BELOW)))
    assert test.gate == "failed" and test.disagreement.point["x"] == float(NEAREST[wrong])


@pytest.mark.parametrize(
    "prop",
    [
        STEADY | {"where": "x + y < 1.1"},
        {"id": "p", "kind": "class", "predict": "no", "where": "x < 0.11", "radius": {"x": "7%"}},
        {"id": "p", "kind": "robust", "radius": {"x": 0.03}},
    ],
)
def test_a_copy_is_given_nothing_but_float32(prop):
    seen, data = [], Rows(STRIPES.encode({"x": [0.11, 0.55], "y": [0.1, 0.3], "kind": ["a", "b"]}))
    test = compared(STRIPES, lambda table: seen.append(table[["x", "y"]]) or port(BELOW)(table), prop=prop, data=data)
    values = np.concatenate(seen)
    assert test.inputs > 100 and (values == np.float32(values)).all() and test.disagreement is None


def test_a_slip_between_two_of_three_classes_is_caught():
    def model(above):
        stages = [boxes(0.0), boxes(-1.0, (2.0, {"x": {"gt": 0.25}})), boxes(-1.0, (3.0, {"x": {above: 0.75}}))]
        return model_of(*(e | {"class": c} for e, c in zip(stages, "abc", strict=True)), classes=list("abc"))

    found = compared(model("gt"), model("ge").predict, domain={}).disagreement
    assert (found.point["x"], found.model, found.copy) == (0.75, "b", "c")
    with pytest.raises(InputError, match="a score of every class"):
        compared(model("gt"), model("gt").predict, prop=STEADY | {"of": "b", "on": "score"}, score=lambda t: t["x"])


def test_a_regressors_copy_may_round_its_sums_but_not_slip_on_a_face():
    model = model_of(boxes(0.1, (2.0, {"x": {"gt": 0.25}})) | {"linear": {"x": -0.3}}, classes=[])
    assert compared(model, lambda t: np.float32(0.1 + 2 * (t["x"] > 0.25) - 0.3 * t["x"])).gate == "passed"
    found = compared(model, lambda t: 0.1 + 2 * (t["x"] >= 0.25) - 0.3 * t["x"]).disagreement
    assert (found.point["x"], found.copy - found.model) == (0.25, pytest.approx(2))
