"""Branch and bound over cells. It closes a cell only by a rule that the checker has too.

In each cell it first tries plain bounds. Goals on many boxes go to the box solver, which rules the cell out or finds a
*zone* in it where they are met. Then it looks for a point in the zone, and splits by what that point still fails.
"""

import math
from collections.abc import Iterable

from verishape.checker.proofs import Empty, FalseFact, MissedGoal, Split
from verishape.claims.goals import SumGoal
from verishape.claims.intervals import truth_over
from verishape.claims.queries import Query
from verishape.expressions.predicates import features_in
from verishape.geometry import Cell
from verishape.prove import branching
from verishape.prove.arithmetic import Conflict, PointFinder
from verishape.prove.boxes.solver import BoxSolver, MultiplierBudget
from verishape.prove.cell_tree import Nested, Node
from verishape.prove.effort import Effort, Steps
from verishape.prove.extreme_points import extreme_points
from verishape.prove.falsifier import Falsifier
from verishape.prove.outcomes import Closed, Found, Open, Outcome

FIRST_DEPTH, MORE_DEPTH = 12, 4  # a decision boundary can be split for ever, so depth is granted in rounds
FIRST_FALSIFYING, RARER = 32, 3  # after so many cells, and each time that they have grown so many times
EARLY_FALSIFYING = 10  # where there is arithmetic, which makes a cell cost more
FINE, UNEVEN = 1.0, 4  # below this many kernel widths, no goal is split this many times finer than another


class Search:
    """A goal without kernels is bounded by multipliers if it has more than `few` factors."""

    def __init__(self, query: Query, effort: Effort, *, few: float = 0) -> None:
        self.query, self._effort, self._windows = query, effort, effort.windows
        self._points, self._budget = PointFinder(query, effort.windows), MultiplierBudget(effort.keep)
        self._sums = {index: goal for index, goal in enumerate(query.goals) if isinstance(goal, SumGoal)}
        many = [
            i for i, goal in self._sums.items() if goal.is_rational and goal.boxes.count > few and goal.boxes.variables
        ]
        self._fact_variables = [query.space.quantities.closure(features_in(fact.predicate)) for fact in query.facts]
        self.root = Node(query.root, tuple(range(len(query.facts))), tuple(range(len(query.goals))), tuple(many))
        self._stack = [self.root]
        self._visited = 0
        self._next_falsifying = (
            EARLY_FALSIFYING if query.quantities else FIRST_FALSIFYING if query.smooths else math.inf
        )
        self._stuck = ""

    def steps(self) -> Steps[Outcome]:
        limit, deferred = FIRST_DEPTH, list[Node]()
        while self.root.proof is None:
            if not self._stack:
                if not deferred:
                    return Open(self._stuck, self.root.open_cells())
                cells = [node.cell for node in deferred]
                points = extreme_points(self.query, self._windows, cells, first=limit == FIRST_DEPTH)
                if answer := next(filter(self.query.answered_by, points), None):
                    return Found(self.query, answer)
                limit, self._stack, deferred = limit + MORE_DEPTH, deferred[::-1], []
            node = self._stack.pop()
            if node.needless:
                continue
            if node.depth > limit:
                deferred.append(node)
            elif answer := (yield from self._visit(node)):
                return Found(self.query, answer)
            elif self.root.proof is None:
                if answer := self._falsify():
                    return Found(self.query, answer)
                yield 1
        return Closed(self.root.steps(), self._budget.is_complete)

    def _falsify(self) -> Cell | None:
        """Now and then, try many points in what is still open."""
        if self._visited < self._next_falsifying:
            return None
        self._next_falsifying *= RARER
        cells = [cell for cell in self.root.open_cells() if not any(span.is_empty for span in cell.values())]
        points = Falsifier(self.query, self._windows, self._visited).candidates(cells) if cells else ()
        return next(filter(self.query.answered_by, points), None)

    def _visit(self, node: Node) -> Steps[Cell | None]:
        """Close the node, split it, or return an answer in it."""
        self._visited += 1
        if self._bound_plainly(node):
            return None
        if split := self._points.split_at_implied_bound(node.cell):
            self._branch(node, split)
            return None
        if not (goals := {index: self._sums[index] for index in node.relaxed if index in node.goals}):
            return self._try_zone(node, node.cell)
        solver = BoxSolver(self.query, goals, node.cell, self._effort, self._budget)
        if not (yield from solver.steps()):
            self._close(node, solver.proof, solver.variables)
            return None
        point = self._points.find(zone) if (zone := self.query.narrowed(solver.zone)) else None
        if isinstance(point, dict) and self.query.answered_by(point):
            return point
        for split, high_first, first_proof in solver.path():  # go on from where the solver stands
            first, second = node.branch(split)[:: -1 if high_first else 1]
            if first_proof is None:
                self._stack.append(second)
            else:
                self._close(first, first_proof, [*solver.variables, split.variable])
            node = first if first_proof is None else second
        if self._bound_plainly(node):
            return None
        return self._try_zone(node, {name: span.meet(solver.zone[name]) for name, span in node.cell.items()})

    def _bound_plainly(self, node: Node) -> bool:
        """Whether that closes the node. If not, it drops the facts and goals that hold throughout."""
        query, facts, goals = self.query, [], []
        if (cell := query.narrowed(node.cell)) is None:
            return self._close(node, Empty(), query.root)
        node.cell = cell
        for index in node.facts:
            if (truth := truth_over(query.facts[index].predicate, query.space, cell)) is False:
                return self._close(node, FalseFact(index), self._fact_variables[index])
            if truth is None:
                facts.append(index)
        for index in node.goals:
            goal = query.goals[index]
            if goal.missed_in(cell):
                return self._close(node, MissedGoal(index), goal.variables)
            if not goal.met_throughout(cell):
                goals.append(index)
        node.facts, node.goals = tuple(facts), tuple(goals)
        return False

    def _try_zone(self, node: Node, zone: Cell) -> Cell | None:
        narrowed = self.query.narrowed(zone)
        found = self._points.find(narrowed) if narrowed else None
        if isinstance(found, dict):
            return self._try_point(node, found)
        if isinstance(found, Split):
            self._branch(node, found, endless=True)
        elif zone != node.cell and isinstance(whole := self._points.find(node.cell), Conflict):
            self._close(node, whole.step, self.query.root)
        elif zone != node.cell:
            blamed = found.variables if found else [*(self.query.order or ()), *self.query.quantities]
            self._branch(node, self._around_zone(node, zone, [*self.query.space.quantities.closure(blamed), *zone]))
        elif found:
            self._close(node, found.step, self.query.root)
        else:
            self._branch(node, None)
        return None

    def _around_zone(self, node: Node, zone: Cell, variables: list[str]) -> Split | None:
        return next(filter(None, (branching.at_edge(name, node.cell[name], zone[name]) for name in variables)), None)

    def _try_point(self, node: Node, point: Cell) -> Cell | None:
        query, windows, cell = self.query, self._windows, node.cell
        for fact in (query.facts[index].predicate for index in node.facts):
            if not truth_over(fact, query.space, point):
                self._branch(node, branching.for_fact(query.space, fact, cell))
                return None
        goals = {index: query.goals[index] for index in node.goals}
        values = {index: goal.range(point)[1] for index, goal in goals.items()}
        missed = {
            i: _closeness(goals[i].range(cell)[1], value) for i, value in values.items() if not goals[i].met_by(value)
        }
        if not (missed := missed or {index: 0.0 for index, goal in goals.items() if not goal.met_at(point)}):
            return point
        index = min(missed, key=missed.__getitem__)
        if query.smooths and len(goals) > 1:
            # Else the search would follow one goal's boundary for ever, where another could close the cell.
            widths = {other: branching.coarseness(windows, goal, cell) for other, goal in goals.items()}
            coarsest = max(widths, key=widths.__getitem__)
            index = coarsest if widths[index] < FINE and widths[coarsest] > UNEVEN * widths[index] else index
        if index in node.relaxed and not self._sums[index].linear:  # the solver's values were rounded up
            node.relaxed = tuple(other for other in node.relaxed if other != index)
        if split := branching.for_goal(windows, goals[index], cell):
            low, high = (
                goals[index].range(cell | {split.variable: half})[1] for half in cell[split.variable].split(split.at)
            )
            is_stepwise = all(goal.is_rational and not goal.linear for goal in goals[index].sums)
            self._branch(node, split, high_first=high > low, endless=not is_stepwise)
        elif index not in missed:  # it is constant, and met
            node.goals = tuple(other for other in node.goals if other != index)
            self._stack.append(node)
        else:
            self._branch(node, None)
        return None

    def _branch(self, node: Node, split: Split | None, *, high_first: bool = False, endless: bool = False) -> None:
        if split is None:
            self._stuck = "a cell could be neither decided nor split"
        else:
            self._stack += node.branch(split, endless=endless)[:: 1 if high_first else -1]

    def _close(self, node: Node, proof: Nested, variables: Iterable[str]) -> bool:
        reads, order = frozenset(self.query.space.quantities.closure(variables)), self.query.order or ()
        node.close(proof, reads if reads.isdisjoint(order) else reads.union(order))  # each of the two narrows the other
        return True


def _closeness(bound: float, value: float) -> float:
    """How much of the way from the bound down to the value at a point must go before the goal is ruled out."""
    return bound / (bound - value) if math.isfinite(bound) and bound > value else 1.0
