"""From an answer to what a user is shown: round numbers, the region that fails, and the cause."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from verishape.claims.quantities import TooLarge
from verishape.claims.queries import Query
from verishape.claims.translator import Translator
from verishape.errors import InternalError
from verishape.geometry import Cell, Point, Span, Where
from verishape.model import NO_LABEL, Label, Model, Rows, decode_point
from verishape.model.explain import Explanation, explain_rows
from verishape.model.wording import expert_name, printable
from verishape.numeric.short import roundest
from verishape.prove.effort import Effort
from verishape.prove.outcomes import Found
from verishape.prove.regions import grown, shortened, where_of
from verishape.prove.windows import Windows
from verishape.result import Counterexample
from verishape.result.outputs import recorded, with_outputs
from verishape.result.verdicts import NearRow, Origin
from verishape.spec import BoundSpec
from verishape.spec.demands import Classes, Limited
from verishape.spec.kinds import Claim, CountClaim, InputClaim, UniversalClaim
from verishape.spec.readable import readable_box
from verishape.spec.replay import refutes

CAUSES_SHOWN, NEAREST_ROWS = 4, 3
MANY_BOXES, NEARBY = 30_000, 0.02  # with more, a pair's failing region stays within this share of each window


def present(bound: BoundSpec, claim: InputClaim, found: Found, effort: Effort, data: Rows | None) -> Counterexample:
    """`found` answers a query for certain violations."""
    query = found.query
    region = grown(found, effort)
    points = query.points(round_point(found, region, effort.windows) if region else found.cell)
    return replayed(bound, claim, points, data, regions=_boxes(query, region, points))


def regions_around(
    translator: Translator, claim: UniversalClaim, points: Sequence[Point], effort: Effort
) -> tuple[Where, ...]:
    """The failing region of a given counterexample, if one can be shown."""
    if claim.SYMMETRIC:  # its queries take a pair in one of its two orders
        return _around(translator, claim, points, effort) or _around(translator, claim, points[::-1], effort)[::-1]
    return _around(translator, claim, points, effort)


def _around(
    translator: Translator, claim: UniversalClaim, points: Sequence[Point], effort: Effort
) -> tuple[Where, ...]:
    space = translator.space
    cell = space.cell_of({**points[0], **{space.twin(name): points[-1][name] for name in claim.varied}})
    is_large = bool(claim.varied) and translator.model.size > MANY_BOXES
    with suppress(TooLarge):
        within = {name: _nearby(name, span, effort.windows) for name, span in cell.items()} if is_large else None
        for query in translator.violations(claim, certain=True, within=within):
            if query.answered_by(cell):
                return _boxes(query, grown(Found(query, cell), effort), points)
    return ()


def _nearby(name: str, span: Span, windows: Windows) -> Span:
    if not span.has_values or span.codes is not None:
        return span
    low, high = windows.window(name)
    return windows.space.whole(name).clipped(span.low - NEARBY * (high - low), span.high + NEARBY * (high - low), False)


def _boxes(query: Query, region: Cell | None, points: Sequence[Point]) -> tuple[Where, ...]:
    if not region:
        return ()
    boxes = tuple(where_of(query.space, region, names) for names in query.inputs)
    shorter = tuple(map(shortened, boxes, points))
    return shorter if query.answered_in(shorter) else boxes  # a kernel's bounds need not tighten with the cell


def round_point(found: Found, region: Cell, windows: Windows) -> Cell:
    """An answer with round numbers, from a box of answers around the one that was found."""
    query, point = found.query, found.cell
    rounder = {name: _round_value(name, span, windows) for name, span in region.items()}
    if query.answered_by(rounder):
        return rounder
    for name, value in rounder.items():  # `assume` ties some of them together
        point = point | {name: value} if query.answered_by(point | {name: value}) else point
    return point


def _round_value(name: str, span: Span, windows: Windows) -> Span:
    """From the inner half of the span, unless one nearer to an end is much shorter."""
    if not span.has_values or span.codes is not None:
        return windows.middle(name, span)
    low, high = windows.focus(name, span)
    inner = roundest(low * 0.75 + high * 0.25, low * 0.25 + high * 0.75)
    values = [value for value in (inner, roundest(low, high)) if not span.only(value).is_empty]
    return span.only(min(values, key=lambda value: max(len(repr(value)), 6))) if values else windows.middle(name, span)


def replayed(
    bound: BoundSpec, claim: Claim, points: Sequence[Point], data: Rows | None, **more: object
) -> Counterexample:
    if isinstance(claim, CountClaim) or not refutes(bound, claim, points):
        raise InternalError(f"a counterexample to {claim.id} does not replay: {list(points)}")
    model = bound.model
    rows = model.encode(list(points))
    explanations = list(explain_rows(model, rows, partial(readable_box, bound)))
    example = Counterexample(
        points=tuple(points),
        predictions=tuple(recorded(entry.prediction) for entry in explanations),
        scores=tuple(entry.score if math.isfinite(entry.score) else None for entry in explanations),
        causes=tuple(_causes(model, claim, explanations)),
        nearest_rows=_nearest_rows(model, rows[0], data) if data and not claim.NEEDS_DATA else (),
        **more,  # type: ignore[arg-type]
    )
    return with_outputs(model, example)


def origin_of(model: Model, data: Rows, index: int, points: Sequence[Point], place: int = 0) -> Origin:
    """How the input at this place was made from the row with this index."""
    row = decode_point(model.features, data.values[index])
    changed = {name: value for name, value in row.items() if points[place][name] != value}
    return Origin(row=data.number(index), place=place, changed=changed, label=_label(model, data, index))


def _label(model: Model, data: Rows, index: int) -> Label | None:
    return None if data.labels is None or data.labels[index] == NO_LABEL else model.classes[data.labels[index]]


def _causes(model: Model, claim: InputClaim, explanations: list[Explanation]) -> list[str]:
    first, last = explanations[0], explanations[-1]
    if len(explanations) == 1 or isinstance(claim.demand, Classes):
        first = last
        if isinstance(demand := claim.demand, Limited):
            value = demand.output.values(np.full(len(model.experts_by_class), first.score))
            upwards = demand.high is not None and float(value) > demand.high
        else:
            upwards = bool(model.experts_by_class[model.class_index(first.prediction)])
        terms = [term for term in first.terms(limit=len(first.shapes)) if (term[0] > 0) == upwards and term[0]]
        lead = [first.reason] if first.reason else []
    elif first.expert != last.expert or first.expert is None:
        return [f"{which} input: {entry.reason}" for which, entry in (("first", first), ("second", last))]
    else:
        before, after = ({shape.index: shape for shape in entry.shapes} for entry in explanations)
        terms = [
            (-s.weight, f"leaves shape {index + 1}: {s.text}") for index, s in before.items() if index not in after
        ]
        terms += [
            (s.weight, f"enters shape {index + 1}: {s.text}") for index, s in after.items() if index not in before
        ]
        was, now = dict(first.linear), dict(last.linear)
        moved = {name: now.get(name, 0) - was.get(name, 0) for name in was | now}
        terms += [(change, printable(f"linear in {name}")) for name, change in moved.items() if change]
        if first.kernel_sum != last.kernel_sum:
            terms.append(
                ((last.kernel_sum or 0) - (first.kernel_sum or 0), f"kernels on {', '.join(first.kernel_features)}")
            )
        lead = [f"{expert_name(model, first.expert)} changes"] if len(model.experts) > 1 else []
    terms.sort(key=lambda term: -abs(term[0]))
    more = [f"and {len(terms) - CAUSES_SHOWN:,} lighter terms"] if len(terms) > CAUSES_SHOWN + 1 else []
    return [*lead, *(f"{text} ({weight:+.4g})" for weight, text in terms[: CAUSES_SHOWN + 1 - len(more)]), *more]


def _nearest_rows(model: Model, point: np.ndarray, data: Rows) -> tuple[NearRow, ...]:
    squares = np.zeros(len(data))
    for feature, value, column in zip(model.features, point, data.values.T, strict=True):
        absent = np.isnan(column)
        if math.isnan(value) or absent.all():
            squares += absent != math.isnan(value)
        elif feature.categories is not None:
            squares += column != value
        else:
            with np.errstate(all="ignore"):
                squares += np.where(
                    absent, 1, np.nan_to_num((column - value) / (np.nanstd(column) or 1)).clip(-1e100, 1e100) ** 2
                )
    nearest = np.argsort(squares, kind="stable")[:NEAREST_ROWS]
    return tuple(
        NearRow(
            row=data.number(index),
            distance=float(f"{math.sqrt(squares[index]):.4g}"),
            point=decode_point(model.features, data.values[index]),
            prediction=recorded(prediction),
            label=_label(model, data, index),
        )
        for index, prediction in zip(
            nearest.tolist(), (entry.prediction for entry in explain_rows(model, data.values[nearest])), strict=True
        )
    )
