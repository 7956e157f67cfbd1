"""InterpretML's explainable boosting machines. Each term is a table of bins, and becomes one tree."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from verishape.adapters.from_sklearn import runner
from verishape.adapters.native import LOGISTIC, Categories, Hints, Native, two_classes
from verishape.adapters.rounding import DOUBLE, sum_error
from verishape.adapters.thresholds import up_to
from verishape.adapters.trees import Split, Tree, check_leaf_count, leaf_weights
from verishape.geometry import ValueSet
from verishape.numeric.doubles import previous_double

Axis = tuple[int, Callable[[int], ValueSet]]  # a column, and the values that fall in the bins up to a given one
FLAG = {"0", "1"}


def read_ebm(ebm: Any, hints: Hints) -> Native:
    classes = two_classes(ebm)
    names = hints.names(ebm.feature_names_in_, len(ebm.feature_names_in_), stand_in="feature_{:04}")
    # An EBM takes a column of 0 and 1, or of Booleans, for categories. Here it stays a number, as in other models.
    categories: Categories = {
        column: list(levels[0])
        for column, levels in enumerate(ebm.bins_)
        if levels and isinstance(levels[0], dict) and not set(levels[0]) <= FLAG
    }
    trees, leaves = [], []
    for columns, scores in zip(ebm.term_features_, ebm.term_scores_, strict=True):
        bins = [ebm.bins_[column][: len(columns)][-1] for column in columns]
        # The last bin is for values that are not numbers or known categories, and so only a flag can reach it.
        reached = [
            slice(None if isinstance(b, dict) and c not in categories else -1)
            for c, b in zip(columns, bins, strict=True)
        ]
        axes = [(c, _bins_up_to(b, categories.get(c))) for c, b in zip(columns, bins, strict=True)]
        trees.append(_tree(scores[tuple(reached)], axes))
        leaves.append(leaf_weights(trees[-1]))
        check_leaf_count(sum(map(len, leaves)))
    intercept = float(np.ravel(ebm.intercept_)[0])
    return Native(
        names=names,
        classes=classes,
        categories=categories,
        intercept=intercept,
        trees=trees,
        strict=True,
        rounding=sum_error(intercept, leaves, DOUBLE),
        calibration=LOGISTIC if ebm.link_ == "logit" else None,
        run=runner(ebm, ebm.decision_function, categories),
    )


def _bins_up_to(bins: Any, categories: Sequence[str] | None) -> Callable[[int], ValueSet]:
    """Bin 0 holds the missing value. A value that equals a cut belongs to the bin above it."""
    if not isinstance(bins, dict):
        return lambda last: up_to(previous_double(float(bins[last - 1])), missing=True) if last else ValueSet((), True)
    code = {name: float(name) for name in bins} if categories is None else {n: i for i, n in enumerate(categories)}
    return lambda last: ValueSet.of(
        ((code[n], code[n]) for n, i in bins.items() if i <= last), missing=True, integer=bool(categories)
    )


def _tree(scores: np.ndarray, axes: list[Axis]) -> Tree:
    """Halve the table where its scores change until each part is constant, so that equal neighbours share a leaf."""
    tree: Tree = []
    parts = [(scores, (0,) * scores.ndim)]
    for part, corner in parts:  # grows as it is read: node k of the tree is part k
        if part.min() == part.max():
            tree.append(float(part.flat[0]))
            continue
        axis, changes = next((axis, found) for axis in range(part.ndim) if len(found := _changes(part, axis)))
        cut, (column, bins_up_to) = int(changes[len(changes) // 2]) + 1, axes[axis]
        tree.append(Split(column, bins_up_to(corner[axis] + cut - 1), len(parts), len(parts) + 1))
        low, high = np.split(part, [cut], axis)
        parts += [(low, corner), (high, (*corner[:axis], corner[axis] + cut, *corner[axis + 1 :]))]
    return tree


def _changes(part: np.ndarray, axis: int) -> np.ndarray:
    """The slices along an axis that differ from the next."""
    slices = np.moveaxis(part, axis, 0).reshape(part.shape[axis], -1)
    return np.flatnonzero((slices[1:] != slices[:-1]).any(axis=1))
