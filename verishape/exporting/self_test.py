"""Test vectors as files: a table for test rigs, and a C program that holds the same ones."""

import csv
import io
from typing import NamedTuple

import numpy as np

from verishape.errors import InputError
from verishape.exporting.answers import Answers, answers
from verishape.exporting.c.program import rendered
from verishape.exporting.c.text import double_constant, slugs
from verishape.exporting.target import Target
from verishape.exporting.vectors import Vectors
from verishape.files import csv_text
from verishape.model.wording import printable


class SelfTest(NamedTuple):
    rows: np.ndarray
    expected: Answers
    purposes: list[str]


def self_test_of(target: Target, vectors: Vectors, *, may_decline: bool) -> SelfTest:
    """The vectors with their answers. A regressor's are left out where its score is near overflow."""
    found = answers(target, vectors.rows)
    kept = np.ones(len(vectors.rows), bool) if target.model.classes else ~found.in_doubt
    found = found._replace(in_doubt=found.in_doubt & may_decline)
    purposes = [purpose for purpose, keep in zip(vectors.purposes, kept, strict=True) if keep]
    return SelfTest(vectors.rows[kept], Answers(*(part[kept] for part in found)), purposes)


def vectors_csv(target: Target, test: SelfTest) -> str:
    expected = test.expected
    outcomes = [expected.in_doubt.astype(int)] if target.model.classes else [expected.low, expected.high]
    columns = zip(
        test.rows.tolist(), *(part.tolist() for part in (expected.codes, *outcomes)), test.purposes, strict=True
    )
    rows = [
        [*map(str, (number, *row, *rest)), printable(purpose)]
        for number, (row, *rest, purpose) in enumerate(columns, 1)
    ]
    return csv_text([_head(target), *rows])


def read_vectors(target: Target, text: str) -> SelfTest:
    width, has_classes = len(target.model.features), bool(target.model.classes)
    try:
        head, *records = csv.reader(io.StringIO(text))
        numbers = np.array([record[1:-1] for record in records], float).reshape(len(records), len(head) - 2)
    except (ValueError, csv.Error):
        raise InputError("it is no table of vectors") from None
    if head != _head(target) or not records or not np.isfinite(numbers[:, width:]).all():
        raise InputError("it is no table of this model's vectors")
    codes, *outcomes = numbers[:, width:].T
    zeros = np.zeros(len(records))
    expected = Answers(codes, outcomes[0] != 0, zeros, zeros) if has_classes else Answers(codes, zeros != 0, *outcomes)
    return SelfTest(numbers[:, :width], expected, [record[-1] for record in records])


def self_test_c(target: Target, test: SelfTest) -> str:
    """Inputs are given by their bits, so that no compiler rounds them, and NaN needs no header."""
    with np.errstate(over="ignore"):
        values = np.where(np.isnan(test.rows), np.nan, test.rows).astype(target.dtype)
    bits = values.view(f"u{values.itemsize}").tolist()
    vectors = []
    for row, code, in_doubt, low, high in zip(bits, *(part.tolist() for part in test.expected), strict=True):
        outcome = [str(int(in_doubt))] if target.model.classes else [double_constant(low), double_constant(high)]
        vectors.append(f"{{{{{', '.join(f'0x{word:X}u' for word in row)}}}, {int(code)}, {', '.join(outcome)}}}")
    return rendered("self_test.c", target, vectors=vectors, word=f"uint{8 * values.itemsize}_t")


def _head(target: Target) -> list[str]:
    outcomes = ["may_decline"] if target.model.classes else ["low", "high"]
    return ["vector", *(f"IN_{slug}" for slug in slugs(target.model.positions)), "expected", *outcomes, "purpose"]
