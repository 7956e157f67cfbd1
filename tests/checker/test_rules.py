"""Each rule of the checker, with what it accepts and what it rejects."""

import random

import pytest
from prover_cases import Case, model_of

from verishape import Spec
from verishape.checker.proofs import BySolver, Empty, FalseFact, MissedGoal, Rejected, Split, check_proof
from verishape.claims.translator import Translator
from verishape.spec import bind


@pytest.fixture(scope="module")
def query():
    """Is the score, which is 1 where x > 1 or y > 1, ever at least 0 while x + y <= 1?"""
    boxes = [{"weight": 2, "where": {"x": {"gt": 1}}}, {"weight": 2, "where": {"y": {"gt": 1}}}]
    domain = {name: {"min": 0, "max": 3} for name in "xy"}
    spec = Spec([{"id": "p", "kind": "class", "predict": "no", "where": "x + y <= 1"}], domain=domain)
    bound = bind(spec, model_of("xy", {"intercept": -1, "boxes": boxes}))
    return Translator(bound).violations(bound.claims[0])[0]


PROOF = [Split("x", 1), Split("y", 1), MissedGoal(0), FalseFact(0), FalseFact(0)]


@pytest.mark.parametrize(
    "proof", [PROOF, [Split("x", -1), Empty(), *PROOF], [Split("y", 9), *PROOF, Split("x", 0), Empty(), Empty()]]
)
def test_accepted(query, proof):
    assert check_proof(query, proof) is None


@pytest.mark.parametrize(
    ("proof", "why"),
    [
        ([], "open"),
        (PROOF[:-1], "open"),
        ([*PROOF, Empty()], "after the end"),
        ([Empty()], "does not rule out"),
        ([FalseFact(0)], "does not rule out"),
        ([MissedGoal(0)], "does not rule out"),
        ([Split("z", 1), *PROOF[1:]], "no variable"),
        ([Split("x", 1.0000000000000002), *PROOF[1:]], "step 3"),
        ([Split("x", 0.9999999999999999), *PROOF[1:]], "step 5"),
        ([*PROOF[:2], MissedGoal(-1), *PROOF[3:]], "step 3"),
        ([*PROOF[:2], FalseFact(1), *PROOF[3:]], "step 3"),
        ([MissedGoal(0, 0, {0: [-9, -9], 1: [-9, -9]})], "does not rule out"),
        ([MissedGoal(0, 0, {0: [1]})], "does not rule out"),
        ([MissedGoal(0, 0, {7: [1, 1]})], "does not rule out"),
        ([BySolver()], "rests on Z3"),
    ],
)
def test_rejected(query, proof, why):
    with pytest.raises(Rejected, match=why):
        check_proof(query, proof)


def test_no_multipliers_bring_a_bound_below_a_value_that_is_reached():
    rng, checked = random.Random(0), 0
    for seed in range(60):
        case = Case.random(seed, kernels=0)
        translator = Translator(bind(case.spec, case.model))
        (query, *_) = translator.decisions(translator.region(translator.bound.assume), (case.model, 1))
        boxes, points = query.goals[0].boxes, [translator.space.cell_of(point) for point in case.inputs()]
        if not (boxes.factors and points):
            continue
        most = max(boxes.bounds(point)[1] for point in points)
        for _ in range(5):
            chosen = rng.sample(range(len(boxes.factors)), rng.randint(1, len(boxes.factors)))
            multipliers = {index: [rng.randint(-9, 9) for _ in boxes.runs(index)] for index in chosen}
            assert boxes.upper_bound(query.root, multipliers, rng.randint(-3, 1)) >= most
            checked += 1
    assert checked > 100
