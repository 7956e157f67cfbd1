"""From what was read of a native model to a `Model` of the raw features that has passed its self-test."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec

from verishape.adapters.columns import Column
from verishape.adapters.features import RawFeature, raw_features
from verishape.adapters.hints import Hints
from verishape.adapters.library import Library
from verishape.adapters.native import Native, Score
from verishape.adapters.self_test import SelfTest
from verishape.adapters.thresholds import FLOAT32_MAX, between
from verishape.adapters.trees import Split, Tree, boxes_of, check_tree, distinct_splits
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.model import Expert, Feature, Model
from verishape.model.imported import NOTE

ORDINARY = between(-FLOAT32_MAX / 2, FLOAT32_MAX / 2)


def tested_model(native: Native, origin: dict[str, Any], hints: Hints) -> Model:
    """The model of a native one. `origin` names the library, its version and the class, for the model's notes."""
    raw, assumed_of_features = raw_features(native, hints)
    classes = hints.class_labels(native.classes)
    trees = [tree for score in native.scores for tree in score.trees]
    for tree in trees:
        check_tree(tree, len(native.columns))
    _refuse_too_few_names(trees, native.columns, raw, origin["library"])
    raw_splits = _raw_splits(trees, native.columns, raw)
    scores = [_on_raw_features(score, raw_splits) for score in native.scores]
    library = Library(native, raw)
    features = [Feature(f.name, f.categories, index in library.required) for index, f in enumerate(raw)]
    model = Model(
        features=tuple(feature for feature, source in zip(features, raw, strict=True) if not source.left_out),
        target=hints.target,
        classes=classes,
        strict=native.strict,
        rounding=native.rounding,
        experts=tuple(Expert(s.intercept, boxes_of(s.trees, features), s.kernels) for s in scores),
        calibration=native.calibration,
    )
    test = SelfTest(model, scores, library)
    tested = {"tested_inputs": test.on_probes()} | ({} if hints.rows is None else {"tested_rows": test.on_rows(hints)})
    assumptions = [*native.assumptions, *hints.assumptions(native.header, native.classes), *assumed_of_features]
    return msgspec.structs.replace(model, notes={NOTE: origin | tested | {"assumptions": assumptions}})


def _raw_splits(trees: Sequence[Tree], columns: Sequence[Column], raw: Sequence[RawFeature]) -> dict[Split, Split]:
    """Each split on a column of the estimator's matrix, as the split on a raw feature that does the same."""
    raw_splits = {}
    for index, sets in distinct_splits(trees).items():
        source = columns[index].source
        for values, preimage in zip(sets, raw[source].preimages(columns[index], sets), strict=True):
            raw_splits[Split(index, values)] = Split(source, preimage)
    return raw_splits


def _on_raw_features(score: Score, raw_splits: dict[Split, Split]) -> Score:
    trees = [replace(tree, splits=[split and raw_splits[split] for split in tree.splits]) for tree in score.trees]
    return replace(score, trees=trees)


def _refuse_too_few_names(
    trees: Sequence[Tree], columns: Sequence[Column], raw: Sequence[RawFeature], library: str
) -> None:
    """Where the user takes a numeric feature for codes, its splits must not tell of other numbers than those."""
    named = [index for index, column in enumerate(columns) if raw[column.source].named_by_user and not column.encoding]
    splits = distinct_splits(trees) if named else {}
    for index in named:
        feature = raw[columns[index].source]
        # To split off the missing value, XGBoost cuts just beyond the numbers that it saw, and the others at infinity.
        codes = ValueSet.of([(0, len(feature.cells) - 1)], missing=library == "xgboost", integer=True)
        for values in columns[index].preimages(splits.get(index, [])):
            is_threshold = any(low < high for low, high in values.ranges)
            if is_threshold and any(branch & ORDINARY and not branch & codes for branch in (values, ~values)):
                raise InputError(
                    f"the model was trained on other values of {feature.name!r} than the codes 0 to "
                    f"{len(feature.cells) - 1}, so the categories given cannot be its own. Name every code from 0 on."
                )
