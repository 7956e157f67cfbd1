import datetime
import json

import pytest
from damage import damaged_contents

from verishape import InputError, Property, Result, Verdict, load_result
from verishape.result import Counterexample, Inputs, PropertyResult, Run
from verishape.result.coverage import Coverage
from verishape.result.gate import gate_of, waiver_status
from verishape.result.tests import TestResult
from verishape.spec.schema import Waiver


def waived(days):
    return {"waiver": Waiver(reason="known", expires=datetime.date.today() + datetime.timedelta(days))}


def entry(verdict, id="p", counterexample=None, **keys):
    prop = Property(id=id, kind="class", **keys)
    facts = {"gate": gate_of(prop, Verdict(verdict)), "waiver": waiver_status(prop), "counterexample": counterexample}
    return PropertyResult(id=id, kind="class", verdict=Verdict(verdict), evidence="none", claim="c", line=1, **facts)


def result_of(**sections):
    return Result(inputs=Inputs(model="m", spec="s"), run=Run.now({"p": 0.5}), **sections)


def test_the_worst_verdict_wins_and_of_nothing_nothing_is_known():
    order = ["proved", "met", "vacuous", "unknown", "refuted"]
    assert [Verdict.worst(map(Verdict, order[:count][::-1])) for count in range(6)] == ["unknown", *order]


@pytest.mark.parametrize(
    ("keys", "gates"),
    [
        ({}, ["passed", "passed", "undecided", "undecided", "failed"]),
        ({"severity": "warning"}, ["passed", "passed", "advisory", "advisory", "advisory"]),
        (waived(0), ["passed", "passed", "waived", "waived", "waived"]),
        (waived(-1), ["passed", "passed", "failed", "failed", "failed"]),
        (waived(-1) | {"severity": "warning"}, ["passed", "passed", "failed", "failed", "failed"]),
    ],
)
def test_the_gate_for_each_verdict(keys, gates):
    assert [entry(verdict, **keys).gate for verdict in Verdict] == gates


FALSIFIED = TestResult(id="p", outcome="falsified", gate="failed")
RISKY = Coverage(classes=(0, 1), rows=1, support=(), gaps=(), gated=True, fails_gate=True)


@pytest.mark.parametrize(
    ("sections", "status"),
    [
        ({"properties": (entry("proved"), entry("met"))}, 0),
        ({"properties": (entry("proved"), entry("refuted", **waived(1)))}, 0),
        ({"properties": (entry("unknown"), entry("refuted"))}, 1),
        ({"properties": (entry("proved"), entry("vacuous"))}, 3),
        ({"properties": ()}, 3),
        ({"tests": (TestResult(id="p", outcome="not_run", gate="passed"),)}, 0),
        ({"properties": (entry("unknown"),), "tests": (FALSIFIED,)}, 1),
        ({"properties": (entry("proved"),), "coverage": RISKY}, 1),
    ],
)
def test_the_exit_status(sections, status):
    result = result_of(**sections)
    assert (result.exit_status, result.passed, bool(result)) == (status, status == 0, status == 0)


POINT = {"x": 0.1 + 0.2, "gap": None, "kind": "é"}
COUNTEREXAMPLE = Counterexample(points=(POINT,), predictions=(True,), scores=(None,))
FULL = result_of(
    verdict=Verdict.REFUTED,
    properties=(entry("refuted", "SR-1", COUNTEREXAMPLE, **waived(1)),),
    tests=(FALSIFIED,),
    coverage=RISKY,
)


def test_a_result_comes_back_from_its_file(tmp_path):
    FULL.save(tmp_path / "r.json")
    assert load_result(tmp_path / "r.json") == FULL
    content = json.loads((tmp_path / "r.json").read_bytes())
    assert (content["format"], content["version"], content["verdict"]) == ("verishape-result", 1, "refuted")
    assert content["properties"][0]["counterexample"]["points"] == [POINT]


def test_sections_that_were_not_produced_are_left_out():
    assert set(json.loads(result_of(tests=()).to_json())) == {
        "format",
        "version",
        "exit_status",
        "inputs",
        "tests",
        "run",
    }


def test_a_property_is_found_by_its_id():
    assert FULL["SR-1"].counterexample == COUNTEREXAMPLE
    with pytest.raises(KeyError, match="Did you mean 'SR-1'"):
        FULL["sr1"]


def test_a_damaged_file_is_refused_or_works(tmp_path):
    statuses = set()
    for content in damaged_contents(json.loads(FULL.to_json()), 300):
        (tmp_path / "r.json").write_text(json.dumps(content))
        try:
            statuses.add(load_result(tmp_path / "r.json").exit_status)
        except InputError:
            statuses.add(2)
    assert {1, 2} <= statuses
