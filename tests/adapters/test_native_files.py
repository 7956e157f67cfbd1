"""XGBoost's and LightGBM's own files, through `verishape import`."""

import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from native_models import fitted, needs_xgboost_3_1, small_lightgbm, table

import verishape as vs
from verishape.adapters import as_model
from verishape.cli import main

pytestmark = pytest.mark.usefixtures("files_read_in_this_process")


def saved(case, path):
    native = fitted(case)[0]
    (native.booster_ if "lightgbm" in case else native).save_model(path)
    return path


def run(path, *flags):
    return CliRunner().invoke(main, ["import", str(path), "-o", str(path.with_name("out.json")), *flags])


@pytest.mark.parametrize(
    ("case", "name"),
    [
        pytest.param("xgboost, categories", "m.json", marks=needs_xgboost_3_1),
        ("xgboost", "m.ubj"),
        ("lightgbm, categories", "m.txt"),
    ],
)
def test_a_file_gives_the_same_model_as_the_object(case, name, tmp_path):
    native, X = fitted(case)
    X.to_csv(tmp_path / "rows.csv", index=False)
    result = run(saved(case, tmp_path / name), "--data", tmp_path / "rows.csv")
    assert result.exit_code == 0 and "8 trees" in result.output and "on 400 of your rows" in result.output
    model, expected = vs.load_model(tmp_path / "out.json"), vs.import_model(native, data=X)
    assert (model.features, model.experts, model.rounding) == (expected.features, expected.experts, expected.rounding)
    assert as_model(tmp_path / name, X).experts == model.experts


def test_flags_say_what_the_file_does_not(tmp_path):
    path = saved("xgboost, missing=0", tmp_path / "m.json")
    assert run(path, "--missing-value", "0").exit_code == 0
    assert vs.load_model(tmp_path / "out.json").experts == vs.import_model(fitted("xgboost, missing=0")[0]).experts
    run(path, "--feature-names", 'a,"b, c",d,e', "--categories", "e=off,on", "--classes", "2,4", "--target", "state")
    model = vs.load_model(tmp_path / "out.json")
    assert [feature.name for feature in model.features] == ["a", "b, c", "d", "e"]
    assert (model.feature("e").categories, model.classes, model.target) == (("off", "on"), (2, 4), "state")


@pytest.mark.parametrize(("case", "name"), [("xgboost", "m.json"), ("lightgbm", "m.txt")])
def test_a_file_saved_again_on_windows(case, name, tmp_path):
    path = saved(case, tmp_path / name)
    expected, text = vs.import_model(path), path.read_text()
    if case == "xgboost":
        text = json.dumps(dict(reversed(json.loads(text).items())), indent=2)
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert vs.import_model(path) == expected


@pytest.mark.parametrize(
    ("case", "old", "new"),
    [
        ("xgboost", '"left_children":[1,', '"left_children":[0,'),
        ("xgboost", '"split_indices":[0,', '"split_indices":[77777777,'),
        ("xgboost", '"trees":', '"shrubs":'),
        ("lightgbm", "left_child=", "left_child=0 "),
        ("lightgbm", "num_leaves=7", "num_leaves=700000000"),
        ("lightgbm", "split_feature=0", "split_feature=77777777"),
        ("lightgbm", "max_feature_idx=3", "max_feature_idx=1"),
        ("lightgbm", "leaf_value=", "leaf_value=x"),
        ("lightgbm", "Tree=7", "Shrub=7"),
        ("lightgbm", "end of parameters", ""),
    ],
)
def test_a_damaged_file_gets_a_message(case, old, new, tmp_path):
    path = saved(case, tmp_path / "m.json")
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    result = run(path)
    assert result.exit_code == 2 and ("damaged" in result.output or "cut short" in result.output)
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize(("case", "name"), [("xgboost", "m.json"), ("lightgbm", "m.txt")])
def test_a_file_cut_short_gets_a_message(case, name, tmp_path):
    content = saved(case, tmp_path / name).read_bytes()
    for length in range(0, len(content) - 200, len(content) // 20):
        (tmp_path / name).write_bytes(content[:length])
        assert run(tmp_path / name).exit_code == 2


@pytest.mark.parametrize(
    "ending", ["\nfeature importances:\nheat=9\n\npandas_categorical:[]\n", "\nfeature importances:\n", ""]
)
@pytest.mark.parametrize("sizes", [True, False])
def test_lightgbm_files_from_before_the_line_that_ends_the_trees(ending, sizes, tmp_path):
    path = saved("lightgbm", tmp_path / "m.txt")
    expected, text = vs.import_model(path), path.read_text().partition("end of trees")[0] + ending
    path.write_text((text if sizes else re.sub("tree_sizes=.*\n", "", text)).replace("version=v4", "version=v2"))
    if sizes or ending:
        assert vs.import_model(path).experts == expected.experts
    else:  # nothing shows that the last tree is there
        assert "cut short" in run(path).output


def test_a_file_that_crashes_the_library_is_read_apart(tmp_path):
    path = saved("xgboost", tmp_path / "m.json")
    path.write_text(path.read_text().replace('"id":1,', '"id":0,', 1))
    result = run(path)
    assert result.exit_code == 2 and "damaged" in result.output


def test_arguments_and_warnings_reach_a_file_read_apart(tmp_path):
    X, y = table(gaps=False)
    small_lightgbm().fit(X.to_numpy(), y, categorical_feature=[3]).booster_.save_model(tmp_path / "m.txt")
    with pytest.warns(vs.VerishapeWarning, match="'flag' only by their codes"):
        model = vs.import_model(
            tmp_path / "m.txt", feature_names=X.columns, classes=np.array([False, True]), data=(X, y)
        )
    assert model.notes["imported"]["tested_rows"] == len(X)
    assert model.predict(X).dtype == bool and (model.predict(X) == y).mean() > 0.7


def test_a_pickle_is_never_opened(tmp_path):
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(fitted("tree")[0]))
    for read in (as_model, vs.import_model):
        with pytest.raises(vs.InputError, match="pickle"):
            read(tmp_path / "m.pkl")


def test_the_input_is_not_overwritten(tmp_path):
    content = saved("xgboost", tmp_path / "out.json").read_bytes()
    assert run(tmp_path / "out.json").exit_code == 2
    assert (tmp_path / "out.json").read_bytes() == content


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setattr("verishape.adapters.native_files.find_spec", lambda name: None)
    assert "the 'lightgbm' extra" in run(saved("lightgbm", tmp_path / "m.txt")).output


def test_a_model_file_loads_no_heavy_library(tmp_path):
    vs.import_model(fitted("xgboost")[0]).save(tmp_path / "m.json")
    code = "import sys, verishape.adapters as a; a.as_model(a.as_model(sys.argv[1])); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path / "m.json"], text=True).split()
    assert "numpy" in loaded and not {"pandas", "sklearn", "scipy", "xgboost", "lightgbm"} & set(loaded)
