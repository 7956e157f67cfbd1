"""Running `descent`: interpreted at first, and compiled once this process has enough work to repay that."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from verishape.prove import clock
from verishape.prove.boxes import descent
from verishape.prove.boxes.layout import Layout

INTERPRETED_WORK = 4_000_000  # table entries and pieces visited: about as long as loading Numba takes
_interpreted = 0


class Loops:
    def __init__(self, layout: Layout) -> None:
        self._lists = layout
        groups, sides, slots = layout.slot_groups[-1], layout.slot_sides[-1], len(layout.slot_variable)
        self._scratch_sizes = (groups, groups, sides, sides, sides, slots)
        self._size = len(layout.table) + len(layout.member_group) + 4 * len(layout.run_start)

    def descend(self, state: tuple[np.ndarray, ...], settings: tuple[int, int, int, int]) -> tuple[int, int, int]:
        """`state` is the ends, unary, given, active and choice, which are changed in place."""
        if self._worth_compiling(min(settings[1], 8)):
            return compiled()[0](self._arrays[0], *state, self._arrays[1], settings)
        lists = [part.tolist() for part in state]
        bound, sweeps, count = descent.descend(self._lists, *lists, self._scratch, settings)  # type: ignore[call-arg]
        self._copy_back(lists, state, sweeps)
        return bound, sweeps, count

    def survey(self, state: tuple[np.ndarray, ...], limit: int) -> tuple[int, np.ndarray, np.ndarray]:
        gains, votes = np.full(len(state[1]), descent.DEAD), np.zeros(len(state[1]), np.int64)
        if self._worth_compiling(1):
            return compiled()[1](self._arrays[0], *state, self._arrays[1], limit, gains, votes), gains, votes
        lists, results = [part.tolist() for part in state], [gains.tolist(), votes.tolist()]
        total = descent.survey(self._lists, *lists, self._scratch, limit, *results)  # type: ignore[call-arg]
        self._copy_back(results, (gains, votes), 1)
        return total, gains, votes

    def _worth_compiling(self, sweeps: int) -> bool:
        global _interpreted
        if _interpreted + sweeps * self._size > INTERPRETED_WORK:
            _interpreted = INTERPRETED_WORK + 1
        return _interpreted > INTERPRETED_WORK

    def _copy_back(self, lists: list[list[int]], arrays: tuple[np.ndarray, ...], sweeps: int) -> None:
        global _interpreted
        _interpreted += sweeps * self._size
        for values, array in zip(lists, arrays, strict=True):
            array[:] = values

    @cached_property
    def _scratch(self) -> tuple[list[int], ...]:
        return tuple([0] * size for size in self._scratch_sizes)

    @cached_property
    def _arrays(self) -> tuple[Layout, tuple[np.ndarray, ...]]:
        layout = Layout(*(np.array(field, np.int64) for field in self._lists))
        return layout, tuple(np.zeros(size, np.int64) for size in self._scratch_sizes)


@cache
def compiled() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Numba keeps the machine code on disk, so only the first use after an install waits for the compiler."""
    global _interpreted
    _interpreted = INTERPRETED_WORK + 1
    with clock.setting_up():
        import numba
        from numba.extending import register_jitable

        for helper in descent.HELPERS:
            register_jitable(inline="always")(helper)
        array, number = numba.int64[::1], numba.int64
        layout = numba.types.NamedUniTuple(array, len(Layout._fields), Layout)
        state = (layout, array, array, array, array, array, numba.types.UniTuple(array, 6))
        return (
            numba.njit((*state, numba.types.UniTuple(number, 4)), cache=True)(descent.descend),
            numba.njit((*state, number, array, array), cache=True)(descent.survey),
        )
