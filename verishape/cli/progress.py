"""Progress on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

QUIET_SECONDS = 5.0


@contextmanager
def progress(title: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that takes a line of status: a spinner in a terminal, an occasional line in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(title)) as status:
            yield lambda line: status.update(Text(f"{title}: {line}"))
        return
    last = time.monotonic()

    def log(line: str) -> None:
        nonlocal last
        if time.monotonic() - last >= QUIET_SECONDS:
            last = time.monotonic()
            click.echo(f"{title}: {line}", err=True)

    yield log
