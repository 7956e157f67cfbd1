"""A sum of factors as flat arrays of integers, for the loops in `descent`."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from verishape.claims.factors import set_bits
from verishape.claims.sums import FactorSum

PRECISION = 40  # bits for the sum of all values; the rest of 63 is room for multipliers and their sums
_STARTS = ("factor_slots", "factor_options", "slot_runs", "slot_sides", "side_stretches")
_COUNTED_BY = {  # for each field that holds positions, a field with one entry for each such position
    "factor_slots": "slot_variable",
    "factor_options": "option_value",
    "slot_runs": "run_start",
    "slot_inside": "run_start",
    "stretch_start": "run_start",
    "stretch_end": "run_start",
    "slot_sides": "side_stretches",
    "table": "side_stretches",
    "side_stretches": "stretch_start",
    "option_row": "table",
}


class Layout(NamedTuple):
    """A *slot* is one variable of one factor. Its pieces fall into *runs*, as in `FactorSum.runs`.

    Each option has one *side* in each slot of its factor, and a side is made of *stretches* of the slot's runs.
    Fields named `x_ys` say where each x's ys start, and end with their total.
    """

    factor_slots: Any
    factor_options: Any
    slot_variable: Any
    slot_runs: Any
    slot_sides: Any
    run_start: Any  # pieces are numbered through all variables
    run_end: Any
    side_stretches: Any
    stretch_start: Any
    stretch_end: Any
    option_row: Any  # where its sides start in `table`
    option_value: Any  # in units of the sum's `unit * 2**shift`, rounded up
    table: Any
    box_weight: Any  # by factor: its `option_value` if it is a lone box, and else 0
    slot_inside: Any  # of a lone box, the run that is in it
    goal_factors: Any
    reads: Any  # for each goal and variable, whether the goal has it
    limit: int  # of a multiplier, so that no sum of them comes near ALIVE


class Arrangement(NamedTuple):
    """Several sums in one layout. It depends neither on the goals' thresholds nor on the cell."""

    layout: Layout
    variables: list[str]
    starts: list[int]  # where each variable's pieces start
    shifts: list[int]  # by goal
    constants: list[int]  # by goal, what its factors without variables add
    factor_runs: list[int]
    size: int  # about the entries that one sweep visits


def arrangement_of(sums: Sequence[FactorSum]) -> Arrangement:
    """It is kept with the first of the sums."""
    if (key := tuple(sums)) not in sums[0].prepared:
        sums[0].prepared[key] = _arrange(sums)
    return sums[0].prepared[key]


def _arrange(sums: Sequence[FactorSum]) -> Arrangement:
    variables = list(dict.fromkeys(name for boxes in sums for name in boxes.variables))
    starts = [0, *accumulate(len(sums[0].space.cuts(name)) + 1 for name in variables)]
    numbers = {name: number for number, name in enumerate(variables)}
    shifts, totals = list(map(shift_for, sums)), dict.fromkeys(_COUNTED_BY.values(), 0)
    fields: dict[str, list[np.ndarray]] = defaultdict(list)
    constants = []
    for boxes, shift in zip(sums, shifts, strict=True):
        own = _lay_out(boxes, shift, [numbers[name] for name in boxes.variables], starts)
        constants.append(int(own["option_value"][boxes.starts[:-1]][np.diff(own["factor_slots"]) == 0].sum()))
        for name, values in own.items():
            is_later_start = name in _STARTS and bool(fields[name])
            fields[name].append(values[is_later_start:] + totals.get(_COUNTED_BY.get(name, ""), 0))
        totals = {name: total + len(own[name]) - (name in _STARTS) for name, total in totals.items()}
    # An unsigned position needs no test for counting from the end, which would slow every compiled loop.
    arrays = {
        name: np.concatenate(parts).astype(np.int64 if name in ("option_value", "box_weight") else np.uint32)
        for name, parts in fields.items()
    }
    layout = Layout(
        **arrays,
        goal_factors=np.cumsum([0, *(boxes.count for boxes in sums)]),
        reads=np.array([[name in boxes.variables for name in variables] for boxes in sums]),
        limit=2**57 // (len(arrays["slot_variable"]) + 1),
    )
    size = len(layout.table) + 2 * int(layout.slot_sides[-1]) + 4 * len(layout.run_start)
    return Arrangement(
        layout, variables, starts, shifts, constants, layout.slot_runs[layout.factor_slots].tolist(), size + 1
    )


def shift_for(boxes: FactorSum) -> int:
    """Fine enough that all the multipliers' rounding comes to less than a unit, if the values leave room for that."""
    size = int(np.maximum.reduceat(np.abs(boxes.values), boxes.starts[:-1]).sum()).bit_length()
    return max(size - PRECISION, -(8 + len(boxes.factors).bit_length()))


def scaled_up(value: Any, shift: int) -> Any:
    """value / 2**shift, rounded up."""
    return -(-value >> shift) if shift > 0 else value << -shift


def _lay_out(boxes: FactorSum, shift: int, numbers: list[int], all_starts: list[int]) -> dict[str, np.ndarray]:
    """The fields for one sum, whose variables have these numbers."""
    count, factors, starts = len(boxes.variables), boxes.count, [all_starts[number] for number in numbers]
    side_starts, edge_starts, edges = _edges_of_sides(boxes, starts)
    choices = np.array([choice for _, choice in boxes.sides.values()])
    factor_of = np.repeat(np.arange(factors), np.diff(boxes.starts))

    slot_factor, slot_variable = np.nonzero(np.maximum.reduceat(choices, boxes.starts[:-1], axis=1).T)
    factor_slots = np.searchsorted(slot_factor, np.arange(factors + 1))
    entry_option, entry_slot = _ranges(factor_slots[factor_of], np.diff(factor_slots)[factor_of])
    variable = slot_variable[entry_slot]
    keys = entry_slot * side_starts[count] + side_starts[variable] + choices[variable, entry_option]
    keys, table = np.unique(keys, return_inverse=True)
    side_slot, distinct = np.divmod(keys, side_starts[count])

    edge_side, edge = _ranges(edge_starts[distinct], np.diff(edge_starts)[distinct])
    slots, width = np.arange(len(slot_variable)), all_starts[-1] + 1
    ends = np.array([boxes.extent(name) for name in boxes.variables]) + np.array(starts)[:, None]
    side_marks = side_slot[edge_side] * width + edges[edge]
    marks = np.unique(np.concatenate([side_marks, (slots[:, None] * width + ends[slot_variable]).ravel()]))
    mark_slot, mark_piece = np.divmod(marks, width)
    opens = np.flatnonzero(mark_slot[:-1] == mark_slot[1:])  # a slot's last mark starts no run
    side_runs = np.searchsorted(marks, side_marks) - side_slot[edge_side]

    fields = {
        "factor_slots": factor_slots,
        "factor_options": boxes.starts,
        "slot_variable": np.array(numbers)[slot_variable],
        "slot_runs": np.searchsorted(mark_slot[opens], np.arange(len(slots) + 1)),
        "slot_sides": np.searchsorted(side_slot, np.arange(len(slots) + 1)),
        "run_start": mark_piece[opens],
        "run_end": mark_piece[opens + 1],
        "side_stretches": np.searchsorted(edge_side, np.arange(len(keys) + 1)) // 2,
        "stretch_start": side_runs[0::2],
        "stretch_end": side_runs[1::2],
        "option_row": np.searchsorted(entry_option, np.arange(len(factor_of))),
        "option_value": scaled_up(boxes.values, shift),
        "table": table,
    }
    return fields | _lone_boxes(fields, slot_factor)


def _lone_boxes(fields: dict[str, np.ndarray], slot_factor: np.ndarray) -> dict[str, np.ndarray]:
    """A lone box is 0 but for one option. That has one run of each slot, which has at most one to each side."""
    values, starts, runs = fields["option_value"].astype(np.int64), fields["factor_options"][:-1], fields["slot_runs"]
    is_lone = np.add.reduceat((values != 0).astype(int), starts) == 1
    option = np.maximum.reduceat(np.where(values != 0, np.arange(len(values)), 0), starts)
    place_in_factor = np.arange(len(slot_factor)) - fields["factor_slots"][slot_factor]
    side = fields["table"][
        np.where(is_lone[slot_factor], fields["option_row"][option[slot_factor]] + place_in_factor, 0)
    ]
    stretch = np.minimum(fields["side_stretches"][side], len(fields["stretch_start"]) - 1)
    inside = fields["stretch_start"][stretch]
    is_one_run = (np.diff(fields["side_stretches"])[side] == 1) & (fields["stretch_end"][stretch] == inside + 1)
    is_lone[slot_factor[~is_one_run | (inside > runs[:-1] + 1) | (inside < runs[1:] - 2)]] = False
    return {"box_weight": np.where(is_lone, values[option], 0), "slot_inside": inside}


def _edges_of_sides(boxes: FactorSum, starts: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each variable's distinct sides start; where each side's edges start; and those edges, in pairs."""
    lists = []
    for (name, (distinct, _)), offset in zip(boxes.sides.items(), starts, strict=True):
        first, stop = boxes.extent(name)
        inside = (bits & (1 << stop) - (1 << first) for bits in distinct)
        lists += [[offset + edge for edge in set_bits(bits ^ (bits << 1))] for bits in inside]
    side_starts = np.cumsum([0, *(len(distinct) for distinct, _ in boxes.sides.values())])
    return (
        side_starts,
        np.cumsum([0, *map(len, lists)]),
        np.array([edge for edges in lists for edge in edges], np.int64),
    )


def _ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All these ranges end to end: which range each number is from, and the number."""
    owner = np.repeat(np.arange(len(starts)), lengths)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]
