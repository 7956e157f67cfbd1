"""Conditions as expressions of C.

A bound is a double, and an input may be a float. Each bound is therefore rounded in the direction that its comparison
needs, so that just the same inputs pass. True and False stand for conditions that need no code.
"""

from collections.abc import Iterable
from typing import assert_never

import numpy as np

from verishape.exporting.c.exact import ExactCode
from verishape.exporting.c.text import real_constant
from verishape.exporting.target import Target
from verishape.expressions.predicates import All, AnyOf, Compare, Holds, Not, Predicate
from verishape.geometry import ValueSet

Test = str | bool
_ORDERS = {
    "<": ["BELOW"],
    "<=": ["BELOW", "EQUAL"],
    "==": ["EQUAL"],
    ">=": ["ABOVE", "EQUAL"],
    ">": ["ABOVE"],
    "!=": ["BELOW", "ABOVE"],
}


def joined(operator: str, tests: Iterable[Test]) -> Test:
    """The tests with `&&` or `||` between them."""
    deciding, parts = operator == "||", list(tests)
    if any(part is deciding for part in parts):
        return deciding
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) <= 1:
        return texts[0] if texts else not deciding
    return f" {operator} ".join(f"({text})" if " " in text else text for text in texts)


def negated(test: Test) -> Test:
    if isinstance(test, bool):
        return not test
    return f"!({test})" if " " in test or test.startswith("!") else f"!{test}"


class Conditions:
    """Writes tests for inputs that lie in the domain."""

    def __init__(self, target: Target, exact: ExactCode) -> None:
        self._target, self._exact = target, exact

    def predicate(self, predicate: Predicate) -> Test:
        match predicate:
            case Holds(name, condition):
                return self.among(name, self._target.values(name, condition), self._target.allowed[name])
            case Compare(op, str(left), str(right)) if left != right:
                operands = self._exact.input(left), self._exact.input(right)
                return joined("||", [f" {sign} ".join(operands) for sign in ("<>" if op == "!=" else [op])])
            case Compare(op, left, right):
                order = self._exact.order(left, right)
                return joined("||", [f"{order} == MODEL_{outcome}" for outcome in _ORDERS[op]])
            case Not(part):
                return negated(self.predicate(part))
            case All(parts) | AnyOf(parts):
                return joined("&&" if isinstance(predicate, All) else "||", map(self.predicate, parts))
            case _:
                assert_never(predicate)

    def among(self, name: str, wanted: ValueSet, possible: ValueSet) -> Test:
        """Whether an input is among the `wanted` values, given that it is among the `possible` ones."""
        if (plain := _without_comparing(wanted, possible)) is not None:
            return plain
        operand, others = self._exact.input(name), possible - wanted
        if others.ranges and len(others.ranges) < len(wanted.ranges):
            return negated(self.among(name, others, possible))
        missing = f"model_is_missing({operand})"
        if not others.ranges:
            return negated(missing)
        tests = [self._within(operand, low, high) for low, high in _needed_ends(wanted, possible)]
        return joined("||", [*tests, missing if wanted.missing else False])

    def among_by_key(self, name: str, wanted: ValueSet, possible: ValueSet) -> Test:
        """The same test on whole numbers. `keys` has a missing value above all others and, further on, below them."""
        if (plain := _without_comparing(wanted, possible)) is not None:
            return plain
        target, column = self._target, self._target.model.column(name)
        missing_high = f"keys[{column}]"
        missing_low = f"keys[{len(target.model.features) + column}]" if possible.missing else missing_high
        missing = f"{missing_high} > {self._key(np.inf)}"
        tests: list[Test] = []
        takes_missing = False
        for low, high in _needed_ends(wanted, possible):
            least = None if low is None else self._key(target.rounded_up(low))
            most = None if high is None else self._key(target.rounded_down(high))
            if least is None and most is None:
                tests.append(negated(missing))
            elif least is None:
                tests.append(f"{missing_low if wanted.missing else missing_high} <= {most}")
            elif most is None:
                tests.append(f"{missing_high if wanted.missing else missing_low} >= {least}")
            elif least == most:
                tests.append(f"{missing_high} == {least}")
            else:
                tests.append(joined("&&", [f"{missing_high} >= {least}", f"{missing_high} <= {most}"]))
            takes_missing |= (least is None) != (most is None)
        return joined("||", [*tests, missing if wanted.missing and not takes_missing else False])

    def _within(self, operand: str, low: float | None, high: float | None) -> Test:
        if low is not None and low == high:
            return f"{operand} == {real_constant(low, self._target.dtype)}"
        ends = [(sign, end) for sign, end in ((">", low), ("<", high)) if end is not None]
        return joined("&&", [f"{operand} {self._bound(sign, end)}" for sign, end in ends])

    def _bound(self, sign: str, end: float) -> str:
        """A comparison with the last input inside a closed end, or with the first one outside if that is shorter."""
        target = self._target
        inside = target.rounded_up(end) if sign == ">" else target.rounded_down(end)
        texts = [f"{sign}= {real_constant(inside, target.dtype)}"]
        if abs(inside) < target.largest:
            outside = np.nextafter(target.dtype(inside), target.dtype(-np.inf if sign == ">" else np.inf))
            texts.append(f"{sign} {real_constant(float(outside), target.dtype)}")
        return min(texts, key=lambda text: len(text.split()[1]))

    def _key(self, value: float) -> int:
        size = self._target.dtype(abs(value))
        return int(size.view(f"i{size.itemsize}")) * (-1 if value < 0 else 1)


def _without_comparing(wanted: ValueSet, possible: ValueSet) -> bool | None:
    return False if not wanted else True if wanted == possible else None


def _needed_ends(wanted: ValueSet, possible: ValueSet) -> list[tuple[float | None, float | None]]:
    """The ranges of a part of the possible values, with None for an end beyond which no value is possible."""
    return [
        (None if low <= possible.ranges[0][0] else low, None if high >= possible.ranges[-1][1] else high)
        for low, high in wanted.ranges
    ]
