"""What a repaired expert is fitted to: the old model's answers on the user's rows, and on rows like them."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse
from scipy.special import softmax
from scipy.stats import rankdata

from verishape.model import Box, Model
from verishape.model.terms import BoxTerm
from verishape.repairing.least_change import Target

MOST_ENTRIES = 2e7  # in the design: rows times groups
FEWEST_ROWS, MOST_ROWS = 2_000, 60_000
MOST_MIXED, MIXED_FOR_A_ROW = 20_000, 10
SWAPPED_SHARE, MIXED_WEIGHT = 0.4, 2.0  # of a mixed row's values; of the user's rows' weight, for all mixed rows
CANDIDATES = 32  # rows, of which the nearest is mixed in
NEAREST_SHARE = 0.02  # of the rows: those next to the boundary are all about as likely to be mixed
CELLS_AT_ONCE = 2**24


def spread_of(values: np.ndarray) -> float:
    """The standard deviation of the finite values, or their size if they are all but equal."""
    values = values[np.isfinite(values)]
    size = float(np.abs(values).max(initial=0)) or 1.0
    return float(values.std()) if len(values) and values.std() > 1e-9 * size else size


def _mixtures(model: Model, rows: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows that take each value from one of two like rows. Most start near a classifier's boundary."""
    chances = np.ones(len(rows))
    if model.classes:
        margins = model.rule.margins(model.class_scores(rows)).max(axis=1)
        chances = 1 / (rankdata(margins) + NEAREST_SHARE * len(rows))
    firsts = random.choice(len(rows), count, p=chances / chances.sum())
    ranks = (rankdata(np.nan_to_num(rows, nan=np.inf), axis=0) / len(rows)).astype(np.float32)
    seconds, nearest = firsts, np.full(count, np.inf)
    for others in random.integers(len(rows), size=(CANDIDATES, count)):
        distances = np.where(others == firsts, np.inf, np.abs(ranks[firsts] - ranks[others]).sum(axis=1))
        seconds, nearest = np.where(distances < nearest, others, seconds), np.minimum(distances, nearest)
    return np.where(random.random((count, rows.shape[1])) < SWAPPED_SHARE, rows[seconds], rows[firsts])


class Imitation:
    """With more weights than rows, the rows alone would be learnt by heart. So it adds mixtures of them."""

    def __init__(self, model: Model, rows: np.ndarray, group_count: int) -> None:
        random, self._model = np.random.default_rng(0), model
        most = int(np.clip(MOST_ENTRIES / max(group_count, 1), FEWEST_ROWS, MOST_ROWS))
        own = rows[random.permutation(len(rows))[: most * 4 // 5]]
        mixed = _mixtures(model, own, min(most - len(own), MOST_MIXED, MIXED_FOR_A_ROW * len(own)), random)
        self._rows = np.concatenate([own, mixed])
        self._weights = np.append(np.ones(len(own)), np.full(len(mixed), MIXED_WEIGHT * len(own) / len(mixed)))
        self._scores = model.expert_scores(self._rows).values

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
