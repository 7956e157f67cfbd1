"""scikit-learn's decision trees, forests and gradient boosters."""

import copy
import math
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from verishape.adapters.columns import Lookup, is_nan, plain_columns
from verishape.adapters.hints import Hints
from verishape.adapters.native import LOGISTIC, Header, Native, Score, classes_of, warned
from verishape.adapters.readers import sklearn_private
from verishape.adapters.rounding import DOUBLE, grid_step, half_ulp, sum_error
from verishape.adapters.thresholds import float32_cuts, set_bits, up_to
from verishape.adapters.trees import Branch, Split, Tree, check_leaf_count
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.model import Calibration
from verishape.numeric.doubles import next_double


def read_forest(forest: Any, hints: Hints) -> Native:
    """A forest or a single tree. Its score is the second class's lead in votes, which unlike their mean is exact."""
    classes, header = classes_of(forest), Header.of(forest)
    members = [member.tree_ for member in getattr(forest, "estimators_", [forest])]
    check_leaf_count(sum(member.n_leaves for member in members))
    trees, shares = [], set()
    for member in members:
        first, second = member.value[:, 0].T
        leaves, tree = member.children_left < 0, _tree(member, second - first)
        shares.update(member.value[leaves].ravel().tolist())
        if len(members) == 1 or _ordered_by_lead(first[leaves], second[leaves]):
            trees.append(tree)
        else:
            trees += [replace(tree, weights=second), replace(tree, weights=-first)]
    count, step = len(members), grid_step(shares)
    exact = count == 1 or count < math.ldexp(step, DOUBLE - 8)  # with digits to spare for dividing by the count
    # Each class has its own sum, of at most `count`, made in whatever order the threads finish.
    error = 0.0 if exact else (2 * count + 16) * half_ulp(count, DOUBLE)

    def lead(rows: Any) -> np.ndarray:
        first, second = forest.predict_proba(rows).T
        votes = (second - first) * count
        return np.round(votes / step) * step if exact and count > 1 else votes

    return Native(
        header=header,
        columns=plain_columns(header.count),
        classes=classes,
        scores=[Score(0.0 - error, trees)],  # so that a tie of inexact shares, such as thirds, goes to the first class
        strict=True,
        rounding=2 * error,
        assumptions=_threads(forest) if error else [],
        score=lead,
        predict=forest.predict,
    )


def _threads(forest: Any) -> list[str]:
    if getattr(forest, "n_jobs", None) in (None, 1):
        return []
    message = (
        f"with n_jobs={forest.n_jobs}, this forest adds its trees in any order, so at a tie it may decide "
        "differently from call to call. For proofs about pairs of inputs to hold across calls, set n_jobs=1."
    )
    return [warned(message)]


def _ordered_by_lead(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether a leaf's lead says all about its two shares, which rounding can nudge apart.

    If not, the shares become a tree each: the native score may fall only where some tree's weight falls.
    """
    order = np.argsort(second - first)
    lead, first, second = np.diff((second - first)[order]), np.diff(first[order]), np.diff(second[order])
    return bool(np.where(lead == 0, (first == 0) & (second == 0), (first <= 0) & (second >= 0)).all())


def _tree(nodes: Any, weights: np.ndarray) -> Tree:
    left, cuts = nodes.children_left.tolist(), float32_cuts(nodes.threshold, closed=True)
    fields = zip(left, nodes.feature.tolist(), cuts, nodes.missing_go_to_left.astype(bool).tolist(), strict=True)
    splits = [
        None if child < 0 else Split(column, up_to(cut, missing=missing)) for child, column, cut, missing in fields
    ]
    return Tree(splits, left, nodes.children_right.tolist(), weights)


def read_gradient_boosting(booster: Any, hints: Hints) -> Native:
    classes, header = classes_of(booster), Header.of(booster)
    (intercept,) = _initial_scores(booster)
    trees, products = [], 0.0
    for stage in booster.estimators_[:, 0]:
        weights, error = _scaled(stage.tree_.value[:, 0, 0], float(booster.learning_rate))
        trees.append(_tree(stage.tree_, weights))
        products += error
    return Native(
        header=header,
        columns=plain_columns(header.count),
        classes=classes,
        scores=[Score(intercept, trees)],
        strict=False,
        rounding=sum_error(intercept, [tree.leaf_weights for tree in trees], DOUBLE, term_error=products),
        calibration=Calibration(2.0, 0.0) if booster.loss == "exponential" else LOGISTIC,
        score=booster.decision_function,
        predict=booster.predict,
    )


def _initial_scores(booster: Any) -> list[float]:
    """The scores that boosting starts from, which are those of a copy whose trees count for nothing."""
    start, name = booster.init_, type(booster).__name__
    is_dummy = type(start).__module__ == "sklearn.dummy" and start.strategy != "stratified"
    if start != "zero" and not is_dummy:
        raise InputError(f"a {name} with init={start!r} does not start from a constant score.")
    bare = copy.copy(booster).set_params(learning_rate=0.0)
    vars(bare).pop("feature_names_in_", None)
    return np.ravel(getattr(bare, "decision_function", bare.predict)(np.zeros((1, booster.n_features_in_)))).tolist()


def _scaled(values: np.ndarray, factor: float) -> tuple[np.ndarray, float]:
    """The values times a factor, and a bound on their error.

    Some processors add a product without rounding it first, so products that differ must get weights that differ.
    """
    if math.frexp(factor)[0] in (0, 0.5):
        return factor * values, 0.0
    distinct, places = np.unique(values, return_inverse=True)
    products = factor * distinct
    weights = np.array(list(accumulate(products.tolist(), lambda last, new: max(new, next_double(last)))))
    return weights[places], (weights - products).max().item() + half_ulp(np.abs(products).max(), DOUBLE)


def read_hist_gradient_boosting(booster: Any, hints: Hints) -> Native:
    classes, header, lookups = classes_of(booster), Header.of(booster), _histogram_lookups(booster)
    order = [*lookups, *(column for column in range(header.count) if column not in lookups)]
    (intercept,) = sklearn_private.histogram_intercepts(booster)
    trees = [_histogram_tree(predictor, order) for (predictor,) in sklearn_private.histogram_trees(booster)]
    return Native(
        header=header,
        columns=plain_columns(header.count, lookups),
        classes=classes,
        scores=[Score(intercept, trees)],
        strict=True,
        rounding=sum_error(intercept, [tree.leaf_weights for tree in trees], DOUBLE),
        calibration=LOGISTIC,
        score=booster.decision_function,
        predict=booster.predict,
    )


def _histogram_lookups(booster: Any) -> dict[int, Lookup]:
    if booster.is_categorical_ is None:
        return {}
    columns, known = np.flatnonzero(booster.is_categorical_).tolist(), sklearn_private.histogram_categories(booster)
    return {
        column: Lookup.numbering(
            [v for v in values.tolist() if not is_nan(v)], "object" if values.dtype == object else None
        )
        for column, values in zip(columns, known, strict=True)
    }


def _histogram_tree(predictor: Any, order: list[int]) -> Tree:
    """The booster numbers its categorical columns first, and `order` undoes that."""

    def branch(node: Any) -> Branch:
        missing = bool(node["missing_go_to_left"])
        if node["is_categorical"]:
            codes = set_bits(predictor.raw_left_cat_bitsets[node["bitset_idx"]].tolist())
            left = ValueSet.of_codes(codes, missing=missing)
        else:
            left = up_to(float(node["num_threshold"]), missing=missing)
        return Branch(Split(order[node["feature_idx"]], left), int(node["left"]), int(node["right"]))

    return Tree.of([float(node["value"]) if node["is_leaf"] else branch(node) for node in predictor.nodes])
