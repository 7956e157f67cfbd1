"""scikit-learn's decision trees, forests and gradient boosters."""

import math
import warnings
from collections.abc import Callable, Container
from itertools import accumulate
from typing import Any

import numpy as np

from verishape.adapters.native import LOGISTIC, Categories, Hints, Native, native_input, two_classes
from verishape.adapters.rounding import DOUBLE, grid_step, half_ulp, sum_error
from verishape.adapters.thresholds import float32_cuts, set_bits, up_to
from verishape.adapters.trees import Split, Tree, check_leaf_count, leaf_weights
from verishape.errors import InputError, VerishapeWarning
from verishape.geometry import ValueSet
from verishape.model import Calibration, category_text


def stored_names(estimator: Any) -> Any:
    return getattr(estimator, "feature_names_in_", None)


def runner(
    estimator: Any,
    score: Callable[[Any], np.ndarray],
    categories: Categories | None = None,
    objects: Container[int] = (),
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    def run(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        data = native_input(rows, stored_names(estimator), categories, objects)
        return score(data), estimator.predict(data) == estimator.classes_[1]

    return run


def read_forest(forest: Any, hints: Hints) -> Native:
    """A forest or a single tree. Its score is the second class's lead in votes, which unlike their mean is exact."""
    classes = two_classes(forest)
    members = [member.tree_ for member in getattr(forest, "estimators_", [forest])]
    check_leaf_count(sum(member.n_leaves for member in members))
    trees, shares = [], set()
    for member in members:
        first, second = member.value[:, 0].T
        leaves = member.children_left < 0
        shares.update(member.value[leaves].ravel().tolist())
        if len(members) == 1 or _ordered_by_lead(first[leaves], second[leaves]):
            trees.append(_tree(member, second - first))
        else:
            trees += [_tree(member, second), _tree(member, -first)]
    count, step = len(members), grid_step(shares)
    exact = count == 1 or count < math.ldexp(step, DOUBLE - 8)  # with digits to spare for dividing by the count
    # Each class has its own sum, of at most `count`, made in whatever order the threads finish.
    error = 0.0 if exact else (2 * count + 16) * half_ulp(count, DOUBLE)
    if error and forest.n_jobs not in (None, 1):
        warnings.warn(
            f"with n_jobs={forest.n_jobs}, this forest adds its trees in any order, so at a tie it may decide "
            "differently from call to call. For proofs about pairs of inputs to hold across calls, set n_jobs=1.",
            VerishapeWarning,
            stacklevel=2,
        )

    def lead(data: Any) -> np.ndarray:
        first, second = forest.predict_proba(data).T
        votes = (second - first) * count
        return np.round(votes / step) * step if exact and count > 1 else votes

    return Native(
        names=hints.names(stored_names(forest), forest.n_features_in_),
        classes=classes,
        trees=trees,
        strict=True,
        intercept=0.0 - error,  # so that a tie of inexact shares, such as thirds, goes to the first class too
        rounding=2 * error,
        run=runner(forest, lead),
    )


def _ordered_by_lead(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether a leaf's lead says all about its two shares, which rounding can nudge apart.

    If not, the shares become a tree each: the native score may fall only where some tree's weight falls.
    """
    order = np.argsort(second - first)
    lead, first, second = np.diff((second - first)[order]), np.diff(first[order]), np.diff(second[order])
    return bool(np.where(lead == 0, (first == 0) & (second == 0), (first <= 0) & (second >= 0)).all())


def _tree(nodes: Any, weights: np.ndarray) -> Tree:
    cuts = float32_cuts(nodes.threshold, closed=True)
    fields = (nodes.children_left, nodes.children_right, nodes.feature, nodes.missing_go_to_left, weights)
    return [
        weight if left < 0 else Split(column, up_to(cut, missing=bool(missing_left)), left, right)
        for cut, left, right, column, missing_left, weight in zip(cuts, *(f.tolist() for f in fields), strict=True)
    ]


def read_gradient_boosting(booster: Any, hints: Hints) -> Native:
    classes, start, rate = two_classes(booster), booster.init_, float(booster.learning_rate)
    if start != "zero" and (type(start).__name__ != "DummyClassifier" or start.strategy == "stratified"):
        raise InputError(f"a GradientBoostingClassifier with init={start!r} does not start from a constant score.")
    intercept = float(booster._raw_predict_init(np.zeros((1, booster.n_features_in_), np.float32))[0, 0])
    stages = [(stage.tree_, *_scaled(stage.tree_.value[:, 0, 0], rate)) for stage in booster.estimators_[:, 0]]
    trees = [_tree(nodes, weights) for nodes, weights, _ in stages]
    leaves, products = [leaf_weights(tree) for tree in trees], sum(error for *_, error in stages)
    return Native(
        names=hints.names(stored_names(booster), booster.n_features_in_),
        classes=classes,
        intercept=intercept,
        trees=trees,
        strict=False,
        rounding=sum_error(intercept, leaves, DOUBLE, term_error=products),
        calibration=Calibration(2.0, 0.0) if booster.loss == "exponential" else LOGISTIC,
        run=runner(booster, booster.decision_function),
    )


def _scaled(values: np.ndarray, rate: float) -> tuple[np.ndarray, float]:
    """The values times the learning rate, and a bound on their error.

    Some processors add a product without rounding it first, so products that differ must get weights that differ.
    """
    if math.frexp(rate)[0] in (0, 0.5):
        return rate * values, 0.0
    distinct, places = np.unique(values, return_inverse=True)
    products = rate * distinct
    weights = np.array(list(accumulate(products.tolist(), lambda last, new: max(new, math.nextafter(last, math.inf)))))
    return weights[places], (weights - products).max().item() + half_ulp(np.abs(products).max(), DOUBLE)


def read_hist_gradient_boosting(booster: Any, hints: Hints) -> Native:
    classes, names = two_classes(booster), hints.names(stored_names(booster), booster.n_features_in_)
    encoded = _encoded_columns(booster)
    categories = _hist_categories(encoded, names)
    objects = [column for column, values in encoded.items() if values.dtype == object]
    columns = [*categories, *(column for column in range(len(names)) if column not in categories)]
    intercept = float(booster._baseline_prediction.item())
    trees = [_hist_tree(predictor, columns) for (predictor,) in booster._predictors]
    return Native(
        names=names,
        classes=classes,
        categories=categories,
        intercept=intercept,
        trees=trees,
        strict=True,
        rounding=sum_error(intercept, [leaf_weights(tree) for tree in trees], DOUBLE),
        calibration=LOGISTIC,
        run=runner(booster, booster.decision_function, categories, objects),
    )


def _encoded_columns(booster: Any) -> dict[int, np.ndarray]:
    """The values that the booster's encoder knows, for each categorical column."""
    if booster.is_categorical_ is None:
        return {}
    known = booster._preprocessor.named_transformers_["encoder"].categories_
    return dict(zip(np.flatnonzero(booster.is_categorical_).tolist(), known, strict=True))


def _hist_categories(encoded: dict[int, np.ndarray], names: list[str]) -> Categories:
    categories = Categories()
    for column, values in encoded.items():
        if any(value is None for value in values):
            raise InputError(
                f"the model takes None in {names[column]!r} for a category, apart from the missing value NaN. "
                "Train it with NaN for both, as a column of dtype 'category' has."
            )
        categories[column] = [value for value in values.tolist() if category_text(value) is not None]
    return categories


def _hist_tree(predictor: Any, columns: list[int]) -> Tree:
    """The booster numbers its categorical columns first, and `columns` undoes that."""

    def split(node: Any) -> Split:
        missing = bool(node["missing_go_to_left"])
        if node["is_categorical"]:
            left = ValueSet.of_codes(
                set_bits(predictor.raw_left_cat_bitsets[node["bitset_idx"]].tolist()), missing=missing
            )
        else:
            left = up_to(float(node["num_threshold"]), missing=missing)
        return Split(columns[node["feature_idx"]], left, int(node["left"]), int(node["right"]))

    return [float(node["value"]) if node["is_leaf"] else split(node) for node in predictor.nodes]
