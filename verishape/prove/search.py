"""Branch and bound over cells. It closes a cell only by a rule that the checker has too."""

import math
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace

from verishape.checker.proofs import Empty, FalseFact, MissedGoal, Split, Step
from verishape.claims.intervals import truth_over
from verishape.claims.queries import Query
from verishape.expressions.predicates import features_in, holds
from verishape.geometry import Cell
from verishape.prove import splits
from verishape.prove.boxes.climbing import climb
from verishape.prove.boxes.relaxation import Choice, Dual, Relaxation
from verishape.prove.guesses import guess
from verishape.prove.outcomes import Closed, Found, Open, Outcome
from verishape.prove.picks import Picker
from verishape.prove.swarm import Swarm
from verishape.prove.tree import Node

FIRST_DEPTH, MORE_DEPTH = 12, 4  # a decision boundary can be split for ever, so depth is granted in rounds
CLIMB_EVERY, CLIMB_MOVES = 16, 40
FIRST_SWARM, SWARM_RARER = 32, 3  # after so many cells, and each time that they have grown so many times
REGION_NODES = 64  # for arithmetic in a spec, before Z3 is asked
FINE, UNEVEN = 1.0, 4  # below this many kernel widths, no goal is split this many times finer than another
MAX_MULTIPLIERS = 20_000_000


class Search:
    """`oracle` decides a query that has facts alone. Without one, such a query is bisected.

    A goal on boxes alone is bounded by multipliers if it has more than `few` factors.
    """

    def __init__(
        self,
        query: Query,
        picker: Picker,
        *,
        oracle: Callable[[Query], Outcome] | None = None,
        keep: bool = False,
        few: int = 0,
    ) -> None:
        self.query, self.picker, self._oracle = query, picker, oracle
        self._room = MAX_MULTIPLIERS if keep else 0
        self._complete = True
        self._relaxations = {
            index: Relaxation(goal)
            for index, goal in enumerate(query.goals)
            if len(goal.boxes.factors) > few and goal.variables and not any(goal.smooth)
        }
        self._fact_variables = [features_in(fact) for fact in query.facts]
        self.root = Node(query.root, tuple(range(len(query.facts))), tuple(range(len(query.goals))), {})
        self._stack = [self.root]
        self._visited = 0
        self._next_swarm = FIRST_SWARM if any(any(goal.smooth) for goal in query.goals) else math.inf
        self._stuck = ""

    def steps(self) -> Generator[None, None, Outcome]:
        """Yields after each cell."""
        limit, deferred = FIRST_DEPTH, list[Node]()
        while self.root.proof is None:
            if not self._stack:
                if not deferred:
                    return Open(self._stuck, self.root.open_cells())
                guesses = guess(self.query, self.picker, [node.cell for node in deferred], first=limit == FIRST_DEPTH)
                if answer := next(filter(self.query.answered_by, guesses), None):
                    return Found(self.query, answer)
                limit, self._stack, deferred = limit + MORE_DEPTH, deferred[::-1], []
            node = self._stack.pop()
            if node.needless:
                continue
            if node.depth > limit:
                deferred.append(node)
            elif answer := self._visit(node):
                return Found(self.query, answer)
            elif self.root.proof is None:
                if answer := self._swarm():
                    return Found(self.query, answer)
                yield
        return Closed(self.root.steps(), self._complete)

    def _swarm(self) -> Cell | None:
        """Now and then, try many points in what is still open."""
        if self._visited < self._next_swarm:
            return None
        self._next_swarm *= SWARM_RARER
        cells = self.root.open_cells()
        points = Swarm(self.query, self.picker, self._visited).candidates(cells) if cells else ()
        return next(filter(self.query.answered_by, points), None)

    def _visit(self, node: Node) -> Cell | None:
        """Close the node, split it, or return an answer in it."""
        self._visited += 1
        cell = self.query.narrowed(node.cell)
        if cell is None:
            split = node.parent and node.parent.split
            self._close(node, Empty(), [split.variable] if split else [])
            return None
        node.cell = cell
        if self._bound_plainly(node) or self._bound_by_multipliers(node):
            return None
        zone = self._zone(node) if node.duals else cell
        return zone and self._try_centre(node, zone)

    def _bound_plainly(self, node: Node) -> bool:
        query, cell, facts, goals = self.query, node.cell, [], []
        for index in node.facts:
            truth = (
                truth_over(query.facts[index], query.space, cell)
                if self._changed(node, self._fact_variables[index])
                else None
            )
            if truth is False:
                return self._close(node, FalseFact(index), self._fact_variables[index])
            if truth is None:
                facts.append(index)
        for index in node.goals:
            goal = query.goals[index]
            if goal.missed_in(cell):
                return self._close(node, MissedGoal(index), goal.variables)
            if not goal.met_by(goal.range(cell)[0]):
                goals.append(index)
        if self._visited == 1:
            node.duals = {index: None for index in goals if index in self._relaxations}
        node.facts, node.goals = tuple(facts), tuple(index for index in goals if index not in node.duals)
        return False

    def _bound_by_multipliers(self, node: Node) -> bool:
        duals: dict[int, Dual | None] = {}
        for index, inherited in node.duals.items():
            relaxation = self._relaxations[index]
            if (dual := relaxation.tightened(node.cell, inherited)) is None:
                self._bound_plainly_instead(node, index)
                return True
            elif dual.bound < relaxation.need:
                self._room -= len(dual.state.given)
                self._complete = self._complete and self._room >= 0
                step = relaxation.step(index, dual) if self._complete else MissedGoal(index)
                return self._close(node, step, relaxation.variables)
            else:
                duals[index] = dual
        node.duals = duals
        return False

    def _zone(self, node: Node) -> Cell | None:
        """A part of the cell in which the goals with multipliers are met. Failing that, split the node."""
        indices = {self._relaxations[index]: index for index in node.duals}
        goals = [(self._relaxations[index], dual) for index, dual in node.duals.items() if dual]
        choice: Choice = {}
        for relaxation, dual in goals:
            choice = relaxation.best(dual) | choice
        moves = CLIMB_MOVES if self._visited % CLIMB_EVERY == 1 else 0
        choice, surveys = climb(goals, choice, self.query.order, moves)
        missed = [(*goal, survey) for goal, survey in zip(goals, surveys, strict=True) if survey.surplus < 0]
        if missed:
            relaxation, dual, survey = min(
                missed, key=lambda item: _closeness((item[1].bound - item[0].need) * item[0].scale, item[2].surplus)
            )
            if split := relaxation.split(dual, survey.votes) or relaxation.split_towards_best(dual, choice):
                cuts = self.query.space.cuts[self.query.space.feature(split.variable)]
                self._branch(node, split, high_first=relaxation.best(dual)[split.variable] > cuts.index(split.at))
            else:
                self._bound_plainly_instead(node, indices[relaxation])
            return None
        pieces = {name: self.query.space.piece(name, piece, node.cell[name]) for name, piece in choice.items()}
        if zone := self.query.narrowed(node.cell | pieces):
            return zone
        edges = (
            splits.at_edge(name, node.cell[name], pieces[name]) for name in self.query.order or () if name in pieces
        )
        self._branch(node, next(filter(None, edges), None))
        return None

    def _try_centre(self, node: Node, zone: Cell) -> Cell | None:
        query, picker, cell = self.query, self.picker, node.cell
        centre = picker.centre(query, zone)
        point = query.space.point_of(centre) if node.facts else {}
        false = [index for index in node.facts if not holds(query.facts[index], point)]
        if split := next(filter(None, (splits.for_fact(picker, query.facts[index], cell) for index in false)), None):
            self._branch(node, split)
            return None
        missed = {}
        for index in node.goals:
            goal = query.goals[index]
            if not goal.met_by(value := goal.range(centre)[1]):
                missed[index] = _closeness(goal.range(cell)[1], value)
        if not missed and not false:
            missed = {index: 0.0 for index in (*node.goals, *node.duals) if not query.goals[index].met_at(centre)}
            if not missed:
                return centre
        if not missed and not node.goals:
            return self._settle_arithmetic(node, zone)
        names = [name for index in false for name in self._fact_variables[index]]
        index = min(missed, key=missed.__getitem__) if missed else node.goals[node.depth % len(node.goals)]
        if index in node.goals and len(node.goals) > 1:
            # Else the search would follow one goal's boundary for ever, where another could close the cell.
            widths = {other: splits.coarseness(picker, query.goals[other], cell) for other in node.goals}
            coarsest = max(widths, key=widths.__getitem__)
            index = coarsest if widths[index] < FINE and widths[coarsest] > UNEVEN * widths[index] else index
        goal = query.goals[index]
        if index in node.duals:  # it seemed to be met only because its values were rounded up
            self._bound_plainly_instead(node, index)
        elif any(goal.smooth) and node.depth % 3 == 2 and (split := splits.widest(picker, names, cell)):
            self._branch(node, split, endless=True)
        elif split := splits.for_goal(picker, goal, cell):
            low, high = (goal.range(cell | {split.variable: half})[1] for half in cell[split.variable].split(split.at))
            self._branch(node, split, high_first=high > low, endless=any(goal.smooth))
        else:  # it is constant, and met
            node.goals = tuple(other for other in node.goals if other != index)
            self._stack.append(node)
        return None

    def _settle_arithmetic(self, node: Node, zone: Cell) -> Cell | None:
        """All goals are met throughout the zone, and only facts with arithmetic stand in the way."""
        query, cell = self.query, node.cell
        names = list(dict.fromkeys(name for index in node.facts for name in self._fact_variables[index]))
        narrower = [name for name in (*names, *(query.order or ())) if zone[name] != cell[name]]
        if narrower and (split := splits.among_pieces(query.space, narrower, cell)):
            self._branch(node, split)
            return None
        if self._oracle is None:
            self._branch(node, splits.widest(self.picker, names, cell), endless=True)
            return None
        region = replace(query, root=zone, goals=())
        outcome = run_for(Search(region, self.picker).steps(), REGION_NODES)
        outcome = outcome if isinstance(outcome, Found | Closed) else self._oracle(region)
        if isinstance(outcome, Closed) and not narrower:
            self._close(node, tuple(outcome.proof), names)
        elif isinstance(outcome, Found) and query.answered_by(outcome.cell):
            return outcome.cell
        elif node.duals:
            self._bound_plainly_instead(node, next(iter(node.duals)))
        else:
            self._stuck = outcome.reason if isinstance(outcome, Open) else "Z3's input could not be confirmed"
        return None

    def _branch(self, node: Node, split: Split | None, *, high_first: bool = False, endless: bool = False) -> None:
        if split is None:
            self._stuck = "a cell could be neither decided nor split"
            return
        node.split = split
        node.children = [
            Node(node.cell | {split.variable: half}, node.facts, node.goals, node.duals, node, node.depth + endless)
            for half in node.cell[split.variable].split(split.at)
        ]
        node.cell, node.duals = {}, {}
        self._stack += node.children if high_first else node.children[::-1]

    def _bound_plainly_instead(self, node: Node, index: int) -> None:
        """Visit the node again, with this goal's exact range in place of its multipliers."""
        node.goals += (index,)
        node.duals = {other: dual for other, dual in node.duals.items() if other != index}
        self._stack.append(node)

    def _close(self, node: Node, proof: Step | tuple[Step, ...], variables: Iterable[str]) -> bool:
        reads, order = frozenset(variables), self.query.order or ()
        tied = isinstance(proof, Empty | tuple) or not reads.isdisjoint(order)  # each of the two narrows the other
        node.close(proof, reads.union(order) if tied else reads)
        return True

    def _changed(self, node: Node, variables: list[str]) -> bool:
        if node.parent is None or node.parent.split is None:
            return True
        return node.parent.split.variable in (*variables, *(self.query.order or ()))


def run_for(steps: Generator[None, None, Outcome], count: int) -> Outcome | None:
    """The outcome, if it comes within so many steps."""
    try:
        for _ in range(count):
            next(steps)
    except StopIteration as stop:
        return stop.value
    return None


def _closeness(bound: float, value: float) -> float:
    """How much of the way from the bound down to the value at a point must go before the goal is ruled out."""
    return bound / (bound - value) if math.isfinite(bound) and bound > value else 1.0
