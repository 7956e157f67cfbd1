"""An audit of each form of model says what the model's own methods say, and passes `check`."""

import csv
import html

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import verishape as vs
from verishape.auditing import pictures, run
from verishape.geometry import Condition
from verishape.model import Box, Calibration, Expert, Feature, Forest, Indicator, Model
from verishape.model.parts import LEAF, Tree
from verishape.report.dependencies import dependency_graph

HEAVY, LOGISTIC = Box(2.0, {"load": Condition(gt=6.5, or_missing=True)}), Calibration(1.0, 0.0)
PLAIN = Model(features=(Feature("load"),), target="y", classes=("go", "stop"), experts=(Expert(-1.0, (HEAVY,)),))
THREE = (
    Expert(0.0, label="go"),
    Expert(-1.0, (HEAVY,), label="slow"),
    Expert(-8.0, linear={"load": 1.0}, label="stop"),
)
NEVER_STOPS = {"kind": "class", "never": "stop"}
FORMS = {
    "cut-off": (
        replace(PLAIN, calibration=LOGISTIC).with_cutoff(probability=0.7),
        NEVER_STOPS,
        "probability of stop 0.7311",
    ),
    "classes": (
        replace(PLAIN, classes=("go", "slow", "stop"), experts=THREE, calibration=LOGISTIC),
        NEVER_STOPS,
        "score of slow 1,",
    ),
    "regressor": (replace(PLAIN, classes=()), {"kind": "score", "max": 0}, "-> 1\n"),
    "ignored input": (PLAIN, NEVER_STOPS | {"where": "crew == 'day'"}, 'crew = "day" -> "stop"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_audit_of_every_form_of_model(form, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "pictures", lambda *_, **__: ((), ()))
    model, keys, words = FORMS[form]
    domain = {"load": {"min": 0, "max": 12, "integer": True}, "crew": {"values": ["day", "night"]}}
    spec = vs.Spec([{"id": "p", "tags": {"asil": "D"}} | keys, {"id": "rows", "kind": "covered"}], domain=domain)
    table = pd.DataFrame({"load": np.arange(26) // 2, "crew": ["day", "night"] * 13})
    table["y"] = model.predict(table[::-1].assign(load=np.roll(table.load, 1)))
    result = vs.audit(model, spec, table, holdout=table[5:], output=tmp_path)
    assert result["p"].verdict == "refuted" and words in str(result)
    data = result.audit.table("data")
    if model.classes:
        assert data.performance.accuracy.value == pytest.approx(np.mean(model.predict(table) == table.y), abs=1e-6)
    else:
        assert data.residuals.mean_absolute == pytest.approx(np.mean(abs(model.predict(table) - table.y)), rel=1e-5)
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert "<code>load >= 7</code>" in page and ("Calibration on" in page) == bool(model.calibration)
    with open(tmp_path / "traceability.csv") as file:
        assert [(line["tag:asil"], line["evidence_file"]) for line in csv.DictReader(file)][1] == ("", "rows.json")
    answer = vs.check(tmp_path, data=table, holdout=table[5:])
    assert answer, str(answer)


def test_a_forest_that_is_held_as_trees_is_described_drawn_and_said_not_to_be_searched(tmp_path, monkeypatch):
    captions = []
    monkeypatch.setattr(pictures, "_drawn", lambda panels: captions.extend(each.title for each in panels) or ())
    splits = (Indicator(feature="load", le=0.5), Indicator(feature="heat", le=0.5))
    forest = Forest(splits, (Tree((0, 1, LEAF, LEAF, 1, LEAF, LEAF), (-1.0, -1.0, -1.0, 2.0)),))
    features = (Feature("idle"), Feature("load"), Feature("heat"))
    model = Model(features=features, classes=("go", "stop"), experts=(Expert(0.0, forest=forest),))
    spec = vs.Spec([{"id": "p", "kind": "class", "where": "load < 0.2", "predict": "go"}])
    vs.audit(model, spec, np.random.default_rng(0).random((60, 3)), output=tmp_path)
    page = html.unescape((tmp_path / "report.html").read_text("utf-8"))
    assert "1 tree of 4 leaves" in page and "share of the splits: heat 67%, load 33%" in page
    assert "were not sought among the 4 leaves" in page
    assert captions[0] == "load and heat"
    assert {name for _, name in dependency_graph(model)} == {"load", "heat", "1 tree of 4 leaves"}
