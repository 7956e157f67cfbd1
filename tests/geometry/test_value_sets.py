import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from verishape.geometry import ValueSet

ENDS = [-math.inf, -3.0, -1.5, 0.0, 1.0, 1.0000000000000002, 2.0, 2.5, 1e300, math.inf]
PROBES = np.array([*ENDS[1:-1], *np.nextafter(ENDS, 0), *np.arange(-4, 4, 0.25), math.nan])
ranges = st.lists(st.tuples(st.sampled_from(ENDS), st.sampled_from(ENDS)), max_size=4)
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def members(ranges, missing, integer):
    inside = [any(low <= x <= high for low, high in ranges) and (not integer or x % 1 == 0) for x in PROBES]
    return np.where(np.isnan(PROBES), missing, inside)


@quick
@given(ranges, ranges, st.booleans(), st.booleans(), st.booleans())
def test_the_algebra_is_that_of_sets(these, those, this_missing, that_missing, integer):
    a, b = (
        ValueSet.of(these, missing=this_missing, integer=integer),
        ValueSet.of(those, missing=that_missing, integer=integer),
    )
    in_a, in_b = members(these, this_missing, integer), members(those, that_missing, integer)
    assert (a.mask(PROBES) == in_a).all()
    assert ((a & b).mask(PROBES) == in_a & in_b).all()
    assert ((a | b).mask(PROBES) == in_a | in_b).all()
    assert ((a - b).mask(PROBES) == in_a & ~in_b).all()


@quick
@given(ranges, st.booleans())
def test_the_conditions_hold_once_for_each_member(these, missing):
    conditions = ValueSet.of(these, missing=missing).conditions(None)
    holding = sum((condition.mask(PROBES).astype(int) for condition in conditions), np.zeros(len(PROBES), int))
    assert (holding == members(these, missing, False)).all()


def test_categories_go_to_a_set_and_back():
    categories = ["a", "b", "c", "d"]
    (condition,) = (~ValueSet.of_codes([1], missing=False)).conditions(categories)
    assert (condition.one_of, condition.or_missing) == (("a", "c", "d"), True)
    assert ValueSet.meeting(condition, categories) == ValueSet.of_codes([0, 2, 3], missing=True)
