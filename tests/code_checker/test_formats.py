"""The checker's own rounding, against NumPy's."""

from fractions import Fraction

import numpy as np
import pytest

from verishape.code_checker.formats import FORMATS
from verishape.code_checker.values import constant


@pytest.mark.parametrize(("name", "dtype"), [("float", np.float32), ("double", np.float64)])
def test_a_position_is_a_values_bits(name, dtype):
    format, whole = FORMATS[name], f"i{np.dtype(dtype).itemsize}"
    assert format.infinity == dtype(np.inf).view(whole)
    edges = [0, 1, 2**format.digits - 1, 2**format.digits, format.infinity - 1]
    for position in [*edges, *np.random.default_rng(0).integers(0, format.infinity, 300).tolist()]:
        value = Fraction(float(np.array(position, whole).view(dtype)))
        assert format.value(-position) == -value and format.place(value) == position
        assert [format.first_from(-value, strictly=strictly) for strictly in (False, True)] == [-position, 1 - position]


def test_a_constant_is_rounded_once():
    assert constant("1.0000000596046448f").content == 1 + Fraction(1, 2**23)  # by way of a double, it would be 1
    assert constant("16777217.0f").content == 2**24
    for value in np.random.default_rng(0).standard_cauchy(300) ** 7:
        assert constant(f"{value:.9e}").content == float(f"{value:.9e}")
