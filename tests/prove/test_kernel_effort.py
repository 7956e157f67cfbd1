"""Queries on kernels that need few steps. Steps are counted, so nothing here depends on the machine."""

import math
import random

import numpy as np
import pytest
from prover_cases import model_of

import verishape as vs
from verishape.claims.translator import Translator
from verishape.prove.effort import Effort
from verishape.prove.falsifier import Falsifier
from verishape.prove.outcomes import Found, Open
from verishape.prove.solving import solve
from verishape.prove.windows import Windows
from verishape.spec import bind


def violations(model, domain, **keys):
    bound = bind(vs.Spec([{"id": "p", **keys}], domain=domain), model)
    translator = Translator(bound)
    return translator.violations(bound.claims[0]), Windows(translator.space)


def random_expert(rng, inputs, count=6, **more):
    kernels = {
        "type": "gaussian",
        "inputs": inputs,
        "gamma": [0.7] * len(inputs),
        "centers": [[rng.uniform(-1.5, 1.5) for _ in inputs] for _ in range(count)],
        "weights": [rng.uniform(-2, 2) for _ in range(count)],
    }
    return {"intercept": rng.uniform(-0.5, 0.2), "kernels": kernels, **more}


@pytest.mark.parametrize("seed", range(5))
def test_a_swarm_finds_a_thin_peak_among_categories_integers_and_gaps(seed):
    rng = random.Random(seed)
    features = ["a", "b", "n", "gappy", {"name": "kind", "categories": ["p", "q", "r"]}]
    boxes = [{"weight": 1, "where": {"kind": {"in": ["p"]}}}, {"weight": 1, "where": {"gappy": {"is_missing": True}}}]
    model = model_of(features, random_expert(rng, ["a", "b", "n"], boxes=boxes))
    domain = {name: {"min": -2, "max": 2, "integer": name == "n"} for name in ("a", "b", "n")}
    domain |= {"gappy": {"missing": True}, "kind": {"order": ["r", "p", "q"]}}
    axis = np.linspace(-2, 2, 101)
    grid = np.array(np.meshgrid(axis, axis, np.arange(-2, 3), [np.nan], [0])).reshape(5, -1).T
    peak = float(model.scores(grid[grid[:, 0] + grid[:, 1] > grid[:, 2]]).max())
    (query,), windows = violations(model, domain, kind="score", where="a + b > n or kind != 'p'", max=peak - 1e-3)
    offered = list(Falsifier(query, windows, seed).candidates([query.root]))
    assert offered and all(map(query.answered_by, offered))


@pytest.mark.parametrize("dip", [0.01, 0.001])
def test_a_short_shallow_fall_is_found_in_few_steps(dip):
    """Along `a`, one kernel falls just faster than the other rises, in one corner of the domain."""
    shared = {"type": "gaussian", "inputs": ["h", "b", "c"], "gamma": [1, 0.2, 0.2]}
    axis = np.column_stack([np.linspace(-1, 1, 2001), np.zeros((2001, 2))])

    def model(weight):
        kernels = shared | {"centers": [[1.2, 0.5, 0.5], [-0.9, 0, 0]], "weights": [1, weight]}
        derived = [{"name": "h", "tanh": {"weights": {"a": 1}, "bias": 0}}]
        return model_of("abc", {"intercept": 0, "kernels": kernels}, derived=derived)

    rise, bump = (np.diff(model(weight).scores(axis)) for weight in (0, 1))
    just_flat = (rise / (rise - bump))[rise > bump].min()
    domain = {"a": {"min": -1, "max": 1}, "b": {"min": 0, "max": 1}, "c": {"min": 0, "max": 1}}
    keys = {"kind": "monotone", "feature": "a", "toward": "yes", "on": "score"}
    queries, windows = violations(model(float(just_flat) * (1 + dip)), domain, **keys)
    assert isinstance(solve(queries, Effort(windows, math.inf, steps=150)), Found)


def test_boxes_that_switch_experts_off_are_split_before_kernels_are_split_for_ever():
    rng, domain = random.Random(0), {name: {"min": -1, "max": 1} for name in "abc"}
    veto = [{"weight": -64, "where": {"c": {"lt": -0.9}}}]
    for _ in range(8):
        first = random_expert(rng, ["a", "b"], boxes=veto)
        model = model_of("abc", first, first | {"intercept": first["intercept"] + 1})
        queries, windows = violations(model, domain, kind="monotone", feature="a", toward="yes")
        assert not isinstance(solve(queries[:1], Effort(windows, math.inf, steps=300)), Open)
