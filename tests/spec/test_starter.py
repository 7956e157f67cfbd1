"""`verishape init` writes a spec that fits any model of its table."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from table_samples import as_text, model_of, saved

from verishape.cli import main
from verishape.spec import Spec, bind, load_spec
from verishape.spec.kinds import KINDS
from verishape.spec.warnings import spec_warnings
from verishape.tables import ReadOptions, load_rows, read_table

pytestmark = pytest.mark.filterwarnings("ignore::verishape.errors.VerishapeWarning")


def machines():
    chance = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.arange(500),
            "Torque [Nm]": chance.uniform(3.8, 76.6, 500).round(1),
            "wear": np.where(chance.random(500) < 0.1, np.nan, chance.integers(0, 254, 500)),
            "type": chance.choice(["L", "M", "H"], 500),
        }
    )
    return frame.assign(state=np.where((frame["Torque [Nm]"] > 50) & (frame["type"] == "L"), "failure", "ok"))


AWKWARD = ["and", "a.b", 'say "hi"', "it's `x`", "two\nlines", "back\\slash", "# 温度\x7f", "[[property]]"]
TABLES = {
    "machines": machines().to_csv(index=False),
    "three classes": machines().assign(state=lambda X: X["state"].mask(X["wear"] > 200, "worn")).to_csv(index=False),
    "tiny": as_text(),
    "only categories": "a,state\nx,True\ny,False\nx,True\n",
    "constant": "a,b,state\n5,x,0\n5,x,1\n",
    "extreme": "a,b,c,state\n-1.7e308,5e-324,1e22,1.5\n1.79e308,1e-323,1.0000000000000002e22,2\n0,0,1e22,2\n",
    **{
        f"awkward {n}": as_text(
            [[i % 7, [name, "z"][i % 2], [name, "z"][i % 2 or i % 7 < 2]] for i in range(28)],
            header=[name, name + "2", "state"],
        )
        for n, name in enumerate(AWKWARD)
    },
}


def init(folder, content, *flags):
    arguments = ["init", str(saved(folder, content)), "--target", "state", "-o", str(folder / "spec.toml"), *flags]
    return CliRunner().invoke(main, arguments)


@pytest.mark.parametrize("name", TABLES)
def test_it_fits_the_table_as_written_and_with_every_example_switched_on(name, tmp_path):
    assert init(tmp_path, TABLES[name]).exit_code == 0
    model = model_of(read_table(tmp_path / "table.csv", target="state"))
    rows, text = load_rows(model, tmp_path / "table.csv"), (tmp_path / "spec.toml").read_text("utf-8")
    written = bind(tmp_path / "spec.toml", model)
    whole = bind(Spec.from_toml(re.sub(r"(?m)^# (?=\[|\w+ += (?!true))", "", text)), model)
    assert {claim.prop.kind for claim in written.claims} <= {"class", "monotone"}
    assert name != "machines" or {claim.prop.kind for claim in whole.claims} == set(KINDS)
    for bound in (written, whole):
        assert bound.claims and not spec_warnings(bound, rows)
        assert all(bound.meeting(claim.region, rows.values).any() for claim in bound.claims)


def test_it_finds_the_tables_ranges_and_patterns(tmp_path):
    init(tmp_path, TABLES["machines"])
    spec = load_spec(tmp_path / "spec.toml")
    torque, wear = spec.document.domain["Torque [Nm]"], spec.document.domain["wear"]
    assert (torque.min, torque.max, torque.unit, torque.integer, torque.missing) == (0, 80, "Nm", False, False)
    assert (wear.min, wear.max, wear.integer, wear.missing) == (0, 260, True, True)
    region, trend = spec.properties
    assert 'type == "L"' in region.where and "`Torque [Nm]` >= " in region.where and region.predict == "failure"
    assert (trend.feature, trend.toward) == ("Torque [Nm]", "failure")
    assert bind(spec, model_of(read_table(tmp_path / "table.csv", ReadOptions(drop="id"), target="state"))).claims


@pytest.mark.parametrize("learner", [("shapes",), ("local", "--preferred", "failure")])
def test_it_runs_as_it_is_on_a_trained_model(learner, tmp_path):
    init(tmp_path, TABLES["machines"])
    data, model, spec = (str(tmp_path / name) for name in ("table.csv", "model.json", "spec.toml"))
    CliRunner().invoke(main, ["train", data, "--target", "state", "--drop", "id", "-o", model, "--model", *learner])
    result = CliRunner().invoke(main, ["verify", model, spec])
    assert result.exit_code in (0, 1) and "EXAMPLE-2" in result.output and "warning" not in result.output


def test_an_edited_spec_is_replaced_only_on_request(tmp_path):
    (tmp_path / "spec.toml").write_text("# mine")
    refused = init(tmp_path, TABLES["tiny"])
    assert refused.exit_code == 2 and "--force" in refused.output and (tmp_path / "spec.toml").read_text() == "# mine"
    assert init(tmp_path, TABLES["tiny"], "--force").exit_code == 0 and load_spec(tmp_path / "spec.toml").properties


def test_the_reading_flags_reach_the_table(tmp_path):
    flags = "--separator", "tab", "--drop", "id", "--missing", "type=H", "--categorical", "wear"
    result = init(tmp_path, machines().to_csv(index=False, sep="\t"), *flags)
    domain = load_spec(tmp_path / "spec.toml").document.domain
    assert "Read table.csv: ascii text, separated by tabs; 500 data rows" in result.output
    assert domain["type"].missing and domain["wear"].max is None
