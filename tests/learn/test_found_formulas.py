"""The shape model with formulas="auto": formulas that it finds, and linear terms."""

import numpy as np
import pandas as pd
import pytest
from shape_tables import (
    boxes_of,
    noisy,
    two_folds,  # noqa: F401
)

import verishape as vs


def lawful(law, rows=500, seed=0):
    X = pd.DataFrame(np.random.default_rng(seed).uniform(1, 10, (rows, 3)), columns=["a", "b b", "c"])
    return X, law(X["a"], X["b b"])


def found(X, y):
    estimator = vs.ShapeClassifier()
    return list(estimator._with_formulas(estimator._training_set(X, y), "auto").formulas.values())


@pytest.mark.parametrize(
    ("law", "formulas"),
    [
        (lambda a, b: a * b > 30, {"a * `b b`"}),
        (lambda a, b: abs(a - b) < 2, {"a - `b b`", "`b b` - a"}),
        (lambda a, b: np.digitize(a / b, [0.6, 1.5]), {"a / `b b`"}),
    ],
)
def test_the_formula_behind_the_labels_is_found_and_no_other(law, formulas):
    (text,) = found(*lawful(law))
    assert text in formulas


@pytest.mark.parametrize("seed", range(3))
def test_no_formula_is_found_in_noise(seed):
    X, _ = lawful(np.add, 300, seed)
    assert found(X, (X["a"] > 5) ^ (np.random.default_rng(seed + 9).random(300) < 0.3)) == []


def test_missing_and_extreme_values_do_not_stop_the_search():
    X, y = lawful(lambda a, b: a * b > 30, 300)
    X.loc[:20, "a"], X["huge"], X["none"] = np.nan, X["c"] * 1e300, np.nan
    assert vs.ShapeClassifier(formulas="auto", max_shapes=3).fit(X, y).score(X, y) > 0.9


def test_a_steady_trend_takes_linear_terms_within_the_limit():
    (X, y), (fresh, _) = noisy(), noisy(seed=1)
    fitted = vs.ShapeClassifier(formulas="auto", max_shapes=2).fit(X + 100, y)
    slopes = fitted.model_.experts[0].linear
    assert not boxes_of(fitted) and slopes["x0"] / slopes["x1"] == pytest.approx(-2, rel=0.25)
    assert (fitted.predict(fresh + 100) == (2 * fresh[:, 0] > fresh[:, 1])).mean() > 0.95


@pytest.mark.filterwarnings("ignore::verishape.VerishapeWarning")
@pytest.mark.parametrize("bounded", [True, False])
def test_linear_terms_stay_only_where_a_spec_can_be_met_with_them(bounded):
    X, y = noisy(300)
    properties = [
        {"id": "high", "kind": "class", "where": "x0 > 1.5", "predict": 1},
        {"id": "against", "kind": "monotone", "feature": "x1", "toward": 1, "on": "score"},
    ]
    spec = vs.Spec(properties, domain={f"x{j}": {"min": -5, "max": 5} for j in range(3) if bounded})
    model = vs.ShapeClassifier(formulas="auto", max_shapes=4, spec=spec).fit(X, y).model_
    assert vs.verify(model, spec).verdict == "proved"
    assert ("x0" in model.experts[0].linear) == bounded and model.experts[0].linear.get("x1", 0) >= 0
