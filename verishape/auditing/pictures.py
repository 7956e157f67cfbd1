"""The report's pictures. Each is drawn only when the report asks for it."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain

from matplotlib.figure import Figure
from PIL import Image

from verishape.maps import Panel, coverage_panels, model_panels, png, sheet
from verishape.maps.canvas import BLUE, ORANGE
from verishape.maps.scene import Scene
from verishape.model import Rows
from verishape.report.blocks import Picture
from verishape.report.dependencies import dependency_figures
from verishape.result import Result
from verishape.spec import BoundSpec

PANELS_OF_ONE_SCORE, PANELS_OF_LOCAL_MODELS = 4, 12


def pictures(
    bound: BoundSpec, data: Rows | None, holdout: Rows | None, result: Result, *, show_rows: bool
) -> tuple[Iterator[Picture], Iterator[Picture]]:
    """Those of the model, and the maps of gaps and counterexamples. A plane that both have is drawn once, with gaps."""
    model, maps = bound.model, {}
    if data is not None and result.coverage:
        verdicts = result.properties or ()
        panels = coverage_panels(bound, data, result.coverage, properties=verdicts, other=holdout, show_rows=show_rows)
        maps = {panel.title: panel for panel in panels}
    limit = PANELS_OF_LOCAL_MODELS if len(model.experts) > 1 else PANELS_OF_ONE_SCORE
    planes = model_panels(model, data=data, bound=bound, show_rows=show_rows, limit=limit)
    planes = [maps.pop(panel.title, panel) for panel in planes]
    colours = (BLUE, ORANGE) if Scene(model, bound, data, show_rows).warm else (ORANGE, BLUE)
    graph = (Picture(_small(figure), caption, wide=True) for figure, caption in dependency_figures(model, colours))
    return chain(graph, _drawn(planes)), _drawn(maps.values())


def _drawn(panels: Iterable[Panel]) -> Iterator[Picture]:
    return (Picture(_small(sheet([panel], captions=False)), panel.caption) for panel in panels)


def _small(figure: Figure) -> bytes:
    """With a palette, which takes a third of the room."""
    packed = io.BytesIO()
    Image.open(io.BytesIO(png(figure))).convert("RGB").quantize().save(packed, "png")
    return packed.getvalue()
