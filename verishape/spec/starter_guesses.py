"""What a starter spec guesses from a table: round ranges, the box where a class is surest, and features' trends."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from verishape.geometry import Condition, Where
from verishape.model import Feature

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
    low, high = (Decimal(repr(float(end))) for end in (np.nanmin(column), np.nanmax(column)))
    step = _step(column)
    ends = (
        float((end / step).to_integral_value(way) * step) for end, way in ((low, ROUND_FLOOR), (high, ROUND_CEILING))
    )
    wide_low, wide_high = ends
    return (wide_low, wide_high) if math.isfinite(wide_low) and math.isfinite(wide_high) else (float(low), float(high))


def is_whole(column: np.ndarray) -> bool:
    return not (column % 1 > 0).any()


def small_distance(column: np.ndarray) -> float:
    """A round distance of a few per cent of the column's range, or less."""
    return float(_step(column) if is_whole(column) and _step(column) == 1 else _step(column) / 10)


def _step(column: np.ndarray) -> Decimal:
    """The power of ten that cuts the range into 4 to 40 parts; at least 1 for whole numbers."""
    spread = Decimal(float(np.nanmax(column))) - Decimal(float(np.nanmin(column)))
    step = Decimal(10) ** (spread / 4 or Decimal(1)).adjusted()
    return max(step, Decimal(1)) if is_whole(column) else step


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
    step = Decimal(repr(small_distance(present))) or Decimal(1)
    quantiles = np.quantile(present, QUANTILES, method="nearest").tolist()
    for cut in sorted({float(round(Decimal(value) / step) * step) for value in quantiles}):
        if math.isfinite(cut):
            yield from (Condition(ge=cut), Condition(le=cut))


def trend(column: np.ndarray, wanted: np.ndarray) -> float:
    """From -1 to 1: how much more often a wanted row has the larger value of a pair than the smaller."""
    present = ~np.isnan(column)
    mine, others = column[present & wanted], np.sort(column[present & ~wanted])
    pairs = len(mine) * len(others)
    beaten = int(np.searchsorted(others, mine, "left").sum() + np.searchsorted(others, mine, "right").sum())
    return beaten / pairs - 1 if pairs else 0.0
