"""An assertion for your own tests."""

from verishape.errors import InputError
from verishape.report.views import failure_text
from verishape.result import Result


def assert_passes(result: Result) -> None:
    """Raise an AssertionError that prints each counterexample, unless the result passes the gate."""
    __tracebackhide__ = True
    if not isinstance(result, Result):
        raise InputError(f"assert_passes takes the Result of verify or run_tests, not a {type(result).__name__}.")
    if not result.passed:
        raise AssertionError(failure_text(result))
