import importlib
import itertools
import math
import tracemalloc

import msgspec
import numpy as np
import pandas as pd
import pytest
from drawn_models import CUTS, boxes, kernels, model_of, models, seeded
from hypothesis import given

from verishape import InputError, InternalError, Model, Spec, Verdict
from verishape.falsify import run_tests, search
from verishape.geometry import Condition
from verishape.model import Rows
from verishape.result import PropertyResult
from verishape.spec import bind
from verishape.spec.replay import refutes

UNIT = {"x": {"min": 0, "max": 1}, "y": {"min": 0, "max": 1}}
POCKET = model_of(boxes(-1.0, (2.0, {name: {"gt": 0.3, "le": 0.300000001} for name in "xy"})))
NEEDLE = model_of(kernels(-1.0, (1.5, [0.31416, 0.27183]), gamma=1e12))
STEP = model_of(boxes(-1.0, (2.0, {"x": {"gt": 0.5}})))
NEVER = {"kind": "class", "predict": "no"}
RISING = {"kind": "monotone", "feature": "x", "toward": "yes"}
KINDS = [NEVER, {"kind": "score", "max": 0}, RISING, RISING | {"on": "score"}, {"kind": "invariant", "features": ["y"]}]
NO_PROOFS = run_tests(STEP, Spec())
QUICK = {"max_inputs": 1000, "verified": NO_PROOFS}


def spec_of(*props, domain=UNIT):
    return Spec([prop | {"id": f"p{index}"} for index, prop in enumerate(props)], domain=domain)


def one_test(model, prop, domain=UNIT, **options):
    return run_tests(model, spec_of(prop, domain=domain), **QUICK | options).tests[0]


def rows_of(model, xs, ys=0.5):
    return Rows(model.encode(pd.DataFrame({"x": xs, "y": ys, "kind": "a"})))


@pytest.mark.parametrize("model", [POCKET, NEEDLE])
@pytest.mark.parametrize("seed", range(2))
def test_pockets_and_needles_falsify_every_kind(model, seed):
    bound = bind(spec_of(*KINDS), model)
    result = run_tests(model, bound.spec, seed=seed, verified=NO_PROOFS)
    assert result.exit_status == 1
    for claim, test in zip(bound.claims, result.tests, strict=True):
        assert test.outcome == "falsified" and refutes(bound, claim, test.counterexample.points)
        assert list(test.counterexample.predictions) == model.predict(list(test.counterexample.points)).tolist()


def test_a_true_property_is_not_falsified_and_its_budget_is_spent():
    test = one_test(POCKET, NEVER | {"where": "x + y <= 0.6"})
    assert (test.outcome, test.gate, test.counterexample, test.without_data) == ("not_falsified", "passed", None, None)
    assert 500 < test.inputs <= 1010


def test_the_search_climbs_to_where_many_boxes_overlap():
    names = [f"f{i}" for i in range(20)]
    sides = [(1.0, {name: {"gt": 0.6, "le": 0.61}}) for name in names]
    model = model_of(boxes(-17.5, *sides), features=[{"name": name} for name in names])
    assert one_test(model, NEVER, domain={}, max_inputs=5000).outcome == "falsified"


GRID = [None, *sorted({near for cut in CUTS for near in (cut, cut + 0.01)}), -3.0]
GAPPY = {name: {"missing": True} for name in ("x", "y", "kind")}


@seeded(8)
@given(models)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_whatever_a_grid_falsifies_the_tests_falsify_too(model):
    given_classes = set(model.predict(list(itertools.product(GRID, GRID, ["a", "b", "c", None]))))
    props = [{"kind": "class", "predict": "yes"}, NEVER, RISING | {"on": "score"}]
    tests = run_tests(model, spec_of(*props, domain=GAPPY), **QUICK).tests
    assert {label for label, test in zip(["no", "yes"], tests, strict=False) if test.counterexample} >= given_classes


def test_a_counterexample_is_shrunk_to_round_numbers():
    model = model_of(kernels(-0.5, (1.0, [41.37, 0.0]), inputs=["x", "y"], gamma=0.1))
    example = one_test(model, NEVER, domain={}).counterexample
    assert example.points in [({"x": x, "y": 0.0, "kind": "a"},) for x in (40, 41)]
    assert "kernels on x, y" in "".join(example.causes)


@pytest.mark.parametrize("seed", range(4))
def test_a_pair_across_an_odd_threshold_is_shrunk_apart(seed):
    model = model_of(boxes(-1.0, (2.0, {"x": {"gt": 170.123456789, "le": 176.50000000000003}})))
    points = one_test(model, RISING, domain={}, seed=seed).counterexample.points
    assert all(point["x"] == round(point["x"], 1) for point in points)


def test_a_seed_gives_the_same_tests_whichever_others_run():
    spec = spec_of(NEVER, RISING, RISING | {"toward": "no"})
    first, again, other = (run_tests(STEP, spec, seed=seed, max_inputs=500).tests for seed in (1, 1, 2))
    assert first == again
    assert [test.inputs for test in first] != [test.inputs for test in other]
    alone = run_tests(STEP, spec, seed=1, max_inputs=500, only=["p2"])
    assert (alone.tests, alone.skipped) == (first[2:], ("p0", "p1"))


def test_a_seed_gives_the_same_tests_whatever_numbers_the_loaded_modules_hold(tmp_path, monkeypatch):
    def inputs_given():
        seen = []
        one_test(STEP, RISING, predict=lambda table: seen.append(table.to_csv()) or STEP.predict(table))
        return seen

    monkeypatch.setattr(search, "HYPOTHESIS_SHARE", 0.2)
    before = inputs_given()
    (tmp_path / "many_numbers.py").write_text(f"NUMBERS = {[*range(-300, 300), *(n / 100 for n in range(100))]}")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("many_numbers")
    assert inputs_given() == before


@pytest.mark.parametrize(
    ("prop", "reason"),
    [
        (NEVER | {"where": "x > 2"}, "no input could be built"),
        (RISING | {"where": "x == 0.5"}, "no pair of inputs"),
        ({"kind": "covered"}, "count of data rows"),
        ({"kind": "robust", "radius": {"x": 1}}, "none were given"),
    ],
)
def test_what_is_not_run_says_why(prop, reason):
    test = one_test(STEP, prop)
    assert (test.outcome, test.inputs) == ("not_run", 0) and reason in test.reason


@pytest.mark.parametrize(
    ("keys", "gate"),
    [
        ({"severity": "warning"}, "advisory"),
        ({"waiver": {"reason": "known", "expires": "2999-01-01"}}, "waived"),
        ({"waiver": {"reason": "known", "expires": "2001-01-01"}}, "failed"),
    ],
)
def test_severity_and_waivers_apply(keys, gate):
    assert one_test(STEP, NEVER | keys).gate == gate


@pytest.mark.parametrize(
    ("xs", "share", "outcome"),
    [
        ([0.1, 0.2, 0.9, 0.25], 1, "not_falsified"),
        ([0.1, 0.2, 0.9, math.nextafter(0.25, 1) + 2**-53], 1, "falsified"),
        ([0.1, 0.2, 0.9, 0.75], 0.75, "not_falsified"),
        ([0.1, 0.4, 0.9, 0.75], 0.75, "falsified"),
        ([0.1, 0.2, 7.0, 0.75], 0.75, "falsified"),
    ],
)
def test_robustness_fails_when_too_many_rows_do(xs, share, outcome):
    test = one_test(STEP, {"kind": "robust", "radius": {"x": 0.25}, "min_share": share}, data=rows_of(STEP, xs))
    assert test.outcome == outcome
    assert outcome == "not_falsified" or test.counterexample.points[0]["x"] in xs


def test_a_failure_within_the_native_rounding_is_not_reported():
    assert one_test(msgspec.structs.replace(STEP, rounding=1.5), NEVER).outcome == "not_falsified"


def test_a_score_that_passes_its_bound_by_less_than_doubles_show_is_caught():
    model = model_of(boxes(1.0, (1e-30, {"x": {"gt": 0.5}})))
    assert one_test(model, {"kind": "score", "max": 1}).counterexample.points[0]["x"] > 0.5


def test_inputs_without_data_are_counted_with_what_they_got():
    seen, xs = [], [*np.linspace(0.1, 0.3, 200), *np.linspace(0.7, 0.9, 200)]

    def predict(table):
        seen.extend(table["x"])
        return STEP.predict(table)

    gap = {"x": Condition(gt=0.3, lt=0.4)}
    test = one_test(STEP, {"kind": "invariant", "features": ["y"]}, data=rows_of(STEP, xs), gaps=[gap], predict=predict)
    x, empty = np.array(seen), test.without_data
    beyond, in_gap = (x < 0.1) | (x > 0.9), (x > 0.3) & (x < 0.4)
    far = (x >= 0.4) & (x < 0.7 - 0.2 / 199)
    assert (test.inputs, empty.beyond_range, empty.in_gaps) == (len(x), beyond.sum(), in_gap.sum())
    assert empty.far_from_rows == far.sum() > 0
    without = x[beyond | in_gap | far]
    assert [(each.label, each.inputs) for each in empty.given] == [
        ("no", sum(without <= 0.5)),
        ("yes", sum(without > 0.5)),
    ]


def test_a_counterexample_beyond_the_data_is_marked():
    assert one_test(STEP, NEVER, data=rows_of(STEP, [0.1, 0.2])).without_data.counterexample
    assert not one_test(STEP, NEVER, data=rows_of(STEP, np.linspace(0.6, 1, 99))).without_data.counterexample


def copy_of_step(passes):
    return lambda table: np.where(passes(table["x"]), "yes", "no")


@pytest.mark.parametrize("faithful", [STEP, STEP.predict, copy_of_step(lambda x: x > 0.5)])
def test_a_faithful_copy_passes(faithful):
    test = one_test(STEP, RISING, predict=faithful)
    assert (test.outcome, test.gate, test.disagreement) == ("not_falsified", "passed", None)


@pytest.mark.parametrize("slip", [lambda x: x >= 0.5, lambda x: x.astype("float32") > 0.5])
def test_a_copy_that_slips_on_one_face_fails_though_the_property_holds(slip):
    test = one_test(STEP, RISING, predict=copy_of_step(slip))
    assert (test.outcome, test.gate) == ("not_falsified", "failed")
    assert test.disagreement.point["x"] == pytest.approx(0.5)
    assert test.disagreement.model == STEP.predict(test.disagreement.point)[0] != test.disagreement.copy


def test_a_copy_that_breaks_a_proved_property_is_not_our_fault():
    test = one_test(STEP, RISING, predict=copy_of_step(lambda x: (x > 0.5) & (x < 0.9)))
    assert test.counterexample.predictions == ("yes", "no") and test.tested == "<lambda>"


def test_a_floating_point_copy_of_a_kernel_model_passes():
    def predict(table):
        return np.where(np.exp(-(table["x"] ** 2) - table["y"] ** 2) >= 0.6, "yes", "no")

    model = model_of(kernels(-0.6, (1.0, [0.0, 0.0])))
    assert one_test(model, RISING | {"toward": "no"}, predict=predict).gate == "passed"


def test_a_copy_that_answers_at_random_is_falsified():
    rng = np.random.default_rng(0)
    assert one_test(STEP, RISING, predict=lambda table: rng.choice(["no", "yes"], len(table))).outcome == "falsified"


def test_a_copys_scores_need_their_own_function():
    prop = {"kind": "score", "max": 1}
    assert one_test(STEP, prop, predict=STEP.predict).outcome == "not_run"
    assert one_test(STEP, prop, predict=STEP.predict, score=STEP.decision_function).outcome == "not_falsified"
    assert one_test(STEP, prop, predict=STEP.predict, score=lambda table: 2 * table["x"]).counterexample.scores[0] > 1


def test_a_model_fitted_on_an_array_is_given_arrays_and_labels_may_be_text():
    model = model_of(boxes(-1.0, (2.0, {"x0": {"gt": 0}})), features=[{"name": "x0"}], classes=[0, 1])
    prop = {"kind": "monotone", "feature": "x0", "toward": 1}
    assert one_test(model, prop, domain={}, predict=lambda X: (X[:, :1] > 0).astype(int).astype(str)).gate == "passed"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predict": lambda table: table["speed"]}, "raised KeyError on inputs that the spec allows"),
        ({"predict": lambda table: "no"}, "one class for each row"),
        ({"predict": lambda table: np.zeros((len(table), 2))}, "one class for each row"),
        ({"predict": lambda table: [0] * len(table)}, "answered 0, where the model's classes are 'no' and 'yes'"),
        ({"predict": lambda table: [{}] * len(table)}, "where the model's classes are"),
        ({"predict": STEP.predict, "score": lambda table: table["x"] * math.nan}, "not a number"),
        ({"predict": "serving:predict"}, "must be a function"),
        ({"score": STEP.decision_function}, "needs 'predict'"),
        ({"seed": -1}, "'seed' must be"),
        ({"max_inputs": 0}, "'max_inputs' must be"),
    ],
)
def test_a_bad_copy_or_argument_is_named(options, message):
    with pytest.raises(InputError, match=message):
        one_test(STEP, NEVER, **options)


@pytest.mark.parametrize("prop", [NEVER | {"where": "x <= 0.5"}, RISING])
def test_a_predict_that_falsifies_a_true_property_is_our_fault(monkeypatch, prop):
    monkeypatch.setattr(Model, "decide", lambda self, rows: (rows[:, 0] < 0.2).astype(int))
    with pytest.raises(InternalError):
        one_test(STEP, prop)


@pytest.mark.parametrize("verdict", [Verdict.PROVED, Verdict.VACUOUS])
def test_a_false_proof_is_our_fault(verdict):
    entry = PropertyResult(id="p0", kind="class", verdict=verdict, gate="passed", evidence="solver", claim="", line=1)
    failed = msgspec.structs.replace(entry, id="other", verdict=Verdict.REFUTED, gate="failed")
    verified = msgspec.structs.replace(NO_PROOFS, properties=(failed, entry))
    with pytest.raises(InternalError, match=f"the prover calls p0 {verdict}"):
        one_test(STEP, NEVER, verified=verified)


def test_the_work_on_a_feature_with_many_categories_grows_in_proportion():
    def peak_memory(count):
        names = [f"c{code}" for code in range(count)]
        features = [{"name": "x"}, {"name": "id", "categories": names}]
        model = model_of(boxes(-1.0, (2.0, {"x": {"gt": 0.5}, "id": {"in": names[::2]}})), features=features)
        rows = Rows(model.encode({"x": np.linspace(0, 1, count), "id": names}))
        tracemalloc.start()
        test = one_test(model, RISING, domain={"id": {"values": names[::3]}}, data=rows, gaps=[], max_inputs=100)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert test.outcome == "not_falsified"
        return peak

    assert peak_memory(4000) < 4 * peak_memory(1000)
