"""XGBoost's classifiers, boosters and files."""

import json
import math
import warnings
from itertools import pairwise
from typing import Any

import numpy as np

from verishape.adapters.native import LOGISTIC, Categories, Hints, Native, native_input
from verishape.adapters.rounding import SINGLE, half_ulp, sum_error
from verishape.adapters.thresholds import between, float32_cuts, up_to
from verishape.adapters.trees import Split, Tree, leaf_weights
from verishape.errors import InputError, VerishapeWarning
from verishape.geometry import ValueSet
from verishape.numeric.doubles import next_double

LOGISTIC_OBJECTIVES = ("binary:logistic", "reg:logistic")
LEAST_MARGIN = 3 * 2.0**-25  # up to here, the logistic function rounds to 0.5 in float32, which is class 0
DEAD_ZONE = 2.0**-22  # the same with room for an exp that is off by a unit
LEAST_BASE = np.float32(1e-6)  # XGBoost keeps a base probability this far from 0 and 1
INDEX_TYPES = {9: "int8", 10: "uint8", 11: "int16", 12: "uint16", 13: "int32", 14: "uint32", 15: "int64", 16: "uint64"}


def read_xgboost_file(content: bytes, hints: Hints) -> Native:
    import xgboost

    return _read(xgboost.Booster(model_file=bytearray(content.lstrip())), hints, stops_early=True)


def read_xgboost(model: Any, hints: Hints) -> Native:
    if type(model).__name__ == "Booster":
        return _read(model, hints, stops_early=False)
    return _read(model.get_booster(), hints, stops_early=True, wrapper=model)


def _read(booster: Any, hints: Hints, *, stops_early: bool, wrapper: Any = None) -> Native:
    learner = json.loads(booster.save_raw("json").decode(errors="replace"))["learner"]
    settings, outer, objective = (
        learner["learner_model_param"],
        learner["gradient_booster"],
        learner["objective"]["name"],
    )
    _refuse_unsupported(settings, outer["name"], objective)
    stored, names = outer.get("gbtree", outer)["model"], hints.names(booster.feature_names, booster.num_features())
    rounds = _rounds(booster, hints, stops_early=stops_early, ambiguous=wrapper is None)
    used = stored["trees"][: stored["iteration_indptr"][rounds]]
    marker = wrapper.missing if wrapper is not None else hints.missing_value
    marker = math.nan if marker is None else float(marker)
    categories = _categories(stored.get("cats", {}).get("enc", []), names, hints)
    coded = _coded_columns(booster.feature_types or [], used, categories)
    _refuse_marker_among_codes(marker, {column: len(values) for column, values in categories.items()} | coded, names)
    scales = np.array(outer.get("weight_drop", [1.0] * len(used)), np.float32).tolist()
    trees = [_tree(tree, scale, marker) for tree, scale in zip(used, scales, strict=False)]
    logistic = objective in LOGISTIC_OBJECTIVES
    intercept, rounding = _intercept_and_rounding(settings, trees, scales if "weight_drop" in outer else [], logistic)

    def run(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        data = native_input(rows, booster.feature_names, categories)
        if wrapper is not None:
            return wrapper.predict(data, output_margin=True), wrapper.predict(data) == 1
        margins, values = (
            booster.inplace_predict(data, iteration_range=(0, rounds), predict_type=kind, missing=marker)
            for kind in ("margin", "value")
        )
        return margins, values > 0.5

    return Native(
        names=names,
        categories=categories,
        coded=coded,
        intercept=intercept,
        trees=trees,
        strict=True,
        rounding=rounding,
        calibration=LOGISTIC if logistic else None,
        run=run,
    )


def _refuse_unsupported(settings: dict[str, str], kind: str, objective: str) -> None:
    if kind not in ("gbtree", "dart"):
        raise InputError(f"XGBoost's booster={kind!r} cannot be imported: it is not made of trees.")
    if objective not in (*LOGISTIC_OBJECTIVES, "binary:hinge"):
        raise InputError(
            f"XGBoost's objective {objective!r} cannot be imported: only binary classifiers can, with "
            "'binary:logistic', 'reg:logistic' or 'binary:hinge'."
        )
    if int(settings.get("num_target", 1)) != 1:
        raise InputError("this XGBoost model has several outputs, and only a classifier with one can be imported.")


def _rounds(booster: Any, hints: Hints, *, stops_early: bool, ambiguous: bool) -> int:
    """After early stopping, XGBClassifier predicts with the best rounds, and a Booster with all that it holds."""
    held = booster.num_boosted_rounds()
    if hints.rounds is not None:
        if not 1 <= hints.rounds <= held:
            raise InputError(f"the model has {held} rounds, so the number to use is from 1 to {held}.")
        return hints.rounds
    best = min(held, int(booster.attr("best_iteration") or held) + 1)
    rounds = best if stops_early else held
    if ambiguous and best < held:
        warnings.warn(
            f"training stopped early: XGBClassifier predicts with the first {best} rounds, and Booster.predict with "
            f"all {held}. {rounds} are imported; choose with --rounds, or with rounds= in import_model.",
            VerishapeWarning,
            stacklevel=2,
        )
    return rounds


def _categories(encodings: list[dict[str, Any]], names: list[str], hints: Hints) -> Categories:
    given, categories = hints.categories_by_column(names), Categories()
    for column, encoding in enumerate(encodings):
        if "type" in encoding:
            categories[column] = list(np.array(encoding["values"]).astype(INDEX_TYPES[encoding["type"]]))
        elif all(0 <= byte < 128 for byte in encoding["values"]):
            text = bytes(encoding["values"]).decode()
            categories[column] = [text[start:end] for start, end in pairwise(encoding["offsets"])]
        elif len(given.get(column, ())) == len(encoding["offsets"]) - 1:
            categories[column] = given[column]
        else:
            raise InputError(
                f"XGBoost garbles the names of categories that are not ASCII, as in {names[column]!r}. Give all "
                f"{len(encoding['offsets']) - 1} in their order, with --categories or categories= in import_model."
            )
    return {column: values for column, values in categories.items() if len(values)}


def _coded_columns(types: list[str], trees: list[dict[str, Any]], named: Categories) -> dict[int, int]:
    """How many codes each column is known to have. A split lists only those that go right."""
    counts = {column: 1 for column, kind in enumerate(types) if kind == "c"}
    for tree in trees:
        for node, members in _right_categories(tree).items():
            column = tree["split_indices"][node]
            counts[column] = max(counts.get(column, 1), max(members, default=0) + 1)
    return {column: count for column, count in counts.items() if column not in named}


def _refuse_marker_among_codes(marker: float, counts: dict[int, int], names: list[str]) -> None:
    for column, count in counts.items():
        if marker.is_integer() and 0 <= marker < count:
            raise InputError(
                f"with missing={marker:g}, XGBoost takes whichever category of {names[column]!r} has that code in "
                "the data at hand for a missing value. Train with a marker that is no category's code."
            )


def _right_categories(tree: dict[str, Any]) -> dict[int, list[int]]:
    places = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    return {node: tree["categories"][start : start + size] for node, start, size in places}


def _tree(tree: dict[str, Any], scale: float, marker: float) -> Tree:
    numbers = np.array(tree["split_conditions"], np.float32).astype(float)  # thresholds, and the leaves' weights
    cuts, members = float32_cuts(numbers, closed=False), _right_categories(tree)
    rounded_marker = np.array([marker], np.float32).astype(float)
    marked = between(
        next_double(*float32_cuts(rounded_marker, closed=False)), *float32_cuts(rounded_marker, closed=True)
    )

    def split(node: int) -> Split:
        missing = bool(tree["default_left"][node])
        left = (
            ~ValueSet.of_codes(members[node], missing=not missing)
            if node in members
            else up_to(cuts[node], missing=missing)
        )
        if not math.isnan(marker):
            left = left | marked if missing else left - marked
        return Split(tree["split_indices"][node], left, tree["left_children"][node], tree["right_children"][node])

    return [scale * float(numbers[n]) if child == -1 else split(n) for n, child in enumerate(tree["left_children"])]


def _intercept_and_rounding(
    settings: dict[str, str], trees: list[Tree], dart_scales: list[float], logistic: bool
) -> tuple[float, float]:
    base = np.float32(settings["base_score"].strip("[]"))
    base = np.clip(base, LEAST_BASE, 1 - LEAST_BASE) if logistic else base
    margin = float(np.float32(-math.log(np.float32(1) / base - np.float32(1))) if logistic else base) + 0.0
    leaves = [leaf_weights(tree) for tree in trees]
    error = 8 * half_ulp(abs(margin), SINGLE) if logistic and margin else 0.0  # XGBoost's own logarithm
    for weights, scale in zip(leaves, dart_scales, strict=False):  # DART computes (margin + leaf - margin) * scale
        error += 5 * half_ulp(abs(margin * scale) + max(map(abs, weights)), SINGLE)
    rounding = sum_error(margin, leaves, SINGLE, term_error=error, dead_zone=DEAD_ZONE if logistic else 0.0)
    return margin - LEAST_MARGIN if logistic and rounding else margin, rounding
