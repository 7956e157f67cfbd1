"""How far a model's boxes and trees can move its scores from a row's own, within each of many cells.

The boxes come as the prover's factors, and a *leaf* here is one option of a factor. A cell starts with the leaves that
it reaches, found by look-up with a bit for each leaf. A factor whose leaves there all have one value is *settled*, and
its leaves are dropped. So the smaller a cell gets, the less it costs.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from verishape.affected.cells import Cells
from verishape.claims.factors import Factor
from verishape.claims.space import Space
from verishape.expressions.formulas import Formula, names_in
from verishape.numeric.doubles import EPSILON, sums_exactly


@dataclass(frozen=True)
class Reached:
    """The leaves of unsettled factors that each cell reaches, in order of cell and leaf, and what all factors add."""

    cell: np.ndarray
    leaf: np.ndarray
    change: np.ndarray  # the leaf's value, less that of the row's own leaf
    # With a row for each cell, and a column for each expert:
    settled: np.ndarray  # two layers: what the settled factors that rise add, and what those that fall take away
    unsettled: np.ndarray  # four layers: the least and the most that the others add, and whether any may rise, or fall

    @property
    def is_settled(self) -> np.ndarray:
        return np.bincount(self.cell, minlength=len(self.settled)) == 0

    def bounds(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The least and the greatest change of each expert's score, and whether a factor may rise, or fall."""
        (gained, lost), (least, most, rises, falls) = self.settled.transpose(2, 0, 1), self.unsettled.transpose(2, 0, 1)
        return gained - lost + least, gained - lost + most, gained + rises != 0, lost + falls != 0

    def take(self, chosen: np.ndarray) -> "Reached":
        """Those of the cells in this mask."""
        kept = np.flatnonzero(chosen[self.cell])
        places = np.cumsum(chosen) - 1
        return Reached(
            places[self.cell[kept]], self.leaf[kept], self.change[kept], self.settled[chosen], self.unsettled[chosen]
        )

    def joined(self, other: "Reached") -> "Reached":
        """Those of these cells, and then of the others."""
        later = replace(other, cell=other.cell + len(self.settled))
        return Reached(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))


class Leaves:
    """Those of the factors that read a varied feature. `formulas` says what each variable is computed from."""

    def __init__(
        self,
        space: Space,
        factors: Sequence[Sequence[Factor]],  # for each expert
        denominator: int,
        formulas: dict[str, Formula],
        varied: tuple[str, ...],
    ) -> None:
        moving = [*varied, *(name for name, own in formulas.items() if not set(varied).isdisjoint(names_in(own)))]
        chosen = [(expert, each) for expert, own in enumerate(factors) for each in own if _reads(each, moving)]
        leaves = [leaf for _, factor in chosen for leaf in factor]
        self._experts = np.array([expert for expert, _ in chosen], int)
        self._factors = np.repeat(np.arange(len(chosen)), [len(factor) for _, factor in chosen])
        self._values = np.array([value / denominator for _, value in leaves], float)
        self.errors = np.array([self._error(expert) for expert in range(len(factors))])  # of each expert's changes

        limits: dict[str, dict[int, int]] = defaultdict(dict, {name: {} for name in varied})
        for place, (sides, _) in enumerate(leaves):
            for name, pieces in sides.items():
                limits[name][place] = pieces
        self._variables = {
            name: _Variable(formulas.get(name, name), space.cuts(name), own, len(leaves))
            for name, own in limits.items()
        }
        self._features = [self._variables[name] for name in varied]
        self._moving_formulas = [self._variables[name] for name in moving[len(varied) :] if name in limits]
        self._fixed = [variable for name, variable in self._variables.items() if name not in moving]

    def __len__(self) -> int:
        return len(self._values)

    @property
    def formula_inputs(self) -> set[str]:
        """The features that these leaves read through a formula of a varied one."""
        return {name for variable in self._moving_formulas for name in names_in(variable.formula)}

    def reached(self, cells: Cells) -> tuple[Reached, np.ndarray]:
        """What the cells reach. Then those for which that is void, as their row is too near a formula's threshold."""
        everything = np.tile(np.packbits(np.ones(len(self), bool)), (len(cells), 1))
        moving, shared = self._features + self._moving_formulas, _holding(self._fixed, cells, everything)
        cell, leaf = self._listed(_holding(moving, cells.at_rows(), shared))
        own = np.zeros((len(cells), len(self._experts)))
        own[cell, self._factors[leaf]] = self._values[leaf]
        unclear = np.zeros(len(cells), bool)
        unclear[cell[own[cell, self._factors[leaf]] != self._values[leaf]]] = True

        cell, leaf = self._listed(_holding(moving, cells, shared))
        nothing = np.zeros((len(cells), len(self.errors), 2))
        change = self._values[leaf] - own[cell, self._factors[leaf]]
        return self._settling(Reached(cell, leaf, change, nothing, nothing)), unclear

    def narrowed(self, reached: Reached, cells: Cells, axes: np.ndarray) -> Reached:
        """What is still reached, now that each cell has shrunk in the varied feature with that number."""
        kept = np.ones(len(reached.leaf), bool)
        for axis in np.unique(axes).tolist():
            own = slice(None) if (axes == axis).all() else np.flatnonzero((axes == axis)[reached.cell])
            kept[own] = self._features[axis].reaches(cells, reached.cell[own], reached.leaf[own])
        for variable in self._moving_formulas:
            kept &= variable.reaches(cells, reached.cell, reached.leaf)
        left = np.flatnonzero(kept)
        return self._settling(
            replace(reached, cell=reached.cell[left], leaf=reached.leaf[left], change=reached.change[left])
        )

    def _listed(self, bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        held = np.unpackbits(bits, axis=1, count=len(self)).view(bool)
        cell = np.repeat(np.arange(len(held)), np.count_nonzero(held, axis=1))
        return cell, np.flatnonzero(held) - cell * len(self)

    def _settling(self, reached: Reached) -> Reached:
        cell, leaf, change, shape = reached.cell, reached.leaf, reached.change, reached.settled.shape[:2]
        factor, is_first = self._factors[leaf], np.ones(len(leaf), bool)
        is_first[1:] = (factor[1:] != factor[:-1]) | (cell[1:] != cell[:-1])
        starts, group = np.flatnonzero(is_first), np.cumsum(is_first) - 1  # a group is one factor in one cell
        least, most = change[starts], change[starts]
        np.minimum.at(least, group, change)
        np.maximum.at(most, group, change)
        is_open, owners = least != most, cell[starts] * shape[1] + self._experts[factor[starts]]

        def totals(chosen: np.ndarray, *layers: np.ndarray) -> np.ndarray:
            sums = [np.bincount(owners[chosen], layer, shape[0] * shape[1]) for layer in layers]
            return np.stack(sums, axis=-1).reshape(*shape, len(layers))

        done, still = np.flatnonzero(~is_open & (least != 0)), np.flatnonzero(is_open)
        settled = reached.settled + totals(done, np.maximum(least[done], 0), np.maximum(-least[done], 0))
        unsettled = totals(still, least[still], most[still], most[still] > 0, least[still] < 0)
        kept = np.flatnonzero(is_open[group])
        return Reached(cell[kept], leaf[kept], change[kept], settled, unsettled)

    def _error(self, expert: int) -> float:
        sizes = np.zeros(len(self._experts))
        np.maximum.at(sizes, self._factors, np.abs(self._values))
        own = self._values[self._experts[self._factors] == expert].tolist()
        is_exact = sum(map(abs, own)) < 1e300 and sums_exactly(own + own)
        return 0.0 if is_exact else 4 * sum(sizes[self._experts == expert].tolist()) * (len(sizes) + 4) * EPSILON


class _Variable:
    """Which leaves allow which pieces of a feature or a formula. `limits` has those of the leaves that limit it."""

    def __init__(self, formula: Formula, cuts: list[float], limits: dict[int, int], leaves: int) -> None:
        self.formula, self._cuts = formula, np.array(cuts)
        count = len(cuts) + 1  # with the piece of the missing value
        sides = {(1 << count) - 1: 0}
        self._side = np.zeros(leaves, int)
        self._side[list(limits)] = [sides.setdefault(pieces, len(sides)) for pieces in limits.values()]
        packed = np.array([list(pieces.to_bytes(count // 8 + 1, "little")) for pieces in sides], np.uint8)
        allowed = np.unpackbits(packed, axis=1, count=count, bitorder="little")
        self._takes_missing = allowed[:, -1].astype(bool)
        self._before = np.cumsum(allowed, axis=1, dtype=np.int32) - allowed  # how many earlier pieces a side allows
        self._bits: dict[int, np.ndarray] = {}

    def holding(self, cells: Cells) -> np.ndarray:
        """For each cell, a bit for each leaf that allows some of its values."""
        start, stop, missing = self._pieces(cells)
        keys = (start * len(self._before[0]) + stop) * 2 + missing
        distinct, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        if len(self._bits) * len(self._side) > 2**28:
            self._bits.clear()
        for key, cell in zip(distinct.tolist(), firsts.tolist(), strict=True):
            if key not in self._bits:
                allowing = self._before[:, stop[cell]] > self._before[:, start[cell]]
                self._bits[key] = np.packbits((allowing | (self._takes_missing & missing[cell]))[self._side])
        return np.array([self._bits[key] for key in distinct.tolist()])[which]

    def reaches(self, cells: Cells, cell: np.ndarray, leaf: np.ndarray) -> np.ndarray:
        """For these pairs of a cell and a leaf, whether the leaf allows some of the cell's values."""
        (start, stop, missing), side = self._pieces(cells), self._side[leaf]
        before, offsets = self._before.ravel(), side * self._before.shape[1]
        allowing = before[offsets + stop[cell]] > before[offsets + start[cell]]
        return allowing | (self._takes_missing[side] & missing[cell]) if missing.any() else allowing

    def _pieces(self, cells: Cells) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The first piece that each cell reaches, the one after the last, and whether the value may be missing."""
        values = cells.ranges(self.formula)
        first, last = (np.searchsorted(self._cuts[:-1], end) for end in (values.low, values.high))
        return first * values.has_values, (last + 1) * values.has_values, values.missing


def _holding(variables: list[_Variable], cells: Cells, bits: np.ndarray) -> np.ndarray:
    for variable in variables:
        bits = bits & variable.holding(cells)
    return bits


def _reads(factor: Factor, names: list[str]) -> bool:
    return any(name in sides for sides, _ in factor for name in names)
