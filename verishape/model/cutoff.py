"""The score at which a model of two classes reaches a given probability."""

import math
from fractions import Fraction
from numbers import Real
from typing import TYPE_CHECKING

from verishape.errors import InputError
from verishape.model.imported import native_calibration
from verishape.numeric.doubles import double_above, double_below

if TYPE_CHECKING:
    from verishape.model.model import Model


def cutoff_for(model: "Model", probability: float | None, score: float | None) -> tuple[float, float]:
    """The cut-off, and the model's `rounding` with it.

    An imported model is deployed by comparing its own probability, which is rounded once more than its score.
    So its `rounding` grows by the doubt about the score at which that comparison turns.
    """
    if len(model.classes) != 2:
        raise InputError("only a model of two classes has a cut-off.")
    given = [number for number in (probability, score) if number is not None]
    if len(given) != 1 or not isinstance(given[0], Real) or not math.isfinite(given[0]):
        raise InputError("give the cut-off as one finite number: either probability= or score=.")
    if probability is None:
        return float(given[0]), model.rounding
    calibration = native_calibration(model)
    if calibration is None or calibration.slope <= 0:
        raise InputError("this model has no probability that rises with its score. Give the cut-off as a score.")
    if not 0 < probability < 1:
        raise InputError(f"a cut-off is a probability between 0 and 1, such as 0.2, not {probability!r}.")
    meant, doubt = calibration.meant_by(float(probability)), calibration.doubt_about(float(probability))
    lowest = calibration.threshold(meant - doubt, strict=False)[0]
    highest = calibration.threshold(meant + doubt, strict=False)[1]
    exact = calibration.threshold(meant, strict=False)[1]
    if not (isinstance(lowest, Fraction) and isinstance(highest, Fraction) and isinstance(exact, Fraction)):
        raise InputError(f"the model's probabilities do not lie clearly on both sides of {probability!r}.")
    cutoff = double_above(exact) if not calibration.curve else double_below(exact)
    if "imported" not in model.notes:
        return cutoff, model.rounding
    return cutoff, double_above(Fraction(model.rounding) + max(highest - Fraction(cutoff), Fraction(cutoff) - lowest))
