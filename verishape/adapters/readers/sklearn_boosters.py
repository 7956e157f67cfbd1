"""scikit-learn's gradient boosters."""

import copy
from typing import Any

import numpy as np

from verishape.adapters.columns import plain_columns
from verishape.adapters.hints import Hints
from verishape.adapters.native import LOGISTIC, Header, Native, Score, classes_of, not_its_score
from verishape.adapters.readers import sklearn_private
from verishape.adapters.readers.sklearn_encoders import known_cells
from verishape.adapters.readers.sklearn_forests import trees_of
from verishape.adapters.rounding import DOUBLE, scaled, sum_error
from verishape.adapters.steps import Lookup
from verishape.adapters.thresholds import set_bits, up_to
from verishape.adapters.trees import Branch, Split, Tree
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.model import Calibration


def read_gradient_boosting(booster: Any, hints: Hints) -> Native:
    classes, header = classes_of(booster), Header.of(booster)
    scores, rounding = [], 0.0
    for intercept, stages in zip(_initial_scores(booster), booster.estimators_.T, strict=True):
        trees, products = scaled(trees_of([stage.tree_ for stage in stages]), float(booster.learning_rate))
        scores.append(Score(intercept, trees))
        rounding = max(rounding, sum_error(intercept, trees, DOUBLE, term_error=products))
    return Native(
        header=header,
        columns=plain_columns(header.count),
        classes=classes,
        scores=scores,
        strict=len(classes) != 2,
        rounding=rounding,
        calibration=(Calibration(2.0, 0.0) if booster.loss == "exponential" else LOGISTIC) if classes else None,
        score=booster.decision_function if classes else booster.predict,
        predict=booster.predict,
        predict_proba=booster.predict_proba if classes else None,
    )


def _initial_scores(booster: Any) -> list[float]:
    """The scores that boosting starts from, which are those of a copy whose trees count for nothing."""
    start, name = booster.init_, type(booster).__name__
    is_dummy = type(start).__module__ == "sklearn.dummy" and start.strategy != "stratified"
    if start != "zero" and not is_dummy:
        raise InputError(f"a {name} with init={start!r} does not start from a constant score. Fit it without init.")
    bare = copy.copy(booster).set_params(learning_rate=0.0)
    vars(bare).pop("feature_names_in_", None)
    return np.ravel(getattr(bare, "decision_function", bare.predict)(np.zeros((1, booster.n_features_in_)))).tolist()


def read_hist_gradient_boosting(booster: Any, hints: Hints) -> Native:
    classes, header, lookups = classes_of(booster), Header.of(booster), _lookups(booster)
    if not classes and booster.loss not in ("squared_error", "absolute_error", "quantile"):
        raise not_its_score(f"loss={booster.loss!r}")
    order = [*lookups, *(column for column in range(header.count) if column not in lookups)]
    by_class = zip(*sklearn_private.histogram_trees(booster), strict=True)
    scores = [
        Score(intercept, [_histogram_tree(predictor, order) for predictor in predictors])
        for intercept, predictors in zip(sklearn_private.histogram_intercepts(booster), by_class, strict=True)
    ]
    return Native(
        header=header,
        columns=plain_columns(header.count, lookups),
        classes=classes,
        scores=scores,
        rounding=max(sum_error(score.intercept, score.trees, DOUBLE) for score in scores),
        calibration=LOGISTIC if classes else None,
        score=booster.decision_function if classes else booster.predict,
        predict=booster.predict,
        predict_proba=booster.predict_proba if classes else None,
    )


def _lookups(booster: Any) -> dict[int, Lookup]:
    if booster.is_categorical_ is None:
        return {}
    columns, known = np.flatnonzero(booster.is_categorical_).tolist(), sklearn_private.histogram_categories(booster)
    return {column: Lookup.numbering(*known_cells(values)) for column, values in zip(columns, known, strict=True)}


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
