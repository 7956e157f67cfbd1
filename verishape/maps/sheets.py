"""Panels laid out as a figure, and a figure as a file. Nothing here touches pyplot's global state."""

import io
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from verishape.errors import InputError
from verishape.files import PathLike, write_atomically
from verishape.model.wording import printable

WIDTH, HEIGHT, LEGEND, LINE = 5.4, 3.9, 0.5, 0.13  # inches: a map, its legend and a line of its caption
ACROSS, WIDE = 3, 12.8  # maps in a line; and the inches of a wide panel by itself
CAPTION_LETTERS = 17.5  # to the inch
MARGIN = 0.08
MISSING_GLYPH = "Glyph .* missing"  # a needless warning: the picture shows a box in its place
DOTS_PER_INCH = 130
UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str
    draw: Callable[[Axes], None]
    height: float | None = None  # in inches, of a panel that takes a whole line; a map has none


class _Sheet(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows only pyplot's figures by itself."""
        return png(self)


def plain(text: str, longest: int = 1_000) -> str:
    """Users' text, cut to length, and safe from Matplotlib's reading of `$` as mathematics."""
    text = printable(text)
    return (text if len(text) <= longest else text[: longest - 1] + "\u2026").replace("$", r"\$")


def sheet(panels: Sequence[Panel], *, captions: bool = True) -> Figure:
    """The wide panels, each on a line of its own, above the maps."""
    maps = [panel for panel in panels if panel.height is None]
    across = 2 if len(maps) == 4 else min(len(maps), ACROSS)
    width = max(WIDTH * across, WIDE if len(maps) < len(panels) else 0)
    lines = [[panel] for panel in panels if panel.height is not None]
    lines += [maps[start : start + across] for start in range(0, len(maps), across or 1)]
    places, top = [], 0.0
    for line in lines:
        own_width, height = (width, line[0].height) if line[0].height else (width / across, HEIGHT + LEGEND)
        texts = [textwrap.wrap(own.caption * captions, int(own_width * CAPTION_LETTERS), max_lines=5) for own in line]
        for number, (panel, text) in enumerate(zip(line, texts, strict=True)):
            places.append((panel, text, Bbox.from_bounds(number * own_width, -top - height, own_width, height)))
        top += height + LINE * (max(map(len, texts)) + captions)
    figure = _Sheet(figsize=(width, top), dpi=DOTS_PER_INCH, facecolor="white")
    FigureCanvasAgg(figure)  # by which texts are measured
    for panel, text, place in places:
        _draw_panel(figure, panel, text, place.translated(0, top))
    return figure


def _draw_panel(figure: Figure, panel: Panel, caption: list[str], place: Bbox) -> None:
    """Its title, picture and legend within `place`, which is in inches, and its caption below that."""
    size, title_size = figure.get_size_inches(), 12 if panel.height else 9
    left, top, legend = place.x0 + MARGIN, place.y1 - MARGIN, 0 if panel.height else LEGEND
    frame = np.array([[left, place.y0 + legend], [place.x1 - 2 * MARGIN, top - title_size / 45]])
    panel.draw(axes := figure.add_axes(Bbox(frame / size).bounds))
    if axes.axison:  # make room for what stands around the frame
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", MISSING_GLYPH)
            around = Bbox.union([box for box in (axes.xaxis.get_tightbbox(), axes.yaxis.get_tightbbox()) if box])
        frame[0] += np.maximum(axes.bbox.p0 - around.p0, 0) / figure.dpi + [MARGIN / 2, MARGIN]
        frame[1, 1] -= LINE * bool(axes.get_title("left") or axes.get_title("right"))
        axes.set_position(Bbox(frame / size))
    figure.text(left / size[0], top / size[1], plain(panel.title, 72), va="top", size=title_size, weight="bold")
    handles, labels = axes.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        corner = tuple((left, place.y0 + legend) / size)
        layout: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": corner, "ncols": 3, "frameon": False}
        layout |= {"columnspacing": 1.2, "handletextpad": 0.5, "borderpad": 0, "borderaxespad": 0, "labelspacing": 0.3}
        figure.legend(entries.values(), entries, fontsize=7.5 if len(entries) <= 9 else 6, **layout)
    words = "\n".join(map(plain, caption))
    figure.text(left / size[0], (place.y0 - 0.03) / size[1], words, va="top", fontsize=7, color="0.3")


def png(figure: Figure) -> bytes:
    return _rendered(figure, "png")


def picture_format(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower().removeprefix(".")) not in UNDATED:
        raise InputError(f"{path}: a picture's name must end in .png, .svg or .pdf.")
    return suffix


def save_figure(figure: Figure, path: PathLike) -> None:
    write_atomically(path, _rendered(figure, picture_format(path)))


def _rendered(figure: Figure, format: str) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "verishape"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", MISSING_GLYPH)
        figure.savefig(content, format=format, dpi=DOTS_PER_INCH, metadata=UNDATED[format])
    return content.getvalue()
