"""`Model.predict`, the estimators and `load_rows` encode a table alike, whatever its dtypes and layout."""

import datetime
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow
import pytest
from prover_cases import model_of

import verishape as vs
from verishape.model import OTHER, category_text
from verishape.tables import load_rows

CATEGORIES = {
    "texts": ["b", "NA", " a ", "None"],
    "whole numbers": [7, -1, 10],
    "beyond doubles": [2**53, 2**53 + 1, 2**53 + 2],
    "floats": [0.1, 2.0, 1e16],
    "Booleans": [False, True],
    "intervals": pd.interval_range(0, 30, 3),
    "days": pd.date_range("2024-01-01", periods=3),
    "dates": [datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)],
    "periods": pd.period_range("2024-01", periods=3, freq="M"),
    "decimals": [Decimal("1.50"), Decimal("2")],
}


def model_with(categories):
    return model_of(["x", {"name": "kind", "categories": list(map(category_text, categories))}], {"intercept": 0})


@pytest.mark.parametrize("with_missing", [False, True])
@pytest.mark.parametrize("name", CATEGORIES)
def test_a_model_reads_its_categories_in_every_form(name, with_missing, tmp_path):
    categories = CATEGORIES[name]
    codes = [*range(len(categories)), 0, *[-1] * with_missing]
    frame = pd.DataFrame({"kind": pd.Categorical.from_codes(codes, categories), "x": 1.5, "unused": [[]] * len(codes)})
    model, expected = model_with(categories), [[1.5, np.nan if code < 0 else code] for code in codes]
    forms = [frame, frame.to_dict("records"), dict(frame.items())]
    if name != "beyond doubles":  # which pandas itself rounds on these ways
        forms += [frame.assign(kind=np.asarray(frame["kind"])), frame[["x", "kind"]].astype(object).to_numpy()]
    for form in forms:
        if name == "beyond doubles" and with_missing and isinstance(form, list):
            continue
        np.testing.assert_array_equal(model.encode(form), expected)
        np.testing.assert_array_equal(load_rows(model, form).values, expected)
    if name not in ("texts", "beyond doubles"):
        frame.to_csv(tmp_path / "t.csv", index=False)
        np.testing.assert_array_equal(load_rows(model, tmp_path / "t.csv").values, expected)


@pytest.mark.parametrize(
    "dtype",
    ["int8", "uint64", "float16", "Int64", "Float32", "boolean", "category", "string", "int64[pyarrow]", object],
)
def test_a_model_reads_its_numbers_in_every_dtype(dtype):
    model, frame = model_of(["x"], {"intercept": 0}), pd.DataFrame({"x": [1, 0, 1]}).astype(dtype)
    assert model.encode(frame).tolist() == load_rows(model, frame).values.tolist() == [[1], [0], [1]]
    if str(dtype) not in ("int8", "uint64"):
        frame.iloc[2, 0] = None
        np.testing.assert_array_equal(model.encode(frame), [[1], [0], [np.nan]])


@pytest.mark.parametrize("cells", [pd.date_range("2024", periods=2), pd.to_timedelta([1, 2]), np.array([1j, 2j])])
def test_what_is_no_quantity_is_not_read_as_one(cells):
    for table in (pd.DataFrame({"x": cells}), {"x": np.asarray(cells)}):
        with pytest.raises(vs.InputError, match="not a finite number"):
            model_of(["x"], {"intercept": 0}).predict(table)


def test_columns_named_by_numbers_are_matched_by_name_if_the_model_has_those_names():
    frame = pd.DataFrame({2: [20], 1: [10], 0: [0]})
    assert model_of(["1", "2"], {"intercept": 0}).encode(frame).tolist() == [[10, 20]]
    assert model_of(["a", "b", "c"], {"intercept": 0}).encode(frame).tolist() == [[20, 10, 0]]


def test_another_librarys_frame():
    table = pyarrow.table({"kind": ["b", None], "x": [1, None]})
    np.testing.assert_array_equal(model_with(["a", "b"]).encode(table), [[1, 1], [np.nan, np.nan]])


def test_a_category_stands_for_all_others():
    cells = {"x": [0] * 5, "kind": [7.0, "07", "new", "NA", None]}
    np.testing.assert_array_equal(model_with([OTHER, 7]).encode(cells)[:, 1], [1, 1, 0, 0, np.nan])


def test_a_cell_that_fits_two_categories_is_refused():
    with pytest.raises(vs.InputError, match="does not know the category '007'"):
        model_with(["7", "07"]).predict({"x": 0, "kind": "007"})


@pytest.fixture(scope="module")
def fitted():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"Tool wear": random.normal(size=200), "site": random.choice(["1", "north", None], 200)})
    return vs.ShapeClassifier(max_shapes=4).fit(X, (X["Tool wear"] > 0) & X["site"].notna()), X


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.iloc[:, ::-1],
        lambda X: X.assign(day=pd.Timestamp(0)),
        lambda X: X.rename(columns={"Tool wear": "tool_wear"}),
        lambda X: X.fillna("NA"),
        lambda X: X.replace({"1": "1.0", "north": " north"}),
        lambda X: X.astype({"Tool wear": str}),
    ],
)
def test_the_three_ways_in_agree(change, fitted):
    estimator, X = fitted
    model, changed, expected = estimator.model_, change(X), estimator.predict(X)
    assert (estimator.predict(changed) == expected).all() and (model.predict(changed) == expected).all()
    np.testing.assert_array_equal(load_rows(model, changed).values, model.encode(X))


def test_a_remembered_marker_is_missing_unless_it_is_an_input():
    features = ["x", {"name": "kind", "categories": ["a", "b"]}, {"name": "own", "categories": ["unknown", "c"]}]
    model = model_of(features, {"intercept": 0}, notes={"reading": {"missing": ["unknown", "x=-1", "kind=9"]}})
    frame = pd.DataFrame({"x": ["unknown", 2, -1], "kind": ["unknown", 9.0, "b"], "own": "unknown"})
    with pytest.warns(vs.VerishapeWarning, match="row 2, column 'x': training took -1 as a missing value"):
        np.testing.assert_array_equal(model.encode(frame), [[np.nan, np.nan, 0], [2, np.nan, 0], [-1, 1, 0]])
    with warnings.catch_warnings(action="error"):
        assert model.encode({"x": -1, "kind": "a", "own": "c"}).tolist() == [[-1, 0, 1]]
