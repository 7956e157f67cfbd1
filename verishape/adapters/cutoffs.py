"""Where a native decision turns, as a cut-off on the score.

A library may compare a probability with a threshold, and may have put that probability through a calibrator. The
comparison is searched as the library computes it. The place where it turns is then carried back to a score, and any
doubt that is left about that score is added to the model's rounding.
"""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from verishape.adapters.bisection import ALL_DOUBLES, at_most
from verishape.adapters.native import Native
from verishape.adapters.thresholds import between
from verishape.errors import InputError
from verishape.model import Calibration
from verishape.model.imported import logistic_rounding
from verishape.numeric.doubles import double_above

Comparison = Callable[[np.ndarray, np.ndarray], np.ndarray]  # the two classes' probabilities to: is it the second?
OUT_OF_REACH = 1e300
TIE_MARGIN = 2.0**-40  # well above the rounding of sums of doubles, and far below any difference that is meant


def decided_by_probability(native: Native, gets_second: Comparison, *, second_wins_ties: bool) -> Native:
    """The native model with the cut-off at which this comparison of its probabilities turns."""
    recalibration = native.recalibration
    link = recalibration.link if recalibration else native.calibration
    if link is None and recalibration is None:
        raise InputError(
            "the model's probability does not follow from its score in a known way, so no threshold on it can be "
            "imported. Put the threshold on decision_function, or wrap the model in a CalibratedClassifierCV."
        )

    def passes(responses: np.ndarray) -> np.ndarray:
        second = responses.astype(np.float32) if native.in_float32 else responses
        second = np.asarray(recalibration.calibrator(second), float) if recalibration else second
        return gets_second(1 - second, second)

    if link and (levels := native.levels):
        seconds = passes(levels.second) if recalibration else gets_second(levels.first, levels.second)
        return _between(native, levels.scores[~seconds].tolist(), levels.scores[seconds].tolist())
    failing, passing = _edges(passes, (0.0, 1.0) if link else ALL_DOUBLES, recalibration.knots if recalibration else [])
    if not (failing and passing):
        return _between(native, failing, passing)
    low, high = sorted([Fraction(max(failing)), Fraction(min(passing))])
    if link:
        low, high = _scores_around(link, low, high, in_float32=native.in_float32)
    # Inputs do land on the threshold itself, as on a calibrator's knots. A step to the side keeps rounding off those.
    step = Fraction(TIE_MARGIN) * (1 + abs(high)) + Fraction(native.rounding if native.rounding < 1e-9 else 0)
    cutoff = float(low - step if second_wins_ties else high + step)
    doubt = max(high - Fraction(cutoff), Fraction(cutoff) - low)
    return replace(native, cutoff=cutoff, strict=False, rounding=double_above(Fraction(native.rounding) + doubt))


def rounding_of(link: Calibration, *, in_float32: bool) -> float:
    """How far a native probability, or 1 less the other class's, may lie from the one that the link gives."""
    return max(link.rounding, logistic_rounding(in_float32=in_float32))


def _edges(
    passes: Callable[[np.ndarray], np.ndarray], domain: tuple[float, float], knots: np.ndarray | list[float]
) -> tuple[list[float], list[float]]:
    """Numbers that fail and numbers that pass, among them the greatest that fails and the least that passes."""
    with np.errstate(all="ignore"):
        (failing,) = at_most(lambda numbers: passes(numbers).astype(float), np.array([0.5]), domain, wobbles=True)
        passing = between(*domain) - failing
        # Just before a knot, interpolation may overshoot the height after it.
        knots = np.asarray(knots)
        places = np.concatenate([failing.ends.ravel(), passing.ends.ravel(), knots, np.nextafter(knots, -np.inf)])
        places = places.clip(*domain)
        inside = passes(places)
    return places[~inside].tolist(), places[inside].tolist()


def _scores_around(link: Calibration, low: Fraction, high: Fraction, *, in_float32: bool) -> tuple[Fraction, Fraction]:
    """Scores below which the native probability is under `low`, and above which it is over `high`."""
    doubt = Fraction(rounding_of(link, in_float32=in_float32))
    lowest, highest = link.threshold(low - doubt, strict=False)[0], link.threshold(high + doubt, strict=True)[1]
    if not (isinstance(lowest, Fraction) and isinstance(highest, Fraction)):
        raise InputError(
            f"the decision turns at a probability of {float(low):.3g}, too near to 0 or 1 to tell at which score. "
            "Import the model without its threshold or calibrator, and give the cut-off with with_cutoff(score=...)."
        )
    return lowest, highest


def _between(native: Native, failing: list[float], passing: list[float]) -> Native:
    """The native model with a cut-off that parts these scores, which are all that it can give."""
    if failing and passing:
        if max(failing) >= min(passing):
            raise InputError("the model's decision does not follow from its score: no cut-off parts its classes.")
        return replace(native, cutoff=min(passing), strict=False)
    return replace(native, cutoff=-OUT_OF_REACH if passing else OUT_OF_REACH)
