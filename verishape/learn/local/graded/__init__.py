"""Local models whose scores are grades of evidence, so that one threshold on all of them trades the two errors well.

The paper's local models stop at the first preferred row. These may pass a few, as many as a guarantee allows.
`masses` smooths the labels, `fits` makes one local model, `cuts` finds boxes, and `ensemble` chooses among them.
"""

from verishape.learn.local.graded.ensemble import GradedSearch

__all__ = ["GradedSearch"]
