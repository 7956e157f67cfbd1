"""Blocks as HTML that needs no script and no other file."""

import base64
from collections.abc import Iterable
from functools import cache

import jinja2

from verishape.report.blocks import Block, Report
from verishape.report.document import abridged, anchors

MAX_BYTES = 5_000_000
LIST_LIMITS = (2_000, 500, 100, 20, 5)


def page(document: Report) -> str:
    """The whole report, with its longest lists cut as far as `MAX_BYTES` demands."""
    for limit in LIST_LIMITS:
        shown = abridged(document, limit)
        text = _templates().get_template("report.html").render(document=shown, anchors=anchors(shown))
        if len(text.encode()) < MAX_BYTES:
            break
    return text


def fragment(blocks: Iterable[Block]) -> str:
    """For a page that is not ours, such as a notebook: its styles reach nothing else, and it has no ids."""
    return _templates().get_template("fragment.html").render(blocks=tuple(blocks), anchors=())


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("verishape.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment
