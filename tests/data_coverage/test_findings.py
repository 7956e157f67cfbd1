"""Gaps that hold up: confirmed on other rows, told once, and risky only if something is at stake."""

import numpy as np
import pytest
from coverage_cases import boxes_model, labelled, step_model, uniform_rows, unit_bound, unit_spec
from msgspec.structs import replace

import verishape as vs
from verishape.data_coverage.gaps import find_gaps
from verishape.geometry import Condition
from verishape.model import Rows

HOLE = {0: (0.3, 0.6), 1: (0.4, 0.7)}
VALUES = uniform_rows(1_500, 3, HOLE)


def found(model, values, properties=(), holdout=None, **keys):
    spec = unit_spec(model, properties, **keys)
    return vs.coverage(model, spec, labelled(model, values), holdout=holdout).coverage


def related_rows(count, families, seed=0):
    """The features of each family are one value plus noise. Each number in `families` is a family's size."""
    random = np.random.default_rng(seed)
    return np.column_stack([0.7 * random.random((count, 1)) + 0.3 * random.random((count, size)) for size in families])


def test_a_hole_that_only_the_searched_rows_have_is_not_confirmed(monkeypatch):
    aside, searched = uniform_rows(750, 3, seed=1), VALUES
    monkeypatch.setattr("verishape.data_coverage.gaps.search.shuffled_order", lambda rows: np.arange(len(rows)))
    boxes = find_gaps(unit_bound(step_model(3)), Rows(np.vstack([aside, searched])))
    assert not any(box.confirmed for box in boxes)
    (box, *_) = find_gaps(unit_bound(step_model(3)), Rows(np.vstack([uniform_rows(750, 3, HOLE, 1), searched])))
    assert box.confirmed and box.confirmation.rows == 750
    assert box.confirmation.in_core == 0 < 30 < box.confirmation.expected_in_core


def test_the_order_of_the_rows_makes_no_difference():
    model = step_model(3)
    assert found(model, VALUES).gaps == found(model, VALUES[::-1]).gaps


def test_each_family_of_related_features_is_one_finding_and_few_new_rows_enter_its_risky_gaps():
    model = boxes_model(6, *((0.6, {f"x{i}": Condition(gt=0.5)}) for i in range(6)), intercept=-2.0)
    coverage = found(model, related_rows(1_200, [4, 2]), holdout=related_rows(10_000, [4, 2], seed=1))
    assert {(finding.features, finding.move_together) for finding in coverage.findings} == {
        (("x0", "x1", "x2", "x3"), True),
        (("x4", "x5"), True),
    }
    assert all(len(gaps) >= 2 for _, gaps in coverage.by_finding())
    assert 0 < coverage.other.in_risky_gaps <= 0.02 * coverage.other.rows
    assert "x4 and x5 move together" in str(coverage)


def test_a_hole_amid_related_features_is_a_finding_of_its_own():
    values = related_rows(9_000, [2, 1])
    values = values[(abs(values[:, :2] - 0.5) > 0.04).any(axis=1)]
    (hole, gaps), (corners, _) = found(
        boxes_model(3, (2.0, dict.fromkeys(("x0", "x1"), Condition(gt=0.48, lt=0.52)))), values
    ).by_finding()
    assert (hole.move_together, len(gaps), gaps[0].enclosed, corners.move_together) == (False, 1, True, True)


def test_a_gap_in_which_only_other_features_change_the_decision_is_not_risky():
    model = boxes_model(3, (2.0, {"x2": Condition(gt=0.5)}), (0.1, {"x0": Condition(gt=0.45)}))
    gap = found(model, VALUES).gaps[0]
    assert (gap.surprising, gap.decisions, gap.trial.changed, gap.risky) == (True, ("ok", "bad"), 0, False)
    assert gap.behaviour == "other features decide"


def test_a_gap_whose_one_class_is_not_the_label_around_it_is_risky():
    model = step_model(3, at=0.9)
    gap = vs.coverage(model, unit_spec(model), Rows(VALUES, np.ones(len(VALUES), int))).coverage.gaps[0]
    assert (gap.risky, gap.stake) == (True, "labels differ")


@pytest.mark.parametrize(
    ("regions", "within"),
    [
        (["0.28 < x0 < 0.62 and 0.38 < x1 < 0.72"], ("R0",)),
        (["0.28 < x0 <= 0.45 and 0.38 < x1 < 0.72", "0.45 < x0 < 0.62 and 0.38 < x1 < 0.72"], ("R0", "R1")),
        (["0.28 < x0 < 0.62 and 0.38 < x1 < 0.72 and x2 < 0.9999"], ()),
        (["0.1 < x0 < 0.9"], ()),  # which is refuted
    ],
)
def test_a_gap_says_which_proved_requirements_it_lies_within(regions, within):
    island = boxes_model(3, (2.0, {"x0": Condition(gt=0.28, lt=0.62), "x1": Condition(gt=0.38, lt=0.72)}))
    claims = [{"id": f"R{i}", "kind": "class", "where": where, "predict": "bad"} for i, where in enumerate(regions)]
    coverage = found(island, VALUES, claims)
    assert coverage.gaps[0].within == within
    assert ("lies within the proved requirement" in str(coverage)) == bool(within)
    if within or coverage.support[0].verdict == "refuted":
        assert coverage.gaps[0].risky != bool(within)


def test_a_record_without_findings_still_lists_its_gaps():
    coverage = found(step_model(3), VALUES)
    earlier = replace(coverage, findings=(), gaps=tuple(replace(gap, finding=None) for gap in coverage.gaps))
    assert f"1. {coverage.gaps[0].text}" in str(earlier)
