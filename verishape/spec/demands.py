"""What a claim demands of the model's answers at one input, or at a pair. Several kinds of property share each demand.

`broken_by` is a demand's exact meaning: true only if it is broken however an imported model rounds. `excess` is its
shadow in floating point, for falsifiers. It takes class scores shaped (cases, inputs, classes), and is above 0, or
at 0, where the demand seems broken.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from verishape.model import Calibration
from verishape.model.calibration import Extended
from verishape.model.decision import DecisionRule
from verishape.model.exact import Evaluation
from verishape.model.reals import Real, compared


@dataclass(frozen=True)
class Output:
    """The number that a demand bounds or compares: one class's score or, with a calibration, a probability."""

    column: int  # of the model's class scores
    calibration: Calibration | None = None  # the probability is that of the second of two classes
    doubt: Fraction = Fraction(0)  # how far the native probability may lie from the calibration's

    def score_limit(self, bound: Fraction, *, above: bool, strict: bool, certain: bool) -> Extended:
        """The score that must be passed in the same way for the output to be above `bound`, or below it.

        If `certain`, passing it suffices. Otherwise, passing it is needed.
        """
        if self.calibration is None:
            return bound
        upwards = above == certain
        moved = bound + self.doubt if upwards else bound - self.doubt
        return self.calibration.threshold(moved, strict=strict == above)[upwards]

    def passes(self, at: Evaluation, bound: Fraction, *, above: bool, strict: bool) -> bool:
        """Whether the output is certainly above the bound, or below it."""
        limit, score = self.score_limit(bound, above=above, strict=strict, certain=True), at.scores[self.column]
        if isinstance(limit, float):
            return (limit < 0) == above
        higher, lower = (score, Real.of(limit)) if above else (Real.of(limit), score)
        return compared(higher, lower, -at.rounding) >= strict

    def falls(self, first: Evaluation, second: Evaluation, tolerance: Fraction) -> bool:
        """Whether the output is certainly lower at the second input, by more than the tolerance."""
        higher, lower = first.scores[self.column], second.scores[self.column]
        if self.calibration is None or (self.calibration.rises_strictly and not (tolerance or self.doubt)):
            return compared(higher, lower, -(tolerance + first.rounding + second.rounding)) > 0
        least = self.calibration.probability(higher.bracket()[0] - first.rounding if higher else -math.inf)[0]
        most = self.calibration.probability(lower.bracket()[1] + second.rounding if lower else -math.inf)[1]
        return least - most > tolerance + 2 * self.doubt

    def values(self, scores: np.ndarray) -> np.ndarray:
        """In floating point, from class scores along the last axis. An abstention counts as a very low number."""
        own = scores[..., self.column]
        return self.calibration.probabilities(own) if self.calibration else np.clip(own, -1e300, 1e300)


@dataclass(frozen=True)
class Classes:
    """The last input gets one of the `allowed` classes."""

    rule: DecisionRule
    allowed: frozenset[int]

    @property
    def forbidden(self) -> list[int]:
        return [given for given in range(self.rule.count) if given not in self.allowed]

    def broken_by(self, answers: Sequence[Evaluation]) -> bool:
        return self.allowed.isdisjoint(self.rule.possible(answers[-1].scores, answers[-1].rounding))

    def excess(self, scores: np.ndarray) -> np.ndarray:
        return self.rule.margins(scores[:, -1])[:, self.forbidden].max(axis=1, initial=-np.inf)


@dataclass(frozen=True)
class Transitions:
    """The classes of the two inputs are none of the `forbidden` pairs."""

    rule: DecisionRule
    forbidden: frozenset[tuple[int, int]]

    @classmethod
    def none(cls, rule: DecisionRule) -> "Transitions":
        """Both inputs get the same class."""
        return cls(rule, frozenset((a, b) for a in range(rule.count) for b in range(rule.count) if a != b))

    def broken_by(self, answers: Sequence[Evaluation]) -> bool:
        before, after = (self.rule.possible(answer.scores, answer.rounding) for answer in answers)
        return all((first, second) in self.forbidden for first in before for second in after)

    def excess(self, scores: np.ndarray) -> np.ndarray:
        margins, (before, after) = self.rule.margins(scores), np.array(sorted(self.forbidden)).T
        return np.minimum(margins[:, 0, before], margins[:, 1, after]).max(axis=1)


@dataclass(frozen=True)
class Limited:
    """The output at the last input is from `low` to `high`."""

    output: Output
    low: Fraction | None
    high: Fraction | None

    @property
    def limits(self) -> list[tuple[Fraction, bool]]:
        """Each bound, and whether it is broken from above."""
        return [(bound, above) for bound, above in ((self.low, False), (self.high, True)) if bound is not None]

    def broken_by(self, answers: Sequence[Evaluation]) -> bool:
        return any(self.output.passes(answers[-1], bound, above=above, strict=True) for bound, above in self.limits)

    def excess(self, scores: np.ndarray) -> np.ndarray:
        values = self.output.values(scores[:, -1])
        return np.max([(values - float(bound)) * (1 if above else -1) for bound, above in self.limits], axis=0)


@dataclass(frozen=True)
class Change:
    """From the first input to the second, the output moves in none of the `directions` by more than `tolerance`."""

    output: Output
    directions: tuple[int, ...]  # -1 for a fall, 1 for a rise
    tolerance: Fraction = Fraction(0)

    def broken_by(self, answers: Sequence[Evaluation]) -> bool:
        pairs = (answers if way < 0 else answers[::-1] for way in self.directions)
        return any(self.output.falls(higher, lower, self.tolerance) for higher, lower in pairs)

    def excess(self, scores: np.ndarray) -> np.ndarray:
        values = self.output.values(scores)
        return np.max([way * (values[:, 1] - values[:, 0]) for way in self.directions], axis=0) - float(self.tolerance)


@dataclass(frozen=True)
class Band:
    """Never is the output at most `low` at one input and at least `high` at the other."""

    output: Output
    low: Fraction
    high: Fraction

    def broken_by(self, answers: Sequence[Evaluation]) -> bool:
        under = [self.output.passes(answer, self.low, above=False, strict=False) for answer in answers]
        over = [self.output.passes(answer, self.high, above=True, strict=False) for answer in answers]
        return (under[0] and over[1]) or (over[0] and under[1])

    def excess(self, scores: np.ndarray) -> np.ndarray:
        values = self.output.values(scores)
        return np.minimum(float(self.low) - values.min(axis=1), values.max(axis=1) - float(self.high))


Demand = Classes | Transitions | Limited | Change | Band
