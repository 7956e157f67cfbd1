"""What a user can say about a table, and the part of it that a model remembers."""

from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from verishape.errors import InputError
from verishape.model import Model

NOTE = "reading"


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table. Columns are named as in its header, or by their number from 1."""

    drop: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()  # not features; kept beside predictions
    categorical: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # more markers: "-1" in every feature, or "COLUMN=-1" in one column
    not_missing: tuple[str, ...] = ()  # usual markers, such as "NA", that are real categories here
    unseen_as_missing: bool = False  # a category that the model does not know is a gap, with a warning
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


class Remembered(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the training table's cells meant. Encoding, separator and decimal mark are each file's own."""

    missing: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # in order, if the file had no header

    @classmethod
    def of(cls, model: Model) -> "Remembered":
        try:
            return msgspec.convert(model.notes.get(NOTE, {}), cls)
        except msgspec.ValidationError as error:
            raise InputError(f"the model's note {NOTE!r} is damaged: {error}") from None

    def added_to(self, options: ReadOptions) -> ReadOptions:
        return replace(options, missing=tuple(dict.fromkeys(self.missing + options.missing)))
