"""Properties as Hypothesis tests, and the strategies for their inputs.

From the bottom up: an `axis` holds the values of one feature, and `sampling` draws rows from all of them. A `region`
moves rows in among the inputs that a property speaks of. `cases` and `boundaries` make single inputs and pairs of
those, and `examples` turns any of them into a Hypothesis strategy. `violations` says which cases break a property,
`search` looks for one, and `runner` records the outcomes.
"""

from verishape.falsify.runner import MAX_INPUTS, run_tests

__all__ = ["MAX_INPUTS", "run_tests"]
