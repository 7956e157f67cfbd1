"""Moving rows so that they meet a comparison with sums and products, by Newton's method."""

from fractions import Fraction

import numpy as np

from verishape.spec.formulas import Compare, Operation, Term, double_below

NEWTON_STEPS = 5
DIRECTIONS = {"<": (-1,), "<=": (-1,), ">": (1,), ">=": (1,), "==": (0,), "!=": (-1, 1)}
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def solve(
    compare: Compare, names: list[str], values: np.ndarray, scales: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Values, a column for each name, that are likely to meet the comparison. A scale of 0 keeps its column.

    Most rows move one feature only. The others move all, which converges where several narrow comparisons cross.
    """
    count, difference = len(values), Operation("-", compare.left, compare.right)
    chosen = (rng.random(values.shape) * (scales > 0)).argmax(axis=1)[:, None] == np.arange(len(names))
    together = rng.random((count, 1)) < 0.4
    if compare.op == "==":
        values = np.where(scales > 0, coarsened(values, scales, rng, among=~together), values)
    weights = np.where(chosen | together, scales, 0.0)
    with np.errstate(all="ignore"):
        for _ in range(NEWTON_STEPS):
            value, slope = _value_and_slope(difference, names, values)
            step = _step(slope, weights)
            values = values - value[:, None] * step
        # From the edge of the comparison, go in by anything from a few doubles to the features' whole spread.
        depth = np.where(rng.random(count) < 0.3, 0.0, 10 ** (-12 * rng.random(count) ** 2))
        size = depth * np.abs(slope * weights).sum(axis=1) + np.abs(slope * values).sum(axis=1) * 2.0**-51
        on_edge = (rng.random(count) < 0.1) & (compare.op in ("<=", ">="))
        return values + (rng.choice(DIRECTIONS[compare.op], count) * size * ~on_edge)[:, None] * step


def coarsened(values: np.ndarray, scales: np.ndarray, rng: np.random.Generator, among: np.ndarray) -> np.ndarray:
    """Some rows on a binary grid, where sums and products are exact, so that an equation can hold in doubles."""
    with np.errstate(all="ignore"):
        grid = 2.0 ** (np.floor(np.log2(scales)) - rng.integers(1, 13, (len(values), 1)))
        return np.where(among, np.round(values / grid) * grid, values)


def _step(slope: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The move that raises the difference by 1."""
    scaled = slope * weights
    return np.where(weights > 0, scaled * weights / np.square(scaled).sum(axis=1, keepdims=True), 0.0)


def _value_and_slope(term: Term, names: list[str], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(term, Fraction):
        return np.array([double_below(term)]), np.zeros((1, len(names)))
    if isinstance(term, str):
        return values[:, names.index(term)], np.array([[name == term for name in names]], float)
    (a, da), (b, db) = _value_and_slope(term.left, names, values), _value_and_slope(term.right, names, values)
    match term.op:
        case "+":
            return a + b, da + db
        case "-":
            return a - b, da - db
        case "*":
            return a * b, da * b[:, None] + db * a[:, None]
    return a / b, (da - db * (a / b)[:, None]) / b[:, None]
