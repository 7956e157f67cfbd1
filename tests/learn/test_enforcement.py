"""Training under a spec: what both learners share, and the shape model's part."""

import numpy as np
import pytest
from shape_tables import (
    MIXED_DOMAIN,
    boxes_of,
    mixed,
    two_folds,  # noqa: F401
)

import verishape as vs
from verishape.learn.enforcement import Enforcer
from verishape.learn.shapes.learner import Learner
from verishape.model import Expert
from verishape.model.describe import describe
from verishape.prove import verify

X, Y = mixed(250)
quietly = pytest.mark.filterwarnings("ignore::verishape.errors.VerishapeWarning")


def gives(label, where, **more):
    return {"kind": "class", "predict": label, "where": where, **more}


def rises(feature, toward="yes", **more):
    return {"kind": "monotone", "feature": feature, "toward": toward, **more}


def ignores(*features, **more):
    return {"kind": "invariant", "features": features, **more}


def spec_of(*properties, **more):
    return vs.Spec([{"id": f"P{i}", **prop} for i, prop in enumerate(properties, 1)], domain=MIXED_DOMAIN, **more)


def enforced(spec, **arguments):
    return vs.ShapeClassifier(spec=spec, **{"max_shapes": 8} | arguments).fit(X, Y)


def enforcer_of(spec, **arguments):
    return Enforcer(spec, vs.ShapeClassifier()._training_set(X, Y), **arguments)


SPECS = {
    "box": [gives("no", "a > 7 and b >= 6")],
    "union": [gives("yes", "a > 9 or missing(c)")],
    "product": [gives("yes", "a * c > 55")],
    "curves apart": [gives("yes", "a + b > 14"), gives("no", "a + b < 9")],
    "unless": [gives("no", "a > 8 and missing(c)"), gives("yes", "a > 7", unless=["P1"])],
    "monotone": [rises("a"), rises("c", "no", on="score")],
    "ordered categories": [rises("g")],
    "u-shape": [rises("a", "no", where="a <= 5"), rises("a", where="a >= 5")],
    "invariant": [ignores("g", "c")],
    "local": [ignores("g", where="b < 5"), rises("a", where="g == 'L'")],
    "radius": [gives("yes", "a > 8 and b < 3", radius={"a": "5%", "b": 1})],
    "band": [ignores("g", band=[0.4, 0.6], on="probability")],
    "within": [ignores("a", within={"a": 0.5}, tolerance=1)],
    "carried": [gives("yes", "4 < a < 5 and b > 6 and g == 'L'"), rises("a"), ignores("g", where="b > 7")],
}


@quietly
@pytest.mark.parametrize("name", SPECS)
def test_a_refuted_spec_ends_proved(name):
    spec = spec_of(*SPECS[name])
    fitted = enforced(spec)
    assert verify(fitted.enforcement_.unconstrained, spec).verdict == "refuted"
    assert verify(fitted.model_, spec).verdict == "proved"
    assert len(boxes_of(fitted)) <= 8 and fitted.score(X, Y) > 0.6


@quietly
@pytest.mark.parametrize(
    "arguments",
    [
        {"loss": "hinge", "budget": 4},
        {"dictionary": "hypercubes", "width": 1.5},
        {"dictionary": "gaussian", "width": 1},
        {"dictionary": ["a > 3", "a > 6", "b > 4", "3 < c < 7 and a < 3", "g == 'M'", "a < 5 and g != 'H'"]},
        {"nonnegative": True},
        {"min_recall": {"yes": 0.85}},
    ],
)
def test_every_kind_of_shape_model_can_be_held_to_a_spec(arguments):
    spec = spec_of(gives("no", "b <= 1 and c > 5"), rises("a"), ignores("g"))
    fitted = enforced(spec, **arguments)
    assert verify(fitted.model_, spec).verdict == "proved"
    assert (fitted.predict(X)[Y == "yes"] == "yes").mean() >= arguments.get("min_recall", {"yes": 0.2})["yes"]


@quietly
def test_a_tolerance_costs_no_more_than_allowing_no_change():
    loose, strict = (enforced(spec_of(rises("a", on="probability", **more))) for more in ({"tolerance": 0.05}, {}))
    assert loose.score(X, Y) >= strict.score(X, Y)


@quietly
def test_a_region_with_arithmetic_is_one_shape_that_names_its_requirement():
    spec = spec_of(gives("yes", "load > 55"), define={"load": "a * c"})
    model = enforced(spec, max_shapes=4, random_state=7).model_
    (line,) = [line for line in describe(model).splitlines() if "[for P1]" in line]
    assert line.endswith("  load > 55   [for P1]")
    record = model.notes["trained"]
    assert (record["spec"], record["seed"], record["settings"]["max_shapes"]) == (spec.digest, 7, 4)


def test_laws_that_explain_a_table_are_nearly_all_of_its_model():
    labels = np.where(((X.a > 8) | (X.b > 7)) ^ (np.arange(len(X)) % 50 == 0), "yes", "no")
    spec = spec_of(gives("yes", "a > 8"), gives("yes", "b > 7"), gives("no", "a <= 8 and b <= 7"))
    model = vs.ShapeClassifier(spec=spec).fit(X, labels).model_
    assert describe(model).count("[for P") == 3 and len(model.experts[0].boxes) <= 4


@quietly
def test_the_plain_model_is_patched_if_retraining_does_worse(monkeypatch):
    monkeypatch.setattr(Learner, "_fewest", property(lambda own: (1, own.validated.best) if own.limits.boxes else None))
    fitted = enforced(spec := spec_of(gives("no", "a > 9 and b > 8")))
    patched = np.where((X.a > 9) & (X.b > 8), "no", fitted.enforcement_.unconstrained.predict(X))
    assert verify(fitted.model_, spec).verdict == "proved" and len(boxes_of(fitted)) <= 8
    assert fitted.score(X, Y) > (patched == Y).mean() - 0.03


def test_a_local_property_leaves_the_feature_free_elsewhere():
    assert "a" in enforced(spec_of(ignores("a", where="a > 8"))).model_.used_features


@quietly
def test_the_report_gives_the_cost_and_what_was_left_out():
    fitted = enforced(spec_of(rises("a"), rises("b"), {"kind": "covered", "where": "a > 5"}))
    report, plain = fitted.enforcement_, vs.ShapeClassifier(max_shapes=8).fit(X, Y)
    assert (report.proved, report.repaired, report.not_enforced) == (("P1", "P2"), ("P1",), ("P3",))
    assert (report.accuracy_before, report.accuracy) == (plain.score(X, Y), fitted.score(X, Y))
    assert report.rows_changed == (plain.predict(X) != fitted.predict(X)).sum()
    assert f"{report.accuracy:.2%} with it" in str(report) and "other kinds: P3" in str(report)


def test_a_spec_that_already_holds_changes_nothing():
    fitted = enforced(spec_of(rises("b")), dictionary=["b > 4", "a < 3"])
    assert fitted.model_.experts == fitted.enforcement_.unconstrained.experts and "no cost" in str(fitted.enforcement_)


def test_a_property_that_the_rows_contradict_gets_a_warning():
    with pytest.warns(vs.VerishapeWarning, match=r'P1 asks for "no", but \d+ of the \d+ training rows'):
        enforcer_of(spec_of(gives("no", "b > 7 and g == 'M'")))


@quietly
@pytest.mark.parametrize(
    ("properties", "arguments", "message"),
    [
        ([gives("yes", "a > 5"), gives("no", "a * b > 40")], {}, "P1 and P2 contradict each other"),
        ([gives("yes", "a < 2"), gives("no", "a > 8"), rises("a")], {}, "contradict.*P1 with P3.*P2 with P3"),
        ([gives("yes", "g == 'L'"), gives("no", "g == 'H'"), ignores("g")], {}, "contradict.*P1 with P3"),
        ([gives("yes", "a > 11")], {}, "P1 speaks of no input"),
        ([{"kind": "covered"}], {}, "nothing to enforce"),
        ([gives("yes", "a > 9"), gives("no", "4 < a < 8")], {"max_shapes": 1}, "Raise max_shapes"),
        ([gives("no", "b > 4")], {"min_recall": {"yes": 0.95}}, "P1 and min_recall"),
    ],
)
def test_what_cannot_be_enforced_is_named(properties, arguments, message):
    estimator = vs.ShapeClassifier(spec=spec_of(*properties), **{"max_shapes": 3} | arguments)
    with pytest.raises(vs.InputError, match=message):
        estimator.fit(X, Y)
    assert not hasattr(estimator, "model_")


@quietly
def test_boxes_follow_a_slope_only_with_its_formula():
    spec = spec_of(gives("yes", "a > c"), gives("no", "a <= c"))
    assert verify(enforced(spec, max_shapes=3).model_, spec).verdict == "proved"
    with pytest.raises(vs.InputError, match="cannot keep these properties apart"):
        enforcer_of(spec).boxes()


@quietly
def test_regions_that_meet_only_outside_the_assumptions_do_not_conflict():
    spec = spec_of(gives("yes", "a > 8"), gives("no", "b < 3"), assume=["b >= a - 2"])
    assert verify(enforced(spec).model_, spec).verdict == "proved"


@quietly
def test_preferred_rows_in_the_way_are_named():
    first = np.flatnonzero((X.a > 9) & (Y == "no"))[0]
    with pytest.raises(vs.InputError, match=f'P1 would give "yes" to .* preferred class "no": {first},'):
        enforcer_of(spec_of(gives("yes", "a > 9")), preferred=True)
    with pytest.raises(vs.InputError, match="P1 with P2 would give"):
        enforcer_of(spec_of(gives("yes", "a < 0.001"), rises("a")), preferred=True).boxes()


@quietly
def test_a_learner_that_does_not_comply_gets_no_model():
    enforcer = enforcer_of(spec_of(gives("yes", "a > 9")))
    stubborn = vs.ShapeClassifier()._training_set(X, Y).model([Expert(-1.0)])
    with pytest.raises(vs.InputError, match="P1 is still refuted"):
        enforcer.run(stubborn, lambda violations: stubborn)


@pytest.mark.filterwarnings("ignore::verishape.VerishapeWarning")
def test_a_recall_that_the_spec_rules_out_is_explained():
    X = np.arange(200.0)[:, None]
    spec = vs.Spec([{"id": "low", "kind": "class", "where": "x0 < 175", "predict": False}])
    with pytest.raises(vs.InputError, match=r"low and min_recall together\. The spec gives another class to 50%"):
        vs.ShapeClassifier(spec=spec, min_recall=0.9).fit(X, X[:, 0] >= 150)
