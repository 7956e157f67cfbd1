"""A spec may name columns that the model does not read."""

import pickle

import numpy as np
import pandas as pd
import pytest
from prover_cases import model_of
from table_samples import saved

import verishape as vs
from verishape.model import Feature
from verishape.tables import ReadOptions, load_rows

MODEL = model_of(["x"], {"intercept": -1, "boxes": [{"weight": 2, "where": {"x": {"ge": 5}}}]}, target="y")
TEXT = """\
x;Sex;age;month;zip;note;note;dirty;y
1;f;30,5;2024-01;10;a;a;1;no
2;f;-1;2024-02;20;b;b;2;
7;m;41;2024-01;10;c;c;x;yes
8;?;52;2024-01;20;d;d;4;yes
"""


@pytest.fixture
def rows(tmp_path):
    return load_rows(MODEL, saved(tmp_path, TEXT), options=ReadOptions(missing="-1", categorical="zip,gone"))


@pytest.mark.parametrize(
    ("feature", "values"),
    [
        (Feature("sex", ("f", "m")), [0, 0, 1, np.nan]),
        (Feature("age"), [30.5, np.nan, 41, 52]),
        (Feature("month", ("2024-01", "2024-02")), [0, 1, 0, 0]),
        (Feature("zip", ("10", "20")), [0, 1, 0, 1]),
        (Feature("y", ("no", "yes")), [0, np.nan, 1, 1]),
    ],
)
def test_they_are_read_as_features_are(feature, values, rows):
    assert rows.other_columns[feature.name][0] == feature
    np.testing.assert_array_equal(rows.other_columns[feature.name][1], values)
    part = pickle.loads(pickle.dumps(rows.take(np.array([3, 0, 2])).take(np.array([True, True, False]))))
    np.testing.assert_array_equal(part.other_columns[feature.name][1], [values[3], values[0]])


@pytest.mark.parametrize(("name", "message"), [("note", "both named"), ("dirty", "line 4.*'x' is not a finite")])
def test_a_bad_one_is_an_error_only_when_it_is_asked_for(name, message, rows):
    assert name in rows.take(rows.labelled).other_columns and "x" not in rows.other_columns
    with pytest.raises(vs.InputError, match=message):
        rows.other_columns[name]


def test_a_rate_by_a_column_of_a_frame():
    spec = vs.Spec([vs.Property(id="parity", kind="rate", predict="yes", by="sex", min_ratio=0.8)])
    frame = pd.DataFrame({"x": [1, 9, 9, 9], "sex": list("ffmm"), "junk": [{}] * 4})
    entry = vs.verify(MODEL, spec, frame)["parity"]
    assert (entry.verdict, [(count.group, count.hits) for count in entry.counts]) == ("refuted", [("f", 1), ("m", 2)])
    with pytest.raises(vs.InputError, match="another spelling"):
        vs.verify(MODEL, spec, frame.assign(sex=list("Ffmm")))
    with pytest.raises(vs.InputError, match="neither the model nor the table has 'sex'"):
        vs.verify(MODEL, spec, frame[["x"]])
