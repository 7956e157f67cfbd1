import numpy as np
import pandas as pd
import pytest

import verishape as vs
from verishape import LocalEnsembleClassifier as Local
from verishape.model.describe import describe
from verishape.model.training_notes import requirements_served

DOMAIN = {"torque": {"min": 0, "max": 100}, "speed": {"min": 0, "max": 4000}}
POWER = {"power": "torque * speed * 0.1"}


def motors(seed=0, rows=400):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"torque": random.uniform(5, 80, rows).round(1), "speed": random.integers(500, 3000, rows)})
    return X, np.where(X["torque"] * X["speed"] * 0.1 > 9000.05, "failure", "ok")


X, Y = motors()


@pytest.mark.parametrize("settings", [{}, {"local_model": "shapes"}, {"max_preferred_error": 0.05}], ids=str)
def test_a_formula_separates_what_no_feature_does(settings):
    fitted = Local(preferred_class="ok", dim_limit=1, formulas=POWER, **settings).fit(X, Y)
    assert fitted.score(*motors(seed=1)) > 0.94
    assert "power <= " in describe(fitted.model_) or "power > " in describe(fitted.model_)
    far = vs.Spec(
        [{"id": "far", "kind": "class", "where": "torque > 80 or speed < 500", "predict": "ok"}], domain=DOMAIN
    )
    assert vs.verify(fitted, far).verdict == "proved"


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_only_rounding_tells_apart_are_not_separated_by_it(seed):
    """`(a + b) - a` is exactly b, but in floating point it gives away a, which the label follows."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": random.choice([1.0, 10.0, 1000.0], 60), "b": random.choice([0.1, 0.3, 0.7], 60)})
    y = (frame["a"] + frame["b"]) - frame["a"] > frame["b"]
    fitted = Local(local_model="shapes", dim_limit=1, formulas={"same": "(a + b) - a"}, min_gain=0).fit(frame, y)
    assert not fitted.predict(frame[~y]).any()


def test_a_law_that_runs_between_the_rows_is_one_labelled_box_and_blames_no_row():
    properties = [
        {"id": "LAW", "kind": "class", "where": "power > 9000.05", "predict": "failure"},
        {"id": "AVAILABLE", "kind": "class", "where": "power <= 9000", "predict": "ok"},
    ]
    spec = vs.Spec(properties, define=POWER, domain=DOMAIN)
    fitted = Local(preferred_class="ok", spec=spec).fit(X, Y)
    model = fitted.model_
    assert vs.verify(model, spec).verdict == "proved"
    assert fitted.score(*motors(seed=1)) == 1
    assert not fitted.blocking_
    assert [requirements_served(model, box.where) for box in model.experts[-1].boxes] == [("LAW",)]
    assert model.notes["trained"]["spec"] == spec.digest
    assert model.notes["trained"]["settings"]["preferred_class"] == "ok"


@pytest.mark.parametrize("toward", ["failure", "ok"])
def test_a_formula_keeps_to_the_properties_of_its_features(toward):
    formulas = POWER | {"slack": "speed / 100 - torque"}
    spec = vs.Spec([{"id": "torque", "kind": "monotone", "feature": "torque", "toward": toward}], domain=DOMAIN)
    y = np.where(X["speed"] / 100 - X["torque"] < -20, "failure", "ok")
    fitted = Local(preferred_class="ok", formulas=formulas, spec=spec).fit(X, y)
    assert vs.verify(fitted, spec).verdict == "proved"
    assert (fitted.score(X, y) > 0.98) == (toward == "failure")
