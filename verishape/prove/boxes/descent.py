"""Coordinate descent on the multipliers, a factor at a time, as in Globerson and Jaakkola's MPLP.

The loops use integers alone, so they give the same results on every machine.
Once a factor has been updated, its multipliers add up to at least its value at every input of the cell, or of any
part of the cell. So the sum of each variable's greatest `unary` is an upper bound.
"""

from typing import Any

from verishape.prove.boxes.layout import Layout
from verishape.prove.boxes.lone_boxes import survey_box, update_box
from verishape.prove.boxes.state import ALIVE, DEAD, OVERFLOW, Scratch, State, greatest, share, unsigned


def _read_slot(layout: Layout, state: State, scratch: Scratch, unary: Any, slot: int) -> int:
    """Sets `best` and `reach`. Returns how many of the slot's runs are in the cell."""
    best, variable = scratch.best, layout.slot_variable[slot]
    low, high, top, live = state.ends[2 * variable], state.ends[2 * variable + 1], DEAD, 0
    for run in range(layout.slot_runs[slot], layout.slot_runs[slot + 1]):
        most = greatest(unary, max(layout.run_start[run], low), min(layout.run_end[run], high))
        if most > ALIVE:
            most -= state.given[run]
            top, live = max(top, most), live + 1
        best[run] = most
    for run in range(layout.slot_runs[slot], layout.slot_runs[slot + 1]):
        best[run] = best[run] - top if best[run] > ALIVE else DEAD
        scratch.rest[run] = DEAD
    for side in range(layout.slot_sides[slot], layout.slot_sides[slot + 1]):
        most = DEAD
        for stretch in range(layout.side_stretches[side], layout.side_stretches[side + 1]):
            for run in range(layout.stretch_start[stretch], layout.stretch_end[stretch]):
                most = max(most, best[run])
        scratch.reach[side], scratch.others[side] = most, DEAD
    return live


def _fill_sides(layout: Layout, by_side: Any, slot: int, value: int) -> None:
    for side in range(layout.slot_sides[slot], layout.slot_sides[slot + 1]):
        by_side[side] = value


def _read_options(layout: Layout, state: State, scratch: Scratch, factor: int) -> tuple[int, int]:
    """Sets `others`, and drops the options that are out of reach. Returns the least and greatest value left."""
    width = layout.factor_slots[factor + 1] - layout.factor_slots[factor]
    table, reach, others = layout.table, scratch.reach, scratch.others
    lowest, highest, kept = -DEAD, DEAD, layout.factor_options[factor]
    for position in range(kept, state.option_ends[factor]):
        option = state.options[position]
        row, total = layout.option_row[option], layout.option_value[option]
        for entry in range(row, row + width):
            total = max(total + reach[table[entry]], DEAD)
        if total > ALIVE:
            state.options[position], state.options[kept] = state.options[kept], option  # so that none is lost
            kept += 1
            lowest, highest = min(lowest, layout.option_value[option]), max(highest, layout.option_value[option])
            for entry in range(row, row + width):
                others[table[entry]] = max(others[table[entry]], total - reach[table[entry]])
    state.option_ends[factor] = kept
    return lowest, highest


def _spread(layout: Layout, scratch: Scratch, slot: int, live: int) -> int:
    """Sets `rest`. Returns 1 if some option within reach holds in only a part of the variable's span."""
    partial = 0
    for side in range(layout.slot_sides[slot], layout.slot_sides[slot + 1]):
        if scratch.others[side] > ALIVE:
            covered = 0
            for stretch in range(layout.side_stretches[side], layout.side_stretches[side + 1]):
                for run in range(layout.stretch_start[stretch], layout.stretch_end[stretch]):
                    scratch.rest[run] = max(scratch.rest[run], scratch.others[side])
                    covered += scratch.best[run] > ALIVE
            partial = 1 if covered < live else partial
    return partial


def _update(layout: Layout, state: State, scratch: Scratch, unary: Any, factor: int) -> int:
    """Give the factor its best multipliers. Returns the number of variables on which it still depends."""
    first, last = layout.factor_slots[factor], layout.factor_slots[factor + 1]
    best, varies, given, limit = scratch.best, scratch.varies, state.given, layout.limit
    for slot in range(first, last):
        if state.settled[slot]:
            _fill_sides(layout, scratch.reach, slot, 0)
            varies[slot] = 0
        else:
            varies[slot] = _read_slot(layout, state, scratch, unary, slot)
    lowest, highest = _read_options(layout, state, scratch, factor)
    count = 0
    for slot in range(first, last):
        varies[slot] = _spread(layout, scratch, slot, varies[slot]) if lowest < highest and varies[slot] > 1 else 0
        count += varies[slot]
    floor = -(limit >> 4)  # stands for a run that no option reaches; any multiplier is right there
    for slot in range(first, last):
        if state.settled[slot]:
            continue
        state.settled[slot] = slot > first and not varies[slot]  # the first may yet have to hold the factor's value
        low, high = state.ends[2 * layout.slot_variable[slot]], state.ends[2 * layout.slot_variable[slot] + 1]
        for run in range(layout.slot_runs[slot], layout.slot_runs[slot + 1]):
            if best[run] > ALIVE:
                new = max(highest, floor) if count == 0 and slot == first else 0
                if varies[slot]:
                    new = share(max(best[run] + scratch.rest[run], floor), count) - best[run]
                if abs(new) > limit:
                    return OVERFLOW
                change, given[run] = new - given[run], new
                for piece in range(max(layout.run_start[run], low), min(layout.run_end[run], high) if change else 0):
                    unary[unsigned(piece)] += change
    return count


def descend(layout: Layout, state: State, scratch: Scratch, goal: int, need: int, sweeps: int, patience: int) -> int:
    """A goal's bound, after sweeping until that is below `need`, or falls too slowly to get there."""
    active, unary, first, bound = state.active, state.unary[goal], layout.goal_factors[goal], OVERFLOW
    for _ in range(sweeps):
        kept, before = first, bound
        for position in range(first, first + state.counts[goal]):
            if layout.box_weight[active[position]]:
                depends = update_box(layout, state, scratch, unary, active[position])
            else:
                depends = _update(layout, state, scratch, unary, active[position])
            if depends == OVERFLOW:
                return OVERFLOW
            if depends > 1:  # any other factor is now part of its variable's `unary`, exactly
                active[kept] = active[position]
                kept += 1
        state.counts[goal], bound = kept - first, 0
        for variable in range(len(state.starts) - 1):
            top = state.ends[2 * variable]
            for piece in range(top, state.ends[2 * variable + 1]):
                if unary[piece] > unary[top]:
                    top = piece
            state.best[goal, variable] = top
            bound += unary[top]
        if bound < need or kept == first or before - bound < (bound - need) // patience + 1:
            break
    return bound


def _mark(layout: Layout, state: State, choice: Any, hit: Any, factor: int) -> int:
    """Set `hit` for the factor's sides that hold the chosen pieces. Returns the sum of its multipliers there."""
    total = 0
    for slot in range(layout.factor_slots[factor], layout.factor_slots[factor + 1]):
        if state.settled[slot]:
            _fill_sides(layout, hit, slot, 1)
            continue
        chosen = layout.slot_runs[slot]
        while layout.run_end[chosen] <= choice[layout.slot_variable[slot]]:
            chosen += 1
        total += state.given[chosen]
        for side in range(layout.slot_sides[slot], layout.slot_sides[slot + 1]):
            hit[side] = 0
            for stretch in range(layout.side_stretches[side], layout.side_stretches[side + 1]):
                if layout.stretch_start[stretch] <= chosen < layout.stretch_end[stretch]:
                    hit[side] = 1
    return total


def _values_nearby(layout: Layout, state: State, hit: Any, moved: Any, factor: int, floor: int) -> int:
    """The factor's value at the chosen pieces. Sets `moved` to its value with one variable moved to each run."""
    first, last, value = layout.factor_slots[factor], layout.factor_slots[factor + 1], floor
    for run in range(layout.slot_runs[first], layout.slot_runs[last]):
        moved[run] = floor
    for position in range(layout.factor_options[factor], state.option_ends[factor]):
        option, misses = state.options[position], 0
        row = layout.option_row[option]
        for entry in range(row, row + last - first):
            misses += 1 - hit[layout.table[entry]]
        if misses == 0:
            value = layout.option_value[option]
        if misses > 1:  # no single move reaches it
            continue
        for entry in range(row, row + last - first):
            side = layout.table[entry]
            if not state.settled[first + entry - row] and (misses == 0 or not hit[side]):
                for stretch in range(layout.side_stretches[side], layout.side_stretches[side + 1]):
                    for run in range(layout.stretch_start[stretch], layout.stretch_end[stretch]):
                        moved[run] = layout.option_value[option]
    return value


def _vote(weight: int, overstated: int, step: int) -> int:
    """How much a factor wants a split where its multipliers have this step. Only a lone box has a `weight`.

    A box whose weight is shared among its variables, rather than all given to one, is what keeps the bound loose.
    """
    return weight + overstated + 3 * max(0, min(step, weight - step)) if weight else min(overstated, step)


def survey(layout: Layout, state: State, scratch: Scratch, goal: int, choice: Any, gains: Any, votes: Any) -> int:
    """The sum at the chosen pieces. Sets `gains` to what moving one variable to each piece would add to it.

    Each factor casts `votes` for splits at the pieces that end its runs.
    """
    ends, unary, moved, total, first = state.ends, state.unary[goal], scratch.rest, 0, layout.goal_factors[goal]
    for variable in range(len(choice)):
        total += unary[choice[variable]]
        for piece in range(ends[2 * variable], ends[2 * variable + 1]):
            gains[piece], votes[piece] = 0, 0
    for factor in state.active[first : first + state.counts[goal]]:
        if layout.box_weight[factor]:
            overstated = survey_box(layout, state, choice, moved, factor)
        else:
            overstated = _mark(layout, state, choice, scratch.reach, factor)
            overstated -= _values_nearby(layout, state, scratch.reach, moved, factor, -(layout.limit >> 4))
        total -= overstated
        for slot in range(layout.factor_slots[factor], layout.factor_slots[factor + 1]):
            if state.settled[slot]:
                continue
            low, high = ends[2 * layout.slot_variable[slot]], ends[2 * layout.slot_variable[slot] + 1]
            for run in range(layout.slot_runs[slot], layout.slot_runs[slot + 1]):
                start, end = max(layout.run_start[run], low), layout.run_end[run]
                if start < min(end, high):
                    gains[start] += moved[run] - state.given[run]
                    if end < high:
                        gains[end] -= moved[run] - state.given[run]
                        step = abs(state.given[run] - state.given[run + 1])
                        votes[end - 1] += 1 + _vote(abs(layout.box_weight[factor]), overstated, step)
    for variable in range(len(choice)):
        running = 0
        for piece in range(ends[2 * variable], ends[2 * variable + 1]):
            running += gains[piece]
            gains[piece] = running + unary[piece]
        here = gains[choice[variable]]
        for piece in range(ends[2 * variable], ends[2 * variable + 1]):
            gains[piece] -= here
    return total
