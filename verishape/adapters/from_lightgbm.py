"""LightGBM's classifiers, boosters and text files."""

import re
import warnings
from typing import Any

import numpy as np

from verishape.adapters.category_columns import Column, place_categories
from verishape.adapters.native import Hints, Native, native_input, two_classes
from verishape.adapters.rounding import DOUBLE, sum_error
from verishape.adapters.thresholds import between, set_bits, up_to
from verishape.adapters.trees import Split, Tree, leaf_weights
from verishape.errors import InputError, VerishapeWarning
from verishape.geometry import ValueSet
from verishape.model import Calibration

Section = dict[str, str]
TINY = float(np.float32(1e-35))  # LightGBM reads anything up to this size as 0
ZERO = between(-TINY, TINY)
CATEGORICAL, DEFAULT_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8  # the bits of a split's decision_type
DEAD_ZONE = 2.0**-50  # below this, the logistic function may round to 0.5, which is class 0
FLOAT32_INTEGERS = 2**24


def read_lightgbm_file(content: bytes, hints: Hints) -> Native:
    import lightgbm

    text = content.decode().replace("\r\n", "\n")
    _parse(text)  # first, for its clearer messages
    # With the trees' sizes, LightGBM trusts offsets that an editor may have moved.
    return read_lightgbm(lightgbm.Booster(model_str=re.sub(r"(?m)^tree_sizes=.*\n", "", text, count=1)), hints)


def read_lightgbm(model: Any, hints: Hints) -> Native:
    wrapper = None if type(model).__name__ == "Booster" else model
    booster, classes = (model, [0, 1]) if wrapper is None else (wrapper.booster_, two_classes(wrapper))
    if wrapper is not None and wrapper.get_params().get("pred_early_stop"):
        raise InputError("LightGBM's pred_early_stop cannot be imported: it leaves out trees for some inputs.")
    text = booster.model_to_string()
    header, trees = _parse(text)
    stored_names, ranges = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    names = hints.names(stored_names, len(stored_names), stand_in="Column_{}")
    declared = _declared_categorical(text, ranges)
    columns = [Column(name, _seen(ranges[column]), column in declared) for column, name in enumerate(names)]
    categories = place_categories(booster.pandas_categorical or [], columns, hints.categories_by_column(names))
    slope = float(header["objective"].partition("sigmoid:")[2] or 1) / (len(trees) if "average_output" in header else 1)
    _warn_of_large_integers(trees, ranges, names)

    def run(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        data = native_input(rows, stored_names if categories else None, categories)
        predictions = model.predict(data)
        return model.predict(data, raw_score=True), predictions > 0.5 if wrapper is None else predictions == classes[1]

    return Native(
        names=names,
        classes=classes,
        categories=categories,
        coded={column: max(_seen(ranges[column]), default=0) + 1 for column in declared - set(categories)},
        trees=trees,
        strict=True,
        rounding=sum_error(0.0, [leaf_weights(tree) for tree in trees], DOUBLE, dead_zone=DEAD_ZONE / slope),
        calibration=Calibration(slope, 0.0),
        run=run,
    )


def _parse(text: str) -> tuple[Section, list[Tree]]:
    body, end, _ = text.partition("\nend of trees")
    if not end or ("\nparameters:" in text and "\nend of parameters" not in text):
        raise InputError("this LightGBM model is cut short.")
    header, *trees = (dict(line.partition("=")[::2] for line in part.split("\n")) for part in body.split("\nTree="))
    objective = header.get("objective", "custom").split(" ")[0]
    if objective not in ("binary", "cross_entropy") or (header["num_class"], header["num_tree_per_iteration"]) != (
        "1",
        "1",
    ):
        raise InputError(
            f"LightGBM's objective {objective!r} cannot be imported: only binary classifiers can, with 'binary' or "
            "'cross_entropy'."
        )
    if any(tree.get("is_linear", "0") != "0" for tree in trees):
        raise InputError("LightGBM's linear_tree cannot be imported: its leaves are not constant.")
    return header, [_tree(tree, int(header["max_feature_idx"])) for tree in trees]


def _tree(section: Section, last_column: int) -> Tree:
    def integers(key: str) -> list[int]:
        return [int(word) for word in section.get(key, "").split()]

    leaves = [float(word) for word in section["leaf_value"].split()]
    if len(leaves) != int(section["num_leaves"]) or not all(0 <= c <= last_column for c in integers("split_feature")):
        raise InputError("the model is damaged: a tree has the wrong number of leaves, or an unknown feature.")
    starts, words = integers("cat_boundaries"), integers("cat_threshold")

    def split(column: int, threshold: str, kind: int, *children: int) -> Split:
        if kind & CATEGORICAL:
            left = ValueSet.of_codes(
                set_bits(words[starts[int(threshold)] : starts[int(threshold) + 1]]), missing=False
            )
        else:
            left = _goes_left(float(threshold), kind)
        return Split(column, left, *(child if child >= 0 else len(leaves) - 1 + ~child for child in children))

    fields = integers("split_feature"), section["threshold"].split(), integers("decision_type")
    nodes = zip(range(len(leaves) - 1), *fields, integers("left_child"), integers("right_child"), strict=True)
    return [*(split(*node[1:]) for node in nodes), *leaves]


def _goes_left(threshold: float, kind: int) -> ValueSet:
    missing = bool(kind & DEFAULT_LEFT) if kind & (ZERO_IS_MISSING | NAN_IS_MISSING) else threshold >= 0
    left = up_to(threshold, missing=missing)
    if kind & ZERO_IS_MISSING:
        return left | ZERO if missing else left - ZERO
    return left | ZERO if threshold >= 0 else left - ZERO


def _seen(info: str) -> list[Any]:
    """From a feature's entry in feature_infos: its least and greatest value, or its categories' codes."""
    if info.startswith("["):
        return [float(end) for end in info.strip("[]").split(":")]
    return [] if info == "none" else [int(code) for code in info.split(":") if code != "-1"]


def _declared_categorical(text: str, ranges: list[str]) -> set[int]:
    listed = re.search(r"(?m)^\[categorical_feature: ([\d,]+)\]$", text)
    asked = listed[1].split(",") if listed else []
    return {c for c, info in enumerate(ranges) if (str(c) in asked if info == "none" else not info.startswith("["))}


def _warn_of_large_integers(trees: list[Tree], ranges: list[str], names: list[str]) -> None:
    used = {node.column for tree in trees for node in tree if isinstance(node, Split)}
    for column, info in enumerate(ranges):
        seen = _seen(info) if column in used else []
        if any(abs(end) > FLOAT32_INTEGERS for end in seen) and all(end % 1 == 0 for end in seen):
            warnings.warn(
                f"{names[column]!r} reaches beyond {FLOAT32_INTEGERS:,}, and LightGBM rounds an array of integers to "
                "float32. Proofs hold for the values as given, so pass them to LightGBM as float64.",
                VerishapeWarning,
                stacklevel=2,
            )
