"""What a model remembers, in its notes, of how its training table was read."""

from typing import Any

import msgspec

from verishape.errors import InputError

NOTE = "reading"


class Remembered(msgspec.Struct, frozen=True, omit_defaults=True):
    """What the training table's cells meant. Encoding, separator and decimal mark are each file's own."""

    missing: tuple[str, ...] = ()  # markers: "-1" in every feature, or "COLUMN=-1" in one
    ids: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()  # in order, if the file had no header

    @classmethod
    def of(cls, notes: dict[str, Any]) -> "Remembered":
        try:
            return msgspec.convert(notes.get(NOTE, {}), cls)
        except msgspec.ValidationError as error:
            raise InputError(f"the model's note {NOTE!r} is damaged: {error}") from None

    @classmethod
    def if_valid(cls, notes: dict[str, Any]) -> "Remembered | None":
        """As `of`, for `predict` and for proofs, which no note may stop."""
        try:
            return cls.of(notes)
        except InputError:
            return None

    def markers_in(self, name: str) -> list[str]:
        """What marked a missing value in the feature of this name."""
        entries = (entry.rpartition("=") for entry in self.missing)
        return [marker for column, _, marker in entries if column in ("", name)]
