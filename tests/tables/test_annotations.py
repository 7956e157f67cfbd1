"""Units, totals and footnotes are no rows of data, and a row of missing values is one."""

import numpy as np
import pytest
from table_samples import ROWS, as_text, model_of, read, saved

from verishape.errors import VerishapeWarning
from verishape.tables import load_rows

UNITS = ["Nm", "", "EUR", "min", ""]


@pytest.mark.parametrize(
    ("above", "below", "record"),
    [
        ([["", "", "-", "-", ""]], [], "a row of units: line 2"),
        ([["-"] * 5], [], "a row of units: line 2"),
        ([UNITS], [], "a row of units: line 2"),
        ([["[N m]", "[-]", "[€]", "n/a", "[-]"]], [], "a row of units: line 2"),
        ([UNITS, ["Avg", "", "Smp", "Max", ""]], [], "a row of units: line 3"),
        ([], [["Total", "", "24270.05", "263", ""]], "a row of totals: line 8"),
        ([], [["", "Mean", "4045", "52,6", ""]], "a row of totals: line 8"),
        ([], [["Sum", "", "1", "2", ""], ["Source: plant 7", "", "", "", ""]], "a footnote: line 9"),
    ],
)
def test_they_are_skipped_on_record(above, below, record, tmp_path):
    clean = read(tmp_path, as_text())
    expected = load_rows(model_of(clean), tmp_path / "table.csv")
    content = as_text([*above, *ROWS, *below])
    assert read(tmp_path, content).features.set_axis(clean.features.index).equals(clean.features)
    rows = load_rows(model_of(clean), saved(tmp_path, content))
    np.testing.assert_array_equal(rows.values, expected.values)
    assert f"skipped {record}" in rows.left_out and rows.number(0) == 2 + len(above)


@pytest.mark.parametrize(
    "rows",
    [
        [["?"] * 5, *ROWS],
        [["-", "", "-", "-", "ok"], *ROWS],
        [["-", "", "", "", ""], *ROWS, ["-", "", "1", "2", "ok"]],
        [*ROWS, ["NA", "", "", "", ""]],
    ],
)
def test_a_row_of_missing_values_stays_and_is_pointed_out(rows, tmp_path):
    model = model_of(read(tmp_path, as_text()))
    with pytest.warns(VerishapeWarning, match="every feature is missing in 1 row"):
        assert len(load_rows(model, saved(tmp_path, as_text(rows)))) == len(rows)


def test_a_category_called_total_is_data(tmp_path):
    assert len(read(tmp_path, "loss,x,state\ntotal,1,1\nnone,2,0\ntotal,3,1\n")) == 3
