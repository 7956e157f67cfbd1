"""Users' data files as typed columns. No heavy library loads until a file needs it."""

from verishape.tables.options import ReadOptions
from verishape.tables.rows import load_inputs, load_rows
from verishape.tables.training import Table, read_table, remember_reading

__all__ = ["ReadOptions", "Table", "load_inputs", "load_rows", "read_table", "remember_reading"]
