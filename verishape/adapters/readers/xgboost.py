"""XGBoost's estimators, boosters and files. All are read from the JSON that XGBoost saves."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from verishape.adapters.columns import plain_columns
from verishape.adapters.hints import Hints
from verishape.adapters.native import LOGISTIC, Header, Native, Score, not_its_score, several_outputs, warned
from verishape.adapters.readers.xgboost_categories import (
    coded_columns,
    named_columns,
    refuse_marker_among_codes,
    right_categories,
)
from verishape.adapters.rounding import SINGLE, half_ulp, sum_error
from verishape.adapters.thresholds import between, float32_cuts, up_to
from verishape.adapters.trees import Branch, Split, Tree
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.numeric.doubles import next_double

LOGISTIC_OBJECTIVES = ("binary:logistic", "reg:logistic")
CLASSIFYING = (*LOGISTIC_OBJECTIVES, "binary:hinge", "multi:softprob", "multi:softmax")
REGRESSING = (
    "reg:squarederror",
    "reg:squaredlogerror",
    "reg:pseudohubererror",
    "reg:absoluteerror",
    "reg:quantileerror",
)
EXPONENTIAL = ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft")
LEAST_MARGIN = 3 * 2.0**-25  # up to here, the logistic function rounds to 0.5 in float32, which is class 0
DEAD_ZONE = 2.0**-22  # the same with room for an exp that is off by a unit
LEAST_BASE = np.float32(1e-6)  # XGBoost keeps a base probability this far from 0 and 1


@dataclass
class _Call:
    """The arguments with which a booster predicts. An estimator holds them, and a booster's caller passes them."""

    rounds: int
    marker: float  # the number that stands for a missing value
    assumptions: list[str] = field(default_factory=list)


def read_xgboost_file(content: bytes, hints: Hints) -> Native:
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(content.lstrip()))
    return _read(booster, None, _booster_call(booster, hints, stops_early=True), hints)


def read_xgboost(model: Any, hints: Hints) -> Native:
    if type(model).__name__ == "Booster":
        return _read(model, None, _booster_call(model, hints, stops_early=False), hints)
    booster = model.get_booster()
    return _read(booster, model, _Call(_best_rounds(booster), _number(model.missing)), hints)


def _read(booster: Any, estimator: Any, call: _Call, hints: Hints) -> Native:
    learner = json.loads(booster.save_raw("json").decode(errors="replace"))["learner"]
    settings, outer = learner["learner_model_param"], learner["gradient_booster"]
    objective = learner["objective"]["name"]
    stored, header = outer.get("gbtree", outer)["model"], Header(booster.num_features(), booster.feature_names)
    _refuse_unsupported(settings, outer["name"], stored)
    classes = _classes(booster, estimator, objective, int(settings["num_class"]))
    if classes and not estimator and _saved_estimator(booster).get("_estimator_type") == "regressor":
        call.assumptions.append("a regressor saved it, but it predicts a probability, and is taken for a classifier.")
    used = stored["trees"][: stored["iteration_indptr"][call.rounds]]
    encodings = coded_columns(booster.feature_types or [], used, call.marker, from_frame=bool(header.names))
    encodings |= named_columns(stored.get("cats", {}).get("enc", []), header, hints)
    refuse_marker_among_codes(call.marker, encodings, hints.names(header))
    scales = np.array(outer.get("weight_drop", [1.0] * len(used)), np.float32).tolist()
    trees = [_tree(tree, scale, call.marker) for tree, scale in zip(used, scales, strict=False)]
    bases = np.array(settings["base_score"].strip("[]").split(","), np.float32)
    scores, rounding = [], 0.0
    for index, base in enumerate(np.broadcast_to(bases, max(1, int(settings["num_class"])))):
        own = [number for number in range(len(trees)) if stored["tree_info"][number] == index]
        dart_scales = [scales[number] for number in own] if "weight_drop" in outer else []
        score, error = _score(base, [trees[number] for number in own], dart_scales, objective)
        scores.append(score)
        rounding = max(rounding, error)

    def run(rows: Any, *, margin: bool = False) -> np.ndarray:
        if estimator:
            return estimator.predict(rows, output_margin=margin)
        kind, rounds = "margin" if margin else "value", (0, call.rounds)
        values = booster.inplace_predict(rows, iteration_range=rounds, predict_type=kind, missing=call.marker)
        return values if margin or not classes else np.take(classes, _class_indices(values, objective))

    has_probabilities = bool(classes) and objective != "binary:hinge"
    return Native(
        header=header,
        columns=plain_columns(header.count, encodings),
        classes=classes,
        scores=scores,
        rounding=rounding,
        sparse_zeros_are_missing=True,
        assumptions=call.assumptions,
        calibration=LOGISTIC if has_probabilities else None,
        in_float32=True,
        score=lambda rows: run(rows, margin=bool(classes)),
        predict=run,
        predict_proba=estimator.predict_proba if estimator and has_probabilities else None,
    )


def _class_indices(values: np.ndarray, objective: str) -> np.ndarray:
    """From a booster's predictions, as XGBClassifier does it."""
    if values.ndim == 2:
        return values.argmax(axis=1)
    return (values if objective == "multi:softmax" else values > 0.5).astype(int)


def _refuse_unsupported(settings: dict[str, str], kind: str, stored: dict[str, Any]) -> None:
    if kind not in ("gbtree", "dart"):
        raise InputError(f"XGBoost's booster={kind!r} cannot be imported. scikit-learn's linear models can.")
    if int(settings.get("num_target", 1)) != 1:
        raise several_outputs("XGBoost model")
    if any(int(tree["tree_param"].get("size_leaf_vector", 1)) > 1 for tree in stored["trees"]):
        raise InputError("XGBoost's multi_output_tree cannot be imported. Train with the default multi_strategy.")


def _classes(booster: Any, estimator: Any, objective: str, count: int) -> list[Any]:
    """The model's classes, or none if it is a regressor, which must predict the sum of its trees."""
    saved = {} if estimator else _saved_estimator(booster)
    is_classifier = "Classifier" in type(estimator).__name__ or saved.get("_estimator_type") == "classifier"
    if objective in CLASSIFYING and (is_classifier or not estimator):
        return (saved.get("_le") or saved).get("classes_") or list(range(max(2, count)))
    if objective in REGRESSING and not is_classifier:
        return []
    if objective in (*EXPONENTIAL, *CLASSIFYING) and not is_classifier:
        raise not_its_score(f"XGBoost's objective {objective!r}")
    known = ", ".join(CLASSIFYING if is_classifier else (*CLASSIFYING, *REGRESSING))
    raise InputError(f"XGBoost's objective {objective!r} cannot be imported. Train with one of these: {known}.")


def _saved_estimator(booster: Any) -> dict[str, Any]:
    """What an estimator left in its file. Before version 2, that was all its attributes, which loading restored."""
    return json.loads(booster.attr("scikit_learn") or "{}")


def _number(marker: float | None) -> float:
    return math.nan if marker is None else float(marker)


def _best_rounds(booster: Any) -> int:
    held = booster.num_boosted_rounds()
    return min(held, int(booster.attr("best_iteration") or held) + 1)


def _booster_call(booster: Any, hints: Hints, *, stops_early: bool) -> _Call:
    held, best, saved = booster.num_boosted_rounds(), _best_rounds(booster), _saved_estimator(booster)
    call = _Call(best if stops_early else held, _number(saved.get("missing", hints.missing_value)))
    if hints.rounds is not None:
        if not 1 <= hints.rounds <= held:
            raise InputError(f"the model has {held} rounds, so the number to use is from 1 to {held}.")
        call.rounds = hints.rounds
        call.assumptions.append(f"it is taken to predict with the first {call.rounds} of its {held} rounds.")
    elif best < held:
        message = (
            f"training stopped early: XGBClassifier predicts with the first {best} rounds, and Booster.predict with "
            f"all {held}. {call.rounds} are imported; choose with --rounds, or with rounds= in import_model."
        )
        call.assumptions.append(warned(message))
    if hints.missing_value is not None and repr(float(hints.missing_value)) != repr(call.marker):
        raise InputError(f"the model records missing={call.marker:g}, which {hints.missing_value:g} contradicts.")
    source = "as its file records" if "missing" in saved else "which a booster does not record (see --missing-value)"
    call.assumptions.append(
        f"it is taken to be called with no base_margin, and with missing={call.marker:g}, {source}."
    )
    return call


def _tree(tree: dict[str, Any], scale: float, marker: float) -> Tree:
    numbers = np.array(tree["split_conditions"], np.float32).astype(float)  # thresholds, and the leaves' weights
    cuts, members = float32_cuts(numbers, closed=False), right_categories(tree)
    rounded_marker = np.array([marker], np.float32).astype(float)
    (before,), (last,) = (float32_cuts(rounded_marker, closed=closed) for closed in (False, True))
    marked = between(next_double(before), last)

    def split(node: int) -> Split:
        missing = bool(tree["default_left"][node])
        if node in members:
            left = ~ValueSet.of(((code, code) for code in members[node]), missing=not missing)
        else:
            left = up_to(cuts[node], missing=missing)
        return Split(tree["split_indices"][node], left | marked if missing else left - marked)

    children = enumerate(zip(tree["left_children"], tree["right_children"], strict=True))
    return Tree.of(
        [scale * numbers[n] if left == -1 else Branch(split(n), left, right) for n, (left, right) in children]
    )


def _score(base: np.float32, trees: list[Tree], dart_scales: list[float], objective: str) -> tuple[Score, float]:
    """One class's score, and its rounding."""
    logistic = objective in LOGISTIC_OBJECTIVES
    base = np.clip(base, LEAST_BASE, 1 - LEAST_BASE) if logistic else base
    margin = float(np.float32(-math.log(np.float32(1) / base - np.float32(1))) if logistic else base) + 0.0
    error = 8 * half_ulp(abs(margin), SINGLE) if logistic and margin else 0.0  # XGBoost's own logarithm
    for tree, scale in zip(trees, dart_scales, strict=False):  # DART computes (margin + leaf - margin) * scale
        error += 5 * half_ulp(abs(margin * scale) + np.abs(tree.leaf_weights).max(), SINGLE)
    dead_zone = DEAD_ZONE if logistic or objective == "multi:softprob" else 0.0
    rounding = sum_error(margin, trees, SINGLE, term_error=error, dead_zone=dead_zone)
    return Score(margin - LEAST_MARGIN if logistic and rounding else margin, trees), rounding
