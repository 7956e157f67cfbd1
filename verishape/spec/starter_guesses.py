"""What a starter spec guesses from a table: round ranges, the box where a class is surest, and features' trends."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from verishape.geometry import Condition, Where
from verishape.model import Feature, Label
from verishape.numeric.bins import quantile_cuts
from verishape.numeric.short import places_for, to_places

Columns = Mapping[Feature, np.ndarray]  # encoded
QUANTILES = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
COMMON_CATEGORIES = 12
BEAM = 8


@dataclass(frozen=True, eq=False)
class PureBox:
    where: Where
    inside: np.ndarray
    purity: float


def round_range(column: np.ndarray) -> tuple[float, float]:
    """The range of a column, widened to round numbers."""
    low, high, places = float(np.nanmin(column)), float(np.nanmax(column)), _places(column)
    return to_places(low, places, "down"), to_places(high, places, "up")


def is_whole(column: np.ndarray) -> bool:
    return not (column % 1 > 0).any()


def small_distance(column: np.ndarray) -> float:
    """A round distance of a few per cent of the column's range, or less."""
    return float(f"1e{-_places(column, finer=1)}")


def _places(column: np.ndarray, finer: int = 0) -> int:
    """The decimal place that cuts the range into 4 to 40 parts, or a `finer` one. For whole numbers, at most 0."""
    places = places_for(float(np.nanmax(column) / 4 - np.nanmin(column) / 4) or 1) + finer
    return min(places, 0) if is_whole(column) else places


def purest_box(columns: Columns, wanted: np.ndarray) -> PureBox:
    """The box of up to two conditions in which rows are most surely `wanted`."""
    beam = [PureBox({}, np.ones(len(wanted), bool), _purity(wanted))]
    for _ in range(2):
        parents = list(beam)
        for feature, column in columns.items():
            best: dict[int, PureBox] = {}
            for condition in _conditions(feature, column):
                holds = condition.mask(column, feature.categories)
                for index, parent in enumerate(parents):
                    inside = parent.inside & holds
                    if (
                        feature.name not in parent.where
                        and (purity := _purity(wanted[inside])) > best.get(index, parent).purity
                    ):
                        best[index] = PureBox(parent.where | {feature.name: condition}, inside, purity)
            beam = sorted([*beam, *best.values()], key=lambda box: -box.purity)[:BEAM]
    return beam[0]


def _purity(wanted: np.ndarray) -> float:
    """Wilson's lower confidence bound on the share, so that a few lucky rows do not win."""
    rows, hits = len(wanted), int(np.count_nonzero(wanted))
    return (hits + 2 - 2 * math.sqrt(hits * (rows - hits) / rows + 1)) / (rows + 4) if rows else -1.0


def _conditions(feature: Feature, column: np.ndarray) -> Iterator[Condition]:
    present = column[~np.isnan(column)]
    if feature.categories is not None:
        for code in np.argsort(-np.bincount(present.astype(int)), kind="stable")[:COMMON_CATEGORIES]:
            yield Condition(one_of=(feature.categories[code],))
        return
    places = _places(present, finer=1)
    for cut in sorted({to_places(value, places) for value in quantile_cuts(present, QUANTILES).tolist()}):
        yield from (Condition(ge=cut), Condition(le=cut))


def strongest_trend(column: np.ndarray, members: Mapping[Label, np.ndarray]) -> tuple[float, Label]:
    """The class whose rows, given as a mask, most tend to large values; and before it how strongly they do."""
    return max((_trend(column, rows), label) for label, rows in members.items())


def _trend(column: np.ndarray, wanted: np.ndarray) -> float:
    """From -1 to 1: how much more often a wanted row has the larger value of a pair than the smaller."""
    present = ~np.isnan(column)
    mine, others = column[present & wanted], np.sort(column[present & ~wanted])
    pairs = len(mine) * len(others)
    beaten = int(np.searchsorted(others, mine, "left").sum() + np.searchsorted(others, mine, "right").sum())
    return beaten / pairs - 1 if pairs else 0.0
