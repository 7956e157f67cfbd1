"""A table that cannot be read as it was meant gets a message that names the cause."""

import gzip
import io
import random
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from prover_cases import model_of as plain_model
from table_samples import HEADER, ROWS, as_text, model_of, read, saved, with_cell

import verishape as vs
from verishape.errors import InputError, VerishapeWarning
from verishape.tables import load_rows, read_table


def column_of(cells):
    return as_text([[cell, n % 3, "ab"[n % 2]] for n, cell in enumerate(cells)], header=["odd", "other", "state"])


def warnings_of(folder, frame, **options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        table = read(folder, frame.to_csv(index=False), **options)
    return table, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (as_text(with_cell(3, 0, "high")), r"line 5, column 'Torque \[Nm\]': 'high' is not a finite number"),
        (as_text(with_cell(3, 0, "inf")), "line 5, .*'inf' is not a finite number"),
        (as_text(with_cell(3, 0, "1_0")), "line 5, .*'1_0' is not a finite number"),
        (as_text(with_cell(3, 0, "6,5")), "line 5, .*'6,5' is not a finite number"),
        (as_text(with_cell(4, 4, "maybe")), "line 6, column 'state': .*'maybe'"),
        (as_text(with_cell(3, 1, "Très Grand")), "line 5, column 'Größe': .*'Très Grand'.*'très grand'"),
        (as_text([["Nm", "", "EUR", "min", "ok"], *ROWS]), "line 2, .*If this row holds units"),
        (as_text([*ROWS, ROWS[0][:3]]), "line 8: this row has 3 cells, but line 1 has 5"),
        (as_text([*ROWS, [*ROWS[0], "x"]]), "line 8: this row has 6 cells"),
        (as_text() + '1,"open,2,3,ok\n', "line 8: .*quotation mark"),
        (as_text(header=None), "--no-header"),
        (as_text([[*row, "1"] for row in ROWS], header=[*HEADER, "wear"]), "columns 4 and 6 are both named 'wear'"),
        (",".join(HEADER), "no data rows"),
        (b"", "the file is empty"),
        (gzip.compress(as_text().encode()), "compressed"),
        (b"\xd0\xcf\x11\xe0 and so on", "Save it as .xlsx"),
        (b"PK\x03\x04 and so on", "cannot be read as an Excel workbook"),
        (b"PAR1\x15 and so on", "cannot be read as Parquet"),
        (random.Random(0).randbytes(3000), "not a CSV, Excel or Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_in_training_and_in_use(content, message, tmp_path):
    model = model_of(read(tmp_path, as_text()))
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
    with pytest.raises(InputError, match=message):
        load_rows(model, saved(tmp_path, content))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-01-31", "2024-02-01"], "is a date"),
        (["31.01.2024", "01.02.2024"], "is a date"),
        (["1/31/24 9:30 PM", "2/1/24 8:00 AM"], "is a date"),
        (["31-Jan-24", "1-Feb-24"], "is a date"),
        ([f"{n} kg" for n in range(20)], "number with a unit"),
        ([f"{n}.5%" for n in range(20)], "number with a unit"),
        ([f"${n}.50" for n in range(20)], "number with a unit"),
        (["1,234", "5,678"], "--decimal"),
    ],
)
def test_cells_that_would_be_misread(cells, message, tmp_path):
    with pytest.raises(InputError, match=f"line 2, column 'odd': .*{message}"):
        read(tmp_path, column_of(cells))
    assert list(read(tmp_path, column_of(cells), drop="odd").features) == ["other"]
    assert set(read(tmp_path, column_of(cells), categorical="odd").features["odd"]) == set(cells)


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pd.DataFrame.to_excel])
def test_typed_dates_are_refused_by_name(save, tmp_path):
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=4), "state": list("abab")})
    save(frame, content := io.BytesIO(), index=False)
    with pytest.raises(InputError, match=r"column 'day': .*is a date"):
        read(tmp_path, content.getvalue())


@pytest.mark.parametrize("target", ["last", "5"])
def test_a_first_row_of_data_is_not_taken_for_names(target, tmp_path):
    with pytest.raises(InputError, match=r"looks like data\. Pass --no-header"):
        read(tmp_path, as_text(header=None), target=target)


@pytest.mark.parametrize(("names", "options"), [("0,1,2", {}), ("2019,2020,state", {"header": True})])
def test_names_that_are_numbers(names, options, tmp_path):
    assert len(read(tmp_path, f"{names}\n5,6,a\n7,8,b\n", target="last", **options)) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "stat"}, "Did you mean 'state'"),
        ({"drop": "waer"}, "Did you mean 'wear'"),
        ({"drop": "state"}, "cannot be dropped"),
        ({"drop": "1,2,3,4"}, "no column is left"),
        ({"missing": "waer=-1"}, "Did you mean 'wear'"),
        ({"separator": ";;"}, "one character"),
        ({"encoding": "ascii"}, "cannot be read as ascii"),
        ({"encoding": "klingon"}, "cannot be read as klingon"),
        ({"encoding": "rot13"}, "cannot be read as rot13"),
    ],
)
def test_options_that_do_not_fit(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read(tmp_path, as_text(), **options)


def test_a_file_that_is_not_there(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="cannot read the table"):
            read_table(path, target="state")


@pytest.mark.parametrize(
    ("limit", "message"),
    [("formats.MAX_FILE_SIZE", "MiB"), ("loaded.MAX_CELLS", "cells"), ("loaded.MAX_COLUMNS", "columns")],
)
def test_limits(limit, message, tmp_path, monkeypatch):
    monkeypatch.setattr(f"verishape.tables.{limit}", 4)
    with pytest.raises(InputError, match=f"at most .*{message}"):
        read(tmp_path, as_text())


def test_identifiers_and_leaks_are_named_and_honest_columns_are_not(tmp_path):
    chance = np.random.default_rng(0)
    signal = chance.normal(size=600)
    label = signal + chance.normal(size=600) > 1.5
    honest = {"signal": signal, "age": chance.integers(18, 90, 600), "income": chance.integers(1e4, 1e7, 600)}
    suspect = {
        "row": np.arange(600),
        "customer_id": chance.integers(1e6, 1e7, 600),
        "repair cost": label * (50 + chance.random(600)),
        "fault flag": (label & (chance.random(600) < 0.4)).astype(int),
    }
    frame = pd.DataFrame(honest | suspect | {"serial": [f"M{n}" for n in range(600)], "unused": None, "state": label})
    table, said = warnings_of(tmp_path, frame)
    assert set(table.unsuitable) == set(suspect) and list(table.features) == [*honest, *suspect]
    assert [name for name in frame if repr(name) in said] == [*suspect, "serial", "unused"]
    assert not warnings_of(
        tmp_path, frame, drop=["customer_id,repair cost,fault flag", "unused"], ids=["row", "serial"]
    )[1]


def test_numbers_among_words_are_not_retyped_silently(tmp_path):
    frame = pd.DataFrame({"doors": ["unknown", "2", "unknown", "4", "unknown"] * 4, "state": list("ab") * 10})
    assert "line 2, column 'doors': 'unknown' stands among numbers" in warnings_of(tmp_path, frame)[1]
    table, said = warnings_of(tmp_path, frame, missing="unknown")
    assert table.features["doors"].sum() == 24 and not said


@pytest.mark.filterwarnings("ignore::verishape.errors.VerishapeWarning")
def test_damage_never_gives_a_traceback(tmp_path):
    chance, model, outcomes = random.Random(0), model_of(read(tmp_path, as_text())), set()
    for _ in range(400):
        content = bytearray(as_text().encode())
        for _ in range(chance.randint(1, 6)):
            start = chance.randrange(len(content) + 1)
            content[start : start + chance.choice([0, 1, 5, 200])] = chance.choice(
                [b"", b",", b";", b'"', b"\n", b"\0", b"\xff", b" "]
            )
        for load in (lambda path: read_table(path, target="state"), lambda path: load_rows(model, path)):
            try:
                outcomes.add(len(load(saved(tmp_path, bytes(content)))) > 0)
            except InputError:
                outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_codes_with_a_leading_zero_are_not_silently_numbers(tmp_path):
    frame = pd.DataFrame({"postcode": ["20095", "01067"] * 3, "size": [0, 0.5, 10] * 2, "state": list("aabbab")})
    _, said = warnings_of(tmp_path, frame)
    assert "'01067' looks like a code" in said
    assert "size" not in said
    assert warnings_of(tmp_path, frame, categorical=["postcode"])[1] == ""


def test_named_columns_that_are_matched_by_position_are_spelt_out():
    with pytest.warns(VerishapeWarning, match="x0 = height.*x1 = age"):
        load_rows(plain_model(["x0", "x1"], {"intercept": 0}), pd.DataFrame({"height": [1], "age": [2]}))


@pytest.mark.parametrize(("others", "warned"), [(["EU", "AS"], True), (["EU", "APAC"], True), (["red", "blue"], False)])
def test_na_among_codes_is_pointed_out(tmp_path, others, warned):
    frame = pd.DataFrame({"region": [*others, "NA"] * 8, "size": range(24), "state": ["a", "b"] * 12})
    assert ("--not-missing NA" in warnings_of(tmp_path, frame)[1]) == warned
    assert "--not-missing" not in warnings_of(tmp_path, frame, not_missing="NA")[1]


@pytest.mark.parametrize("mark", ["NA", "N/A", "null", "?"])
def test_a_label_taken_as_missing_is_named_with_its_flag(mark, tmp_path):
    content = as_text([[n % 3, ["A", mark][n % 2]] for n in range(6)], header=["x", "state"])
    with pytest.raises(InputError, match=re.escape(f"{mark!r}, in 3 rows, is taken as missing: pass --not-missing")):
        read(tmp_path, content)
    model = model_of(read(tmp_path, content, not_missing=mark))
    assert [model.classes[index] for index in load_rows(model, saved(tmp_path, content)).labels] == ["A", mark] * 3
    with pytest.warns(VerishapeWarning, match="leaves out 3 rows.*--not-missing"):
        read(tmp_path, content + "1,B\n")


@pytest.mark.parametrize(
    ("name", "cells", "warned"),
    [
        ("serial", np.arange(600), True),
        ("part", [f"p{n}" for n in range(600)], True),
        ("part", [f"p{n % 300}" for n in range(600)], True),
        ("shop_id", [f"s{n % 100}" for n in range(600)], True),
        ("town", [f"t{n % 100}" for n in range(600)], False),
        ("age", np.arange(600) % 70, False),
    ],
)
def test_identifiers_are_pointed_out_in_python_and_in_files(name, cells, warned, tmp_path):
    frame = pd.DataFrame({name: cells, "size": np.arange(600) % 7 / 2, "state": np.arange(600) % 7 > 3})
    with warnings.catch_warnings(record=True, action="always") as caught:
        vs.ShapeClassifier(max_shapes=1, budget=1.0).fit(frame[[name, "size"]], frame["state"])
    assert any(f"{name!r} looks like an identifier" in str(warning.message) for warning in caught) == warned
    assert ("identifier" in warnings_of(tmp_path, frame)[1]) == warned
