"""Running the native model on encoded rows."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from verishape.adapters.features import RawFeature
from verishape.adapters.native import Native
from verishape.errors import InputError


@dataclass(frozen=True, eq=False)
class Library:
    """The native model's own code, behind rows that have a column for each raw feature."""

    native: Native
    features: Sequence[RawFeature]

    def run(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The native scores, with a column for each, and the native predictions."""
        return self._run(lambda: self._raw(rows))

    def run_as_given(self, frame: Any) -> tuple[np.ndarray, np.ndarray] | None:
        """`run` for a frame just as the user has it, or None if the library does not take that."""
        labels = self.native.header.labels
        named = frame.set_axis(range(frame.shape[1]) if labels is None else labels, axis=1)
        try:
            return self._run(named.copy)
        except InputError:
            return None

    def _run(self, raw: Callable[[], Any]) -> tuple[np.ndarray, np.ndarray]:
        try:
            with warnings.catch_warnings(action="ignore"):
                # A step may work in place, so each call gets its own rows.
                scores, predictions = self.native.score(raw()), np.ravel(self.native.predict(raw()))
        except Exception as error:  # each library has errors of its own
            reason = str(error).strip().partition("\n")[0][:200]
            raise InputError(f"the import failed its test, as the native model raised an error: {reason}") from error
        return np.asarray(scores, float).reshape(len(predictions), -1), predictions

    @cached_property
    def ordinary_row(self) -> np.ndarray:
        """An encoded row that the library takes."""
        return np.array([1.0 if feature.categories is None else 0.0 for feature in self.features])

    def takes(self, columns: Sequence[int], value: float) -> bool:
        """Whether the library predicts, rather than raises, for a row with this encoded value in these columns."""
        row = self.ordinary_row.copy()
        row[list(columns)] = value
        try:
            with warnings.catch_warnings(action="ignore"):
                self.native.predict(self._raw(row[None]))
        except Exception:
            return False
        return True

    @cached_property
    def required(self) -> set[int]:
        """The features for which the library takes no missing value."""
        with_steps = {column.source for column in self.native.columns if column.steps}
        plain = {column.source for column in self.native.columns} - with_steps  # the estimator treats these alike
        groups = [sorted(plain), *([source] for source in with_steps)]
        if self.takes(range(len(self.features)), math.nan):
            return set()
        return {source for group in groups if not self.takes(group, math.nan) for source in group}

    def _raw(self, rows: np.ndarray) -> Any:
        labels = self.native.header.labels
        if labels is None and all(feature.categories is None for feature in self.features):
            return np.array(rows, order="C")
        import pandas as pd

        frame = pd.DataFrame(
            {index: feature.native_cells(rows[:, index]) for index, feature in enumerate(self.features)}
        )
        return frame if labels is None else frame.set_axis(labels, axis=1)
