"""What makes a model well formed, beyond the types of its parts."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, assert_never

import numpy as np

from verishape.errors import InputError, suggestion
from verishape.expressions.formulas import Formula
from verishape.geometry import Condition
from verishape.model.calibration import Calibration
from verishape.model.parts import LEAF, Derived, Feature, Forest, Kernels
from verishape.model.terms import BoxTerm, KernelTerm, LinearTerm, TreeTerm

if TYPE_CHECKING:
    from verishape.model.model import Model

MAX_FEATURES = 10_000
MAX_EXPERTS = 1_000
MAX_CLASSES = 100
MAX_TERMS = 1_000_000
MAX_TANH_DEPTH = 4
MAX_NOTES_DEPTH = 32
MAX_SMOOTH_NUMBER = 1e100  # keeps the error bounds of kernels and tanh clear of overflow


def validate(model: "Model") -> None:
    _at_most(len(model.features) + len(model.derived), MAX_FEATURES, "features")
    _at_most(len(model.experts), MAX_EXPERTS, "experts")
    _at_most(model.size, MAX_TERMS, "boxes and kernels")
    _distinct([f.name for f in model.features] + [d.name for d in model.derived], "feature name")
    if not model.features:
        raise InputError("a model needs at least one feature.")
    for name, categories in model.categories.items():
        _distinct(categories, f"category of {name!r}")
    if not all(0 <= rounding < math.inf for rounding in (model.rounding, model.relative_rounding)):
        raise InputError("'rounding' must be a finite number, 0 or more.")
    _decision(model)
    _savable(model)

    features = {feature.name: feature for feature in model.features}
    depth = {feature.name: 0 for feature in model.features if feature.categories is None}
    plain_numbers = {*depth, *model.formulas}
    for derived in model.derived:
        depth[derived.name] = _derived_depth(derived, features, depth)
        features |= {derived.name: Feature(derived.name)} if derived.formula else {}
    for expert, terms in zip(model.experts, model.terms, strict=True):
        _finite([expert.intercept], "an intercept or a box's weight")
        for term in terms:
            match term:
                case BoxTerm():
                    _finite(term.weights.tolist(), "an intercept or a box's weight")
                    for name, condition in term.conditions:
                        validate_condition(name, condition, features)
                case TreeTerm():
                    _forest(term.forest, {feature.name: feature for feature in model.features})
                case LinearTerm():
                    _numeric_inputs(term.weights, plain_numbers, "numeric feature or a formula")
                    _finite(term.weights.values(), "a linear weight", MAX_SMOOTH_NUMBER)
                case KernelTerm():
                    _kernels(term.kernels, depth)
                case _:
                    assert_never(term)


def version_needed(model: "Model") -> int:
    """1 if the model uses nothing that came later, so that its file and digest stay what they were."""
    calibration = model.calibration
    later = (
        len(model.classes) != 2,
        model.decision != "highest" or model.cutoff or model.relative_rounding or model.formulas,
        calibration and (calibration.curve or calibration.rounding or calibration.inner),
        any(expert.linear or expert.forest or expert.label is not None for expert in model.experts),
    )
    return 2 if any(later) else 1


def read_formulas(model: "Model") -> dict[str, Formula]:
    formulas: dict[str, Formula] = {}
    if texts := {derived.name: derived.formula for derived in model.derived if derived.formula is not None}:
        from verishape.expressions.reading import FormulaReader

        reader = FormulaReader(model.positions.keys() - model.categories.keys(), formulas)
        for name, text in texts.items():
            try:
                formulas[name] = reader.formula(text)
            except InputError as error:
                raise InputError(f"in the formula {name!r}: {error}") from None
    return formulas


def _decision(model: "Model") -> None:
    classes = model.classes
    _at_most(len(classes), MAX_CLASSES, "classes")
    if len(classes) == 1 or len(set(classes)) < len(classes):
        raise InputError(f"a model has two or more different classes, or none, not {list(classes)}.")
    _finite([model.cutoff], "the cut-off")
    if model.cutoff and len(classes) != 2:
        raise InputError("only a model of two classes has a 'cutoff'.")
    labels = [expert.label for expert in model.experts]
    if len(classes) > 2:
        if None in labels:
            raise InputError("with three or more classes, each expert names its 'class'.")
        if model.experts_by_class[0] and model.decision == "priority":
            raise InputError(f"under the 'priority' rule the first class, {classes[0]!r}, has no experts.")
    elif any(label is not None and model.class_index(label) != 1 for label in labels):
        raise InputError("with two classes, every expert scores the second.")
    if not classes and not model.experts:
        raise InputError("a regressor needs an expert.")
    if model.calibration:
        if not classes or (len(classes) > 2 and model.decision == "priority"):
            raise InputError("neither a regressor nor the 'priority' rule of several classes has a 'calibration'.")
        if model.calibration.inner and len(classes) > 2:
            raise InputError("only a model of two classes has an 'inner' calibration.")
        _calibration(model.calibration)


def _calibration(calibration: Calibration) -> None:
    curve = calibration.curve
    if inner := calibration.inner:
        if inner.inner or not inner.slope > 0:
            raise InputError("an 'inner' calibration has a slope above 0, and no 'inner' of its own.")
        _calibration(inner)
    _finite(
        [calibration.slope, calibration.offset, *(place for place, _ in curve)], "the calibration's slope or offset"
    )
    rises = all(a[0] < b[0] and 0 <= a[1] <= b[1] <= 1 for a, b in pairwise(curve))
    if len(curve) == 1 or not rises or not 0 <= calibration.rounding < 1:
        raise InputError("a calibration's 'curve' is two or more points from left to right, which rise from 0 to 1.")


def validate_condition(name: str, condition: Condition, features: dict[str, Feature]) -> None:
    if name not in features:
        raise InputError(f"a condition names the unknown feature {name!r}. {suggestion(name, features)}")
    categories = features[name].categories
    bounds = condition.ends
    _finite(bounds, f"a bound on {name!r}")
    if condition.is_missing and (bounds or condition.one_of is not None):
        raise InputError(f"a condition on {name!r} has 'is_missing' beside other tests; use 'or_missing'.")
    if categories is None and condition.one_of is not None:
        raise InputError(f"{name!r} is numeric, so a condition on it cannot have 'in'.")
    if categories is not None and bounds:
        raise InputError(f"{name!r} is categorical, so a condition on it cannot have bounds.")
    if unknown := sorted(set(condition.one_of or ()).difference(categories or ())):
        raise InputError(f"{name!r} has no category {unknown[0]!r}. {suggestion(unknown[0], categories or ())}")


def _savable(model: "Model") -> None:
    _finite([label for label in model.classes if isinstance(label, float)], "a class")
    for name, seen in (model.training.features if model.training else {}).items():
        _finite([end for end in (seen.min, seen.max) if end is not None], f"an end of the training range of {name!r}")
    level: list[object] = [model.notes]
    for _ in range(MAX_NOTES_DEPTH):
        held = (part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list))
        level = [inner for parts in held for inner in parts]
    if level:
        raise InputError(f"'notes' may nest at most {MAX_NOTES_DEPTH} levels deep.")


def _derived_depth(derived: Derived, features: dict[str, Feature], depth: dict[str, int]) -> int:
    if sum(way is not None for way in (derived.indicator, derived.tanh, derived.formula)) != 1:
        raise InputError(f"derived feature {derived.name!r} needs exactly one of 'formula', 'indicator' and 'tanh'.")
    if derived.indicator:
        validate_condition(derived.indicator.feature, derived.indicator, features)
    if not derived.tanh:
        return 0
    _numeric_inputs(derived.tanh.weights, depth)
    _finite([derived.tanh.bias, *derived.tanh.weights.values()], "a tanh weight", MAX_SMOOTH_NUMBER)
    deepest = 1 + max((depth[name] for name in derived.tanh.weights), default=0)
    _at_most(deepest, MAX_TANH_DEPTH, "levels of tanh")
    return deepest


def _forest(forest: Forest, features: dict[str, Feature]) -> None:
    for split in forest.splits:
        validate_condition(split.feature, split, features)
        if split.gt is not None or split.ge is not None:
            raise InputError(f"a split on {split.feature!r} sends the lower values left, so it has no 'gt' or 'ge'.")
    if not forest.trees:
        raise InputError("a 'forest' needs a tree.")
    for tree in forest.trees:
        in_range = tree.nodes and min(tree.nodes) >= LEAF and max(tree.nodes) < len(forest.splits)
        to_come = 1 + np.cumsum(np.where(np.array(tree.nodes if in_range else [0]) == LEAF, -1, 1))
        if to_come[-1] or not to_come[:-1].all() or 2 * len(tree.weights) != len(tree.nodes) + 1:
            raise InputError("a tree's 'nodes' must list splits and leaves in preorder, with a weight for each leaf.")
        if not np.isfinite(tree.weights).all():
            raise InputError("a leaf's weight must be finite.")


def _kernels(kernels: Kernels, numeric: dict[str, int]) -> None:
    _numeric_inputs(kernels.inputs, numeric)
    if any(len(row) != len(kernels.inputs) for row in (kernels.gamma, *kernels.centers)):
        raise InputError("'gamma' and each of the 'centers' need one number for each of the kernel's inputs.")
    if len(kernels.weights) != len(kernels.centers):
        raise InputError("kernels need as many 'weights' as 'centers'.")
    for row in (kernels.gamma, kernels.weights, *kernels.centers):
        _finite(row, "a kernel's gamma, center or weight", MAX_SMOOTH_NUMBER)
    if any(gamma < 0 for gamma in kernels.gamma):
        raise InputError("a kernel's 'gamma' is never negative.")


def _numeric_inputs(
    names: Iterable[str], numeric: Collection[str], what: str = "numeric or earlier derived feature"
) -> None:
    for name in names:
        if name not in numeric:
            raise InputError(f"{name!r} is not a {what}. {suggestion(name, numeric)}")


def _finite(numbers: Iterable[float], what: str, limit: float = math.inf) -> None:
    for number in numbers:
        if not abs(number) < limit:
            size = f" and below {limit:g} in size" if limit < math.inf else ""
            raise InputError(f"{what} is {number}, but must be finite{size}.")


def _distinct(names: Iterable[str], what: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"the {what} {name!r} appears {count} times.")


def _at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"a model may have at most {limit:,} {what}, and this one has {count:,}.")
