"""Numbers that people can read: the shortest thresholds and the coarsest weights that keep the fit."""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields
from scipy.optimize import Bounds, LinearConstraint, milp

from verishape.geometry import Where
from verishape.learn.shapes.atoms import Bump
from verishape.learn.shapes.composition import Composition, Constraints, Infeasible, Task
from verishape.model import Model
from verishape.numeric.short import places_for, roundest

# By how much a rounding may raise the loss: a share of it, and an amount in which one row's loss is about 1.
SHARE_OF_LOSS, AMOUNT_OF_LOSS = 5e-4, 0.02
SHARE_OF_SPREAD = 0.03  # of the scores, by which rounding the weights may move them
COARSEST_BITS, FINEST_BITS = 4, 20

Loss = Callable[[np.ndarray], np.ndarray]


def shortened(
    current: Composition, task: Task, loss: Loss, blank: Model, rows: np.ndarray, fixed: Collection[str]
) -> Composition:
    """Give each threshold of a composition of atoms its fewest digits. The features in `fixed` keep theirs."""
    boxes, columns, scores = list(current.shapes), current.columns.copy(), current.scores()
    allowance = _allowance(task.costs @ loss(task.labels * scores))
    for k, weight in enumerate(current.signed_weights):
        if isinstance(boxes[k], Bump):
            continue
        rest = scores - weight * columns[k]
        without, within = task.labels * rest, task.labels * (rest + weight)
        harms = task.costs * np.array([loss(within) - loss(without), (within < 0).astype(float) - (without < 0)])
        for name in [name for name in boxes[k] if name not in fixed]:
            for end in ("gt", "le"):
                boxes[k] = _shorter(boxes[k], name, end, blank, rows, harms, allowance)
        columns[k] = blank.inside(boxes[k], rows)
        scores = rest + weight * columns[k]
    return replace(current, shapes=tuple(boxes), columns=columns)


def _shorter(
    box: Where, name: str, end: str, blank: Model, rows: np.ndarray, harms: np.ndarray, allowance: float
) -> Where:
    """`harms` has, for each row, how much loss and how many errors the box adds by holding it."""
    if (threshold := getattr(box[name], end)) is None:
        return box
    column = rows[:, blank.column(name)]
    reached = blank.inside(box | {name: with_fields(box[name], **{end: None})}, rows) & ~np.isnan(column)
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


def _allowance(total_loss: float) -> float:
    return SHARE_OF_LOSS * total_loss + AMOUNT_OF_LOSS


def on_a_grid(current: Composition, task: Task, loss: Loss, limits: Constraints) -> Composition:
    """Weights that are multiples of a power of two, with the intercept half a step off.

    Sums of boxes are then exact in floating point, in any order, and no input has a score of 0.
    """
    design, costs, _ = current.design(task.labels, task.costs)
    before = current.weights @ design
    total, errors = costs @ loss(before), costs @ (before < 0)
    leeway = SHARE_OF_SPREAD**2 * (costs @ before**2)
    top = math.ceil(math.log2(max(np.abs(current.weights).max(), 1e-3)))
    best = None
    for bits in range(COARSEST_BITS, FINEST_BITS + 1):
        if (weights := _nearest_within(current.weights, 2.0 ** (top - bits), limits)) is None:
            continue
        best, margins = weights, weights @ design
        fits = costs @ loss(margins) <= total + _allowance(total) and costs @ (margins - before) ** 2 <= leeway
        if fits and costs @ (margins < 0) <= errors + _allowance(errors):
            break
    if best is None:
        raise Infeasible
    return replace(current, weights=best)


def _nearest_within(weights: np.ndarray, step: float, limits: Constraints) -> np.ndarray | None:
    shift = np.append(0.5, np.zeros(len(weights) - 1))
    wanted, bounds = weights / step - shift, limits.bounds / step - limits.normals @ shift
    steps = np.round(wanted)
    if np.any(limits.normals @ steps < bounds):
        # Each weight may go down or up to the grid, and no further: a small integer programme.
        down = np.floor(wanted)
        within = LinearConstraint(limits.normals, bounds - limits.normals @ down)
        choice = milp(1 - 2 * (wanted - down), constraints=within, integrality=1, bounds=Bounds(0, 1))
        if not choice.success:
            return None
        steps = down + np.round(choice.x)
    return (steps + shift) * step
