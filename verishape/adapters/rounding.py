"""How far a library's floating-point sum of leaves can lie from the exact sum."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from verishape.adapters.trees import Tree
from verishape.errors import InputError
from verishape.numeric.doubles import EPSILON, next_double

SINGLE, DOUBLE = 24, 53  # the binary digits of a float32 and of a double
HEADROOM = 1 + 2.0**-20  # covers the rounding of these bounds themselves


def grid_step(numbers: Iterable[float]) -> float:
    """The largest power of two, up to 1, of which all these numbers are multiples."""
    return 1 / max((number.as_integer_ratio()[1] for number in numbers), default=1)


def half_ulp(size: float, digits: int) -> float:
    """The most that rounding can change a result of at most this size."""
    smallest = -150 if digits == SINGLE else -1074
    return math.ldexp(1, max(math.frexp(size * HEADROOM)[1] - 1 - digits, smallest))


def sum_error(
    intercept: float, trees: Sequence[Tree], digits: int, *, term_error: float = 0.0, dead_zone: float = 0.0
) -> float:
    """A bound for adding one leaf of each tree in turn, with the intercept first or last. 0 if that is exact.

    `term_error` bounds the total error in the terms. A positive sum within `dead_zone` of 0 may count as 0.
    """
    leaves = [tree.leaf_weights.tolist() for tree in trees]
    numbers = [intercept, *(weight for weights in leaves for weight in weights)]
    if not sum(map(abs, numbers)) < (1e38 if digits == SINGLE else 1e300):
        raise InputError("the model's leaves are not finite, or so large that their sum may overflow.")
    low, high = min(intercept, 0.0), max(intercept, 0.0)
    error, largest = term_error, abs(intercept)
    for weights in leaves:
        low, high = low + min(weights), high + max(weights)
        largest = max(largest, -low, high, *map(abs, weights))
        error += half_ulp(max(-low, high) + error, digits)
    step = grid_step(numbers)
    if not term_error and step > dead_zone and largest < math.ldexp(step, digits - 1):
        return 0.0
    return (error + half_ulp(max(-low, high) + error, digits) + dead_zone) * HEADROOM


def any_order_error(intercept: float, trees: Sequence[Tree]) -> float:
    """A bound for adding one leaf of each tree as doubles in any order, with the sum scaled before or after."""
    size = abs(intercept) + sum(float(np.abs(tree.leaf_weights).max()) for tree in trees)
    return (len(trees) + 4) * EPSILON * size


def scaled(trees: Sequence[Tree], factor: float) -> tuple[list[Tree], float]:
    """The trees with their weights times a factor, and a bound on the error of one product from each.

    A library may add a product without rounding it first, so leaves that differ must get weights that differ.
    """
    if factor < 0:
        return scaled([replace(tree, weights=-tree.weights) for tree in trees], -factor)
    if math.frexp(factor)[0] in (0, 0.5):
        return [replace(tree, weights=factor * tree.weights) for tree in trees], 0.0
    results, error = [], 0.0
    for tree in trees:
        distinct, places = np.unique(tree.weights, return_inverse=True)
        products = factor * distinct
        weights = np.array(list(accumulate(products.tolist(), lambda last, new: max(new, next_double(last)))))
        results.append(replace(tree, weights=weights[places]))
        error += float((weights - products).max()) + half_ulp(np.abs(products).max(), DOUBLE)
    return results, error
