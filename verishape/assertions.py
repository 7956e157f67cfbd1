"""An assertion for your own tests."""

from verishape.errors import InputError
from verishape.report.diff_text import diff_text
from verishape.report.failures import gap_lines
from verishape.report.tests_text import tested_text
from verishape.report.text import property_text
from verishape.result import Result

_BLOCKING = ("failed", "undecided")


def assert_passes(result: Result) -> None:
    """Raise an AssertionError that prints each counterexample, unless the result passes the gate."""
    __tracebackhide__ = True
    if not isinstance(result, Result):
        raise InputError(f"assert_passes takes the Result of verify or run_tests, not a {type(result).__name__}.")
    if not result.passed:
        raise AssertionError(failure_text(result))


def failure_text(result: Result) -> str:
    entries = [entry for entry in result.properties or () if entry.gate in _BLOCKING]
    parts = list(map(property_text, entries))
    said = {entry.id for entry in entries if entry.counterexample}
    parts += [tested_text(test) for test in result.tests or () if test.gate in _BLOCKING and test.id not in said]
    if result.coverage and result.coverage.fails_gate:
        parts.append("\n  ".join(gap_lines(result.coverage)))
    parts += [diff_text(result)] if result.diff else []
    return "\n".join(parts) or "The spec has no property, so nothing was checked."
