"""Panels laid out as a figure, and a figure as a file. Nothing here touches pyplot's global state."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from verishape.errors import InputError
from verishape.files import PathLike, write_atomically
from verishape.model.wording import printable

WIDTH, HEIGHT, LEGEND, LINE = 5.4, 3.9, 0.52, 0.13  # inches: a map, its legend and a line of its caption
ACROSS = 3
DOTS_PER_INCH = 130
UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Panel:
    title: str
    caption: str
    draw: Callable[[Axes], None]


class _Sheet(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows only pyplot's figures by itself."""
        return png(self)


def plain(text: str, longest: int = 1_000) -> str:
    """Users' text, cut to length, and safe from Matplotlib's reading of `$` as mathematics."""
    text = printable(text)
    return (text if len(text) <= longest else text[: longest - 1] + "\u2026").replace("$", r"\$")


def sheet(panels: Sequence[Panel], *, captions: bool = True) -> Figure:
    across = 2 if len(panels) == 4 else min(len(panels), ACROSS)
    wrapped = [textwrap.wrap(panel.caption, 96, max_lines=5) if captions else [] for panel in panels]
    down, foot = math.ceil(len(panels) / across), LEGEND + LINE * (max(map(len, wrapped)) + captions)
    layout = ConstrainedLayoutEngine(w_pad=0.1)
    figure = _Sheet(figsize=(WIDTH * across, (HEIGHT + foot) * down), layout=layout, facecolor="white")
    places = figure.subfigures(down, across, squeeze=False, wspace=0, hspace=0).flat
    for panel, lines, place in zip(panels, wrapped, places, strict=False):
        top, bottom = place.subfigures(2, 1, height_ratios=[HEIGHT, foot], hspace=0)
        panel.draw(axes := top.subplots())
        top.suptitle(plain(panel.title, 72), x=0.02, ha="left", fontsize=9, fontweight="bold")
        handles, labels = axes.get_legend_handles_labels()
        if entries := dict(zip(labels, handles, strict=True)):
            style = {"fontsize": 7.5, "frameon": False, "columnspacing": 1.2, "handletextpad": 0.5, "borderpad": 0}
            bottom.legend(
                entries.values(),
                entries,
                loc="upper left",
                bbox_to_anchor=(0.01, 1),
                ncols=3,
                labelspacing=0.3,
                **style,
            )
        bottom.text(0.02, 1 - LEGEND / foot, "\n".join(map(plain, lines)), va="top", fontsize=7, color="0.3")
    return figure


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
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the picture shows a box in its place
        figure.savefig(content, format=format, dpi=DOTS_PER_INCH, metadata=UNDATED[format])
    return content.getvalue()
