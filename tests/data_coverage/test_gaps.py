import numpy as np
import pytest
from coverage_cases import boxes_model, labelled, step_model, uniform_rows, unit_bound
from hypothesis import given, settings
from hypothesis import strategies as st

from verishape.data_coverage.gaps import GapSearch, find_gaps, search
from verishape.data_coverage.run import find_coverage
from verishape.data_coverage.tails import tail_conditions
from verishape.geometry import Condition
from verishape.model import Feature, Rows, decode_point
from verishape.spec import Spec, bind


def surprising(bound, values):
    return [hole for hole in find_gaps(bound, Rows(values)) if hole.confirmed]


def assert_matches(where, hole, tolerance=0.02):
    assert set(where) == {f"x{column}" for column in hole}
    for column, ends in hole.items():
        assert where[f"x{column}"].closed_range() == pytest.approx(ends, abs=tolerance)


@pytest.mark.parametrize("seed", range(10))
def test_a_rectangle_planted_in_two_of_thirty_features_ranks_first(seed):
    random = np.random.default_rng(100 + seed)
    (first, second), (left, bottom) = random.choice(30, 2, replace=False), random.uniform(0, 0.75, 2)
    hole, model = {first: (left, left + 0.2), second: (bottom, bottom + 0.25)}, step_model(30)
    gaps = find_coverage(unit_bound(model), labelled(model, uniform_rows(8_000, 30, hole, seed))).gaps
    assert_matches(gaps[0].where, hole)
    assert [gap.surprising for gap in gaps] == [True] + [False] * (len(gaps) - 1)


@pytest.mark.parametrize(("rows", "features"), [(8_000, 30), (8_000, 2), (300, 2), (300, 12), (40, 5), (30_000, 4)])
def test_evenly_spread_rows_raise_no_alarm(rows, features):
    assert surprising(unit_bound(step_model(features)), uniform_rows(rows, features)) == []


def test_independent_features_of_any_shape_raise_no_alarm():
    random, count = np.random.default_rng(0), 5_000
    gappy = np.where(random.random(count) < 0.2, np.nan, random.normal(size=count))
    columns = [random.lognormal(0, 2, count), random.standard_cauchy(count), random.poisson(4, count), gappy]
    columns += [random.normal(size=count).round(1), random.integers(0, 2, count), random.geometric(0.3, count) % 12]
    model = step_model([*(Feature(f"x{i}") for i in range(6)), Feature("x6", tuple("abcdefghijkl"))])
    assert surprising(bind(Spec(domain={"x3": {"missing": True}}), model), np.column_stack(columns)) == []


def test_one_large_hole_does_not_make_chance_holes_beside_it_surprising():
    hole = {0: (0.3, 1), 1: (0.3, 1)}
    for seed in range(8):
        (found,) = surprising(unit_bound(step_model(2)), uniform_rows(450, 2, hole, seed))
        assert_matches(found.where, hole, tolerance=0.05)


@pytest.mark.parametrize("hole", [{4: (0.45, 0.5)}, {1: (0.1, 0.4), 3: (0.6, 0.9), 6: (0.35, 0.65)}])
def test_holes_of_one_and_of_three_conditions_are_found(hole):
    (found,) = surprising(unit_bound(step_model(8)), uniform_rows(8_000, 8, hole))
    assert_matches(found.where, hole)


def test_two_holes_in_one_plane_are_both_found_once():
    values = uniform_rows(8_000, 3, {0: (0.2, 0.4), 1: (0.1, 0.4)})
    values = values[~((abs(values[:, 0] - 0.3) < 0.1) & (abs(values[:, 1] - 0.8) < 0.1))]
    larger, smaller = surprising(unit_bound(step_model(3)), values)
    assert_matches(larger.where, {0: (0.2, 0.4), 1: (0.1, 0.4)})
    assert_matches(smaller.where, {0: (0.2, 0.4), 1: (0.7, 0.9)})


def mixed_table(absent):
    random, count = np.random.default_rng(0), 4_000
    gappy = np.where(random.random(count) < 0.2, np.nan, random.random(count))
    values = np.column_stack([gappy, random.integers(0, 10, count), random.integers(0, 5, count)])
    model = step_model([Feature("x0"), Feature("n"), Feature("kind", tuple("abcde"))])
    domain = {"x0": {"min": 0, "max": 1, "missing": True}, "n": {"min": 0, "max": 9, "integer": True}}
    return bind(Spec(domain=domain), model), values[~model.inside(absent, values)]


@pytest.mark.parametrize(
    ("absent", "text"),
    [
        ({"n": Condition(ge=3, le=5), "kind": Condition(one_of=("b", "d"))}, '3 <= n <= 5 and kind in ["b", "d"]'),
        ({"x0": Condition(is_missing=True), "kind": Condition(one_of=("c",))}, 'missing(x0) and kind == "c"'),
        ({"x0": Condition(is_missing=True), "n": Condition(ge=7, le=9)}, "missing(x0) and n >= 7"),
        ({"n": Condition(ge=4, le=4)}, "n == 4"),
    ],
)
def test_integers_categories_and_missing_values_make_gaps(absent, text):
    (found,) = surprising(*mixed_table(absent))
    assert (found.where, found.text) == (absent, text)


@pytest.mark.parametrize("facts", [["x0 <= x1"], ["x0 <= x2", "x2 <= x1"]])
def test_what_assume_rules_out_is_no_gap_and_hides_none(facts):
    hole = {0: (0.1, 0.3), 1: (0.6, 0.85)}
    values = uniform_rows(30_000, 3, hole)
    bound = unit_bound(step_model(3), assume=facts)
    values = values[bound.admitted(values)][:5_000]
    assert len(surprising(unit_bound(step_model(3)), values)) > 2
    (found,) = surprising(bound, values)
    assert_matches(found.where, hole, tolerance=0.03)


def test_a_stretch_that_assume_rules_out_is_no_gap():
    bound = unit_bound(step_model(2), assume=["x0 <= 0.4 or x0 >= 0.6"])
    assert surprising(bound, uniform_rows(2_000, 2, {0: (0.4, 0.6)})) == []


def test_a_hole_on_the_boundary_outranks_a_larger_harmless_correlation():
    hole = {0: (0.3, 0.5), 1: (0.4, 0.65)}
    values = uniform_rows(4_000, 4, hole)
    values[:, 3] = (values[:, 2] * 9 + values[:, 3]) / 10
    model = boxes_model(4, (2.0, {"x0": Condition(gt=0.4)}), (0.25, {"x2": Condition(gt=0.5)}))
    first, second, *_ = find_coverage(unit_bound(model), labelled(model, values)).gaps
    assert_matches(first.where, hole)
    assert second.expected_rows > 3 * first.expected_rows


def test_what_the_search_leaves_out_is_noted(monkeypatch):
    for name, limit in {"MOST_PAIRS": 5, "MOST_IN_TRIPLES": 3, "MOST_SEEDS": 1}.items():
        monkeypatch.setattr(search, name, limit)
    values = uniform_rows(1_000, 6)
    values[:, 0] = values[:, 5]
    finder = GapSearch(unit_bound(step_model(6, "x5")), Rows(values))
    assert set(finder.run()[0].where) == {"x0", "x5"}
    assert all(part in " ".join(finder.notes) for part in ("5 of 15 pairs", "3 of 6 features", "the largest 1 "))


@st.composite
def tables(draw):
    """Dependent columns of every kind, with gaps, ties and rows that the domain leaves out."""
    random, count = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.sampled_from([1, 3, 60, 400, 2_100]))
    common, features, domain, columns = random.normal(size=count), [], {}, []
    for index in range(draw(st.integers(1, 4))):
        kind = draw(st.sampled_from(["real", "whole", "halves", "category", "huge", "constant"]))
        column, limits = np.sin(common * random.uniform(0.5, 3)) * 5 + random.normal(size=count), {}
        if kind == "category":
            names = [f"c{code}" for code in range(draw(st.sampled_from([1, 3, 9, 70])))]
            column = np.floor(column * len(names) / 12) % len(names)
            limits = {"values": names[1:]} if len(names) > 1 and draw(st.booleans()) else {}
        else:
            scaled = {"whole": column.round(), "halves": (column * 2).round() / 2, "huge": column * 1e307}
            column = scaled.get(kind, column * (kind == "real"))
            limits = {key: end for key, end in (("min", -4), ("max", 9)) if draw(st.booleans())}
            limits["integer"] = kind in ("whole", "halves")
        column[common > draw(st.sampled_from([-9, 0.5, 9, 9]))] = np.nan
        features.append(Feature(f"x{index}", tuple(names) if kind == "category" else None))
        domain[f"x{index}"] = limits | {"missing": draw(st.booleans())}
        columns.append(column)
    return bind(Spec(domain=domain), boxes_model(features)), np.column_stack(columns)


def one_step_wider(bound, name, side, column):
    """The conditions that take in one more of the data's values, as far as the domain allows."""
    allowed, categories = bound.domain[name], bound.model.feature(name).categories
    if categories is not None:
        more = [c for c in categories if allowed.holds(c) and not side.holds(c)]
        yield from (Condition(one_of=(category,)) for category in more)
    elif not side.is_missing:
        (low, high), values = side.closed_range(), column[allowed.mask(column)]
        nearest = [*np.sort(values[values < low])[-1:], *np.sort(values[values > high])[:1]]
        yield from (Condition(ge=value, le=value) for value in nearest)
    if allowed.or_missing and not side.holds(None):
        yield Condition(is_missing=True)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(tables())
def test_every_gap_is_exactly_empty_maximal_and_within_the_domain(table):
    bound, values = table
    model = bound.model
    points = [decode_point(model.features, row) for row in values]
    for hole in find_gaps(bound, Rows(values)):
        assert 1 <= len(hole.where) <= 3
        assert not any(all(side.holds(point[name]) for name, side in hole.where.items()) for point in points)
        written = bind(Spec(assume=[hole.text]), model).assume
        assert not bound.meeting(written, values).any()
        for name, side in hole.where.items():
            allowed, column = bound.domain[name], values[:, model.column(name)]
            assert allowed.or_missing or not side.holds(None)
            assert all(map(allowed.holds, side.one_of or ()))
            if side.one_of is None and not side.is_missing:
                assert all(map(allowed.holds, side.closed_range()))
            if len(hole.where) > 1 and not any((values[:, model.column(n)] % 1 > 0).any() for n in bound.integers):
                for step in one_step_wider(bound, name, side, column):
                    assert model.inside(hole.where | {name: step}, values).any()
    for name, _, tail in tail_conditions(bound, values):
        assert not any(tail.holds(point[name]) for point in points)
