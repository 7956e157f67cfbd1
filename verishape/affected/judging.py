"""Whether a demand is broken, judged from bounds on the scores of many inputs or pairs."""

from dataclasses import dataclass
from fractions import Fraction
from typing import assert_never

import numpy as np

from verishape.affected.ranges import sum_above, sum_below
from verishape.model import Calibration
from verishape.model.decision import DecisionRule
from verishape.numeric.doubles import EPSILON, LIBM_ERROR, UNDERFLOW, double_above, double_below
from verishape.spec.demands import Band, Change, Classes, Demand, Limited, Output, Transitions


@dataclass(frozen=True)
class Bounds:
    """On scores, with a row for each input or cell and a column for each class. Minus infinity is an abstention."""

    low: np.ndarray
    high: np.ndarray

    def take(self, chosen: np.ndarray) -> "Bounds":
        return Bounds(self.low[chosen], self.high[chosen])

    def widened(self, by: np.ndarray | float) -> "Bounds":
        return Bounds(sum_below(self.low, -by), sum_above(self.high, by))

    def swapped(self) -> "Bounds":
        """What holds for all scores within swapped bounds holds for some within the bounds themselves."""
        return Bounds(self.high, self.low)


@dataclass(frozen=True)
class Moves:
    """Whether some term of each class's score may rise, or fall, from the first input of a pair to the second.

    If none does, then neither does the score, however an imported model rounds it.
    """

    rises: np.ndarray
    falls: np.ndarray

    def take(self, chosen: np.ndarray) -> "Moves":
        return Moves(self.rises[chosen], self.falls[chosen])


def may_break(demand: Demand, first: Bounds, second: Bounds, moves: Moves | None = None) -> np.ndarray:
    """Where some scores within the bounds break the demand. One on a single input speaks of the second."""
    if moves is None:
        moves = Moves(*np.ones((2, *first.low.shape), bool))
    match demand:
        case Classes(rule):
            return np.any(_possible(rule, second)[:, demand.forbidden], axis=1)
        case Transitions(rule, forbidden):
            before, after = _possible(rule, first), _possible(rule, second)
            ways = [before[:, a] & after[:, b] & _may_pass(rule, moves, a, b) for a, b in forbidden]
            return np.any(ways, axis=0)
        case Limited() | Change() | Band():
            return _numbers_break(demand, first.swapped(), second.swapped(), moves, certain=False)
        case _:
            assert_never(demand)


def must_break(demand: Demand, first: Bounds, second: Bounds) -> np.ndarray:
    """Where all scores within the bounds break the demand."""
    match demand:
        case Classes(rule, allowed):
            return ~np.any(_possible(rule, second)[:, sorted(allowed)], axis=1)
        case Transitions(rule, forbidden):
            allowed_pairs = np.ones((rule.count, rule.count), bool)
            allowed_pairs[tuple(zip(*forbidden, strict=True))] = False
            return ~np.any((_possible(rule, first) @ allowed_pairs) & _possible(rule, second), axis=1)
        case Limited() | Change() | Band():
            return _numbers_break(demand, first, second, Moves(*np.ones((2, *first.low.shape), bool)), certain=True)
        case _:
            assert_never(demand)


def _possible(rule: DecisionRule, scores: Bounds) -> np.ndarray:
    """For each class, whether some scores within the bounds give it."""
    possible = np.ones(scores.low.shape, bool)
    for given in range(rule.count):
        for winner, loser, strict in rule.leads(given):
            high = rule.cutoff if winner is None else scores.high[:, winner]
            low = rule.cutoff if loser is None else scores.low[:, loser]
            possible[:, given] &= high > low if strict else high >= low
    return possible


def _may_pass(rule: DecisionRule, moves: Moves, before: int, after: int) -> np.ndarray:
    """Whether the terms can take an input from one class to another."""
    if rule.name == "priority":
        return moves.falls[:, before] if before > after else moves.rises[:, after]
    return (moves.rises | moves.falls).any(axis=1)  # native probabilities can round to a tie, which any score may break


def _numbers_break(
    demand: Limited | Change | Band, first: Bounds, second: Bounds, moves: Moves, *, certain: bool
) -> np.ndarray:
    """Whether the demand is broken with each score at the end of its bounds that is least in favour of that."""
    output = demand.output
    rises, falls = moves.rises[:, output.column], moves.falls[:, output.column]
    match demand:
        case Limited():
            ways = [_passes(output, second, bound, above, True, certain) for bound, above in demand.limits]
        case Change(_, directions, tolerance):
            pairs = [(first, second, falls) if direction < 0 else (second, first, rises) for direction in directions]
            ways = [moved & _falls(output, higher, lower, tolerance, certain) for higher, lower, moved in pairs]
        case Band(_, low, high):
            ways = [
                moved
                & _passes(output, higher, high, True, False, certain)
                & _passes(output, lower, low, False, False, certain)
                for higher, lower, moved in ((first, second, falls), (second, first, rises))
            ]
        case _:
            assert_never(demand)
    return np.any(ways, axis=0)


def _passes(output: Output, scores: Bounds, bound: Fraction, above: bool, strict: bool, certain: bool) -> np.ndarray:
    limit = output.score_limit(bound, above=above, strict=strict, certain=certain)
    if isinstance(limit, float):
        return np.full(len(scores.low), (limit < 0) == above)
    if above:
        low = scores.low[:, output.column]
        return low > double_below(limit) if strict else low >= double_above(limit)
    high = scores.high[:, output.column]
    return high < double_above(limit) if strict else high <= double_below(limit)


def _falls(output: Output, first: Bounds, second: Bounds, tolerance: Fraction, certain: bool) -> np.ndarray:
    higher, lower, calibration = first.low[:, output.column], second.high[:, output.column], output.calibration
    difference = sum_below if certain else sum_above
    if calibration is None or (calibration.rises_strictly and not (tolerance or output.doubt)):
        return difference(higher, -lower) > double_below(tolerance)
    way = -1 if certain else 1
    fall = difference(_probabilities(calibration, higher, way), -_probabilities(calibration, lower, -way))
    needed = tolerance - 2 * way * output.doubt
    return (higher > lower) & (fall > (double_above(needed) if certain else double_below(needed)))


def _probabilities(calibration: Calibration, scores: np.ndarray, way: int) -> np.ndarray:
    """Bounds from above (`way` is 1) or from below (-1). A curve may be steep, so its argument moves that way too."""
    if calibration.inner:
        scores = _probabilities(calibration.inner, scores, way)
    sizes = np.abs(np.nan_to_num(scores)) + abs(calibration.offset / calibration.slope)
    outer = Calibration(calibration.slope, calibration.offset, calibration.curve)
    return outer.probabilities(scores + way * (4 * EPSILON * sizes + UNDERFLOW)) + way * 2 * LIBM_ERROR
