"""The frozen model and its file."""

import hashlib
import json
import math
from collections.abc import Sequence
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from verishape.errors import InputError, suggestion
from verishape.files import MEBIBYTE, PathLike, decode_versioned, read_bytes, write_atomically
from verishape.frozen import Frozen
from verishape.geometry import Where
from verishape.model import exact
from verishape.model.fast import Scorer
from verishape.model.inputs import decode_point, encode
from verishape.model.parts import Calibration, Derived, Expert, Feature, Label, Training
from verishape.model.raw_table import category_text
from verishape.model.validation import validate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 1
MAX_FILE_SIZE = 256 * MEBIBYTE


class Model(Frozen, frozen=True, kw_only=True):
    """A list of experts. The largest of their scores decides: `classes[1]` from 0 upwards, else `classes[0]`."""

    format: str = "verishape-model"
    version: int = FORMAT_VERSION
    features: tuple[Feature, ...]
    target: str | None = None
    classes: tuple[Label, ...]
    strict: bool = False
    rounding: float = 0.0
    derived: tuple[Derived, ...] = ()
    experts: tuple[Expert, ...]
    calibration: Calibration | None = None
    training: Training | None = None
    notes: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it); never part of the meaning

    def __post_init__(self) -> None:
        validate(self)

    def __repr__(self) -> str:
        boxes = sum(len(expert.boxes) for expert in self.experts)
        kernels = sum(len(expert.kernels.weights) for expert in self.experts if expert.kernels)
        parts = f"{len(self.features)} features, {len(self.experts)} experts, {boxes} boxes, {kernels} kernels"
        return f"<Model of {self.classes[0]!r} or {self.classes[1]!r}: {parts}>"

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row: always the decision of the exact score."""
        same_type = type(self.classes[0]) is type(self.classes[1]) and not isinstance(self.classes[0], str)
        return np.array(self.classes, None if same_type else object)[self.fires(self.encode(X)).astype(int)]

    def decision_function(self, X: Any) -> np.ndarray:
        """The score of `classes[1]`: a double close to the exact score and of its sign, or minus infinity."""
        return self.scores(self.encode(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, in the order of `classes`."""
        return self.probabilities(self.decision_function(X))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """`predict_proba` of the rows with these scores."""
        if self.calibration is None:
            raise InputError("this model has no calibration, so it gives scores but no probabilities.")
        second = (1 + np.tanh((self.calibration.slope * scores + self.calibration.offset) / 2)) / 2
        return np.column_stack([1 - second, second])

    def plot(self, *, data: Any = None, spec: Any = None, features: Sequence[str] | None = None) -> "Figure":
        """The shapes or local models and their decision regions, or the one map of `features`."""
        return import_module("verishape.maps").plot_model(self, data=data, spec=spec, features=features)

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.to_json())

    def to_json(self) -> str:
        content = {"format": self.format, "version": self.version} | msgspec.to_builtins(self)
        return _outline(content, "") + "\n"

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the file that `save` writes."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()

    def encode(self, X: Any) -> np.ndarray:
        return encode(self.features, X)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """`decision_function` of encoded rows."""
        scores, errors = self.scorer.expert_scores(rows)
        best = scores.max(axis=1, initial=-np.inf)
        with np.errstate(invalid="ignore"):
            certain = (np.abs(scores) > errors) | (errors == 0)
            settled = certain.all(axis=1) | ((scores > errors).any(axis=1) & np.isfinite(errors).all(axis=1))
        doubtful = np.flatnonzero(~settled)
        known: dict[bytes, float] = {}
        for index in doubtful:
            if (key := rows[index].tobytes()) not in known:
                value = exact.score(self, decode_point(self.features, rows[index]))
                known[key] = -math.inf if value is None else float(value)
            best[index] = known[key]
        return best

    def fires(self, rows: np.ndarray) -> np.ndarray:
        """Which encoded rows get `classes[1]`."""
        scores = self.scores(rows)
        return scores > 0 if self.strict else scores >= 0

    def inside(self, where: Where, rows: np.ndarray) -> np.ndarray:
        """Which encoded rows meet all of these conditions."""
        mask = np.ones(len(rows), bool)
        for name, condition in where.items():
            mask &= condition.mask(rows[:, self.column(name)], self.feature(name).categories)
        return mask

    def column(self, name: str) -> int:
        if name not in self._columns:
            raise InputError(f"the model has no feature {name!r}. {suggestion(name, self._columns)}")
        return self._columns[name]

    def feature(self, name: str) -> Feature:
        return self.features[self.column(name)]

    def class_index(self, label: object) -> int:
        """0 or 1. A label is named by its value or by that value's text."""
        index = find_label(label, self.classes)
        if index is None:
            raise InputError(f"the model has no class {label!r}. {suggestion(label, self.classes)}{self.naming_hint}")
        return index

    @property
    def naming_hint(self) -> str:
        """A native file does not record what its classes are called."""
        unnamed = "imported" in self.notes and self.classes == (0, 1)
        return " To name an imported model's classes, pass --classes to 'verishape import'." if unnamed else ""

    def sources(self, name: str) -> frozenset[str]:
        """The features that a feature or a derived feature is computed from."""
        return self._sources[name]

    def features_of(self, expert: Expert) -> frozenset[str]:
        """The features that an expert reads."""
        direct = frozenset(name for box in expert.boxes for name in box.where)
        return direct.union(*map(self.sources, expert.kernels.inputs if expert.kernels else ()))

    @cached_property
    def used_features(self) -> frozenset[str]:
        return frozenset().union(*map(self.features_of, self.experts))

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {feature.name: index for index, feature in enumerate(self.features)}

    @cached_property
    def _sources(self) -> dict[str, frozenset[str]]:
        sources = {feature.name: frozenset([feature.name]) for feature in self.features}
        for derived in self.derived:
            names = [derived.indicator.feature] if derived.indicator else derived.tanh.weights if derived.tanh else []
            sources[derived.name] = frozenset().union(*(sources[name] for name in names))
        return sources


def find_label(label: object, classes: tuple[Label, ...]) -> int | None:
    """The index of the class with this value or, failing that, with this text."""

    def folded(value: object) -> str | None:
        text = category_text(value)
        return text.lower() if text in ("True", "False", "TRUE", "FALSE") else text

    for index, known in enumerate(classes):
        if isinstance(known, str) == isinstance(label, str) and known == label:
            return index
    return next((index for index, known in enumerate(classes) if folded(known) == folded(label)), None)


def load_model(path: PathLike) -> Model:
    """Read a model file. No code is run."""
    content = read_bytes(path, limit=MAX_FILE_SIZE, what="model file")
    return decode_versioned(content, Model, source=path, kind="model", newest=FORMAT_VERSION)


def _outline(value: Any, indent: str, key: str = "") -> str:
    """JSON with a line for each feature and box, so that two versions of a model can be compared as text."""
    inner = indent + " "
    if isinstance(value, dict) and key in ("", "experts", "kernels") and value:
        lines = [f"{inner}{json.dumps(name)}: {_outline(part, inner, name)}" for name, part in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list | tuple) and key in ("features", "derived", "experts", "boxes") and value:
        return "[\n" + ",\n".join(inner + _outline(part, inner, key) for part in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
