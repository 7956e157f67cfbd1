import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from drawn_models import DERIVED, boxes, kernels, model_of, models, points, seeded
from hypothesis import given
from hypothesis import strategies as st

from verishape import InputError
from verishape.model import exact
from verishape.model.derived import exact_inputs


def at(x, y=0.0, kind="a"):
    return {"x": x, "y": y, "kind": kind}


@seeded(150)
@given(models, st.lists(points, min_size=4, max_size=8))
def test_predict_is_the_decision_of_the_exact_score(model, inputs):
    assert model.predict(inputs).tolist() == [model.classes[exact.decide(model, point)] for point in inputs]
    for point, score in zip(inputs, model.decision_function(inputs), strict=True):
        value = exact.score(model, point)
        assert score == -math.inf if value is None else np.sign(score) == value.sign()


@seeded(150)
@given(models, st.lists(points, min_size=4, max_size=8))
def test_the_float_score_is_within_its_stated_error(model, inputs):
    scores, errors = model.expert_scores(model.encode(inputs))
    for point, row_scores, row_errors in zip(inputs, scores, errors, strict=True):
        for expert, score, error in zip(model.experts, row_scores, row_errors, strict=True):
            value = exact.expert_score(model, model.experts.index(expert), exact_inputs(model, point))
            if value is None:
                assert score == -math.inf
            elif math.isfinite(error):
                assert (value - (Fraction(score) + Fraction(error))).sign() <= 0
                assert (value - (Fraction(score) - Fraction(error))).sign() >= 0


def test_the_score_is_the_documented_formula():
    smooth = kernels(-0.4, (1.2, [0.1, 1.0]), (-0.3, [0.7, 0.0]), inputs=["deep", "y"], gamma=2.0)
    model = model_of(smooth | boxes(-0.4, (2.0, {"x": {"gt": 0}})), boxes(-5.0), derived=DERIVED)
    deep = math.tanh(2 * math.tanh(0.5 - 0.25) + 0.5 - 0.5)
    bumps = 1.2 * math.exp(-2 * (deep - 0.1) ** 2 - 2 * 0.75**2) - 0.3 * math.exp(-2 * (deep - 0.7) ** 2 - 2 / 16)
    assert float(exact.score(model, at(0.5, 0.25))) == pytest.approx(1.6 + bumps, rel=1e-14)


def test_a_triweight_kernel_ends_at_its_radius():
    model = model_of(kernels(0.0, (1.0, [0.0, 0.0]), type="triweight"), strict=True)
    assert model.decision_function([at(0.5)]).tolist() == [0.75**3]
    assert model.predict([at(math.nextafter(1, 0)), at(1.0)]).tolist() == ["yes", "no"]


@pytest.mark.parametrize(("strict", "label"), [(False, "yes"), (True, "no")])
@pytest.mark.parametrize(
    "expert",
    [
        boxes(-1.0, (1.0, {})),
        boxes(1e16, (1.0, {}), (-1e16, {}), (-1.0, {})),
        kernels(-1.0, (1.0, [0.0, 0.0])),
        kernels(0.0, (1.0, [1.0, 0.0]), (-1.0, [0.0, -1.0])),
        kernels(0.0, (1.0, [0.3]), (-1.0, [0.3]), inputs=["deep"]),
    ],
)
def test_a_tie_goes_where_the_model_says(expert, strict, label):
    assert model_of(expert, derived=DERIVED, strict=strict).predict(at(0.0, kind="b")).tolist() == [label]


def test_sums_are_exact():
    assert model_of(boxes(1e16, (-1.0, {}), (-1e16, {}))).predict(at(0.0)).tolist() == ["no"]
    assert model_of(boxes(0.1, (0.2, {}), (-0.1 - 0.2, {}))).predict(at(0.0)).tolist() == ["no"]


@pytest.mark.parametrize("distance", [50.0, 1e6, 1e150, 1.7e308])
def test_far_from_every_centre_the_nearest_kernel_decides(distance):
    model = model_of(kernels(0.0, (1e-9, [1.0, 0.0]), (-1e9, [0.0, 0.0])))
    assert model.predict([at(distance), at(-distance)]).tolist() == ["yes", "no"]


def test_an_expert_abstains_without_its_inputs():
    model = model_of(kernels(5.0, (1.0, [0.0]), inputs=["h"]), derived=DERIVED)
    assert model.decision_function([at(None)]).tolist() == [-math.inf]
    assert model.predict([at(None), at(0.0, kind=None)]).tolist() == ["no", "yes"]


MODEL = model_of(boxes(-1.0, (2.0, {"x": {"gt": 1}, "kind": {"in": ["b"], "or_missing": True}})))
COLUMNS = {"x": [2, 2, None, 2], "y": [0, 0, 0, 0], "kind": ["b", "a", "b", None]}


@pytest.mark.parametrize(
    "table",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype({"kind": "category"}).iloc[:, ::-1].assign(extra=1),
        pd.DataFrame(COLUMNS).to_numpy(),
        pd.DataFrame(COLUMNS).to_dict("records"),
        list(zip(*COLUMNS.values(), strict=True)),
    ],
)
def test_every_form_of_table_gives_the_same_classes(table):
    assert MODEL.predict(table).tolist() == ["yes", "no", "no", "yes"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"x": 1, "y": 1, "kinds": "a"}, "no column 'kind'.*Did you mean 'kinds'"),
        ([at(1), at(1, kind="B")], "row 1, column 'kind'.*Did you mean 'b'"),
        ([at(1), at("high")], "row 1, column 'x': 'high' is not a finite number"),
        ([at(math.inf)], "not a finite number"),
        ([at(10**400)], "not a finite number"),
        ([1.0, 2.0, "a"], "rows of 3 features"),
        ({"x": [1, 2], "y": [1], "kind": ["a"]}, "differ in length"),
        ({"x": [[1, 2]], "y": [1], "kind": ["a"]}, "column 'x'"),
        (None, "rows of 3 features"),
    ],
)
def test_a_bad_table_is_named(table, message):
    with pytest.raises(InputError, match=message):
        MODEL.predict(table)


@pytest.mark.parametrize("classes", [[0, 1], [False, True], [1.5, -1.0], ["0", 1], [1, 2.5]])
def test_labels_keep_their_type(classes):
    labels = model_of(boxes(-1.0, (2.0, {"x": {"gt": 0}})), classes=classes).predict([at(0), at(1)]).tolist()
    assert [(label, type(label)) for label in labels] == [(label, type(label)) for label in classes]


def test_a_label_is_named_by_its_value_and_not_its_place():
    model = model_of(classes=[1, 0])
    assert [model.class_index(label) for label in (1, "1", 1.0, 0, "0")] == [0, 0, 0, 1, 1]
    with pytest.raises(InputError, match="no class 0"):
        model_of().class_index(0)
