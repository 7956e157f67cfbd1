"""The boxes that cover a class property's region, held against the exact meaning of the spec on random inputs."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shape_tables import MIXED_DOMAIN, mixed

import verishape as vs
from verishape.expressions.formulas import Absolute, Operation, value_of
from verishape.expressions.reading import FormulaReader
from verishape.geometry import where_text
from verishape.learn.enforcement import Enforcer
from verishape.learn.formulas import formula_text

pytestmark = pytest.mark.filterwarnings("ignore::verishape.errors.VerishapeWarning")
X, Y = mixed(250)


def enforcer_of(*properties, domain=MIXED_DOMAIN, **more):
    numbered = [{"id": f"P{i}", "kind": "class", **prop} for i, prop in enumerate(properties, 1)]
    estimator = vs.ShapeClassifier(spec=vs.Spec(numbered, domain=domain, **more))
    data = estimator._with_formulas(estimator._training_set(X, Y))
    return Enforcer(estimator.spec, data), data


def yes(where, **more):
    return {"predict": "yes", "where": where, **more}


def no(where, **more):
    return {"predict": "no", "where": where, **more}


RISING_A = {"kind": "monotone", "feature": "a", "toward": "yes"}


def texts(*properties, **more):
    return [where_text(box.where).replace("`", "") for box in enforcer_of(*properties, **more)[0].boxes()]


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ([yes("load > 55")], ["load > 55"]),
        ([yes("55 <= a * c and b < 3")], ["b <= 2 and load >= 55"]),
        ([yes("a > c"), no("c >= a")], ["a - c > 0", "c - a >= 0"]),
        ([yes("a * b > 0.10471975511965977")], ["a * b > 0.10471975511965977"]),
        ([yes("load > 0.9 * 60")], ["load > 54"]),
        ([yes("not load < 5")], ["(load >= 5 or missing(load))"]),
        ([yes("not a * b < 5")], ["a * b >= 5"]),
        ([yes("twice > 55")], ["twice > 55"]),
        ([yes("a - c > 4"), RISING_A], ["a - c > 4"]),
        ([yes("a > 8 and c <= 4", radius={"a": 0.5, "c": "10%"})], ["a > 7.5 and c < 4.4"]),
    ],
)
def test_arithmetic_takes_one_box(properties, expected):
    assert texts(*properties, define={"load": "a * c", "twice": "2 * load"}) == expected


def test_an_ignored_input_is_left_out_of_the_boxes():
    domain = MIXED_DOMAIN | {"sex": {"values": ["F", "M"]}, "age": {"min": 18}}
    assert texts(yes("sex == 'M' and a > 8 and age > 60"), domain=domain) == ["a > 8"]
    with pytest.raises(vs.InputError, match="contradict"):
        texts(yes("sex == 'M' and a > 8"), no("sex == 'F'"), domain=domain)


@pytest.mark.parametrize(
    "properties",
    [
        [yes("a > 9 or missing(c)")],
        [yes("a + b > 14"), no("a + b < 9")],
        [yes("a / c > 3 or a - b == 2"), no("a / c < 1 and a - b != 2")],
        [no("a > 8 and a * c < 20"), yes("a > 7", unless=["P1"])],
        [yes("a * c > 55"), RISING_A],
        [yes("a * c > 55"), {"kind": "invariant", "features": ["c"]}],
        [yes("4 < a < 5 and b > 6 and g == 'L'"), RISING_A],
        [yes("a * b > 55", radius={"a": "5%", "b": 1}), no("a - c < -6 and b < 4", radius={"c": 0.5})],
    ],
)
def test_boxes_cover_their_regions_and_never_clash(properties):
    (enforcer, data), rng = enforcer_of(*properties), np.random.default_rng(0)
    columns = rng.uniform(0, 10, 9999), rng.integers(0, 10, 9999), rng.uniform(-5, 15, 9999), rng.integers(0, 3, 9999)
    rows = np.column_stack(columns).round(1)
    rows[::7, 2] = np.nan
    boxes = enforcer.boxes(8)

    def forced(rows, given):
        return np.any([data.blank.inside(box.where, rows) & (given in box.allowed) for box in boxes], axis=0)

    for requirement in enforcer.class_requirements:
        readings = rows[enforcer.governed(requirement, rows)]
        for name, distance in requirement.claim.radius.items():
            column = readings[:, data.positions[name]]
            reach = float(distance.size) * (abs(column) * 0.999 if distance.is_share else 1)
            column += rng.choice([-1, 1], len(column)) * reach * (0.999 if name == "c" else 1)
        assert len(readings) and forced(readings[enforcer.admitted(readings)], min(requirement.allowed)).all()
    assert not (forced(rows, 0) & forced(rows, 1)).any()
    if RISING_A in properties:
        raised = rows[forced(rows, 1)]
        raised[:, 0] = rng.uniform(raised[:, 0], 10)
        assert forced(raised, 1).all()


NUMBERS = st.fractions(-9, 9) | st.floats(-1e9, 1e9).map(lambda number: Fraction(number) * Fraction(0.1))
FORMULAS = st.recursive(
    NUMBERS | st.sampled_from(["x", "y z"]),
    lambda parts: parts.map(Absolute) | st.builds(Operation, st.sampled_from([*"+-*/", "min", "max"]), parts, parts),
    max_leaves=5,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(FORMULAS)
def test_a_formulas_text_has_its_exact_value(formula):
    point = {"x": 0.3, "y z": -7.1}
    assert value_of(FormulaReader(point, {}).formula(formula_text(formula)), point) == value_of(formula, point)
