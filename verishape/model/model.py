"""The frozen model and its file."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from verishape.errors import InputError, suggestion
from verishape.expressions.formulas import Formula, names_in
from verishape.expressions.predicates import Predicate, all_of, meets
from verishape.files import MEBIBYTE, PathLike, decode_versioned, read_bytes, write_atomically
from verishape.frozen import Frozen
from verishape.geometry import Where
from verishape.model import fast
from verishape.model.calibration import Calibration
from verishape.model.cutoff import cutoff_for
from verishape.model.decision import DecisionRule, RuleName
from verishape.model.derived import Approximate, ModelColumns
from verishape.model.inputs import encode
from verishape.model.parts import Derived, Expert, Feature, Label, Training
from verishape.model.raw_table import category_text
from verishape.model.remembered import Remembered
from verishape.model.terms import AnyTerm, BoxTerm, terms_of
from verishape.model.validation import read_formulas, validate, version_needed
from verishape.numeric.doubles import LARGEST

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT_VERSION = 2
MAX_FILE_SIZE = 256 * MEBIBYTE


class Model(Frozen, frozen=True, kw_only=True):
    """A frozen classifier, or a regressor if it has no `classes`: experts that give scores, and a rule that decides."""

    format: str = "verishape-model"
    version: int = 1  # set to the oldest version of the file that can hold this model
    features: tuple[Feature, ...]
    target: str | None = None
    classes: tuple[Label, ...] = ()
    decision: RuleName = "highest"  # of three or more classes
    cutoff: float = 0.0  # of two classes
    strict: bool = False
    rounding: float = 0.0
    relative_rounding: float = 0.0  # adds this share of the sizes of all linear terms to `rounding`
    derived: tuple[Derived, ...] = ()
    experts: tuple[Expert, ...]
    calibration: Calibration | None = None
    training: Training | None = None
    notes: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it); never part of the meaning

    def __post_init__(self) -> None:
        validate(self)
        msgspec.structs.force_setattr(self, "version", version_needed(self))

    def __repr__(self) -> str:
        what = " or ".join(map(repr, self.classes)) or self.target or "a number"
        return f"<Model of {what}: {len(self.features)} features, {len(self.experts)} experts, {self.size:,} parts>"

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row, which is always the decision of the exact scores; of a regressor, the score."""
        if not self.classes:
            return self.decision_function(X)
        plain = len(set(map(type, self.classes))) == 1 and not isinstance(self.classes[0], str)
        return np.array(self.classes, None if plain else object)[self.decide(self.encode(X))]

    def decision_function(self, X: Any) -> np.ndarray:
        """The score of `classes[1]`, on the same side of the cut-off as the exact one, or minus infinity.

        With three or more classes, there is a column for each.
        """
        scores = self.class_scores(self.encode(X))
        return scores if len(self.classes) > 2 else scores[:, -1]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, in the order of `classes`."""
        return self.probabilities(self.decision_function(X))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """`predict_proba` of the rows with this `decision_function`."""
        if self.calibration is None:
            raise InputError("this model has no calibration, so it gives scores but no probabilities.")
        if len(self.classes) == 2:
            second = self.calibration.probabilities(scores)
            return np.column_stack([1 - second, second])
        if self.calibration.curve:
            shares = self.calibration.probabilities(scores)
        else:
            finite = np.maximum(scores, -LARGEST / 2)
            shares = np.exp(self.calibration.slope * (finite - finite.max(axis=1, keepdims=True)))
        return shares / shares.sum(axis=1, keepdims=True)

    def with_cutoff(self, *, probability: float | None = None, score: float | None = None) -> "Model":
        """The same model, predicting `classes[1]` from this probability, or from this score, upwards."""
        cutoff, rounding = cutoff_for(self, probability, score)
        return msgspec.structs.replace(self, cutoff=cutoff, strict=False, rounding=rounding)

    def plot(
        self, *, data: Any = None, spec: Any = None, features: Sequence[str] | None = None, maps: bool = True
    ) -> "Figure":
        """The shapes or local models, and maps of the decision unless `maps` is false; or the one map of `features`."""
        from verishape import display

        return display.model_figure(self, data, spec, features, maps)

    def save(self, path: PathLike) -> None:
        """Write the model file, which `load_model` reads."""
        write_atomically(path, self.to_json())

    def to_json(self) -> str:
        content = {"format": self.format, "version": self.version} | msgspec.to_builtins(self)
        return _outline(content, "") + "\n"

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the file that `save` writes."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()

    def encode(self, X: Any) -> np.ndarray:
        return encode(self.features, X, Remembered.if_valid(self.notes))

    def columns(self, rows: np.ndarray) -> ModelColumns:
        """Encoded rows by name, with the derived features."""
        return ModelColumns(self, rows)

    def expert_scores(self, rows: np.ndarray) -> Approximate:
        """Scores of encoded rows in floating point, with their errors: a column for each expert."""
        return fast.expert_scores(self, rows)

    def class_scores(self, rows: np.ndarray) -> np.ndarray:
        """Scores of encoded rows, a column for each class, from which `rule.decide` gives the exact decision."""
        return fast.settled_scores(self, rows)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """One score for each encoded row: the model's only one or, with more classes, that of the class given."""
        scores = self.class_scores(rows)
        return scores[np.arange(len(rows)), self.rule.decide(scores)] if len(self.classes) > 2 else scores[:, -1]

    def decide(self, rows: np.ndarray) -> np.ndarray:
        """The index of each encoded row's class."""
        return self.rule.decide(self.class_scores(rows))

    def fires(self, rows: np.ndarray) -> np.ndarray:
        """Which encoded rows get the second of two classes."""
        assert len(self.classes) == 2
        return self.decide(rows) == 1

    def possible_classes(self, rows: np.ndarray) -> np.ndarray:
        """For each encoded row and class, whether an imported model's native rounding could give the row that class."""
        scores = self.class_scores(rows)
        given = self.rule.decide(scores)[:, None] == np.arange(len(self.classes))
        if not self.is_rounded:
            return given
        doubt = fast.native_rounding(self, rows) + fast.class_scores(self, rows).errors.max(axis=1)
        return given | (self.rule.margins(scores) >= -(1 if self.rule.name == "priority" else 2) * doubt[:, None])

    def inside(self, where: Where, rows: np.ndarray) -> np.ndarray:
        """Which encoded rows meet all of these conditions, on features or formulas."""
        return self.columns(rows).mask(self.predicate_of(where))

    def memberships(self, rows: np.ndarray, expert: int) -> np.ndarray:
        """For each encoded row, which of an expert's boxes hold it."""
        term = next((term for term in self.terms[expert] if isinstance(term, BoxTerm)), None)
        return term.memberships(self.columns(rows)).T if term else np.zeros((len(rows), 0), bool)

    def class_of_expert(self, expert: int) -> int:
        """The column of `class_scores` to which an expert belongs."""
        return next(given for given, experts in enumerate(self.experts_by_class) if expert in experts)

    def predicate_of(self, where: Where) -> Predicate:
        """A box as a predicate on the features alone."""
        named = {name: self.formulas[name] if name in self.formulas else self.feature(name).name for name in where}
        return all_of(meets(named[name], condition) for name, condition in where.items())

    def column(self, name: str) -> int:
        if name not in self.positions:
            raise InputError(f"the model has no feature {name!r}. {suggestion(name, self.positions)}")
        return self.positions[name]

    def feature(self, name: str) -> Feature:
        return self.features[self.column(name)]

    def class_index(self, label: object) -> int:
        """A label is named by its value or by that value's text."""
        index = find_label(label, self.classes)
        if index is None:
            raise InputError(f"the model has no class {label!r}. {suggestion(label, self.classes)}{self.naming_hint}")
        return index

    def may_mean_a_class(self, label: object) -> bool:
        """Whether a label that the model lacks is more likely a slip than a class of some other model."""
        spellings = [str(known).strip().casefold() for known in self.classes]
        named_alike = isinstance(label, str) == any(isinstance(known, str) for known in self.classes)
        return str(label).strip().casefold() in spellings or not named_alike

    @property
    def naming_hint(self) -> str:
        """A native file does not record what its classes are called."""
        unnamed = "imported" in self.notes and self.classes == tuple(range(len(self.classes)))
        return " To name an imported model's classes, pass --classes to 'verishape import'." if unnamed else ""

    def sources(self, name: str) -> frozenset[str]:
        """The features that a feature or a derived feature is computed from."""
        return self._sources[name]

    def features_of(self, expert: Expert) -> frozenset[str]:
        """The features that an expert reads."""
        known = (terms for own, terms in zip(self.experts, self.terms, strict=True) if own is expert)
        terms = next(known, None) or terms_of(expert, self.categories)
        return frozenset().union(*(self.sources(name) for term in terms for name in term.names))

    def breakpoints(self, name: str) -> list[float]:
        """The values of a numeric feature or formula at or around which some term changes, in order."""
        return sorted({place for terms in self.terms for term in terms for place in term.breakpoints(name)})

    @property
    def is_rounded(self) -> bool:
        """Whether this is an imported model whose native scores are not the exact ones."""
        return bool(self.rounding or self.relative_rounding)

    @cached_property
    def is_stepwise(self) -> bool:
        """Whether every score is constant between the `breakpoints`."""
        return all(term.is_stepwise for terms in self.terms for term in terms)

    @cached_property
    def size(self) -> int:
        """How many boxes, linear terms and kernels it has."""
        return sum(term.size for terms in self.terms for term in terms)

    @cached_property
    def rule(self) -> DecisionRule:
        if not self.classes:
            raise InputError("this model is a regressor: it gives a score, but no class.")
        name = self.decision if len(self.classes) > 2 else "priority"
        return DecisionRule(name, len(self.classes), self.strict, self.cutoff)

    @cached_property
    def terms(self) -> tuple[tuple[AnyTerm, ...], ...]:
        """Each expert's terms."""
        return tuple(terms_of(expert, self.categories) for expert in self.experts)

    @cached_property
    def experts_by_class(self) -> tuple[list[int], ...]:
        """For each class, the indices of its experts. Of two classes the first has none; a regressor has one list."""
        everyone = list(range(len(self.experts)))
        if len(self.classes) <= 2:
            return ([], everyone) if self.classes else (everyone,)
        owners = [self.class_index(expert.label) for expert in self.experts]
        return tuple([index for index in everyone if owners[index] == given] for given in range(len(self.classes)))

    @cached_property
    def formulas(self) -> dict[str, Formula]:
        """The derived features that are formulas, each written out in the features alone."""
        return read_formulas(self)

    @cached_property
    def used_features(self) -> frozenset[str]:
        return frozenset().union(*map(self.features_of, self.experts))

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each feature's column in encoded rows."""
        return {feature.name: index for index, feature in enumerate(self.features)}

    @cached_property
    def categories(self) -> dict[str, tuple[str, ...]]:
        return {feature.name: feature.categories for feature in self.features if feature.categories is not None}

    @cached_property
    def _sources(self) -> dict[str, frozenset[str]]:
        sources = {feature.name: frozenset([feature.name]) for feature in self.features}
        for derived in self.derived:
            if derived.indicator:
                names = [derived.indicator.feature]
            else:
                names = list(derived.tanh.weights) if derived.tanh else names_in(self.formulas[derived.name])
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
    if isinstance(value, dict) and key in ("", "experts", "kernels", "forest") and value:
        lines = [f"{inner}{json.dumps(name)}: {_outline(part, inner, name)}" for name, part in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list | tuple) and key in ("features", "derived", "experts", "boxes", "trees") and value:
        return "[\n" + ",\n".join(inner + _outline(part, inner, key) for part in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
