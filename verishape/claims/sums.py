"""Exact bounds on a sum of factors over a cell."""

import math
from collections import defaultdict
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from verishape.claims.factors import Factor, set_bits
from verishape.claims.space import Space
from verishape.geometry import Cell, Span

Multipliers = dict[int, list[int]]  # for some factors, a number for each of their runs


class FactorSum:
    """Its values are whole multiples of `unit`, the largest unit of which that is true."""

    def __init__(self, factors: list[Factor], space: Space, denominator: int) -> None:
        values = [value for factor in factors for _, value in factor]
        divisor = math.gcd(*values) or 1
        self.factors, self.space, self.unit = factors, space, Fraction(divisor, denominator)
        fits = max(map(abs, values), default=0) * (len(factors) + 1) < 2**61
        self.values = np.array(values, np.int64 if fits else object) // divisor  # of all factors' options in turn
        self.starts = np.cumsum([0, *map(len, factors)])
        self.sides = _sides_by_variable(factors, len(values))
        self.variables, self.count = list(self.sides), len(factors)
        self._reached: dict[tuple[str, Span], np.ndarray] = {}
        self.prepared: dict[Any, Any] = {}  # what a prover has made of it
        self._runs: dict[int, list[tuple[str, int]]] = {}

    def bounds(self, cell: Cell) -> tuple[Fraction, Fraction]:
        """Each factor at its least, and each at its most."""
        if not self.factors:
            return Fraction(0), Fraction(0)
        least, most = self.extremes(cell)
        return int(least.sum()) * self.unit, int(most.sum()) * self.unit

    def extremes(self, cell: Cell) -> tuple[np.ndarray, np.ndarray]:
        reached, (lowest, highest) = self.reached(cell), self._ends
        # A factor has no option only in a cell that holds no input, where any answer is right.
        least = np.minimum.reduceat(np.where(reached, self.values, highest), self.starts[:-1])
        return least, np.maximum.reduceat(np.where(reached, self.values, lowest), self.starts[:-1])

    def reached(self, cell: Cell) -> np.ndarray:
        """Which options the cell reaches into."""
        reached = np.ones(len(self.values), bool)
        for name, (distinct, choice) in self.sides.items():
            if (key := (name, cell[name])) not in self._reached:
                if len(self._reached) * len(reached) > 2**24:
                    self._reached.clear()
                pieces = self.space.pieces(*key)
                self._reached[key] = np.array([bits & pieces != 0 for bits in distinct])[choice]
            reached &= self._reached[key]
        return reached

    def extent(self, name: str) -> tuple[int, int]:
        """A variable's first piece in the domain, and the one after its last."""
        whole = self.space.pieces(name, self.space.whole(name))
        return (whole & -whole).bit_length() - 1, whole.bit_length()

    def runs(self, index: int) -> list[tuple[str, int]]:
        """For each variable of a factor in turn, the runs of pieces between the edges of its options' sides."""
        if index not in self._runs:
            edges: dict[str, int] = defaultdict(int)
            for name, bits in {side for sides, _ in self.factors[index] for side in sides.items()}:
                edges[name] |= bits ^ (bits << 1)
            self._runs[index] = []
            for name in (name for name in self.variables if name in edges):
                first, stop = self.extent(name)
                inner = [edge for edge in set_bits(edges[name]) if first < edge < stop]
                self._runs[index] += [
                    (name, (1 << end) - (1 << start)) for start, end in pairwise([first, *inner, stop])
                ]
        return self._runs[index]

    def upper_bound(self, cell: Cell, multipliers: Multipliers, shift: int) -> Fraction | None:
        """The bound that any multipliers, in units of `unit * 2**shift`, give. None if the cell holds no input.

        A multiplier is taken from its factor, and given to its variable, wherever the variable is in its run.
        That leaves the sum as it was. Then each factor and each variable is put at its most.
        """
        value_scale, multiplier_scale = 2 ** max(0, -shift), 2 ** max(0, shift)
        pieces = {name: self.space.pieces(name, cell[name]) for name in self.variables}
        steps: dict[str, dict[int, int]] = {name: defaultdict(int) for name in self.variables}
        reached, most = self.reached(cell), [int(value) * value_scale for value in self.extremes(cell)[1]]
        for index, numbers in multipliers.items():
            taken: dict[str, list[tuple[int, int]]] = defaultdict(list)
            for (name, run), number in zip(self.runs(index), numbers, strict=True):
                if run & pieces[name]:
                    taken[name].append((run & pieces[name], number * multiplier_scale))
                    steps[name][(run & -run).bit_length() - 1] += number * multiplier_scale
                    steps[name][run.bit_length()] -= number * multiplier_scale
            start, left = self.starts[index], []
            for option in np.flatnonzero(reached[start : self.starts[index + 1]]).tolist():
                sides = self.factors[index][option][0]
                least = (min(number for run, number in taken[name] if run & sides.get(name, -1)) for name in taken)
                left.append(int(self.values[start + option]) * value_scale - sum(least))
            if not left:  # only a cell that holds no input reaches no option
                return None
            most[index] = max(left)
        total = sum(most) + sum(_greatest(pieces[name], steps[name]) for name in self.variables)
        return total // value_scale * self.unit  # the sum is a whole number of units

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        return self.values.min(keepdims=True), self.values.max(keepdims=True)


def _sides_by_variable(factors: list[Factor], count: int) -> dict[str, tuple[list[int], np.ndarray]]:
    """For each variable, its distinct sides, and which of them each option has. The first has every piece."""
    found: dict[str, tuple[dict[int, int], list[int]]] = defaultdict(lambda: ({-1: 0}, [0] * count))
    for position, (sides, _) in enumerate(option for factor in factors for option in factor):
        for name, bits in sides.items():
            distinct, choice = found[name]
            choice[position] = distinct.setdefault(bits, len(distinct))
    return {name: (list(distinct), np.array(choice, np.int32)) for name, (distinct, choice) in found.items()}


def _greatest(pieces: int, steps: dict[int, int]) -> int:
    """The most that is given to any one of these pieces. `steps` has the change in it from the piece before."""
    total, totals = 0, []
    for edge in sorted({*steps, *set_bits(pieces & ~(pieces << 1))}):
        total += steps.get(edge, 0)
        if pieces >> edge & 1:
            totals.append(total)
    return max(totals)
