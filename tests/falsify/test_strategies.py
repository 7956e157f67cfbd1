import math
from fractions import Fraction

import numpy as np
import pytest
from drawn_models import DERIVED, boxes, kernels, model_of, seeded
from hypothesis import find, given

from verishape import InputError, Spec, strategies
from verishape.expressions.predicates import holds
from verishape.spec import bind
from verishape.spec.replay import speaks_of

POCKET = {"x": {"gt": 0.3, "le": 0.300000001}, "y": {"gt": 0.3, "le": 0.300000001}}
BOXES = model_of(boxes(-1.0, (2.0, {"x": {"gt": 0.25, "le": 7.0}, "kind": {"in": ["a", "b"]}})))
DISC = model_of(kernels(-math.exp(-1), (1.0, [0.0, 0.0])))
POWER = [{"name": "power", "formula": "x * y * 0.10472"}]
DOMAIN = {"x": {"min": -10, "max": 10}, "y": {"missing": True}, "kind": {"order": ["c", "a"], "missing": True}}


def drawn(strategy, count=30):
    found = []
    seeded(count)(given(strategy)(lambda value: found.append(value)))()
    return found


def bound_with(model=BOXES, domain=DOMAIN, assume=("missing(y) or y > -50",), **prop):
    return bind(Spec([{"id": "p", "kind": "covered"} | prop], domain=domain, assume=assume), model)


@pytest.mark.parametrize(
    "where",
    [
        "0.3 < x <= 0.300000001 and 5 < y < 5.000000001",
        "1 < x + y < 1.000000001 and 0.2 < x - y < 0.200000001",
        "2 < x * y < 2.000001 and kind != 'a'",
        "x * x + y * y <= 1e-12",
        "x + y == 1",
        "x + 2 * y == 4 and x - y == 1 or x == 9",
        "x / y > 1e6",
        "not (x < 9.9999 or y > -49.9999 or missing(y))",
        "missing(y) and missing(kind) or x in [1, 2]",
        "y > 1e300",
        "abs(x - y) < 1e-9 and max(x, y) > 9",
        "min(x, y) * 3 > 29.99999",
        "not x + y < 1 and not x + y >= 1",
    ],
)
def test_narrow_regions_are_built_and_never_left(where):
    bound = bound_with(where=where)
    points = drawn(strategies.inputs(BOXES, bound.spec, within="p"), 20)
    assert all(bound.admits(point) and holds(bound.claims[0].region, point) for point in points)
    assert len(set(map(str, points))) > 4


def test_the_solver_supplies_what_mending_cannot_reach():
    spec = Spec(domain={"x": {"integer": True, "min": 0}, "y": {"integer": True, "min": 0}})
    points = drawn(strategies.inputs(BOXES, spec, where="100003 * x + 99991 * y == 6666148146"), 5)
    assert all(100003 * point["x"] + 99991 * point["y"] == 6666148146 for point in points)


def test_whole_numbers_stay_whole():
    spec = Spec(domain={"x": {"integer": True}, "y": {"integer": True}}, define={"area": "x * y"})
    points = drawn(strategies.inputs(BOXES, spec, where="area == 36 and x > y"))
    assert all(point["x"] % 1 == point["y"] % 1 == 0 and point["x"] * point["y"] == 36 for point in points)


@pytest.mark.parametrize(
    "model",
    [
        model_of(boxes(-1.0, (2.0, POCKET))),
        model_of(kernels(-1.0, (1.5, [0.31416, 0.27183]), gamma=1e12)),
        model_of(kernels(-1.0, (1.5, [0.41, 2.7]), inputs=["h", "y"], gamma=1e12), derived=DERIVED),
        model_of(boxes(-1.0, (2.0, {"power": {"gt": 9000, "le": 9000.001}, "x": {"gt": 60}})), derived=POWER),
    ],
)
def test_inputs_reach_pockets_and_needles(model):
    assert "yes" in model.predict(drawn(strategies.inputs(model), 100))


def test_a_failure_shrinks_to_round_numbers_inside_the_region():
    point = find(strategies.inputs(BOXES, where="y > 41.5"), lambda point: point["x"] > 3.14, settings=seeded(100))
    assert point["x"] > 3.14 and point["x"] == float(f"{point['x']:.1g}")
    assert (point["y"], point["kind"]) == (42, "a")


def test_a_value_that_its_region_ties_to_another_shrinks_to_a_round_number_too():
    point = find(strategies.inputs(BOXES, where="x * y > 8765.4 and y == 40"), lambda _: True, settings=seeded(9))
    assert point["x"] == float(f"{point['x']:.1g}")


def test_face_inputs_lie_on_either_side_of_each_face():
    points = drawn(strategies.face_inputs(BOXES), 60)
    faces = {0.25, math.nextafter(0.25, 1), 7.0, math.nextafter(7, 8)}
    assert faces <= {point["x"] for point in points}
    assert all(p["x"] in faces or 0.25 < p["x"] <= 7 for p in points)


def test_boundary_inputs_lie_on_the_boundary_and_get_both_classes():
    points = drawn(strategies.boundary_inputs(DISC, where="x > 0"))
    assert all(point["x"] > 0 and abs(math.hypot(point["x"], point["y"]) - 1) < 1e-9 for point in points)
    assert set(DISC.predict(points)) == {"no", "yes"}


def test_the_boundary_of_a_pocket_is_found_to_the_last_double():
    edges = {near for edge in (0.3, 0.300000001) for near in (edge, math.nextafter(edge, 1))}
    points = drawn(strategies.boundary_inputs(model_of(boxes(-1.0, (2.0, POCKET)))), 15)
    assert all(edges & {point["x"], point["y"]} for point in points)


def test_the_faces_of_a_box_on_a_formula_are_found_to_the_last_double():
    model = model_of(boxes(-1.0, (2.0, {"power": {"gt": 9000}})), derived=POWER)
    spec = Spec(domain={"x": {"min": 0, "max": 80}, "y": {"min": 1000, "max": 3000}})
    points = drawn(strategies.face_inputs(model, spec))
    assert all(point["x"] * point["y"] * 0.10472 == pytest.approx(9000, rel=1e-14) for point in points)
    assert set(model.predict(points)) == {"no", "yes"}


def test_boundary_inputs_reach_a_class_that_takes_many_boxes():
    names = [f"f{i}" for i in range(12)]
    rare = boxes(-10.5, *((1.0, {name: {"gt": 0.6, "le": 0.61}}) for name in names))
    experts = [
        boxes(0.0) | {"class": "a"},
        {"intercept": 0.0, "linear": {"x": 1.0}, "class": "b"},
        rare | {"class": "c"},
    ]
    model = model_of(*experts, classes=["a", "b", "c"], features=[{"name": name} for name in ["x", *names]])
    assert set(model.predict(drawn(strategies.boundary_inputs(model), 60))) == {"a", "b", "c"}


@pytest.mark.parametrize("make", [strategies.inputs, strategies.face_inputs, strategies.boundary_inputs])
def test_a_float32_feature_takes_only_such_values_even_while_it_shrinks(make):
    model, seen = model_of(boxes(-1.0, (2.0, {"x": {"gt": 0.1}}))), []
    strategy = make(model, Spec(domain={"x": {"min": 0.03, "max": 0.7, "float32": True}}))
    find(strategy, lambda point: seen.append(point["x"]) or len(seen) > 20, settings=seeded(50))
    assert all(0.03 <= x <= 0.7 and float(np.float32(x)) == x for x in seen)


@pytest.mark.parametrize("feature", ["x", "y", "kind"])
def test_monotone_pairs_rise_in_one_feature(feature):
    bound = bound_with(kind="monotone", feature=feature, toward="yes", where="1 < x + y < 1.001")
    pairs = drawn(strategies.monotone_pairs(BOXES, bound.spec, feature=feature, within="p"), 20)
    assert all(speaks_of(bound, bound.claims[0], pair) for pair in pairs)


def test_invariant_pairs_differ_only_in_their_features():
    bound = bound_with(kind="invariant", features=["y", "kind"])
    pairs = drawn(strategies.invariant_pairs(BOXES, bound.spec, features=["y", "kind"]))
    assert all(speaks_of(bound, bound.claims[0], pair) for pair in pairs)
    assert any(None in (first["y"], second["y"]) for first, second in pairs)


@pytest.mark.parametrize("radius", [{"x": 0.2, "y": 0.3}, {"x": "200%", "y": "3.3%"}])
def test_neighbours_stay_within_the_exact_radius_of_a_row(radius):
    rows = [{"x": x, "y": y, "kind": "a"} for x, y in ((0.1, 0.7), (9.95, None), (0.7, -49.9), (11.0, 0.0))]
    bound = bound_with(kind="robust", radius=radius)
    pairs = drawn(strategies.neighbours(BOXES, bound.spec, data=rows, radius=radius), 60)
    assert all(row in rows[:3] and speaks_of(bound, bound.claims[0], (row, near)) for row, near in pairs)
    assert max(abs(Fraction(near["x"]) - Fraction(row["x"])) for row, near in pairs) > 0.2 - 1e-15


@pytest.mark.parametrize("share", ["60%", "3.3%", "10%", "150%"])
def test_a_share_of_a_tiny_or_a_huge_value_is_never_exceeded(share):
    rows = [{"x": x, "y": 0, "kind": "a"} for x in (5e-324, 1.5e-323, -0.1, 10.0, 1e308)]
    bound = bound_with(domain={}, kind="robust", radius={"x": share})
    pairs = drawn(strategies.neighbours(BOXES, data=rows, radius={"x": share}), 100)
    assert all(speaks_of(bound, bound.claims[0], pair) for pair in pairs)


def test_gap_inputs_fall_in_a_planted_hole():
    def in_hole(x, y):
        return (abs(x - 0.5) < 0.2) & (abs(y - 0.5) < 0.2)

    x, y = np.random.default_rng(0).random((2, 1500))
    data = {"x": x[~in_hole(x, y)], "y": y[~in_hole(x, y)], "kind": ["a"] * int((~in_hole(x, y)).sum())}
    spec = Spec(domain={"x": {"min": 0, "max": 1}, "y": {"min": 0, "max": 1}, "kind": {"values": ["a"]}})
    points = drawn(strategies.gap_inputs(BOXES, spec, data=data))
    assert sum(abs(p["x"] - 0.5) < 0.25 and abs(p["y"] - 0.5) < 0.25 for p in points) > 20


def test_a_thousand_features_fit_in_an_example():
    names = [f"f{i}" for i in range(1000)]
    model = model_of(boxes(0.0, *((1.0, {name: {"gt": 0}}) for name in names)), features=[{"name": n} for n in names])
    assert [list(point) for point in drawn(strategies.inputs(model), 3)] == [names] * 3


ROW = [{"x": 0, "y": 0, "kind": "a"}]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: strategies.inputs(BOXES, where="x > 1 and x < 0"), "found no input"),
        (lambda: strategies.inputs(BOXES, where="x > y and y > x"), "found no input"),
        (lambda: strategies.inputs(BOXES, where="kinds == 'a'"), "Did you mean 'kind'"),
        (lambda: strategies.inputs(BOXES, within="p"), "no property 'p'"),
        (lambda: strategies.face_inputs(DISC), "face of a box"),
        (lambda: strategies.boundary_inputs(DISC, where="x > 2"), "decision boundary"),
        (lambda: strategies.boundary_inputs(model_of(boxes(1.0), classes=[])), "regressor"),
        (lambda: strategies.inputs(BOXES, Spec(domain={"x": {"float32": True}}), where="x == 0.1"), "found no input"),
        (lambda: strategies.monotone_pairs(BOXES, feature="kind"), "have no order"),
        (lambda: strategies.monotone_pairs(BOXES, feature="x", where="x == 1"), "no such pair"),
        (lambda: strategies.invariant_pairs(BOXES, features=[]), "at least one"),
        (lambda: strategies.neighbours(BOXES, data=ROW, radius={"kind": 1}), "no distances"),
        (lambda: strategies.neighbours(BOXES, data=ROW, radius={"x": -1}), "0 or more"),
        (lambda: strategies.neighbours(BOXES, data=ROW, radius={"x": 1}, where="x > 0"), "no data row"),
    ],
)
def test_a_strategy_with_nothing_to_draw_says_so_at_once(make, message):
    with pytest.raises(InputError, match=message):
        make()
