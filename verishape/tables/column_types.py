"""Whether a column holds numbers or categories, where no model says so. If it is not clearly one, the user is asked."""

import re
import unicodedata
from collections import Counter

import numpy as np

from verishape.model import Feature
from verishape.model.other_columns import EncodedColumn
from verishape.model.raw_table import Texts
from verishape.tables.loaded import FILE_TEXT, LoadedTable

MANY_VALUES = 12  # more distinct numbers than this are hardly the names of categories
SAMPLE = 1_000
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m|z|utc|[-+]\d\d:?\d\d)?"
_DAY = (
    rf"\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d\d){{1,2}}|(?:19|20)\d\d-(?:0\d|1[012])"
    rf"|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}|-?\d+ days?"
)
_DATE = re.compile(rf"(?:{_DAY})(?:,?[ T]\+?{_TIME})?|{_TIME}", re.IGNORECASE)
_WITH_UNIT = re.compile(r"[-+(]?[$€£¥]?\s?-?\d[\d.,\s]{0,30}(?:[-%$€£¥)]|[°µa-zA-Z/]{1,5})?")


def typed_column(table: LoadedTable, column: int, *, categorical: bool, to_learn_from: bool = True) -> EncodedColumn:
    """The feature that a column stands for, and its encoded values. `categorical` is the user's word for it."""
    name, cells = table.names[column], table.cells(column)
    if categorical or cells.dtype == bool:
        return _categorical(table, column, table.texts(column))
    values, strays = table.numbers_in(column)
    if not strays:
        if cells.dtype.kind not in "iuf":
            _warn_of_leading_zero(table, column)
        return Feature(name), values
    numbers = values[~np.isnan(values)]
    if len(numbers) >= len(strays) or len(np.unique(numbers)) > max(MANY_VALUES, len(set(strays.values()))):
        raise table.not_a_number(column, strays, f" If the column holds categories, pass --categorical {name!r}.")
    texts = table.texts(column)
    feature, codes = _categorical(table, column, texts)
    categories = feature.categories or ()
    if to_learn_from:
        _refuse_disguised(table, column, texts, categories)
    refuse_misspelt(
        table, column, texts, f"Correct it, or pass --categorical {name!r} if they are different categories."
    )
    _warn_of_code_taken_as_missing(table, column, texts, categories)
    if len(numbers):
        row, word = next(iter(strays.items()))
        problem = f"{word[:80]!r} stands among numbers, so the column is read as categories."
        table.warn(row, column, f"{problem} Pass --missing if it marks a missing value, or --categorical to confirm.")
    return feature, codes


def _categorical(table: LoadedTable, column: int, texts: Texts) -> EncodedColumn:
    categories = tuple(sorted(str(text) for text in texts.distinct if not table.is_missing(column, text)))
    code_of: dict[str | None, float] = {text: code for code, text in enumerate(categories)}
    codes = np.array([code_of.get(text, np.nan) for text in texts.distinct], float)
    return Feature(table.names[column], categories), codes[texts.codes]


def _warn_of_leading_zero(table: LoadedTable, column: int) -> None:
    """A postcode such as 01067 is no quantity."""
    cells = table.cells(column).astype(FILE_TEXT, copy=False)
    codes = np.strings.startswith(cells, "0") & np.strings.isdigit(cells) & (np.strings.str_len(cells) > 2)
    if codes.any():
        row, name = int(codes.argmax()), table.names[column]
        problem = (
            f"{cells[row]!r} looks like a code, but is read as a number. Pass --categorical {name!r} if it is one."
        )
        table.warn(row, column, problem)


def _warn_of_code_taken_as_missing(table: LoadedTable, column: int, texts: Texts, categories: tuple[str, ...]) -> None:
    """NA is also North America and Namibia."""
    taken = "NA" in texts.distinct and "NA" not in categories and not table.is_marked(column, "NA")
    all_codes = all(re.fullmatch("[A-Z]{1,4}", text) for text in categories)
    if taken and all_codes and (2 in map(len, categories) or len(categories) == 1):
        problem = f"'NA' is taken as missing, though it looks like the code {categories[0]!r}."
        table.warn(texts.first_row("NA"), column, f"{problem} Pass --not-missing NA if it is one.")


def _refuse_disguised(table: LoadedTable, column: int, texts: Texts, categories: tuple[str, ...]) -> None:
    """Dates, and numbers written with a unit, would otherwise pass as categories."""
    sample, name = categories[:: len(categories) // SAMPLE + 1], table.names[column]
    dates = list(filter(_DATE.fullmatch, sample))
    amounts = list(filter(_WITH_UNIT.fullmatch, sample)) if len(sample) > MANY_VALUES else []
    for found, problem in (
        (dates, "is a date or a time, which a model cannot use. Turn it into a number, such as an age in days"),
        (amounts, "is a number with a unit or a sign that cannot be read. Save the column as plain numbers"),
    ):
        if 2 * len(found) > len(sample):
            first = min(found[:20], key=texts.distinct.index)
            advice = f"or pass --drop {name!r} or --categorical {name!r}."
            raise table.error(texts.first_row(first), column, f"{first!r} {problem}, {advice}")


def refuse_misspelt(table: LoadedTable, column: int, texts: Texts, advice: str) -> None:
    """Two spellings of one category would split it in two, and a spec about one would say nothing of the other."""
    if 2 * len(texts.distinct) > len(texts.codes) > SAMPLE // 10:  # identifiers, which may well differ only in case
        return
    usual: dict[str, str] = {}
    for text, _ in Counter(texts.counts()).most_common():
        if text is not None and not table.is_missing(column, text):
            key = " ".join(unicodedata.normalize("NFKC", text).casefold().rstrip(".").split())
            if usual.setdefault(key, text) != text:
                problem = f"{text!r} looks like another spelling of {usual[key]!r}. {advice}"
                raise table.error(texts.first_row(text), column, problem)
