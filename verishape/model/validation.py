"""What makes a model well formed, beyond the types of its parts."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from verishape.errors import InputError, suggestion
from verishape.geometry import Condition
from verishape.model.parts import Derived, Feature, Kernels

if TYPE_CHECKING:
    from verishape.model.model import Model

MAX_FEATURES = 10_000
MAX_EXPERTS = 1_000
MAX_TERMS = 1_000_000
MAX_TANH_DEPTH = 4
MAX_NOTES_DEPTH = 32
MAX_SMOOTH_NUMBER = 1e100  # keeps the error bounds of kernels and tanh clear of overflow


def validate(model: "Model") -> None:
    terms = sum(len(e.boxes) + (len(e.kernels.weights) if e.kernels else 0) for e in model.experts)
    _at_most(len(model.features) + len(model.derived), MAX_FEATURES, "features")
    _at_most(len(model.experts), MAX_EXPERTS, "experts")
    _at_most(terms, MAX_TERMS, "boxes and kernels")
    _distinct([f.name for f in model.features] + [d.name for d in model.derived], "feature name")
    if not model.features:
        raise InputError("a model needs at least one feature.")
    if len(model.classes) != 2 or model.classes[0] == model.classes[1]:
        raise InputError(f"a model has two different classes, not {list(model.classes)}.")
    if not 0 <= model.rounding < math.inf:
        raise InputError("'rounding' must be a finite number, 0 or more.")
    _savable(model)
    features = {feature.name: feature for feature in model.features}
    for feature in model.features:
        if feature.categories is not None:
            _distinct(feature.categories, f"category of {feature.name!r}")
    depth = {feature.name: 0 for feature in model.features if feature.categories is None}
    for derived in model.derived:
        depth[derived.name] = _derived_depth(derived, features, depth)
    for expert in model.experts:
        _finite([expert.intercept, *(box.weight for box in expert.boxes)], "an intercept or a box's weight")
        if expert.kernels:
            _kernels(expert.kernels, depth)
    for name, condition in dict.fromkeys(s for e in model.experts for box in e.boxes for s in box.where.items()):
        validate_condition(name, condition, features)


def validate_condition(name: str, condition: Condition, features: dict[str, Feature]) -> None:
    if name not in features:
        raise InputError(f"a condition names the unknown feature {name!r}. {suggestion(name, features)}")
    categories = features[name].categories
    bounds = [b for b in (condition.gt, condition.ge, condition.lt, condition.le) if b is not None]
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
    if model.calibration:
        _finite([model.calibration.slope, model.calibration.offset], "the calibration's slope or offset")
    for name, seen in (model.training.features if model.training else {}).items():
        _finite([end for end in (seen.min, seen.max) if end is not None], f"an end of the training range of {name!r}")
    level: list[object] = [model.notes]
    for _ in range(MAX_NOTES_DEPTH):
        held = (part.values() if isinstance(part, dict) else part for part in level if isinstance(part, dict | list))
        level = [inner for parts in held for inner in parts]
    if level:
        raise InputError(f"'notes' may nest at most {MAX_NOTES_DEPTH} levels deep.")


def _derived_depth(derived: Derived, features: dict[str, Feature], depth: dict[str, int]) -> int:
    if derived.indicator and not derived.tanh:
        validate_condition(derived.indicator.feature, derived.indicator, features)
        return 0
    if derived.indicator or not derived.tanh:
        raise InputError(f"derived feature {derived.name!r} needs exactly one of 'indicator' and 'tanh'.")
    _numeric_inputs(derived.tanh.weights, depth)
    _finite([derived.tanh.bias, *derived.tanh.weights.values()], "a tanh weight", MAX_SMOOTH_NUMBER)
    deepest = 1 + max((depth[name] for name in derived.tanh.weights), default=0)
    _at_most(deepest, MAX_TANH_DEPTH, "levels of tanh")
    return deepest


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


def _numeric_inputs(names: Iterable[str], numeric: dict[str, int]) -> None:
    for name in names:
        if name not in numeric:
            raise InputError(f"{name!r} is not a numeric or earlier derived feature. {suggestion(name, numeric)}")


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
