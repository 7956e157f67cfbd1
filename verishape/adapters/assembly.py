"""From what was read of a native model to a `Model` of the raw features that has passed its self-test."""

from collections.abc import Sequence
from dataclasses import replace

from verishape.adapters.boxes import boxes_of
from verishape.adapters.columns import Column
from verishape.adapters.features import RawFeature, raw_features
from verishape.adapters.forests import forest_of, is_large
from verishape.adapters.hints import Hints
from verishape.adapters.kernels import raw_kernels
from verishape.adapters.library import Library
from verishape.adapters.linear import raw_sum
from verishape.adapters.native import Native, RawScore, Score, warned
from verishape.adapters.readers.catalogue import origin_of
from verishape.adapters.self_test import SelfTest
from verishape.adapters.steps import Curve
from verishape.adapters.thresholds import FLOAT32_MAX, between
from verishape.adapters.trees import Split, Splits, Tree, check_leaf_count, check_tree, distinct_splits
from verishape.errors import InputError, listed
from verishape.geometry import ValueSet
from verishape.model import Expert, Feature, Label, Model
from verishape.model.imported import NOTE

ORDINARY = between(-FLOAT32_MAX / 2, FLOAT32_MAX / 2)


def tested_model(native: Native, hints: Hints) -> Model:
    """The model of a native one, with what the import tested and assumed in its notes."""
    raw, assumed_of_features = raw_features(native, hints)
    native, assumed_of_types = _single_precision(native, hints)
    classes = hints.class_labels(native.classes)
    scores = raw_scores(native, raw)
    library = Library(native, raw)
    model = _model(native, scores, library, classes, hints.target)
    test = SelfTest(model, scores, library)
    tested = {"tested_inputs": test.on_probes()} | ({} if hints.rows is None else {"tested_rows": test.on_rows(hints)})
    assumptions = [
        *native.assumptions,
        *hints.assumptions(native.header, native.classes),
        *assumed_of_features,
        *library.refusals(),
        *assumed_of_types,
    ]
    # In place, as a copy would check every box again.
    model.notes[NOTE] = origin_of(native) | tested | {"assumptions": assumptions}
    return model


def _single_precision(native: Native, hints: Hints) -> tuple[Native, list[str]]:
    """If a step computes in float32, a weighted sum allows for that. At a threshold, only a warning can."""
    rows, names = hints.cells(native.header), hints.names(native.header)
    computed = {c.source for c in native.columns if any(isinstance(step, Curve) for step in c.steps)}
    single = [
        names[source] for source in sorted(computed) if rows is not None and rows.dtypes.iloc[source] == "float32"
    ]
    if not single:
        return native, []
    scores = [replace(s, linear=s.linear._replace(in_float32=True)) if s.linear else s for s in native.scores]
    message = (
        f"the rows hold {listed(single)} as float32, in which the pipeline's steps may then compute. The proofs are "
        "about float64, so pass that wherever the model is served."
    )
    return replace(native, scores=scores), [warned(message)]


def _model(
    native: Native, scores: Sequence[RawScore], library: Library, classes: tuple[Label, ...], target: str | None
) -> Model:
    raw = library.features
    features = [Feature(own.name, own.categories, index in library.required) for index, own in enumerate(raw)]
    as_trees = is_large([tree for score in scores for tree in score.trees])
    forests = [forest_of(score.trees, features) if as_trees and score.trees else None for score in scores]
    experts = [
        Expert(
            score.intercept,
            ()
            if forests[index]
            else boxes_of(score.trees, features, lone_boxes=native.scores[index].linear is not None),
            score.kernels,
            {raw[source].name: slope for source, slope in score.slopes.items()},
            classes[index] if len(classes) > 2 else None,
            forests[index],
        )
        for index, score in enumerate(scores)
    ]
    return Model(
        features=tuple(feature for feature, own in zip(features, raw, strict=True) if not own.left_out),
        target=target,
        classes=classes,
        cutoff=native.cutoff,
        strict=native.strict and bool(classes),
        rounding=native.rounding + max(score.rounding for score in scores),
        relative_rounding=max(score.relative_rounding for score in scores),
        experts=tuple(experts),
        calibration=native.calibration,
        notes={},
    )


def raw_scores(native: Native, raw: Sequence[RawFeature]) -> list[RawScore]:
    """The native scores, restated on the raw features."""
    trees = [tree for score in native.scores for tree in score.trees]
    check_leaf_count(sum(len(tree.leaf_weights) for tree in trees))
    for tree in trees:
        check_tree(tree)
    _refuse_too_few_names(trees, native, raw)
    raw_splits = _raw_splits(trees, native.columns, raw)

    def restated(score: Score) -> RawScore:
        if score.linear:
            return raw_sum(score.intercept, score.linear, native.columns, raw)
        if score.gaussians:
            return raw_kernels(score.intercept, score.gaussians, native.columns, raw)
        own = [replace(tree, splits=raw_splits[id(tree.splits)]) for tree in score.trees]
        return RawScore(score.intercept, own)

    return [restated(score) for score in native.scores]


def _raw_splits(trees: Sequence[Tree], columns: Sequence[Column], raw: Sequence[RawFeature]) -> dict[int, Splits]:
    """By the id of a tree's splits on the estimator's matrix, the splits on raw features that do the same."""
    restated = {}
    for index, sets in distinct_splits(trees).items():
        if not 0 <= index < len(columns):
            raise InputError("the model is damaged: a split names a feature that it does not have.")
        source = columns[index].source
        for values, preimage in zip(sets, raw[source].preimages(columns[index], sets), strict=True):
            restated[index, values] = Split(source, preimage)
    shared = {id(tree.splits): tree.splits for tree in trees}
    return {key: Splits(restated[split] for split in splits) for key, splits in shared.items()}


def _refuse_too_few_names(trees: Sequence[Tree], native: Native, raw: Sequence[RawFeature]) -> None:
    """Where the user takes a numeric feature for codes, its splits must not tell of other numbers than those."""
    columns = native.columns
    named = [index for index, column in enumerate(columns) if raw[column.source].named_by_user and column.line]
    splits = distinct_splits(trees) if named else {}
    # To split off the missing value, XGBoost cuts just beyond the numbers that it saw, and the others at infinity.
    is_xgboost = native.kinds[0][0] == "xgboost"
    for index in named:
        feature = raw[columns[index].source]
        codes = ValueSet.of([(0, len(feature.cells) - 1)], missing=is_xgboost, integer=True)
        for values in columns[index].preimages(splits.get(index, [])):
            is_threshold = any(low < high for low, high in values.ranges)
            is_filled = bool(columns[index].fills)
            branches = [branch for branch in (values, ~values) if not (is_filled and branch.missing)]
            if is_threshold and any(branch & ORDINARY and not branch & codes for branch in branches):
                raise InputError(
                    f"the model was trained on other values of {feature.name!r} than the codes 0 to "
                    f"{len(feature.cells) - 1}, so the categories given cannot be its own. Name every code from 0 on."
                )
