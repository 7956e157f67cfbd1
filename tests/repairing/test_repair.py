"""Repairs of verishape's own models, judged by trying every input."""

import contextlib
import itertools
import random

import msgspec
import numpy as np
import pytest
from click.testing import CliRunner
from general_cases import GeneralCase
from prover_cases import CATEGORIES, random_column, random_condition

import verishape as vs
from verishape.cli import main
from verishape.geometry import Condition
from verishape.repairing import groups, search
from verishape.repairing.conditions import cut_by_all
from verishape.repairing.least_change import in_order

DOMAIN = {name: {"min": 0, "max": 9, "integer": True} for name in "xy"}
GRID = np.array(list(itertools.product(range(10), repeat=2)), float)
RISES = {"id": "rises", "kind": "monotone", "feature": "x", "toward": "yes", "on": "score"}


def model_of(*experts, classes=("no", "yes"), **keys):
    content = {"features": [{"name": "x"}, {"name": "y"}], "classes": classes, "experts": experts}
    return msgspec.convert(content | keys, vs.Model)


def box(weight, **where):
    return {"weight": weight, "where": where}


def scores(model):
    return model.decision_function(GRID).reshape(10, 10)


def must_be(label, where, id="must"):
    return {"id": id, "kind": "class", "where": where, "predict": label}


def repaired(model, *claims, domain=DOMAIN, **keywords):
    return vs.repair(model, vs.Spec(claims, domain=domain), GRID, **keywords)


BUMPY = model_of({"intercept": -1, "boxes": [box(3, x={"ge": 3, "le": 7}), box(-4, x={"ge": 9}, y={"ge": 8})]})


def test_every_repair_of_a_random_model_meets_its_spec_at_every_input():
    kinds = set()
    for seed in range(30):
        case = GeneralCase.random(seed, properties=1)
        inputs = case.inputs()
        if not inputs or case.model.size > 30 or any(column.kind == "dense" for column in case.columns):
            continue
        with contextlib.suppress(vs.InputError):
            outcome = vs.repair(case.model, case.spec, random.Random(seed).choices(inputs, k=20))
            assert GeneralCase(case.columns, outcome.model, case.spec).verdicts() == {"p0": "proved"}, seed
            kinds |= {outcome.result[id].kind for id in outcome.repaired}
    assert kinds == {"class", "score", "monotone", "invariant"}


def test_a_class_property_costs_one_light_box_and_changes_nothing_beyond_it():
    outcome = repaired(BUMPY, must_be("yes", "x >= 8 and y >= 5"))
    change = scores(outcome.model) - scores(BUMPY)
    assert outcome.model.experts[0].boxes[:2] == BUMPY.experts[0].boxes and outcome.model.size == 3
    assert (change[8:, 5:] == change.max()).all() and 5 <= change.max() <= 5.5 and np.count_nonzero(change) == 10
    assert outcome.cost.rows_changed == 10 and "but where:\n  x >= 8 and y >= 5" in str(outcome)


def test_a_patch_reaches_as_far_as_a_monotone_property_takes_it():
    lines = []
    after = scores(repaired(BUMPY, RISES, must_be("yes", "x == 1 and y == 0"), progress=lines.append).model)
    assert lines.count("refitting for rises") == 1 and "patching must" in lines
    assert (np.diff(after, axis=0) >= 0).all() and (after[1:, 0] >= 0).all() and (after[:3, 1:] < 0).all()


def test_a_property_that_the_repair_would_break_is_kept():
    ceiling = {"id": "ceiling", "kind": "score", "max": 2.5}
    outcome = repaired(BUMPY, ceiling, must_be("yes", "y >= 8"))
    after = scores(outcome.model)
    assert outcome.repaired == ("must",) and after.max() <= 2.5 and (after[:, 8:] >= 0).all()


def test_a_model_with_one_score_for_all_rows_is_patched_like_any_other():
    outcome = repaired(model_of({"intercept": -0.1}), must_be("yes", "x >= 8"))
    assert len(outcome.model.experts) == 1 and 0 <= scores(outcome.model).max() < 0.01


def test_a_tolerance_is_used_up():
    """The steps never add up at one input, so each may have the whole tolerance."""
    steps = [box(2, x={"ge": 5}, y={"le": 4}), box(2, x={"ge": 5}, y={"ge": 5})]
    claim = {"id": "steady", "kind": "invariant", "features": ["x"], "tolerance": 1}
    after = scores(repaired(model_of({"intercept": -1, "boxes": steps}), claim).model)
    assert 0.9 < np.ptp(after, axis=0).min() <= np.ptp(after, axis=0).max() <= 1


def test_a_regressors_linear_weight_gets_the_sign_that_is_asked_for():
    model = model_of({"intercept": 1, "linear": {"x": -0.5, "y": 2}}, classes=())
    (expert,) = repaired(model, RISES | {"toward": "higher"}).model.experts
    assert expert.linear == {"y": pytest.approx(2, abs=0.02)} and expert.intercept == pytest.approx(-1.25, abs=0.1)


def test_a_linear_score_without_bounds_can_be_overruled_upwards_only():
    model = model_of({"intercept": 0, "linear": {"x": 1, "y": -1}})
    assert repaired(model, must_be("yes", "x >= 8"), domain={}).model.predict([[8, 1e300]]) == ["yes"]
    with pytest.raises(vs.InputError, match="Give 'x', 'y' a 'min' and a 'max'"):
        repaired(model, must_be("no", "y >= 8"), domain={})


def test_a_kernel_model_gets_class_repairs_only():
    kernels = {"type": "gaussian", "inputs": ["x", "y"], "gamma": [0.1, 0.1], "centers": [[4, 4]], "weights": [3]}
    model, domain = model_of({"intercept": -1, "kernels": kernels}), DOMAIN | {"y": DOMAIN["y"] | {"missing": True}}
    outcome = repaired(model, must_be("yes", "x >= 8"), must_be("no", "x == 4", "hole"), domain=domain)
    assert outcome.model.predict([[9, np.nan], [4, 4], [3, 4], [0, 0]]).tolist() == ["yes", "no", "yes", "no"]
    with pytest.raises(vs.InputError, match="kernels can be repaired for class properties only"):
        repaired(model, RISES)


def test_a_forest_is_refitted_unless_it_is_too_large(monkeypatch):
    splits = [{"feature": "x", "le": 2}, {"feature": "x", "le": 6}]
    forest = {"splits": splits, "trees": [{"nodes": [0, -1, 1, -1, -1], "weights": [-1, 2, 1]}]}
    model = model_of({"intercept": 0, "forest": forest})
    after = scores(repaired(model, RISES).model)[:, 0]
    assert after[0] == -1 and 1 < after[3] <= after[9] < 2
    monkeypatch.setattr(groups, "MOST_LEAVES", 2)
    assert repaired(model, must_be("yes", "y == 0")).model.experts[0].forest == model.experts[0].forest
    with pytest.raises(vs.InputError, match="more than 2 leaves"):
        repaired(model, RISES)


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ([must_be("yes", "x >= 8"), must_be("no", "y >= 8", "b")], "must and b contradict each other at x = "),
        ([must_be("yes", "x >= 8"), {"id": "b", "kind": "score", "max": -1}], "must and b contradict"),
        ([must_be("yes", "x == 1"), must_be("no", "x == 8", "b"), RISES], "contradict each other: must with rises"),
        ([must_be("yes", "x > 9")], "must speaks of no input"),
        ([RISES, {"id": "few", "kind": "rate", "predict": "yes", "max": 0.01}], "fails few.*--only"),
    ],
)
def test_a_spec_that_cannot_be_met_is_an_error_that_names_the_properties(claims, message):
    with pytest.raises(vs.InputError, match=message):
        repaired(BUMPY, *claims)


def test_a_candidate_that_is_not_proved_is_never_returned(monkeypatch):
    monkeypatch.setattr(search.Refit, "solve", lambda *_: (BUMPY, []))
    with pytest.raises(vs.InputError, match="no repair was found that meets rises"):
        repaired(BUMPY, RISES)


def test_a_model_that_is_proved_stays_as_it_is():
    outcome = repaired(BUMPY, must_be("yes", "x == 5"), RISES, only=["must"])
    assert outcome.model is BUMPY and "nothing to repair" in str(outcome) and "not checked: rises" in str(outcome)


def test_the_gate_points_to_the_command_which_writes_nothing_once_its_time_is_up(tmp_path, monkeypatch):
    def run(line):
        return CliRunner().invoke(main, line.split())

    monkeypatch.chdir(tmp_path)
    BUMPY.save("model.json")
    vs.Spec([RISES], domain=DOMAIN).save("spec.toml")
    np.savetxt("rows.csv", GRID, "%d", ",", header="x,y", comments="")
    assert "so that it meets rises, run verishape repair" in run("verify model.json spec.toml").output
    late = run("repair model.json spec.toml --data rows.csv -o out.json --time-limit 1e-9")
    assert late.exit_code == 2 and "time limit" in late.output and not (tmp_path / "out.json").exists()
    assert run("repair model.json spec.toml --data rows.csv -o model.json").exit_code == 2
    assert run("repair model.json spec.toml --data rows.csv -o out.json").exit_code == 0
    assert run("verify out.json spec.toml").exit_code == 0


def test_cutting_a_box_keeps_each_input_in_one_part():
    for seed in range(60):
        rng = random.Random(seed)
        columns = [random_column(rng, name) for name in "xy"]
        categories = {column.name: tuple(CATEGORIES) for column in columns if column.kind == "category"}
        whole, *regions = (
            {column.name: msgspec.convert(random_condition(rng, column), Condition) for column in columns[:count]}
            for count in (1, 2, 2)
        )
        inside, outside = cut_by_all(whole, regions, categories)
        for x, y in itertools.product(*([*column.values, None] for column in columns)):
            held = [
                sum(all(side.holds({"x": x, "y": y}[name]) for name, side in where.items()) for where in boxes)
                for boxes in ([whole], regions, inside, outside)
            ]
            assert held[2:] == [held[0] * bool(held[1]), held[0] * (not held[1])], seed


def test_orders_are_made_exact_and_values_in_order_stay():
    random = np.random.default_rng(0)
    for _ in range(50):
        values, orders = random.normal(size=8), random.integers(8, size=(9, 2))
        ordered = in_order(values, orders, np.arange(8) == 0)
        assert (ordered[orders[:, 0]] <= ordered[orders[:, 1]]).all() and ordered[0] == values[0]
        assert (in_order(ordered, orders, np.arange(8) == 0) == ordered).all()
