"""Drawing on a grid. Whatever is drawn gets an entry in the legend."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from verishape.geometry import Point
from verishape.maps.colours import marker_of
from verishape.maps.grid import Grid
from verishape.maps.sheets import plain
from verishape.maps.ticks import mark_ticks
from verishape.model import NO_LABEL, Rows

BLANK = -1  # in place of a cell's outcome
GREY, INK, PURPLE = "#cfcfcf", "#2b2b2b", "#7a1f7a"
RARE, TURNS = 0.1, 12
MOST_CROSSES = 20_000
Style = Literal["gap", "requirement", "change"]
STYLES: dict[Style, tuple[str, float, str]] = {  # the colour and width of the outline, and what it means
    "gap": (INK, 0.9, "gap (no rows)"),
    "requirement": (PURPLE, 1.4, "a requirement's region"),
    "change": ("black", 1.3, "the region"),
}


class Canvas:
    def __init__(self, axes: Axes, grid: Grid) -> None:
        self._axes, self._grid = axes, grid
        self._tags: list[tuple[float, float]] = []  # where labels and stars stand, as shares of the frame
        for axis, set_scale in ((grid.x, axes.set_xscale), (grid.y, axes.set_yscale)):
            if axis.knee:
                set_scale("asinh", linear_width=axis.knee)
        axes.set(xlim=grid.x.edges[[0, -1]], ylim=grid.y.edges[[0, -1]])
        for axis, ruler, divide in ((grid.x, axes.xaxis, axes.axvline), (grid.y, axes.yaxis, axes.axhline)):
            mark_ticks(axis, ruler)
            if axis.has_missing:
                divide(axis.limits[0], color="white", linewidth=2.5, zorder=2)

    def fill(self, outcomes: np.ndarray, colours: Sequence[str], meanings: Sequence[str]) -> None:
        """Colour each cell by its outcome, with a line wherever that changes."""
        grid = self._grid
        colours = [*colours, "white", GREY]
        meanings = [
            *meanings,
            "other features decide",
            "no input in this slice" if grid.plane.levers else "ruled out by the spec",
        ]
        codes = np.where(grid.ruled_out, len(colours) - 1, np.where(outcomes == BLANK, len(colours) - 2, outcomes))
        scale: dict[str, Any] = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(colours) - 0.5}
        self._axes.pcolormesh(grid.x.edges, grid.y.edges, codes, rasterized=True, **scale)
        self._edges(np.pad(codes, 1, "edge"), "0.4", 0.6)
        for code in np.unique(codes):
            self._key(meanings[code], facecolor=colours[code], edgecolor="0.5", linewidth=0.4)

    def rows(self, rows: Rows, colours: Sequence[str]) -> None:
        """By their labels. A rare label lies on top; others are drawn in turns, so that a crowd shows its mixture."""
        x, y = self._places(rows.values)
        size = float(np.clip(260 / np.sqrt(1 + len(x)), 1.5, 16))
        labels = np.full(len(rows), NO_LABEL) if rows.labels is None else rows.labels
        for label in np.unique(labels):
            own, meaning, colour = labels == label, "row" if rows.labels is None else "row with no label", "#414b57"
            if label != NO_LABEL:
                meaning, colour = f"row labelled {self._grid.context.model.classes[label]}", colours[label]
            rare, marker = own.mean() < RARE, marker_of(colour)
            larger = (1 if marker == "o" else 1.4) * (2.5 if rare and size < 8 else 1)
            style: dict[str, Any] = {"color": colour, "marker": marker, "linewidths": 0}
            self._axes.scatter([], [], 22, label=plain(meaning, 32), **style)
            style |= {"alpha": min(0.85, 0.3 + size * larger / 12), "rasterized": True}
            for turn in range(turns := min(TURNS, 1 + own.sum() // 500)):
                layer = 3 + (rare + turn / turns) / 4
                self._axes.scatter(x[own][turn::turns], y[own][turn::turns], size * larger, zorder=layer, **style)

    def crosses(self, rows: np.ndarray, meaning: str) -> None:
        if len(rows):
            x, y = self._places(rows[:MOST_CROSSES])
            self._axes.scatter(x, y, 20, "black", marker="x", linewidths=0.9, zorder=6, label=plain(meaning, 32))

    def region(self, cells: np.ndarray, style: Style, tag: str = "", *, avoiding: Sequence[np.ndarray] = ()) -> None:
        """Outline any set of cells, and name its largest patches: if there is room, outside the regions to avoid."""
        if not cells.any():
            return
        (colour, width, meaning), x, y = STYLES[style], self._grid.x.edges, self._grid.y.edges
        self._edges(np.pad(cells, 1), colour, width, layer=4)
        self._key(meaning, facecolor="none", edgecolor=colour, linewidth=width, hatch="////" * (style == "gap"))
        if style == "gap":
            strips = [[(x[a], y[j]), (x[b], y[j]), (x[b], y[j + 1]), (x[a], y[j + 1])] for j, a, b in runs(cells)]
            shape = Path.make_compound_path_from_polys(np.array(strips))
            self._axes.add_patch(PathPatch(shape, fill=False, hatch="///", linewidth=0, alpha=0.25, zorder=2))
        own = np.all([cells, *(~other for other in avoiding)], axis=0)
        for across, up in (self._middles(own) or self._middles(cells)) if tag else ():
            self._tag(across, up, tag, colour)

    def points(self, points: Sequence[Point], meaning: str) -> None:
        """Stars, joined by a line if there are several."""
        grid = self._grid
        across, up = grid.coordinates(grid.context.model.encode(list(points)))
        x, y = grid.x.places(across), grid.y.places(up)
        style: dict[str, Any] = {"markerfacecolor": "yellow", "markeredgewidth": 0.9, "linewidth": 1}
        self._tags += zip(grid.x.shares(x), grid.y.shares(y), strict=True)
        self._axes.plot(x, y, "*-k", markersize=13, zorder=8, clip_on=False, **style)
        self._axes.plot([], [], "*k", markersize=9, label=plain(meaning, 32), **style)

    def _edges(self, padded: np.ndarray, colour: str, width: float, layer: float = 1.5) -> None:
        """Lines between cells that differ. The array has one more cell on every side."""
        x, y = self._grid.x.edges, self._grid.y.edges
        upright = [[(x[i], y[a]), (x[i], y[b])] for i, a, b in runs((padded[1:-1, 1:] != padded[1:-1, :-1]).T)]
        level = [[(x[a], y[j]), (x[b], y[j])] for j, a, b in runs(padded[1:, 1:-1] != padded[:-1, 1:-1])]
        lines = LineCollection(upright + level, colors=colour, linewidths=width, zorder=layer, capstyle="round")
        self._axes.add_collection(lines, autolim=False)

    def _key(self, meaning: str, **style: Any) -> None:
        self._axes.fill([], [], label=plain(meaning, 32), **style)

    def _places(self, rows: np.ndarray) -> list[np.ndarray]:
        """Rows that share a category, a whole number or a missing value are spread over its cell."""
        random, places = np.random.default_rng(0), []
        for axis, values in zip((self._grid.x, self._grid.y), self._grid.coordinates(rows), strict=True):
            spread = 1.0 if axis.discrete else np.isnan(values) * (axis.edges[1] - axis.edges[0])
            places.append(axis.places(values) + random.uniform(-0.38, 0.38, len(rows)) * spread)
        return places

    def _middles(self, cells: np.ndarray) -> list[tuple[float, float]]:
        """The innermost spots of up to two patches, as shares of the frame."""
        from scipy.ndimage import distance_transform_edt, label, maximum

        shares = (np.arange(200) + 0.5) / 200
        i, j = (np.searchsorted(axis.shares(axis.edges[1:-1]), shares) for axis in (self._grid.x, self._grid.y))
        even = np.pad(cells[np.ix_(j, i)], 1)
        (patches, count), depth = label(even), distance_transform_edt(even)
        deepest = sorted(range(1, count + 1), key=lambda patch: -maximum(depth, patches, patch))[:2]
        chosen = [patch for patch in deepest if patch == deepest[0] or maximum(depth, patches, patch) > 8]
        cores = [np.argwhere((patches == patch) & (depth == maximum(depth, patches, patch))) for patch in chosen]
        spots = [core[np.square(core - core.mean(axis=0)).sum(axis=1).argmin()] - 1 for core in cores]
        return [(shares[across], shares[up]) for up, across in spots]

    def _tag(self, x: float, y: float, text: str, colour: str) -> None:
        """Inside the frame, and clear of earlier tags where there is room."""
        margin = np.array([0.02 + 0.009 * min(len(text), 18), 0.04])
        x, y = np.clip((x, y), margin, 1 - margin)
        heights = [y + step * 0.06 for step in (0, 1, -1, 2, -2, 3, -3) if 0.02 < y + step * 0.06 < 0.98]
        beside = [up for across, up in self._tags if abs(x - across) <= 0.04 + 2 * margin[0]]
        y = next((height for height in heights if all(abs(height - up) > 0.055 for up in beside)), y)
        self._tags.append((x, y))
        frame = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": colour, "linewidth": 0.6, "alpha": 0.9}
        font: dict[str, Any] = {"fontsize": 7, "fontweight": "bold", "color": colour, "ha": "center", "va": "center"}
        self._axes.text(x, y, plain(text, 18), transform=self._axes.transAxes, bbox=frame, zorder=7, **font)


def runs(lines: np.ndarray) -> np.ndarray:
    """The line, start and stop of each unbroken run of marks."""
    changes = np.argwhere(np.diff(lines, axis=1, prepend=False, append=False))
    return changes.reshape(-1, 4)[:, [0, 1, 3]]
