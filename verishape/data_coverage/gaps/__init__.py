"""The search for boxes that hold no row. It reads the data and the spec, and asks nothing of the prover.

`seeds` finds empty cells on a grid, and `growth` widens them to maximal boxes. `stretches` finds those of a single
feature. `search` does this on two thirds of the rows, and lets the last third confirm what was found.
"""

from verishape.data_coverage.gaps.search import EmptyBox, GapSearch, find_gaps

__all__ = ["EmptyBox", "GapSearch", "find_gaps"]
