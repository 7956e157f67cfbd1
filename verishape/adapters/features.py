"""The raw features of a native model: which are categories, and what the library is passed for each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from verishape.adapters.columns import Column
from verishape.adapters.hints import Hints
from verishape.adapters.native import Native, warned
from verishape.adapters.rows import cell_key, distinct_cells
from verishape.adapters.steps import Codes, Flag, Lookup, is_nan
from verishape.adapters.thresholds import codes_where
from verishape.errors import InputError, RowsNeeded, listed
from verishape.geometry import ValueSet
from verishape.model import OTHER, Feature, category_text

MAX_CODES = 100_000
MAX_UNREAD_CATEGORIES = 200  # a column that the model does not read, with more values than this, is an identifier
NAME_THEM = "with --categories, or with categories= in import_model"


@dataclass(frozen=True, eq=False)
class RawFeature:
    """A feature of the model to be, with the way from its encoded values to the library's cells and back."""

    name: str
    categories: tuple[str, ...] | None = None
    cells: Sequence[Any] = ()  # what the library is passed for each category
    dtype: str | None = None
    missing_cell: float | None = math.nan
    named_by_user: bool = False  # then the user's rows may hold the names or the codes, but nothing else
    left_out: bool = False  # the library is passed this column, but does not read it

    @property
    def feature(self) -> Feature:
        return Feature(self.name, self.categories)

    def preimages(self, column: Column, sets: Sequence[ValueSet]) -> list[ValueSet]:
        """For each set of a column's values, the encoded values of this feature that lead into it."""
        if self.categories is None:
            return column.preimages(sets)
        results = self.results(column)
        return [codes_where(values.mask(results)) for values in sets]

    def results(self, column: Column) -> np.ndarray:
        """A column's value for each category, and last for the missing value."""
        try:
            return column.apply(self._cells_and_gap)
        except (TypeError, ValueError):
            raise InputError(f"{self.name!r} holds categories, but reaches a step that takes numbers.") from None

    def native_cells(self, encoded: np.ndarray) -> Any:
        """An encoded column as the library's users would pass it."""
        import pandas as pd

        if self.categories is None:
            return encoded
        codes = np.nan_to_num(encoded, nan=-1).astype(int)
        if self.dtype == "category":
            return pd.Categorical.from_codes(codes, list(self.cells))
        are_numbers = all(isinstance(cell, int | float | np.number) for cell in self._cells_and_gap)
        return pd.Series(self._cells_and_gap[codes], dtype=self.dtype or (float if are_numbers else object))

    def encoded(self, column: Any) -> np.ndarray:
        """A column of the user's rows, encoded. A cell that the model cannot take becomes infinity."""
        import pandas as pd

        if self.left_out:
            return np.zeros(len(column))
        if self.categories is None and pd.api.types.is_numeric_dtype(column.dtype):
            return column.to_numpy(float, na_value=math.nan)
        places, cells = pd.factorize(column)
        values = self._numbers(list(cells)) if self.categories is None else self._codes(list(cells))
        return np.array([*values, math.nan], float)[places]

    def _numbers(self, cells: list[Any]) -> list[Any]:
        keys = [cell_key(cell) for cell in cells]
        if words := [key for key in keys if isinstance(key, str)]:
            raise InputError(
                f"the model takes numbers for {self.name!r}, but the rows hold {words[0][:80]!r}. If its numbers are "
                f"the codes of categories, name those in their order, {NAME_THEM}."
            )
        return keys

    def _codes(self, cells: list[Any]) -> list[float]:
        names = self.categories or ()
        by_name = {cell_key(name): code for code, name in enumerate(names)} | {n: i for i, n in enumerate(names)}
        codes = [by_name.get(category_text(cell), by_name.get(cell_key(cell))) for cell in cells]
        if None not in codes or not self.named_by_user:
            return [by_name.get(OTHER, math.inf) if code is None else code for code in codes]
        keys = [cell_key(cell) for cell in cells]
        if strays := [cell for cell, key in zip(cells, keys, strict=True) if key not in range(len(names))]:
            stray = next((cell for cell in strays if cell_key(cell) not in by_name), strays[0])
            raise InputError(
                f"the rows hold {category_text(stray)!r} in {self.name!r}, which is neither one of the {len(names)} "
                "categories given nor the code of one."
            )
        return [float(key) for key in keys if key is not None]

    @cached_property
    def _cells_and_gap(self) -> np.ndarray:
        return np.fromiter([*self.cells, self.missing_cell], object)


def raw_features(native: Native, hints: Hints) -> tuple[list[RawFeature], list[str]]:
    """A feature for each column that the library is passed, and the assumptions that were made for them."""
    header = native.header
    names, given, rows = hints.names(header), hints.categories_by_column(header), hints.cells(header)
    has_categories = any(isinstance(column.first_use, Lookup) for column in native.columns)
    columns_of: list[list[Column]] = [[] for _ in names]
    for column in native.columns:
        columns_of[column.source].append(column)
    features, assumptions = [], list[str]()
    for index, (name, columns) in enumerate(zip(names, columns_of, strict=True)):
        seen, named = None if rows is None else rows.iloc[:, index], given.get(index)
        encodings = [column.first_use for column in columns]
        codes = next((encoding for encoding in encodings if isinstance(encoding, Codes)), None)
        if any(isinstance(encoding, Lookup) for encoding in encodings):
            features.append(_looked_up(name, columns, named, assumptions))
        elif codes and named is None:
            features.append(_coded(name, codes, seen, assumptions, is_typed=not hints.rows_from_file))
        elif named is not None:
            features.append(_named_codes(name, named, codes, seen))
            assumptions.append(
                f"the codes of {name!r} are taken to be 0 to {len(named) - 1}, for {listed(_texts(named))}."
            )
        elif columns or (seen is None and not header.names and not has_categories):
            features.append(RawFeature(name))
        else:
            features.append(_unread(name, seen, by_name=bool(header.names)))
    if closed := [f.name for f in features if f.categories is not None and OTHER not in f.categories]:
        assumptions.append(f"no proof speaks of a category of {listed(closed)} that the model does not name.")
    if left_out := [feature.name for feature in features if feature.left_out]:
        assumptions.append(f"it is passed {listed(left_out)} but reads nothing there, so that is no feature here.")
    return features, assumptions


def _looked_up(name: str, columns: list[Column], named: list[Any] | None, assumptions: list[str]) -> RawFeature:
    """A feature whose categories the native model records."""
    uses = list(dict.fromkeys(column.first_use for column in columns))
    lookups = [use for use in uses if isinstance(use, Lookup)]
    markers = [fill.marker for column in columns for fill in column.fills]
    markers += [use.marker for use in uses if isinstance(use, Flag)]
    known = dict.fromkeys([*(cell for lookup in lookups for cell in lookup.table), *markers])
    if None in known and (any(map(is_nan, markers)) or any(lookup.saw_missing for lookup in lookups)):
        raise InputError(
            f"the model takes None in {name!r} for a category, apart from the missing value NaN. "
            "Train it with NaN for both, as a column of dtype 'category' has."
        )
    if None in known:
        assumptions.append(f"a missing {name!r} is taken to be passed as None, as in training, and not as NaN.")
    cells = [cell for cell in known if cell is not None and not is_nan(cell)]
    if named is not None and list(map(cell_key, named)) != list(map(cell_key, cells)):
        raise InputError(f"the model names the categories of {name!r} itself: {listed(_texts(cells))}.")
    texts, dtype = _texts(cells), next((lookup.dtype for lookup in lookups if lookup.dtype), None)
    is_open = all(isinstance(use, Flag) or (isinstance(use, Lookup) and use.expects_unknown) for use in uses)
    if OTHER in texts:
        clash = f"{OTHER!r} is one of its own categories of {name!r}, so tables' unknown ones are taken for that one"
        assumptions.append(warned(f"{clash}, and no proof speaks of them. Rename it before training to cover them."))
    is_complete = OTHER in texts or set(texts) == {"False", "True"}
    if is_open and not is_complete and dtype in (None, "object"):
        texts, cells = (*texts, OTHER), [*cells, OTHER if dtype else max(cells, default=0) + 1]
    return RawFeature(name, texts, cells, dtype, None if None in known else math.nan)


def _coded(name: str, codes: Codes, seen: Any, assumptions: list[str], *, is_typed: bool) -> RawFeature:
    """A feature whose categories the native model knows only by their codes."""
    if codes.from_category_dtype and seen is not None and seen.dtype == "category":
        named = list(seen.cat.categories)
        assumptions.append(
            f"the codes of {name!r} are taken to be those of the rows given, for {listed(_texts(named))}."
        )
        return _named_codes(name, named, codes, seen)
    keys = [] if seen is None else [cell_key(cell) for cell in distinct_cells(seen)]
    if strays := [key for key in keys if key != codes.marker and (not isinstance(key, float) or key % 1)]:
        raise InputError(
            f"the model knows the categories of {name!r} only by their codes, but the rows hold {strays[0]!r}. "
            f"Name them in the order of their codes, {NAME_THEM}."
        )
    # Categories that are numbers would be taken for codes. Only a frame's types can show that they are those.
    if codes.from_category_dtype and (seen is None or not is_typed):
        raise RowsNeeded(
            f"the model was trained on a frame, and does not record the categories of {name!r}. Pass such a frame as "
            f"data= in import_model, or name them in the order of their codes, {NAME_THEM}."
        )
    occurring = [int(key) for key in keys if isinstance(key, float) and key != codes.marker and key < MAX_CODES]
    count = max([codes.count, *(code + 1 for code in occurring)])
    if count > MAX_CODES:
        raise InputError(f"the codes of a category may reach {MAX_CODES:,}, and those of {name!r} reach {count:,}.")
    cells: list[float] = list(range(count))
    cells += [] if math.isnan(codes.marker) or codes.marker in cells else [codes.marker]
    message = (
        f"the model knows the categories of {name!r} only by their codes, so specs and tables must give those: 0 to "
        f"{count - 1}, and any other is {OTHER!r}. Name them {NAME_THEM}."
    )
    assumptions.append(warned(message))
    return RawFeature(name, (*_texts(cells), OTHER), [*cells, count + (count == codes.marker)])


def _named_codes(name: str, named: list[Any], codes: Codes | None, seen: Any) -> RawFeature:
    if codes and codes.from_category_dtype and seen is not None and seen.dtype == "category":
        own = list(seen.cat.categories)
        if list(map(cell_key, own)) != list(map(cell_key, named)):
            raise InputError(
                f"the model takes its codes for {name!r} from the rows' categories, {listed(_texts(own))}."
            )
    if codes and len(named) < codes.count:
        raise InputError(f"the model knows codes up to {codes.count - 1} for {name!r}, so name at least {codes.count}.")
    return RawFeature(name, _texts(named), range(len(named)), named_by_user=True)


def _unread(name: str, seen: Any, *, by_name: bool) -> RawFeature:
    """A column that the native model ignores. It stays a feature where its type is known, so that specs can name it."""
    cells = [] if seen is None else distinct_cells(seen)
    if seen is not None and seen.dtype != "category" and all(isinstance(cell_key(cell), float) for cell in cells):
        return RawFeature(name)
    texts = [text for text in sorted(set(_texts(cells))) if text != OTHER]
    if len(texts) > MAX_UNREAD_CATEGORIES:
        texts = []
    # Where columns go by position, one of no known type keeps its place, and takes any cell.
    return RawFeature(name, (*texts, OTHER), [*texts, 0.0], left_out=by_name and not texts)


def _texts(cells: Sequence[Any]) -> tuple[str, ...]:
    return tuple(str(category_text(cell)) for cell in cells)
