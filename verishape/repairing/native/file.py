"""The native file of a model: matched to the model, written again with a repair, and imported as it will ship."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from verishape.adapters.assembly import raw_scores, tested_model
from verishape.adapters.features import raw_features
from verishape.adapters.hints import Hints
from verishape.adapters.native_files import READERS, identify, import_file
from verishape.adapters.readers.catalogue import of_kind
from verishape.adapters.readers.kinds import kind_of, unwrapped
from verishape.adapters.rows import rows_and_labels
from verishape.errors import InputError, InternalError, VerishapeWarning
from verishape.files import PathLike
from verishape.geometry import Condition, Value, ValueSet, Where
from verishape.model import OTHER, Box, Model, encode
from verishape.model.imported import NOTE
from verishape.model.terms import TreeTerm
from verishape.repairing.native.lightgbm import LightGBMFormat
from verishape.repairing.native.trees import Format, Node, Overlay
from verishape.repairing.native.xgboost import XGBoostFormat

LIBRARIES = ("xgboost", "lightgbm")
ROWS_COUNTED = 2000  # for the covers of new nodes


class Source(NamedTuple):
    """A booster or its file, and where its repair is to go."""

    booster: Any
    is_the_model: bool  # whether the user passed it as the model, so that it has just been imported
    output: PathLike


def native_source(model: Any, native: Any, output: PathLike | None) -> Source | None:
    """None if no native file is to be written."""
    if output is None:
        if native is not None:
            raise InputError("--native needs --native-out, and native= needs native_out=: where to write the repair.")
        return None
    booster = model if native is None else native
    is_path = isinstance(booster, str | os.PathLike)
    if (identify(booster)[0] if is_path else kind_of(booster := unwrapped(booster))[0]) not in LIBRARIES:
        raise InputError(
            "a native file can be written for an XGBoost or LightGBM model alone. Name the one that the model was "
            "imported from with --native, or with native= in Python."
        )
    return Source(booster, native is None, output)


class NativeFile:
    """`missing_value` is the number that XGBoost is passed as `missing=`, where the file does not record it."""

    def __init__(self, source: Source, model: Model, data: Any, missing_value: float | None = None) -> None:
        self._model, self._hints = model, _hints_for(model, data)
        if isinstance(source.booster, str | os.PathLike):
            library, content = identify(source.booster)
        else:
            library, content = kind_of(source.booster)[0], _saved(source.booster)
            marker = getattr(source.booster, "missing", None)
            missing_value = marker if marker is not None and marker == marker else missing_value
        self.library, note = str(library), model.notes.get(NOTE)
        if not isinstance(note, dict) or note.get("library") != library:
            raise self._mismatch()
        with warnings.catch_warnings(action="ignore", category=VerishapeWarning):
            if isinstance(source.booster, str | os.PathLike) and not source.is_the_model:
                import_file(source.booster, self._hints)  # in a process of its own, as damage can crash a library
            self._hints = replace(self._hints, missing_value=missing_value if library == "xgboost" else None)
            self._format = _format(self.library, content, model, self._hints.missing_value, source.output)
            native = self._format.read(self._hints)
            if len(native.scores) == 2:
                raise InputError(
                    "a booster with a score for each of two classes cannot be written. Train a binary one."
                )
            native = of_kind(native, (self.library, "Booster"))
            self._trees = [score.trees for score in raw_scores(native, raw_features(native, self._hints)[0])]
            imported = model if source.is_the_model else tested_model(native, self._hints)
        if (imported.features, imported.experts) != (model.features, model.experts):
            raise self._mismatch()
        self._rounding = imported.rounding

    def _mismatch(self) -> InputError:
        advice = " If XGBoost is passed missing=, give --missing-value." if self.library == "xgboost" else ""
        return InputError(
            f"the model is no import of this {self.library} model, so it cannot be written there.{advice}"
        )

    def unchanged(self) -> bytes:
        return self._format.written([{} for _ in self._trees], [[] for _ in self._trees])

    def writable(self, where: Where) -> Where:
        """The least box around this one that splits of the library's can cut out."""
        return {name: self._widened(name, condition) for name, condition in where.items()}

    def rewritten(self, repaired: Model, usual: Mapping[str, Value], rows: np.ndarray) -> tuple[bytes, Model]:
        """The file of a repaired model, and the import of that file."""
        model = self._model
        codes = {model.column(name): encode([model.feature(name)], [{name: usual[name]}])[0, 0] for name in usual}
        overlay, changed, added = Overlay(model, self._format, codes, rows[:ROWS_COUNTED]), [], []
        for score, (trees, old, new) in enumerate(zip(self._trees, model.experts, repaired.experts, strict=True)):
            before, after = _by_tree(old.boxes), _by_tree(new.boxes)
            lone = after.pop(None, [])
            own: dict[int, Node] = {}
            for number in (n for n in after if n is not None and after[n] != before.get(n)):
                reads = {name for box in after[number] for name in box.where}
                pruning = overlay if reads.isdisjoint(usual) else Overlay(model, self._format, {}, rows[:ROWS_COUNTED])
                own[number] = pruning.on(trees[number], self._format.covers(score, number), after[number])
            changed.append(own)
            # The boxes of one patch share a weight, and make one tree, so that no rounding tells them apart.
            added.append([overlay.of(list(boxes)) for _, boxes in groupby(lone, lambda box: (box.tree, box.weight))])
        content = self._format.written(changed, added)
        return content, self._imported(content)

    def _imported(self, content: bytes) -> Model:
        """With the cut-off and the calibration that the model was given after its own import."""
        with warnings.catch_warnings(action="ignore", category=VerishapeWarning):
            try:
                native = READERS[self.library](content, self._hints)
                imported = tested_model(of_kind(native, (self.library, "Booster")), self._hints)
            except InputError as error:
                raise InternalError(f"the repaired {self.library} file cannot be imported: {error}") from None
        model, kept = self._model, ("cutoff", "strict", "calibration")
        if lost := [own.name for own, old in zip(imported.features, model.features, strict=True) if own != old]:
            raise InputError(f"the repaired file would know fewer codes of {lost[0]!r}. Import it with --categories.")
        rounding = imported.rounding + max(model.rounding - self._rounding, 0) * (1 + 2.0**-20)
        return msgspec.structs.replace(imported, rounding=rounding, **{key: getattr(model, key) for key in kept})

    def _widened(self, name: str, condition: Condition) -> Condition:
        categories = self._model.categories.get(name)
        if categories is None:
            return self._format.widened(ValueSet.meeting(condition, None)).conditions(None)[0]
        if OTHER in categories and (condition.holds(OTHER) or condition.holds(None)):  # neither can be listed
            return Condition(one_of=tuple(c for c in categories if c == OTHER or condition.holds(c)), or_missing=True)
        return condition


def _hints_for(model: Model, data: Any) -> Hints:
    """All that the model's import may have been told. Codes without names may have been counted in the rows."""
    named = {name: categories for name, categories in model.categories.items() if OTHER not in categories}
    rows, _, from_file = rows_and_labels(data if len(named) < len(model.categories) else None, model.target)
    classes = model.classes or None
    return Hints(list(model.positions), named, classes, model.target, rows=rows, rows_from_file=from_file)


def _saved(estimator: Any) -> bytes:
    if kind_of(estimator)[0] == "lightgbm":
        return getattr(estimator, "booster_", estimator).model_to_string().encode()
    return bytes((estimator.get_booster() if hasattr(estimator, "get_booster") else estimator).save_raw("json"))


def _format(library: str, content: bytes, model: Model, missing_value: float | None, output: PathLike) -> Format:
    if library == "lightgbm":
        return LightGBMFormat(content)
    forests = [len(term.forest.trees) for term in model.terms[0] if isinstance(term, TreeTerm)]
    count = sum(forests) or len(_by_tree(model.experts[0].boxes))
    return XGBoostFormat(content, count, missing_value, binary=Path(output).suffix.lower() != ".json")


def _by_tree(boxes: tuple[Box, ...]) -> dict[int | None, list[Box]]:
    trees: dict[int | None, list[Box]] = {}
    for box in boxes:
        trees.setdefault(box.tree, []).append(box)
    return trees
