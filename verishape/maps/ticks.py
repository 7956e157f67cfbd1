"""The label and the ticks along a side of a map."""

import math
from typing import Any

from matplotlib.axis import Axis as Ruler
from matplotlib.ticker import MaxNLocator, NullLocator

from verishape.maps.axis import LANE, Axis
from verishape.maps.sheets import plain

MOST_TICKS = 45


def mark_ticks(axis: Axis, ruler: Ruler) -> None:
    ruler.set_label_text(plain(axis.label, 50) + " (log-like scale)" * bool(axis.knee), fontsize=8.5)
    ruler.set_tick_params(labelsize=7.5)
    low, high = axis.limits
    if axis is LANE:
        ticks = {}
    elif axis.categories is not None:
        ticks = {float(i): plain(axis.categories[code], 22) for i, code in enumerate(axis.order)}
        ticks = dict(list(ticks.items())[:: 1 + len(ticks) // MOST_TICKS])
    elif axis.knee:
        ruler.set_minor_locator(NullLocator())
        ticks = {tick: f"{tick:,.10g}" for tick in _round_steps(axis.knee, high) if tick >= low}
    else:
        ruler.set_major_locator(locator := MaxNLocator(7, integer=axis.discrete, steps=[1, 2, 5, 10]))
        if not axis.has_missing:
            return
        clear = low + (high - low) * 0.06 * (not axis.discrete)
        ticks = {tick: f"{tick:.10g}" for tick in locator.tick_values(low, high) if clear <= tick <= high}
    if axis.has_missing:
        ticks = {float(axis.edges[:2].mean()): "missing"} | ticks
    crowded = ruler is ruler.axes.xaxis and len(ticks) * max(map(len, ticks.values()), default=0) > 60
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded and axis.categories else {}
    )
    ruler.set_ticks(list(ticks), list(ticks.values()), fontsize=7.5 if len(ticks) <= 20 else 5, **slant)


def _round_steps(knee: float, high: float) -> list[float]:
    """Zero and the powers of ten above the knee, with their triples if there is room."""
    powers = [10.0**power for power in range(math.floor(math.log10(knee)), math.floor(math.log10(high)) + 1)]
    steps = [factor * power for power in powers for factor in ((1, 3) if high < 300 * knee else (1,))]
    return [0.0, *(step for step in steps if knee / 2 <= step <= high)]
