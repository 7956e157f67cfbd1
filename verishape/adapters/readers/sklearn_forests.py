"""scikit-learn's decision trees and forests.

A classifier's score counts votes, which unlike their mean can be exact: of two classes it is the second's lead, and of
more it is each one's total.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from verishape.adapters.columns import plain_columns
from verishape.adapters.hints import Hints
from verishape.adapters.native import Header, Levels, Native, Score, classes_of, warned
from verishape.adapters.rounding import DOUBLE, any_order_error, grid_step, half_ulp, scaled
from verishape.adapters.thresholds import float32_cuts, up_to
from verishape.adapters.trees import LEAF, Split, Splits, Tree, check_leaf_count
from verishape.model import Calibration

MAX_LEVELS = 2**20
MAX_CURVE_POINTS = 2_000
SHARE_ROUNDING = 2.0**-50


def read_forest(forest: Any, hints: Hints) -> Native:
    classes, header = classes_of(forest), Header.of(forest)
    members = [member.tree_ for member in getattr(forest, "estimators_", [forest])]
    check_leaf_count(sum(member.n_leaves for member in members) * (len(classes) if len(classes) > 2 else 1))
    trees = trees_of(members)
    native = Native(
        header=header,
        columns=plain_columns(header.count),
        classes=classes,
        scores=[Score(0.0, trees)],
        score=forest.predict,
        predict=forest.predict,
    )
    if classes:
        native = _voting(native, forest, members, trees)
    elif len(trees) > 1:
        trees, nudges = scaled(trees, 1 / len(trees))
        native = replace(native, scores=[Score(0.0, trees)], rounding=any_order_error(0.0, trees) + nudges)
    return replace(native, assumptions=_threads(forest) if native.rounding else [])


def trees_of(members: list[Any]) -> list[Tree]:
    """scikit-learn's trees, with their first output for the weights."""
    is_branch = np.concatenate([member.children_left >= 0 for member in members])
    columns, thresholds, missing = (
        np.concatenate([getattr(member, name) for member in members])[is_branch]
        for name in ("feature", "threshold", "missing_go_to_left")
    )
    # Sorting rows is slow, so each split's three fields are first packed into one integer.
    ranks = np.unique(thresholds, return_inverse=True)[1]
    _, firsts, numbers = np.unique((columns * len(ranks) + ranks) * 2 + missing, return_index=True, return_inverse=True)
    cuts = float32_cuts(thresholds[firsts], closed=True)
    fields = zip(columns[firsts].tolist(), cuts, missing[firsts].astype(bool).tolist(), strict=True)
    splits = Splits(Split(column, up_to(cut, missing=goes_left)) for column, cut, goes_left in fields)
    split = np.full(len(is_branch), LEAF)
    split[is_branch] = numbers
    by_member = np.split(split, np.cumsum([member.node_count for member in members])[:-1])
    return [
        Tree(splits, own, member.children_left, member.children_right, member.value[:, 0, 0])
        for own, member in zip(by_member, members, strict=True)
    ]


def _voting(native: Native, forest: Any, members: list[Any], trees: list[Tree]) -> Native:
    shares = [member.value[:, 0] for member in members]  # by node and class
    at_leaves = [own[member.children_left < 0] for own, member in zip(shares, members, strict=True)]
    count, step = len(trees), grid_step(np.unique(np.concatenate(at_leaves)).tolist())
    on_grid = count < math.ldexp(step, DOUBLE - 8)  # with digits to spare for dividing by the count
    # Each class has its own sum, of at most `count`, made in whatever order the threads finish.
    error = 0.0 if on_grid or count == 1 else (2 * count + 16) * half_ulp(count, DOUBLE)

    def votes(rows: Any) -> np.ndarray:
        totals = forest.predict_proba(rows) * count
        totals = np.round(totals / step) * step if on_grid else totals
        return totals if len(native.classes) > 2 else totals[:, 1] - totals[:, 0]

    native = replace(native, score=votes, predict_proba=forest.predict_proba)
    if len(native.classes) > 2:
        scores = [
            Score(0.0, [replace(tree, weights=own[:, index]) for tree, own in zip(trees, shares, strict=True)])
            for index in range(len(native.classes))
        ]
        return replace(native, scores=scores, rounding=error, calibration=_shares_between(0, count, SHARE_ROUNDING))
    leads = [lead for parts in zip(trees, shares, at_leaves, strict=True) for lead in _leads(*parts, alone=count == 1)]
    levels = _levels(at_leaves, step) if count == 1 or (on_grid and count / step <= MAX_LEVELS) else None
    return replace(
        native,
        scores=[Score(0.0 - error, leads)],  # so that a tie of inexact shares, such as thirds, goes to the first class
        rounding=2 * error,
        levels=levels,
        calibration=_shares_between(-count, count, 0.0) if on_grid else _inexact_calibration(count, error, levels),
    )


def _leads(tree: Tree, shares: np.ndarray, at_leaves: np.ndarray, *, alone: bool) -> list[Tree]:
    """The tree with the second class's lead at each leaf, if that says all about the two shares.

    Rounding can nudge them apart. Then they become a tree each, as the native score may fall only where a weight does.
    """
    first, second = at_leaves[np.argsort(at_leaves[:, 1] - at_leaves[:, 0])].T
    lead, first, second = np.diff(second - first), np.diff(first), np.diff(second)
    if alone or np.where(lead == 0, (first == 0) & (second == 0), (first <= 0) & (second >= 0)).all():
        return [replace(tree, weights=shares[:, 1] - shares[:, 0])]
    return [replace(tree, weights=shares[:, 1]), replace(tree, weights=-shares[:, 0])]


def _levels(at_leaves: list[np.ndarray], step: float) -> Levels:
    count = len(at_leaves)
    if count == 1:
        first, second = np.unique(at_leaves[0], axis=0).T
        return Levels(second - first, first, second)
    votes = np.arange(count / step + 1) * step
    return Levels(2 * votes - count, (count - votes) / count, votes / count)


def _shares_between(none: int, all_: int, rounding: float) -> Calibration:
    return Calibration(1.0, 0.0, ((float(none), 0.0), (float(all_), 1.0)), rounding)


def _inexact_calibration(count: int, error: float, levels: Levels | None) -> Calibration:
    """A single tree's curve goes through its own leaves, so that a leaf of 1 row in 5 meets a cut-off of 0.2."""
    if levels and 1 < len(levels.scores) <= MAX_CURVE_POINTS:
        points = sorted(zip(levels.scores.tolist(), levels.second.tolist(), strict=True))
        rises = np.diff(points, axis=0)
        if (rises[:, 0] > 0).all() and (rises[:, 1] >= 0).all():
            return Calibration(1.0, 0.0, tuple(points))
    return _shares_between(-count, count, SHARE_ROUNDING + error / count)


def _threads(forest: Any) -> list[str]:
    if getattr(forest, "n_jobs", None) in (None, 1):
        return []
    message = (
        f"with n_jobs={forest.n_jobs}, this forest adds its trees in any order, so at a tie it may decide "
        "differently from call to call. For proofs about pairs of inputs to hold across calls, set n_jobs=1."
    )
    return [warned(message)]
