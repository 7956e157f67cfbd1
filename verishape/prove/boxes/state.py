"""What the compiled loops read and write, besides the layout."""

from typing import Any, NamedTuple

from numpy import uint64 as unsigned  # such a position needs no test for counting from the end

DEAD = -(2**61)  # the `unary` of a piece outside the cell
ALIVE = -(2**60)  # every other number here is above this
OVERFLOW = 2**61  # in place of a bound, if the multipliers would outgrow their integers


class State(NamedTuple):
    starts: Any  # each variable's first piece, and then the number of pieces
    ends: Any  # for each variable, its first piece in the cell and the one after its last
    unary: Any  # for each goal and piece, the sum of the multipliers of the runs that it is in
    given: Any  # each run's multiplier
    active: Any  # each goal's factors, first those that may still depend on several variables
    counts: Any  # for each goal, how many those are
    options: Any  # each factor's options, first those that the cell may still reach
    option_ends: Any  # where those end
    settled: Any  # by slot: whether its factor has ceased to depend on it, which leaves its multipliers 0
    best: Any  # for each goal and variable, the piece with the greatest `unary`


class Scratch(NamedTuple):
    best: Any  # by run: how far below their top the other factors leave its variable there
    rest: Any  # by run: the most that the factor and its other variables can add there
    reach: Any  # by side: the highest `best` in it
    others: Any  # by side: as `rest`
    varies: Any  # by slot: whether the factor depends on it
    thirds: Any  # for each slot of one lone box: `best` below the box, in it, and above it


def greatest(unary: Any, start: int, end: int) -> int:
    most = DEAD
    for piece in range(start, end):
        most = max(most, unary[unsigned(piece)])
    return most


def share(total: int, count: int) -> int:
    """total / count, rounded up. A division by a constant compiles to a far quicker multiplication."""
    if count == 2:
        return (total + 1) >> 1
    if count == 3:
        return -(-total // 3)
    return total if count == 1 else -(-total // count)
