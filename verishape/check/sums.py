"""Exact bounds on a sum of factors over a cell."""

import math
from collections import defaultdict
from fractions import Fraction
from functools import cached_property

import numpy as np

from verishape.check.factors import Factor, set_bits
from verishape.check.space import Space
from verishape.check.spans import Cell, Span

Multipliers = dict[int, list[int]]  # for some factors, a number for each of their groups


class FactorSum:
    """Its values are whole multiples of `unit`, the largest unit of which that is true."""

    def __init__(self, factors: list[Factor], space: Space, denominator: int) -> None:
        divisor = math.gcd(*(value for factor in factors for _, value in factor)) or 1
        self.factors, self.space = factors, space
        self.unit = Fraction(divisor, denominator)
        self.values = [[value // divisor for _, value in factor] for factor in factors]
        self.variables = list(dict.fromkeys(name for factor in factors for sides, _ in factor for name in sides))
        self._groups: dict[int, dict[str, list[int]]] = {}
        self._reached: dict[tuple[str, Span], np.ndarray] = {}

    def bounds(self, cell: Cell) -> tuple[Fraction, Fraction]:
        """Each factor at its least, and each at its most."""
        if not self.factors:
            return Fraction(0), Fraction(0)
        least, most = self.extremes(cell)
        return int(least.sum()) * self.unit, int(most.sum()) * self.unit

    def extremes(self, cell: Cell) -> tuple[np.ndarray, np.ndarray]:
        values, starts = self._flat
        reached = self.reached(cell)
        # A factor has no option only in a cell that holds no input, where any answer is right.
        least = np.minimum.reduceat(np.where(reached, values, values.max()), starts)
        return least, np.maximum.reduceat(np.where(reached, values, values.min()), starts)

    def reached(self, cell: Cell) -> np.ndarray:
        """Which options, of all factors in turn, the cell reaches into."""
        reached = np.ones(len(self._flat[0]), bool)
        for name, (distinct, choice) in self._sides.items():
            if (key := (name, cell[name])) not in self._reached:
                if len(self._reached) * len(reached) > 2**25:
                    self._reached.clear()
                pieces = self.space.pieces(*key)
                self._reached[key] = np.array([True, *(bool(bits & pieces) for bits in distinct)])[choice]
            reached &= self._reached[key]
        return reached

    def groups(self, index: int) -> dict[str, list[int]]:
        """For each variable of a factor, the sets of its pieces in the domain that no option tells apart."""
        if index not in self._groups:
            groups: dict[str, list[int]] = {}
            for name, bits in dict.fromkeys(side for sides, _ in self.factors[index] for side in sides.items()):
                before = groups.get(name) or [self._whole[name]]
                groups[name] = [part for group in before for part in (group & bits, group & ~bits) if part]
            self._groups[index] = groups
        return self._groups[index]

    def upper_bound(self, cell: Cell, multipliers: Multipliers, shift: int) -> Fraction | None:
        """The bound that any multipliers, in units of `unit * 2**shift`, give. None if the cell holds no input.

        A multiplier is taken from its factor, and given to its variable, wherever the variable is in its group.
        That leaves the sum as it was. Then each factor and each variable is put at its most.
        """
        value_scale, multiplier_scale = 2 ** max(0, -shift), 2 ** max(0, shift)
        pieces = {name: self.space.pieces(name, cell[name]) for name in self.variables}
        given: dict[str, dict[int, int]] = {name: defaultdict(int) for name in self.variables}
        most = [int(value) * value_scale for value in self.extremes(cell)[1]]
        for index, numbers in multipliers.items():
            groups = [(name, group) for name, parts in self.groups(index).items() for group in parts]
            taken: dict[str, list[tuple[int, int]]] = defaultdict(list)
            for (name, group), number in zip(groups, numbers, strict=True):
                if group & pieces[name]:
                    taken[name].append((group & pieces[name], number * multiplier_scale))
                    given[name][group & pieces[name]] += number * multiplier_scale
            left = [
                value * value_scale
                - sum(min(number for group, number in taken[name] if group & sides.get(name, -1)) for name in taken)
                for (sides, _), value in zip(self.factors[index], self.values[index], strict=True)
                if all(bits & pieces[name] for name, bits in sides.items())
            ]
            if not left:  # only a cell that holds no input reaches no option
                return None
            most[index] = max(left)
        total = sum(most) + sum(_greatest(pieces[name], given[name]) for name in self.variables)
        return total // value_scale * self.unit  # the sum is a whole number of units

    @cached_property
    def _whole(self) -> dict[str, int]:
        return {name: self.space.pieces(name, self.space.domain[self.space.feature(name)]) for name in self.variables}

    @cached_property
    def _flat(self) -> tuple[np.ndarray, np.ndarray]:
        values = [value for row in self.values for value in row]
        fits = max(map(abs, values), default=0) * len(self.factors) < 2**62
        return np.array(values, np.int64 if fits else object), np.cumsum([0, *map(len, self.values[:-1])])

    @cached_property
    def _sides(self) -> dict[str, tuple[list[int], np.ndarray]]:
        """For each variable, its distinct sides, and which of them each option has, from 1; 0 for none."""
        distinct: dict[str, dict[int, int]] = {name: {} for name in self.variables}
        choices = {name: np.zeros(len(self._flat[0]), np.int32) for name in self.variables}
        for position, (sides, _) in enumerate(option for factor in self.factors for option in factor):
            for name, bits in sides.items():
                choices[name][position] = distinct[name].setdefault(bits, len(distinct[name]) + 1)
        return {name: (list(distinct[name]), choices[name]) for name in self.variables}


def _greatest(pieces: int, given: dict[int, int]) -> int:
    """The most that is given to any one of these pieces."""
    steps: dict[int, int] = defaultdict(int)
    for group, number in given.items():
        for edge in set_bits(group ^ (group << 1)):
            steps[edge] += number if group >> edge & 1 else -number
    total, totals = 0, []
    for edge in sorted({*steps, *set_bits(pieces & ~(pieces << 1))}):
        total += steps[edge]
        if pieces >> edge & 1:
            totals.append(total)
    return max(totals)
