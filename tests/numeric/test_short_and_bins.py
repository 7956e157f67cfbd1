from fractions import Fraction

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from verishape.numeric.bins import frequency_bins, quantile_bins, quantile_cuts
from verishape.numeric.short import roundest, to_places

quick = settings(derandomize=True, deadline=None, max_examples=200, database=None)
doubles = st.floats(allow_nan=False, allow_infinity=False)


@given(doubles, doubles, st.booleans())
@quick
def test_the_roundest_number_lies_in_its_range(first, second, below_high):
    low, high = sorted((first, second))
    if low < high or not below_high:
        found = roundest(low, high, below_high=below_high)
        assert low <= found <= high and not (below_high and found == high)


@given(st.integers(1, 3000), st.integers(1, 300), st.booleans())
@quick
def test_no_number_in_the_range_is_rounder(start, length, below_high):
    def zeros(number):
        return len(str(number)) - len(str(number).rstrip("0"))

    found = roundest(start / 100, (start + length) / 100, below_high=below_high)
    hundredths = Fraction(repr(found)) * 100
    assert hundredths.denominator == 1
    assert zeros(hundredths) == max(map(zeros, range(start, start + length + (not below_high))))


@given(doubles, st.integers(-308, 320))
@quick
def test_rounding_in_a_direction(value, places):
    assert to_places(value, places, "down") <= value <= to_places(value, places, "up")
    assert (to_places(0.3, 1, "down"), to_places(-1234, -2, "down"), to_places(0.31, 1, "up")) == (0.3, -1300, 0.4)


def test_quantile_cuts_are_numpys():
    random = np.random.default_rng(0)
    values, weights, shares = random.integers(0, 40, 300) / 2, random.random(300), np.arange(1, 16) / 16
    expected = np.unique(np.quantile(values, shares, weights=weights, method="inverted_cdf"))
    assert quantile_cuts(values, shares, weights).tolist() == expected.tolist()


def test_bins():
    assert quantile_bins(np.array([1000, *[1] * 6]), 3).tolist() == [0, 1, 1, 1, 2, 2, 2]
    assert frequency_bins(np.array([1, 9, 2, 5]), 3).tolist() == [2, 0, 2, 1]
