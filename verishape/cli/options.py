"""The arguments and flags that the commands which prove things share."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from verishape.cli.reading import say_how_read
from verishape.errors import InputError, missing_extra
from verishape.model import Model, Rows
from verishape.tables import ReadOptions, load_rows

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_COLOURS = {"good": "green", "bad": "red", "warn": "yellow"}

target_option: Decorator = click.option("--target", metavar="COLUMN", help="The label column, if not the model's own.")
json_option: Decorator = click.option("--json", "json_path", metavar="FILE", help="Write the result here too.")
timeout_option: Decorator = click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="For each property.  [default: 60]"
)
total_timeout_option: Decorator = click.option(
    "--total-timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="For all properties together."
)
only_option: Decorator = click.option("--only", multiple=True, metavar="ID", help="These properties alone: a,b.")
engine_option: Decorator = click.option(
    "--engine", type=click.Choice(["auto", "smt"]), default="auto", help="'smt' leaves everything to Z3."
)
jobs_option: Decorator = click.option("--jobs", "-j", type=int, metavar="N", help="Workers; -1 for all there are.")
dask_option: Decorator = click.option("--dask", metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")


def paint(text: str, tone: str) -> str:
    return click.style(text, fg=_COLOURS.get(tone), bold=True)


def echo_wrapped(text: str) -> None:
    """In a terminal, long lines keep their indentation as they wrap. A log gets them whole."""
    width = shutil.get_terminal_size().columns
    for line in text.split("\n"):
        indent = " " * (len(line) - len(line.lstrip()) + 4)
        wrap = sys.stdout.isatty() and line.startswith(" ") and len(indent) + 20 < width
        click.echo(textwrap.fill(line, width, subsequent_indent=indent, break_on_hyphens=False) if wrap else line)


def read_rows(model: Model, path: str | None, target: str | None, reading: ReadOptions) -> Rows | None:
    if path is None:
        return None
    rows = load_rows(model, path, target=target, options=reading)
    say_how_read(rows.name, rows.notes)
    return rows


@contextmanager
def workers(jobs: int | None, dask: str | None) -> Iterator[int]:
    """Yield the `jobs` to pass on, with joblib sending its work to the cluster if there is one."""
    if dask is None:
        yield 1 if jobs is None else jobs
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("dask", "A cluster") from None
    try:
        client = Client(dask, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {dask}: {error}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield -1 if jobs is None else jobs
