"""What our own models take on a Cortex-M4F, and how often those with kernels decline a real row.

Usage: python benchmarks/export/sizes.py DATA_FOLDER [TABLE ...]

Each table is a CSV with its label last. Models train on a sample, and the code is then run on every row of the table.
Flash includes all that the code needs of the compiler's library. `estimate` is the figure on the export's sheet.
"""

import re
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cortex_m import OUR_GLUE, measure, on_this_machine

import verishape as vs
from verishape.exporting.answers import TOO_CLOSE

TRAINING_ROWS, COUNTED_ROWS = 3_000, 50
LEARNERS = {
    "20 shapes": lambda: vs.ShapeClassifier(max_shapes=20, formulas="none"),
    "local ensemble": vs.LocalEnsembleClassifier,
}


def figures(model: vs.Model, X: pd.DataFrame, folder: Path) -> dict[str, object]:
    source, rows = vs.export(model, folder=folder).source, model.encode(X).astype(np.float32)
    answers = on_this_machine(source, OUR_GLUE, rows)
    counted = measure("Cortex-M4F", source, "model_predict", OUR_GLUE, rows[:COUNTED_ROWS])
    assert np.array_equal(counted.answers, answers[:COUNTED_ROWS])
    return {
        "terms": model.size,
        "flash": counted.flash,
        "estimate": re.findall(r"about ([\d,]+) bytes", (folder / "sheet.md").read_text())[0],
        "stack": counted.stack,
        "instructions": counted.instructions,
        "rows": len(rows),
        "declined": np.sum(answers == TOO_CLOSE),
        "wrong": np.sum((answers != TOO_CLOSE) & (answers != model.decide(rows.astype(float)))),
    }


def main(data: str, *tables: str) -> None:
    warnings.simplefilter("ignore", vs.VerishapeWarning)
    runs = []
    for path in [Path(data, f"{table}.csv") for table in tables] or sorted(Path(data).glob("*.csv")):
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        sample = frame.sample(min(TRAINING_ROWS, len(frame) * 7 // 10), random_state=0)
        X, y = sample.iloc[:, :-1], sample.iloc[:, -1]
        for name, learner in LEARNERS.items():
            model = learner().fit(X, y == y.mode()[0]).model_
            known = frame[X.columns].apply(lambda column, model=model: _known(column, model))
            with tempfile.TemporaryDirectory() as scratch:
                runs.append({"model": name, "table": path.stem} | figures(model, known, Path(scratch)))
    print(pd.DataFrame(runs).sort_values("model", kind="stable").to_string(index=False))


def _known(column: pd.Series, model: vs.Model) -> pd.Series:
    """A category that training never saw has no code, so it is passed as missing."""
    return column.where(column.isin(model.categories[column.name])) if column.name in model.categories else column


if __name__ == "__main__":
    main(*sys.argv[1:])
