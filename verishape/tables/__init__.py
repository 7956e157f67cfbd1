"""Users' tables, from files or from memory, as training data or as a model's rows. Heavy libraries load late.

`formats` and `excel` split a file into rows of texts, and `layout` finds the table among them. From that
`LoadedTable`, `training` makes features, with types that `column_types` takes from the cells. `rows` instead hands it
to the encoder of an existing model, in `verishape.model.inputs`.
"""

from verishape.tables.formats import load_table
from verishape.tables.options import ReadOptions
from verishape.tables.rows import load_inputs, load_rows
from verishape.tables.training import TrainingTable, read_table, remember_reading

__all__ = ["ReadOptions", "TrainingTable", "load_inputs", "load_rows", "load_table", "read_table", "remember_reading"]
