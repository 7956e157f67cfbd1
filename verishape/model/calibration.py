"""From a score to a probability: quickly for many rows, and with rigorous bounds for proofs."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from verishape.frozen import Frozen
from verishape.model.reals import Bracket, bracket_of
from verishape.numeric.doubles import LARGEST

Extended = Fraction | float  # a float here is infinite
PRECISION = 256  # bits
SHORT_NUMBER = 12  # characters
SATURATED = 2000  # beyond this the logistic function is only bracketed by its limit


class Calibration(Frozen, frozen=True):
    """The probability of `classes[1]` is the logistic function of `slope * score + offset`.

    With a `curve`, it is instead read off the straight lines between those points, and is flat beyond them.
    With an `inner` calibration, the probability which that gives takes the place of the score. The outer
    one's `rounding` then covers both.
    """

    slope: float
    offset: float
    curve: tuple[tuple[float, float], ...] = ()
    rounding: float = 0.0  # how far an imported model's native probability may lie from this one of its native score
    inner: "Calibration | None" = None

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        argument = self.slope * (self.inner.probabilities(scores) if self.inner else scores) + self.offset
        if self.curve:
            return np.interp(argument, *np.array(self.curve).T)
        return (1 + np.tanh(argument / 2)) / 2

    @property
    def rises_strictly(self) -> bool:
        return not self.curve and (self.inner is None or self.inner.rises_strictly)

    def meant_by(self, probability: float) -> Fraction:
        """What a user's number stands for. A curve can hit 0.2 exactly, as 20 votes of 100 do, so there it is 1/5."""
        return Fraction(repr(probability)) if self.curve else Fraction(probability)

    def doubt_about(self, probability: float) -> Fraction:
        """How far from what is meant a native comparison with this number may turn."""
        is_short = len(repr(probability)) <= SHORT_NUMBER  # unlike 5 / 6, which a share of votes may round to
        return Fraction(self.rounding) + (0 if is_short or not self.curve else Fraction(math.ulp(probability)))

    def probability(self, score: Extended) -> Bracket:
        """Bounds on the probability at one score. The slope must be above 0, here and below."""
        if self.inner:
            low, high = self.inner.probability(score)
            return self._outer.probability(low)[0], self._outer.probability(high)[1]
        argument = score if isinstance(score, float) else Fraction(self.slope) * score + Fraction(self.offset)
        if self.curve:
            value = _interpolated(*self._knots, argument, bisect_right)
            return value, value
        if not argument or isinstance(argument, float):
            value = Fraction(1, 2) if not argument else Fraction(argument > 0)
            return value, value
        if abs(argument) > SATURATED:
            tiny = Fraction(1, 2**SATURATED)
            return (1 - tiny, Fraction(1)) if argument > 0 else (Fraction(0), tiny)
        low, high = _bracket(lambda x: 1 / (1 + x.exp()), abs(argument))  # the small tail, which keeps its digits
        return (1 - high, 1 - low) if argument > 0 else (low, high)

    def threshold(self, probability: Fraction, *, strict: bool) -> tuple[Extended, Extended]:
        """Bounds on the score above which (if `strict`), or from which, the probability is above, or at least, this.

        Minus infinity means that it always is, and infinity that it never is.
        """
        if self.inner:
            least, most = (
                end if isinstance(end, float) else self.inner.threshold(end, strict=strict)[side]
                for side, end in enumerate(self._outer.threshold(probability, strict=strict))
            )
            return least, most
        ends = (self._knots[1][0], self._knots[1][-1]) if self.curve else (0, 1)
        if probability < ends[0] or (probability == ends[0] and not strict):
            return -math.inf, -math.inf
        if probability == 0 and not self.curve:  # every score is above it, but an abstention is not
            return -math.inf, Fraction(-LARGEST)
        if probability > ends[1] or (probability == ends[1] and (strict or not self.curve)):
            return math.inf, math.inf
        if self.curve:
            low = high = _interpolated(*self._knots[::-1], probability, bisect_right if strict else bisect_left)
        else:
            low, high = _bracket(lambda odds: odds.log(), probability / (1 - probability))
        slope, offset = Fraction(self.slope), Fraction(self.offset)
        return (low - offset) / slope, (high - offset) / slope

    def greatest_rise(self, lowest: Extended, highest: Extended, step: Fraction) -> Fraction:
        """An upper bound on what the probability gains if a score in this range rises by `step`, which is above 0."""
        if self.inner:
            rise = self.inner.greatest_rise(lowest, highest, step)
            least, most = self.inner.probability(lowest)[0], self.inner.probability(highest)[1]
            return self._outer.greatest_rise(least, most, rise) if rise else rise
        slope, offset = Fraction(self.slope), Fraction(self.offset)
        if self.curve:  # the gain is linear between the places where either score passes a point of the curve
            corners = [(knot - offset) / slope for knot in self._knots[0]]
            places = [*corners, *(corner - step for corner in corners)]
        else:
            places = [-offset / slope - step / 2]
        starts = {Fraction(min(max(place, lowest), highest)) for place in places}
        return max(self.probability(start + step)[1] - self.probability(start)[0] for start in starts)

    def least_step(self, rise: Fraction) -> Fraction:
        """A lower bound on how far a score must move for the probability to move by `rise`, which is below 1."""
        if self.inner:
            return self.inner.least_step(min(self._outer.least_step(rise), Fraction(999, 1000)))
        if not self.curve:
            return 2 * _bracket(lambda odds: odds.log(), (1 + rise) / (1 - rise))[0] / Fraction(self.slope)
        places, heights = self._knots
        steepest = max((heights[i + 1] - heights[i]) / (places[i + 1] - places[i]) for i in range(len(places) - 1))
        return rise / steepest / Fraction(self.slope) if steepest else Fraction(0)

    @cached_property
    def _outer(self) -> "Calibration":
        return Calibration(self.slope, self.offset, self.curve)

    @cached_property
    def _knots(self) -> tuple[list[Fraction], list[Fraction]]:
        return [Fraction(place) for place, _ in self.curve], [self.meant_by(height) for _, height in self.curve]


def _interpolated(
    places: list[Fraction], heights: list[Fraction], place: Extended, find: Callable[..., int]
) -> Fraction:
    """Where places are equal, `find` chooses the first or the last of them."""
    after = find(places, place)
    if after in (0, len(places)):
        return heights[-1 if after else 0]
    share = (Fraction(place) - places[after - 1]) / (places[after] - places[after - 1])
    return heights[after - 1] + share * (heights[after] - heights[after - 1])


def _bracket(function: Callable[[Any], Any], argument: Fraction) -> Bracket:
    from flint import arb, ctx

    with ctx.workprec(PRECISION):
        return bracket_of(function(arb(argument.numerator) / argument.denominator))
