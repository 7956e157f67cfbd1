"""Drawing on a plane. Classes differ in marker as well as in colour, and blue and orange suit colour-blind readers."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter

from verishape.geometry import Point, Where
from verishape.maps.axis import Axis
from verishape.maps.plane import Plane
from verishape.maps.sheets import plain
from verishape.model import NO_LABEL

BLUE, ORANGE, PALE_BLUE, PALE_ORANGE = "#0b4f8a", "#c24a00", "#b3d3ec", "#fbc98e"
WHITE, GREY, PURPLE = "#f8f7f3", "#c9c9c9", "#7a1f7a"
MOST_ROWS = 50_000
MOST_TICKS = 45
RARE, TURNS = 0.05, 12
Style = Literal["gap", "spec", "shape", "change"]
STYLES: dict[Style, dict[str, Any]] = {
    "gap": {"edgecolor": "black", "linewidth": 1.3, "label": "gap (no rows)"},
    "spec": {"edgecolor": PURPLE, "linewidth": 1.5, "linestyle": "--", "label": "a property's region"},
    "change": {"edgecolor": "black", "linewidth": 1.3, "label": "the region"},
    "shape": {"edgecolor": "0.25", "linewidth": 0.8, "linestyle": ":", "label": "shape"},
}


class Canvas:
    """Whatever is drawn gets an entry in the legend. `warm` is the index of the class that is drawn in orange."""

    def __init__(self, axes: Axes, plane: Plane, *, warm: int = 1) -> None:
        self._axes, self._plane, self._warm = axes, plane, warm
        self._tags: list[tuple[float, float]] = []
        for axis, set_scale in ((plane.x, axes.set_xscale), (plane.y, axes.set_yscale)):
            if axis.knee:
                set_scale("asinh", linear_width=axis.knee)
        self._within_frame = axes.transScale + axes.transLimits
        axes.set(xlim=plane.x.edges[[0, -1]], ylim=plane.y.edges[[0, -1]])
        axes.tick_params(labelsize=7.5)
        for axis, ruler, divide in ((plane.x, axes.xaxis, axes.axvline), (plane.y, axes.yaxis, axes.axhline)):
            _mark(axis, ruler)
            if axis.has_missing:
                divide(axis.limits[0], color="white", linewidth=2.5, zorder=2)

    def fill(self, codes: np.ndarray, legend: Sequence[tuple[str, str]]) -> None:
        """Colour each cell by its index into `legend`, which holds colours with their meanings."""
        self._cells(codes, ListedColormap([colour for colour, _ in legend]), -0.5, len(legend) - 0.5)
        for code, (colour, meaning) in enumerate(legend):
            if (codes[~self._plane.ruled_out] == code).any():
                self._key(colour, meaning)

    def decisions(self, shares: np.ndarray, *, alone: bool = False) -> None:
        """Colour each cell by its share of `classes[1]`, as given by the model or by one local model `alone`."""
        classes, colours = self._plane.model.classes, [PALE_BLUE, PALE_ORANGE][:: 1 if self._warm else -1]
        legend = [(colour, f"predicted {label}") for colour, label in zip(colours, classes, strict=True)]
        if alone:
            legend = [(WHITE, "silent"), (colours[1], f"fires: {classes[1]}")]
        if not ((shares > 0) & (shares < 1)).any():
            self.fill(shares, legend)
            return
        ramp = LinearSegmentedColormap.from_list("", [WHITE, colours[1]] if alone else [PALE_BLUE, WHITE, PALE_ORANGE])
        mesh = self._cells(shares if alone or self._warm else 1 - shares, ramp, 0, 1)
        bar = self._axes.figure.colorbar(mesh, ax=self._axes, format=PercentFormatter(1), aspect=35, pad=0.015)
        meaning = "share on which it fires" if alone else f"share {legend[self._warm][1]}"
        bar.set_label(plain(meaning, 60), fontsize=7.5, labelpad=0)
        bar.ax.tick_params(labelsize=7)

    def rows(self, values: np.ndarray, labels: np.ndarray | None) -> None:
        """A rare label lies on top. Others are drawn in turns, so that a crowd shows its true mixture."""
        drawn = np.random.default_rng(0).permutation(len(values))[:MOST_ROWS]
        x, y = self._places(values[drawn])
        size = float(np.clip(280 / np.sqrt(1 + len(x)), 1.2, 16))
        if labels is None:
            self._dots(x, y, "row", size, 0, color="0.2", marker="o")
            return
        labels = labels[drawn]
        if (unlabelled := labels == NO_LABEL).any():
            self._dots(x[unlabelled], y[unlabelled], "row with no label", size, 0, color="0.2", marker="o")
        y = y if self._plane.y.name is not None else (y + labels) / 2
        for side, label in enumerate(self._plane.model.classes):
            own, warm = labels == side, int(side == self._warm)
            rare = own.sum() < RARE * len(own)
            larger = (1.4 if warm else 1) * (2.5 if rare and size < 8 else 1)
            style = {"color": (BLUE, ORANGE)[warm], "marker": "o^"[warm]}
            self._dots(x[own], y[own], f"row labelled {label}", size * larger, int(rare), **style)

    def visitors(self, values: np.ndarray, meaning: str) -> None:
        if len(values):
            x, y = self._places(values[:MOST_ROWS])
            self._axes.scatter(x, y, 20, "black", marker="x", linewidths=0.9, zorder=6, label=plain(meaning, 32))

    def box(self, where: Where, style: Style, tag: str | None = None) -> None:
        """Conditions on other features are ignored."""
        x, y = self._plane.x, self._plane.y
        pieces = list(product(*(axis.spans(where.get(axis.name or "")) for axis in (x, y))))
        for (left, right), (bottom, top) in pieces:
            shape = (left, bottom), right - left, top - bottom
            self._axes.add_patch(Rectangle(*shape, fill=False, zorder=4, **STYLES[style]))
            if style == "gap":
                self._axes.add_patch(Rectangle(*shape, fill=False, hatch="///", linewidth=0, alpha=0.22, zorder=2))
        if pieces and tag:
            (left, right), (bottom, top) = max(pieces, key=lambda piece: np.ptp(piece[0]) * np.ptp(piece[1]))
            corner = right if right < x.limits[1] else left, top if top < y.limits[1] else bottom
            # Shapes overlap too much for a name in the middle to tell them apart.
            self._tag(*(corner if style == "shape" else ((left + right) / 2, (bottom + top) / 2)), tag, style)

    def region(self, cells: np.ndarray, style: Style, tag: str) -> None:
        """Outline any set of cells."""
        if not cells.any():
            return
        x, y, padded = self._plane.x.edges, self._plane.y.edges, np.pad(cells, 1)
        upright = [[(x[i], y[a]), (x[i], y[b])] for i, a, b in _runs(np.diff(padded, axis=1)[1:-1].T)]
        level = [[(x[a], y[j]), (x[b], y[j])] for j, a, b in _runs(np.diff(padded, axis=0)[:, 1:-1])]
        self._axes.add_collection(LineCollection(upright + level, zorder=4, **STYLES[style]))
        places = np.argwhere(cells)
        j, i = places[np.square(places - places.mean(axis=0)).sum(axis=1).argmin()]
        self._tag((x[i] + x[i + 1]) / 2, (y[j] + y[j + 1]) / 2, tag, style)

    def points(self, points: Sequence[Point], meaning: str) -> None:
        """Stars, joined by a line if there are several. One beyond the picture is drawn at its edge."""
        values = self._plane.model.encode(list(points))
        x, y = (
            np.clip(axis.places(values[:, axis.column]), axis.edges[0], axis.edges[-1])
            if axis.name
            else [0.5] * len(values)
            for axis in (self._plane.x, self._plane.y)
        )
        style: dict[str, Any] = {"markerfacecolor": "yellow", "markeredgewidth": 0.9, "linewidth": 1}
        self._tags += [(a, b) for a, b in self._within_frame.transform(np.column_stack([x, y]))]
        self._axes.plot(x, y, "*-k", markersize=13, zorder=8, clip_on=False, **style)
        self._axes.plot([], [], "*k", markersize=9, label=plain(meaning, 32), **style)

    def _cells(self, values: np.ndarray, colours: Any, low: float, high: float) -> Any:
        plane = self._plane
        if plane.ruled_out.any():
            self._axes.set_facecolor(GREY)
            self._key(GREY, "ruled out by the spec")
        shown = np.ma.masked_array(values.astype(float), plane.ruled_out)
        return self._axes.pcolormesh(
            plane.x.edges, plane.y.edges, shown, cmap=colours, vmin=low, vmax=high, rasterized=True
        )

    def _key(self, colour: str, meaning: str) -> None:
        self._axes.fill([], [], facecolor=colour, edgecolor="0.6", linewidth=0.4, label=plain(meaning, 32))

    def _dots(self, x: np.ndarray, y: np.ndarray, meaning: str, size: float, layer: int, **style: Any) -> None:
        if not len(x):
            return
        self._axes.scatter([], [], 22, linewidths=0, label=plain(meaning, 32), **style)
        style |= {"linewidths": 0, "alpha": min(0.85, 0.3 + size / 12), "rasterized": True}
        for turn in range(turns := min(TURNS, 1 + len(x) // 500)):
            self._axes.scatter(x[turn::turns], y[turn::turns], size, zorder=3 + (layer + turn / turns) / 4, **style)

    def _places(self, values: np.ndarray) -> list[np.ndarray]:
        """Rows that share a category, a whole number or a missing value are spread over its cell."""
        random, places = np.random.default_rng(0), []
        for axis in (self._plane.x, self._plane.y):
            column, shift = values[:, axis.column], random.uniform(-0.38, 0.38, len(values))
            spread = 1.0 if axis.discrete else np.isnan(column) * (axis.edges[1] - axis.edges[0])
            places.append(0.5 + shift if axis.name is None else axis.places(column) + shift * spread)
        return places

    def _tag(self, x: float, y: float, text: str, style: Style) -> None:
        """Inside the frame, and clear of earlier tags where there is room."""
        margin = np.array([0.02 + 0.009 * min(len(text), 18), 0.04])
        x, y = np.clip(self._within_frame.transform((x, y)), margin, 1 - margin)
        heights = [y + step * 0.06 for step in (0, 1, -1, 2, -2, 3, -3) if 0.02 < y + step * 0.06 < 0.98]
        y = next(
            (h for h in heights if all(abs(x - a) > 0.04 + 2 * margin[0] or abs(h - b) > 0.055 for a, b in self._tags)),
            y,
        )
        self._tags.append((x, y))
        colour = STYLES[style]["edgecolor"]
        frame = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": colour, "linewidth": 0.6, "alpha": 0.9}
        font: dict[str, Any] = {"fontsize": 7, "fontweight": "bold", "color": colour, "ha": "center", "va": "center"}
        tag = self._axes.text(x, y, plain(text, 18), transform=self._axes.transAxes, bbox=frame, zorder=7, **font)
        tag.set_in_layout(False)


def _runs(lines: np.ndarray) -> np.ndarray:
    """The line, start and stop of each unbroken run of marks, so that dashes carry on from cell to cell."""
    changes = np.argwhere(np.diff(lines, axis=1, prepend=False, append=False))
    return changes.reshape(-1, 4)[:, [0, 1, 3]]


def _round_steps(knee: float, high: float) -> list[float]:
    """Zero and the powers of ten above the knee, with their triples if there is room."""
    powers = [10.0**power for power in range(math.floor(math.log10(knee)), math.floor(math.log10(high)) + 1)]
    steps = [factor * power for power in powers for factor in ((1, 3) if high < 300 * knee else (1,))]
    return [0.0, *(step for step in steps if knee / 2 <= step <= high)]


def _mark(axis: Axis, ruler: Ruler) -> None:
    ruler.set_label_text(plain(axis.label, 50) + " (log-like scale)" * bool(axis.knee), fontsize=8.5)
    low, high = axis.limits
    if axis.name is None:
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
