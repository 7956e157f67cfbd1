"""A table saved in another way reads as the clean one does."""

import csv
import io
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_samples import HEADER, ROWS, as_text, model_of, read, saved, with_cell

from verishape.errors import InputError
from verishape.tables import ReadOptions, load_inputs, load_rows

NUMERIC = (0, 2, 3)


def numbers_as(write):
    return [[write(cell) if cell and index in NUMERIC else cell for index, cell in enumerate(row)] for row in ROWS]


def grouped(cell, thousands, mark):
    return (cell if "e" in cell else f"{float(cell):,}").translate({ord(","): thousands, ord("."): mark})


def frame():
    return pd.read_csv(io.StringIO(as_text()), converters={HEADER[0]: float})


def workbook(*, notes_first=False, **place):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        if notes_first:
            pd.DataFrame({"Notes": ["state", "as of May"]}).to_excel(book, sheet_name="About", index=False)
        frame().astype({"Torque [Nm]": str}).to_excel(book, sheet_name="Data", index=False, **place)
    return content.getvalue()


RESAVINGS = {
    "crlf": lambda: as_text(lineterminator="\r\n"),
    "cr": lambda: as_text(lineterminator="\r"),
    "no last newline": lambda: as_text().rstrip(),
    "semicolons": lambda: as_text(delimiter=";"),
    "tabs": lambda: as_text(delimiter="\t"),
    "bars": lambda: as_text(delimiter="|"),
    "spaces": lambda: as_text([[cell or "NA" for cell in row] for row in ROWS], delimiter=" "),
    "all quoted": lambda: as_text(quoting=csv.QUOTE_ALL),
    "decimal commas": lambda: as_text(numbers_as(lambda cell: cell.replace(".", ",")), delimiter=";"),
    "quoted decimal commas": lambda: as_text(numbers_as(lambda cell: cell.replace(".", ","))),
    "english thousands": lambda: as_text(numbers_as(lambda cell: grouped(cell, ",", "."))),
    "german thousands": lambda: as_text(numbers_as(lambda cell: grouped(cell, ".", ",")), delimiter=";"),
    "french thousands": lambda: as_text(numbers_as(lambda cell: grouped(cell, "\u202f", ",")), delimiter=";"),
    "minus sign": lambda: as_text(with_cell(1, 0, "\u22120.1")),
    "byte-order mark": lambda: as_text().encode("utf-8-sig"),
    "utf-16": lambda: as_text(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16, big-endian": lambda: ("\ufeff" + as_text()).encode("utf-16-be"),
    "utf-16, no mark": lambda: as_text().encode("utf-16-le"),
    "windows-1252": lambda: as_text().encode("cp1252"),
    "decomposed accents": lambda: unicodedata.normalize("NFD", as_text()),
    "no-break spaces": lambda: as_text().replace("très grand", "très\u00a0grand", 1),
    "title rows": lambda: "Plant 7 export\nCreated,May\n\n" + as_text(),
    "padded title rows": lambda: "Plant 7 export;;;;\n;;;;\n" + as_text(delimiter=";"),
    "separator hint": lambda: "sep=;\n" + as_text(delimiter=";"),
    "empty rows": lambda: "\n" + as_text([*ROWS[:2], [], [""] * 5, *ROWS[2:], [" "], []]),
    "trailing separators": lambda: as_text(lineterminator=",\n"),
    "padding": lambda: as_text([[f" {c} " for c in row] for row in ROWS], header=[f" {c} " for c in HEADER]),
    **{
        f"{gap} for gaps": lambda gap=gap: as_text([[c or gap for c in r] for r in ROWS]) for gap in ("?", "NA", "null")
    },
    "excel": workbook,
    "excel, offset": lambda: workbook(startrow=3, startcol=2),
    "excel, later sheet": lambda: workbook(notes_first=True),
    "parquet": lambda: frame().to_parquet(),
    "parquet, nullable": lambda: frame().astype({"wear": "Int64", "Größe": "category"}).to_parquet(),
}
REARRANGEMENTS = {
    "reversed": lambda: as_text([row[::-1] for row in ROWS], header=HEADER[::-1]),
    "upper case": lambda: as_text(header=[name.upper() for name in HEADER]),
    "underscores": lambda: as_text(header=[name.replace(" ", "_") for name in HEADER]),
    "extra columns": lambda: as_text([["2024-01-01", *row, "x"] for row in ROWS], header=["day", *HEADER, "day"]),
    "pandas index": lambda: frame().to_csv(),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    table = read(folder, as_text())
    return table, model_of(table), load_rows(model_of(table), folder / "table.csv")


def test_the_clean_table(clean):
    table, _, rows = clean
    assert table.features["Torque [Nm]"].tolist() == [42.8, -0.1, 1e-7, 63.125, 7, 0.1 + 0.2]
    assert list(table.features["Größe"].cat.categories) == ['a "5" wide', "klein; schmal, kurz", "très grand"]
    assert table.features.index.tolist() == [2, 3, 4, 5, 6, 7]
    assert rows.labels.tolist() == [1, 1, 0, 0, 1, 0]
    np.testing.assert_array_equal(rows.values[1:3], [[-0.1, 1, 17, np.nan], [1e-7, np.nan, 21003.25, 200]])


@pytest.mark.parametrize("way", RESAVINGS)
def test_training_reads_the_same_table(way, clean, tmp_path):
    table = read(tmp_path, RESAVINGS[way]())
    pd.testing.assert_frame_equal(table.features.set_axis(range(2, 8)), clean[0].features, check_exact=True)
    assert table.labels.tolist() == clean[0].labels.tolist()


@pytest.mark.parametrize("way", RESAVINGS | REARRANGEMENTS)
def test_a_model_reads_the_same_rows(way, clean, tmp_path):
    rows = load_rows(clean[1], saved(tmp_path, (RESAVINGS | REARRANGEMENTS)[way]()))
    np.testing.assert_array_equal(rows.values, clean[2].values)
    assert rows.labels.tolist() == clean[2].labels.tolist()


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X,
        lambda X: X.convert_dtypes(),
        lambda X: X.to_dict("records"),
        lambda X: (X.iloc[:, :4].to_numpy(), X["state"]),
        lambda X: (X.iloc[:, :4].to_dict("list"), X["state"].tolist()),
    ],
)
def test_data_in_memory(form, clean):
    rows = load_rows(clean[1], form(frame()))
    np.testing.assert_array_equal(rows.values, clean[2].values)
    assert rows.labels.tolist() == clean[2].labels.tolist()


@pytest.mark.parametrize(("written", "named"), [("utf-8-sig", "utf-8"), ("utf-16", "utf-16-le")])
def test_a_byte_order_mark_under_a_named_encoding(written, named, tmp_path):
    assert list(read(tmp_path, as_text(quoting=csv.QUOTE_ALL).encode(written), encoding=named).features) == HEADER[:-1]


def test_every_row_is_accounted_for(tmp_path):
    content = "Export\n\n" + as_text(
        [ROWS[0], ["1", "two\nlines", "2", "3", "ok"], [], *with_cell(2, 4, "?")[1:]], delimiter=";"
    )
    with pytest.warns(UserWarning, match="leaves out 1 row with no 'state'"):
        table = read(tmp_path, content.encode("cp1252"))
    assert table.features.index.tolist() == [4, 5, 8, 10, 11, 12]
    for fact in (
        "cp1252",
        "semicolons",
        "7 data rows",
        "title row: line 1",
        "empty rows: line 2, 7",
        "1 in 'wear'",
        "no 'state': line 9",
    ):
        assert fact in "; ".join(table.notes)


def test_a_model_remembers_how_its_table_was_read(tmp_path):
    rows = [[f"m{n}", *row] for n, row in enumerate(with_cell(0, 3, "-1"))]
    table = read(tmp_path, as_text(rows, header=None), target="last", header=False, ids="1", missing="5=-1")
    assert list(table.features) == ["column_2", "column_3", "column_4", "column_5"] and table.target == "column_6"
    for later in (rows, [row[:-1] for row in rows]):
        inputs, ids = load_inputs(model_of(table), saved(tmp_path, as_text(later, header=None)))
        assert np.isnan(inputs.values[:, 3]).tolist() == [True, True, False, False, False, False]
        assert ids == {"column_1": [row[0] for row in rows]}
    with pytest.raises(InputError, match="trained on a file of 6"):
        load_rows(model_of(table), saved(tmp_path, as_text([row[:3] for row in rows], header=None)))


@pytest.mark.parametrize("target", ["5", "last", "STATE"])
def test_the_label_by_number_is_not_looked_for_among_the_cells(target, tmp_path):
    table = read(tmp_path, as_text(with_cell(3, 3, "5")), target=target)
    assert (table.target, len(table)) == ("state", 6)


def test_a_file_with_no_header_is_matched_in_order(clean, tmp_path):
    rows = load_rows(clean[1], saved(tmp_path, as_text(header=None)), options=ReadOptions(header=False))
    np.testing.assert_array_equal(rows.values, clean[2].values)


@pytest.mark.parametrize(
    ("written", "again", "classes"),
    [
        (("0", "1"), ("0.0", "1.0"), (0, 1)),
        (("False", "True"), ("FALSE", "TRUE"), (False, True)),
        (("-1", "1"), ("-1", "+1"), (-1, 1)),
    ],
)
def test_labels_keep_their_type_and_survive_a_spreadsheet(written, again, classes, tmp_path):
    model = model_of(read(tmp_path, "a,state\n1,{}\n2,{}\n".format(*written), missing="-1"))
    assert [(type(label), label) for label in model.classes] == [(type(label), label) for label in classes]
    assert load_rows(model, saved(tmp_path, "a,state\n1,{}\n2,{}\n".format(*again))).labels.tolist() == [0, 1]


def test_categories_survive_a_spreadsheet(tmp_path):
    model = model_of(
        read(tmp_path, "zip,on,land,state\n07,true,NA,a\n10,false,DE,b\n", categorical="zip", not_missing="NA")
    )
    rows = load_rows(model, saved(tmp_path, "zip,on,land\n7,TRUE,NA\n10.0,FALSE,\n"))
    np.testing.assert_array_equal(rows.values, [[0, 1, 1], [1, 0, np.nan]])


@given(
    st.lists(
        st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2), min_size=2, max_size=6
    ),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), (",", ",")]),
)
@settings(derandomize=True, deadline=None, max_examples=150, database=None)
def test_numbers_come_back_exactly_or_the_decimal_mark_is_asked_for(tmp_path_factory, numbers, style):
    separator, mark = style
    rows = [[*(repr(number).replace(".", mark) for number in row), "ab"[n % 2]] for n, row in enumerate(numbers)]
    folder, text = tmp_path_factory.getbasetemp(), as_text(rows, header=["p", "q", "state"], delimiter=separator)
    try:
        table = read(folder, text)
    except InputError as error:
        assert "--decimal" in str(error)
        table = read(folder, text, decimal=mark)
    assert table.features.to_numpy().tolist() == numbers
