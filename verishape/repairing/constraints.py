"""Linear constraints on one expert's weights, which suffice for its requirements.

Without leeway, an ordering puts the linked boxes of each group in order. With leeway, each group gets an allowance for
its worst step the wrong way, and the allowances share a budget. So do the groups' extremes under a limit on the score.
No input need meet all the worst cases at once, so a budget can be stretched for as long as the prover agrees.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from verishape.geometry import Where
from verishape.learn.enforcement.box_space import BoxSpace
from verishape.repairing.conditions import cut
from verishape.repairing.groups import Group
from verishape.repairing.links import Links, shared_cell
from verishape.repairing.requirements import Limits, Ordering

ZERO, INTERCEPT, FIRST_BOX = 0, 1, 2  # among the variables. Linear weights follow the boxes', and allowances come last
Row = dict[int, float]  # a factor for some variables


class Budget(NamedTuple):
    id: str
    row: int
    limit: float  # that is safe
    excess: float  # of the weights as they were


class Constraints:
    """`values` starts with the variables as they are, and gains each allowance at the least value that they need."""

    def __init__(
        self, groups: Sequence[Group], linear: Mapping[str, float], intercept: float, boxes: BoxSpace, margin: float
    ) -> None:
        self._groups, self._boxes, self._margin = groups, boxes, margin
        self.values = [0.0, intercept, *(box.weight for group in groups for box in group.boxes)]
        self._starts = np.cumsum([FIRST_BOX, *(len(group.boxes) for group in groups)]).tolist()
        self.linear = {name: len(self.values) + place for place, name in enumerate(linear)}
        self.values += linear.values()
        self.weight_count = len(self.values)
        self.budgets: list[Budget] = []
        self.against: dict[str, set[int]] = {}  # for each id, the variables that stood against it
        self._orders, self._rows = [np.zeros((0, 2), int)], list[Row]()

    @property
    def orders(self) -> np.ndarray:
        """A line for each two variables of which the first may not exceed the second. These must hold exactly."""
        return np.unique(np.concatenate(self._orders), axis=0)

    def inequalities(self, stretch: Mapping[str, float]) -> tuple[sparse.csr_array, np.ndarray]:
        """A matrix whose product with the variables is at most the limits. At a stretch of 1, nothing need change."""
        rows = [*self._rows, *({low: 1.0, high: -1.0} for low, high in self.orders.tolist())]
        starts, limits = np.cumsum([0, *map(len, rows)]), np.zeros(len(rows))
        for budget in self.budgets:
            share = stretch[budget.id]
            limits[budget.row] = budget.limit + share * (budget.excess if share > 0 else self._margin)
        entries = [factor for row in rows for factor in row.values()], [place for row in rows for place in row], starts
        return sparse.csr_array(entries, shape=(len(rows), len(self.values)), dtype=float), limits

    def add_ordering(self, ordering: Ordering, directions: set[int]) -> None:
        id, links, allowances = ordering.claim.id, Links(ordering, self._boxes), []
        for number, group in enumerate(self._groups):
            if group.reads_any(frozenset(links.trends)):
                wheres, variables = self._parts(number)
                linked = variables[links.among(wheres)]
                pairs = np.concatenate([linked[:, ::direction] for direction in directions])
                pairs = np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)
                if not ordering.leeway:
                    self._order(id, pairs)
                elif len(pairs):
                    allowances.append(self._allowance(id, [{}, *({a: 1.0, b: -1.0} for a, b in pairs.tolist())]))
        for name in (name for name in self.linear if name in links.trends):
            trends = [links.trends[name]] if links.trends[name] else [1, -1]
            reach = self._reach(ordering, name) if ordering.leeway else math.inf
            steps = [-direction * trend * reach for direction in directions for trend in trends]
            allowances.append(self._linear_allowance(id, name, [0.0, *steps]))
        if ordering.leeway:
            room = min(self._margin, ordering.leeway / 16)
            self._budget(id, dict.fromkeys(allowances, 1.0), ordering.leeway - room)

    def add_limit(self, limits: Limits, sign: int) -> None:
        """The upper limit for a sign of 1, and the lower for -1."""
        id, limit = limits.claim.id, limits.high if sign > 0 else limits.low
        for region in limits.regions:
            allowances = []
            for number in range(len(self._groups)):
                parts = zip(*self._parts(number), strict=True)
                reached = {int(own) for where, own in parts if shared_cell(self._boxes, where, region) is not None}
                allowances.append(self._allowance(id, [{variable: sign} for variable in reached] or [{}]))
            cell = self._boxes.space.domain | (shared_cell(self._boxes, region) or {})
            for name in self.linear:
                span = cell[name]
                ends = [span.low, span.high] * span.has_values + [0.0] * span.missing
                allowances.append(self._linear_allowance(id, name, [sign * end for end in ends]))
            room = min(self._margin, (limits.high - limits.low) / 16)
            self._budget(id, dict.fromkeys(allowances, 1.0) | {INTERCEPT: sign}, sign * limit - room)

    def _parts(self, number: int) -> tuple[list[Where], np.ndarray]:
        """Boxes that hold every input once, and the variable that gives a group's value in each."""
        group, start = self._groups[number], self._starts[number]
        beyond = [] if group.outline is None else cut({}, group.outline, self._boxes.space.categories)[1]
        variables = [*range(start, start + len(group.boxes)), *[ZERO] * len(beyond)]
        return [*(box.where for box in group.boxes), *beyond], np.array(variables)

    def _reach(self, ordering: Ordering, name: str) -> float:
        """The most by which a linear term's feature can differ within a pair."""
        span = self._boxes.space.domain[name]
        if name in ordering.claim.prop.within:
            return min(ordering.claim.prop.within[name], 1e300)
        ends = [span.low, span.high] * span.has_values + [0.0] * span.missing
        return max(ends) - min(ends)

    def _order(self, id: str, pairs: np.ndarray) -> None:
        self._orders.append(pairs)
        broken = [pair for pair in pairs.tolist() if self.values[pair[0]] > self.values[pair[1]]]
        self.against.setdefault(id, set()).update(variable for pair in broken for variable in pair)

    def _allowance(self, id: str, rows: list[Row]) -> int:
        """A new variable that is at least each of these sums."""
        self.values.append(max(map(self._value_of, rows)))
        self._rows += [row | {len(self.values) - 1: -1.0} for row in rows]
        self.against.setdefault(id, set()).update(max(rows, key=self._value_of))
        return len(self.values) - 1

    def _linear_allowance(self, id: str, name: str, factors: list[float]) -> int:
        """A new variable that is at least a linear weight times each factor. An unbounded factor settles its sign."""
        variable, bounded = self.linear[name], [factor for factor in factors if abs(factor) < 1e100]
        for factor in set(factors).difference(bounded):
            self._order(id, np.array([(variable, ZERO) if factor > 0 else (ZERO, variable)]))
        return self._allowance(id, [{variable: factor} if factor else {} for factor in bounded] or [{}])

    def _budget(self, id: str, row: Row, limit: float) -> None:
        self.budgets.append(Budget(id, len(self._rows), limit, max(self._value_of(row) - limit, 0.0)))
        self._rows.append(row)

    def _value_of(self, row: Row) -> float:
        return sum(factor * self.values[variable] for variable, factor in row.items())
