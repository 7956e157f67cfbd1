"""Running `descent`: interpreted at first, and compiled once this process has enough work to repay that."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from verishape.prove import clock
from verishape.prove.boxes import descent
from verishape.prove.boxes.descent import Scratch, State
from verishape.prove.boxes.layout import FIELD_TYPES, Layout

INTERPRETED_WORK = 4_000_000  # entries visited: about as long as loading Numba takes
_interpreted = 0


class Loops:
    def __init__(self, layout: Layout) -> None:
        runs, sides = len(layout.run_start), int(layout.slot_sides[-1])
        self._layout = layout
        self._scratch = Scratch(
            *(np.zeros(size, np.int64) for size in (runs, runs, sides, sides, len(layout.slot_variable)))
        )
        self._size = len(layout.table) + 2 * sides + 4 * runs

    def descend(self, state: State, settings: tuple[int, int, int, int]) -> tuple[int, int, int]:
        """Changes the state in place."""
        if self._worth_compiling(min(settings[1], 8)):
            return compiled()[0](self._layout, state, self._scratch, settings)
        lists = State(*(part.tolist() for part in state))
        bound, sweeps, count = descent.descend(self._lists[0], lists, self._lists[1], settings)
        self._copy_back(lists, state, sweeps)
        return bound, sweeps, count

    def survey(self, state: State, limit: int) -> tuple[int, np.ndarray, np.ndarray]:
        gains, votes = np.full(len(state.unary), descent.DEAD, np.int64), np.zeros(len(state.unary), np.int64)
        if self._worth_compiling(1):
            return compiled()[1](self._layout, state, self._scratch, limit, gains, votes), gains, votes
        lists, results = State(*(part.tolist() for part in state)), (gains.tolist(), votes.tolist())
        total = descent.survey(self._lists[0], lists, self._lists[1], limit, *results)
        self._copy_back(results, (gains, votes), 1)
        return total, gains, votes

    def _worth_compiling(self, sweeps: int) -> bool:
        return _interpreted + sweeps * self._size > INTERPRETED_WORK

    def _copy_back(self, lists: tuple[list[int], ...], arrays: tuple[np.ndarray, ...], sweeps: int) -> None:
        global _interpreted
        _interpreted += sweeps * self._size
        for values, array in zip(lists, arrays, strict=True):
            array[:] = values

    @cached_property
    def _lists(self) -> tuple[Layout, Scratch]:
        return Layout(*(part.tolist() for part in self._layout)), Scratch(*(part.tolist() for part in self._scratch))


@cache
def compiled() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Numba keeps the machine code on disk, so only the first use after an install waits for the compiler."""
    global _interpreted
    _interpreted = INTERPRETED_WORK
    with clock.setting_up():
        import numba
        from numba.extending import register_jitable

        # The loops allocate nothing, so they can do without Numba's costly reference counts.
        options = {"_nrt": False, "error_model": "numpy"}
        for helper in descent.HELPERS:
            register_jitable(forceinline=True, **options)(helper)  # a call would copy every array's header
        array, number = numba.int64[::1], numba.int64
        shared = [numba.types.NamedTuple([numba.from_dtype(np.dtype(kind))[::1] for kind in FIELD_TYPES], Layout)]
        shared += [numba.types.NamedUniTuple(array, len(kind._fields), kind) for kind in (State, Scratch)]
        return (
            numba.njit((*shared, numba.types.UniTuple(number, 4)), cache=True, **options)(descent.descend),
            numba.njit((*shared, number, array, array), cache=True, **options)(descent.survey),
        )
