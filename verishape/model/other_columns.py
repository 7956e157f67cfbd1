"""The columns of a table that a model does not read, but that a spec may name, for instance to group rows by."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial

import numpy as np

from verishape.errors import InputError, listed
from verishape.model.parts import Feature
from verishape.model.raw_table import folded

EncodedColumn = tuple[Feature, np.ndarray]


class OtherColumns(Mapping[str, EncodedColumn]):
    """A column is read when it is first asked for, so one that nothing names can neither cost time nor be an error.

    Names match as those of features do, whatever their case and spacing. The feature has the name that was asked for.
    """

    def __init__(self, names: Iterable[str], read: Callable[[str], EncodedColumn]) -> None:
        self._names, self._read = list(dict.fromkeys(names)), read
        self._known: dict[str, EncodedColumn] = {}

    @classmethod
    def taken(cls, columns: Mapping[str, EncodedColumn], chosen: np.ndarray) -> "OtherColumns":
        """Some rows of these columns, chosen by a mask or by position."""
        return cls(columns, partial(_rows_of, columns, chosen))

    def __getitem__(self, name: str) -> EncodedColumn:
        if name not in self._known:
            if not (matches := self._matches(name)):
                raise KeyError(name)
            if len(matches) > 1:
                raise InputError(f"{name!r} may mean any of the columns {listed(matches)}. Spell it as one of them.")
            feature, values = self._read(matches[0])
            self._known[name] = Feature(name, feature.categories), values
        return self._known[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and bool(self._matches(name))

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _matches(self, name: str) -> list[str]:
        return [name] if name in self._names else [known for known in self._names if folded(known) == folded(name)]


def _rows_of(columns: Mapping[str, EncodedColumn], chosen: np.ndarray, name: str) -> EncodedColumn:
    feature, values = columns[name]
    return feature, values[chosen]
