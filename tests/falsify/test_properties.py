"""Every form of model and of property, on a domain so small that the exact meaning can be tried at every input."""

import itertools
import random

import numpy as np
import pytest
from drawn_models import boxes, model_of

from verishape import Spec
from verishape.falsify import run_tests
from verishape.model import Rows
from verishape.spec import bind
from verishape.spec.replay import refutes

VALUES = {"x": [-2.0, -1.0, 0.0, 1.0, 2.0, 3.0], "y": [1.0, 2.0, 3.0, 4.0, None], "kind": ["a", "b"]}
DOMAIN = {
    "x": {"min": -2, "max": 3, "integer": True},
    "y": {"min": 1, "max": 4, "integer": True, "missing": True},
    "kind": {"values": ["a", "b"], "order": ["b", "a"]},
}
INPUTS = [dict(zip(VALUES, values, strict=True)) for values in itertools.product(*VALUES.values())]
REGIONS = [None, "x >= 1", "abs(x - y) <= 1", "max(x, y) < 3 and kind == 'a'", "not f > 1", "y == 2 or x == 0"]
ON_SCORES = [
    {"kind": "score", "min": -3, "max": 3},
    {"kind": "invariant", "features": ["x"], "tolerance": 2, "within": {"x": 1}},
    {"kind": "invariant", "features": ["y", "kind"], "band": [-1, 1]},
    {"kind": "robust", "radius": {"y": "50%"}, "tolerance": 1},
]
TWO = [
    {"kind": "class", "never": "no", "radius": {"x": 1, "y": "50%"}},
    {"kind": "monotone", "feature": "y", "toward": "no", "tolerance": 1},
    {"kind": "monotone", "feature": "x", "toward": "yes", "on": "probability", "tolerance": 0.2},
    {"kind": "score", "on": "probability", "of": "no", "max": 0.8},
    {"kind": "invariant", "features": ["x"], "on": "probability", "band": [0.3, 0.6]},
    {"kind": "robust", "radius": {"x": 1}, "label": "yes"},
]
THREE = [
    {"kind": "class", "predict": ["a", "c"]},
    {"kind": "class", "never": "c", "radius": {"x": "100%"}},
    {"kind": "monotone", "feature": "x", "order": ["b", "a", "c"]},
    {"kind": "monotone", "feature": "kind", "toward": "b"},
    {"kind": "monotone", "feature": "y", "toward": "c", "on": "score"},
    {"kind": "invariant", "features": ["y"]},
    {"kind": "robust", "radius": {"y": 1}},
    *(prop | {"of": "b"} for prop in ON_SCORES),
]
FORMS = {
    "cut-off": ([None], {"cutoff": 0.5, "calibration": {"slope": 0.7, "offset": 0.1}}, TWO + ON_SCORES),
    "regressor": ([None], {"classes": []}, [{"kind": "monotone", "feature": "y", "toward": "lower"}, *ON_SCORES]),
    "highest": ("abc", {"classes": list("abc")}, THREE),
    "priority": ("bc", {"classes": list("abc"), "decision": "priority", "strict": True}, THREE),
}


def random_expert(rng, label):
    sides = [{name: {rng.choice(["gt", "le"]): rng.randint(0, 3)}} for name in "xyf"] + [{"kind": {"in": ["a"]}}]
    expert = boxes(rng.randint(-1, 1), *((rng.randint(-2, 2), side) for side in sides))
    return expert | {"linear": {rng.choice("xyf"): rng.choice([0, 0.25, -0.5])}, "class": label}


def is_false(bound, claim, firsts):
    for first in firsts:
        for values in itertools.product(*(VALUES[name] for name in claim.varied)):
            second = first | dict(zip(claim.varied, values, strict=True))
            if refutes(bound, claim, [first, second] if claim.varied else [first]):
                return True
    return False


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_just_the_false_properties_are_falsified_in_a_model_and_in_its_copy(form, seed):
    rng, (labels, keys, props) = random.Random(f"{form} {seed}"), FORMS[form]
    experts = [random_expert(rng, label) for label in labels]
    model = model_of(*experts, derived=[{"name": "f", "formula": "y / x"}], **keys)
    spec = Spec([p | {"id": f"p{i}", "where": rng.choice(REGIONS)} for i, p in enumerate(props)], domain=DOMAIN)
    points, bound = rng.sample(INPUTS, 40), bind(spec, model)
    data = Rows(model.encode(points), labels=np.arange(40) % 2 if model.classes else None)
    options = {"data": data, "gaps": [], "max_inputs": 1000, "verified": run_tests(model, Spec())}
    copy = {"predict": model.predict, "score": model.decision_function} if seed else {}
    for claim, test in zip(bound.claims, run_tests(model, spec, **options | copy).tests, strict=True):
        firsts = INPUTS if test.kind != "robust" else points if claim.label is None else points[1::2]
        if not (copy and claim.prop.band):  # a copy's rounding excuses a score at the very edge of a band
            assert (test.outcome == "falsified") == is_false(bound, claim, firsts), claim.statement
        assert test.disagreement is None
        if example := test.counterexample:
            assert refutes(bound, claim, example.points)
            assert list(example.predictions) == model.predict(list(example.points)).tolist()


def test_an_input_that_the_model_ignores_is_varied_but_kept_from_a_copy():
    model, columns = model_of(boxes(-1.0, (2.0, {"x": {"gt": 0.5}}))), set()
    prop = {"id": "p", "kind": "invariant", "features": ["sex"]}
    spec = Spec([prop], domain={"sex": {"values": ["f", "m"]}})
    for copy in (None, lambda table: columns.update(table) or model.predict(table)):
        (test,) = run_tests(model, spec, predict=copy, max_inputs=200).tests
        assert (test.outcome, test.gate) == ("not_falsified", "passed")
    assert columns == {"x", "y", "kind"}
