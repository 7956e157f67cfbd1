"""`verishape verify` as a gate runs it: statuses, budgets, workers and other solvers."""

import json
import os
import random
import signal
import subprocess
import sys

import joblib
import pandas as pd
import pytest
from click.testing import CliRunner
from prover_cases import Case, model_of

import verishape as vs
from verishape.cli import main
from verishape.prove import properties, solving, verify
from verishape.prove.smt import session, worker

RAMP = model_of(
    ["x", "and) (assert false"],
    {
        "intercept": -1,
        "boxes": [
            {"weight": 2, "where": {"x": {"gt": 1.234}}},
            {"weight": 0.1, "where": {"and) (assert false": {"le": 0}}},
        ],
    },
)
PROVED = {"id": "up", "kind": "monotone", "feature": "x", "toward": "yes"}
REFUTED = {"id": "low", "kind": "class", "predict": "no", "where": "x <= 7.77"}
VACUOUS = {"id": "none", "kind": "class", "predict": "no", "where": "x * x < 0"}


def endless():
    """Two bumps that cancel but for rounding, which no bound can tell from zero."""
    kernels = {
        "type": "gaussian",
        "inputs": ["x", "y"],
        "gamma": [1, 1],
        "centers": [[0, 0], [0, 0]],
        "weights": [1, -1],
    }
    return model_of("xy", {"intercept": 0, "kernels": kernels})


@pytest.fixture
def run(tmp_path):
    def invoke(model, claims, *flags):
        model.save(tmp_path / "model.json")
        vs.Spec(claims).save(tmp_path / "spec.toml")
        paths = [str(tmp_path / name) for name in ("model.json", "spec.toml", "result.json")]
        outcome = CliRunner().invoke(main, ["verify", *paths[:2], "--json", paths[2], *map(str, flags)])
        return outcome, {
            entry["id"]: entry for entry in json.loads((tmp_path / "result.json").read_text())["properties"]
        }

    return invoke


@pytest.mark.parametrize(
    ("claims", "status"), [([PROVED], 0), ([PROVED, REFUTED, VACUOUS], 1), ([PROVED, VACUOUS], 3), ([], 3)]
)
def test_exit_status(run, claims, status):
    assert run(RAMP, claims)[0].exit_code == status


def test_a_counterexample_has_round_numbers_a_cause_a_region_and_near_rows(run, tmp_path):
    pd.DataFrame({"x": [0, 4.5, 30], "and) (assert false": 1}).to_csv(tmp_path / "rows.csv", index=False)
    outcome, entries = run(RAMP, [REFUTED], "--data", tmp_path / "rows.csv")
    example = entries["low"]["counterexample"]
    assert example["points"][0]["x"] == 4.5 and example["origin"] == {"row": 3}
    (point,) = run(RAMP, [REFUTED])[1]["low"]["counterexample"]["points"]
    assert all(value == round(value) for value in point.values())
    assert example["regions"] == [{"x": {"gt": 1.234, "le": 7.77}}]
    assert example["nearest_rows"][0]["point"]["x"] == 4.5
    assert "shape 1: x > 1.234" in outcome.output


@pytest.mark.parametrize("engine", ["auto", "smt"])
def test_a_timeout_leaves_an_open_region_and_the_other_properties_decided(run, engine):
    hard = {"id": "hard", "kind": "class", "predict": "yes", "where": "0 <= x <= 1 and 2 <= y <= 3", "timeout": 0.3}
    outcome, entries = run(endless(), [hard, {"id": "easy", "kind": "score", "max": 5}], "--engine", engine)
    assert (outcome.exit_code, entries["hard"]["verdict"], entries["easy"]["verdict"]) == (3, "unknown", "proved")
    assert all(0 <= region["x"].get("ge", region["x"].get("gt")) <= 1 for region in entries["hard"]["open_regions"])
    assert "Still open" in outcome.output


def test_once_the_whole_run_is_out_of_time_every_property_is_unknown(run):
    status, entries = run(RAMP, [PROVED, REFUTED], "--total-timeout", 1e-9)
    assert status.exit_code == 3
    assert all("the whole run" in entry["reason"] for entry in entries.values())


def test_a_solver_that_ignores_its_timeout_is_stopped(run, monkeypatch, tmp_path):
    (tmp_path / "worker.py").write_text("import time; print('{}', flush=True); time.sleep(600)")
    monkeypatch.setattr(session, "__file__", str(tmp_path / "session.py"))
    monkeypatch.setattr(session._processes, "z3", None, raising=False)
    _, entries = run(RAMP, [PROVED], "--engine", "smt", "--timeout", 0.1)
    assert (entries["up"]["verdict"], entries["up"]["reason"]) == ("unknown", "the time ran out")
    assert not session._processes.z3.alive


def test_a_fault_in_one_property_is_exit_4_and_spares_the_others(run, monkeypatch):
    monkeypatch.setattr(properties.counterexamples, "refutes", lambda *_: False)
    outcome, entries = run(RAMP, [REFUTED, PROVED])
    assert (outcome.exit_code, entries["low"]["verdict"], entries["up"]["verdict"]) == (4, "unknown", "proved")


def test_a_solvers_parse_error_is_fatal():
    with pytest.raises(vs.InternalError, match="refused"):
        session.Session("z3").check("(assert (and", [], {}, 10)


def test_ctrl_c_stops_cleanly(tmp_path):
    endless().save(tmp_path / "model.json")
    vs.Spec([{"id": "p", "kind": "class", "predict": "yes"}]).save(tmp_path / "spec.toml")
    script = "import signal as s; s.signal(s.SIGINT, s.default_int_handler)\n"  # a background job inherits it ignored
    script += "import verishape.cli as c, verishape.cli.progress as p; p.QUIET_SECONDS = 0; c.main()"
    command = [
        sys.executable,
        "-c",
        script,
        "verify",
        "model.json",
        "spec.toml",
        "--json",
        "out.json",
        "--engine",
        "smt",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert "Verifying" in process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == ("interrupted", 130)
    assert not (tmp_path / "out.json").exists()


def test_verify_loads_no_heavy_library(tmp_path):
    RAMP.save(tmp_path / "model.json")
    vs.Spec([PROVED, REFUTED]).save(tmp_path / "spec.toml")
    command = [sys.executable, "-X", "importtime", "-m", "verishape", "verify", "model.json", "spec.toml"]
    loaded = {
        line.rpartition("|")[2].strip()
        for line in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr.splitlines()
    }
    assert "numpy" in loaded
    assert not loaded & {"pandas", "scipy", "sklearn", "numba", "z3", "matplotlib", "networkx", "joblib", "hypothesis"}


def test_exported_queries_are_standard_and_say_the_same_to_cvc5(run, tmp_path):
    checked = 0
    for seed in range(12):
        case = Case.random(seed)
        result = verify(case.model, case.spec, smtlib=tmp_path / "queries", second_opinion=True)
        for number, entry in enumerate(result.properties, 1):
            texts = [path.read_text() for path in (tmp_path / "queries").glob(f"property-{number}-*")]
            statuses = {
                worker.Cvc5Session().check(text.replace("(check-sat)", ""), [], {}, 20)["status"] for text in texts
            }
            assert ("sat" in statuses) == (entry.verdict == "refuted")
            assert entry.second_opinion == (None if entry.verdict == "refuted" else "agrees")
            checked += len(texts)
    assert checked > 40
    run(RAMP, [REFUTED], "--smtlib", tmp_path / "queries")
    (path,) = (tmp_path / "queries").iterdir()
    assert "assert false" not in path.read_text()


@pytest.mark.parametrize("on_dask", [False, True])
def test_workers_give_the_same_result(run, tmp_path, on_dask):
    rng = random.Random(0)
    pd.DataFrame({name: [rng.uniform(0, 2) for _ in range(120)] for name in ("x", "and) (assert false")}).to_csv(
        tmp_path / "rows.csv", index=False
    )
    claims = [PROVED, REFUTED, VACUOUS, {"id": "steady", "kind": "robust", "radius": {"x": 0.1}}]
    _, alone = run(RAMP, claims, "--data", tmp_path / "rows.csv")
    if on_dask:
        from distributed import LocalCluster

        with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
            outcome, shared = run(RAMP, claims, "--data", tmp_path / "rows.csv", "--dask", cluster.scheduler_address)
    else:
        outcome, shared = run(RAMP, claims, "--data", tmp_path / "rows.csv", "--jobs", 2)
    assert (outcome.exit_code, shared) == (1, alone)


def test_a_failing_regions_long_ends_are_drawn_in(run):
    edges = {"x": {"gt": 113.00000000000001, "le": 142.99999237060547}}
    model = model_of("x", {"intercept": -1, "boxes": [{"weight": 2, "where": edges}]})
    _, entries = run(model, [{"id": "p", "kind": "class", "predict": "no"}])
    assert entries["p"]["counterexample"]["regions"] == [{"x": {"ge": 113.001, "le": 142.999}}]


def test_only_takes_a_list(run):
    assert list(run(RAMP, [PROVED, REFUTED, VACUOUS], "--only", "none,up")[1]) == ["up", "none"]


def test_the_result_file_says_how_the_gate_went(run, tmp_path):
    outcome, _ = run(RAMP, [REFUTED | {"severity": "warning"}])
    saved = json.loads((tmp_path / "result.json").read_text())
    assert (outcome.exit_code, saved["exit_status"], saved["verdict"]) == (0, 0, "refuted")


def test_threads_share_no_search_state(monkeypatch):
    monkeypatch.setattr(solving, "PLAIN_STEPS", {})
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for seed in range(8):
            case = Case.random(seed, properties=12, kernels=0)
            with joblib.parallel_config(backend="threading"):
                shared = vs.verify(case.model, case.spec, jobs=4)
            assert shared.properties == vs.verify(case.model, case.spec).properties
    finally:
        sys.setswitchinterval(interval)
