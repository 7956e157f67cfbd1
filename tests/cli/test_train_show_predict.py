import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from local_tables import crashes, machines
from prover_cases import model_of

import verishape as vs
from verishape.cli import main
from verishape.cli.train_flags import _FLAGS
from verishape.tables import load_rows

X, Y = machines(rows=200)
LOCAL = ("--model", "local", "--preferred", "failure")
SPEC = vs.Spec(
    [{"id": "idle", "kind": "class", "where": "load <= 10", "predict": "ok"}],
    domain={"load": {"min": -50, "max": 150, "unit": "kN"}},
)


def run(*arguments):
    return CliRunner().invoke(main, arguments)


def train(*flags):
    return run("train", "data.csv", "--target", "state", "-o", "m.json", *flags)


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(state=Y).to_csv("data.csv", index=False)
    SPEC.save("spec.toml")


@pytest.mark.parametrize("flags", [LOCAL, ("--max-shapes", "3")])
def test_the_errors_that_train_prints_are_those_of_predict(flags):
    trained = train(*flags)
    predictions = table(run("predict", "m.json", "data.csv").stdout)
    assert trained.exit_code == 0
    assert list(predictions[0]) == ["prediction", "score"]
    assert [float(row["score"]) for row in predictions] == list(vs.load_model("m.json").decision_function(X))
    for label in ("ok", "failure"):
        errors = sum(row["prediction"] != truth == label for row, truth in zip(predictions, Y, strict=True))
        assert re.search(rf'"{label}" +{errors} of {(label == Y).sum()} ', trained.stdout)


def test_train_and_show_state_a_guarantee():
    stated = 'with 90% confidence: at most 20% of new rows of "failure" get "ok"'
    assert stated in train(*LOCAL, "--max-preferred-error", "0.2", "--confidence", "0.9").stdout
    assert stated in run("show", "m.json").stdout


def test_a_local_ensemble_of_three_classes_needs_their_order_of_cost():
    features, stages = crashes(rows=150)
    features.assign(state=stages).to_csv("data.csv", index=False)
    assert "Repeat --preferred" in train("--model", "local", "--preferred", "none").stderr
    assert train("--model", "local", "--preferred", "none", "--preferred", "belt").exit_code == 0
    assert vs.load_model("m.json").classes == ("none", "belt", "airbag")


def test_every_flag_stands_for_an_argument_and_states_its_default():
    for learner, estimator in (("shapes", vs.ShapeClassifier()), ("local", vs.LocalEnsembleClassifier())):
        for flag in _FLAGS[learner]:
            default = estimator.get_params()[flag.argument]
            if default and not isinstance(default, bool):
                assert f"[default: {default}]" in flag.help


def test_held_out_rows_are_not_trained_on_and_the_seed_fixes_them():
    output = train(*LOCAL, "--holdout", "0.25", "--seed", "3").stdout
    first = Path("m.json").read_bytes()
    assert re.search(r"both +\d+ of 150 .* of 50 ", output)
    assert "95% confidence" in output
    assert vs.load_model("m.json").training.rows == 150
    train(*LOCAL, "--holdout", "0.25", "--seed", "3")
    assert Path("m.json").read_bytes() == first


def test_both_parts_of_the_split_are_written_as_the_model_read_them():
    frame = X.assign(fine=1 + (X.index % 7) / 8, note="1,5", state=Y.mask(X.index < 20), key=[f"k{n}" for n in X.index])
    frame.to_csv("data.csv", index=False, sep=";", decimal=",", encoding="utf-16", na_rep="-9")
    split = ("--holdout", "0.25", "--holdout-out", "held.csv", "--training-out", "rest.csv")
    trained = train(*LOCAL, *split, "--missing", "-9", "--missing", "state=-9", "--id", "key", "--drop", "note")
    whole, held, rest = (table(run("predict", "m.json", f"{name}.csv").stdout) for name in ("data", "held", "rest"))
    assert sorted(held + rest, key=lambda row: int(row["key"][1:])) == whole
    model = vs.load_model("m.json")
    rows, everything = load_rows(model, "held.csv"), load_rows(model, "data.csv")
    np.testing.assert_array_equal(rows.values, everything.values[[int(row["key"][1:]) for row in held]])
    assert (~rows.labelled).sum() == 5 and load_rows(model, "rest.csv").labelled.sum() == model.training.rows
    errors = sum(row["prediction"] != Y[n] for row in held if (n := int(row["key"][1:])) >= 20)
    assert re.search(rf"both .*\) +{errors} of {rows.labelled.sum()} ", trained.stdout)


def test_an_identifier_is_pointed_out_once():
    X.assign(row=X.index, state=Y).to_csv("data.csv", index=False)
    assert train("--max-shapes", "2").stderr.count("'row' looks like an identifier") == 1


@pytest.mark.parametrize("flags", [LOCAL, ("--max-shapes", "3")])
def test_enforce_ends_proved(flags):
    other, labels = machines(seed=1, rows=60)
    other.assign(state=labels).to_csv("test.csv", index=False)
    output = train(*flags, "--enforce", "spec.toml", "--holdout", "test.csv").stdout
    assert "Proved: idle" in output
    assert ("Held-out accuracy" in output) == ("Enforcing idle" in output)
    assert run("verify", "m.json", "spec.toml").exit_code == 0


def test_an_operating_point_can_name_a_class_with_an_equals_sign():
    X.assign(state=Y.replace({"failure": "<=1", "ok": ">1"})).to_csv("data.csv", index=False)
    output = train("--max-shapes", "2", "--min-recall", "<=1=1", "--class-weight", "<=1=2", "--size-path").stdout
    assert re.search(r'"<=1" +0 of', output)
    assert "balanced accuracy" in output


def test_blocking_rows_are_named_by_their_lines():
    twin = X.iloc[[0]].assign(state="ok" if Y[0] == "failure" else "failure")
    twin.to_csv("data.csv", mode="a", header=False, index=False)
    assert re.search(r"row (2 against row 202|202 against row 2)\b", train(*LOCAL).stderr)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--model", "local"), "needs --preferred"),
        (("--preferred", "ok"), "goes with --model local"),
        ((*LOCAL, "--max-shapes", "3"), "goes with --model shapes"),
        ((*LOCAL, "--size-path"), "goes with --model shapes"),
        (("--model", "local", "--preferred", "failed"), "Did you mean 'failure'"),
        ((*LOCAL, "--margin", "nan"), "finite"),
        ((*LOCAL, "--confidence", "0.9"), "go with --max-preferred-error"),
        ((*LOCAL, "--max-preferred-error", "0.01"), "too small to guarantee"),
        ((*LOCAL, "--jobs", "0"), "n_jobs"),
        (("--class-weight", "3"), "names no class"),
        (("--class-weight", "ok=heavy"), "number"),
        (("--min-recall", "1.5"), "share"),
        (("--holdout", "20"), "between 0 and 1"),
        (("--holdout", "0.001"), "cannot split"),
        ((*LOCAL, "--holdout", "data.csv"), "training rows"),
        (("--holdout-out", "held.csv"), "go with --holdout SHARE"),
        (("--holdout", "0.2", "--holdout-out", "data.csv"), "overwrite"),
        (("--holdout", "0.2", "--training-out", "m.json"), "two outputs"),
        (("--enforce", "absent.toml"), "absent.toml"),
        (("-o", "data.csv"), "overwrite"),
    ],
)
def test_bad_usage_is_explained_and_leaves_the_earlier_model(flags, message):
    Path("m.json").write_text("earlier")
    result = train(*flags)
    assert result.exit_code == 2
    assert message in result.stderr
    assert Path("m.json").read_text() == "earlier"


def test_show_gives_rules_in_the_specs_units_and_a_picture():
    train(*LOCAL, "--max-models", "1")
    result = run("show", "m.json", "--spec", "spec.toml", "--plot", "m.png", "--data", "data.csv", "--feature", "load")
    assert re.search(r"load <= [\d.]+ kN", result.stdout)
    assert Path("m.png").read_bytes().startswith(b"\x89PNG")
    assert run("show", "m.json", "--data", "data.csv").exit_code == 2


def test_predict_adds_probabilities_and_explanations():
    train("--max-shapes", "2")
    assert run("predict", "m.json", "data.csv", "--probabilities", "--explain", "-o", "out.csv").stdout == ""
    rows = table(Path("out.csv").read_text())
    assert [float(row["probability_ok"]) for row in rows] == pytest.approx(
        vs.load_model("m.json").predict_proba(X)[:, 1], rel=1e-5
    )
    assert all("intercept" in row["explanation"] for row in rows)
    train(*LOCAL)
    assert "no calibration" in run("predict", "m.json", "data.csv", "--probabilities").stderr


def test_ids_come_back_as_text_that_no_spreadsheet_runs():
    harmless, formulas = ["007", "-12", "+1.5e3", "-", 'a,"b"', "two\nlines", "né"], ["=1+1", "@A1", "-2+3", "+cmd|x"]
    train(*LOCAL)
    X[:11].assign(score=harmless + formulas).to_csv("new.csv", index=False)
    safe, verbatim = (run("predict", "m.json", "new.csv", "--id", "score", *more) for more in ((), ("--verbatim",)))
    assert [row["score (id)"] for row in table(safe.stdout)] == harmless + [f"'{text}" for text in formulas]
    assert [row["score (id)"] for row in table(verbatim.stdout)] == harmless + formulas


def test_an_unseen_category_is_refused_unless_it_is_asked_to_be_a_gap():
    rows = X.assign(site=["north", "south"] * (len(X) // 2), state=Y)
    rows.to_csv("data.csv", index=False)
    rows.assign(site="east").to_csv("new.csv", index=False)
    rows.assign(site="").to_csv("gaps.csv", index=False)
    trained = train("--max-shapes", "3", "--holdout", "new.csv")
    assert trained.exit_code == 0 and "'east'. It is taken as missing" in trained.stderr
    refused, lenient = (run("predict", "m.json", "new.csv", *flags) for flags in ([], ["--unseen-as-missing"]))
    assert refused.exit_code == 2 and "--unseen-as-missing" in refused.stderr
    assert lenient.stdout == run("predict", "m.json", "gaps.csv").stdout and "missing = true" in lenient.stderr


SLOPE = {"intercept": -1, "linear": {"x": 1}}
THREE = [
    {"class": "run", "intercept": 0},
    {"class": "slow"} | SLOPE,
    {"class": "stop", "intercept": -6, "linear": {"x": 2}},
]


@pytest.mark.parametrize(
    ("experts", "keys", "predictions", "scores"),
    [
        ([SLOPE], {"cutoff": 1.5}, ["no", "no", "yes"], [-1, 1, 8]),
        (THREE, {"classes": ["run", "slow", "stop"]}, ["run", "slow", "stop"], [0, 1, 12]),
        (THREE[1:], {"classes": ["run", "slow", "stop"], "decision": "priority"}, ["run", "slow", "stop"], None),
        ([SLOPE], {"classes": []}, ["-1.0", "1.0", "8.0"], [-1, 1, 8]),
    ],
)
def test_predict_with_a_cutoff_several_classes_or_none(experts, keys, predictions, scores):
    model_of(["x"], *experts, **keys).save("m.json")
    Path("new.csv").write_text("x\n0\n2\n9\n")
    rows = table(run("predict", "m.json", "new.csv", "--explain").stdout)
    assert [row["prediction"] for row in rows] == predictions
    assert scores is None or [float(row["score"]) for row in rows] == scores
    assert run("predict", "m.json", "new.csv", "--probabilities").exit_code == 2


def test_the_probabilities_of_several_classes():
    model_of(["x"], *THREE, classes=["run", "slow", "stop"], calibration={"slope": 1, "offset": 0}).save("m.json")
    Path("new.csv").write_text("x\n2\n")
    (row,) = table(run("predict", "m.json", "new.csv", "--probabilities").stdout)
    shares = [float(row[f"probability_{label}"]) for label in ("run", "slow", "stop")]
    assert shares == pytest.approx(np.exp([0, 1, -2]) / np.exp([0, 1, -2]).sum(), rel=1e-5)
