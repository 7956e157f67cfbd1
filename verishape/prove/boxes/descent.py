"""Coordinate descent on the multipliers, a factor at a time, as in Globerson and Jaakkola's MPLP.

The loops use integers alone, so they give the same results whether Python runs them on lists or Numba on arrays.
`given` holds each group's multiplier, and `unary` the sum of them at each piece. Once a factor has been updated,
its multipliers add up to at least its value at every input of the cell, or of any part of the cell. So the sum of
each variable's greatest `unary` is an upper bound.
"""

from typing import Any

from verishape.prove.boxes.layout import Layout

DEAD = -(2**61)  # the `unary` of a piece outside the cell
ALIVE = -(2**60)  # every other number here is above this
OVERFLOW = -1


def _read_slot(layout: Layout, slot: int, ends: Any, unary: Any, given: Any, best: Any, reach: Any, whole: Any) -> None:
    """Set `best` for each group and `reach` for each side: how far below the variable's top the others leave it."""
    variable = layout.slot_variable[slot]
    first, last = layout.slot_groups[slot], layout.slot_groups[slot + 1]
    for group in range(first, last):
        best[group] = DEAD
    for run in range(layout.slot_runs[slot], layout.slot_runs[slot + 1]):
        most = best[layout.run_group[run]]
        for piece in range(
            max(layout.run_start[run], ends[2 * variable]), min(layout.run_end[run], ends[2 * variable + 1])
        ):
            most = max(most, unary[piece])
        best[layout.run_group[run]] = most
    top, live = DEAD, 0
    for group in range(first, last):
        if best[group] > ALIVE:
            best[group] -= given[group]
            top = max(top, best[group])
            live += 1
    for group in range(first, last):
        best[group] = best[group] - top if best[group] > ALIVE else DEAD
    for side in range(layout.slot_sides[slot], layout.slot_sides[slot + 1]):
        most, members = DEAD, 0
        for member in range(layout.side_members[side], layout.side_members[side + 1]):
            value = best[layout.member_group[member]]
            most = max(most, value)
            members += value > ALIVE
        reach[side], whole[side] = most, 1 if members == live else 0


def _update(layout: Layout, factor: int, ends: Any, unary: Any, given: Any, scratch: Any, limit: int) -> int:
    """Give the factor its best multipliers. Returns the number of variables on which it still depends."""
    best, rest, reach, whole, others, matters = scratch
    first, last = layout.factor_slots[factor], layout.factor_slots[factor + 1]
    for slot in range(first, last):
        _read_slot(layout, slot, ends, unary, given, best, reach, whole)
        for side in range(layout.slot_sides[slot], layout.slot_sides[slot + 1]):
            others[side] = DEAD
    lowest, highest, row, width = -DEAD, DEAD, layout.factor_table[factor], last - first
    for option in range(layout.factor_options[factor], layout.factor_options[factor + 1]):
        total = layout.option_value[option]
        for entry in range(row, row + width):
            total += reach[layout.table[entry]]
            if total < ALIVE:
                break
        if total > ALIVE:
            lowest, highest = min(lowest, layout.option_value[option]), max(highest, layout.option_value[option])
            for entry in range(row, row + width):
                side = layout.table[entry]
                others[side] = max(others[side], total - reach[side])
        row += width
    count = 0
    for slot in range(first, last):
        matters[slot] = 0
        for side in range(layout.slot_sides[slot], layout.slot_sides[slot + 1]):
            if lowest < highest and others[side] > ALIVE and not whole[side]:
                matters[slot] = 1
        count += matters[slot]
    floor = -(limit >> 4)  # stands for a group that no option reaches; any multiplier is right there
    for slot in range(first, last):
        for group in range(layout.slot_groups[slot], layout.slot_groups[slot + 1]):
            rest[group] = DEAD
        for side in range(layout.slot_sides[slot], layout.slot_sides[slot + 1] if matters[slot] else 0):
            for member in range(layout.side_members[side], layout.side_members[side + 1]):
                rest[layout.member_group[member]] = max(rest[layout.member_group[member]], others[side])
        for group in range(layout.slot_groups[slot], layout.slot_groups[slot + 1]):
            if best[group] < ALIVE:
                new = given[group]
            elif matters[slot]:
                new = -(-max(best[group] + rest[group], floor) // count) - best[group]
            else:
                new = max(highest, floor) if count == 0 and slot == first else 0
            if abs(new) > limit:
                return OVERFLOW
            rest[group], given[group] = new - given[group], new
        variable = layout.slot_variable[slot]
        for run in range(layout.slot_runs[slot], layout.slot_runs[slot + 1]):
            change = rest[layout.run_group[run]]
            end = min(layout.run_end[run], ends[2 * variable + 1]) if change else 0
            for piece in range(max(layout.run_start[run], ends[2 * variable]), end):
                unary[piece] += change
    return count


def descend(
    layout: Layout, ends: Any, unary: Any, given: Any, active: Any, choice: Any, scratch: Any, settings: Any
) -> tuple[int, int, int]:
    """Sweep until the bound is below `need`, or falls too slowly to get there. `choice` gets the best pieces.

    Returns the bound, the number of sweeps, and how many factors are left at the front of `active`.
    """
    need, sweeps, patience, limit = settings
    count, bound, done = len(active), -DEAD, 0
    while done < sweeps:
        kept, before = 0, bound
        for position in range(count):
            depends = _update(layout, active[position], ends, unary, given, scratch, limit)
            if depends == OVERFLOW:
                return -DEAD, done, OVERFLOW
            if depends > 1:  # any other factor is now part of its variable's `unary`, exactly
                active[kept] = active[position]
                kept += 1
        count, bound, done = kept, 0, done + 1
        for variable in range(len(choice)):
            top = ends[2 * variable]
            for piece in range(top, ends[2 * variable + 1]):
                if unary[piece] > unary[top]:
                    top = piece
            choice[variable] = top
            bound += unary[top]
        if bound < need or count == 0 or before - bound < (bound - need) // patience + 1:
            break
    return bound, done, count


def _mark(layout: Layout, factor: int, choice: Any, given: Any, hit: Any) -> int:
    """Set `hit` for the factor's sides that hold the chosen pieces. Returns the sum of its multipliers there."""
    total = 0
    for slot in range(layout.factor_slots[factor], layout.factor_slots[factor + 1]):
        piece, chosen = choice[layout.slot_variable[slot]], 0
        for run in range(layout.slot_runs[slot], layout.slot_runs[slot + 1]):
            if layout.run_start[run] <= piece < layout.run_end[run]:
                chosen = layout.run_group[run]
        total += given[chosen]
        for side in range(layout.slot_sides[slot], layout.slot_sides[slot + 1]):
            hit[side] = 0
            for member in range(layout.side_members[side], layout.side_members[side + 1]):
                if layout.member_group[member] == chosen:
                    hit[side] = 1
    return total


def survey(
    layout: Layout,
    ends: Any,
    unary: Any,
    given: Any,
    active: Any,
    choice: Any,
    scratch: Any,
    limit: int,
    gains: Any,
    votes: Any,
) -> int:
    """The sum at the chosen pieces. Sets `gains` to what moving one variable to each piece would add to it.

    Each factor whose multipliers overstate it there casts that gap as `votes`, for the pieces that end its runs.
    """
    _, moved, _, hit, _, _ = scratch
    total = 0
    for variable in range(len(choice)):
        total += unary[choice[variable]]
        for piece in range(ends[2 * variable], ends[2 * variable + 1]):
            gains[piece], votes[piece] = 0, 0
    for factor in active:
        first, last = layout.factor_slots[factor], layout.factor_slots[factor + 1]
        assigned, value = _mark(layout, factor, choice, given, hit), -(limit >> 4)
        for group in range(layout.slot_groups[first], layout.slot_groups[last]):
            moved[group] = -(limit >> 4)
        row = layout.factor_table[factor] - first
        for option in range(layout.factor_options[factor], layout.factor_options[factor + 1]):
            misses, missed = 0, 0
            for slot in range(first, last):
                if not hit[layout.table[row + slot]]:
                    misses, missed = misses + 1, slot
                    if misses > 1:
                        break
            if misses == 0:
                value = layout.option_value[option]
            for slot in range(first if misses == 0 else missed, last if misses == 0 else missed + 2 - misses):
                side = layout.table[row + slot]
                for member in range(layout.side_members[side], layout.side_members[side + 1]):
                    moved[layout.member_group[member]] = layout.option_value[option]
            row += last - first
        total += value - assigned
        for slot in range(first, last):
            low, high = ends[2 * layout.slot_variable[slot]], ends[2 * layout.slot_variable[slot] + 1]
            for run in range(layout.slot_runs[slot], layout.slot_runs[slot + 1]):
                start, end, group = max(layout.run_start[run], low), layout.run_end[run], layout.run_group[run]
                if start < min(end, high):
                    gains[start] += moved[group] - given[group]
                    if end < high:
                        gains[end] -= moved[group] - given[group]
                        votes[end - 1] += assigned - value + 1
    for variable in range(len(choice)):
        running = 0
        for piece in range(ends[2 * variable], ends[2 * variable + 1]):
            running += gains[piece]
            gains[piece] = running + unary[piece]
        here = gains[choice[variable]]
        for piece in range(ends[2 * variable], ends[2 * variable + 1]):
            gains[piece] -= here
    return total


HELPERS = (_read_slot, _update, _mark)
