"""From what was read of a native model to a `Model` that has passed its test."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from verishape.adapters.native import Hints, Kind, Native
from verishape.adapters.self_test import self_test, takes_missing
from verishape.adapters.trees import boxes_of
from verishape.errors import InputError, VerishapeWarning
from verishape.model import Expert, Feature, Label, Model, category_text

NOTE = "imported"
MAX_CODES = 100_000


def tested_model(native: Native, kind: Kind, hints: Hints) -> Model:
    features = _features(native, hints)
    boxes = boxes_of(native.trees, features)  # before the library first predicts, which hangs on nodes in a cycle
    required = not takes_missing(native)
    model = Model(
        features=tuple(replace(feature, required=required) for feature in features),
        target=hints.target,
        classes=_labels(native.classes if hints.classes is None else hints.classes),
        strict=native.strict,
        rounding=native.rounding,
        experts=(Expert(native.intercept, boxes, native.kernels),),
        calibration=native.calibration,
    )
    library, name = kind
    version, count = sys.modules[library].__version__, self_test(model, native)
    return replace(model, notes={NOTE: {"library": library, "version": version, "class": name, "tested_inputs": count}})


def _labels(classes: Sequence[Any]) -> tuple[Label, ...]:
    labels = tuple(label.item() if isinstance(label, np.generic) else label for label in classes)
    if isinstance(classes, str) or not all(isinstance(label, Label) for label in labels):
        raise InputError(f"the classes must be two texts, numbers or Booleans, not {classes!r}.")
    return labels


def _features(native: Native, hints: Hints) -> tuple[Feature, ...]:
    given, features = hints.categories_by_column(native.names), []
    for column, name in enumerate(native.names):
        stored, named = (_texts(lists.get(column)) for lists in (native.categories, given))
        count = native.coded.get(column, 0)
        if stored is not None and named not in (None, stored):
            raise InputError(f"the model names the categories of {name!r} itself: {list(stored)}.")
        if count > MAX_CODES:
            raise InputError(f"the codes of a category may reach {MAX_CODES:,}, and those of {name!r} reach {count:,}.")
        if named is not None and len(named) < count:
            raise InputError(f"the model knows codes up to {count - 1} for {name!r}, so name at least {count}.")
        if count and named is None:
            named = _texts(range(count))
            warnings.warn(
                f"the model knows the categories of {name!r} only by their codes, so proofs cover the codes 0 to "
                f"{count - 1}. Name them all with --categories, or with categories= in import_model.",
                VerishapeWarning,
                stacklevel=4,
            )
        features.append(Feature(name, stored or named))
    return tuple(features)


def _texts(values: Sequence[Any] | None) -> tuple[str, ...] | None:
    return None if values is None else tuple(str(category_text(value)) for value in values)
