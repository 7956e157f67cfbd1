"""A few short rules that hold most of the rows whose decision changes.

Changed rows lie along a boundary, so a box in which every input changes is long to write and holds few of them.
A *segment* is instead a box in which many do. Each is the one whose share of changed rows stands out most from that of
the rows still left, by the likelihood ratio of Kulldorff's "A spatial scan statistic".
It is found one condition at a time.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from verishape.geometry import Condition, Where
from verishape.model import Feature
from verishape.numeric.bins import quantile_cuts
from verishape.numeric.short import roundest

MOST_SEGMENTS, MOST_CONDITIONS, BINS = 3, 3, 32
ENOUGH = 0.85  # of the changed rows
LEAST_GAIN = 3.0  # in log-likelihood, that a condition must bring


def segments(features: Sequence[Feature], rows: np.ndarray, changed: np.ndarray) -> Iterator[Where]:
    """Each is chosen for the rows that the earlier ones leave."""
    columns = [_Column(feature, values) for feature, values in zip(features, rows.T, strict=False)]
    left = np.ones(len(rows), bool)
    for _ in range(MOST_SEGMENTS):
        if (changed & left).sum() <= (1 - ENOUGH) * changed.sum() or not (chosen := _best_box(columns, left, changed)):
            return
        yield {column.feature.name: column.condition(bins) for column, bins in chosen.items()}
        left &= ~_inside(chosen, left)


class _Column:
    """A feature's values in bins, of which the last is for the missing value."""

    def __init__(self, feature: Feature, values: np.ndarray) -> None:
        self.feature, missing = feature, np.isnan(values)
        self._distinct, self._cuts = np.unique(values[~missing]), np.empty(0)
        if feature.categories is None and len(self._distinct):
            few = len(self._distinct) <= BINS
            cuts = self._distinct if few else quantile_cuts(values[~missing], np.arange(1, BINS) / BINS)
            self._cuts = cuts[cuts < self._distinct[-1]]
        self._count = len(feature.categories or ()) or len(self._cuts) + 1
        codes = np.searchsorted(self._cuts, values) if feature.categories is None else np.nan_to_num(values)
        self.codes = np.where(missing, self._count, codes).astype(int)

    def best(self, among: np.ndarray, changed: np.ndarray, totals: tuple[int, int]) -> tuple[float, np.ndarray]:
        """The merit of the best condition on these rows, and a mask of the bins that meet it."""
        hits, sizes = (np.bincount(self.codes[own], minlength=self._count + 1) for own in (among & changed, among))
        if self.feature.categories is None:
            order, (starts, stops) = np.arange(self._count), np.triu_indices(self._count + 1, 1)
            starts, stops = np.append(starts, 0), np.append(stops, 0)
        else:
            order = np.argsort(-(hits / np.maximum(sizes, 1))[:-1], kind="stable")
            starts, stops = np.zeros(self._count + 1, int), np.arange(self._count + 1)
        sums = [(np.append(0, np.cumsum(own[order])), own[-1]) for own in (hits, sizes)]
        inside = [np.add.outer([0, missing], before[stops] - before[starts]) for before, missing in sums]
        # Each end, and each category, must be worth reading.
        length = stops / 2 if self.feature.categories else (starts > 0).astype(int) + (stops < self._count)
        merits = _likelihood_ratio(inside[0], inside[1], *totals) - LEAST_GAIN / 2 * length * (stops > starts)
        with_missing, place = np.unravel_index(merits.argmax(), merits.shape)
        bins = np.append(np.isin(np.arange(self._count), order[starts[place] : stops[place]]), bool(with_missing))
        return float(merits.max()), bins

    def condition(self, bins: np.ndarray) -> Condition:
        chosen, or_missing = np.flatnonzero(bins[:-1]).tolist(), bool(bins[-1])
        if not chosen:
            return Condition(is_missing=True)
        if categories := self.feature.categories:
            return Condition(one_of=tuple(categories[code] for code in chosen), or_missing=or_missing)
        low = self._short(self._cuts[chosen[0] - 1]) if chosen[0] else None
        high = self._short(self._cuts[chosen[-1]]) if chosen[-1] < len(self._cuts) else None
        return Condition(gt=low, le=high, or_missing=or_missing)

    def _short(self, cut: float) -> float:
        """A round number that parts the rows as the cut does."""
        following = self._distinct[np.searchsorted(self._distinct, cut, side="right")]
        return roundest(float(cut), float(following), below_high=True)


def _best_box(columns: list[_Column], left: np.ndarray, changed: np.ndarray) -> dict[_Column, np.ndarray]:
    totals, merit = (int((left & changed).sum()), int(left.sum())), 0.0
    chosen: dict[_Column, np.ndarray] = {}
    for _ in range(MOST_CONDITIONS):
        among = _inside(chosen, left)
        offers = [(*column.best(among, changed, totals), column) for column in columns if column not in chosen]
        offered, bins, column = max(offers, key=lambda offer: offer[0], default=(0.0, left, columns[0]))
        if offered < merit + LEAST_GAIN / 2:
            break
        chosen[column] = bins
        for column in chosen:  # the earlier conditions can often widen now
            others = {other: own for other, own in chosen.items() if other is not column}
            wider = column.best(_inside(others, left), changed, totals)[1]
            chosen[column] = wider if wider.any() else chosen[column]
        inside = _inside(chosen, left)
        merit = float(_likelihood_ratio((inside & changed).sum(), inside.sum(), *totals))
    return {column: bins for column, bins in chosen.items() if not bins[column.codes].all()}


def _inside(chosen: dict[_Column, np.ndarray], among: np.ndarray) -> np.ndarray:
    for column, bins in chosen.items():
        among = among & bins[column.codes]
    return among


def _likelihood_ratio(hits: np.ndarray, rows: np.ndarray, all_hits: int, all_rows: int) -> np.ndarray:
    """Its logarithm, for one share inside and a lower one outside, against one share throughout."""

    def fit(hits: np.ndarray | int, rows: np.ndarray | int) -> np.ndarray:
        first, second = (part * np.log(np.maximum(part, 1) / np.maximum(rows, 1)) for part in (hits, rows - hits))
        return first + second

    ratio = fit(hits, rows) + fit(all_hits - hits, all_rows - rows) - fit(all_hits, all_rows)
    return np.where(hits * all_rows > rows * all_hits, ratio, 0.0)
