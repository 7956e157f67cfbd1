"""A small table, and ways to save it."""

import csv
import io

from verishape.model import Expert, Feature, Model
from verishape.tables import ReadOptions, read_table, remember_reading

HEADER = ["Torque [Nm]", "Größe", "price €", "wear", "state"]
ROWS = [
    ["42.8", "très grand", "1250.5", "3", "ok"],
    ["-0.1", "klein; schmal, kurz", "17", "", "ok"],
    ["1e-07", "", "21003.25", "200", "failure"],
    ["63.125", "très grand", "0.3", "41", "failure"],
    ["7", 'a "5" wide', "999", "12", "ok"],
    ["0.30000000000000004", "très grand", "1000", "7", "failure"],
]


def as_text(rows=None, *, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([*filter(None, [header]), *(rows or ROWS)])
    return text.getvalue()


def with_cell(row, column, cell):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = cell
    return rows


def saved(folder, content, name="table.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def read(folder, content, target="state", **options):
    return read_table(saved(folder, content), ReadOptions(**options), target=target)


def model_of(table):
    features = tuple(
        Feature(name, tuple(cells.cat.categories) if cells.dtype == "category" else None)
        for name, cells in table.features.items()
    )
    classes = tuple(sorted(set(table.labels.tolist())))
    experts = tuple(Expert(0.0, label=label) for label in classes) if len(classes) > 2 else (Expert(0.0),)
    return remember_reading(Model(features=features, classes=classes, experts=experts), table)
