"""How models and results show themselves: `print(result)`, a notebook's display, and every `plot` method.

This is the one seam between the layers. Those methods belong to low packages, and their work is done by high ones,
so they import this module when they are called. The contracts in pyproject.toml list each such import, and allow no
other upwards. The heavy libraries are imported only when they are needed.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from verishape.model import Model
from verishape.report.blocks import shortened
from verishape.report.sections.coverage import coverage_blocks
from verishape.report.text import text_of
from verishape.report.views import notebook_blocks, result_text
from verishape.result import Result
from verishape.result.coverage import Coverage
from verishape.result.diff import Diff

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOTEBOOK_LIST_LIMIT = 50


def text(record: Result | Coverage) -> str:
    return result_text(record) if isinstance(record, Result) else text_of(coverage_blocks(record))


def notebook_html(result: Result) -> str:
    from verishape.report.html import fragment

    return fragment(shortened(notebook_blocks(result), NOTEBOOK_LIST_LIMIT))


def model_figure(model: Model, data: Any, spec: Any, features: Sequence[str] | None, maps: bool) -> "Figure":
    from verishape.maps import plot_model

    return plot_model(model, data=data, spec=spec, features=features, maps=maps)


def coverage_figure(coverage: Coverage, features: Sequence[str] | None) -> "Figure":
    from verishape.maps import MapContext, coverage_panels, sheet

    bound, data, holdout, verdicts, _ = coverage.sources
    context = MapContext(bound.model, bound, data, coverage=coverage, verdicts=verdicts, holdout=holdout)
    return sheet(coverage_panels(context, features=features))


def diff_figure(diff: Diff) -> "Figure":
    from verishape.maps.changes import plot_changes

    assert diff.sources.new_model is not None
    return plot_changes(diff.sources.bound, diff.sources.new_model, diff.sources.data, diff)
