"""A formula counts by the value that the workbook stores for it, and is refused if there is none."""

import io
import zipfile

import openpyxl
import pytest
from table_samples import model_of, read, saved

from verishape.errors import InputError
from verishape.tables import load_rows

CLEAN = "x,twice,state\n1,2,a\n2,4,b\n"


def workbook(rows, replacements=()):
    book, written, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in [["x", "twice", "state"], *rows]:
        book.active.append(row)
    book.save(written)
    with zipfile.ZipFile(written) as source, zipfile.ZipFile(changed, "w") as copy:
        for name in source.namelist():
            text = source.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            for old, new in replacements:
                text = text.replace(old, new)
            copy.writestr(name, text)
    return changed.getvalue()


FORMULAS = [[1, "=A2*2", "a"], [2, "=A3*2", "b"]]
ZEROS = ("<v></v>", "<v>0</v>")


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (workbook(FORMULAS), "row 2, column 'twice'"),
        (workbook(FORMULAS, [ZEROS]), "row 2, column 'twice'"),
        (workbook([[1, 2, "a"], [2, "=A3*2", "b"]]), "row 3, column 'twice'"),
        (workbook([[1, 2, "a"], [2, 4, "b"], [3, 6, '="a"']]), "row 4, column 'state'"),
    ],
    ids=["all", "zeros", "one", "label"],
)
def test_a_formula_that_was_never_calculated_is_refused(content, place, tmp_path):
    model = model_of(read(tmp_path, CLEAN))
    with pytest.raises(InputError, match=f"{place}: .*no value for this formula"):
        read(tmp_path, content)
    with pytest.raises(InputError, match=f"{place}: .*no value for this formula"):
        load_rows(model, saved(tmp_path, content))


def test_it_does_not_matter_in_a_column_that_is_not_read(tmp_path):
    model = model_of(read(tmp_path, workbook(FORMULAS), drop="twice"))
    assert load_rows(model, saved(tmp_path, workbook(FORMULAS))).values.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("replacements", "expected"),
    [
        ([("<v></v>", "<v>2.5</v>")], [2.5, 2.5]),
        ([ZEROS, ('fullCalcOnLoad="1"', "")], [0, 0]),
        ([('r="B2"', 'r="B2" t="str"'), ("A3*2</f><v>", "A3*2</f><v>4")], [-1, 4]),
    ],
)
def test_stored_values_are_read(replacements, expected, tmp_path):
    assert read(tmp_path, workbook(FORMULAS, replacements)).features["twice"].fillna(-1).tolist() == expected


def test_a_number_is_not_read_with_the_decimal_comma_of_a_text(tmp_path):
    table = read(tmp_path, workbook([[1.234, "1,5", "a"], [5.678, "2,5", "b"]]))
    assert table.features.to_numpy().tolist() == [[1.234, 1.5], [5.678, 2.5]]
