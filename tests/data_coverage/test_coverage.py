import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from coverage_cases import boxes_model, in_hole, labelled, step_model, uniform_rows, unit_spec

import verishape as vs
from verishape.data_coverage import empty_regions
from verishape.geometry import Condition
from verishape.model import Box, Expert, Feature, Kernels, Model, Rows
from verishape.prove.questions import Answer

HOLE = {0: (0.3, 0.6), 1: (0.4, 0.7)}
VALUES = uniform_rows(1_500, 3, HOLE)
GATE = {"fail_on_risky_gaps": True}


def found(model, data=None, properties=(), holdout=None, **keys):
    data = labelled(model, VALUES) if data is None else data
    return vs.coverage(model, unit_spec(model, properties, **keys), data, holdout=holdout).coverage


def claim(id, where, predict="bad"):
    return {"id": id, "kind": "class", "where": where, "predict": predict}


def test_support_counts_rows_and_flags_proofs_that_the_data_does_not_back():
    model = step_model(3)
    data = labelled(model, VALUES)
    doubters = np.flatnonzero(VALUES[:, 0] > 0.9)[:3]
    data.labels[doubters] = 0
    claims = [
        claim("backed", "0.7 < x0 < 0.8"),
        claim("empty", "0.45 < x0 < 0.55 and 0.5 < x1 < 0.6"),
        claim("doubted", "x0 > 0.9"),
        claim("refuted", "x0 < 0.1"),
        {"id": "score", "kind": "score", "where": "x0 > 0.9", "min": 0.5},
        {"id": "steady", "kind": "robust", "where": "x0 > 0.9", "radius": {"x1": 0.1}},
    ]
    backed, empty, doubted, refuted, score, steady = found(model, data, claims).support
    count = int(((VALUES[:, 0] > 0.7) & (VALUES[:, 0] < 0.8)).sum())
    assert (backed.rows, backed.labels, backed.contradicting, backed.flag) == (count, (0, count), 0, None)
    assert (empty.rows, empty.flag) == (0, "proved, but no data")
    assert doubted.flag == score.flag == "proved, but the data disagrees"
    assert doubted.contradicting_rows == score.contradicting_rows == tuple(doubters)
    assert (refuted.verdict, refuted.flag, refuted.contradicting) == ("refuted", None, refuted.rows)
    assert (steady.rows, steady.contradicting) == (doubted.rows, None)


def test_labels_that_run_against_a_proved_monotone_property_are_flagged():
    model, rising = step_model(3), {"id": "up", "kind": "monotone", "feature": "x0", "toward": "bad"}
    assert found(model, properties=[rising]).support[0].flag is None
    (entry,) = found(model, Rows(VALUES, (VALUES[:, 0] < 0.5).astype(int)), [rising]).support
    assert entry.flag == "proved, but the data disagrees"
    assert "'bad' falls" in entry.note


def test_a_table_without_labels_still_has_gaps_and_support():
    coverage = found(step_model(3), VALUES, [claim("A", "x0 > 0.9")])
    assert coverage.gaps[0].risky
    assert (coverage.labels, coverage.support[0].contradicting) == (None, None)
    assert "A  proved" in str(coverage)


POCKET = {"x0": Condition(gt=0.45, lt=0.450001), "x1": Condition(gt=0.5, lt=0.500001)}


@pytest.mark.parametrize(
    ("box", "decisions", "risky"),
    [
        ({"x0": Condition(gt=0.45)}, ("ok", "bad"), True),
        (POCKET, ("ok", "bad"), True),
        ({"x0": Condition(gt=0.9)}, ("ok",), False),
        ({"x0": Condition(gt=0.29, lt=0.61), "x1": Condition(gt=0.39, lt=0.71)}, ("bad",), True),
        ({"x2": Condition(gt=0.5)}, ("ok", "bad"), False),
    ],
    ids=["a boundary", "a pocket that no sample finds", "one class", "an island", "features that are not read"],
)
def test_the_prover_says_what_the_model_does_in_a_gap(box, decisions, risky):
    model = boxes_model(3, (2.0, box))
    gap = found(model).gaps[0]
    assert (gap.decisions, gap.decided, gap.risky) == (decisions, True, risky)
    assert tuple(model.predict(list(gap.examples))) == decisions
    assert model.inside(gap.where, model.encode(list(gap.examples))).all()


def test_a_gap_that_the_prover_leaves_open_is_risky_and_never_called_proved(monkeypatch):
    monkeypatch.setattr(empty_regions.Questions, "find_decision", lambda *_, **__: Answer(None, False))
    coverage = found(step_model(3, at=0.9), coverage=GATE)
    assert coverage.gaps[0].behaviour == '"ok" wherever tried (not proved)'
    assert coverage.fails_gate
    assert "did not settle" in coverage.notes[0]


@pytest.mark.parametrize(
    ("accepted", "fails"),
    [
        ([], True),
        (["0.3 < x0 < 0.6 and 0.4 < x1 < 0.7"], False),
        (["x0 < 0.45", "x0 >= 0.45"], False),
        (["0.3 < x0 < 0.45 and 0.4 < x1 < 0.7"], True),
        (["x2 < 0.95"], True),
    ],
)
def test_only_risky_gaps_that_the_spec_does_not_accept_fail_the_gate(accepted, fails):
    model, entries = step_model(3), [{"where": where, "reason": "an interlock"} for where in accepted]
    result = vs.coverage(model, unit_spec(model, coverage=GATE | {"accept": entries}), VALUES)
    assert (result.exit_status, result.coverage.gaps[0].accepted) == ((1, None) if fails else (0, "an interlock"))
    assert any("covers no large gap" in note for note in result.coverage.notes) == bool(fails and accepted)


def test_neither_a_risky_gap_nor_a_refutation_fails_a_gate_that_is_not_asked_for():
    model = step_model(3)
    result = vs.coverage(model, unit_spec(model, [claim("A", "x0 < 0.1")]), VALUES)
    assert result.coverage.open_risks
    assert result.exit_status == 0


def test_a_second_table_is_counted_in_gaps_tails_and_regions():
    model, values = step_model(3), uniform_rows(500, 3, seed=1)
    values[:4, 2] = 7
    coverage = found(model, properties=[claim("A", "x0 > 0.9")], holdout=Rows(values, np.zeros(500, int)))
    gap = coverage.gaps[0]
    inside = model.inside(gap.where, values)
    assert gap.other_rows == inside.sum() >= in_hole(values, HOLE).sum() > 20
    assert gap.other_errors == (inside & (values[:, 0] > 0.4)).sum()
    assert gap.other_rows <= coverage.other.in_gaps
    assert coverage.other.outside_rows == 4
    assert coverage.support[0].other_rows == (values[4:, 0] > 0.9).sum()


def test_tails_have_the_class_that_is_given_there():
    model = boxes_model(
        [Feature("load"), Feature("age"), Feature("kind", ("a", "b", "c"))],
        (2.0, {"load": Condition(gt=5)}),
        (-4.0, {"load": Condition(gt=9.5)}),
        (8.0, {"kind": Condition(one_of=("c",)), "load": Condition(le=9.5)}),
    )
    random = np.random.default_rng(0)
    values = np.column_stack([random.integers(0, 10, 300), random.integers(0, 3, 300), random.integers(0, 2, 300)])
    domain = {"load": {"min": 0, "max": 20, "integer": True}, "age": {"min": 0, "missing": True}}
    spec = vs.Spec(domain=domain, assume=["missing(age) or age <= 2"])
    tails = vs.coverage(model, spec, Rows(values.astype(float))).coverage.tails
    assert {tail.text: tail.decisions for tail in tails} == {
        "10 <= load <= 20": ("ok",),
        'kind == "c"': ("ok", "bad"),
        "missing(age)": ("ok", "bad"),
    }
    assert tails[0].feature == "load"


def test_tails_without_an_end_are_pointed_out():
    model = step_model(3)
    assert found(model).notes == ()
    assert "The tails of x1 have no end" in found(model, domain={"x1": {"min": 0}}).notes[0]


def test_rows_outside_the_domain_are_counted_by_reason():
    values = VALUES.copy()
    values[[0, 1], 0], values[1, 1], values[2, 1] = 2, -1, np.nan
    values[3] = 0.99, 0.99, 0.5
    coverage = found(step_model(3), values, [claim("A", "x0 > 1")], assume=["not (x0 == 0.99 and x1 == 0.99)"])
    assert (coverage.outside_rows, coverage.support[0].outside) == (4, 2)
    assert {entry.reason: entry.first_rows for entry in coverage.outside} == {
        "x0 is above the domain's 1": (0, 1),
        "x1 is below the domain's 0": (1,),
        "x1 is missing, which the domain does not allow": (2,),
        "the assumption not (x0 == 0.99 and x1 == 0.99) does not hold": (3,),
    }


def test_a_table_wholly_outside_the_domain_says_so():
    coverage = found(step_model(3), VALUES + 5)
    assert (coverage.outside_rows, coverage.gaps) == (len(VALUES), ())
    assert [tail.text for tail in coverage.tails] == ["0 <= x0 <= 1", "0 <= x1 <= 1", "0 <= x2 <= 1"]


def test_thin_shapes_and_local_models_are_named():
    def bump(place, width):
        return Expert(-0.5, kernels=Kernels("gaussian", ("x0", "x1"), (width**-2,) * 2, (place,), (1.0,)))

    shapes = Expert(-1.0, (Box(2.0, {"x0": Condition(gt=0.8)}), Box(-0.5, {"x2": Condition(gt=0.995)})))
    experts = (bump((0.2, 0.2), 0.2), bump((0.1, 0.9), 0.03), shapes)
    coverage = found(Model(features=step_model(3).features, classes=("ok", "bad"), experts=experts))
    near = np.hypot(VALUES[:, 0] - 0.1, VALUES[:, 1] - 0.9) < 0.03 * np.sqrt(np.log(2))
    assert coverage.part_count == 5
    assert [(part.name, part.rows) for part in coverage.thin_parts] == [
        ("local model 2", near.sum()),
        ("S2 of local model 3", (VALUES[:, 2] > 0.995).sum()),
    ]


def test_unvisited_combinations_are_those_that_an_input_can_reach():
    middle, across = {"x0": Condition(gt=0.3, lt=0.6)}, {"x1": Condition(gt=0.4, lt=0.7)}
    model = boxes_model(
        3, (0.75, middle), (0.75, across), (0.1, {"x0": Condition(ge=0.6)}), (0.1, {"x0": Condition(gt=0.7)})
    )
    (entry,) = found(model).combinations
    assert (entry.inside, entry.outside, entry.decisions, entry.decided) == (("S1", "S2"), (), ("bad",), True)
    assert found(model, assume=["x0 <= 0.3 or x0 >= 0.6 or x1 <= 0.4 or x1 >= 0.7"]).combinations == ()


def test_a_shape_that_the_data_never_shows_without_another_is_a_combination():
    values = VALUES[(VALUES[:, 0] < 0.8) | (VALUES[:, 2] > 0.5)]
    model = boxes_model(3, (2.0, {"x0": Condition(gt=0.8)}), (-2.0, {"x2": Condition(gt=0.5)}))
    (entry,) = found(model, values).combinations
    assert (entry.text, entry.decisions) == ("(x0 > 0.8) and not (x2 > 0.5)", ("bad",))


def test_the_record_is_repeatable_and_survives_its_file(tmp_path):
    model = step_model(3)
    first, second = (vs.coverage(model, unit_spec(model), labelled(model, VALUES)) for _ in range(2))
    first.save(tmp_path / "result.json")
    loaded = vs.load_result(tmp_path / "result.json").coverage
    assert loaded == first.coverage == second.coverage
    gap = json.loads((tmp_path / "result.json").read_text())["coverage"]["gaps"][0]
    assert (set(gap["where"]["x0"]), gap["decisions"]) == ({"gt", "lt"}, ["ok", "bad"])
    assert not any(gap.examples for gap in loaded.without_rows().gaps)
    with pytest.raises(vs.InputError, match="no model or rows"):
        loaded.plot()


def test_the_example_finds_the_decision_change_where_there_is_no_data(tmp_path, monkeypatch, capsys):
    root = Path(__file__).parents[2]
    monkeypatch.setattr("sys.argv", ["figure1.py", str(tmp_path / "map.png")])
    example = runpy.run_path(str(root / "examples" / "figure1.py"))
    (gap,) = example["result"].coverage.open_risks
    assert [side.closed_range() for side in gap.where.values()] == [pytest.approx((0.3, 1), abs=0.01)] * 2
    assert gap.behaviour == "the decision changes inside"
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    assert "\n".join(capsys.readouterr().out.splitlines()[:7]) in (root / "docs/how-to/coverage.md").read_text()
