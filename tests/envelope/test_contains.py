"""`spec.contains` and `predict --spec` tell which inputs the proofs speak of."""

import io
from itertools import product

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import verishape as vs
from verishape.cli import main
from verishape.geometry import Condition
from verishape.model import Box, Derived, Expert, Feature

SPEC = """
assume = [
  "hot >= air",
  'not (kind > "L" and wear > 100)',
]
[define]
hot = "process - 5"
[domain]
air  = { min = 290, max = 310 }
wear = { min = 0, integer = true, missing = true }
kind = { order = ["L", "M", "H"], values = ["L", "M"] }
[[property]]
id = "p"
kind = "class"
predict = "ok"
"""
MODEL = vs.Model(
    features=(Feature("air"), Feature("process"), Feature("wear"), Feature("kind", ("H", "L", "M")), Feature("free")),
    classes=("ok", "failure"),
    experts=(Expert(-1.0, (Box(0.5, {"air": Condition(gt=300)}),)),),
)
ROWS = pd.DataFrame(
    product([289.9, 290, 900, None], [294.9, 295, None], [0, 0.5, 101, None], ["L", "M", "H", None], [1, None]),
    columns=["air", "process", "wear", "kind", "free"],
)
INSIDE = (
    (ROWS["air"] == 290)
    & (ROWS["process"] == 295)
    & (ROWS["wear"] != 0.5)
    & ((ROWS["kind"] == "L") | ((ROWS["kind"] == "M") & (ROWS["wear"] != 101)))
    & ROWS["free"].notna()
).tolist()


@pytest.mark.parametrize("model", [None, MODEL])
def test_contains_agrees_with_the_spec_read_by_hand(model):
    spec = vs.Spec.from_toml(SPEC)
    forms = [ROWS, ROWS.iloc[:, ::-1], ROWS.astype({"kind": "category"}), ROWS.to_dict("records"), ROWS.assign(y="ok")]
    for rows in forms:
        assert spec.contains(rows, model=model).tolist() == INSIDE
    for row in range(0, len(ROWS), 7):  # whose cells cannot show the columns' types
        assert spec.contains(ROWS[row : row + 1], model=model).tolist() == [INSIDE[row]]


def test_an_array_has_the_columns_of_the_domain_and_coded_categories_match_by_value():
    spec = vs.Spec(domain={"a": {"min": 0}, "b": {"values": [1, 2]}})
    assert spec.contains(np.array([[1, 1], [-1, 2], [0, 3], [0, np.nan]])).tolist() == [True, False, False, False]


def test_a_formula_of_the_model_needs_the_model():
    model = vs.Model(features=(Feature("a"),), derived=(Derived("b", formula="a * a"),), experts=(Expert(0.0),))
    spec = vs.Spec(assume=["b < 4"])
    assert spec.contains({"a": [1, 2]}, model=model).tolist() == [True, False]
    with pytest.raises(vs.InputError, match="unknown feature 'b'"):
        spec.contains({"a": [1, 2]})


@pytest.mark.parametrize(
    ("rows", "message"),
    [(ROWS.drop(columns="air"), "no column 'air'"), (ROWS.assign(air="warm"), "not a finite"), ("a.csv", "--spec")],
)
def test_rows_that_cannot_be_judged_are_an_error(rows, message):
    with pytest.raises(vs.InputError, match=message):
        vs.Spec.from_toml(SPEC).contains(rows)


def test_predict_names_the_lines_that_a_row_breaks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MODEL.save("model.json")
    vs.Spec.from_toml(SPEC).save("spec.toml")
    ROWS[:-1].to_csv("rows.csv", index=False)
    command = ["predict", "model.json", "rows.csv", "--spec", "spec.toml"]
    answer = pd.read_csv(io.StringIO(CliRunner().invoke(main, command).stdout), keep_default_na=False)
    assert list(answer) == ["prediction", "score", "inside", "reason"]
    assert answer["inside"].tolist() == (answer["reason"] == "").tolist() == INSIDE[:-1]
    too_hot = answer["reason"][ROWS.query("air == 900 and wear == 0 and kind == 'L' and free == 1").index[0]]
    assert too_hot == "line 9: air is above the domain's 310; line 3: the assumption hot >= air does not hold"
    assert CliRunner().invoke(main, [*command, "-o", "spec.toml"]).exit_code == 2
