"""Each import is tried against the native model, so that a misreading or a library's change cannot go unnoticed.

Probes stand on either side of every split, and so find a threshold that is off by one double. They are built from the
import's own reading of the features, which only the user's rows can show to be wrong: those are run as they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from verishape.adapters.hints import Hints
from verishape.adapters.library import Library
from verishape.adapters.native import Score
from verishape.adapters.probes import probes
from verishape.adapters.rows import cell_key
from verishape.adapters.thresholds import FLOAT32_MAX
from verishape.errors import InputError
from verishape.model import Model, decode_point

BOX_TESTS = 30_000_000  # rows times boxes
REVERSAL_SIGMAS = 4  # how sure it must be that the user has named the classes in the wrong order


@dataclass(frozen=True, eq=False)
class SelfTest:
    model: Model
    scores: Sequence[Score]  # the model's, on the raw features
    library: Library

    def on_probes(self) -> int:
        """Raise unless the model matches the native one on every probe. Returns how many there were."""
        count = 0
        for rows in probes(self.scores, self.library):
            self._compare(rows, *self.library.run(rows))
            count += len(rows)
        return count

    def on_rows(self, hints: Hints) -> int:
        """Raise unless the model matches the native one on the user's rows. Returns how many it can take."""
        frame = hints.cells(self.library.native.header)
        rows = np.column_stack([f.encoded(frame.iloc[:, index]) for index, f in enumerate(self.library.features)])
        usable = ~(np.abs(rows) > FLOAT32_MAX).any(axis=1)
        usable &= ~np.isnan(rows[:, sorted(self.library.required)]).any(axis=1)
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
            # Given float32, some steps compute in it, so that only the predictions can be asked to agree.
            in_float32 = (frame.dtypes == np.float32).any()
            try:
                self._compare(rows, scores if in_float32 else as_given[0], as_given[1])
            except InputError as error:
                advice = "The types of the rows' columns may be the cause: pass float64, and categories as in training."
                raise InputError(f"{error} {advice}") from None
        if hints.classes is not None and hints.labels is not None:
            self._refuse_reversed_classes(scores, np.array(hints.labels, object)[usable])
        return len(rows)

    def _compare(self, rows: np.ndarray, theirs: np.ndarray, predictions: np.ndarray) -> None:
        # Box by box, a large model is too slow for all rows: they go down its trees, and a sample through its boxes.
        boxes = sum(len(expert.boxes) for expert in self.model.experts)
        sample = np.random.default_rng(0).permutation(len(rows))[: max(16, BOX_TESTS // (boxes + 1))]
        ours, errors = self.model.expert_scores(rows[sample][:, self._kept])
        self._require_agreement(rows[sample], ours, errors, theirs[sample], predictions[sample])
        if len(sample) < len(rows):
            sums = [
                sum((t.weights_reached(rows) for t in s.trees), np.full(len(rows), s.intercept)) for s in self.scores
            ]
            self._require_agreement(rows, np.column_stack(sums), errors[:1], theirs, predictions)

    def _require_agreement(
        self, rows: np.ndarray, ours: np.ndarray, errors: np.ndarray, theirs: np.ndarray, predictions: np.ndarray
    ) -> None:
        model, margins = self.model, self.model.rounding + errors
        lead, doubt = ours[:, 0], margins[:, 0]
        chosen = (lead > 0 if model.strict else lead >= 0).astype(int)
        settled = (np.abs(lead) > doubt) | (doubt == 0)
        labels = np.array(self.library.native.classes, object)[chosen]
        wrong = ~(np.abs(ours - theirs) <= margins).all(axis=1) | (settled & (labels != predictions))
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(
                f"the import failed its test against the native model, so it is refused. At "
                f"{decode_point(model.features, rows[row, self._kept])} the native model predicts "
                f"{predictions.tolist()[row]!r} with the score {_numbers(theirs[row])}, and the imported one "
                f"{labels[row]!r} with {_numbers(ours[row])}."
            )

    def _refuse_reversed_classes(self, scores: np.ndarray, labels: np.ndarray) -> None:
        """Only the rows' labels can show that the names given to a model's numbered classes are in the wrong order."""
        from scipy.stats import mannwhitneyu, norm

        keys = np.array([cell_key(label) for label in labels], object)
        first, second = (scores[keys == cell_key(label), 0] for label in self.model.classes)
        if (
            len(first)
            and len(second)
            and mannwhitneyu(second, first, alternative="less").pvalue < norm.sf(REVERSAL_SIGMAS)
        ):
            raise InputError(
                f"by the rows' labels, the classes {list(self.model.classes)} are in the wrong order: rows of "
                f"{self.model.classes[0]!r} get the higher scores, which stand for {self.model.classes[1]!r}."
            )

    @cached_property
    def _kept(self) -> list[int]:
        return [index for index, feature in enumerate(self.library.features) if not feature.left_out]


def _numbers(scores: np.ndarray) -> Any:
    return scores.tolist() if len(scores) > 1 else float(scores[0])
