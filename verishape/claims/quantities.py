"""Quantities: variables of a query whose values follow from its features, such as a model's formula.

All arithmetic is taken apart into quantities of three forms: a polynomial, a polynomial over a variable, and the size
of a variable. A comparison is the quantity "left less right", with a condition on its sign. So facts and boxes speak
of single variables only, and a proof takes cases by splitting a cell as it always does.

A quantity's value is a real number, while a span holds doubles. So a value between two doubles stands as one of them:
the upper one, unless some condition asks whether the quantity is below that very double. No condition can then tell
the value from its stand-in.
"""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, assert_never

from verishape.claims import intervals, polynomials
from verishape.claims.intervals import Interval
from verishape.claims.polynomials import Polynomial, combination
from verishape.expressions.formulas import Absolute, Formula, Operation, names_in, parts_of
from verishape.geometry import Cell, Span
from verishape.model.calibration import Extended
from verishape.numeric.doubles import LARGEST, double_above, next_double, previous_double

MAX_MONOMIALS = 64  # a larger product is not multiplied out
EXACT_INTEGERS = 2.0**53
AT_ZERO = frozenset([0.0])


class TooLarge(Exception):
    """A query cannot be written down: it would take too much memory, or more precision than doubles have."""


class Reals(NamedTuple):
    """The real numbers between two ends, each of which may be left out."""

    low: Extended
    high: Extended
    low_open: bool = False
    high_open: bool = False


@dataclass(frozen=True, eq=False)
class Quantity:
    polynomial: Polynomial
    divisor: str | None = None  # a variable; where it is zero, the quantity is missing
    is_absolute: bool = False  # then the polynomial is a single variable
    needs: tuple[str, ...] = ()  # it is missing also where one of these is, though they may have cancelled out
    formula: Formula | None = None  # the same value as it was written, which may give tighter bounds
    rounded_down: frozenset[float] = AT_ZERO  # a value just under one of these stands as the double below it
    integer: bool = False

    @cached_property
    def operands(self) -> tuple[str, ...]:
        divisors = [self.divisor] if self.divisor else []
        return tuple(dict.fromkeys([*polynomials.variables_of(self.polynomial), *divisors, *self.needs]))

    @cached_property
    def is_linear(self) -> bool:
        return not self.divisor and all(len(monomial) <= 1 for monomial in self.polynomial)

    @property
    def whole(self) -> Span:
        return Span(-LARGEST, LARGEST, True, self.integer)

    def stand_in(self, value: Extended) -> float:
        """The double by which a span holds this real value."""
        above = value if isinstance(value, float) else double_above(value)
        if above in self.rounded_down and above != value:
            return previous_double(above)
        return min(max(above, -LARGEST), LARGEST)

    def reals(self, span: Span) -> Reals:
        """The values that stand as the doubles of a span, which must have some."""
        low, high = span.low, span.high
        low_open = low not in self.rounded_down and not (self.integer and abs(low) < EXACT_INTEGERS)
        high_open = next_double(high) in self.rounded_down and not (self.integer and abs(high) < EXACT_INTEGERS)
        first = -math.inf if low == -LARGEST else previous_double(low) if low_open else low
        last = math.inf if high == LARGEST else next_double(high) if high_open else high
        return Reals(*intervals.interval(first, last), low_open, high_open)


class Quantities:
    """All quantities of one space, by name. A name depends on the quantity alone, so prover and checker agree on it."""

    def __init__(self, integers: frozenset[str], mark: str) -> None:
        self.by_name: dict[str, Quantity] = {}  # each after its operands
        self._integers, self._mark = set(integers), mark
        self._texts: dict[str, str] = {}
        self._closures: dict[str, tuple[str, ...]] = {}
        self._known: dict[tuple[object, ...], tuple[Interval | None, Span]] = {}

    def of_formula(self, formula: Formula, label: str = "", rounded_down: frozenset[float] = AT_ZERO) -> str:
        """The variable that has this formula's value."""
        needs = names_in(formula)
        polynomial = self._polynomial(formula, needs)
        needed = tuple(dict.fromkeys(needs))
        return self._named(polynomial, label, needs=needed, formula=formula, rounded_down=rounded_down)

    def closure(self, names: Iterable[str]) -> list[str]:
        """These variables and all that they are computed from, each after its operands."""
        return list(dict.fromkeys(inner for name in names for inner in self._closures.get(name, (name,))))

    def bounds(self, name: str, cell: Cell) -> Interval | None:
        """Bounds on the real values of any numeric variable in a cell; None if it has none there."""
        if name in self.by_name:
            return self._evaluated(name, cell)[0]
        return intervals.interval(cell[name].low, cell[name].high) if cell[name].has_values else None

    def narrowed(self, name: str, cell: Cell) -> Span:
        """The part of a quantity's span that its operands can reach."""
        return self._evaluated(name, cell)[1]

    def _evaluated(self, name: str, cell: Cell) -> tuple[Interval | None, Span]:
        key = (name, *(cell[inner] for inner in self._closures[name]))
        if key not in self._known:
            if len(self._known) > 200_000:
                self._known.clear()
            quantity, own = self.by_name[name], cell[name]
            bounds, may_be_missing = self._reach(quantity, cell)
            low, high = (math.inf, -math.inf) if bounds is None else map(quantity.stand_in, bounds)
            span = own.clipped(low, high, may_be_missing)
            if bounds and span[:2] == (low, high):
                self._known[key] = bounds, span
            elif bounds and span.has_values:
                reals = quantity.reals(span)
                self._known[key] = (max(bounds[0], reals.low), min(bounds[1], reals.high)), span
            else:
                self._known[key] = None, span
        return self._known[key]

    def _reach(self, quantity: Quantity, cell: Cell) -> tuple[Interval | None, bool]:
        """Bounds on a quantity from its operands, and whether it may be missing."""
        known = {name: self.bounds(name, cell) for name in quantity.operands}
        operands = {name: bounds for name, bounds in known.items() if bounds}
        if len(operands) < len(known) or (quantity.divisor and operands[quantity.divisor] == intervals.ZERO):
            return None, True
        spans = {name: self.narrowed(name, cell) if name in self.by_name else cell[name] for name in operands}
        may_be_missing = any(span.missing for span in spans.values())
        low, high = polynomials.bounds(quantity.polynomial, operands.__getitem__)
        if quantity.is_absolute:
            low, high = intervals.absolute((low, high))
        if quantity.divisor:
            low, high = intervals.divided((low, high), operands[quantity.divisor])
            may_be_missing = may_be_missing or spans[quantity.divisor].low <= 0 <= spans[quantity.divisor].high
        is_tight = quantity.is_linear and self.by_name.keys().isdisjoint(operands)
        if quantity.formula is not None and not is_tight:
            try:
                written = intervals.enclose(quantity.formula, cell)
            except ZeroDivisionError:
                return None, True
            if written:
                low, high = max(low, written[0]), min(high, written[1])
                may_be_missing = any(cell[name].missing for name in names_in(quantity.formula))
        return (low, high) if low <= high else None, may_be_missing

    def _polynomial(self, formula: Formula, needs: list[str]) -> Polynomial:
        """Adds to `needs` the quotients in the formula, as it has no value where one of them has none."""
        match formula:
            case Fraction():
                return polynomials.constant(formula)
            case str():
                return polynomials.variable(formula)
            case Absolute(part):
                return self._absolute(self._polynomial(part, needs))
            case Operation(op, left, right):
                first, second = self._polynomial(left, needs), self._polynomial(right, needs)
                if op in ("min", "max"):
                    half, distance = Fraction(1, 2), self._absolute(combination((1, first), (-1, second)))
                    return combination((half, first), (half, second), (half if op == "max" else -half, distance))
                if op in "+-":
                    return combination((1, first), (1 if op == "+" else -1, second))
                return self._product(first, second) if op == "*" else self._quotient(first, second, needs)
            case _:
                assert_never(formula)

    def _product(self, first: Polynomial, second: Polynomial) -> Polynomial:
        if len(first) * len(second) <= MAX_MONOMIALS or not (first.keys() - {()} and second.keys() - {()}):
            return polynomials.product(first, second)
        (a, left), (b, right) = self._as_variable(first), self._as_variable(second)
        return {tuple(sorted((left, right))): a * b}

    def _quotient(self, numerator: Polynomial, denominator: Polynomial, needs: list[str]) -> Polynomial:
        if denominator.keys() == {()}:
            return combination((1 / denominator[()], numerator))
        (factor, top), (divisor_factor, divisor) = _monic(numerator), self._as_variable(denominator)
        needs.append(name := self._named(top, divisor=divisor))
        return combination((factor / divisor_factor, polynomials.variable(name)))

    def _absolute(self, polynomial: Polynomial) -> Polynomial:
        factor, name = self._as_variable(polynomial)
        return {(self._named(polynomials.variable(name), is_absolute=True),): abs(factor)}

    def _as_variable(self, polynomial: Polynomial) -> tuple[Fraction, str]:
        """A factor and a variable whose product it is. Multiples of one polynomial share their variable."""
        factor, monic = _monic(polynomial)
        if len(monic) == 1 and len(monomial := next(iter(monic))) == 1:
            return factor, monomial[0]
        return factor, self._named(monic)

    def _named(
        self,
        polynomial: Polynomial,
        label: str = "",
        *,
        divisor: str | None = None,
        is_absolute: bool = False,
        needs: tuple[str, ...] = (),
        formula: Formula | None = None,
        rounded_down: frozenset[float] = AT_ZERO,
    ) -> str:
        written = [] if formula is None else list(map(_part_text, parts_of(formula)))
        terms = [(monomial, _part_text(coefficient)) for monomial, coefficient in polynomial.items()]
        text = repr((terms, divisor, is_absolute, written, sorted(rounded_down)))
        name = f"{label}{self._mark}{hashlib.sha256(text.encode(errors='backslashreplace')).hexdigest()[:12]}"
        if self._texts.setdefault(name, text) != text:
            raise TooLarge("two of its formulas cannot be told apart")
        if name not in self.by_name:
            whole_numbers = all(c.denominator == 1 and self._integers.issuperset(m) for m, c in polynomial.items())
            quantity = Quantity(
                polynomial, divisor, is_absolute, needs, formula, rounded_down, whole_numbers and not divisor
            )
            self._closures[name] = (*self.closure(quantity.operands), name)
            self.by_name[name] = quantity
            self._integers |= {name} if quantity.integer else set()
        return name


def _monic(polynomial: Polynomial) -> tuple[Fraction, Polynomial]:
    """A factor, and the polynomial with that taken out, so that its last coefficient is 1."""
    factor = polynomial[max(polynomial)] if polynomial else Fraction(1)
    return factor, combination((1 / factor, polynomial))


def _part_text(part: Formula) -> str:
    if isinstance(part, Fraction):
        return f"{part.numerator:#x}/{part.denominator:#x}"
    return repr(part) if isinstance(part, str) else part.op if isinstance(part, Operation) else "abs"
