"""Cells as boxes for users: grown around an answer, or gathered from what a search left open."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

from verishape.check.factors import set_bits
from verishape.check.queries import Query
from verishape.check.space import Space
from verishape.check.spans import Cell, Span
from verishape.model import Condition, Where
from verishape.model.conditions import LARGEST
from verishape.prove import clock
from verishape.prove.picks import Picker, roundest
from verishape.spec.formulas import features_in

SHARES = (1e-6, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.2, 0.4, 1.0)  # of a variable's window, by which a side may move out
MAX_OPEN_REGIONS = 8


def grown(query: Query, point: Cell, picker: Picker, deadline: float) -> Cell | None:
    """A box of answers around this one; None if not even the point is plainly one."""
    if not query.answered_throughout(point):
        return None
    read = {name for goal in query.goals for name in goal.variables}.union(
        query.order or (), *map(features_in, query.facts)
    )
    smooth = {name for goal in query.goals for part in goal.smooth if part for name in part.required}
    cell = {name: span if name in read else query.root[name] for name, span in point.items()}

    def widen(name: str, span: Span) -> bool:
        fits = clock.now() < deadline and query.answered_throughout(cell | {name: span})
        cell[name] = span if fits else cell[name]
        return fits

    names = [name for name in query.root if name in read]
    for name in [name for name in names if name not in smooth]:  # boxes are flat in a piece, so this costs nothing
        piece = query.space.pieces(name, cell[name]).bit_length() - 1
        widen(name, query.space.piece(name, piece, query.root[name]))
    names = [name for name in names if not widen(name, query.root[name])]
    sides = [(name, _wider(name, side, query, cell, picker, name in smooth)) for name in names for side in (-1, 1)]
    while sides:  # a step at a time for each side, so that the first does not take all the slack
        sides = [(name, steps) for name, steps in sides if (span := next(steps, None)) and widen(name, span)]
    for name in names:
        for code in set_bits((query.root[name].codes or 0) & ~(cell[name].codes or 0)):
            codes = (cell[name].codes or 0) | 1 << code
            widen(name, query.root[name].clipped(-LARGEST, LARGEST, cell[name].missing, codes))
    return cell


def _wider(name: str, side: int, query: Query, cell: Cell, picker: Picker, smooth: bool) -> Iterator[Span]:
    """Ever wider spans, each from what the cell has by then."""
    root, start = query.root[name], cell[name]
    if not start.has_values or start.codes is not None:
        return
    edge, (first, last) = start.high if side > 0 else start.low, picker.window(name)
    cuts = query.space.cuts[query.space.feature(name)]
    if side > 0:
        ends = [cut for cut in cuts if cut > edge]
    else:
        ends = [end for cut in reversed(cuts) if (end := math.nextafter(cut, math.inf)) < edge]
    ends = [ends[2**power - 1] for power in range(len(ends).bit_length())]
    if smooth or name in (query.order or ()) or any(name in features_in(fact) for fact in query.facts):
        moves = [side * share * (last - first) for share in SHARES if smooth or share > 1e-3]
        ends += [roundest(*sorted((edge + move / 2, edge + move))) for move in moves if abs(edge + move) <= LARGEST]
    for end in sorted({*ends, side * LARGEST}, reverse=side < 0):
        low, high = (cell[name].low, end) if side > 0 else (end, cell[name].high)
        if (span := root.clipped(low, high, False)) != cell[name]:
            yield span


def where_of(space: Space, cell: Cell, names: dict[str, str]) -> Where:
    """The conditions by which one input's part of the cell differs from the domain."""
    spans = {name: cell[variable] for name, variable in names.items()}
    return {name: _condition(space, name, span) for name, span in spans.items() if span != space.domain[name]}


def open_regions(space: Space, cells: Sequence[Cell]) -> tuple[Where, ...]:
    """A few boxes that hold all the cells: each is the hull of a run of them, and of both inputs of a pair."""
    size, names = math.ceil(len(cells) / MAX_OPEN_REGIONS), {name: name for name in space.domain}
    regions: list[Where] = []
    for start in range(0, len(cells), size or 1):
        run = cells[start : start + size]
        spans = {name: {cell[v] for cell in run for v in (name, space.twin(name)) if v in cell} for name in names}
        where = where_of(space, {name: reduce(_hull, found) for name, found in spans.items()}, names)
        regions += [] if where in regions else [where]
    return tuple(regions)


def _hull(first: Span, second: Span) -> Span:
    codes = None if first.codes is None else first.codes | (second.codes or 0)
    return Span(
        min(first.low, second.low), max(first.high, second.high), first.missing or second.missing, first.integer, codes
    )


def _condition(space: Space, name: str, span: Span) -> Condition:
    if not span.has_values:
        return Condition(is_missing=True)
    if span.codes is not None:
        return Condition(
            one_of=tuple(space.categories[name][code] for code in set_bits(span.codes)), or_missing=span.missing
        )
    ends: dict[str, float] = {}
    whole = space.domain[name]
    for end, limit, closed, strict, outwards in (
        (span.low, whole.low, "ge", "gt", -math.inf),
        (span.high, whole.high, "le", "lt", math.inf),
    ):
        if end != limit:
            beyond = math.nextafter(end, outwards)
            ends |= (
                {strict: beyond + 0.0}
                if len(repr(beyond)) < len(repr(end)) and not span.is_single
                else {closed: end + 0.0}
            )
    return Condition(**ends, or_missing=span.missing)  # type: ignore[arg-type]
