"""Coverage: its time and memory as rows grow, whether it finds a planted hole, and how often it raises a false alarm.

Usage: python benchmarks/gaps.py DATA_FOLDER [--tables N]    (the folder holds adult.csv)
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
    print("| rows | model | CPU seconds | peak MB | surprising gaps |\n|---|---|---|---|---|")
    for copies in (1, 2, 5, 10):
        rows = write_copies(adult, folder / "data.csv", copies)
        for kind in models:
            outputs = ["--data", folder / "data.csv", "--json", folder / "result.json"]
            seconds, megabytes = measured("coverage", folder / f"{kind}.json", spec, *outputs)
            gaps = json.loads((folder / "result.json").read_text())["coverage"]["gaps"]
            count = sum(gap["surprising"] for gap in gaps)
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tables", type=int, default=20, help="random tables of each size")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scaling(arguments.data / "adult.csv", Path(folder))
    print("\n| rows | features | hole ranks first | alarm without a hole |\n|---|---|---|---|")
    for features, rows in ((30, 8_000), (50, 8_000), (30, 1_000), (2, 1_000)):
        planted(features, rows, arguments.tables)


if __name__ == "__main__":
    main()
