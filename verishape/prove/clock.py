"""Time budgets, which do not run while something is being imported or compiled."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_setup_seconds = 0.0


def now() -> float:
    return time.monotonic() - _setup_seconds


def setup_seconds() -> float:
    """All that this process has spent on one-off work."""
    return _setup_seconds


@contextmanager
def setting_up() -> Iterator[None]:
    global _setup_seconds
    start = time.monotonic()
    try:
        yield
    finally:
        _setup_seconds += time.monotonic() - start
