"""Exact real numbers of the form that a score takes: sums of rational multiples of exponentials."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple

from verishape.numeric.doubles import LARGEST

PRECISIONS = (96, 512, 4096)  # in bits; what the last cannot tell from zero is a tie
SMALLEST = 5e-324
NEGLIGIBLE = -8000  # a power of two below which a bracket's ends are rounded outwards
Bracket = tuple[Fraction, Fraction]  # a real number lies from the first to the second


class TanhOf(NamedTuple):
    """tanh(offset + sum(weight * inner)), kept as a formula so that equal values cancel exactly."""

    offset: Fraction
    inner: tuple[tuple[Fraction, "TanhOf"], ...]


class KernelValue(NamedTuple):
    """A kernel's value at q = rational + sum(gamma * (tanh - center)**2)."""

    type: Literal["gaussian", "triweight"]
    rational: Fraction
    squares: tuple[tuple[Fraction, TanhOf, Fraction], ...] = ()


ONE = KernelValue("gaussian", Fraction(0))


class Real:
    """An exact sum whose terms are written out only when needed. A `rough` bracket mostly settles its sign first."""

    def __init__(self, make_terms: Callable[[], dict[KernelValue, Fraction]], rough: Bracket | None = None) -> None:
        self._make_terms, self.rough = make_terms, rough

    @cached_property
    def terms(self) -> dict[KernelValue, Fraction]:
        return self._make_terms()

    @classmethod
    def of(cls, value: Fraction | float, terms: Iterable[tuple[KernelValue, Fraction]] = ()) -> "Real":
        merged: dict[KernelValue, Fraction] = defaultdict(Fraction, {ONE: Fraction(value)})
        for atom, weight in terms:
            if atom.type == "triweight" and not atom.squares:
                merged[ONE] += weight * max(Fraction(0), 1 - atom.rational) ** 3
            else:
                merged[atom] += weight
        return cls(lambda: {atom: weight for atom, weight in merged.items() if weight})

    def __add__(self, other: "Real") -> "Real":
        return self._plus(other, 1)

    def __sub__(self, other: "Real | Fraction | float") -> "Real":
        return self._plus(other if isinstance(other, Real) else Real.of(other), -1)

    def _plus(self, other: "Real", sign: int) -> "Real":
        def make_terms() -> dict[KernelValue, Fraction]:
            signed = ((atom, sign * weight) for atom, weight in other.terms.items())
            return Real.of(0, [*self.terms.items(), *signed]).terms

        if not (self.rough or other.rough):
            return Real(make_terms)
        (low, high), ends = self.rough or self.bracket(), [sign * end for end in other.rough or other.bracket()]
        return Real(make_terms, (low + min(ends), high + max(ends)))

    def sign(self) -> int:
        return self._sign

    @cached_property
    def _sign(self) -> int:
        if self.rough and (self.rough[0] > 0 or self.rough[1] < 0):
            return 1 if self.rough[0] > 0 else -1
        if set(self.terms) <= {ONE}:
            value = self.terms.get(ONE, 0)
            return (value > 0) - (value < 0)
        # Dividing by the nearest kernel keeps the sign far from every centre, where all terms underflow.
        nearest = min(atom.rational if atom.type == "gaussian" else Fraction(0) for atom in self.terms)
        for precision in PRECISIONS:
            ball = self._enclose(precision, nearest)
            if ball > 0 or ball < 0:
                return 1 if ball > 0 else -1
        return 0

    def bracket(self) -> Bracket:
        if set(self.terms) <= {ONE}:
            return (self.terms.get(ONE, Fraction(0)),) * 2
        return bracket_of(self._enclose(512, Fraction(0)))

    def __float__(self) -> float:
        """A close double with the same sign."""
        sign = self.sign()
        size: Any = abs(self.terms.get(ONE, 0) if set(self.terms) <= {ONE} else float(self._enclose(512, Fraction(0))))
        return sign * float(min(max(size, SMALLEST), LARGEST))

    def _enclose(self, precision: int, nearest: Fraction) -> Any:
        from flint import arb, ctx

        def ball(value: Fraction) -> Any:
            return arb(value.numerator) / value.denominator

        def tanh(formula: TanhOf) -> Any:
            return (ball(formula.offset) + sum(ball(weight) * tanh(part) for weight, part in formula.inner)).tanh()

        with ctx.workprec(precision):
            total = arb(0)
            for atom, weight in self.terms.items():
                q = ball(atom.rational - nearest)
                for gamma, formula, center in atom.squares:
                    offset = tanh(formula) - ball(center)
                    q += ball(gamma) * offset * offset
                inside = (1 - q).max(0)
                total += ball(weight) * ((-q).exp() if atom.type == "gaussian" else inside * inside * inside)
            return total


def compared(first: Real | None, second: Real | None, bonus: Fraction = Fraction(0)) -> int:
    """The sign of `first + bonus - second`, where None is minus infinity."""
    if first is None or second is None:
        return (second is None) - (first is None)
    # Their own signs come first, as those may be plain where their difference is too small to tell.
    if not bonus and first.sign() != second.sign():
        return 1 if first.sign() > second.sign() else -1
    return (first - second - -bonus).sign()


def bracket_of(ball: Any) -> Bracket:
    """The ends of one of Arb's balls."""

    def fraction(number: Any) -> tuple[Fraction, Fraction]:
        """Its value and an error, as an exponent can be too long to write the value down."""
        mantissa, exponent = map(int, number.man_exp())
        if exponent + mantissa.bit_length() < NEGLIGIBLE:
            return Fraction(0), Fraction(2) ** NEGLIGIBLE
        return mantissa * Fraction(2) ** exponent, Fraction(0)

    (middle, middle_error), radius = fraction(ball.mid()), sum(fraction(ball.rad()))
    return middle - radius - middle_error, middle + radius + middle_error
