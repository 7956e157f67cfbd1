"""Running the native model on encoded rows."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from verishape.adapters.features import RawFeature
from verishape.adapters.native import Native
from verishape.adapters.steps import NOTHING, Curve, Sparse
from verishape.adapters.thresholds import FLOAT32_MAX, between
from verishape.errors import InputError
from verishape.geometry import Condition, ValueSet
from verishape.numeric.doubles import LARGEST
from verishape.numeric.short import roundest

LARGEST_TRIED = 1e30
MOST_TRIED = 32  # of one feature's numbers that are out of the ordinary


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
        try:
            return self._run(self.native.header.labelled(frame).copy)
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

    def probabilities(self, rows: np.ndarray) -> np.ndarray | None:
        with warnings.catch_warnings(action="ignore"):
            return self.native.predict_proba(self._raw(rows)) if self.native.predict_proba else None

    @cached_property
    def ordinary(self) -> list[ValueSet]:
        """For each feature, the numbers from which no step makes NaN or a number too large for float32."""
        within = between(-FLOAT32_MAX, FLOAT32_MAX)
        ordinary = [within] * len(self.features)
        prefixes = (prefix for column in self.native.columns for prefix in column.prefixes())
        for column in dict.fromkeys(before.then(step) for before, step in prefixes if isinstance(step, Curve)):
            if self.features[column.source].categories is None:
                # A NaN from the last step is not ordinary, but one that stands for a sparse matrix's zero is.
                zero = between(0.0, 0.0) if Sparse() in column.steps else NOTHING
                ordinary[column.source] &= column.preimages([within])[0] | zero
        return ordinary

    @cached_property
    def ordinary_row(self) -> np.ndarray:
        """An encoded row that the library takes."""
        numbers = [
            1.0 if own.mask(np.ones(1))[0] or not own.ranges else roundest(*own.ranges[-1]) for own in self.ordinary
        ]
        return np.where([feature.categories is None for feature in self.features], numbers, 0.0)

    def usable(self, column: int, values: np.ndarray) -> np.ndarray:
        """Which of these encoded values of a feature the library takes. Those out of the ordinary are tried."""
        usable = np.where(np.isnan(values), column not in self.required, self.ordinary[column].mask(values))
        doubtful = np.unique(values[~usable & (np.abs(values) < LARGEST_TRIED)])
        return usable | np.isin(values, [value for value in doubtful[:MOST_TRIED] if self.takes([column], value)])

    def refusals(self) -> Iterator[str]:
        """A sentence for each feature with everyday numbers, such as 0 before a logarithm, that the library refuses."""
        for column, feature in enumerate(self.features):
            outside = between(-LARGEST_TRIED, LARGEST_TRIED) - self.ordinary[column]
            for low, high in outside.ranges:
                if not all(self.takes([column], value) for value in {low, roundest(low, high), high}):
                    ends = (-LARGEST if low == -LARGEST_TRIED else low, LARGEST if high == LARGEST_TRIED else high)
                    where = Condition.between(*ends).text(feature.name)
                    yield f"it can raise an error where {where}, and there the imported model's answers mean nothing."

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
        if self.native.header.labels is None and all(feature.categories is None for feature in self.features):
            return np.array(rows, order="C")
        import pandas as pd

        frame = pd.DataFrame(
            {index: feature.native_cells(rows[:, index]) for index, feature in enumerate(self.features)}
        )
        return self.native.header.labelled(frame)
