import numpy as np
import pandas as pd
import pytest
from local_tables import STAGES, crashes

import verishape as vs
from verishape import InputError, VerishapeWarning
from verishape import LocalEnsembleClassifier as Local

X, Y = crashes()
DOMAIN = {
    "speed": {"min": 0, "max": 100},
    "jerk": {"min": 0, "max": 20},
    "seat": {"order": ["rear", "middle", "front"]},
}
PROPERTIES = {
    "parked": {"kind": "class", "where": "speed <= 8", "predict": "none"},
    "hard": {"kind": "class", "where": "speed >= 58 and jerk >= 6", "predict": "airbag"},
    "some": {"kind": "class", "where": "speed * jerk >= 300", "never": "none"},
    "slow": {"kind": "class", "where": "speed <= 30", "predict": ["none", "belt"]},
    "sharp": {"kind": "class", "where": "speed >= 70", "never": "none"},
    "either": {"kind": "class", "where": "jerk >= 12", "never": "belt"},
    "noisy": {"kind": "class", "where": "speed <= 10", "never": "airbag", "radius": {"speed": 25}},
    "order": {"kind": "monotone", "feature": "speed", "order": STAGES},
    "toward": {"kind": "monotone", "feature": "jerk", "toward": "belt"},
    "score": {"kind": "monotone", "feature": "jerk", "toward": "airbag", "on": "score", "tolerance": 0.1},
    "seats": {"kind": "monotone", "feature": "seat", "order": STAGES},
    "fair": {"kind": "invariant", "features": ["seat"]},
    "steady": {"kind": "invariant", "features": ["seat"], "of": "airbag", "band": [-0.5, 0.5]},
    "window": {"kind": "class", "where": "2 <= jerk <= 6 and 35 <= speed <= 50", "never": "airbag"},
}


def ranks(labels, order=STAGES):
    return pd.Categorical(labels, order).codes


@pytest.mark.parametrize("order", [STAGES, STAGES[::-1], ["belt", "none", "airbag"]], ids=str)
@pytest.mark.parametrize("local_model", ["svm", "shapes"])
def test_no_training_row_gets_a_later_class_than_its_own(order, local_model, tmp_path):
    fitted = Local(preferred_class=order[:2], local_model=local_model, max_models=3).fit(X, Y)
    fitted.model_.save(tmp_path / "model.json")
    model = vs.load_model(tmp_path / "model.json")
    assert (model.classes, model.decision) == (tuple(order), "priority")
    assert (ranks(model.predict(X), order) <= ranks(Y, order)).all()
    assert (fitted.classes_[fitted.decision_function(X).argmax(axis=1)] == model.predict(X)).all()
    assert fitted.score(X, Y) > 0.7


def test_a_crash_that_misses_its_airbag_still_gets_its_belt():
    given = Local(preferred_class=STAGES, max_models=1).fit(X, Y).predict(X[Y == "airbag"])
    assert set(given) == {"belt", "airbag"}


def test_classes_keep_their_own_pair_features():
    points = np.random.default_rng(0).normal(size=(400, 2))
    y = np.where(points.sum(axis=1) > 1, 2, points[:, 0] > points[:, 1])
    fitted = Local(pair_features=1, dim_limit=1).fit(points, y)
    assert len({repr(derived.tanh) for derived in fitted.model_.derived}) == 2
    assert (fitted.predict(points) <= y).all()


def test_a_conflict_names_the_classes_that_it_is_between():
    twin = X[Y == "belt"].iloc[:1]
    with pytest.warns(
        VerishapeWarning, match=f'1 row of "airbag" must get "none" or "belt".*row 450 against row {twin.index[0]}'
    ):
        Local(preferred_class=STAGES, max_models=1).fit(pd.concat([X, twin], ignore_index=True), [*Y, "airbag"])


def test_a_class_named_twice_is_refused():
    with pytest.raises(InputError, match="'none' twice"):
        Local(preferred_class=["none", "none"]).fit(X, Y)


@pytest.mark.filterwarnings("ignore::verishape.VerishapeWarning")
@pytest.mark.parametrize(
    ("ids", "settings"),
    [
        ("parked hard some slow", {}),
        ("sharp either noisy", {}),
        ("order seats parked hard", {}),
        ("toward fair window", {}),
        ("score steady window", {}),
        ("order fair parked hard slow", {"max_preferred_error": 0.15}),
    ],
    ids=str,
)
def test_enforced_properties_are_proved(ids, settings):
    spec = vs.Spec([{"id": name} | PROPERTIES[name] for name in ids.split()], domain=DOMAIN)
    fitted = Local(preferred_class=STAGES, spec=spec, max_models=2, **settings).fit(X, Y)
    assert vs.verify(fitted, spec).verdict == "proved"
    assert settings or (ranks(fitted.predict(X)) <= ranks(Y)).all()
    assert fitted.score(X, Y) > 0.55
