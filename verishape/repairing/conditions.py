"""Cutting one box by another. Bounds stay as they were written, so this is exact for formulas too."""

from collections.abc import Iterator, Mapping, Sequence

from verishape.geometry import Condition, Where

Categories = Mapping[str, tuple[str, ...]]
ANY_VALUE = Condition(or_missing=True)


def cut(box: Where, region: Where, categories: Categories) -> tuple[Where | None, list[Where]]:
    """The part of a box that is in a region, if there is one, and the rest as boxes that exclude each other."""
    inside, outside = box, list[Where]()
    for name, condition in region.items():
        own = inside.get(name, ANY_VALUE)
        if (shared := _both(own, condition)) is None:
            return None, [box]
        others = (_both(own, other) for other in _complement(condition, categories.get(name)))
        if parts := [inside | {name: other} for other in others if other is not None]:
            inside, outside = inside | {name: shared}, outside + parts
    return inside, outside


def cut_by_all(box: Where, regions: Sequence[Where], categories: Categories) -> tuple[list[Where], list[Where]]:
    """The parts of a box that are in some region, and those that are in none."""
    inside, outside = [], [box]
    for region in regions:
        halves = [cut(part, region, categories) for part in outside]
        inside += [part for part, _ in halves if part is not None]
        outside = [part for _, rest in halves for part in rest]
    return inside, outside


def disjoint(boxes: Sequence[Where], categories: Categories) -> list[Where]:
    """The same inputs, each in one box only."""
    return [part for place, box in enumerate(boxes) for part in cut_by_all(box, boxes[:place], categories)[1]]


def _both(first: Condition, second: Condition) -> Condition | None:
    missing = first.holds(None) and second.holds(None)
    if first.one_of is not None or second.one_of is not None:
        names = tuple(n for n in first.one_of or second.one_of or () if first.holds(n) and second.holds(n))
        both, has_values = Condition(one_of=names, or_missing=missing), bool(names)
    else:
        lower = max(first, second, key=lambda own: (own.closed_range()[0], own.ge is not None))
        upper = min(first, second, key=lambda own: (own.closed_range()[1], own.le is None))
        both = Condition(gt=lower.gt, ge=lower.ge, lt=upper.lt, le=upper.le, or_missing=missing)
        has_values = lower.closed_range()[0] <= upper.closed_range()[1]
    return both if has_values else Condition(is_missing=True) if missing else None


def _complement(condition: Condition, categories: tuple[str, ...] | None) -> Iterator[Condition]:
    missing = not condition.holds(None)
    if condition.is_missing:
        yield Condition()
    elif categories is not None:
        yield Condition(one_of=tuple(name for name in categories if not condition.holds(name)), or_missing=missing)
    else:
        if condition.gt is not None or condition.ge is not None:
            yield Condition(le=condition.gt, lt=condition.ge, or_missing=missing)
            missing = False
        if condition.lt is not None or condition.le is not None:
            yield Condition(ge=condition.lt, gt=condition.le, or_missing=missing)
        elif missing:
            yield Condition(is_missing=True)
