"""The report's pictures. Each is drawn only when the report asks for it."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain

from matplotlib.figure import Figure
from PIL import Image

from verishape.maps import MapContext, Panel, coverage_panels, model_panels, png, sheet
from verishape.maps.colours import HUES
from verishape.maps.shape_chart import has_shape_chart
from verishape.model import Rows
from verishape.report.blocks import Picture
from verishape.report.dependencies import dependency_figures
from verishape.result import Result
from verishape.spec import BoundSpec

MODEL_PANELS = 12


def pictures(
    bound: BoundSpec, data: Rows | None, holdout: Rows | None, result: Result, *, show_rows: bool
) -> tuple[Iterator[Picture], Iterator[Picture]]:
    """Those of the model, and the maps of gaps and counterexamples."""
    model, verdicts = bound.model, result.properties or ()
    data, holdout = bound.widened(data), bound.widened(holdout)
    context = MapContext(model, bound, data, show_rows, result.coverage, verdicts, holdout)
    planes = model_panels(context, limit=MODEL_PANELS)
    maps = coverage_panels(context, fill=False) if result.coverage else []
    lowering, raising = context.colours if len(model.classes) == 2 else HUES[:2]
    figures = () if has_shape_chart(model) else dependency_figures(model, (lowering, raising))  # the chart says it all
    graph = (Picture(_small(figure), caption, wide=True) for figure, caption in figures)
    return chain(_drawn(planes), graph), _drawn(maps)


def _drawn(panels: Iterable[Panel]) -> Iterator[Picture]:
    for panel in panels:
        yield Picture(_small(sheet([panel], captions=False)), panel.caption, wide=panel.height is not None)


def _small(figure: Figure) -> bytes:
    """With a palette, which takes a third of the room."""
    packed = io.BytesIO()
    Image.open(io.BytesIO(png(figure))).convert("RGB").quantize().save(packed, "png")
    return packed.getvalue()
