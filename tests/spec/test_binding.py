import math

import pytest
from drawn_models import boxes, kernels, model_of, points, seeded
from hypothesis import given
from hypothesis import strategies as st

from verishape import InputError, InternalError, Model, Spec
from verishape.expressions import reading
from verishape.expressions.predicates import holds
from verishape.model import Rows
from verishape.spec import bind
from verishape.spec.replay import refutes
from verishape.spec.warnings import claim_warnings, spec_warnings

STEP = boxes(-1.0, (2.0, {"x": {"gt": 1}}))
MODEL = model_of(STEP)


def at(x, y=0.0, kind="a"):
    return {"x": x, "y": y, "kind": kind}


def covering(id, where=None, *unless):
    return {"id": id, "kind": "covered", "unless": unless} | ({"where": where} if where else {})


DOMAIN = {"x": {"min": 0, "max": 2}, "y": {"integer": True, "missing": True}, "kind": {"values": ["a", "b"]}}
BOUND = bind(Spec(domain=DOMAIN, assume=["missing(y) or y <= x"]), MODEL)


def test_what_counts_as_an_input():
    assert all(map(BOUND.admits, [at(0.0), at(2.0, -7.0, "b"), at(1.0, None)]))
    others = [at(None), at(2.5), at(1.0, 0.5), at(1.0, 2.0), at(1.0, kind="c"), at(1.0, kind=None), at(1.0, -math.inf)]
    assert not any(map(BOUND.admits, [*others, at("a"), at(1.0, kind=0.0), {"x": 1.0}, at(1.0) | {"z": 0.0}]))


@seeded(40)
@given(st.lists(points, min_size=5))
def test_rows_are_admitted_as_points_are(inputs):
    assert BOUND.admitted(MODEL.encode(inputs)).tolist() == list(map(BOUND.admits, inputs))


def test_a_tiny_negative_fraction_is_no_whole_number():
    assert not BOUND.admits(at(1.0, -1e-300))
    assert not BOUND.admitted(MODEL.encode(at(1.0, -1e-300)))[0]


def test_unless_takes_out_the_others_region_after_its_own_exceptions():
    spec = Spec([covering("a", "x > 0", "b"), covering("b", "x > 1", "c"), covering("c", "x > 2")])
    regions = [[holds(claim.region, at(x)) for x in (0, 1, 2, 3)] for claim in bind(spec, MODEL).claims]
    assert regions == [[False, True, False, True], [False, False, True, False], [False, False, False, True]]


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ([covering("a", None, "b"), covering("b", None, "a")], "back to itself"),
        ([*(covering(str(i), None, str(i + 1)) for i in range(30)), covering("30")], "at most 20 links"),
        ([covering("0"), *(covering(str(i + 1), None, str(i)) for i in range(30))], "at most 20 links"),
        ([covering(str(i), "x > 1", *map(str, range(i))) for i in range(19)], "at most 40,000 parts"),
    ],
)
def test_unless_has_limits(properties, message):
    with pytest.raises(InputError, match=message):
        bind(Spec(properties), MODEL)


def test_a_short_spec_cannot_grow_without_limit_through_its_definitions(monkeypatch):
    monkeypatch.setattr(reading, "MAX_TOTAL_NODES", 1000)
    define = {"a": "x + y + x + y", "b": "a + a + a + a"}
    assert bind(Spec([covering(str(i), "b > 1") for i in range(10)], define=define), MODEL)
    with pytest.raises(InputError, match="a file may have at most 1,000 parts"):
        bind(Spec([covering(str(i), "b > 1") for i in range(40)], define=define), MODEL)


def test_properties_are_selected_in_the_specs_order():
    bound = bind(Spec([covering("SR-1"), covering("SR-2"), covering("B")]), MODEL)
    assert [claim.id for claim in bound.select(["B", "SR-1"])] == ["SR-1", "B"]
    assert [claim.id for claim in bound.select("SR-2")] == ["SR-2"]
    with pytest.raises(InputError, match="Did you mean 'B'"):
        bound.select("b")


TRAINED = model_of(STEP, training={"features": {"x": {"min": 0, "max": 9}, "y": {"missing": 3}, "kind": {}}})
GAPS = {"y": {"missing": True}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"domain": GAPS}, None),
        ({}, "trained with missing values of y"),
        ({"domain": GAPS | {"x": {"max": 8}}}, "trained on x from 0 to 9"),
        ({"domain": GAPS | {"x": {"integer": True}}}, "fractional values of x"),
        ({"domain": GAPS | {"kind": {"values": ["a", "b"]}}}, "trained on kind = c"),
        ({"domain": GAPS, "assume": ["y >= x"]}, "Write 'missing(y) or y >= x'"),
        ({"domain": GAPS, "assume": ["missing(y) or y >= x"]}, None),
    ],
)
def test_a_domain_that_covers_less_than_it_seems_to_is_warned_of(arguments, message):
    warnings = spec_warnings(bind(Spec(**arguments), TRAINED))
    assert [message in warning for warning in warnings] == [True] * bool(message)


def test_rows_outside_the_domain_are_counted():
    (warning,) = spec_warnings(BOUND, Rows(MODEL.encode([at(1), at(3), at(0, 1)])))
    assert "2 of 3 data rows lie outside the domain (by x, 'assume'; first at row 1)" in warning


@pytest.mark.parametrize(
    ("prop", "message"),
    [
        (covering("p", "not y > 1"), "lets in inputs where y is missing"),
        (covering("p", "not x > 1"), None),
        (covering("p", "x <= 1"), None),
        (covering("p", "y <= 1"), "leaves out missing values of y"),
        (covering("p", "x > 1 or 2 * y <= x"), "leaves out missing values of y"),
        (covering("p", "not y > 1 and y > 0"), "leaves out missing values of y"),
        (covering("p", "y <= 1 or missing(y)"), None),
        (covering("p", "y <= 1 and not missing(y)"), None),
        (covering("p", "not y > 1 or missing(y)"), None),
        ({"id": "p", "kind": "invariant", "features": ["y"]}, "only because the model never uses y"),
        ({"id": "p", "kind": "invariant", "features": ["x"]}, None),
    ],
)
def test_a_property_that_says_something_else_than_it_seems_to_is_warned_of(prop, message):
    bound = bind(Spec([prop], domain=GAPS), MODEL)
    warnings = claim_warnings(bound, bound.claims[0], proved=True)
    assert [message in warning for warning in warnings] == [True] * bool(message)


def replayed(model, prop, *inputs):
    bound = bind(Spec([prop | {"id": "p"}], domain={"x": {"max": 9, "missing": True}}), model)
    return refutes(bound, bound.claims[0], inputs)


CLASS, FALLING = {"kind": "class", "predict": "no"}, {"kind": "monotone", "feature": "x", "toward": "no"}
INVARIANT, ROBUST = {"kind": "invariant", "features": ["x"]}, {"kind": "robust", "radius": {"x": 1}, "where": "x < 2"}


@pytest.mark.parametrize(
    ("prop", "inputs", "expected"),
    [
        (CLASS, [at(2.0)], True),
        (CLASS, [at(1.0)], False),
        (CLASS, [at(10.0)], False),
        (CLASS, [at(2.0), at(2.0)], False),
        (CLASS | {"where": "y > 0"}, [at(2.0)], False),
        ({"kind": "score", "min": -1, "max": 1}, [at(2.0)], False),
        ({"kind": "score", "max": math.nextafter(1, 0)}, [at(2.0)], True),
        ({"kind": "score", "min": 0}, [at(0.0)], True),
        (FALLING, [at(1.0), at(2.0)], True),
        (FALLING, [at(2.0), at(1.0)], False),
        (FALLING, [at(None), at(2.0)], False),
        (FALLING, [at(1.0), at(2.0, y=1.0)], False),
        (FALLING | {"where": "x < 2"}, [at(1.0), at(2.0)], False),
        (FALLING | {"toward": "yes"}, [at(1.0), at(2.0)], False),
        (FALLING | {"on": "score"}, [at(1.0), at(2.0)], True),
        (FALLING | {"on": "score"}, [at(2.0), at(3.0)], False),
        (INVARIANT, [at(2.0), at(None)], True),
        (INVARIANT, [at(2.0), at(3.0)], False),
        (ROBUST, [at(1.0), at(2.0)], True),
        (ROBUST, [at(1.0), at(math.nextafter(2, 3))], False),
        (ROBUST, [at(None), at(2.0)], False),
    ],
)
def test_only_a_true_counterexample_replays(prop, inputs, expected):
    assert replayed(MODEL, prop, *inputs) is expected


def test_an_abstaining_model_scores_below_any_minimum():
    model = model_of(kernels(5.0, (1.0, [0, 0])))
    assert replayed(model, {"kind": "score", "min": -1e308}, at(None))
    assert not replayed(model, {"kind": "score", "max": 0}, at(None))


def test_a_failure_within_the_native_rounding_is_no_counterexample():
    assert replayed(model_of(STEP, rounding=0.5), CLASS, at(2.0))
    assert not replayed(model_of(STEP, rounding=1.5), CLASS, at(2.0))


def test_a_predict_that_leaves_the_meaning_is_our_fault(monkeypatch):
    monkeypatch.setattr(Model, "decide", lambda self, rows, decide=Model.decide: 1 - decide(self, rows))
    with pytest.raises(InternalError, match="disagrees"):
        replayed(MODEL, CLASS, at(2.0))


@pytest.mark.parametrize(("intercept", "constant"), [(-2.5, True), (-2.0, False), (0.5, True), (-0.5, False)])
def test_a_model_that_gives_one_class_only_is_warned_of(intercept, constant):
    warnings = spec_warnings(bind(Spec(), model_of(boxes(intercept, (2.0, {"x": {"gt": 1}})))))
    assert any("every input the class" in warning for warning in warnings) == constant
