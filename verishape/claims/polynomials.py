"""Polynomials in a query's variables, with rational coefficients: the normal form of its arithmetic."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import reduce
from itertools import groupby

from verishape.claims import intervals
from verishape.claims.intervals import Interval

Monomial = tuple[str, ...]  # its variables in order, each as often as its power; () is the number 1
Polynomial = dict[Monomial, Fraction]  # no coefficient is 0


def variable(name: str) -> Polynomial:
    return {(name,): Fraction(1)}


def constant(value: Fraction) -> Polynomial:
    return {(): value} if value else {}


def combination(*parts: tuple[Fraction | int, Polynomial]) -> Polynomial:
    """The sum of each factor times its polynomial."""
    return _collected((monomial, factor * c) for factor, polynomial in parts for monomial, c in polynomial.items())


def product(first: Polynomial, second: Polynomial) -> Polynomial:
    return _collected((tuple(sorted(a + b)), c * d) for a, c in first.items() for b, d in second.items())


def _collected(terms: Iterable[tuple[Monomial, Fraction]]) -> Polynomial:
    total: Polynomial = defaultdict(Fraction)
    for monomial, coefficient in terms:
        total[monomial] += coefficient
    return {monomial: total[monomial] for monomial in sorted(total) if total[monomial]}


def variables_of(polynomial: Polynomial) -> list[str]:
    return list(dict.fromkeys(name for monomial in polynomial for name in monomial))


def monomial_bounds(monomial: Monomial, bounds_of: Callable[[str], Interval]) -> Interval:
    factors = []
    for name, repeats in groupby(monomial):
        squares, single = divmod(len(list(repeats)), 2)
        factors += [intervals.squared(bounds_of(name))] * squares + [bounds_of(name)] * single
    return reduce(intervals.multiplied, factors) if factors else intervals.ONE


def bounds(polynomial: Polynomial, bounds_of: Callable[[str], Interval]) -> Interval:
    """Monomial by monomial, which is exact for a linear one."""
    return intervals.added(*(intervals.scaled(c, monomial_bounds(m, bounds_of)) for m, c in polynomial.items()))
