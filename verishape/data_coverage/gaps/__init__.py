"""The search for boxes that hold no row. It reads the data and the spec, and asks nothing of the prover."""

from verishape.data_coverage.gaps.search import GapSearch, Hole, find_gaps

__all__ = ["GapSearch", "Hole", "find_gaps"]
