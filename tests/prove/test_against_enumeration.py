"""A short soak. `python tests/soak.py 20000` is the long one."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from forest_cases import ForestCase
from general_cases import GeneralCase
from prover_cases import Case, Column, compare, model_of
from soak import disagreements

import verishape as vs
from verishape.checker import check_folder
from verishape.claims import comparisons
from verishape.expressions.predicates import holds
from verishape.model import exact
from verishape.prove import solving
from verishape.prove.boxes import layout
from verishape.spec import bind
from verishape.spec.replay import refutes, speaks_of


def soak(seeds, engine="auto", cases=Case):
    tally = Counter()
    assert [line for seed in seeds for line in disagreements(seed, tally, engine, cases)] == []
    assert min(tally[verdict] for verdict in ("proved", "refuted", "vacuous")) > 0


@pytest.fixture(autouse=True)
def multipliers_for_small_models_too(monkeypatch):
    monkeypatch.setattr(solving, "PLAIN_STEPS", {})


@pytest.mark.parametrize("first", [0, 340])
def test_the_search_agrees_with_enumeration(first):
    soak(range(first, first + 80))


def test_z3_agrees_with_enumeration():
    soak(range(40), "smt")


@pytest.mark.parametrize("few_factors", [0, 10**6])
def test_either_bound_on_boxes_is_enough(monkeypatch, few_factors):
    monkeypatch.setattr(solving, "FEW_FACTORS", few_factors)
    soak(range(1000, 1040))


@pytest.mark.parametrize("engine", ["auto", "smt"])
def test_invariance_over_features_that_can_only_change_together(engine):
    """A box that is left by several of its sides at once counts once."""
    names, verdicts = "xyz", set()
    columns = [Column(name, "integer", {"min": 0, "max": 1, "integer": True}, [0.0, 1.0]) for name in names]
    for seed in range(120):
        rng = random.Random(seed)
        corners = [
            {name: {rng.choice(["le", "gt"]): 0.5} for name in rng.sample(names, rng.randint(2, 3))} for _ in range(3)
        ]
        model = model_of(
            names, {"intercept": 0.5, "boxes": [{"weight": rng.randint(-3, 3), "where": c} for c in corners]}
        )
        claim = {"id": "p", "kind": "invariant", "features": ["x", "y"], "where": rng.choice(["x + y == 1", "x == y"])}
        case = Case(columns, model, vs.Spec([claim], domain={column.name: column.limits for column in columns}))
        verdicts.add(verdict := vs.verify(model, case.spec, engine=engine)["p"].verdict)
        assert verdict == case.verdicts()["p"]
    assert verdicts == {"proved", "refuted"}


def test_overflowing_multipliers_give_way_to_exact_ranges(monkeypatch):
    def cramped(sums, arrange=layout._arrange):
        plan = arrange(sums)
        return plan._replace(layout=plan.layout._replace(limit=2**12))

    monkeypatch.setattr(layout, "_arrange", cramped)
    soak(range(1100, 1130))


@pytest.mark.parametrize(("engine", "count"), [("auto", 70), ("smt", 15)])
def test_every_form_of_model_and_property_agrees_with_enumeration(engine, count):
    soak(range(count), engine, GeneralCase)


@pytest.mark.parametrize(("engine", "count"), [("auto", 20), ("smt", 8)])
def test_trees_held_as_trees_agree_with_enumeration(engine, count):
    soak(range(count), engine, ForestCase)


@pytest.mark.parametrize("seed", range(4))
def test_the_greatest_sum_of_many_lone_boxes_is_found_and_certified(seed, tmp_path):
    rng, names = random.Random(seed), "abcde"

    def side():
        low, high = sorted(rng.sample(range(8), 2))
        return rng.choice([{"gt": low}, {"le": high}, {"gt": low, "le": high}])

    wheres = [{name: side() for name in rng.sample(names, rng.randint(1, 4))} for _ in range(80)]
    model = model_of(names, {"intercept": 0, "boxes": [{"weight": rng.randint(-9, 9), "where": w} for w in wheres]})
    most = model.decision_function(np.array(list(itertools.product(range(9), repeat=5)), float)).max()
    spec = vs.Spec([{"id": str(slack), "kind": "score", "max": most + slack} for slack in (0, -1)])
    assert [entry.verdict for entry in vs.verify(model, spec, proofs=tmp_path)] == ["proved", "refuted"]
    assert all(entry.stands for entry in check_folder(tmp_path))


@pytest.mark.parametrize("cases", [Case, ForestCase])
def test_pair_claims_need_no_list_of_pairs_of_leaves(monkeypatch, cases):
    monkeypatch.setattr(comparisons, "MAX_LEAF_PAIRS", 0)
    soak(range(100, 116), cases=cases)


def test_margins_and_failing_regions_hold_for_every_input():
    margins = regions = 0
    for seed in range(2000, 2080):
        case = Case.random(seed)
        bound, inputs = bind(case.spec, case.model), case.inputs()
        for claim, entry in zip(bound.claims, vs.verify(case.model, case.spec).properties, strict=True):
            if entry.margin:
                margins += 1
                for score in (exact.score(case.model, point) for point in inputs if holds(claim.region, point)):
                    assert compare(score, entry.margin) >= 0 or compare(score, -entry.margin) <= 0
            if entry.counterexample and (boxes := entry.counterexample.regions):
                regions += 1
                inside = [
                    [p for p in inputs if all(side.holds(p[name]) for name, side in box.items())] for box in boxes
                ]
                pairs = [[p] for p in inside[0]] if len(boxes) == 1 else [[p, q] for p in inside[0] for q in inside[1]]
                alike = [pair for pair in pairs if all(pair[0][n] == pair[-1][n] or n in claim.varied for n in pair[0])]
                assert all(refutes(bound, claim, points) for points in alike[:40])
    assert margins > 5
    assert regions > 50


def test_no_claim_that_rests_within_the_native_rounding_is_proved():
    undecided = 0
    for seed in range(3000, 3060):
        case = Case.random(seed, kernels=0, rounding=0.25)
        bound, inputs = bind(case.spec, case.model), case.inputs()
        for claim, entry in zip(bound.claims, vs.verify(case.model, case.spec).properties, strict=True):
            undecided += entry.verdict == "unknown"
            if entry.verdict == "proved":
                assert case.verdicts()[claim.id] == "proved"
            if entry.verdict == "proved" and claim.prop.kind == "class":
                for score in (exact.score(case.model, point) for point in inputs if speaks_of(bound, claim, [point])):
                    assert compare(score, 0.25) >= 0 or compare(score, -0.25) <= 0
    assert undecided > 0


@pytest.mark.parametrize("engine", ["auto", "smt"])
@pytest.mark.parametrize("seed", [1563, 11814])
def test_a_score_that_is_exactly_zero_over_a_stretch_is_not_split_for_ever(seed, engine):
    assert list(disagreements(seed, Counter(), engine)) == []
