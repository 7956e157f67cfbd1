import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from drawn_models import boxes, model_of

import verishape as vs

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
PLUGIN = PROJECT["entry-points"]["pytest11"]["verishape"]
NEVER = {"kind": "class", "predict": "no"}
SPEC = vs.Spec(
    [
        NEVER | {"id": "low", "where": "x < 0"},
        NEVER | {"id": "never"},
        NEVER | {"id": "empty", "where": "x < 0 and x > 1"},
        NEVER | {"id": "excused", "waiver": {"reason": "fixed in the next release", "expires": "2999-01-01"}},
        {"id": "rows", "kind": "covered", "where": "x > 0"},
    ]
)
OUTCOMES = {"low": "PASSED", "never": "FAILED", "empty": "FAILED", "excused": "XFAIL", "rows": "PASSED"}


@pytest.fixture
def run(tmp_path):
    model_of(boxes(-1.0, (2.0, {"x": {"gt": 0.5}}))).save(tmp_path / "my model.json")
    SPEC.save(tmp_path / "specs" / "s.toml")
    (tmp_path / "d.csv").write_text("x,y,kind\n1,1,a\n")
    (tmp_path / "tests").mkdir()

    def run_pytest(settings, module, *arguments):
        (tmp_path / "pytest.ini").write_text(f"[pytest]\n{settings}\n")
        (tmp_path / "tests" / "test_mine.py").write_text(module)
        command = [sys.executable, "-m", "pytest", "-p", PLUGIN, "-v", "--strict-markers", *arguments]
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)

    return run_pytest


GATE = 'verishape = "my model.json" specs/s.toml d.csv'


def test_a_line_of_configuration_makes_each_property_a_test(run):
    done = run(f"testpaths = tests\n{GATE}", "def test_other(): pass")
    assert done.returncode == 1
    assert all(f"specs/s.toml::{id} {outcome}" in done.stdout for id, outcome in OUTCOMES.items())
    assert "2 failed, 3 passed, 1 xfailed" in done.stdout
    assert "Counterexample: Row " in done.stdout and "pytest_plugin" not in done.stdout


@pytest.mark.parametrize(
    ("settings", "arguments", "count"),
    [("testpaths = .", ["-m", "verishape"], 5), ("", ["specs/s.toml::low"], 1), ("", ["tests"], 0)],
)
def test_properties_are_collected_once_and_selected_as_tests_are(run, settings, arguments, count):
    assert run(f"{settings}\n{GATE}", "", "--collect-only", *arguments).stdout.count("<PropertyItem") == count


MARKED = """
import pytest

@pytest.mark.verishape("specs/s.toml")
def test_spec(check_property):
    check_property("my model.json", data="d.csv")

@pytest.mark.verishape("specs/s.toml")
def test_forgetful(check_property):
    pass
"""


def test_a_marked_test_runs_for_each_property_and_must_check_it(run):
    done = run("", MARKED)
    assert all(f"test_spec[{id}] {outcome}" in done.stdout for id, outcome in OUTCOMES.items())
    assert "test_forgetful[low] ERROR" in done.stdout and "never called `check_property`" in done.stdout


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("verishape = specs/s.toml", "is MODEL SPEC or"),
        ("verishape = m.json absent.toml", "which is not a file"),
        ("verishape = m.json empty.toml", "nothing would be checked"),
        ("verishape = absent.json specs/s.toml", "absent.json: cannot read"),
    ],
)
def test_a_gate_that_would_check_nothing_fails(run, tmp_path, settings, message):
    (tmp_path / "empty.toml").touch()
    done = run(settings, "def test_other(): pass")
    assert done.returncode != 0 and message in done.stdout + done.stderr and "Traceback" not in done.stdout


def test_unused_it_loads_no_library(run):
    module = "import sys\ndef test_light(): assert not {'numpy', 'msgspec', 'verishape.model'} & set(sys.modules)"
    assert run("", module).returncode == 0


def test_the_manuals_examples_run(run, tmp_path):
    sides = {"torque_Nm": {"gt": 60}}
    model = model_of(boxes(1.0, (-2.0, sides)), features=[{"name": "torque_Nm"}], classes=["failure", "ok"])
    model.save(tmp_path / "model.json")
    vs.Spec([{"id": "SR-1", "kind": "class", "where": "torque_Nm > 65", "predict": "failure"}]).save(
        tmp_path / "spec.toml"
    )
    (tmp_path / "train.csv").write_text("torque_Nm\n10\n70\n")
    (tmp_path / "serving.py").write_text("def predict(t): return ['failure' if x > 60 else 'ok' for x in t.torque_Nm]")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/how-to/testing.md").read_text(), re.DOTALL)
    done = run("", "\n".join([*examples, "@pytest.fixture\ndef fitted_model(): return model"]))
    assert done.returncode == 0 and "3 passed" in done.stdout
