"""Sets of the values of one feature, and boxes of them.

A `Condition` is such a set as files and users write it. A `ValueSet` has the algebra of sets. A `Span` is one range of
values, and a `Cell` is a box of spans: the prover's search is made of those.
"""

from verishape.geometry.conditions import Condition, Point, Value, Where, quoted_name, where_text
from verishape.geometry.spans import Cell, Span
from verishape.geometry.value_sets import ValueSet

__all__ = ["Cell", "Condition", "Point", "Span", "Value", "ValueSet", "Where", "quoted_name", "where_text"]
