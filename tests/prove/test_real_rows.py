"""The rows that a failure affects, and counterexamples that are made from rows."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from affected_cases import disagreements
from click.testing import CliRunner
from prover_cases import model_of

import verishape as vs
from verishape.auditing import run
from verishape.cli import main
from verishape.folders import MANIFEST
from verishape.prove import properties
from verishape.prove.findings import Finding
from verishape.report.sections.counterexamples import inputs_in_words
from verishape.result import Counterexample

SHAPES = [
    {"weight": 2, "where": {"x": {"gt": 6.4321}}},
    {"weight": -2, "where": {"x": {"gt": 8.1234}, "y": {"gt": 70.123}}},
]
MODEL = model_of("xyz", {"intercept": -1, "boxes": SHAPES})
HIGH = {"id": "high", "kind": "class", "where": "x >= 7", "predict": "yes"}
RISING = {"id": "rising", "kind": "monotone", "feature": "x", "toward": "yes"}
TABLE = pd.DataFrame({"x": [1.5, 7.5, 9.5, 8.5, 2.5], "y": [90, 10, 80, 60, 20], "z": [1, 2, 3, 4, 5]})


def test_the_affected_rows_are_those_that_brute_force_finds(tmp_path):
    tally = Counter()
    assert [line for seed in range(27) for line in disagreements(seed, tally, tmp_path / str(seed))] == []
    assert tally["rows"] > 15 and tally["from no row"] < tally["rows"] / 4


def test_a_row_counts_as_either_input_of_a_pair():
    entry = vs.verify(MODEL, vs.Spec([RISING]), TABLE)["rising"]
    assert (entry.affected_rows, entry.reach) == ((2,), "rows")
    assert [point["x"] for point in entry.counterexample.points] == [8.1, 9.5]
    assert (entry.counterexample.origin.row, entry.counterexample.origin.place) == (2, 1)


def test_without_an_affected_row_one_is_changed_as_little_as_short_numbers_allow():
    result = vs.verify(MODEL, vs.Spec([HIGH]), TABLE.drop(index=2))
    assert result["high"].counterexample.points == ({"x": 8.5, "y": 71, "z": 4},)
    assert "Row 2, after changing y from 60 to 71" in str(result) and "None of the 2 data rows" in str(result)


@pytest.mark.parametrize(
    ("hole", "reach"), [((4.001, 4.002), "plausible"), ((8, 10), "outside"), ((11, 12), "outside")]
)
def test_a_failure_is_placed_within_the_envelope_or_proved_to_lie_outside_it(hole, reach):
    x = np.random.default_rng(0).uniform(0, 10, 600).round(1)
    table = pd.DataFrame({"x": x, "y": (x + np.random.default_rng(1).uniform(-1, 1, 600)).round(1)})
    shape = {"weight": -2, "where": {"x": {"le": 4}, "y": {"gt": hole[0], "le": hole[1]}}}
    model, claim = model_of("xy", {"intercept": 1, "boxes": [shape]}), HIGH | {"where": "x >= 0"}
    entry = vs.verify(model, vs.Spec([claim]), table)["high"]
    assert (entry.affected.rows, entry.reach, bool(entry.envelope)) == (0, reach, reach == "outside")
    assert list(entry.counterexample.origin.changed) == ["y"]
    under_envelope = vs.verify(model, vs.Spec([claim], assume=entry.envelope))
    assert under_envelope.verdict == ("proved" if reach == "outside" else "refuted")


def test_a_row_within_the_native_rounding_is_undecided():
    shapes = [{"weight": -1.05, "where": {"x": {"gt": 2}}}, {"weight": -2, "where": {"x": {"gt": 9}}}]
    model = model_of("xyz", {"intercept": 1, "boxes": shapes}, rounding=0.1)
    affected = vs.verify(model, vs.Spec([HIGH | {"where": "x > 0"}]), TABLE)["high"].affected
    assert (affected.rows, affected.of, affected.undecided) == (1, 5, 3)


def test_a_row_refutes_what_the_prover_left_open(monkeypatch):
    monkeypatch.setattr(properties, "decide", lambda *_, **__: Finding.unknown("the time ran out"))
    entry = vs.verify(MODEL, vs.Spec([HIGH]), TABLE)["high"]
    assert (entry.verdict, entry.affected_rows, entry.reason) == ("refuted", (2,), None)
    assert vs.verify(MODEL, vs.Spec([HIGH]), TABLE.drop(index=2))["high"].verdict == "unknown"


def test_the_command_lists_the_rows_by_their_lines(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.json")
    vs.Spec([HIGH, {"id": "=noise", "kind": "robust", "radius": {"x": 1.2}}]).save("spec.toml")
    TABLE.to_csv("rows.csv", index=False)
    arguments = ["verify", "model.json", "spec.toml", "--affected", "out.csv", "--json", "result.json"]
    assert CliRunner().invoke(main, arguments).exit_code == 2
    assert CliRunner().invoke(main, [*arguments, "--data", "rows.csv"]).exit_code == 1
    assert (tmp_path / "out.csv").read_text() == "property,row\nhigh,4\n'=noise,3\n"
    recorded = json.loads((tmp_path / "result.json").read_text())["properties"]
    assert [entry["affected"] for entry in recorded] == [{"rows": 1, "of": of, "undecided": 0} for of in (3, 5)]


@pytest.mark.parametrize(
    "edit",
    [
        lambda entry: entry["affected"].update(of=4),
        lambda entry: entry.update(affected_rows=[1]),
        lambda entry: entry.update(affected_rows=[], reach=None, affected={"rows": 0, "of": 3, "undecided": 0}),
        lambda entry: entry.update(affected_rows=[1, 2], affected={"rows": 2, "of": 3, "undecided": 0}),
        lambda entry: entry.update(reach="outside"),
        lambda entry: entry["counterexample"]["origin"].update(row=3),
    ],
)
def test_check_confirms_the_rows_only_with_the_table_and_rejects_others(tmp_path, edit):
    TABLE.to_csv(table := tmp_path / "rows.csv", index=False)
    vs.verify(MODEL, vs.Spec([HIGH]), table, proofs=(folder := tmp_path / "proofs"))
    assert any("affects" in text for text in vs.check(folder).not_confirmed)
    assert "which rows the failure of high affects" in vs.check(folder, data=table).confirmed
    record = json.loads((folder / "result.json").read_text())
    edit(record["properties"][0])
    (folder / "result.json").write_text(json.dumps(record))
    rejected = {entry.id for entry in vs.check(folder, data=table).entries if not entry.stands}
    assert rejected - {MANIFEST, "result.json"} == {"high"}


@pytest.mark.parametrize("keep_rows", [True, False])
def test_an_audit_says_for_whom_and_shows_a_row_only_if_it_may(tmp_path, monkeypatch, keep_rows):
    monkeypatch.setattr(run, "pictures", lambda *_, **__: ((), ()))
    table = TABLE.assign(z=np.arange(5) + 0.7654)
    vs.audit(MODEL, vs.Spec([HIGH]), table, output=tmp_path / "audit", keep_rows=keep_rows)
    assert "1 of the 3 data rows" in (tmp_path / "audit/summary.md").read_text()
    assert ("2.7654" in (tmp_path / "audit/result.json").read_text()) == keep_rows
    assert vs.check(tmp_path / "audit")


@pytest.mark.parametrize(("kind", "inputs"), [("class", 1), ("class", 2), ("score", 1), ("monotone", 2)])
def test_the_others_are_at_will_only_where_the_class_is_shown_to_stay(kind, inputs):
    points = tuple({f"x{n}": float(place * (n == 0)) for n in range(20)} for place in range(inputs))
    example = Counterexample(points=points, regions=({},) * inputs)
    assert ("at will" in "".join(inputs_in_words(example, kind)[0])) == ((kind, inputs) == ("class", 1))
