"""Cells as boxes for users: grown around an answer, or gathered from what a search left open."""

import math
from collections.abc import Callable, Iterator, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import reduce

from msgspec.structs import replace

from verishape.claims.factors import set_bits
from verishape.claims.queries import Query
from verishape.claims.space import Space
from verishape.expressions.predicates import features_in
from verishape.geometry import Cell, Condition, Point, Span, Where
from verishape.numeric.doubles import LARGEST
from verishape.numeric.short import roundest
from verishape.prove.effort import Effort
from verishape.prove.outcomes import Found
from verishape.prove.windows import Windows

SHARES = (1e-5, 1e-3, 0.01, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0)  # of a variable's window, by which a side may move out
MAX_OPEN_REGIONS = 8
SHORT_DIGITS = 6
_ENDS = (("ge", "ge", ROUND_CEILING), ("gt", "ge", ROUND_CEILING), ("le", "le", ROUND_FLOOR), ("lt", "le", ROUND_FLOOR))


def grown(found: Found, effort: Effort, fits: Callable[[Cell], bool] | None = None) -> Cell | None:
    """A box of answers around this one; None if not even the point is plainly one.

    `fits` may show that a box holds nothing but answers, where plain bounds do not.
    """
    query = found.query

    def holds(cell: Cell) -> bool:
        return effort.seconds_left > 0 and (query.answered_throughout(cell) or (fits is not None and fits(cell)))

    return _Growth(query, found.cell, effort.windows, holds).run() if query.answered_throughout(found.cell) else None


class _Growth:
    def __init__(self, query: Query, point: Cell, windows: Windows, holds: Callable[[Cell], bool]) -> None:
        self._query, self._windows, self._holds = query, windows, holds
        in_facts = [name for fact in query.facts if not fact.assumed for name in features_in(fact.written)]
        in_goals = query.space.quantities.closure(name for goal in query.goals for name in goal.variables)
        sloped = [
            *(name for smooth in query.smooths for name in smooth.required),
            *(name for goal in query.sums for name in goal.linear.variables),
        ]
        sloped = query.space.quantities.closure([*sloped, *(name for name in in_goals if name in query.quantities)])
        self._gradual = {*sloped, *in_facts}  # the others change only from piece to piece
        read = self._gradual.union(query.order or (), in_goals)
        self._names = [name for name in query.free if name in read]
        self._cell = {name: point[name] if name in read else query.root[name] for name in query.free}

    def run(self) -> Cell:
        space, root, cell = self._query.space, self._query.root, self._cell
        for name in self._names:
            if name not in self._gradual:
                self._widen(name, space.piece(name, space.pieces(name, cell[name]).bit_length() - 1, root[name]))
        names = [name for name in self._names if not self._widen(name, root[name])]
        numeric = [name for name in names if cell[name].has_values and cell[name].codes is None]
        sides = [self._push(name, side) for name in numeric for side in (-1, 1)]
        while sides:  # a step at a time for each side, so that the first does not take all the slack
            sides = [side for side in sides if next(side, None)]
        for name in names:
            for code in set_bits((root[name].codes or 0) & ~(cell[name].codes or 0)):
                codes = (cell[name].codes or 0) | 1 << code
                self._widen(name, root[name].clipped(-LARGEST, LARGEST, cell[name].missing, codes))
        return cell

    def _widen(self, name: str, span: Span) -> bool:
        if span != self._cell[name] and self._holds(self._cell | {name: span}):
            self._cell[name] = span
        return span == self._cell[name]

    def _push(self, name: str, side: int) -> Iterator[bool]:
        """Move one side out: all the way if it will go, else in doubling steps, and then in halving ones."""

        def move(end: float) -> bool:
            low, high = (self._cell[name].low, end) if side > 0 else (end, self._cell[name].high)
            return self._widen(name, self._query.root[name].clipped(low, high, False))

        if move(side * LARGEST):
            return
        ends = self._ends(name, side)
        reached, blocked, step = -1, len(ends), 1
        while reached + 1 < blocked:
            yield True
            index = min(reached + step, (reached + blocked) // 2)
            reached, blocked = (index, blocked) if move(ends[index]) else (reached, index)
            step *= 1 if name in self._gradual and len(ends) < 4 * len(SHARES) else 2

    def _ends(self, name: str, side: int) -> list[float]:
        """Where the side might stop, nearest first."""
        space, span, root = self._query.space, self._cell[name], self._query.root[name]
        edge, limit = (span.high, root.high) if side > 0 else (span.low, root.low)
        ends = {cut if side > 0 else math.nextafter(cut, math.inf) for cut in space.cuts(name)}
        if name in self._gradual:
            first, last = self._windows.window(name)
            width = max(last, edge) - min(first, edge)  # a linear term gives its feature no window of its own
            moves = (side * share * width for share in SHARES)
            ends |= {roundest(*sorted((edge + move / 2, edge + move))) for move in moves if abs(edge + move) < LARGEST}
        return sorted((end for end in ends if side * edge < side * end < side * limit), reverse=side < 0)


def where_of(space: Space, cell: Cell, names: dict[str, str]) -> Where:
    """The conditions by which one input's part of the cell differs from the domain."""
    spans = {name: cell[variable] for name, variable in names.items()}
    return {name: _condition(space, name, span) for name, span in spans.items() if span != space.domain[name]}


def shortened(where: Where, point: Point) -> Where:
    """Ends with many digits, as a float32 cast leaves them, drawn in to short ones if the point stays inside."""
    sides = dict(where)
    for name in where:
        for key, closed, rounding in _ENDS:
            if (end := getattr(sides[name], key)) is not None and len(repr(end)) > 2 * SHORT_DIGITS:
                rounded = float(Context(prec=SHORT_DIGITS, rounding=rounding).create_decimal_from_float(end))
                side = replace(sides[name], **{key: None} | {closed: rounded})
                inwards = math.isfinite(rounded) and sides[name].holds(rounded)
                sides[name] = side if inwards and side.holds(point[name]) else sides[name]
    return sides


def open_regions(space: Space, cells: Sequence[Cell]) -> tuple[Where, ...]:
    """A few boxes that hold all the cells: each is the hull of a run of them, and of both inputs of a pair."""
    size, names = math.ceil(len(cells) / MAX_OPEN_REGIONS), {name: name for name in space.domain}
    regions: list[Where] = []
    for start in range(0, len(cells), size or 1):
        run = cells[start : start + size]
        spans = {name: {cell[v] for cell in run for v in (name, space.twin(name)) if v in cell} for name in names}
        where = where_of(space, {name: reduce(Span.hull, found) for name, found in spans.items()}, names)
        regions += [] if where in regions else [where]
    return ({},) if {} in regions else tuple(regions)


def _condition(space: Space, name: str, span: Span) -> Condition:
    if not span.has_values:
        return Condition(is_missing=True)
    if span.codes is not None:
        return Condition(
            one_of=tuple(space.categories[name][code] for code in set_bits(span.codes)), or_missing=span.missing
        )
    whole = space.domain[name]
    low, high = -LARGEST if span.low == whole.low else span.low, LARGEST if span.high == whole.high else span.high
    if span.low == span.high:
        return Condition(
            ge=None if low < span.low else low + 0.0,
            le=None if high > span.high else high + 0.0,
            or_missing=span.missing,
        )
    return Condition.between(low, high, or_missing=span.missing)
