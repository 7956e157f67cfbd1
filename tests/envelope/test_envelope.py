"""`init --envelope`: what its lines shut out, what it says of that, and proofs under them."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import verishape as vs
from verishape.auditing import run
from verishape.cli import main
from verishape.envelope import fit_envelope
from verishape.geometry import Condition
from verishape.model import Box, Expert, Feature

pytestmark = pytest.mark.filterwarnings("ignore::verishape.errors.VerishapeWarning")


def machines(count, seed=0):
    """With a slanted relation, one with a category, missing values, and names that need quotes."""
    chance = np.random.default_rng(seed)
    air, kind = chance.uniform(290, 310, count), chance.choice(["L", 'M "2"', "NL"], count)
    load = chance.uniform(0, 10, count) + 10 * (kind == "L")
    frame = pd.DataFrame({"air": air, "process [K]": air + chance.normal(10, 0.7, count), "kind": kind, "load": load})
    frame.loc[chance.random(count) < 0.05, "load"] = np.nan
    return frame.round(2)


def init(folder, frame, *flags):
    frame.assign(state=np.where(np.arange(len(frame)) % 3, "ok", "failure")).to_csv(folder / "data.csv", index=False)
    arguments = ["init", folder / "data.csv", "--target", "state", "-o", folder / "spec.toml", "--force", *flags]
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    folder = tmp_path_factory.mktemp("envelope")
    assert init(folder, machines(3000), "--envelope").exit_code == 0
    return vs.load_spec(folder / "spec.toml")


def test_it_keeps_fresh_rows_within_its_bound_and_shuts_out_shuffled_ones(spec):
    fresh, chance = machines(20_000, seed=1), np.random.default_rng(2)
    comments = " ".join(line[2:] for line in spec.to_toml().splitlines() if line.startswith("# "))
    bound = float(re.search(r"at most ([\d.]+)% of new rows", comments)[1]) / 100
    assert 0 < len(spec.document.assume) <= 30
    assert np.mean(~spec.contains(fresh)) <= bound <= 0.02
    assert np.mean(~spec.contains({name: chance.permutation(cells) for name, cells in fresh.items()})) > 0.75
    assert "covers less" in comments
    assert spec.contains(fresh[fresh["load"].isna()]).mean() > 0.95


def test_the_bound_holds_as_often_as_it_says():
    def draw(count, chance):
        x = chance.normal(size=count)
        return {"x": x, "y": x + 0.3 * chance.standard_t(3, count)}

    chance, exceeded, proposed = np.random.default_rng(0), 0, 0
    fresh = draw(20_000, chance)
    for _ in range(20):
        envelope = fit_envelope({Feature(name): cells for name, cells in draw(450, chance).items()}, outside=0.05)
        proposed += bool(envelope.lines)
        assert envelope.bound <= 0.05
        exceeded += np.mean(~vs.Spec(assume=envelope.lines).contains(fresh)) > envelope.bound
    assert exceeded <= 3
    assert proposed >= 17


def test_a_proof_that_needs_a_slanted_line_is_certified_and_said_to_cover_less(spec, tmp_path, monkeypatch):
    monkeypatch.setattr(run, "pictures", lambda *_, **__: ((), ()))
    features = (Feature("air"), Feature("process [K]"), Feature("kind", ("L", 'M "2"', "NL")), Feature("load"))
    ats = np.arange(292.0, 308).tolist()
    steps = [Box(2.0, {"air": Condition(lt=at), "process [K]": Condition(gt=at + 14.0)}) for at in ats]
    model = vs.Model(features=features, classes=("ok", "failure"), experts=(Expert(-1.0, tuple(steps)),))
    claims, document = [{"id": "calm", "kind": "class", "predict": "ok"}], spec.document
    bare = vs.verify(model, vs.Spec(claims, domain=document.domain))
    assert bare["calm"].verdict == "refuted"
    assert "covers less" not in str(bare)

    result = vs.audit(model, vs.Spec(claims, domain=document.domain, assume=document.assume), output=tmp_path)
    assert (result["calm"].verdict, result["calm"].evidence) == ("proved", "certificate")
    assert vs.check(tmp_path)
    for text in (str(result), (tmp_path / "summary.md").read_text(), (tmp_path / "report.html").read_text()):
        assert "A proof covers less than the domain" in text


def test_the_order_of_the_rows_does_not_matter(spec, tmp_path):
    init(tmp_path, machines(3000)[::-1], "--envelope")
    assert vs.load_spec(tmp_path / "spec.toml").document.assume == spec.document.assume


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(np.random.default_rng(0).random((2000, 6)), columns=list("abcdef")),
        pd.DataFrame({"a": [1.5, 2.5, 3.5], "b": list("xyx")}),
        pd.DataFrame({"a": np.random.default_rng(0).random(100)}),
        pd.DataFrame({"a": [7] * 100, "b": ["x"] * 100}),
    ],
    ids=["independent", "tiny", "one feature", "constant"],
)
def test_it_proposes_nothing_where_features_are_not_related(frame, tmp_path):
    assert "No envelope is proposed" in init(tmp_path, frame, "--envelope").output
    assert not vs.load_spec(tmp_path / "spec.toml").document.assume


@pytest.mark.parametrize("scale", [1e-300, 1e-9, 1e12, 1e300])
def test_any_scale_gives_lines_that_keep_the_rows(scale, tmp_path):
    frame = machines(400)[["air", "process [K]"]] * scale
    assert init(tmp_path, frame, "--envelope").exit_code == 0
    assert vs.load_spec(tmp_path / "spec.toml").contains(frame).mean() > 0.97


def test_a_small_table_says_that_it_cannot_show_the_share(tmp_path):
    assert "too small to show a share of 0.1%" in init(tmp_path, machines(600), "--envelope", "--outside", 0.001).output


@pytest.mark.parametrize("flags", [["--outside", 0.1], *(["--envelope", "--outside", bad] for bad in (0, 2, "nan"))])
def test_a_wrong_share_is_an_error(flags, tmp_path):
    outcome = init(tmp_path, machines(50), *flags)
    assert (outcome.exit_code, "--outside" in outcome.output) == (2, True)
