"""Choosing test vectors: neighbouring inputs on both sides of every threshold, and inputs that are no numbers.

A pair tells most if the answer changes across it. So each pair is chosen from several candidates, which are made from
one pool of random inputs.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from verishape.exporting.answers import admitted, answers, in_domain
from verishape.exporting.c.decision import sorted_terms
from verishape.exporting.target import Target
from verishape.expressions.predicates import Compare, Predicate, walk
from verishape.geometry import Condition, ValueSet, Where
from verishape.model.parts import Seen
from verishape.numeric.short import number_text

DRAWS, CANDIDATES = 20_000, 256
MAX_VALUES = 4_000_000  # in all vectors together, and in any array of candidates
MAX_BOX_TESTS = 200_000_000  # for judging the candidates
PAIRS_TRIED = 16  # on a formula, an assumption or the decision
FEATURES_WITH_ODD_VALUES = 32


class Vectors(NamedTuple):
    rows: np.ndarray
    purposes: list[str]
    left_out: int  # thresholds with no pair, as none was found or there was no room


class Threshold(NamedTuple):
    """Two neighbouring values of a feature, of which a box holds one."""

    column: int
    values: tuple[float, float]
    box: Where


def choose_vectors(target: Target) -> Vectors:
    model, rng = target.model, np.random.default_rng(0)
    drawn = _drawn(target, rng)
    inside = drawn[admitted(target, drawn)]
    pool = inside if len(inside) else drawn
    groups = [(pool[:8], "a random input")]
    groups += list(_odd_values(target, pool[0]))

    thresholds = _thresholds(target)
    room = MAX_VALUES // (2 * len(model.features))
    kept = thresholds[:: -(-len(thresholds) // room) or 1]
    for threshold, pair in zip(kept, _across(target, kept, pool), strict=True):
        first, second = (number_text(value) for value in threshold.values)
        groups.append((pair, f"threshold of {model.features[threshold.column].name}: {first} and {second}"))

    left_out = len(thresholds) - len(kept)
    for purpose, test, is_threshold in _boundaries(target):
        crossing = _crossing(target, test, pool[:CANDIDATES], rng)
        crossing = _crossing(target, test, drawn, rng) if crossing is None else crossing
        groups += [] if crossing is None else [(crossing, purpose)]
        left_out += is_threshold and crossing is None
    rows = np.concatenate([rows for rows, _ in groups])
    return Vectors(rows, [purpose for rows, purpose in groups for _ in rows], left_out)


def _drawn(target: Target, rng: np.random.Generator) -> np.ndarray:
    """Inputs of the domain: first among the model's own thresholds, and in the last tenth of any size."""
    model = target.model
    count, columns = min(DRAWS, MAX_VALUES // len(model.features)), []
    for name, allowed in target.allowed.items():
        seen = model.training.features.get(name, Seen()) if model.training else Seen()
        ends = [end for end in (seen.min, seen.max, *allowed.ends.ravel()) if end is not None]
        marks = sorted({mark for mark in (*model.breakpoints(name), *ends) if abs(mark) < 1e30}) or [0.0]
        marks = [mark for mark in (marks[0] - 1, *marks, marks[-1] + 1) if allowed.mask(np.array(mark))] or marks
        column = np.interp(rng.uniform(0, len(marks) - 1, count), range(len(marks)), marks)
        wild = count // 10
        column[-wild:] = rng.choice([-1, 1], wild) * 10 ** rng.uniform(-4, 8, wild)
        column = _moved_into(target, name, allowed, column)
        columns.append(np.where(allowed.missing & (rng.random(count) < 0.2 / len(model.features)), np.nan, column))
    return np.column_stack(columns)


def _held_ranges(target: Target, name: str, values: ValueSet) -> list[tuple[float, float]]:
    """The first and the last input in each of the set's ranges."""
    held = ((target.rounded_up(low), target.rounded_down(high)) for low, high in values.ranges)
    return list(ValueSet.of(held, missing=False, integer=target.is_whole(name)).ranges)


def _moved_into(target: Target, name: str, values: ValueSet, column: np.ndarray) -> np.ndarray:
    """The column as inputs of the target's type, with those outside the set moved into it."""
    if not (ranges := _held_ranges(target, name, values)):
        return np.full(len(column), np.nan)
    held = (np.round(column) if target.is_whole(name) else column).astype(target.dtype).astype(float)
    return np.where(values.mask(held), held, np.clip(np.nan_to_num(held), *ranges[0]))


def _beyond(target: Target, name: str, end: float, direction: int) -> float:
    """The next input past an end. Of a whole feature, it is the next whole one."""
    with np.errstate(over="ignore"):
        neighbour = float(np.nextafter(target.dtype(end), target.dtype(direction * np.inf)))
    return direction * float(np.ceil(direction * neighbour)) + 0.0 if target.is_whole(name) else neighbour


def _odd_values(target: Target, row: np.ndarray) -> Iterator[tuple[np.ndarray, str]]:
    tiny = float(np.finfo(target.dtype).smallest_subnormal)
    odd = [np.nan, np.inf, -np.inf, target.largest, -target.largest, tiny, -tiny, -0.0, 0.5]
    for column, name in enumerate(list(target.allowed)[:FEATURES_WITH_ODD_VALUES]):
        rows = np.tile(row, (len(odd), 1))
        rows[:, column] = odd
        yield rows, f"odd value of {name}"


def _boxes(target: Target) -> Iterator[Where]:
    model = target.model
    yield from (box.where for expert in range(len(model.experts)) for box in sorted_terms(model, expert).boxes)
    for derived in model.derived:
        if derived.indicator:
            yield {derived.indicator.feature: derived.indicator}


def _thresholds(target: Target) -> list[Threshold]:
    """Each end of the domain and of the boxes' conditions on features, once."""
    model, found, seen = target.model, dict[object, Threshold](), set[tuple[str, Condition]]()

    def add(name: str, values: ValueSet, box: Where) -> None:
        for low, high in _held_ranges(target, name, values):
            for pair in ((_beyond(target, name, low, -1), low), (high, _beyond(target, name, high, 1))):
                if np.isfinite(pair).all():
                    found.setdefault((name, pair), Threshold(model.column(name), pair, box))

    for name, allowed in target.allowed.items():
        add(name, allowed, {})
    for box in _boxes(target):
        for side in box.items() - seen:
            if side[0] in model.positions:
                add(side[0], target.values(*side), box)
        seen.update(box.items())
    return sorted(found.values(), key=lambda threshold: threshold[:2])


def _across(target: Target, thresholds: list[Threshold], pool: np.ndarray) -> list[np.ndarray]:
    """For each threshold, two rows that differ only there, and otherwise lie in its box."""
    if not thresholds:
        return []
    model, rows = target.model, 2 * len(thresholds)
    affordable = min(MAX_VALUES // (rows * pool.shape[1]), MAX_BOX_TESTS // (rows * (model.size + 1)))
    count = max(1, min(len(pool), CANDIDATES, affordable))
    candidates = np.tile(pool[:count, None], (len(thresholds), 1, 2, 1))
    moved = count - count // 2 if target.assumptions else count
    for threshold, own in zip(thresholds, candidates, strict=True):
        for name in threshold.box.keys() & model.positions.keys():
            if values := target.values(name, threshold.box[name]):
                column = model.column(name)
                own[:, :, column] = _moved_into(target, name, values, own[:, 0, column])[:, None]
        if moved < count:  # moving a row may break an assumption, so the rest are rows that lie close already
            distances = np.abs(pool[:, threshold.column] / 2 - threshold.values[0] / 2)
            own[moved:] = pool[np.argsort(distances, kind="stable")[: count - moved], None]
        own[:, :, threshold.column] = threshold.values
    return list(candidates[:, 0]) if count == 1 else _most_telling(target, candidates)


def _most_telling(target: Target, candidates: np.ndarray) -> list[np.ndarray]:
    """Of each group of pairs of rows, one whose answers differ or, failing that, one that passes the guard."""
    found = answers(target, candidates.reshape(-1, candidates.shape[-1]))
    codes, scores = (part.reshape(candidates.shape[:-1]) for part in (found.codes, found.low))
    differs = (codes[..., 0] != codes[..., 1]) | (scores[..., 0] != scores[..., 1])
    merits = 2 * (codes >= 0).sum(axis=-1) + differs
    return [own[best] for own, best in zip(candidates, merits.argmax(axis=1), strict=True)]


def _boundaries(target: Target) -> Iterator[tuple[str, Callable[[np.ndarray], np.ndarray], bool]]:
    """The tests that are no plain bound on one feature, each with its purpose, and whether it counts as a threshold."""
    model = target.model

    def holding(predicate: Predicate, rows: np.ndarray) -> np.ndarray:
        return model.columns(rows).mask(predicate)

    boxes = _boxes(target) if model.formulas else ()
    on_formulas = dict.fromkeys(side for box in boxes for side in box.items() if side[0] in model.formulas)
    for name, condition in on_formulas:
        for op, bound in condition.bounds():
            test = partial(holding, Compare(op, model.formulas[name], bound))
            yield f"threshold of {name}: {number_text(float(bound))}", test, True
    for line, _, predicate in target.assumptions:
        comparisons = [part for part in walk(predicate) if isinstance(part, Compare)]
        for part in dict.fromkeys([predicate, *comparisons[:PAIRS_TRIED]]):
            yield f"edge of the assumption on line {line}", partial(holding, part), False
    for given in range(len(model.classes) if not model.is_stepwise else 0):
        yield f"edge of class {given}", partial(lambda given, rows: model.decide(rows) == given, given), False


def _crossing(
    target: Target, test: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """Two close inputs of the domain, of which one passes the test. None if all these rows pass, or none does."""
    passing = test(rows)
    if passing.all() or not passing.any():
        return None
    first, second = (rng.choice(rows[side], PAIRS_TRIED) for side in (passing, ~passing))
    for column in range(rows.shape[1]):  # leaves each pair differing in one feature
        for moved, other, stays in ((first, second, True), (second, first, False)):
            trial = moved.copy()
            trial[:, column] = other[:, column]
            np.copyto(moved, trial, where=(test(trial) == stays)[:, None])
    whole = np.array([target.is_whole(name) for name in target.allowed])
    for _ in range(24 if any(term.required for terms in target.model.terms for term in terms) else 80):
        middle = np.where(np.isnan(first + second), first, first / 2 + second / 2)
        middle = np.where(whole, np.floor(middle), middle).astype(target.dtype).astype(float)
        middle = np.where(in_domain(target, middle)[:, None], middle, first)
        passing = test(middle)[:, None]
        first, second = np.where(passing, middle, first), np.where(passing, second, middle)
    return _most_telling(target, np.stack([first, second], axis=1)[None])[0]
