"""Coverage: its time and memory as rows grow, whether it finds a planted hole, and whether new rows avoid its gaps.

Usage: python benchmarks/gaps.py DATA_FOLDER [--tables N]    (CSVs with the label last, adult.csv among them)
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import verishape as vs
from verishape.geometry import Condition
from verishape.model import Box, Expert, Feature

PARTS = ("scaling", "planted", "held-out")
ADULT_SPEC = vs.Spec(
    [
        {"id": "gain", "kind": "class", "where": "capital_gain >= 50000", "predict": ">50K"},
        {"id": "schooling", "kind": "monotone", "feature": "education_num", "toward": ">50K"},
        {"id": "sex", "kind": "invariant", "features": ["sex"]},
    ],
    domain={
        "age": {"min": 17, "max": 100, "integer": True},
        "education_num": {"min": 1, "max": 16, "integer": True},
        "hours_per_week": {"min": 1, "max": 99, "integer": True},
        "capital_gain": {"min": 0, "max": 100_000},
        "capital_loss": {"min": 0, "max": 10_000},
        **{name: {"missing": True} for name in ("workclass", "occupation", "native_country")},
    },
)


def measured(*arguments: object) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a whole command."""
    command = [sys.executable, "-m", "verishape", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def write_copies(source: Path, target: Path, copies: int) -> int:
    """Further copies get other sampling weights. Row by row, since a child inherits its parent's peak memory."""
    random, count = np.random.default_rng(0), 0
    with target.open("w", newline="") as output:
        writer = csv.writer(output)
        for copy in range(copies):
            with source.open(newline="") as rows:
                reader = csv.reader(rows)
                weight = (header := next(reader)).index("fnlwgt")
                writer.writerows([] if copy else [header])
                for row in reader:
                    row[weight] = str(int(row[weight]) + random.integers(-500, 500) * bool(copy))
                    writer.writerow(row)
                    count += 1
    return count


def scaling(adult: Path, folder: Path) -> None:
    ADULT_SPEC.save(spec := folder / "spec.toml")
    models = {"shapes": [], "local": ["--preferred", "<=50K"]}
    for kind, flags in models.items():
        measured("train", adult, "--target", "income", "--model", kind, *flags, "-o", folder / f"{kind}.json")
    print("| rows | model | CPU seconds | peak MB | findings |\n|---|---|---|---|---|")
    for copies in (1, 2, 5, 10):
        rows = write_copies(adult, folder / "data.csv", copies)
        for kind in models:
            outputs = ["--data", folder / "data.csv", "--json", folder / "result.json"]
            seconds, megabytes = measured("coverage", folder / f"{kind}.json", spec, *outputs)
            gaps = json.loads((folder / "result.json").read_text())["coverage"]["gaps"]
            count = len({gap["finding"] for gap in gaps if gap["surprising"]})
            print(f"| {rows:,} | {kind} | {seconds:.1f} | {megabytes:.0f} | {count} |", flush=True)


def planted(features: int, rows: int, tables: int) -> None:
    names = [f"x{index}" for index in range(features)]
    expert = Expert(-1.0, (Box(2.0, {"x0": Condition(gt=0.5)}),))
    model = vs.Model(features=tuple(map(Feature, names)), classes=(0, 1), experts=(expert,))
    spec = vs.Spec(domain={name: {"min": 0, "max": 1} for name in names})
    first = alarms = 0
    for seed in range(tables):
        random = np.random.default_rng(seed)
        values, pair = random.random((2 * rows, features)), random.choice(features, 2, replace=False)
        low = random.uniform(0, 0.75, 2)
        inside = ((values[:, pair] > low) & (values[:, pair] < low + np.array([0.2, 0.25]))).all(axis=1)
        top = vs.coverage(model, spec, values[~inside][:rows]).coverage.gaps[0]
        first += top.surprising and model.inside(top.where, values[inside]).mean() > 0.8
        alarms += any(gap.surprising for gap in vs.coverage(model, spec, values[:rows]).coverage.gaps)
    print(f"| {rows:,} | {features} | {first} of {tables} | {alarms} of {tables} |", flush=True)


def held_out(table: Path) -> None:
    """With a shape model of 70% of the rows, and a domain that only lets in their missing values."""
    import pandas as pd  # late, as a child process inherits this one's peak memory

    frame = pd.read_csv(table, keep_default_na=False, na_values=[""]).sample(frac=1, random_state=0)
    if len(frame) < 1_000:
        return
    known, fresh = frame[: int(0.7 * len(frame))], frame[int(0.7 * len(frame)) :]
    for name in frame.select_dtypes(exclude="number"):  # the model refuses a category that it has not seen
        fresh = fresh[fresh[name].isin(known[name])]
    data, holdout = ((part.iloc[:, :-1], part.iloc[:, -1]) for part in (known, fresh))
    spec = vs.Spec(domain={name: {"missing": True} for name, cells in data[0].items() if cells.isna().any()})
    found = vs.coverage(vs.ShapeClassifier().fit(*data), spec, data, holdout=holdout).coverage
    risky = sum(gaps[0].risky for _, gaps in found.by_finding())
    shares = [f"{count / found.other.rows:.2%}" for count in (found.other.in_gaps, found.other.in_risky_gaps)]
    print(f"| {table.stem} | {len(found.findings)} | {risky} | {' | '.join(shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", type=int, default=20, help="random tables of each size")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    if "scaling" in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            scaling(arguments.data / "adult.csv", Path(folder))
    if "planted" in arguments.parts:
        print("\n| rows | features | hole ranks first | alarm without a hole |\n|---|---|---|---|")
        for features, rows in ((30, 8_000), (50, 8_000), (30, 1_000), (2, 1_000)):
            planted(features, rows, arguments.tables)
    if "held-out" in arguments.parts:
        print("\n| table | findings | risky | held-out rows in gaps | in risky gaps |\n|---|---|---|---|---|")
        for table in sorted(arguments.data.glob("*.csv")):
            held_out(table)


if __name__ == "__main__":
    main()
