"""The envelope: a few readable assumptions that fence in where a table's rows lie.

Shuffling each column by itself keeps every feature's values and breaks their relations, so shuffled rows stand for
inputs that cannot occur. Line by line, `fitting` takes the rectangle or the slanted band that shuts out most of them
for each real row that it costs. Rows that had no say in this then decide how many lines stay, and bound their cost.
"""

from verishape.envelope.fitting import OUTSIDE, Envelope, fit_envelope
from verishape.envelope.wording import account_of

__all__ = ["OUTSIDE", "Envelope", "account_of", "fit_envelope"]
