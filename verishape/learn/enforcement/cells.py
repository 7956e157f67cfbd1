"""Regions of a spec as cells: boxes of spans that can be met, joined, cut and tightened."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from itertools import product

from verishape.claims.intervals import truth_over
from verishape.claims.space import Space
from verishape.expressions.predicates import All, AnyOf, Compare, Holds, Not, Predicate
from verishape.geometry import Cell, Condition, Span, Where
from verishape.numeric.doubles import LARGEST

MAX_CELLS = 64


def meet(first: Cell, second: Cell) -> Cell | None:
    common = {name: span.meet(second[name]) for name, span in first.items()}
    return None if any(span.is_empty for span in common.values()) else common


def hull(cells: Iterable[Cell]) -> Cell:
    return reduce(lambda first, second: {name: _span_hull(span, second[name]) for name, span in first.items()}, cells)


def contains(outer: Cell, inner: Cell) -> bool:
    return all(span.meet(outer[name]) == span for name, span in inner.items())


def form_one_cell(first: Cell, second: Cell) -> bool:
    """Whether their hull holds nothing that neither does."""
    differing = [(span, second[name]) for name, span in first.items() if span != second[name]]
    if len(differing) != 1:
        return contains(first, second) or contains(second, first)
    lower, upper = sorted(differing[0], key=lambda span: span.low)
    after = lower.high + 1 if lower.integer else math.nextafter(lower.high, math.inf)
    return lower.codes is not None or not upper.has_values or upper.low <= after


def fewest(cells: Iterable[Cell]) -> list[Cell]:
    """The same inputs, with cells that form one cell joined."""
    kept: list[Cell] = []
    for cell in cells:
        while (other := next((other for other in kept if form_one_cell(cell, other)), None)) is not None:
            kept.remove(other)
            cell = hull([cell, other])
        kept.append(cell)
    return kept


def _span_hull(first: Span, second: Span) -> Span:
    codes = None if first.codes is None else first.codes | (second.codes or 0)
    return Span(
        min(first.low, second.low), max(first.high, second.high), first.missing or second.missing, first.integer, codes
    )


def cells_of(predicate: Predicate, space: Space, within: Cell, *, negated: bool = False) -> list[Cell]:
    """Cells that cover a predicate: exactly, unless it has arithmetic or needs very many."""
    match predicate:
        case Compare():
            return [within]
        case Not(part):
            return cells_of(part, space, within, negated=not negated)
        case Holds(name, condition):
            span = space.span(name, condition)
            parts = _complement(span, within[name]) if negated else [span.meet(within[name])]
            return [within | {name: part} for part in parts if not part.is_empty]
        case All(parts) | AnyOf(parts):
            conjunction = isinstance(predicate, All) != negated
            cells = [within] if conjunction else []
            for part in parts:
                others = cells_of(part, space, within, negated=negated)
                cells = fewest(
                    filter(None, (meet(a, b) for a, b in product(cells, others))) if conjunction else cells + others
                )
                if len(cells) > MAX_CELLS:
                    cells = [hull(cells)]
            return cells


def _complement(span: Span, whole: Span) -> list[Span]:
    if span.codes is not None or not span.has_values:
        return [whole.clipped(-LARGEST, LARGEST, not span.missing, None if span.codes is None else ~span.codes)]
    below = whole.clipped(-LARGEST, math.nextafter(span.low, -math.inf), not span.missing)
    return [below, whole.clipped(math.nextafter(span.high, math.inf), LARGEST, not span.missing)]


def tightened(cell: Cell, predicate: Predicate, space: Space, places: Mapping[str, Sequence[float]]) -> Cell | None:
    """The cell without the ends where the predicate cannot hold, cut off at some of each feature's `places`."""

    def rules_out(name: str, span: Span) -> bool:
        return span.is_empty or truth_over(predicate, space, cell | {name: span}) is False

    def shaved(name: str, cuts: Sequence[float]) -> Span:
        span = cell[name].present() if rules_out(name, cell[name].only(None)) else cell[name]
        first = bisect_left(cuts, True, key=lambda cut: not rules_out(name, span.split(cut)[0]))
        if first:
            span = span.split(cuts[first - 1])[1]
        last = bisect_left(cuts, True, key=lambda cut: rules_out(name, span.split(cut)[1].present()))
        return span.clipped(-LARGEST, cuts[last], True) if last < len(cuts) else span

    for name, cuts in places.items():
        if (span := shaved(name, cuts)).is_empty:
            return None
        cell = cell | {name: span}
    return None if truth_over(predicate, space, cell) is False else cell


def where_of(cell: Cell, space: Space) -> Where:
    """The cell as a box, without the bounds that the domain implies."""
    return {name: _condition(name, span, space) for name, span in cell.items() if span != space.domain[name]}


def _condition(name: str, span: Span, space: Space) -> Condition:
    if not span.has_values:
        return Condition(is_missing=True)
    if span.codes is not None:
        names = tuple(category for code, category in enumerate(space.categories[name]) if span.codes >> code & 1)
        return Condition(one_of=names, or_missing=span.missing)
    low = span.low if span.low > space.domain[name].low else -LARGEST
    high = span.high if span.high < space.domain[name].high else LARGEST
    return Condition.between(low, high, or_missing=span.missing)
