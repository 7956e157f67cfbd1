"""Comparing two models."""

import random

import pandas as pd
import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from prover_cases import Case, model_of, random_model

import verishape as vs
from verishape.cli import main
from verishape.model import Feature


def step(at, name="x", **more):
    return model_of([name, "y"], {"intercept": -1, "boxes": [{"weight": 2, "where": {name: {"gt": at}}}]}, **more)


def test_regions_and_proofs_agree_with_enumeration():
    verdicts = set()
    for seed in range(45):
        case, rng = Case.random(seed, properties=0), random.Random(seed)
        if not (inputs := case.inputs()):
            continue
        other = random_model(rng, case.columns)
        new = rng.choice(
            [other, replace(case.model, experts=case.model.experts[::-1]), replace(other, classes=("yes", "no"))]
        )
        result = vs.diff(case.model, new, case.spec, pd.DataFrame(inputs) if seed % 2 else None)
        pairs = list(zip(case.model.predict(inputs), new.predict(inputs), strict=True))
        assert result.verdict == ("refuted" if any(a != b for a, b in pairs) else "proved")
        verdicts.add(result.verdict)
        for direction in result.diff.directions:
            changed = [pair == (direction.old, direction.new) for pair in pairs]
            inside = [
                any(all(side.holds(p[n]) for n, side in r.where.items()) for r in direction.regions) for p in inputs
            ]
            assert (
                inside == changed if direction.complete else all(c for c, i in zip(changed, inside, strict=True) if i)
            )
            assert direction.rows in (None, sum(changed))
    assert verdicts == {"proved", "refuted"}


def test_the_command_writes_regions_verdicts_markdown_and_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "<b>|x"
    step(1, name, target="t").save("old.json")
    step(2, name, target="t").save("new.json")
    vs.Spec([{"id": "*R1*", "kind": "class", "predict": "yes", "where": f"`{name}` >= 1.5"}]).save("spec.toml")
    pd.DataFrame({name: [0, 1.2, 1.8, 3], "y": 0, "t": ["no", "no", "yes", "yes"]}).to_csv("rows.csv", index=False)
    flags = ["--data", "rows.csv", "--markdown", "d.md", "--plot", "d.png", "--json", "d.json"]
    outcome = CliRunner().invoke(main, ["diff", "old.json", "new.json", "spec.toml", *flags])
    assert outcome.exit_code == 1
    for text in (
        "1 < `<b>|x` <= 2  [2 rows]",
        '"yes": never (proved)',
        "1 now right, 1 now wrong",
        "*R1*: proved -> refuted",
    ):
        assert text in outcome.output
    assert "<b>" not in (tmp_path / "d.md").read_text().replace("\\<b\\>", "")
    assert (tmp_path / "d.png").read_bytes().startswith(b"\x89PNG")
    assert vs.load_result("d.json").diff.directions[1].complete
    assert CliRunner().invoke(main, ["diff", "old.json", "old.json", "spec.toml"]).exit_code == 0


def test_a_change_within_the_native_rounding_is_not_ruled_out():
    result = vs.diff(step(1), step(1, rounding=1.5), vs.Spec())
    assert (result.verdict, result.exit_status) == ("unknown", 3)
    with pytest.raises(AssertionError, match="none is ruled out"):
        vs.assert_passes(result)


def test_features_may_come_in_another_order_and_with_other_categories():
    old, new = (
        replace(step(1), features=(Feature("x"), Feature("y", kinds))[::way])
        for kinds, way in ((("a", "b"), 1), (("c", "a"), -1))
    )
    result = vs.diff(old, new, vs.Spec())
    assert result.verdict == "proved"
    assert 'only one model knows y = "b", "c"' in result.warnings[0]


@pytest.mark.parametrize(
    ("new", "spec", "why"),
    [
        (step(1, "z"), vs.Spec(), "only the old one has 'x'"),
        (replace(step(1), classes=(0, 1)), vs.Spec(), "same classes"),
        (step(2), vs.Spec(assume=["x > 1 and x < 0"]), "nothing to compare"),
    ],
)
def test_what_cannot_be_compared_is_refused(new, spec, why):
    with pytest.raises(vs.InputError, match=why):
        vs.diff(step(1), new, spec)


@pytest.mark.parametrize("swapped", [False, True])
def test_each_model_is_judged_on_the_categories_that_it_knows(swapped):
    def knowing(*categories):
        boxes = [{"weight": 2, "where": {"kind": {"in": ["a", "b"] if "d" in categories else ["a", "b", "c"]}}}]
        return model_of([{"name": "kind", "categories": categories}], {"intercept": -1, "boxes": boxes})

    models = [knowing("a", "b", "c"), knowing("a", "b", "d")][:: -1 if swapped else 1]
    rate = {"id": "rate", "kind": "rate", "predict": "yes", "min": 1}
    spec = vs.Spec([{"id": "class", "kind": "class", "predict": "yes"}, rate])
    rows = pd.DataFrame({"kind": ["a", "c", "d"]})
    diff = vs.diff(*models, spec, rows).diff
    alone = [vs.verify(model, spec, rows[rows["kind"].isin(model.features[0].categories)]) for model in models]
    assert [(entry.old, entry.new) for entry in diff.verdicts] == [
        (alone[0][id].verdict, alone[1][id].verdict) for id in ("class", "rate")
    ]
    assert len(diff.changed_verdicts) == 2
    assert [direction.rows for direction in diff.directions] == [0, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("weight", [1e308, 5e-324])
def test_weights_at_the_ends_of_the_doubles_are_compared(weight):
    def alternating(sign):
        boxes = [
            {"weight": sign * (-1) ** n * weight, "where": {"x": {"le": n}, "y": {"gt": n % 7}}} for n in range(40)
        ]
        return model_of("xy", {"intercept": 0, "boxes": boxes})

    assert vs.diff(alternating(1), alternating(-1), vs.Spec()).verdict == "refuted"
