"""What a user can say about a table."""

from dataclasses import dataclass
from typing import Literal

from verishape.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table. Columns are named as in its header, or by their number from 1."""

    drop: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()  # not features; kept beside predictions
    categorical: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # more markers: "-1" in every feature, or "COLUMN=-1" in one column
    not_missing: tuple[str, ...] = ()  # usual markers, such as "NA", that are real categories here
    unseen_as_missing: bool = False  # a category that the model does not know is missing, with a warning
    header: bool | None = None  # None: yes, unless the model was trained without one
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for field in ("drop", "ids", "categorical", "missing", "not_missing"):
            given = getattr(self, field)
            entries = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, field, tuple(map(str, entries)))
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"the separator must be one character, such as ';', not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark is '.' or ',', not {self.decimal!r}.")
