"""Numbers that people can read: the shortest thresholds and the coarsest weights that keep the fit."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as with_fields
from scipy.optimize import Bounds, LinearConstraint, milp

from verishape.geometry import Where
from verishape.learn.shapes.composition import Composition, Constraints, Infeasible, Problem
from verishape.learn.shapes.losses import Loss, margins
from verishape.learn.training_set import TrainingSet
from verishape.numeric.short import places_for, roundest

# By how much a rounding may raise the loss: a share of it, and an amount in which one row's loss is about 1.
SHARE_OF_LOSS, AMOUNT_OF_LOSS = 5e-4, 0.02
SHARE_OF_SPREAD = 0.03  # of the scores, by which rounding the weights may move them
COARSEST_BITS, FINEST_BITS = 4, 20


def shortened(
    current: Composition, problem: Problem, loss: Loss, data: TrainingSet, rows: np.ndarray, fixed: Collection[str]
) -> Composition:
    """Give each threshold of a draft's shapes its fewest digits. The features in `fixed` keep theirs."""
    boxes, columns, scores = list(current.shapes), current.columns.copy(), current.scores()
    allowance = _allowance(problem.costs @ loss(scores, problem.labels))
    for k, weight in enumerate(current.signed_weights[..., None]):
        if not isinstance(boxes[k], dict):
            continue
        rest = scores - weight * columns[k]
        without, within = (_loss_and_error(loss, each, problem.labels) for each in (rest, rest + weight))
        harms = problem.costs * (within - without)
        for name in [name for name in boxes[k] if name not in fixed]:
            for end in ("gt", "le"):
                boxes[k] = _shorter(boxes[k], name, end, data, rows, harms, allowance)
        columns[k] = data.blank.inside(boxes[k], rows)
        scores = rest + weight * columns[k]
    return replace(current, shapes=tuple(boxes), columns=columns)


def _loss_and_error(loss: Loss, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.array([loss(scores, labels), margins(scores, labels) < 0])


def _shorter(
    box: Where, name: str, end: str, data: TrainingSet, rows: np.ndarray, harms: np.ndarray, allowance: float
) -> Where:
    """`harms` has, for each row, how much loss and how many errors the box adds by holding it."""
    if (threshold := getattr(box[name], end)) is None:
        return box
    column = rows[:, data.positions[name]]
    reached = data.blank.inside(box | {name: with_fields(box[name], **{end: None})}, rows) & ~np.isnan(column)
    values, harms = column[reached], harms[:, reached]
    below, above = values[values <= threshold], values[values > threshold]
    if not (len(below) and len(above)):
        return box
    low, high = float(below.max()), float(above.min())
    best = roundest(low, high, below_high=True)
    for option in _roundings(best, float(values.max()) - float(values.min())):
        moved = (values <= option).astype(float) - (values <= threshold)
        more_loss, more_errors = harms @ moved * (1 if end == "le" else -1)
        if more_loss <= allowance and more_errors <= 1e-9 and values.min() <= option < values.max():
            best = option
            break
    return box | {name: with_fields(box[name], **{end: best})}


def _roundings(value: float, span: float) -> Iterator[float]:
    """Numbers near this one with fewer digits, the shortest first."""
    first = 1 + places_for(min(span, 1e300))
    for digits in range(first, first + 17):
        if (rounded := round(value, digits)) == value:
            return
        yield rounded


def _allowance(total_loss: Any) -> Any:
    return SHARE_OF_LOSS * total_loss + AMOUNT_OF_LOSS


def on_a_grid(current: Composition, problem: Problem, loss: Loss, limits: Constraints) -> Composition:
    """Weights that are multiples of a power of two, with the intercept, or each class's, a fraction of a step off.

    Sums of boxes are then exact in floating point, in any order, and no input lies on a tie.
    """
    merged, problem, _ = current.merged(problem)
    before, costs = merged.scores(), problem.costs
    totals = _loss_and_error(loss, before, problem.labels) @ costs
    top = math.ceil(math.log2(max(np.abs(current.weights).max(), 1e-3)))
    best = None
    for bits in range(COARSEST_BITS, FINEST_BITS + 1):
        if (weights := _nearest_within(current.weights, 2.0 ** (top - bits), limits)) is None:
            continue
        best, after = weights, replace(merged, weights=weights).scores()
        moved_little = np.sum((after - before) ** 2 @ costs) <= SHARE_OF_SPREAD**2 * np.sum(before**2 @ costs)
        if moved_little and np.all(_loss_and_error(loss, after, problem.labels) @ costs <= totals + _allowance(totals)):
            break
    if best is None:
        raise Infeasible
    if best.ndim > 1:  # only the differences between classes count, and a table with many zeros is easier to read
        middles = np.sort(best[1:], axis=1)[:, [best.shape[1] // 2]]
        sparse = np.vstack([best[:1], best[1:] - middles])
        best = sparse if np.all(limits.normals @ sparse.ravel() >= limits.bounds) else best
    return replace(current, weights=best)


def _nearest_within(weights: np.ndarray, step: float, limits: Constraints) -> np.ndarray | None:
    offsets, classes = np.zeros_like(weights), weights[0].size
    offsets[0] = np.arange(classes) / 2 ** math.ceil(math.log2(classes)) if classes > 1 else 0.5
    shift = offsets.ravel()
    wanted, bounds = weights.ravel() / step - shift, limits.bounds / step - limits.normals @ shift
    steps = np.round(wanted)
    if np.any(limits.normals @ steps < bounds):
        # Each weight may go down or up to the grid, and no further: a small integer programme.
        down = np.floor(wanted)
        within = LinearConstraint(limits.normals, bounds - limits.normals @ down)
        choice = milp(1 - 2 * (wanted - down), constraints=within, integrality=1, bounds=Bounds(0, 1))
        if not choice.success:
            return None
        steps = down + np.round(choice.x)
    return (steps + shift).reshape(weights.shape) * step
