"""LightGBM's estimators, boosters and text files. All are read from the text that LightGBM saves."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from verishape.adapters.columns import plain_columns
from verishape.adapters.hints import Hints
from verishape.adapters.native import Header, Native, Score, classes_of, not_its_score, warned
from verishape.adapters.readers.lightgbm_categories import Candidate, place_categories
from verishape.adapters.rounding import DOUBLE, any_order_error, scaled, sum_error
from verishape.adapters.steps import Codes, Lookup
from verishape.adapters.thresholds import between, set_bits, up_to
from verishape.adapters.trees import Branch, Split, Tree, distinct_splits
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.model import Calibration

Section = dict[str, str]
TINY = float(np.float32(1e-35))  # LightGBM reads anything up to this size as 0
ZERO = between(-TINY, TINY)
CATEGORICAL, DEFAULT_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8  # the bits of a split's decision_type
DEAD_ZONE = 2.0**-50  # below this, the logistic function may round to 0.5, which is class 0
FLOAT32_INTEGERS = 2**24
CLASSIFYING = ("binary", "cross_entropy", "xentropy", "multiclass", "multiclassova")
REGRESSING = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
EXPONENTIAL = ("poisson", "gamma", "tweedie")


def read_lightgbm_file(content: bytes, hints: Hints) -> Native:
    import lightgbm

    text = content.decode().replace("\r\n", "\n")
    _parse(text)  # first, for its clearer messages
    # With the trees' sizes, LightGBM trusts offsets that an editor may have moved.
    booster = lightgbm.Booster(model_str=re.sub(r"(?m)^tree_sizes=.*\n", "", text, count=1).rstrip() + "\n\n")
    if "\npandas_categorical:" in text:
        return read_lightgbm(booster, hints)
    assumption = "the file has no line 'pandas_categorical', so it is taken to come from no frame with categories."
    return read_lightgbm(booster, hints, [assumption])


def read_lightgbm(model: Any, hints: Hints, assumptions: Sequence[str] = ()) -> Native:
    is_booster = type(model).__name__ == "Booster"
    booster = model if is_booster else model.booster_
    if not is_booster and model.get_params().get("pred_early_stop"):
        raise InputError(
            "LightGBM's pred_early_stop cannot be imported: it leaves out trees for some inputs. Turn it off."
        )
    text = booster.model_to_string()
    settings, trees = _parse(text)
    labels, infos = settings["feature_names"].split(" "), settings["feature_infos"].split(" ")
    header = Header(len(labels), labels, stand_in="Column_{}")
    encodings = _encodings(text, infos, trees, booster.pandas_categorical or [], header, hints)
    classes = _classes(model, settings)
    scores, rounding, calibration = _scores(settings, trees, is_classifier=bool(classes))

    def probabilities(rows: Any) -> np.ndarray:
        given = model.predict(rows) if is_booster else model.predict_proba(rows)
        return given if given.ndim == 2 else np.column_stack([1 - given, given])

    return Native(
        header=header,
        columns=plain_columns(header.count, encodings),
        classes=classes,
        scores=scores,
        rounding=rounding,
        calibration=calibration,
        assumptions=[*assumptions, *_large_integers(trees, infos, hints.names(header))],
        score=lambda rows: model.predict(rows, raw_score=bool(classes)),
        predict=(lambda rows: probabilities(rows).argmax(axis=1)) if is_booster and classes else model.predict,
        predict_proba=probabilities if calibration else None,
    )


def _classes(model: Any, settings: Section) -> list[Any]:
    """The model's classes, or none if it is a regressor, which must predict the sum of its trees."""
    name, (objective, *options) = type(model).__name__, settings.get("objective", "custom").split(" ")
    if objective in CLASSIFYING and name != "LGBMRegressor":
        return list(range(max(2, int(settings["num_class"])))) if name == "Booster" else classes_of(model)
    if name != "LGBMClassifier" and (objective in (*EXPONENTIAL, *CLASSIFYING) or "sqrt" in options):
        raise not_its_score(f"LightGBM's objective {' '.join([objective, *options])!r}")
    if (objective in REGRESSING and name != "LGBMClassifier") or (objective, name) == ("custom", "LGBMRegressor"):
        return []
    known = ", ".join(CLASSIFYING if name == "LGBMClassifier" else (*CLASSIFYING, *REGRESSING))
    raise InputError(f"LightGBM's objective {objective!r} cannot be imported. Train with one of these: {known}.")


def _scores(
    settings: Section, trees: list[Tree], *, is_classifier: bool
) -> tuple[list[Score], float, Calibration | None]:
    """The scores, their rounding, and how they give probabilities. The classes' trees take turns."""
    count, objective = int(settings["num_tree_per_iteration"]), settings.get("objective", "")
    averaged = len(trees) // count if "average_output" in settings else 1
    if not is_classifier:
        trees, nudges = scaled(trees, 1 / averaged)
        rounding = sum_error(0.0, trees, DOUBLE) if averaged == 1 else any_order_error(0.0, trees) + nudges
        return [Score(0.0, trees)], rounding, None
    scores = [Score(0.0, trees[index::count]) for index in range(count)]
    slope = float(objective.partition("sigmoid:")[2] or 1) / averaged
    dead_zone, calibration = DEAD_ZONE / slope, Calibration(slope, 0.0)
    highest = max(sum(float(np.abs(tree.leaf_weights).max()) for tree in score.trees) for score in scores)
    if objective.startswith("multiclassova"):  # each class has its own logistic function, and near 1 those tie
        dead_zone *= 2 + math.exp(min(slope * highest, 100))
        if dead_zone > 1e-3:
            raise InputError("this LightGBM model's probabilities may tie at 1. Train it with objective='multiclass'.")
    dead_zone += DEAD_ZONE * highest if count > 1 else 0.0  # the scores are divided before they are compared
    rounding = max(sum_error(0.0, score.trees, DOUBLE, dead_zone=dead_zone) for score in scores)
    return scores, rounding, None if objective.startswith("multiclassova") else calibration


def _parse(text: str) -> tuple[Section, list[Tree]]:
    # Files from before late 2018 have no line 'end of trees', and go on with the features' importances.
    end = re.search(r"\n(end of trees|feature.importances:|parameters:|pandas_categorical:)", text)
    body = text[: end.start()] if end else text
    settings, *sections = (
        dict(line.partition("=")[::2] for line in part.split("\n")) for part in body.split("\nTree=")
    )
    expected = len(settings["tree_sizes"].split()) if "tree_sizes" in settings else None
    ends_with_last_tree = len(sections) == expected and re.search(r"\nshrinkage=\S+\n\s*$", body)
    if not (end or ends_with_last_tree) or ("\nparameters:" in text and "\nend of parameters" not in text):
        raise InputError("this LightGBM model is cut short.")
    if expected not in (None, len(sections)):
        raise InputError(f"the model is damaged: it lists {expected} trees, and holds {len(sections)}.")
    if any(section.get("is_linear", "0") != "0" for section in sections):
        raise InputError("LightGBM's linear_tree cannot be imported: its leaves are not constant. Train without it.")
    return settings, [_tree(section, int(settings["max_feature_idx"])) for section in sections]


def _tree(section: Section, last_column: int) -> Tree:
    """The splits come first among the nodes, and then the leaves, each in the file's order."""

    def integers(key: str) -> list[int]:
        return [int(word) for word in section.get(key, "").split()]

    leaves = [float(word) for word in section["leaf_value"].split()]
    if len(leaves) != int(section["num_leaves"]) or not all(0 <= c <= last_column for c in integers("split_feature")):
        raise InputError("the model is damaged: a tree has the wrong number of leaves, or an unknown feature.")
    starts, words = integers("cat_boundaries"), integers("cat_threshold")

    def branch(column: int, threshold: str, kind: int, *children: int) -> Branch:
        if kind & CATEGORICAL:
            bits = words[starts[int(threshold)] : starts[int(threshold) + 1]]
            left = ValueSet.of_codes(set_bits(bits), missing=False)
        else:
            left = _goes_left(float(threshold), kind)
        return Branch(Split(column, left), *(child if child >= 0 else len(leaves) - 1 + ~child for child in children))

    fields = integers("split_feature"), section.get("threshold", "").split(), integers("decision_type")
    nodes = zip(range(len(leaves) - 1), *fields, integers("left_child"), integers("right_child"), strict=True)
    return Tree.of([*(branch(*node[1:]) for node in nodes), *leaves])


def _goes_left(threshold: float, kind: int) -> ValueSet:
    missing = bool(kind & DEFAULT_LEFT) if kind & (ZERO_IS_MISSING | NAN_IS_MISSING) else threshold >= 0
    zero_goes_left = missing if kind & ZERO_IS_MISSING else threshold >= 0
    left = up_to(threshold, missing=missing)
    return left | ZERO if zero_goes_left else left - ZERO


def _encodings(
    text: str, infos: list[str], trees: list[Tree], lists: list[list[Any]], header: Header, hints: Hints
) -> dict[int, Lookup | Codes]:
    """How each categorical column is read: by the names of its categories, or as their codes."""
    named, rows, splits = hints.categories_by_column(header), hints.cells(header), distinct_splits(trees)
    has_forced_bins = re.search(r"(?m)^\[forcedbins_filename: [^\]]", text)
    candidates = [
        Candidate(
            name,
            _trained_on(infos[column]),
            not has_forced_bins and _has_fractions(splits.get(column, [])),
            named.get(column),
            None if rows is None else rows.iloc[:, column],
        )
        for column, name in enumerate(hints.names(header))
    ]
    coded = {column: Codes(int(max(_trained_on(infos[column]), default=0)) + 1) for column in _declared(text, infos)}
    return coded | {
        column: Lookup.numbering(each, "category") for column, each in place_categories(lists, candidates).items()
    }


def _has_fractions(splits: list[ValueSet]) -> bool:
    """A threshold lies midway between two values, so among whole numbers it is a multiple of a half."""
    ends = [high for values in splits for _, high in values.ranges if abs(high) < FLOAT32_INTEGERS]
    return any(abs(2 * end - round(2 * end)) > 1e-6 for end in ends)


def _trained_on(info: str) -> list[float]:
    """From a feature's entry in feature_infos: its least and greatest value, or its categories' codes."""
    if info.startswith("["):
        return [float(end) for end in info.strip("[]").split(":")]
    return [] if info == "none" else [float(code) for code in info.split(":") if code != "-1"]


def _declared(text: str, infos: list[str]) -> set[int]:
    """The columns that LightGBM splits as categories."""
    listed = re.search(r"(?m)^\[categorical_feature: ([\d,]+)\]$", text)
    asked = listed[1].split(",") if listed else []
    return {c for c, info in enumerate(infos) if (str(c) in asked if info == "none" else not info.startswith("["))}


def _large_integers(trees: list[Tree], infos: list[str], names: list[str]) -> Iterator[str]:
    for column in sorted(distinct_splits(trees)):
        ends = _trained_on(infos[column])
        if any(abs(end) > FLOAT32_INTEGERS for end in ends) and all(end % 1 == 0 for end in ends):
            yield warned(
                f"{names[column]!r} reaches beyond {FLOAT32_INTEGERS:,}, and LightGBM rounds an array of integers to "
                "float32. Proofs hold for the values as given, so pass them to LightGBM as float64."
            )
