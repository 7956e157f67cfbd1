"""Moving rows so that they meet a comparison with sums and products, by Newton's method."""

from fractions import Fraction

import numpy as np

from verishape.expressions.formulas import ARITHMETIC, Absolute, Formula, Operation
from verishape.expressions.predicates import Compare
from verishape.numeric.doubles import double_below

NEWTON_STEPS = 5
DIRECTIONS = {"<": (-1,), "<=": (-1,), ">": (1,), ">=": (1,), "==": (0,), "!=": (-1, 1)}
OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def solve(
    compare: Compare, names: list[str], values: np.ndarray, scales: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Values, a column for each name, that are likely to meet the comparison. A scale of 0 keeps its column.

    Most rows move one feature only, and the others move all.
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


def solve_together(
    compares: list[Compare],
    active: np.ndarray,
    names: list[str],
    values: np.ndarray,
    scales: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Values just inside each row's active comparisons at once, for where mending one breaks another."""
    differences = [Operation("-", compare.left, compare.right) for compare in compares]
    directions = np.column_stack([rng.choice(DIRECTIONS[compare.op], len(values)) for compare in compares])
    depths = directions * 10 ** rng.uniform(-15, -3, (len(values), 1))
    for _ in range(NEWTON_STEPS):
        found = [_value_and_slope(difference, names, values) for difference in differences]
        value, slope = (np.stack(parts, axis=1) for parts in zip(*found, strict=True))
        norms = np.linalg.norm(slope * scales, axis=2)
        usable = active & np.isfinite(value / norms) & np.isfinite(norms)
        slope = np.where(usable[:, :, None], slope * scales / norms[:, :, None], 0.0)
        misses = np.where(usable, value / norms - depths, 0.0)
        values = values - np.einsum("rnc,rc->rn", np.linalg.pinv(slope, rcond=1e-10), misses) * scales
    return values


def coarsened(values: np.ndarray, scales: np.ndarray, rng: np.random.Generator, among: np.ndarray) -> np.ndarray:
    """Some rows on a binary grid, where sums and products are exact, so that an equation can hold in doubles."""
    with np.errstate(all="ignore"):
        grid = 2.0 ** (np.floor(np.log2(scales)) - rng.integers(1, 13, (len(values), 1)))
        return np.where(among, np.round(values / grid) * grid, values)


def _step(slope: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The move that raises the difference by 1."""
    scaled = slope * weights
    return np.where(weights > 0, scaled * weights / np.square(scaled).sum(axis=1, keepdims=True), 0.0)


def _value_and_slope(difference: Formula, names: list[str], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a function with the same sign as the difference and no poles, on which Newton's method would diverge."""
    above, below = _quotient(difference, names, values)
    signed = above * np.where(below[:, :1] < 0, -1.0, 1.0)
    return signed[:, 0], signed[:, 1:]


def _quotient(term: Formula, names: list[str], values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A numerator and a denominator. Each holds, for every row, its value and then its slope along each name."""
    one = np.tile(np.eye(1, len(names) + 1), (len(values), 1))
    if isinstance(term, Fraction):
        return one * double_below(term), one
    if isinstance(term, str):
        return one * values[:, [names.index(term)]] + [False, *(name == term for name in names)], one
    assert not isinstance(term, Absolute) and term.op in "+-*/"
    (a, b), (c, d) = _quotient(term.left, names, values), _quotient(term.right, names, values)
    if term.op == "*":
        return _product(a, c), _product(b, d)
    if term.op == "/":
        return _product(a, d), _product(b, c)
    return ARITHMETIC[term.op](_product(a, d), _product(c, b)), _product(b, d)


def _product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.column_stack([a[:, 0] * b[:, 0], a[:, 1:] * b[:, :1] + b[:, 1:] * a[:, :1]])
