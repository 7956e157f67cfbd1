"""A sum of factors as flat arrays of integers, for the loops in `descent`."""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from verishape.check.factors import set_bits
from verishape.check.sums import FactorSum

PRECISION = 40  # bits for the sum of all values; the rest of 63 is room for multipliers and their sums


class Layout(NamedTuple):
    """A *slot* is one variable of one factor. Its pieces fall into *groups*, which are made of *runs* of pieces.

    A *side* is a set of a slot's groups, and each option has one side in each slot of its factor. Fields named
    `x_ys` say where each x's ys start, and end with their total.
    """

    factor_slots: Any
    factor_options: Any
    factor_table: Any  # where its rows start in `table`
    slot_variable: Any
    slot_groups: Any
    slot_runs: Any
    slot_sides: Any
    run_start: Any
    run_end: Any
    run_group: Any
    side_members: Any
    member_group: Any
    table: Any  # for each option, its side in each slot
    option_value: Any  # in units of the sum's `unit * 2**shift`, rounded up


def shift_for(boxes: FactorSum) -> int:
    """Fine enough that all the multipliers' rounding comes to less than a unit, if the values leave room for that."""
    size = sum(max(map(abs, values)) for values in boxes.values).bit_length()
    return max(size - PRECISION, -(8 + len(boxes.factors).bit_length()))


def scaled_up(value: int, shift: int) -> int:
    """value / 2**shift, rounded up."""
    return -(-value >> shift) if shift > 0 else value << -shift


def lay_out(boxes: FactorSum, shift: int) -> tuple[Layout, list[int]]:
    """The layout, as lists, and where each variable's pieces start."""
    space, numbers = boxes.space, {name: number for number, name in enumerate(boxes.variables)}
    starts = [0, *accumulate(len(space.cuts[space.feature(name)]) + 1 for name in boxes.variables)]
    out = Layout([0], [0], [], [], [0], [0], [0], [], [], [], [0], [], [], [])
    for index, factor in enumerate(boxes.factors):
        columns = []
        for name, groups in boxes.groups(index).items():
            first_group, first_side, offset = out.slot_groups[-1], out.slot_sides[-1], starts[numbers[name]]
            sides: dict[int, int] = {}
            columns.append([sides.setdefault(option.get(name, -1), first_side + len(sides)) for option, _ in factor])
            for side in sides:
                out.member_group.extend([first_group + number for number, group in enumerate(groups) if group & side])
                out.side_members.append(len(out.member_group))
            for number, group in enumerate(groups, first_group):
                for start, end in list(pairwise(set_bits(group ^ (group << 1))))[::2]:
                    out.run_start.append(offset + start)
                    out.run_end.append(offset + end)
                    out.run_group.append(number)
            out.slot_variable.append(numbers[name])
            out.slot_groups.append(first_group + len(groups))
            out.slot_runs.append(len(out.run_start))
            out.slot_sides.append(first_side + len(sides))
        out.factor_table.append(len(out.table))
        out.table.extend([side for row in zip(*columns, strict=True) for side in row])
        out.option_value.extend([scaled_up(value, shift) for value in boxes.values[index]])
        out.factor_slots.append(len(out.slot_variable))
        out.factor_options.append(len(out.option_value))
    return out, starts
