"""The data rows that a failure affects: in a sentence, and as a list."""

from verishape.files import csv_text, inert_in_spreadsheets
from verishape.model.wording import counted, listed, printable
from verishape.result import PropertyResult, Result
from verishape.result.verdicts import Reach

ROWS_SHOWN = 5
_REACHES: dict[Reach | None, str] = {
    "plausible": " It does fail for plausible inputs, within the envelope of the data.",
    "outside": " It fails only outside the envelope of the data (proved).",
}


def affected_words(entry: PropertyResult) -> str:
    assert entry.affected
    rows, total, undecided = entry.affected.rows, entry.affected.of, entry.affected.undecided
    among, numbers = f"{counted(total, 'data row')} that it speaks of", list(map(str, entry.affected_rows))
    if rows:
        words = f"{'At least ' * bool(undecided)}{rows:,} of the {among}: no. {listed(numbers, ROWS_SHOWN)}."
    elif total:
        words = f"None of the {among}{', as far as is known' * bool(undecided)}."
    else:
        words = "No data row, as none lies in its region."
    return words + (f" Undecided: {undecided:,}." if undecided else "") + _REACHES.get(entry.reach, "")


def affected_csv(result: Result) -> str:
    """A line for each property and row that its failure affects."""
    lines = [[inert_in_spreadsheets(printable(entry.id)), str(row)] for entry in result for row in entry.affected_rows]
    return csv_text([["property", "row"], *lines])
