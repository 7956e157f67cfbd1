"""Where to split a cell, so that a goal or a fact comes nearer to being decided."""

import math
from collections import defaultdict

import numpy as np

from verishape.checker.proofs import Split
from verishape.claims.factors import set_bits
from verishape.claims.goals import Goal, SumGoal
from verishape.claims.intervals import in_doubles, truth_over
from verishape.claims.smooth import Range, Smooth
from verishape.claims.space import Space
from verishape.claims.sums import FactorSum
from verishape.expressions.predicates import All, AnyOf, Holds, Not, Predicate
from verishape.geometry import Cell, Span
from verishape.numeric.doubles import LARGEST
from verishape.prove.windows import Windows

KERNEL_REACH = 1.5  # in units of a kernel's width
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


def halved(windows: Windows, variable: str, span: Span) -> Split | None:
    if span.is_single:
        return None
    if span.low == span.high:
        return Split(variable, span.low)
    at = (span.low + span.high) // 2 if span.codes else windows.middle(variable, span).low
    return Split(variable, at if at < span.high else span.low)


def for_fact(space: Space, fact: Predicate, cell: Cell) -> Split | None:
    """A split that an undecided condition in the fact calls for."""
    if isinstance(fact, Holds):
        return at_edge(fact.feature, cell[fact.feature], space.span(fact.feature, fact.condition))
    parts = fact.parts if isinstance(fact, All | AnyOf) else [fact.part] if isinstance(fact, Not) else []
    undecided = (part for part in parts if truth_over(part, space, cell) is None)
    return next(filter(None, (for_fact(space, part, cell) for part in undecided)), None)


def widest(windows: Windows, variables: list[str], cell: Cell) -> Split | None:
    """Halve the variable that spans most of its window."""

    def share(variable: str) -> float:
        (low, high), (start, end) = windows.focus(variable, cell[variable]), windows.window(variable)
        return (high / 2 - low / 2) / (end / 2 - start / 2)

    spread = [variable for variable in variables if cell[variable].low < cell[variable].high]
    return halved(windows, variable := max(spread, key=share), cell[variable]) if spread else None


def for_goal(windows: Windows, goal: Goal, cell: Cell) -> Split | None:
    """None if the goal is constant in the cell."""
    by_spread = sorted(goal.sums, key=lambda part: part.range(cell)[0] - part.range(cell)[1])
    return next(filter(None, (_for_sum(windows, part, cell) for part in by_spread)), None)


def _for_sum(windows: Windows, goal: SumGoal, cell: Cell) -> Split | None:
    smooths = [smooth for smooth in goal.smooth if smooth]
    for name in (*(name for smooth in smooths for name in smooth.required), *goal.linear.variables):
        if cell[name].missing and cell[name].has_values:
            return Split(name, LARGEST)
    if _boxes_prevail(goal, cell) and (split := for_boxes(goal.boxes, cell)):
        return split
    options = [option for smooth in smooths for option in _along_axes(windows, smooth, cell)]
    if goal.linear and (not options or _linear_prevails(goal, cell)) and (split := _for_linear(windows, goal, cell)):
        return split
    if options:
        return max(options, key=lambda option: option[0])[1]
    names = () if goal.is_constant_in(cell) else goal.space.quantities.closure(goal.variables)
    return next(filter(None, (halved(windows, name, cell[name]) for name in names)), None)


def _linear_prevails(goal: SumGoal, cell: Cell) -> bool:
    (low, high), (least, most) = in_doubles(goal.linear.bounds(cell)), goal.smooth_range(cell)
    return high - low > most - least


def _for_linear(windows: Windows, goal: SumGoal, cell: Cell) -> Split | None:
    """Halve the feature behind the variable that adds the widest range."""

    def spread(name: str) -> float:
        low, high = in_doubles(goal.linear.part(name, cell))
        return high - low

    for name in sorted(goal.linear.variables, key=spread, reverse=True):
        features = [
            inner for inner in goal.space.quantities.closure([name]) if inner not in goal.space.quantities.by_name
        ]
        if split := widest(windows, features, cell):
            return split
    return None


def _boxes_prevail(goal: SumGoal, cell: Cell) -> bool:
    """Whether undecided boxes make up much of the goal's range."""
    low, high = goal.boxes.bounds(cell)
    if low == high:
        return False
    least, most = goal.smooth_range(cell)
    return not most - least > 2 * (high - low)


def coarseness(windows: Windows, goal: Goal, cell: Cell) -> float:
    """How many of its kernels' widths the cell spans; infinite where boxes prevail, which few splits decide."""
    if any(_boxes_prevail(part, cell) for part in goal.sums):
        return math.inf
    smooths = [smooth for part in goal.sums for smooth in part.smooth if smooth]
    options = (option for smooth in smooths for option in _along_axes(windows, smooth, cell))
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
    return Split(name, boxes.space.cuts(name)[piece])


def _last_before_edge(pieces: int, side: int) -> int | None:
    unlike_first = pieces & (~side if side & pieces & -pieces else side)
    return next(set_bits(unlike_first)) - 1 if unlike_first else None


def _along_axes(windows: Windows, smooth: Smooth, cell: Cell) -> list[tuple[float, Split]]:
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
        if low < high and (split := _narrowing(windows, smooth, axis, ranges, cell)):
            options.append((max(near, min(high - low, reach) / 16) * scale, split))
    return options


def _narrowing(windows: Windows, smooth: Smooth, name: str, ranges: dict[str, Range], cell: Cell) -> Split | None:
    derived = smooth.derived.get(name)
    if derived and derived.indicator:
        variable = smooth.variable(derived.indicator.feature)
        return at_edge(variable, cell[variable], windows.space.span(variable, derived.indicator))
    if not (derived and derived.tanh):
        variable = smooth.variable(name)
        operands = smooth.space.quantities.closure([variable])[:-1]
        return halved(windows, variable, cell[variable]) or widest(windows, operands, cell)

    def sway(item: tuple[str, float]) -> float:
        source, weight = item
        own = "" if source in smooth.derived else smooth.variable(source)
        low, high = windows.focus(own, cell[own]) if own else ranges[source]
        return abs(weight) * (high - low)

    sources = sorted((item for item in derived.tanh.weights.items() if item[1]), key=sway, reverse=True)
    if (total := smooth.sums.get(name)) and cell[total].low < cell[total].high:
        low, high = windows.focus(total, cell[total])
        if all(sway(item) < high - low for item in sources if item[0] in smooth.derived):
            return halved(windows, total, cell[total])
    return next(filter(None, (_narrowing(windows, smooth, source, ranges, cell) for source, _ in sources)), None)
