"""Whether a training column holds numbers or categories. Where it is not clearly one, the user is asked."""

import re
import unicodedata
import warnings
from dataclasses import dataclass

import numpy as np

from verishape.errors import InputError, VerishapeWarning
from verishape.tables.cells import Reader, Texts
from verishape.tables.grid import JOINT

MANY_VALUES = 12  # more distinct numbers than this are hardly the names of categories
SAMPLE = 1_000
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DAY = (
    rf"\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}|(?:19|20)\d\d-(?:0\d|1[012])"
    rf"|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = re.compile(rf"(?:{_DAY})(?:,?[ T]{_TIME})?|{_TIME}", re.IGNORECASE)
_CODE = re.compile(rf"(?:^|{JOINT})(0\d{{2,}})(?:{JOINT}|$)")  # a leading zero, as in a postcode
_WITH_UNIT = re.compile(r"[-+(]?[$€£¥]?\s?-?\d[\d.,\s]{0,30}(?:[-%$€£¥)]|[°µa-zA-Z/]{1,5})?")


@dataclass(frozen=True)
class Categories:
    names: list[str]  # sorted
    codes: np.ndarray  # -1 for a gap


def typed_column(reader: Reader, column: int, *, categorical: bool) -> np.ndarray | Categories:
    if categorical:
        return _categories(reader, column, reader.texts(column))
    cells = reader.grid.columns[column]
    if not isinstance(cells, str) and cells.dtype.kind in "bmM":  # read as they would be from a text file
        values, strays = np.full(len(cells), np.nan), {0: ""}
    else:
        values, strays = reader.numbers(column)
    if not strays:
        if (isinstance(cells, str) or cells.dtype.kind not in "biuf") and (
            code := _CODE.search(reader.grid.joined(column))
        ):
            name = reader.grid.names[column]
            message = f"{reader.grid.name}: column {name!r} is read as numbers, though {code[1]!r} looks like a code."
            warnings.warn(f"{message} Pass --categorical {name!r} if it is one.", VerishapeWarning, stacklevel=2)
        return values
    numbers = values[~np.isnan(values)]
    if len(numbers) >= len(strays) or len(np.unique(numbers)) > max(MANY_VALUES, len(set(strays.values()))):
        advice = f" If the column holds categories, pass --categorical {reader.grid.names[column]!r}."
        raise not_a_number(reader, column, strays, advice)
    texts = reader.texts(column)
    categories = _categories(reader, column, texts)
    _refuse_disguised(reader, column, texts, categories.names)
    _refuse_misspelt(reader, column, texts, set(categories.names))
    _warn_of_code_taken_for_gap(reader, column, texts, categories.names)
    if len(numbers):
        grid, (row, word) = reader.grid, next(iter(strays.items()))
        warnings.warn(
            f"{grid.name}: column {grid.names[column]!r} mixes numbers with words such as {word[:80]!r} ({grid.unit} "
            f"{grid.number(row)}), and is read as categories. Pass --missing for a word that marks a gap, or "
            "--categorical to confirm.",
            VerishapeWarning,
            stacklevel=2,
        )
    return categories


def not_a_number(reader: Reader, column: int, strays: dict[int, str], advice: str = "") -> InputError:
    row, cell = next(iter(strays.items()))
    others = f" (nor are {len(strays) - 1:,} more cells of this column)" if len(strays) > 1 else ""
    fix = f"Correct it, or pass --missing {cell[:80]!r} if it marks a gap."
    if row == 0 and len(strays) == 1:
        fix += " If this row holds units or more names, delete it."
    return reader.grid.error(row, column, f"{cell[:80]!r} is not a finite number{others}. {fix}{advice}")


def _categories(reader: Reader, column: int, texts: Texts) -> Categories:
    names = sorted(text for text in texts.distinct if not reader.is_gap(column, text))
    code_of = {name: code for code, name in enumerate(names)}
    return Categories(names, np.array([code_of.get(text, -1) for text in texts.distinct])[texts.codes])


def _warn_of_code_taken_for_gap(reader: Reader, column: int, texts: Texts, names: list[str]) -> None:
    """NA is also North America and Namibia."""
    taken = "NA" in texts.distinct and "NA" not in names and not reader.is_marked(column, "NA")
    if taken and names and all(re.fullmatch("[A-Z]{2,4}", name) for name in names) and min(map(len, names)) == 2:
        problem = (
            f"'NA' is taken as a gap, though it looks like the code {names[0]!r}. Pass --not-missing NA if it is one."
        )
        reader.grid.warn(texts.first_row(texts.distinct.index("NA")), column, problem)


def _refuse_disguised(reader: Reader, column: int, texts: Texts, names: list[str]) -> None:
    """Dates, and numbers written with a unit, would otherwise pass as categories."""
    sample, name = names[:: len(names) // SAMPLE + 1], reader.grid.names[column]
    cells = reader.grid.columns[column]
    dates = sample if not isinstance(cells, str) and cells.dtype.kind in "mM" else list(filter(_DATE.fullmatch, sample))
    amounts = list(filter(_WITH_UNIT.fullmatch, sample)) if len(sample) > MANY_VALUES else []
    for found, problem in (
        (dates, "is a date or a time, which a model cannot use. Turn it into a number, such as an age in days"),
        (amounts, "is a number with a unit or a sign that cannot be read. Save the column as plain numbers"),
    ):
        if 2 * len(found) > len(sample):
            code = min(map(texts.distinct.index, found[:20]))
            advice = f", or pass --drop {name!r} or --categorical {name!r}."
            raise reader.grid.error(texts.first_row(code), column, f"{texts.distinct[code]!r} {problem}{advice}")


def _refuse_misspelt(reader: Reader, column: int, texts: Texts, names: set[str]) -> None:
    """Two spellings of one category would split it in two, and a spec about one would say nothing of the other."""
    if 2 * len(names) > len(texts.codes) > SAMPLE // 10:  # identifiers, which may well differ only in case
        return
    usual: dict[str, str] = {}
    for code in np.argsort(-texts.counts(), kind="stable").tolist():
        if (text := texts.distinct[code]) in names:
            key = " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())
            if usual.setdefault(key, text) != text:
                problem = (
                    f"{text!r} looks like another spelling of {usual[key]!r}. Correct it, or pass "
                    f"--categorical {reader.grid.names[column]!r} if they are different categories."
                )
                raise reader.grid.error(texts.first_row(code), column, problem)
