"""Exported trees beside emlearn's and m2cgen's: flash, instructions a prediction, and disagreements.

Usage: python benchmarks/export/trees.py DATA_FOLDER [TABLE ...]

All are built by arm-none-eabi-gcc at -Os, with whatever they need of its libraries, and counted under QEMU on held-out
rows. Disagreements are with the library's own `predict`: on all held-out rows, and on inputs next to the thresholds.
emlearn is in its inline form with floats, as its other form takes 16-bit inputs only. It takes no boosted trees.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import emlearn
import lightgbm
import m2cgen
import numpy as np
import pandas as pd
import xgboost
from cortex_m import OUR_GLUE, PROCESSORS, measure, on_this_machine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import verishape as vs

TABLES = ("magic_telescope", "pima_diabetes", "banknote")
TRAINING_ROWS, COUNTED_ROWS, NEAR_THRESHOLDS = 2_000, 200, 20_000
LEARNERS = {
    "one tree": lambda: DecisionTreeClassifier(random_state=0),
    "forest of 10": lambda: RandomForestClassifier(10, random_state=0),
    "forest of 50": lambda: RandomForestClassifier(50, random_state=0),
    "forest of 50, depth 6": lambda: RandomForestClassifier(50, max_depth=6, random_state=0),
    "XGBoost": lambda: xgboost.XGBClassifier(n_estimators=50, base_score=0.5, n_jobs=1),
    "LightGBM": lambda: lightgbm.LGBMClassifier(n_estimators=50, n_jobs=1, verbose=-1),
}


def ours(native: object, folder: Path) -> tuple[Path, str, str, type]:
    """The source file, its function, the C that makes `answer(row)` of that, and the type of its inputs."""
    return vs.export(native, folder=folder).source, "model_predict", OUR_GLUE, np.float32


def by_emlearn(native: object, folder: Path, leaf_bits: int = 0) -> tuple[Path, str, str, type] | None:
    if not isinstance(native, DecisionTreeClassifier | RandomForestClassifier):
        return None
    code = emlearn.convert(native, method="inline", dtype="float", leaf_bits=leaf_bits).save(
        name="model", include_proba=False
    )
    (folder / "model.c").write_text(code)
    glue = "#include <stdint.h>\nint32_t model_predict(const float *, int32_t);\n"
    glue += f"#define answer(row) model_predict(row, {native.n_features_in_})"
    return folder / "model.c", "model_predict", glue, np.float32


def by_m2cgen(native: object, folder: Path) -> tuple[Path, str, str, type]:
    code = m2cgen.export_to_c(native)
    code += "\nint predict(const double *row) { double p[2]; score((double *)row, p); return p[1] > p[0]; }\n"
    (folder / "model.c").write_text(code)
    return folder / "model.c", "predict", "int predict(const double *);\n#define answer(row) predict(row)", np.float64


def near_thresholds(native: object, rows: np.ndarray) -> np.ndarray:
    """Held-out rows in which each value, with a chance of a half, is moved to a float beside its nearest threshold."""
    model, rng = vs.import_model(native), np.random.default_rng(0)
    moved = rng.choice(rows, NEAR_THRESHOLDS)
    for column, feature in zip(moved.T, model.features, strict=True):
        if len(cuts := np.array(model.breakpoints(feature.name))):
            nearest = cuts[np.searchsorted((cuts[1:] + cuts[:-1]) / 2, column)].astype(np.float32)
            beside = np.nextafter(nearest, nearest + rng.integers(-1, 2, len(column)).astype(np.float32))
            column[:] = np.where(rng.random(len(column)) < 0.5, beside, column)
    return moved


def main(data: str, *tables: str) -> None:
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(20_000)  # for m2cgen
    np.seterr(all="ignore")  # importing emlearn or m2cgen makes an underflow raise
    sizes = " | ".join(f"{name} flash | instructions" for name in PROCESSORS)
    print(f"| Table | Model | Code | {sizes} | Wrong, held out | Wrong, near thresholds |\n{'|---' * 9}|")
    for table in tables or TABLES:
        frame = pd.read_csv(Path(data, f"{table}.csv")).dropna()
        X, y = frame.iloc[:, :-1].to_numpy(np.float32), pd.factorize(frame.iloc[:, -1])[0]
        X, held_out, y, _ = train_test_split(X, y, train_size=min(TRAINING_ROWS, len(X) * 7 // 10), random_state=0)
        for name, learner in LEARNERS.items():
            native = learner().fit(X.astype(float), y)
            samples = held_out, near_thresholds(native, held_out)
            tools = {"verishape": ours, "emlearn": by_emlearn, "m2cgen": by_m2cgen}
            if isinstance(native, RandomForestClassifier) and native.max_depth:  # its leaves are no plain votes
                tools["emlearn, 8-bit leaves"] = partial(by_emlearn, leaf_bits=8)
            for tool, write in tools.items():
                with tempfile.TemporaryDirectory() as scratch:
                    if written := write(native, Path(scratch)):
                        print(
                            f"| {table} | {name} | {tool} | {' | '.join(cells(native, samples, *written))} |",
                            flush=True,
                        )


def cells(native: object, samples: tuple, source: Path, function: str, glue: str, dtype: type) -> list[str]:
    answers = [on_this_machine(source, glue, rows.astype(dtype)) for rows in samples]
    found = []
    for processor in PROCESSORS:
        counted = measure(processor, source, function, glue, samples[0][:COUNTED_ROWS].astype(dtype), "-lm", "-lc")
        assert np.array_equal(counted.answers, answers[0][:COUNTED_ROWS])
        found += [f"{counted.flash:,}", f"{counted.instructions:,}"]
    wrong = [(own != native.predict(rows.astype(float))).sum() for own, rows in zip(answers, samples, strict=True)]
    return [*found, *(f"{count:,} of {len(rows):,}" for count, rows in zip(wrong, samples, strict=True))]


if __name__ == "__main__":
    main(*sys.argv[1:])
