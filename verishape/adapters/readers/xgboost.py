"""XGBoost's estimators, boosters and files. All are read from the JSON that XGBoost saves."""

import json
import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from verishape.adapters.columns import Codes, Lookup, plain_columns
from verishape.adapters.hints import Hints
from verishape.adapters.native import LOGISTIC, Header, Native, Score, warned
from verishape.adapters.rounding import SINGLE, half_ulp, sum_error
from verishape.adapters.thresholds import between, float32_cuts, up_to
from verishape.adapters.trees import Split, Tree
from verishape.errors import InputError, RowsNeeded
from verishape.geometry import ValueSet
from verishape.numeric.doubles import next_double

LOGISTIC_OBJECTIVES = ("binary:logistic", "reg:logistic")
LEAST_MARGIN = 3 * 2.0**-25  # up to here, the logistic function rounds to 0.5 in float32, which is class 0
DEAD_ZONE = 2.0**-22  # the same with room for an exp that is off by a unit
LEAST_BASE = np.float32(1e-6)  # XGBoost keeps a base probability this far from 0 and 1
INDEX_TYPES = {9: "int8", 10: "uint8", 11: "int16", 12: "uint16", 13: "int32", 14: "uint32", 15: "int64", 16: "uint64"}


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
    _refuse_unsupported(settings, outer["name"], objective)
    stored, header = outer.get("gbtree", outer)["model"], Header(booster.num_features(), booster.feature_names)
    used = stored["trees"][: stored["iteration_indptr"][call.rounds]]
    encodings = _coded_columns(booster.feature_types or [], used, call.marker)
    encodings |= _named_columns(stored.get("cats", {}).get("enc", []), header, hints)
    _refuse_marker_among_codes(call.marker, encodings, hints.names(header))
    scales = np.array(outer.get("weight_drop", [1.0] * len(used)), np.float32).tolist()
    trees = [_tree(tree, scale, call.marker) for tree, scale in zip(used, scales, strict=False)]
    logistic = objective in LOGISTIC_OBJECTIVES
    intercept, rounding = _intercept_and_rounding(settings, trees, scales if "weight_drop" in outer else [], logistic)
    classes = [0, 1] if estimator else _recorded_classes(booster)

    def run(rows: Any, kind: str) -> np.ndarray:
        return booster.inplace_predict(rows, iteration_range=(0, call.rounds), predict_type=kind, missing=call.marker)

    return Native(
        header=header,
        columns=plain_columns(header.count, encodings),
        classes=classes,
        scores=[Score(intercept, trees)],
        strict=True,
        rounding=rounding,
        calibration=LOGISTIC if logistic else None,
        assumptions=call.assumptions,
        score=lambda rows: estimator.predict(rows, output_margin=True) if estimator else run(rows, "margin"),
        predict=lambda rows: estimator.predict(rows) if estimator else np.take(classes, run(rows, "value") > 0.5),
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


def _saved_estimator(booster: Any) -> dict[str, Any]:
    """What an estimator left in its file. Before version 2, that was all its attributes, which loading restored."""
    return json.loads(booster.attr("scikit_learn") or "{}")


def _recorded_classes(booster: Any) -> list[Any]:
    saved = _saved_estimator(booster)
    return (saved.get("_le") or saved).get("classes_") or [0, 1]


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


def _named_columns(encodings: list[dict[str, Any]], header: Header, hints: Hints) -> dict[int, Lookup]:
    """The categories that XGBoost has kept of a frame's columns, as it does from version 3.1 on."""
    categories = {}
    for column, encoding in enumerate(encodings):
        if "type" in encoding:
            categories[column] = list(np.array(encoding["values"]).astype(INDEX_TYPES[encoding["type"]]))
        elif all(0 <= byte < 128 for byte in encoding["values"]):
            text = bytes(encoding["values"]).decode()
            categories[column] = [text[start:end] for start, end in pairwise(encoding["offsets"])]
        else:
            categories[column] = _garbled_names(encoding, column, header, hints)
    return {column: Lookup.numbering(values, "category") for column, values in categories.items() if len(values)}


def _garbled_names(encoding: dict[str, Any], column: int, header: Header, hints: Hints) -> list[Any]:
    """XGBoost counts characters where it should count bytes, so it keeps each name's length and the first bytes."""
    rows, named = hints.cells(header), hints.categories_by_column(header).get(column)
    if named is None and rows is not None and rows.dtypes.iloc[column] == "category":
        named = list(rows.iloc[:, column].cat.categories)
    texts, kept = [str(name) for name in named or ()], bytes(byte % 256 for byte in encoding["values"])
    lengths = np.diff(encoding["offsets"]).tolist()
    fitting = [[len(text) for text in texts], [len(text.encode()) for text in texts]]
    if lengths not in fitting or not "".join(texts).encode().startswith(kept):
        raise RowsNeeded(
            f"XGBoost garbles the names of categories that are not ASCII, as in {hints.names(header)[column]!r}. "
            f"Give all {len(lengths)} in their order, with --categories or categories= in import_model."
        )
    return texts


def _coded_columns(types: list[str], trees: list[dict[str, Any]], marker: float) -> dict[int, Codes | Lookup]:
    """A split lists only the codes that go right, so all codes beyond the last listed one are treated alike."""
    counts = {column: 1 for column, kind in enumerate(types) if kind == "c"}
    for tree in trees:
        for node, members in _right_categories(tree).items():
            column = tree["split_indices"][node]
            counts[column] = max(counts.get(column, 1), max(members, default=0) + 1)
    return {column: Codes(count, marker, from_category_dtype=True) for column, count in counts.items()}


def _refuse_marker_among_codes(marker: float, encodings: dict[int, Codes | Lookup], names: list[str]) -> None:
    for column, encoding in encodings.items():
        if marker in range(encoding.count if isinstance(encoding, Codes) else len(encoding.table)):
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
    (before,), (last,) = (float32_cuts(rounded_marker, closed=closed) for closed in (False, True))
    marked = between(next_double(before), last)

    def split(node: int) -> Split:
        missing = bool(tree["default_left"][node])
        if node in members:
            left = ~ValueSet.of(((code, code) for code in members[node]), missing=not missing)
        else:
            left = up_to(cuts[node], missing=missing)
        return Split(tree["split_indices"][node], left | marked if missing else left - marked)

    splits = [None if child == -1 else split(node) for node, child in enumerate(tree["left_children"])]
    return Tree(splits, tree["left_children"], tree["right_children"], scale * numbers)


def _intercept_and_rounding(
    settings: dict[str, str], trees: list[Tree], dart_scales: list[float], logistic: bool
) -> tuple[float, float]:
    base = np.float32(settings["base_score"].strip("[]"))
    base = np.clip(base, LEAST_BASE, 1 - LEAST_BASE) if logistic else base
    margin = float(np.float32(-math.log(np.float32(1) / base - np.float32(1))) if logistic else base) + 0.0
    leaves = [tree.leaf_weights for tree in trees]
    error = 8 * half_ulp(abs(margin), SINGLE) if logistic and margin else 0.0  # XGBoost's own logarithm
    for weights, scale in zip(leaves, dart_scales, strict=False):  # DART computes (margin + leaf - margin) * scale
        error += 5 * half_ulp(abs(margin * scale) + np.abs(weights).max(), SINGLE)
    rounding = sum_error(margin, leaves, SINGLE, term_error=error, dead_zone=DEAD_ZONE if logistic else 0.0)
    return margin - LEAST_MARGIN if logistic and rounding else margin, rounding
