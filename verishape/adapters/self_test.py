"""Each import is tried against the native model, so that a misreading or a library's change cannot go unnoticed.

Probes stand on either side of every split, and so find a threshold that is off by one double. They are built from the
import's own reading of the features, which only the user's rows can show to be wrong: those are run as they are.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from verishape.adapters.cutoffs import rounding_of
from verishape.adapters.hints import Hints
from verishape.adapters.library import Library
from verishape.adapters.native import RawScore
from verishape.adapters.probes import probes
from verishape.adapters.rows import cell_key
from verishape.errors import InputError
from verishape.model import Model, decode_point, fast

BOX_TESTS = 30_000_000  # rows times boxes
REVERSAL_RISK = 1e-5  # that chance alone makes a model's classes seem named in the wrong order
UNKNOWN_CAUSE = (
    "If a step has dtype=float32, fit it with float64. Otherwise the model has a setting, or is of a version, that the "
    "import does not follow: run_tests(predict=...) can still test it against a spec."
)
TYPES_AS_CAUSE = (
    "That is for the rows as they were given, so their types are the cause. Given float32, a scaler or a linear model "
    "computes in that, and an encoder takes None for a category: pass float64 and NaN, here and wherever the model is "
    "served."
)


@dataclass(frozen=True, eq=False)
class SelfTest:
    model: Model
    scores: Sequence[RawScore]
    library: Library

    def on_probes(self) -> int:
        """Raise unless the model matches the native one on every probe. Returns how many there were."""
        count = 0
        for rows in probes(self.scores, self.library):
            scores, predictions = self.library.run(rows)
            with _advised(UNKNOWN_CAUSE):
                self._compare(rows, scores, predictions)
            if not count:
                self._compare_probabilities(rows, scores)
            count += len(rows)
        return count

    def on_rows(self, hints: Hints) -> int:
        """Raise unless the model matches the native one on the user's rows. Returns how many it can take."""
        frame = hints.cells(self.library.native.header)
        rows = np.column_stack([f.encoded(frame.iloc[:, index]) for index, f in enumerate(self.library.features)])
        usable = np.all([self.library.usable(column, values) for column, values in enumerate(rows.T)], axis=0)
        if not usable.any():
            raise InputError(
                "the model can take none of the rows: each has a category that it does not know, or lacks a value."
            )
        rows = rows[usable]
        scores, predictions = self.library.run(rows)
        self._compare(rows, scores, predictions)
        # A file's cells have no types, and the names that a user gives to codes mean nothing to the library.
        is_typed = not hints.rows_from_file and not any(feature.named_by_user for feature in self.library.features)
        if is_typed and (as_given := self.library.run_as_given(frame[usable])):
            with _advised(TYPES_AS_CAUSE):
                self._compare(rows, *as_given)
        if hints.classes is not None and hints.labels is not None:
            self._refuse_reversed_classes(scores, np.array(hints.labels, object)[usable])
        return len(rows)

    def _compare(self, rows: np.ndarray, theirs: np.ndarray, predictions: np.ndarray) -> None:
        # Box by box, a large model is too slow for all rows: they go down its trees, and a sample through its boxes.
        only_trees = not any(score.slopes or score.kernels for score in self.scores)
        size = max(16, BOX_TESTS // (self.model.size + 1)) if only_trees else len(rows)
        sample = np.random.default_rng(0).permutation(len(rows))[:size]
        inputs = rows[sample][:, self._kept]
        ours, errors = self.model.expert_scores(inputs)
        margins = errors.max(axis=1) + fast.native_rounding(self.model, inputs)
        self._require_agreement(rows[sample], ours, margins, theirs[sample], predictions[sample])
        if len(sample) < len(rows):
            sums = np.column_stack([_sum_of_trees(score, rows) for score in self.scores])
            self._require_agreement(rows, sums, np.full(len(rows), 2 * margins.max()), theirs, predictions)

    def _require_agreement(
        self, rows: np.ndarray, ours: np.ndarray, margins: np.ndarray, theirs: np.ndarray, predictions: np.ndarray
    ) -> None:
        model, labels = self.model, ours[:, 0]
        if ours.shape != theirs.shape or len(predictions) != len(rows):
            raise InputError("the import failed its test: the native model gives several predictions for each row.")
        wrong = ~(np.abs(ours - theirs) <= margins[:, None]).all(axis=1)
        if model.classes:
            by_class = ours if ours.shape[1] > 1 else np.column_stack([np.full(len(ours), -np.inf), ours])
            lead = model.rule.margins(by_class).max(axis=1)
            settled = (lead > margins * min(ours.shape[1], 2)) | (margins == 0)
            labels = np.array(self.library.native.classes, object)[model.rule.decide(by_class)]
            wrong |= settled & (_keys(labels) != _keys(predictions))
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"the import failed its test against the native model, so it is refused. At "
                f"{decode_point(model.features, rows[row, self._kept])} the native model predicts "
                f"{predictions.tolist()[row]!r} with the score {_numbers(theirs[row])}, and the imported one "
                f"{labels.tolist()[row]!r} with {_numbers(ours[row])}."
            )

    def _compare_probabilities(self, rows: np.ndarray, scores: np.ndarray) -> None:
        calibration, theirs = self.model.calibration, self.library.probabilities(rows)
        if calibration and theirs is not None:
            ours = self.model.probabilities(scores if scores.shape[1] > 1 else scores[:, 0])
            allowed = rounding_of(calibration, in_float32=self.library.native.in_float32) * scores.shape[1]
            if not (difference := np.abs(ours - theirs).max()) <= allowed + 1e-14:
                raise InputError(
                    f"the import failed its test against the native model, so it is refused. Their probabilities "
                    f"differ by up to {difference:.3g}."
                )

    def _refuse_reversed_classes(self, scores: np.ndarray, labels: np.ndarray) -> None:
        """Only the rows' labels can show that the names given to a model's numbered classes are in the wrong order."""
        from scipy.stats import mannwhitneyu

        classes, keys = self.model.classes, _keys(labels)
        for first, second in combinations(range(len(classes)), 2):
            lead = scores[:, second] - scores[:, first] if len(classes) > 2 else scores[:, 0]
            lower, higher = (lead[keys == cell_key(classes[index])] for index in (first, second))
            if len(lower) and len(higher) and mannwhitneyu(higher, lower, alternative="less").pvalue < REVERSAL_RISK:
                raise InputError(
                    f"by the rows' labels, the classes {list(classes)} are in the wrong order: the model takes rows of "
                    f"{classes[first]!r} for {classes[second]!r} sooner than it does that class's own."
                )

    @cached_property
    def _kept(self) -> list[int]:
        return [index for index, feature in enumerate(self.library.features) if not feature.left_out]


@contextmanager
def _advised(advice: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} {advice}") from None


def _sum_of_trees(score: RawScore, rows: np.ndarray) -> np.ndarray:
    return sum((tree.weights_reached(rows) for tree in score.trees), np.full(len(rows), score.intercept))


def _keys(labels: np.ndarray) -> np.ndarray:
    """Labels as what they say, since a library may give back 1.0 or "True" for a class that it lists as 1 or True."""
    keys = {label: cell_key(label) for label in set(labels.tolist())}
    return np.array([keys[label] for label in labels.tolist()], object)


def _numbers(scores: np.ndarray) -> Any:
    return scores.tolist() if len(scores) > 1 else float(scores[0])
