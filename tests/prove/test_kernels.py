"""Properties of kernels on continuous features, whose answers are known in closed form or from a fine grid."""

import math
import random

import numpy as np
import pytest
from prover_cases import model_of

import verishape as vs

ENGINES = ["auto", "smt"]


def bump(inputs, center, intercept, gamma=1.0, kind="gaussian"):
    kernels = {"type": kind, "inputs": inputs, "gamma": [gamma] * len(inputs), "centers": [center], "weights": [1]}
    return {"intercept": intercept, "kernels": kernels}


def verdict(model, engine, domain=None, **keys):
    return vs.verify(model, vs.Spec([{"id": "p", **keys}], domain=domain), engine=engine, timeout=30)["p"].verdict


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("half", "expected"), [(1.414, "proved"), (1.415, "refuted")])
def test_a_square_in_a_disc_of_radius_two(engine, half, expected):
    model = model_of("ab", bump(["a", "b"], [0, 0], -math.exp(-4)))
    where = f"-{half} <= a <= {half} and -{half} <= b <= {half}"
    assert verdict(model, engine, kind="class", predict="yes", where=where) == expected


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("kind", ["gaussian", "triweight"])
def test_a_needle_in_an_unbounded_domain_is_found(engine, kind):
    model = model_of("ab", bump(["a", "b"], [123.456, -7e5], -0.9, gamma=1e10, kind=kind))
    assert verdict(model, engine, kind="class", predict="no") == "refuted"
    assert verdict(model, engine, kind="class", predict="no", where="a > 123.457") == "proved"
    assert verdict(model, engine, kind="score", min=-0.9, max=0.1) == "proved"


def test_a_peak_that_only_touches_zero_counts_unless_the_model_is_strict():
    peak = bump(["a"], [0.37], -1)
    assert verdict(model_of("a", peak), "auto", kind="class", predict="no") == "refuted"
    assert verdict(model_of("a", peak, strict=True), "auto", kind="class", predict="no") == "proved"


@pytest.mark.parametrize("engine", ENGINES)
def test_the_slope_is_summed_over_both_routes(engine):
    """The tanh route rises for a < 0, where the direct one falls by more."""
    derived = [{"name": "h", "tanh": {"weights": {"a": 0.2}, "bias": 0}}]
    model = model_of("a", bump(["h", "a"], [1, -3], -0.1), derived=derived)
    keys = {"kind": "monotone", "feature": "a", "on": "score", "where": "-2 <= a <= 0"}
    assert verdict(model, engine, toward="no", **keys) == "proved"
    assert verdict(model, engine, toward="yes", **keys) == "refuted"


@pytest.mark.parametrize(("weight", "strict", "label"), [(-1, False, "no"), (1, True, "yes")])
def test_the_sign_of_a_gaussian_survives_underflow(weight, strict, label):
    expert = bump(["a"], [0], 0)
    expert["kernels"]["weights"] = [weight]
    model = model_of("a", expert, strict=strict)
    assert verdict(model, "auto", kind="class", predict=label) == "proved"
    gaps = verdict(model, "auto", {"a": {"missing": True}}, kind="class", predict=label)
    assert gaps == ("proved" if label == "no" else "refuted")


def test_an_input_with_no_gamma_changes_nothing():
    expert = bump(["a", "b"], [0, 0], -0.5)
    expert["kernels"]["gamma"] = [1, 0]
    assert verdict(model_of("ab", expert), "auto", kind="invariant", features=["b"]) == "proved"
    expert["kernels"] |= {"gamma": [0, 0], "centers": [[0, 0], [1, 1]], "weights": [1.5, -1]}
    assert verdict(model_of("ab", expert), "auto", kind="class", predict="yes") == "proved"


@pytest.mark.parametrize("way", [1, -1])
def test_predict_agrees_with_a_proof_when_two_experts_are_too_close_to_compare(way):
    below, above = bump(["a"], [0], 0), bump(["h"], [1], 1)
    below["kernels"]["weights"] = above["kernels"]["weights"] = [-1]
    model = model_of("a", *[below, above][::way], derived=[{"name": "h", "tanh": {"weights": {"a": 1}, "bias": 0}}])
    assert verdict(model, "auto", kind="class", predict="yes") == "proved"
    assert set(model.predict([[0], [800], [1e300]])) == {"yes"}


def test_a_region_along_the_argument_of_a_tanh_is_decided_with_z3():
    derived = [{"name": "h", "tanh": {"weights": {"a": 1, "b": 1}, "bias": 0}}]
    model = model_of("ab", bump(["h"], [1], -math.exp(-0.04)), derived=derived)  # fires from a + b = 1.0986
    assert verdict(model, "auto", kind="class", predict="no", where="a + b <= 1.098") == "proved"
    assert verdict(model, "auto", kind="class", predict="no", where="a + b <= 1.099") == "refuted"


@pytest.mark.parametrize("kind", ["gaussian", "triweight"])
def test_random_ensembles_agree_with_a_fine_grid(kind):
    rng, axis = random.Random(0), np.linspace(-1, 1, 81)
    grid = np.array(np.meshgrid(axis, axis, indexing="ij")).reshape(2, -1).T
    domain, proved = {name: {"min": -1, "max": 1} for name in "ab"}, 0
    for _ in range(12):
        experts = [
            {
                "intercept": rng.uniform(-1, 0.5),
                "kernels": {
                    "type": kind,
                    "inputs": ["a", "b"],
                    "gamma": [rng.choice([0.1, 0.4])] * 2,
                    "centers": [[rng.uniform(-2, 2), rng.uniform(-2, 2)] for _ in range(5)],
                    "weights": [rng.uniform(-2, 2) for _ in range(5)],
                },
            }
            for _ in range(2)
        ]
        model = model_of("ab", *experts)
        scores = model.decision_function(grid).reshape(len(axis), -1)
        low, high = float(scores.min()), float(scores.max())
        assert verdict(model, "auto", domain, kind="score", min=low - 0.03, max=high + 0.03) == "proved"
        assert verdict(model, "auto", domain, kind="score", max=high - 1e-9) == "refuted"
        for toward, sign in (("yes", 1), ("no", -1)):
            if verdict(model, "auto", domain, kind="monotone", feature="a", toward=toward) == "proved":
                proved += 1
                assert (sign * np.diff((scores >= 0).astype(int), axis=0) >= 0).all()
    assert proved > 5
