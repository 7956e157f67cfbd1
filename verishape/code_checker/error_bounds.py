"""Whether the constants of the routines for ranges make them true bounds.

`model_decay(q)` splits q, exactly, into `steps / 16 + rest`. It evaluates a polynomial at the rest by Horner's rule,
and multiplies by one of the powers for each binary digit of the steps. Its error is bounded here from the coefficients
and the powers that stand in the code, in exact arithmetic and with Arb's exponential.
"""

import math
from collections.abc import Sequence
from fractions import Fraction

from verishape.code_checker.source import require

ROUNDING = Fraction(1, 2**53)  # the most that one operation changes a normal result, as a share of it
UNDERFLOW = Fraction(1, 2**1000)  # more than all of Horner's rule can lose by underflow
REST = Fraction(1, 16)
SERIES_LENGTH, POWER_COUNT = 9, 14  # what the routine's loops read
LARGEST_SHARE = Fraction(1, 2**20)  # the lemmas neglect products of two such shares


def require_widening(widening: Fraction) -> None:
    """No bound is the result of more than six roundings, and widening it takes three more."""
    require(14 * ROUNDING <= widening <= LARGEST_SHARE, "the widening of bounds does not cover their rounding")


def require_decay_error(stated: Fraction, series: Sequence[Fraction], powers: Sequence[Fraction]) -> None:
    require((len(series), len(powers)) == (SERIES_LENGTH, POWER_COUNT), "the exponential's tables have other lengths")
    error = decay_error(series, powers)
    covers = (1 + error) * (1 - stated) <= 1 <= (1 - error) * (1 + stated) and stated <= LARGEST_SHARE
    share = float(min(error, Fraction(1)))
    require(covers, f"the exponential may be wrong by a share of {share:.3g}, which the code does not allow for")


def decay_error(series: Sequence[Fraction], powers: Sequence[Fraction]) -> Fraction:
    """The most by which `model_decay(q)` differs from exp(-q), as a share of that, for q from 0 to 700."""
    coefficients = list(enumerate(reversed(series)))
    misfit = sum(abs(c - Fraction((-1) ** k, math.factorial(k))) * REST**k for k, c in coefficients)
    remainder = REST ** len(series) / math.factorial(len(series))  # the series alternates
    rounding = sum(abs(c) * REST**k * ((1 + ROUNDING) ** (2 * k + 1) - 1) for k, c in coefficients)
    factor = 1 + (misfit + remainder + rounding + UNDERFLOW) / (1 - REST)  # exp(-rest) is at least 1 - REST
    for digit, power in enumerate(powers):
        low, high = _exponential(REST * 2**digit)
        factor *= (1 + max(abs(power * low - 1), abs(power * high - 1))) * (1 + ROUNDING)
    return factor - 1


def _exponential(exponent: Fraction) -> tuple[Fraction, Fraction]:
    """Two numbers between which exp(exponent) lies."""
    from flint import arb, ctx

    with ctx.workprec(128):
        ball = (arb(exponent.numerator) / exponent.denominator).exp()
        low, high = (
            int(digits) * Fraction(2) ** int(scale)
            for digits, scale in (ball.lower().man_exp(), ball.upper().man_exp())
        )
    return low, high
