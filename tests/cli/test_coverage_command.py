import json

import numpy as np
import pytest
from click.testing import CliRunner
from coverage_cases import step_model, uniform_rows, unit_spec

from verishape.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = step_model(2)
    model.save("model.json")
    unit_spec(model).save("open.toml")
    unit_spec(model, coverage={"fail_on_risky_gaps": True}).save("gated.toml")
    for name, hole in (("train.csv", {0: (0.2, 0.6), 1: (0.2, 0.6)}), ("full.csv", None)):
        np.savetxt(name, uniform_rows(600, 2, hole), delimiter=",", header="x0,x1", comments="")
    return lambda line: CliRunner().invoke(main, ["coverage", "model.json", *line.split()])


def test_a_failing_gate_still_writes_its_outputs(run, tmp_path):
    done = run("gated.toml --data train.csv --holdout full.csv --json out.json --plot out.svg --feature x1")
    gap = json.loads((tmp_path / "out.json").read_text())["coverage"]["gaps"][0]
    assert done.exit_code == 1
    assert f"1. {gap['text']}\n      risky" in done.stdout
    assert f"{gap['other_rows']} held-out rows inside" in done.stdout
    assert "Gate failed: 1 risky gap." in done.stdout
    assert "<svg" in (tmp_path / "out.svg").read_text()


def test_the_gate_passes_without_a_hole_or_when_it_is_not_asked_for(run):
    assert run("open.toml --data train.csv").exit_code == 0
    done = run("gated.toml --data full.csv")
    assert (done.exit_code, "none is too large for chance" in done.stdout) == (0, True)


def test_full_lists_everything(run):
    assert " more\n" in run("open.toml --data train.csv").stdout
    assert " more\n" not in run("open.toml --data train.csv --full").stdout


def test_a_printed_gap_can_be_pasted_into_the_spec(run, tmp_path):
    text = run("gated.toml --data train.csv").stdout.split("   1. ")[1].splitlines()[0]
    with (tmp_path / "gated.toml").open("a") as spec:
        spec.write(f"\n[[coverage.accept]]\nwhere = '{text}'\nreason = 'An interlock forbids it.'\n")
    done = run("gated.toml --data train.csv")
    assert (done.exit_code, "accepted (An interlock forbids it.)" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("open.toml", "--data"),
        ("open.toml --data train.csv --plot out.gif", ".png, .svg or .pdf"),
        ("open.toml --data train.csv --plot out.png --feature x7", "no feature 'x7'"),
        ("open.toml --data train.csv --feature x0", "Add --plot"),
        ("open.toml --data train.csv --json train.csv", "overwrite an input"),
        ("open.toml --data train.csv --holdout absent.csv", "absent.csv"),
    ],
)
def test_bad_input_is_named(run, line, message):
    done = run(line)
    assert (done.exit_code, message in done.stderr) == (2, True)
