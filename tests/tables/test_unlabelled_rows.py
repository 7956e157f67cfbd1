"""A row with no label counts wherever its label is not needed, and is of no class."""

import numpy as np
import pandas as pd
import pytest
from prover_cases import model_of
from table_samples import saved

import verishape as vs
from verishape.model import NO_LABEL
from verishape.result.performance import measure
from verishape.tables import ReadOptions, load_rows

X = pd.DataFrame({"x": [1.0, 2.0, 3.0, 7.0, 8.0, 9.0]})
SOME_LABELS = [0, None, 1, None, 1, None]


def step_at(threshold):
    return model_of(
        ["x"], {"intercept": -1, "boxes": [{"weight": 2, "where": {"x": {"ge": threshold}}}]}, classes=[0, 1]
    )


@pytest.mark.parametrize("gap", ["", " ", "?", "NA", "nan", "null"])
def test_a_file_keeps_them(gap, tmp_path):
    rows = load_rows(step_at(5), saved(tmp_path, f"x,y\n1,0\n2,{gap}\n7,1\n"), target="y")
    assert rows.labels.tolist() == [0, NO_LABEL, 1] and rows.labelled.tolist() == [True, False, True]
    assert "1 row with no 'y': line 3" in rows.notes
    assert rows.take(rows.labelled).numbers.tolist() == [2, 4]


@pytest.mark.parametrize("dtype", [object, float, "Int64", "category", "boolean"])
def test_a_frame_keeps_them(dtype):
    rows = load_rows(step_at(5), (X, pd.Series(SOME_LABELS, dtype=dtype)))
    assert rows.labels.tolist() == [NO_LABEL if label is None else label for label in SOME_LABELS]


def test_they_are_neither_right_nor_wrong():
    model = step_at(5)
    assert measure(model, load_rows(model, (X, SOME_LABELS))).accuracy.value == pytest.approx(2 / 3, abs=1e-6)
    spec = vs.Spec([vs.Property(id="high", kind="class", where="x >= 6", predict=1)])
    coverage = vs.coverage(model, spec, (X, SOME_LABELS)).coverage
    assert (coverage.rows, coverage.labels) == (6, (1, 2))
    (support,) = coverage.support
    assert (support.rows, support.labels, support.contradicting) == (3, (0, 1), 0)
    assert "3 data rows (1 now right, 1 now wrong, 1 with no label)" in str(
        vs.diff(model, step_at(0), vs.Spec(), (X, SOME_LABELS))
    )


def test_what_loading_leaves_out_is_on_record(tmp_path):
    model = model_of(["x", {"name": "kind", "categories": ["a", "b"]}], {"intercept": 0})
    path = saved(tmp_path, "Export of May\nx,kind\n1,a\n,\n2,c\n")
    with pytest.warns(vs.VerishapeWarning, match="does not know the category 'c'"):
        rows = load_rows(model, path, options=ReadOptions(unseen_as_missing=True))
    np.testing.assert_array_equal(rows.values, [[1, 0], [2, np.nan]])
    assert rows.left_out == (
        "skipped 1 title row: line 1",
        "skipped 1 empty row: line 4",
        "unknown categories taken as missing: 1 in 'kind'",
    )
