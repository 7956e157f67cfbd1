import warnings

import numpy as np
import pytest
from local_tables import machines

import verishape as vs
from verishape import InputError, VerishapeWarning
from verishape import LocalEnsembleClassifier as Local

X, Y = machines()
DOMAIN = {
    "load": {"min": -20, "max": 150},
    "wear": {"min": 0, "max": 300, "integer": True, "missing": True},
    "humidity": {"missing": True},
    "grade": {"order": ["L", "M", "H"]},
    "shift": {"missing": True},
}
PROPERTIES = {
    "worn": {"kind": "class", "where": "load >= 45 and wear >= 120", "predict": "failure"},
    "strain": {"kind": "class", "where": "load * wear >= 7000", "predict": "failure"},
    "unknown": {"kind": "class", "where": "missing(wear) and load > 30", "predict": "failure"},
    "idle": {"kind": "class", "where": "load <= 10 and wear <= 100", "predict": "ok"},
    "easy": {"kind": "class", "where": "4 * load + wear <= 120", "predict": "ok"},
    "load": {"kind": "monotone", "feature": "load", "toward": "failure"},
    "wear": {"kind": "monotone", "feature": "wear", "toward": "failure", "on": "score"},
    "grade": {"kind": "monotone", "feature": "grade", "toward": "ok"},
    "dry": {"kind": "monotone", "feature": "humidity", "toward": "ok", "where": "humidity <= 40"},
    "damp": {"kind": "monotone", "feature": "humidity", "toward": "failure", "where": "humidity >= 60"},
    "shift": {"kind": "invariant", "features": ["shift", "humidity"]},
    "fair": {"kind": "invariant", "features": ["grade"], "where": "load < 50"},
}


def spec_of(*ids, **more):
    chosen = {name: PROPERTIES[name] for name in ids} | more
    return vs.Spec([{"id": name} | keys for name, keys in chosen.items()], domain=DOMAIN)


@pytest.mark.filterwarnings("ignore::verishape.VerishapeWarning")
@pytest.mark.parametrize(
    ("ids", "settings"),
    [
        ("worn idle", {}),
        ("strain easy unknown", {"max_models": 2}),
        ("load", {"confine": False}),
        ("wear worn", {}),
        ("load grade", {"pair_features": 1}),
        ("grade idle", {"dim_limit": 3, "max_models": 2}),
        ("dry damp", {"dim_limit": 3, "local_model": "shapes"}),
        ("fair shift", {}),
        ("strain idle load wear grade shift", {"margin": 0.1}),
    ],
    ids=str,
)
def test_enforced_properties_are_proved_and_preferred_rows_stay_safe(ids, settings):
    spec = spec_of(*ids.split())
    fitted = Local(preferred_class="failure", spec=spec, **settings).fit(X, Y)
    assert vs.verify(fitted, spec).verdict == "proved"
    assert (fitted.predict(X[Y == "failure"]) == "failure").all()
    assert fitted.enforcement_.proved == tuple(ids.split())
    assert fitted.enforcement_.accuracy == pytest.approx(fitted.score(X, Y))
    assert fitted.score(X, Y) > 0.7


@pytest.mark.parametrize(
    ("where", "predict", "toward"), [("load <= 78", "failure", "failure"), ("load <= 8", "ok", "ok")]
)
def test_a_score_is_made_monotone_across_overlapping_regions(where, predict, toward):
    spec = spec_of(
        rising={"kind": "monotone", "feature": "load", "toward": "ok" if predict == "failure" else "failure"},
        ranked={"kind": "monotone", "feature": "grade", "toward": toward, "on": "score", "where": "humidity <= 65"},
        region={"kind": "class", "where": f'grade == "L" and {where}', "predict": predict},
    )
    with warnings.catch_warnings(action="ignore", category=VerishapeWarning):
        assert vs.verify(Local(preferred_class="failure", spec=spec).fit(X, Y), spec).verdict == "proved"


def test_the_other_label_can_be_the_preferred_one():
    spec = spec_of("idle", "load", high={"kind": "class", "where": "load >= 95 and wear >= 150", "predict": "failure"})
    fitted = Local(preferred_class="ok", spec=spec).fit(X, Y)
    assert vs.verify(fitted, spec).verdict == "proved"
    assert (fitted.predict(X[Y == "ok"]) == "ok").all()


def test_a_model_that_meets_the_spec_is_left_as_it_is():
    spec = spec_of(far={"kind": "class", "where": "load > 120", "predict": "failure"})
    fitted = Local(preferred_class="failure", spec=spec).fit(X, Y)
    assert fitted.model_.experts == Local(preferred_class="failure").fit(X, Y).model_.experts
    assert not fitted.enforcement_.repaired


def test_a_property_against_preferred_rows_is_refused_with_their_numbers():
    first = np.flatnonzero((X["load"] <= 70) & (Y == "failure"))[0]
    spec = spec_of(rash={"kind": "class", "where": "load <= 70", "predict": "ok"})
    with pytest.raises(InputError, match=rf"rash.*: {first}, "):
        Local(preferred_class="failure", spec=spec).fit(X, Y)


def test_contradictory_properties_are_named():
    spec = spec_of("idle", never={"kind": "class", "where": "load <= 5", "predict": "failure"})
    with pytest.raises(InputError, match="idle and never"):
        Local(preferred_class="failure", spec=spec).fit(X, Y)


def test_a_property_that_most_rows_contradict_is_enforced_with_a_warning():
    spec = spec_of(odd={"kind": "class", "where": "load <= 20", "predict": "failure"})
    with pytest.warns(VerishapeWarning, match="odd asks for"):
        fitted = Local(preferred_class="failure", spec=spec).fit(X, Y)
    assert (fitted.predict(X[X["load"] <= 20]) == "failure").all()
