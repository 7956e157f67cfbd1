"""What `check` makes of a folder as a whole."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from damage import damaged_contents
from prover_cases import model_of

import verishape as vs
from verishape.cli import main

STORED = Path(__file__).parent / "stored"
BOXES = [{"weight": 1 + n / 8, "where": {"x": {"gt": n / 4}, "y": {"le": 9 - n / 4}}} for n in range(30)]
BUMP = {"type": "gaussian", "inputs": ["x", "y"], "gamma": [1, 1], "centers": [[-5, 0], [-6, 1]], "weights": [3, -1]}
MODEL = model_of("xy", {"intercept": -6, "boxes": BOXES}, {"intercept": -1, "kernels": BUMP})
SPEC = """
property = [
    { id = "proved", kind = "class", predict = "yes", where = "x > 3 and y < 5" },
    { id = "refuted", kind = "class", predict = "no", where = "x < 0" },
    { id = "vacuous", kind = "class", predict = "no", where = "x < 0 and x > 1" },
    { id = "monotone", kind = "monotone", feature = "x", toward = "yes", where = "x >= -3" },
    { id = "robust", kind = "robust", radius = { x = 0.3 }, min_share = 0.5 },
    { id = "covered", kind = "covered", where = "x > 0", min_rows = 2 },
    { id = "bump", kind = "class", predict = "yes", where = "-5.3 < x < -4.7 and -0.5 < y < 0.5" },
]
"""
ROWS = pd.DataFrame({"x": [-5, 1.2, 4, 8], "y": [0, 0, 0, 20]})


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proofs")
    vs.verify(MODEL, vs.Spec.from_toml(SPEC), ROWS, proofs=folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def check(folder):
    return CliRunner().invoke(main, ["check", str(folder)])


def test_a_copy_stands_without_a_solver_or_the_search(folder):
    script = "import sys, verishape as vs; print(vs.check(sys.argv[1]).passed, *sys.modules)"
    stands, *modules = subprocess.check_output([sys.executable, "-c", script, folder], text=True).split()
    assert stands == "True"
    assert not {"z3", "numba", "verishape.prove"} & set(modules)


@pytest.mark.parametrize("stored", sorted(STORED.glob("version-*")), ids=lambda path: path.name)
def test_folders_of_every_released_format_still_stand(stored):
    assert check(stored).exit_code == 0


def recorded(index, **keys):
    return lambda result: result["properties"][index].update(keys)


def widened(result):
    result["properties"][1]["counterexample"]["regions"] = [{}]


def moved(result):
    result["properties"][1]["counterexample"]["points"][0]["y"] = 50


def shown_as(**keys):
    return lambda result: result["properties"][1]["counterexample"].update(keys)


def all_rows_certified(result):
    result["properties"][4]["robustness"].update(certified=4, refuted=0, share=1.0)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda result: result["properties"].pop(0), "one verdict for each"),
        (lambda result: result["properties"].append(result["properties"][0]), "one verdict for each"),
        (lambda result: result.update(verdict="proved"), "overall verdict"),
        (lambda result: result["inputs"].update(model="0" * 64), "another model"),
        (recorded(0, margin=50), "does not rule out"),
        (recorded(0, claim="All is well."), "not the spec's"),
        (recorded(0, text="All is well."), "not the spec's"),
        (lambda result: result["inputs"].update(rows=5), "as many rows"),
        (recorded(0, verdict="met", margin=None), "cannot be met"),
        (recorded(0, verdict="refuted", gate="failed", margin=None), "no counterexample"),
        (recorded(1, gate="passed"), "gate"),
        (recorded(1, gate="waived"), "gate"),
        (recorded(2, verdict="proved", gate="passed"), "witness"),
        (recorded(5, counts=[{"rows": 9}]), "other counts"),
        (widened, "failing region"),
        (moved, "does not replay"),
        (shown_as(predictions=["no"]), "another class or score"),
        (shown_as(scores=[7.0]), "another class or score"),
        (shown_as(regions=[{"x": {"in": ["a"]}}]), "cannot have 'in'"),
        (shown_as(regions=[{"z": {"le": 0}}]), "unknown feature"),
        (recorded(3, margin=5), "no margin"),
        (lambda result: result.update(exit_status=0), "exit status"),
        (all_rows_certified, "rows' verdicts"),
    ],
)
def test_a_changed_record_is_rejected(folder, change, why):
    result = json.loads((folder / "result.json").read_text())
    change(result)
    (folder / "result.json").write_text(json.dumps(result))
    outcome = check(folder)
    assert outcome.exit_code == 1
    assert why in outcome.output


@pytest.mark.parametrize(
    ("name", "status"), [("proofs/1.json", 1), ("rows.json", 1), ("model.json", 2), ("result.json", 2)]
)
def test_a_missing_file_never_passes(folder, name, status):
    (folder / name).unlink()
    assert check(folder).exit_code == status


def test_a_property_that_the_run_left_out_is_named(tmp_path):
    vs.verify(MODEL, vs.Spec.from_toml(SPEC), only=["proved"], proofs=tmp_path)
    assert "unchecked refuted: it was left out" in check(tmp_path).output


def test_what_rests_on_z3_is_not_passed_as_checked(tmp_path):
    result = vs.verify(MODEL, vs.Spec.from_toml(SPEC), only=["proved"], engine="smt", proofs=tmp_path)
    assert (result.verdict, result["proved"].evidence) == ("proved", "solver")
    outcome = check(tmp_path)
    assert outcome.exit_code == 1
    assert "rests on Z3" in outcome.output


@pytest.mark.parametrize("name", ["proofs/1.json", "proofs/4.json", "proofs/5.json", "rows.json", "result.json"])
def test_a_damaged_file_is_never_a_fault(folder, name):
    statuses = set()
    for content in damaged_contents(json.loads((folder / name).read_text()), 40):
        (folder / name).write_text(json.dumps(content))
        statuses.add((outcome := check(folder)).exit_code)
        assert outcome.exit_code in (0, 1, 2), outcome.output
    assert statuses - {0}


def test_the_result_cannot_be_written_over_the_proofs(original, tmp_path):
    paths = [original / "model.json", original / "spec.toml", "--proofs", tmp_path, "--json", tmp_path / "model.json"]
    outcome = CliRunner().invoke(main, ["verify", *map(str, paths)])
    assert (outcome.exit_code, list(tmp_path.iterdir())) == (2, [])


def test_a_users_own_files_are_not_taken_for_an_earlier_run(tmp_path):
    (tmp_path / "model.json").write_text("mine")
    with pytest.raises(vs.InputError, match=r"would replace model\.json"):
        vs.verify(MODEL, vs.Spec.from_toml(SPEC), proofs=tmp_path)
    assert (tmp_path / "model.json").read_text() == "mine"


def test_a_result_can_be_looped_over_and_asked_for_an_id(original):
    result = vs.load_result(original / "result.json")
    assert list(result) == list(result.properties) and "bump" in result and "other" not in result


@pytest.mark.parametrize("name", ["proofs/1.json", "rows.json"])
def test_absent_evidence_fails_the_check_but_is_not_called_false(folder, name):
    (folder / name).unlink()
    outcome = check(folder)
    assert outcome.exit_code == 1 and "unchecked" in outcome.output and "REJECTED" not in outcome.output


@pytest.mark.parametrize(
    "keys", [{"kind": "score", "min": -9}, {"kind": "invariant", "features": ["x"], "tolerance": 9}]
)
def test_a_regressor_that_abstains_leaves_a_result_that_opens_and_stands(keys, tmp_path):
    model = model_of("xy", {"intercept": 0, "kernels": BUMP}, classes=[])
    spec = vs.Spec([{"id": "p"} | keys], domain={"x": {"missing": True}})
    result = vs.verify(model, spec, [{"x": None, "y": 1.0}, {"x": 2.0, "y": 1.0}], proofs=tmp_path)
    assert None in result["p"].counterexample.predictions and "no value" in str(result)
    assert vs.load_result(tmp_path / "result.json") == result
    assert check(tmp_path).exit_code == 0
