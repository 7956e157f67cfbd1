"""An exact solver for linear constraints, which gives a solution or the factors of a contradiction.

It follows Dutertre and de Moura, "A Fast Linear-Arithmetic Solver for DPLL(T)". Each constraint defines one more
unknown, so that all limits are bounds on unknowns. A strict bound is a closed one moved by an infinitesimal.
"""

from collections.abc import Hashable, Mapping
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq

from verishape.claims.linearization import Constraint
from verishape.claims.polynomials import Monomial
from verishape.claims.quantities import Reals

Number = tuple[fmpq, fmpq]  # a rational, and the multiple of the infinitesimal that is added to it
NOTHING = fmpq(0)


class Infeasible(NamedTuple):
    factors: dict[str, Fraction]  # by constraint
    monomials: list[Monomial]  # those whose bounds take part


def solve_linear(
    constraints: Mapping[str, Constraint],
    ranges: Mapping[Monomial, Reals],
    start: Mapping[Monomial, Fraction],
    *,
    interior: bool = False,
) -> dict[Monomial, Fraction] | Infeasible:
    """Unknowns stay at their `start` unless they must move. With `interior`, every inequality counts as strict."""
    tableau = _Tableau()
    for monomial, (low, high, low_open, high_open) in ranges.items():
        shrink = interior and low < high
        tableau.add_unknown(
            monomial,
            _bound(low, low_open or shrink, 1),
            _bound(high, high_open or shrink, -1),
            _quick(start[monomial]),
        )
    for name, (polynomial, relation) in constraints.items():
        least = _bound(-polynomial.get((), Fraction(0)), relation == ">" or (interior and relation == ">="), 1)
        tableau.add_row(
            name, {m: _quick(c) for m, c in polynomial.items() if m}, least, least if relation == "==" else None
        )
    if (conflict := tableau.repair()) is None:
        return dict(zip(ranges, map(_fraction, tableau.solution()), strict=False))
    return Infeasible(
        {name: _fraction(factor) for name, factor in conflict.items() if isinstance(name, str)},
        [monomial for monomial in conflict if isinstance(monomial, tuple)],
    )


def _quick(value: Fraction) -> fmpq:
    """FLINT's rationals are ten times as fast as Python's."""
    return fmpq(value.numerator, value.denominator)


def _fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))


def _bound(value: Fraction | float, is_open: bool, inwards: int) -> Number | None:
    return None if isinstance(value, float) else (_quick(value), fmpq(inwards * is_open))


class _Tableau:
    """Each *basic* unknown has a row, which gives it in terms of the others. Only basic ones can be out of bounds."""

    def __init__(self) -> None:
        self._places: dict[Hashable, int] = {}
        self._lows: list[Number | None] = []
        self._highs: list[Number | None] = []
        self._values: list[Number] = []
        self._rows: dict[int, dict[int, fmpq]] = {}

    def add_unknown(self, key: Hashable, low: Number | None, high: Number | None, start: fmpq) -> None:
        value = start, NOTHING
        self._places[key] = len(self._values)
        self._values.append(low if low and value < low else high if high and value > high else value)
        self._lows.append(low)
        self._highs.append(high)

    def add_row(self, key: Hashable, terms: Mapping[Monomial, fmpq], low: Number | None, high: Number | None) -> None:
        row = {self._places[monomial]: coefficient for monomial, coefficient in terms.items()}
        self.add_unknown(key, low, high, NOTHING)
        real, small = (sum((c * self._values[place][part] for place, c in row.items()), NOTHING) for part in (0, 1))
        self._rows[self._places[key]], self._values[-1] = row, (real, small)

    def repair(self) -> dict[Hashable, fmpq] | None:
        """Bring every unknown within its bounds, by Bland's rule. Failing that, the factors of those in conflict."""
        while (basic := min(filter(self._is_out, self._rows), default=None)) is not None:
            low, high, row = self._lows[basic], self._highs[basic], self._rows[basic]
            way = 1 if low and self._values[basic] < low else -1
            movable = (
                place for place, coefficient in row.items() if self._can_move(place, upwards=coefficient * way > 0)
            )
            if (entering := min(movable, default=None)) is None:
                keys = list(self._places)
                return {keys[basic]: fmpq(way)} | {
                    keys[place]: -way * coefficient for place, coefficient in row.items()
                }
            target = low if way > 0 else high
            assert target
            self._pivot(basic, entering, target)
        return None

    def solution(self) -> list[fmpq]:
        """With the infinitesimal at half of the most that it can be."""
        room = fmpq(2)
        for low, value, high in zip(self._lows, self._values, self._highs, strict=True):
            for below, above in ((low, value), (value, high)):
                if below and above and below[1] > above[1]:
                    room = min(room, (above[0] - below[0]) / (below[1] - above[1]))
        return [real + small * room / 2 for real, small in self._values]

    def _is_out(self, place: int) -> bool:
        low, value, high = self._lows[place], self._values[place], self._highs[place]
        return bool((low and value < low) or (high and value > high))

    def _can_move(self, place: int, *, upwards: bool) -> bool:
        return self._values[place] != (self._highs if upwards else self._lows)[place]

    def _pivot(self, leaving: int, entering: int, target: Number) -> None:
        old = self._rows.pop(leaving)
        pivot = old.pop(entering)
        step = [(wanted - now) / pivot for wanted, now in zip(target, self._values[leaving], strict=True)]
        new = {place: -coefficient / pivot for place, coefficient in old.items()} | {leaving: 1 / pivot}
        self._values[leaving] = target
        self._shift(entering, step, fmpq(1))
        for basic, row in self._rows.items():
            if factor := row.pop(entering, None):
                self._shift(basic, step, factor)
                for place, coefficient in new.items():
                    row[place] = row.get(place, NOTHING) + factor * coefficient
                    if not row[place]:
                        del row[place]
        self._rows[entering] = new

    def _shift(self, place: int, step: list[fmpq], factor: fmpq) -> None:
        real, small = self._values[place]
        self._values[place] = real + factor * step[0], small + factor * step[1]
