"""A table's columns as ranks and as bins, on which the gap search and the envelope count rows quickly."""

from verishape.binning.bins import Bins, dependence
from verishape.binning.ranked import RankedColumn, shuffled_order

__all__ = ["Bins", "RankedColumn", "dependence", "shuffled_order"]
