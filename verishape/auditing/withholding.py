"""A record less every value of a data row."""

from msgspec.structs import replace

from verishape.result import PropertyResult, Result
from verishape.result.tests import TestResult


def without_rows(result: Result) -> Result:
    return replace(
        result,
        properties=tuple(map(_verdict, result.properties or ())),
        tests=tuple(map(_test, result.tests or ())),
        coverage=result.coverage.without_rows() if result.coverage else None,
    )


def _verdict(entry: PropertyResult) -> PropertyResult:
    if entry.counterexample is None or entry.counterexample.origin or entry.found_by_test:
        return replace(entry, counterexample=None)
    return replace(entry, counterexample=replace(entry.counterexample, nearest_rows=()))


def _test(test: TestResult) -> TestResult:
    """Test inputs are made from data rows, among other things."""
    return replace(test, counterexample=None, disagreement=None)
