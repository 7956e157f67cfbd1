"""What a repaired expert is fitted to: the old model's answers on the user's rows, and on rows like them."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from verishape.model import Box, Model
from verishape.model.terms import BoxTerm
from verishape.repairing.least_change import Target

MOST_ENTRIES = 2e7  # in the design: rows times groups
FEWEST_ROWS, MOST_ROWS = 2_000, 60_000
MOST_MIXED, MIXED_FOR_A_ROW = 20_000, 10
SWAPPED_SHARE, MIXED_WEIGHT = 0.2, 0.5  # of a mixed row's values; of the user's rows' weight, for all mixed rows
CELLS_AT_ONCE = 2**24


def spread_of(values: np.ndarray) -> float:
    """The standard deviation of the finite values, or their size if they are all but equal."""
    values = values[np.isfinite(values)]
    size = float(np.abs(values).max(initial=0)) or 1.0
    return float(values.std()) if len(values) and values.std() > 1e-9 * size else size


class Imitation:
    """With more weights than rows, the rows alone would be learnt by heart. So it adds mixtures of them."""

    def __init__(self, model: Model, rows: np.ndarray, group_count: int) -> None:
        random, self._model = np.random.default_rng(0), model
        most = int(np.clip(MOST_ENTRIES / max(group_count, 1), FEWEST_ROWS, MOST_ROWS))
        own = rows[random.permutation(len(rows))[: most * 4 // 5]]
        mixed = own[random.integers(len(own), size=min(most - len(own), MOST_MIXED, MIXED_FOR_A_ROW * len(own)))]
        donors = own[random.integers(len(own), size=mixed.shape), np.arange(own.shape[1])]
        mixed = np.where(random.random(mixed.shape) < SWAPPED_SHARE, donors, mixed)
        self._rows = np.concatenate([own, mixed])
        self._weights = np.append(np.ones(len(own)), np.full(len(mixed), MIXED_WEIGHT * len(own) / len(mixed)))

    @cached_property
    def _scores(self) -> np.ndarray:
        return self._model.expert_scores(self._rows).values

    def target(self, expert: int) -> Target:
        model, scores = self._model, self._scores[:, expert]
        if not model.classes:
            return Target(scores, None, spread_of(scores) / 2, self._weights)
        boundary = np.full(len(scores), model.cutoff)
        if rivals := self.rivals(expert):
            boundary = self._scores[:, rivals].max(axis=1).clip(min=scores.min() - 10 * scores.std())
        calibration = model.calibration
        if calibration and not (calibration.curve or calibration.inner) and calibration.slope > 0:
            return Target(scores, boundary, 1 / calibration.slope, self._weights)
        return Target(scores, boundary, spread_of(scores - boundary) / 2, self._weights)

    def rivals(self, expert: int) -> list[int]:
        """The experts whose scores an expert's must beat. Under the priority rule it has only the cut-off to pass."""
        model = self._model
        if len(model.classes) < 3 or model.rule.name == "priority":
            return []
        return [e for e in range(len(model.experts)) if model.class_of_expert(e) != model.class_of_expert(expert)]

    def drift(self, expert: int, changes: Mapping[int, np.ndarray]) -> np.ndarray | float:
        """How far the boundary of an expert moves, if the scores of other experts change so."""
        if not changes.keys() & (rivals := self.rivals(expert)):
            return 0.0
        shares = softmax(self._scores[:, rivals].clip(min=-1e100) / self.target(expert).scale, axis=1)
        return sum(shares[:, place] * changes.get(rival, 0.0) for place, rival in enumerate(rivals))

    def design(self, boxes: list[Box], linear: list[str]) -> sparse.csc_array:
        """A column for each variable of `Constraints` but the allowances."""
        count, columns = len(self._rows), self._model.columns(self._rows)
        parts = [sparse.csc_array(np.column_stack([np.zeros(count), np.ones(count)]))]
        step = max(1, CELLS_AT_ONCE // count)
        for start in range(0, len(boxes), step):
            inside = BoxTerm(tuple(boxes[start : start + step])).memberships(columns)
            rows, starts = np.flatnonzero(inside) % count, np.append(0, np.count_nonzero(inside, axis=1).cumsum())
            entries = np.ones(len(rows)), rows.astype(np.int32), starts.astype(np.int32)
            parts.append(sparse.csc_array(entries, shape=(count, len(inside))))
        parts += [sparse.csc_array(np.nan_to_num(columns.numbers(name).values)[:, None]) for name in linear]
        return sparse.csc_array(sparse.hstack(parts, format="csc"))

    def spread(self, name: str) -> float:
        """The typical size of a change in a linear term's feature."""
        return spread_of(np.nan_to_num(self._model.columns(self._rows).numbers(name).values))
