"""Comparing two models."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from general_cases import finite_column, random_general_model
from msgspec.structs import replace
from prover_cases import Case, model_of, random_model

import verishape as vs
from verishape.cli import main
from verishape.model import Feature


def step(at, name="x", **more):
    return model_of([name, "y"], {"intercept": -1, "boxes": [{"weight": 2, "where": {name: {"gt": at}}}]}, **more)


def compared(old, new, spec, inputs, folder, *, with_data):
    """The verdict, once all that the result says has been held against every input."""
    table = pd.DataFrame(inputs) if with_data else None
    result = vs.diff(old, new, spec, table, proofs=folder)
    pairs = list(zip(old.predict(inputs), new.predict(inputs), strict=True))
    assert result.verdict == ("refuted" if any(a != b for a, b in pairs) else "proved")
    for direction in result.diff.directions:
        changed = [pair == (direction.old, direction.new) for pair in pairs]
        boxes = [region.where for region in direction.regions]
        inside = [any(all(side.holds(p[n]) for n, side in box.items()) for box in boxes) for p in inputs]
        assert inside == changed if direction.complete else all(c for c, i in zip(changed, inside, strict=True) if i)
        assert direction.rows in (None, sum(changed))
    assert [entry for entry in vs.check(folder, data=table).entries if not entry.stands] == []
    return result.verdict


def test_regions_and_proofs_agree_with_enumeration(tmp_path):
    verdicts = set()
    for seed in range(30):
        case, rng = Case.random(seed, properties=0), random.Random(seed)
        if not (inputs := case.inputs()):
            continue
        other = random_model(rng, case.columns)
        new = rng.choice(
            [other, replace(case.model, experts=case.model.experts[::-1]), replace(other, classes=("yes", "no"))]
        )
        verdicts.add(compared(case.model, new, case.spec, inputs, tmp_path / str(seed), with_data=seed % 2))
    assert verdicts == {"proved", "refuted"}


@pytest.mark.parametrize("seed", [0, 1, 3, 4, 5, 9, 10, 11, 12, 15])
def test_other_features_cutoffs_classes_and_formulas_agree_with_enumeration(seed, tmp_path):
    rng = random.Random(seed)
    columns = [finite_column(rng, name) for name in "xyz"]
    while any(column.kind == "dense" for column in columns):
        columns = [finite_column(rng, name) for name in "xyz"]

    def model(own):
        while not (found := random_general_model(rng, own, [c.name for c in own if c.kind != "category"])[0]).classes:
            pass
        return found

    old = model(columns[: rng.randint(2, 3)])
    while len((new := model(columns[1:])).classes) != len(old.classes):
        pass
    if seed % 3 == 0:
        nudged = replace(old.experts[0], intercept=old.experts[0].intercept + 0.5)
        new = replace(old, experts=(nudged, *old.experts[1:]))
    elif len(new.classes) == 2 or new.decision == "highest":
        new = replace(new, classes=(*new.classes[1:], new.classes[0]))
    spec = vs.Spec(domain={column.name: column.limits for column in columns})
    inputs = Case(columns, model(columns), spec).inputs()
    compared(old, new, spec, inputs, tmp_path / "proofs", with_data=seed % 2)


def test_a_patch_to_a_model_of_three_classes_is_confined_to_its_box(tmp_path):
    rng, names = random.Random(0), "abcdefgh"

    def shapes():
        corners = [{name: {"gt": rng.randint(0, 9)} for name in rng.sample(names, 2)} for _ in range(20)]
        return [{"weight": rng.uniform(-1, 1), "where": corner} for corner in corners]

    experts = [{"class": label, "intercept": 0, "boxes": shapes()} for label in "pqr"]
    old = model_of(names, *experts, classes=list("pqr"))
    experts[2]["boxes"].append({"weight": 100, "where": {"a": {"gt": 10}}})
    new = model_of(names, *experts, classes=list("pqr"))
    assert vs.diff(old, new, vs.Spec(assume=["a <= 10"]), proofs=tmp_path / "proofs").verdict == "proved"
    assert vs.check(tmp_path / "proofs")


def test_segments_find_a_planted_change_and_groups_say_who_gains():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(0, 20, 1000) for name in "xy"} | {"town": rng.choice(["a", "b"], 1000)})
    corner = {"weight": 5, "where": {"x": {"le": 4}, "y": {"gt": 12}}}
    new = model_of("xy", {"intercept": -1, "boxes": [{"weight": 2, "where": {"x": {"gt": 9}}}, corner]})
    diff = vs.diff(step(9), new, vs.Spec(), table, by="town").diff
    changed = (table.x <= 4) & (table.y > 12)
    assert [(each.rows, each.changed) for each in diff.directions[0].segments] == [(changed.sum(), changed.sum())]
    assert {group.value: group.changed for group in diff.groups} == {
        town: (count, 0) for town, count in changed.groupby(table.town).sum().items()
    }
    with pytest.raises(vs.InputError, match="no column 'twon'"):
        vs.diff(step(9), new, vs.Spec(), table, by="twon")


@pytest.mark.parametrize(
    "edit",
    [
        lambda diff: diff["directions"][1]["regions"][0]["where"].update(x={"gt": 1, "le": 3}),
        lambda diff: diff["directions"][1]["regions"][0]["where"].update(x={"gt": 1.1, "le": 2}),
        lambda diff: diff["directions"][1]["regions"][0]["example"].update(x=5),
        lambda diff: diff["directions"][1].update(rows=1),
        lambda diff: diff["directions"][1].update(regions=[]),
        lambda diff: diff["directions"].reverse(),
        lambda diff: diff["groups"][0].update(changed=[1, 1]),
        lambda diff: diff.update(only_old=["x"]),
    ],
)
def test_check_rejects_an_edited_comparison(tmp_path, edit):
    table, folder = pd.DataFrame({"x": [0, 1.2, 1.8, 3], "y": 0}), tmp_path / "proofs"
    vs.diff(step(1), step(2), vs.Spec(), table, by="y", proofs=folder)
    assert "The recorded comparison stands" in str(vs.check(folder, data=table))
    record = json.loads((folder / "result.json").read_text())
    edit(record["diff"])
    (folder / "result.json").write_text(json.dumps(record))
    assert [entry for entry in vs.check(folder, data=table).entries if not entry.stands and entry.id != "result.json"]


def test_the_command_writes_regions_verdicts_markdown_and_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "<b>|x"
    step(1, name, target="t").save("old.json")
    step(2, name, target="t").save("new.json")
    vs.Spec([{"id": "*R1*", "kind": "class", "predict": "yes", "where": f"`{name}` >= 1.5"}]).save("spec.toml")
    pd.DataFrame({name: [0, 1.2, 1.8, 3], "y": 0, "t": ["no", "no", "yes", "yes"]}).to_csv("rows.csv", index=False)
    flags = ["--data", "rows.csv", "--markdown", "d.md", "--plot", "d.png", "--json", "d.json", "--proofs", "p"]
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
    assert CliRunner().invoke(main, ["check", "p", "--data", "rows.csv"]).exit_code == 0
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


def pooling_model(rng):
    """It names some of the categories, and reads them in a box, a tree and an indicator."""
    own = [*rng.sample("abc", 2), "(other)"]
    box, split, flag = ({"in": rng.sample(own, rng.randint(1, 2))} for _ in range(3))
    expert = {
        "intercept": rng.choice([-1.5, -0.5, 0.5]),
        "boxes": [{"weight": rng.choice([-1, 1]), "where": {"x": box}}],
        "forest": {"splits": [{"feature": "x"} | split], "trees": [{"nodes": [0, -1, -1], "weights": [1, 0]}]},
        "kernels": {"type": "triweight", "inputs": ["flag"], "gamma": [2], "centers": [[1]], "weights": [1]},
    }
    derived = [{"name": "flag", "indicator": {"feature": "x"} | flag}]
    return model_of([{"name": "x", "categories": own}], expert, derived=derived)


@pytest.mark.filterwarnings("ignore::verishape.VerishapeWarning")
def test_a_category_that_one_model_takes_as_other_is_compared_too():
    rng, inputs = random.Random(0), [{"x": text} for text in ("a", "b", "c", "(other)")]
    for _ in range(25):
        old, new = pooling_model(rng), pooling_model(rng)
        result = vs.diff(old, new, vs.Spec(), inputs)
        pairs = list(zip(old.predict(inputs), new.predict(inputs), strict=True))
        assert result.verdict == ("refuted" if any(a != b for a, b in pairs) else "proved")
        assert all(each.rows == pairs.count((each.old, each.new)) for each in result.diff.directions)


@pytest.mark.parametrize(
    ("new", "spec", "why"),
    [
        (model_of("z", {"intercept": 1}), vs.Spec(), "only the old one has 'x'"),
        (replace(step(1), classes=()), vs.Spec(), "regressor"),
        (model_of("x", {"intercept": 1}, derived=[{"name": "y", "formula": "2 * x"}]), vs.Spec(), "computes it"),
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
