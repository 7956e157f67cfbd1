"""The steps of `descent` for a factor that is one box, with one range of each of its variables.

Such a factor has at most three runs in a slot: below the box, in it, and above it. That saves most of the loops.
"""

from typing import Any

from verishape.prove.boxes.layout import Layout
from verishape.prove.boxes.state import ALIVE, DEAD, OVERFLOW, Scratch, State, greatest, share, unsigned


def _edges(layout: Layout, state: State, slot: Any) -> tuple[int, int, int, int]:
    """Where the cell starts along the slot's variable, where the box starts and ends in it, and where it ends."""
    run, variable = layout.slot_inside[slot], layout.slot_variable[slot]
    low, high = state.ends[unsigned(2 * variable)], state.ends[unsigned(2 * variable + 1)]
    return low, min(max(layout.run_start[run], low), high), max(min(layout.run_end[run], high), low), high


def _left_by_others(state: State, unary: Any, run: int, start: int, end: int) -> int:
    most = greatest(unary, start, end)
    return most - state.given[unsigned(run)] if most > ALIVE else DEAD


def _give(state: State, unary: Any, run: int, start: int, end: int, new: int) -> None:
    if start < end and new != state.given[unsigned(run)]:
        change, state.given[unsigned(run)] = new - state.given[unsigned(run)], new
        for piece in range(start, end):
            unary[unsigned(piece)] += change


def update_box(layout: Layout, state: State, scratch: Scratch, unary: Any, factor: int) -> int:
    """Give the box its best multipliers. Returns the number of variables on which it still depends."""
    first, last = layout.factor_slots[factor], layout.factor_slots[factor + 1]
    thirds, weight = scratch.thirds, layout.box_weight[factor]
    count, all_inside, cheapest_exit, next_exit = 0, weight, DEAD, DEAD
    for slot in range(first, last):
        run, (low, start, end, high) = layout.slot_inside[slot], _edges(layout, state, slot)
        below = _left_by_others(state, unary, run - 1, low, start)
        inside = _left_by_others(state, unary, run, start, end)
        above = _left_by_others(state, unary, run + 1, end, high)
        if inside < ALIVE:  # the cell is outside the box
            count, weight = 0, 0
            break
        top, place = max(below, inside, above), unsigned(slot - first)
        thirds[place, 0], thirds[place, 1], thirds[place, 2] = below - top, inside - top, above - top
        leaving = max(below, above) - top
        if leaving > ALIVE:
            count, all_inside = count + 1, all_inside + inside - top
            cheapest_exit, next_exit = max(cheapest_exit, leaving), max(next_exit, min(cheapest_exit, leaving))
    for slot in range(first, last):
        run, (low, start, end, high) = layout.slot_inside[slot], _edges(layout, state, slot)
        place, below, inside, above = unsigned(slot - first), 0, 0, 0
        leaving = max(thirds[place, 0], thirds[place, 2])
        if count and leaving > ALIVE:
            by_another_exit = thirds[place, 1] + (next_exit if leaving == cheapest_exit else cheapest_exit)
            inside = share(max(all_inside, by_another_exit), count) - thirds[place, 1]
            below = share(thirds[place, 0], count) - thirds[place, 0] if thirds[place, 0] > ALIVE else 0
            above = share(thirds[place, 2], count) - thirds[place, 2] if thirds[place, 2] > ALIVE else 0
        elif not count and slot == first:
            inside = weight
        if max(below, abs(inside), above) > layout.limit:
            return OVERFLOW
        _give(state, unary, run - 1, low, start, below)
        _give(state, unary, run, start, end, inside)
        _give(state, unary, run + 1, end, high, above)
    return count


def survey_box(layout: Layout, state: State, choice: Any, moved: Any, factor: int) -> int:
    """By how much its multipliers overstate the box at the chosen pieces.

    Sets `moved` to its value with one variable moved to each run.
    """
    first, last, weight = layout.factor_slots[factor], layout.factor_slots[factor + 1], layout.box_weight[factor]
    total, misses, missed = 0, 0, 0
    for run in range(layout.slot_runs[first], layout.slot_runs[last]):
        moved[run] = 0
    for slot in range(first, last):
        run, piece = layout.slot_inside[slot], choice[layout.slot_variable[slot]]
        step = int(piece >= layout.run_end[run]) - int(piece < layout.run_start[run])
        total, misses, missed = total + state.given[unsigned(run + step)], misses + abs(step), missed + abs(step) * run
    if misses == 1:
        moved[missed] = weight
    for slot in range(first, first if misses else last):
        moved[layout.slot_inside[slot]] = weight
    return total if misses else total - weight
