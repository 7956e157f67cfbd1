"""Coverage of cut-offs, several classes, regressors, formulas and inputs that the model ignores."""

import numpy as np
import pandas as pd
import pytest
from coverage_cases import labelled, product_model, step_model, three_classes, uniform_rows, unit_spec
from msgspec.structs import replace

import verishape as vs
from verishape.geometry import Condition
from verishape.model import Box, Calibration, Expert, Rows

VALUES = uniform_rows(900, 3, {0: (0.3, 0.6), 1: (0.4, 0.7)})


def found(model, data, properties=(), **keys):
    return vs.coverage(model, unit_spec(model, properties, **keys), data, timeout=10).coverage


@pytest.mark.parametrize("decision", ["highest", "priority"])
def test_three_classes_are_counted_and_found(decision):
    model = three_classes(decision)
    data = labelled(model, VALUES)
    coverage = found(model, data, [{"id": "A", "kind": "class", "where": "x0 > 0.9", "never": "high"}])
    gap = coverage.gaps[0]
    assert coverage.labels == tuple(np.bincount(data.labels))
    assert coverage.support[0].contradicting == ((VALUES[:, 0] > 0.9) & (VALUES[:, 1] > 0.85)).sum()
    assert (gap.decisions, gap.stake, len(gap.trial.after)) == (("low", "mid"), "rows change", 3)
    assert tuple(model.predict(list(gap.examples))) == gap.decisions


@pytest.mark.parametrize(("cutoff", "decisions", "demands_bad"), [(0.2, ("bad",), True), (0.5, ("ok", "bad"), False)])
def test_the_cut_off_decides(cutoff, decisions, demands_bad):
    model = replace(step_model(3), calibration=Calibration(1.0, 0.0)).with_cutoff(probability=cutoff)
    claim = {"id": "P", "kind": "score", "on": "probability", "min": 0.25}
    coverage = found(model, Rows(VALUES, np.zeros(len(VALUES), int)), [claim])
    assert coverage.gaps[0].decisions == decisions
    assert coverage.support[0].contradicting == (len(VALUES) if demands_bad else None)


@pytest.mark.parametrize(("weight", "risky"), [(9.0, True), (0.01, False)])
def test_a_regressors_gap_is_risky_if_predictions_jump_in_it(weight, risky):
    bump = Box(weight, {"x0": Condition(gt=0.35, lt=0.55), "x1": Condition(gt=0.45, lt=0.65)})
    model = vs.Model(features=step_model(3).features, experts=(Expert(0.0, (bump,), linear={"x2": 1.0}),))
    coverage = found(model, VALUES)
    gap = coverage.gaps[0]
    assert (gap.risky, gap.decisions, coverage.labels) == (risky, (), None)
    assert gap.trial.scores[1] == pytest.approx(weight + 1, abs=0.2)
    assert "predictions from" in str(coverage)


def test_a_formula_has_tails_and_its_shapes_have_rows():
    rare = Box(0.5, {"load": Condition(gt=0.45)})
    model = product_model()
    model = replace(model, experts=(replace(model.experts[0], boxes=(*model.experts[0].boxes, rare)),))
    values = VALUES[VALUES[:, 0] * VALUES[:, 1] < 0.46]
    loads, coverage = values[:, 0] * values[:, 1], found(model, values)
    (tail,) = (tail for tail in coverage.tails if (tail.feature, tail.side) == ("load", "above"))
    assert loads.max() <= tail.where["load"].gt < 0.46
    assert tail.decisions == ("bad",) and tail.trial.moved > 10
    assert [(term.name, term.rows) for term in coverage.thin_parts] == [("S2", (loads > 0.45).sum())]


def test_regions_may_name_ignored_inputs_and_other_columns():
    frame = pd.DataFrame(VALUES, columns=["x0", "x1", "x2"])
    frame["sex"], frame["site"] = np.resize(["f", "m"], len(frame)), np.resize(["a", "b", "c"], len(frame))
    claims = [
        {"id": "A", "kind": "class", "where": "sex == 'f' and x0 > 0.5", "predict": "bad"},
        {"id": "B", "kind": "covered", "where": "site == 'b'"},
    ]
    coverage = found(step_model(3), frame, claims, domain={"sex": {"values": ["f", "m"]}})
    assert [entry.rows for entry in coverage.support] == [((frame.sex == "f") & (frame.x0 > 0.5)).sum(), 300]
    assert coverage.gaps[0].risky


def test_a_shape_that_was_placed_for_a_requirement_is_not_thin():
    claim = {"id": "R", "kind": "class", "where": "x1 >= 0.995", "predict": True}
    spec, labels = unit_spec(step_model(3), [claim]), VALUES[:, 0] > 0.5
    frame = pd.DataFrame(VALUES, columns=["x0", "x1", "x2"])
    model = vs.ShapeClassifier(max_shapes=2, spec=spec).fit(frame, labels).model_
    assert vs.coverage(model, spec, frame).coverage.thin_parts == ()
    assert vs.coverage(replace(model, notes={}), spec, frame).coverage.thin_count == 1
