"""Where to split a cell, so that a goal or a fact comes nearer to being decided."""

import math
from collections import defaultdict

import numpy as np

from verishape.checker.proofs import Split
from verishape.claims.factors import set_bits
from verishape.claims.goals import Goal
from verishape.claims.intervals import truth_over
from verishape.claims.smooth import Range, Smooth
from verishape.claims.space import Space
from verishape.claims.sums import FactorSum
from verishape.expressions.predicates import All, AnyOf, Compare, Holds, Not, Predicate, features_in
from verishape.geometry import Cell, Span
from verishape.numeric.doubles import LARGEST
from verishape.prove.picks import KERNEL_REACH, Picker

HEAVIEST = 32  # the factors that have a say in a split


def at_edge(variable: str, span: Span, part: Span) -> Split | None:
    """A split along an edge of `part`; None if the span lies wholly inside or outside of it."""
    common = span.meet(part)
    if common.is_empty or common == span:
        return None
    if not common.has_values:
        return Split(variable, LARGEST)
    if common.low > span.low:
        return Split(variable, common.low - 1 if common.codes else math.nextafter(common.low, -math.inf))
    if common.codes != span.codes:
        left_out = (span.codes or 0) & ~(common.codes or 0)
        return Split(variable, float((left_out & -left_out).bit_length() - 2))
    return Split(variable, common.high)


def halved(picker: Picker, variable: str, span: Span) -> Split | None:
    if span.is_single:
        return None
    if span.low == span.high:
        return Split(variable, span.low)
    at = (span.low + span.high) // 2 if span.codes else picker.middle(variable, span).low
    return Split(variable, at if at < span.high else span.low)


def for_fact(picker: Picker, fact: Predicate, cell: Cell) -> Split | None:
    """A split that an undecided condition on one feature, or a missing value, calls for."""
    match fact:
        case Holds(variable, condition):
            return at_edge(variable, cell[variable], picker.space.span(variable, condition))
        case Compare():
            return next((Split(name, LARGEST) for name in features_in(fact) if cell[name].missing), None)
        case Not(part):
            return for_fact(picker, part, cell)
        case All(parts) | AnyOf(parts):
            undecided = (part for part in parts if truth_over(part, picker.space, cell) is None)
            return next(filter(None, (for_fact(picker, part, cell) for part in undecided)), None)


def widest(picker: Picker, variables: list[str], cell: Cell) -> Split | None:
    """Halve the variable that spans most of its window."""

    def share(variable: str) -> float:
        (low, high), (start, end) = picker.focus(variable, cell[variable]), picker.window(variable)
        return (high - low) / (end - start)

    spread = [variable for variable in variables if cell[variable].low < cell[variable].high]
    return halved(picker, variable := max(spread, key=share), cell[variable]) if spread else None


def among_pieces(space: Space, variables: list[str], cell: Cell) -> Split | None:
    """Halve the pieces of the variable that has most of them."""
    pieces = {variable: list(set_bits(space.pieces(variable, cell[variable]))) for variable in variables}
    variable, most = max(pieces.items(), key=lambda item: len(item[1]))
    return Split(variable, space.cuts[space.feature(variable)][most[len(most) // 2 - 1]]) if len(most) > 1 else None


def for_goal(picker: Picker, goal: Goal, cell: Cell) -> Split | None:
    """None if the goal is constant in the cell."""
    smooths = [smooth for smooth in goal.smooth if smooth]
    for name in (name for smooth in smooths for name in smooth.required):
        if cell[name].missing and cell[name].has_values:
            return Split(name, LARGEST)
    if _boxes_prevail(goal, cell) and (split := for_boxes(goal.boxes, cell)):
        return split
    options = [option for smooth in smooths for option in _along_axes(picker, smooth, cell)]
    if options:
        return max(options, key=lambda option: option[0])[1]
    names = () if goal.is_constant_in(cell) else goal.variables
    return next(filter(None, (halved(picker, name, cell[name]) for name in names)), None)


def _boxes_prevail(goal: Goal, cell: Cell) -> bool:
    """Whether undecided boxes make up much of the goal's range."""
    low, high = goal.boxes.bounds(cell)
    if low == high:
        return False
    least, most = goal.smooth_range(cell)
    return not most - least > 2 * (high - low)


def coarseness(picker: Picker, goal: Goal, cell: Cell) -> float:
    """How many of its kernels' widths the cell spans; infinite where boxes prevail, which few splits decide."""
    if _boxes_prevail(goal, cell):
        return math.inf
    options = (option for smooth in goal.smooth if smooth for option in _along_axes(picker, smooth, cell))
    return max((width for width, _ in options), default=math.inf)


def for_boxes(boxes: FactorSum, cell: Cell) -> Split | None:
    """Split at the edge that the heaviest undecided factors share."""
    least, most = boxes.extremes(cell)
    spreads = most - least
    pieces = {name: boxes.space.pieces(name, cell[name]) for name in boxes.variables}
    votes: dict[tuple[str, int], int] = defaultdict(int)
    for index in np.argsort(-spreads, kind="stable")[:HEAVIEST].tolist():
        for sides, _ in boxes.factors[index] if spreads[index] > 0 else ():
            if all(bits & pieces[name] for name, bits in sides.items()):
                for name, bits in sides.items():
                    if (piece := _last_before_edge(pieces[name], bits)) is not None:
                        votes[name, piece] += int(spreads[index])
    if not votes:
        return None
    name, piece = max(votes, key=votes.__getitem__)
    return Split(name, boxes.space.cuts[boxes.space.feature(name)][piece])


def _last_before_edge(pieces: int, side: int) -> int | None:
    unlike_first = pieces & (~side if side & pieces & -pieces else side)
    return next(set_bits(unlike_first)) - 1 if unlike_first else None


def _along_axes(picker: Picker, smooth: Smooth, cell: Cell) -> list[tuple[float, Split]]:
    """For each input of the kernels, how many of their widths it spans, and a split that narrows it."""
    if not all(cell[name].has_values for name in smooth.required) or not len(smooth.total.weights):
        return []
    ranges, options = smooth.inputs(cell), []
    for axis, scale, (first, last) in zip(
        smooth.total.axes, smooth.total.scales.tolist(), smooth.total.extents, strict=True
    ):
        low, high = ranges[axis]
        reach = 2 * KERNEL_REACH / scale
        near = min(high, last + reach) - max(low, first - reach)
        if low < high and (split := _narrowing(picker, smooth, axis, ranges, cell)):
            options.append((max(near, min(high - low, reach) / 16) * scale, split))
    return options


def _narrowing(picker: Picker, smooth: Smooth, name: str, ranges: dict[str, Range], cell: Cell) -> Split | None:
    derived, variable = smooth.derived.get(name), smooth.rename(name)
    if derived and derived.indicator:
        variable = smooth.rename(derived.indicator.feature)
        return at_edge(variable, cell[variable], picker.space.span(variable, derived.indicator))
    if not (derived and derived.tanh):
        return halved(picker, variable, cell[variable])
    if variable in cell:  # its argument is a variable of its own
        span = cell[variable].clipped(*smooth.argument(name, ranges, cell[variable]), False)
        return halved(picker, variable, span) if span.low < span.high else None

    def sway(item: tuple[str, float]) -> float:
        source, weight = item
        own = smooth.rename(source)
        low, high = ranges[source] if source in smooth.derived else picker.focus(own, cell[own])
        return abs(weight) * (high - low)

    sources = sorted((item for item in derived.tanh.weights.items() if item[1]), key=sway, reverse=True)
    return next(filter(None, (_narrowing(picker, smooth, source, ranges, cell) for source, _ in sources)), None)
