import json
import sys

import pytest
from click.testing import CliRunner
from drawn_models import boxes, model_of
from msgspec.structs import replace

import verishape as vs
from verishape import InputError
from verishape.cli import main
from verishape.prove import verification

STEP = model_of(boxes(-1.0, (2.0, {"x": {"gt": 0.5}})))
SPEC = vs.Spec(
    [
        {"id": "rises", "kind": "monotone", "feature": "x", "toward": "yes"},
        {"id": "never\x1b[2J", "kind": "class", "predict": "no"},
        {"id": "rows", "kind": "covered"},
    ]
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    STEP.save("m.json")
    SPEC.save("s.toml")
    return lambda *flags: CliRunner().invoke(main, ["test", "m.json", "s.toml", "--max-inputs", "400", *flags])


def test_a_falsified_property_exits_1_with_its_counterexample(run, tmp_path):
    outcome = run("--json", "r.json", "--seed", "3")
    assert outcome.exit_code == 1
    assert 'y = 0, kind = "a" -> "yes"' in outcome.output and "\x1b" not in outcome.output
    assert "1 falsified, 1 not falsified, 1 not run. A test that found nothing has proved nothing." in outcome.output
    content = json.loads((tmp_path / "r.json").read_text())
    assert [test["outcome"] for test in content["tests"]] == ["not_falsified", "falsified", "not_run"]
    assert "properties" not in content and "verdict" not in content
    assert vs.load_result("r.json").tests == vs.run_tests("m.json", "s.toml", seed=3, max_inputs=400).tests


def test_with_data_it_says_what_the_model_did_beyond_it(run, tmp_path):
    (tmp_path / "d.csv").write_text("x,y,kind\n0.1,1,a\n0.2,2,b\n0.3,3,c\n")
    outcome = run("--data", "d.csv", "--only", "rises")
    assert outcome.exit_code == 0
    assert "beyond its range" in outcome.output and 'got "yes"' in outcome.output


def test_a_deployed_copy_is_held_against_the_model(run, tmp_path):
    (tmp_path / "served_step.py").write_text("def predict(t):\n    return ['yes' if x >= 0.5 else 'no' for x in t.x]\n")
    outcome = run("--predict", "served_step:predict", "--only", "rises")
    assert outcome.exit_code == 1
    assert 'x = 0.5, y = 0, kind = "a" -> "yes", where the model says "no"' in outcome.output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--predict", "absent_module:predict"], "cannot import"),
        (["--predict", "json:absent"], "cannot import"),
        (["--only", "rise"], "Did you mean 'rises'"),
        (["--json", "s.toml"], "overwrite an input"),
    ],
)
def test_bad_usage_exits_2(run, flags, message):
    outcome = run(*flags)
    assert outcome.exit_code == 2 and message in outcome.output


def test_a_proof_that_predict_falsifies_exits_4(run, monkeypatch):
    honest = verification._entry
    monkeypatch.setattr(verification, "_entry", lambda *facts: replace(honest(*facts), verdict=vs.Verdict.PROVED))
    outcome = run()
    assert outcome.exit_code == 4 and "the model's own predict falsifies it" in outcome.output


@pytest.mark.parametrize("check", [vs.verify, vs.run_tests])
def test_the_assertion_prints_the_counterexample_of_what_fails_and_nothing_else(check):
    vs.assert_passes(check(STEP, SPEC, only="rises"))
    with pytest.raises(AssertionError, match=r'Counterexample: x = .* -> "yes"') as failure:
        vs.assert_passes(check(STEP, SPEC, only=["rises", "never\x1b[2J"]))
    assert "rises" not in str(failure.value)


def test_the_assertion_fails_when_nothing_is_decided():
    with pytest.raises(AssertionError, match="nothing was checked"):
        vs.assert_passes(vs.verify(STEP, vs.Spec()))
    with pytest.raises(AssertionError, match="vacuous"):
        vs.assert_passes(vs.verify(STEP, vs.Spec([{"id": "p", "kind": "class", "predict": "no", "where": "1 > 2"}])))
    with pytest.raises(InputError, match="takes the Result"):
        vs.assert_passes(STEP)
