"""Small models for tests: written in a line, or drawn by Hypothesis with every kind of part."""

import math

import msgspec
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from verishape.model import Model

FEATURES = [{"name": "x"}, {"name": "y"}, {"name": "kind", "categories": ["a", "b", "c"]}]
CUTS = [-2.0, -0.5, 0.0, 0.1, 0.3, 1.0, 2.5]
NUMBERS = [near for cut in CUTS for near in (math.nextafter(cut, -9), cut, math.nextafter(cut, 9))]
WEIGHTS = [1.0, -1.0, 0.5, -2.0, 0.1, 0.2, -0.3, 1e16, -1e16, 1e-300]


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )


def model_of(*experts, **more):
    return msgspec.convert({"features": FEATURES, "classes": ["no", "yes"], "experts": experts} | more, Model)


def boxes(intercept, *weighted):
    return {"intercept": intercept, "boxes": [{"weight": weight, "where": where} for weight, where in weighted]}


def kernels(intercept, *weighted, inputs=("x", "y"), gamma=1.0, type="gaussian"):
    weights, centers = [weight for weight, _ in weighted], [center for _, center in weighted]
    sums = {"type": type, "inputs": inputs, "gamma": [gamma] * len(inputs), "centers": centers, "weights": weights}
    return {"intercept": intercept, "kernels": sums}


_cuts, _weights = st.sampled_from(CUTS), st.sampled_from(WEIGHTS)
_missing = st.just({"is_missing": True})
numeric_sides = _missing | st.fixed_dictionaries(
    {}, optional={"gt": _cuts, "ge": _cuts, "lt": _cuts, "le": _cuts, "or_missing": st.booleans()}
)
category_sides = _missing | st.fixed_dictionaries(
    {"in": st.lists(st.sampled_from("abc"), unique=True), "or_missing": st.booleans()}
)
_wheres = st.fixed_dictionaries({}, optional={"x": numeric_sides, "y": numeric_sides, "kind": category_sides})
DERIVED = [
    {"name": "is_a", "indicator": {"feature": "kind", "in": ["a"]}},
    {"name": "h", "tanh": {"weights": {"x": 1.0, "y": -1.0}, "bias": 0.0}},
    {"name": "deep", "tanh": {"weights": {"h": 2.0, "is_a": 0.5}, "bias": -0.5}},
]


@st.composite
def _experts(draw):
    expert = boxes(draw(st.just(0.0) | _weights), *draw(st.lists(st.tuples(_weights, _wheres), max_size=5)))
    if draw(st.booleans()):
        inputs = draw(st.lists(st.sampled_from(["x", "y", "is_a", "h", "deep"]), min_size=1, max_size=2, unique=True))
        terms = draw(st.lists(st.tuples(_weights, st.tuples(*[_cuts] * len(inputs))), max_size=3))
        gamma, type = draw(st.sampled_from([1.0, 0.0, 30.0, 1e12])), draw(st.sampled_from(["gaussian", "triweight"]))
        expert["kernels"] = kernels(0, *terms, inputs=inputs, gamma=gamma, type=type)["kernels"]
    return expert


models = st.builds(
    lambda experts, strict: model_of(*experts, derived=DERIVED, strict=strict),
    st.lists(_experts(), min_size=1, max_size=3),
    st.booleans(),
)
numbers = st.sampled_from([*NUMBERS, None]) | st.floats(-4, 4) | st.floats(allow_nan=False, allow_infinity=False)
points = st.fixed_dictionaries({"x": numbers, "y": numbers, "kind": st.sampled_from(["a", "b", "c", None])})
