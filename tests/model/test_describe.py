import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verishape import InputError
from verishape.geometry import Condition
from verishape.model import Box, Derived, Expert, Feature, Kernels, Model, Seen, Tanh, Training
from verishape.model.describe import describe, description
from verishape.model.explain import explain, explain_rows
from verishape.model.set_expressions import (
    DIFFERENCE,
    EVERYTHING,
    INTERSECTION,
    NOTHING,
    UNION,
    set_expression,
    shapes_needed,
)

FEATURES = (Feature("a"), Feature("b"), Feature("kind", ("L", "M", "H")))
GRID = np.array(list(product([0, 1, 2, 3, np.nan], [0, 1, 2, 3, np.nan], [0, 1, 2, np.nan])))
bounds = st.sampled_from([None, 0.0, 1.0, 2.0, 3.0])
numeric = st.builds(Condition, gt=bounds, le=bounds, or_missing=st.booleans()) | st.just(Condition(is_missing=True))
categorical = st.builds(Condition, one_of=st.sampled_from([("L",), ("M",), ("L", "H")]), or_missing=st.booleans())
wheres = st.fixed_dictionaries({}, optional={"a": numeric, "b": numeric, "kind": categorical})
weights = st.integers(-4, 4).map(float)
experts = st.builds(Expert, weights, st.lists(st.builds(Box, weights, wheres), min_size=1, max_size=5).map(tuple))
SMOOTH = Expert(
    -0.5,
    (Box(-8.0, {"a": Condition(gt=2.0)}),),
    Kernels("gaussian", ("a", "h"), (0.25, 1.0), ((1.0, 0.0), (2.0, 0.5)), (2.0, -0.5)),
)


def model_of(*experts, **parts):
    derived = (Derived("h", tanh=Tanh({"a": 0.5, "b": -0.25}, 0.1)),)
    parts = {"features": FEATURES, "derived": derived} | parts
    return Model(classes=("failure", "ok"), experts=experts, **parts)


def evaluate(text, inside):
    """The set that a text denotes. Operators of different kinds never stand side by side without brackets."""
    sets = {f"S{k}": column for k, column in enumerate(inside.T, 1)}
    sets |= {"ALL": np.ones(len(inside), bool), "NONE": np.zeros(len(inside), bool)}
    operators = {UNION: np.logical_or, INTERSECTION: np.logical_and, DIFFERENCE: lambda x, y: x & ~y}
    text = "(" + text.replace(EVERYTHING, "ALL").replace(NOTHING, "NONE") + ")"
    while found := re.search(r"\(([^()]*)\)", text):
        words = found[1].split()
        assert len(set(words[1::2])) <= 1
        value = sets[words[0]]
        for operator, name in zip(words[1::2], words[2::2], strict=True):
            value = operators[operator](value, sets[name])
        sets[key := f"T{len(sets)}"] = value
        text = text.replace(found[0], key)
    return sets[text]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(experts, st.booleans())
def test_set_expression_and_counts_say_exactly_where_the_model_fires(expert, strict):
    model = model_of(expert, strict=strict)
    inside, fires = model.memberships(GRID, 0), model.fires(GRID)
    if (text := set_expression(expert, model.rule)) is not None:
        assert (evaluate(text, inside) == fires).all()
    if needed := shapes_needed(expert, model.rule):
        assert ((inside.sum(axis=1) >= needed[1]) == (fires == needed[0])).all()
    assert describe(model)


@pytest.mark.parametrize(
    ("intercept", "weights", "rule"),
    [
        (-1, (1, 2, 3), '"ok" where any shape holds (OR).'),
        (0.5, (-1, -2, -3), '"failure" where any shape holds (OR).'),
        (-1.5, (1, 1, 1), '"ok" where at least 2 of the 3 shapes hold.'),
        (-2.5, (1, 1, 1), '"ok" where all shapes hold (AND).'),
        (-1.5, (1, 1, 2), f'"ok" for (S1 {INTERSECTION} S2) {UNION} S3.'),
        (-0.5, (1, 1, -2), f'"ok" for (S1 {UNION} S2) {DIFFERENCE} S3.'),
    ],
)
def test_the_rule_is_called_what_it_is(intercept, weights, rule):
    sides = [{"a": Condition(gt=1.0)}, {"b": Condition(gt=1.0)}, {"kind": Condition(one_of=("L",))}]
    expert = Expert(intercept, tuple(Box(w, where) for w, where in zip(weights, sides, strict=True)))
    assert description(model_of(expert)).experts[0].lines == (rule,)


def test_rules_use_units_flags_and_the_shorter_list_of_categories():
    where = {"a": Condition(gt=20.0, le=60.0), "b": Condition(gt=0.5), "kind": Condition(one_of=("L", "M"))}
    training = Training(10, {"b": Seen(0.0, 1.0, integer=True)})
    text = describe(model_of(Expert(-1.0, (Box(2.0, where),)), training=training), units={"a": "Nm"})
    assert '20 < a <= 60 Nm and b == 1 and kind != "H"' in text
    assert "the only values in training" in text


def test_local_models_show_their_plane_their_limits_and_their_pair_features():
    model = model_of(SMOOTH, Expert(-1.0, (Box(2.0, {"b": Condition(lt=0.0)}),)))
    text = describe(model)
    assert "Local model 1: 2 Gaussian kernels on a, b" in text
    assert "Off where a > 2." in text
    assert "h = tanh(0.5 * a - 0.25 * b + 0.1)" in text
    assert "near a = 2, h = 0.5" in describe(model, full=True)


def test_a_large_tree_ensemble_is_summarised_unless_asked_for_in_full():
    boxes = tuple(Box(i / 100, {"a": Condition(gt=float(i))}, tree=i // 4) for i in range(1200))
    model = model_of(Expert(0.0, boxes))
    assert "300 trees" in describe(model)
    assert len(describe(model).splitlines()) < 25
    assert len(describe(model, full=True).splitlines()) > 1200


def test_control_characters_never_reach_the_terminal():
    name = "x\x1b[2J\ny"
    expert = Expert(-1.0, (Box(2.0, {name: Condition(gt=0.0)}),))
    model = Model(features=(Feature(name),), target=name, classes=("\x9b", "b"), experts=(expert, expert))
    for text in (describe(model, units={name: "\x07"}), str(explain(model, [1.0])), str(explain(model, [-1.0]))):
        assert text.replace("\n", "").isprintable()
        assert "\ny" not in text


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.lists(experts, max_size=2))
def test_the_terms_of_an_explanation_add_up_to_the_score(others):
    model = model_of(SMOOTH, *others)
    for row, explanation in zip(GRID, explain_rows(model, GRID), strict=True):
        assert explanation.prediction == model.classes[int(model.fires(row[None])[0])]
        if explanation.expert is None:
            assert np.isnan(row[:2]).any() and not others
            continue
        assert sum(weight for weight, _ in explanation.terms(limit=2)) == pytest.approx(explanation.score)
        boxes = model.experts[explanation.expert].boxes
        holding = {i for i, box in enumerate(boxes) if model.inside(box.where, row[None])[0]}
        assert {shape.index for shape in explanation.shapes} == holding


def test_a_row_can_be_given_in_any_usual_form():
    model, point = model_of(SMOOTH), {"a": 1.0, "b": 2.0, "kind": "L"}
    frame = pd.DataFrame([point])
    for form in (frame, frame.iloc[0], [point], [1.0, 2.0, "L"], frame.to_numpy()[0]):
        assert explain(model, form) == explain(model, point)
    with pytest.raises(InputError, match="one row"):
        explain(model, [point, point])
