"""scikit-learn's encoders of categories.

What they do with dropped, infrequent, unknown and missing categories is not worked out here. Each encoder is run on
all the categories that it knows, on one that it does not, and on a missing value.
"""

import math
import warnings
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from verishape.adapters.columns import Column
from verishape.adapters.steps import Flag, Lookup, Sparse, is_nan
from verishape.model import OTHER


def one_hot_encoder(encoder: Any, columns: Sequence[Column]) -> list[Column]:
    results, outputs = _results(encoder), []
    blocks = pairwise(accumulate(_one_hot_widths(encoder), initial=0))
    for index, (column, (start, stop)) in enumerate(zip(columns, blocks, strict=True)):
        numbers = np.arange(1, stop - start + 1)  # of the column that is hot, and 0 where none is
        hot = _lookup(encoder, index, [result[:, start:stop] @ numbers for result in results])
        outputs += [column.then(hot, Flag(number)) for number in numbers.tolist()]
    return [column.then(Sparse()) for column in outputs] if encoder.sparse_output else outputs


def numbering_encoder(encoder: Any, columns: Sequence[Column]) -> list[Column]:
    """An ordinal encoder, or a target encoder, which of several classes gives a column for each."""
    results = _results(encoder)
    width = results[0].shape[1] // len(columns)
    return [
        columns[output // width].then(_lookup(encoder, output // width, [result[:, output] for result in results]))
        for output in range(results[0].shape[1])
    ]


def known_cells(categories: np.ndarray) -> tuple[list[Any], str | None]:
    """One of an encoder's `categories_` as cells of a frame, and the dtype that their column needs, if any."""
    import pandas as pd

    if categories.dtype.kind in "mM":
        return list(pd.Index(categories)), str(categories.dtype)
    is_beyond_doubles = categories.dtype.kind in "iu" and np.abs(categories).max() >= 2**53
    return categories.tolist(), "object" if categories.dtype.kind in "OU" or is_beyond_doubles else None


def _one_hot_widths(encoder: Any) -> list[int]:
    count = len(encoder.categories_)
    rare = getattr(encoder, "infrequent_categories_", [None] * count)
    dropped = [None] * count if encoder.drop_idx_ is None else encoder.drop_idx_
    return [
        len(known) - (0 if grouped is None else len(grouped) - 1) - (drop is not None)
        for known, grouped, drop in zip(encoder.categories_, rare, dropped, strict=True)
    ]


def _results(encoder: Any) -> list[Any]:
    """Its output for rows that go through each column's categories; then, if it takes them, for the two odd rows."""
    import pandas as pd

    longest = max(map(len, encoder.categories_))
    tables = [[pd.Series(np.resize(known, longest), dtype=known.dtype) for known in encoder.categories_]]
    if getattr(encoder, "handle_unknown", "ignore") != "error":
        tables.append([pd.Series([OTHER, math.nan], dtype=object)] * len(encoder.categories_))
    names = getattr(encoder, "feature_names_in_", range(len(encoder.categories_)))
    with warnings.catch_warnings(action="ignore"):
        results = [encoder.transform(pd.DataFrame(dict(zip(names, table, strict=True)))) for table in tables]
    return [result if hasattr(result, "toarray") else np.asarray(result, float) for result in results]


def _lookup(encoder: Any, index: int, results: list[np.ndarray]) -> Lookup:
    known, dtype = known_cells(encoder.categories_[index])
    numbers = list(zip(known, results[0].astype(float).tolist(), strict=False))
    if_missing = [number for cell, number in numbers if is_nan(cell)]
    unknown, missing = results[1].astype(float).tolist() if results[1:] else (math.nan, math.nan)
    return Lookup(
        {cell: number for cell, number in numbers if not is_nan(cell)},
        missing=if_missing[0] if if_missing else missing,
        unknown=unknown,
        saw_missing=bool(if_missing),
        expects_unknown=len(results) > 1,
        dtype=dtype,
    )
