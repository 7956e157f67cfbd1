"""Depth-first search over the pieces of some variables, for a choice that meets several goals on boxes at once.

Every goal has its own copy of the variables and their pieces, and its own multipliers, which `descent` improves in each
cell. The first half of a split goes on from its parent's multipliers, and the second half from a copy of them.
Numba compiles all of this. It allocates nothing, and can be stopped and taken up again between any two cells.
Numba renews its cache only when this file changes, so touch it after editing the modules that it calls.
"""

from typing import Any, NamedTuple

from verishape.prove.boxes.descent import descend, survey
from verishape.prove.boxes.layout import Layout
from verishape.prove.boxes.state import ALIVE, DEAD, OVERFLOW, Scratch, State

RULED_OUT, FOUND, PAUSED, LEAF, FULL = range(5)  # why `explore` returns
DEPTH, CELLS, CLOSED_BY = range(3)  # the places in `Tree.status`
OPEN, EMPTY = -2, -1  # in place of the goal by which a cell is closed
VARIABLE, PIECE, HIGH_FIRST, IN_SECOND = range(4)  # the columns of `Tree.path`
ROOT_SWEEPS, ROOT_PATIENCE = 30, 60  # with patience p, sweeping stops if p more such sweeps would not close the cell
NODE_SWEEPS, NODE_PATIENCE = 16, 12
CLIMB_EVERY, CLIMB_MOVES = 16, 40


class Tree(NamedTuple):
    status: Any
    path: Any  # a row for each split above the present cell
    flat: Any  # all of `State` that must be put back for a second half
    saved: Any  # a copy of `flat` for each row of `path`
    order: Any  # the two ordered variables, or -1
    needs: Any  # by goal: a bound below this rules it out
    scales: Any  # by goal: about what a unit of its bound is worth
    bounds: Any  # by goal
    surpluses: Any  # by goal: by how much it is met at the chosen pieces
    chosen: Any  # a piece for each variable
    gains: Any  # by piece of each goal, as `survey` sets them
    votes: Any


def explore(layout: Layout, state: State, scratch: Scratch, tree: Tree, cells: int, stop_at_leaves: bool) -> int:
    """Visit up to so many cells."""
    status = tree.status
    for _ in range(cells):
        if status[CLOSED_BY] != OPEN and not _backtrack(state, tree):
            return RULED_OUT
        if status[DEPTH] == len(tree.path):
            return FULL
        status[CELLS] += 1
        status[CLOSED_BY] = _bound(layout, state, scratch, tree)
        if status[CLOSED_BY] == OPEN:
            if not _branch(layout, state, scratch, tree):
                return FOUND
        elif stop_at_leaves:
            return LEAF
    return PAUSED


def _backtrack(state: State, tree: Tree) -> bool:
    """Go to the deepest second half that is still to do, if there is one."""
    depth, path = tree.status[DEPTH], tree.path
    while depth > 0 and path[depth - 1, IN_SECOND]:
        depth -= 1
    if depth == 0:
        return False
    saved = tree.saved[depth - 1]
    for place in range(len(saved)):
        tree.flat[place] = saved[place]
    path[depth - 1, IN_SECOND], tree.status[DEPTH], tree.status[CLOSED_BY] = 1, depth, OPEN
    _keep_half(state, tree, path[depth - 1, VARIABLE], path[depth - 1, PIECE], path[depth - 1, HIGH_FIRST] == 0)
    return True


def _keep_half(state: State, tree: Tree, variable: int, piece: int, high: bool) -> None:
    """Keep the pieces after this one, or those up to it."""
    if high:
        state.ends[2 * variable] = piece + 1
    else:
        state.ends[2 * variable + 1] = piece + 1
    ends, (smaller, larger) = state.ends, (tree.order[0], tree.order[1])
    if smaller >= 0:
        shift = state.starts[larger] - state.starts[smaller]
        ends[2 * larger] = max(ends[2 * larger], ends[2 * smaller] + shift)
        ends[2 * smaller + 1] = min(ends[2 * smaller + 1], ends[2 * larger + 1] - shift)


def _bound(layout: Layout, state: State, scratch: Scratch, tree: Tree) -> int:
    """The goal that rules the cell out, if any does."""
    ends = state.ends
    for variable in range(len(tree.chosen)):
        while ends[2 * variable] < ends[2 * variable + 1] and state.unary[0, ends[2 * variable]] < ALIVE:
            ends[2 * variable] += 1
        while ends[2 * variable] < ends[2 * variable + 1] and state.unary[0, ends[2 * variable + 1] - 1] < ALIVE:
            ends[2 * variable + 1] -= 1
        if ends[2 * variable] >= ends[2 * variable + 1]:
            return EMPTY
    sweeps, patience = (NODE_SWEEPS, NODE_PATIENCE) if tree.status[DEPTH] else (ROOT_SWEEPS, ROOT_PATIENCE)
    for goal in range(len(tree.needs)):
        tree.bounds[goal] = descend(layout, state, scratch, goal, tree.needs[goal], sweeps, patience)
        if tree.bounds[goal] < tree.needs[goal]:
            return goal
    return OPEN


def _branch(layout: Layout, state: State, scratch: Scratch, tree: Tree) -> bool:
    """Split the cell and go to its first half. False if the chosen pieces seem to meet every goal."""
    goals, chosen = len(tree.needs), tree.chosen
    for goal in range(goals):
        if tree.bounds[goal] == OVERFLOW:
            return False
    for variable in range(len(chosen)):
        goal = 0
        while goal < goals - 1 and not layout.reads[goal, variable]:
            goal += 1
        chosen[variable] = state.best[goal, variable]
    moves = CLIMB_MOVES if tree.status[CELLS] % CLIMB_EVERY == 1 else 0
    while _survey_all(layout, state, scratch, tree) and moves > 0 and _climb(state, tree):
        moves -= 1
    goal, closest = -1, 2.0
    for other in range(goals):
        room = tree.bounds[other] - tree.needs[other]
        if tree.surpluses[other] < 0 and room / (room - tree.surpluses[other]) < closest:
            goal, closest = other, room / (room - tree.surpluses[other])
    variable, piece = _between_disordered(state, tree) if goal < 0 else _most_voted(state, tree, goal)
    if goal >= 0 and variable < 0:
        variable, piece = _towards_best(state, tree, goal)
    if variable < 0:
        return False
    row, saved = tree.path[tree.status[DEPTH]], tree.saved[tree.status[DEPTH]]
    row[VARIABLE], row[PIECE], row[HIGH_FIRST], row[IN_SECOND] = (
        variable,
        piece,
        state.best[max(goal, 0), variable] > piece,
        0,
    )
    for place in range(len(saved)):
        saved[place] = tree.flat[place]
    tree.status[DEPTH] += 1
    _keep_half(state, tree, variable, piece, row[HIGH_FIRST] == 1)
    return True


def _survey_all(layout: Layout, state: State, scratch: Scratch, tree: Tree) -> bool:
    """Whether some goal is missed at the chosen pieces."""
    missed = False
    for goal in range(len(tree.needs)):
        total = survey(layout, state, scratch, goal, tree.chosen, tree.gains[goal], tree.votes[goal])
        tree.surpluses[goal] = total - tree.needs[goal]
        missed = missed or total < tree.needs[goal]
    return missed


def _climb(state: State, tree: Tree) -> bool:
    """Move the one variable that most reduces the goals' total shortfall, if any does."""
    chosen, (smaller, larger) = tree.chosen, (tree.order[0], tree.order[1])
    best, best_variable, best_piece = 0.0, -1, -1
    for variable in range(len(chosen)):
        first, stop = state.ends[2 * variable], state.ends[2 * variable + 1]
        if variable == smaller:
            stop = min(stop, chosen[larger] - state.starts[larger] + state.starts[smaller])
        elif variable == larger:
            first = max(first, chosen[smaller] - state.starts[smaller] + state.starts[larger] + 1)
        for piece in range(first, stop):
            change = 0.0
            for goal in range(len(tree.needs)):
                surplus = tree.surpluses[goal]
                change += (min(surplus + tree.gains[goal, piece], 0) - min(surplus, 0)) * tree.scales[goal]
            if change > best and state.unary[0, piece] > ALIVE:
                best, best_variable, best_piece = change, variable, piece
    if best_variable >= 0:
        chosen[best_variable] = best_piece
    return best_variable >= 0


def _between_disordered(state: State, tree: Tree) -> tuple[int, int]:
    """If the smaller variable's chosen piece comes after the larger one's, a split between the two."""
    smaller, larger = tree.order[0], tree.order[1]
    if smaller >= 0:
        other = tree.chosen[larger] - state.starts[larger] + state.starts[smaller]
        if other < tree.chosen[smaller]:
            return smaller, (other + tree.chosen[smaller] - 1) // 2
    return -1, -1


def _most_voted(state: State, tree: Tree, goal: int) -> tuple[int, int]:
    """The best split. Its variable's votes count, its own twice as much, and a little those on its weaker side."""
    votes, winner, winning_piece, most = tree.votes[goal], -1, -1, 0.0
    for variable in range(len(tree.chosen)):
        first, last = state.ends[2 * variable], state.ends[2 * variable + 1] - 1
        total, before = 0, 0
        for piece in range(first, last):
            total += votes[piece]
        for piece in range(first, last):
            merit = total + 2.0 * votes[piece] + 0.5 * min(before, total - before - votes[piece])
            if votes[piece] and merit > most:
                winner, winning_piece, most = variable, piece, merit
            before += votes[piece]
    return winner, winning_piece


def _towards_best(state: State, tree: Tree, goal: int) -> tuple[int, int]:
    """Part the variable whose chosen piece loses most from the piece that the goal would have."""
    unary, winner, most = state.unary[goal], -1, 0
    for variable in range(len(tree.chosen)):
        loss = unary[state.best[goal, variable]] - max(unary[tree.chosen[variable]], DEAD)
        if loss > most:
            winner, most = variable, loss
    return (winner, (tree.chosen[winner] + state.best[goal, winner] - 1) // 2) if winner >= 0 else (-1, -1)
