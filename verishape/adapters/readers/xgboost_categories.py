"""The categorical columns of an XGBoost model: by name where it has kept the names, and otherwise by code."""

from itertools import pairwise
from typing import Any

import numpy as np

from verishape.adapters.hints import Hints
from verishape.adapters.native import Header
from verishape.adapters.steps import Codes, Lookup
from verishape.errors import InputError, RowsNeeded

INDEX_TYPES = {9: "int8", 10: "uint8", 11: "int16", 12: "uint16", 13: "int32", 14: "uint32", 15: "int64", 16: "uint64"}


def named_columns(encodings: list[dict[str, Any]], header: Header, hints: Hints) -> dict[int, Lookup]:
    """The categories that XGBoost has kept of a frame's columns, as it does from version 3.1 on."""
    categories = {}
    for column, encoding in enumerate(encodings):
        if "type" in encoding:
            categories[column] = list(np.array(encoding["values"]).astype(INDEX_TYPES[encoding["type"]]))
        elif all(0 <= byte < 128 for byte in encoding["values"]):
            text = bytes(encoding["values"]).decode()
            categories[column] = [text[start:end] for start, end in pairwise(encoding["offsets"])]
        else:
            categories[column] = _garbled_names(encoding, column, header, hints)
    return {column: Lookup.numbering(values, "category") for column, values in categories.items() if len(values)}


def _garbled_names(encoding: dict[str, Any], column: int, header: Header, hints: Hints) -> list[Any]:
    """XGBoost counts characters where it should count bytes, so it keeps each name's length and the first bytes."""
    rows, named = hints.cells(header), hints.categories_by_column(header).get(column)
    if named is None and rows is not None and rows.dtypes.iloc[column] == "category":
        named = list(rows.iloc[:, column].cat.categories)
    texts, kept = [str(name) for name in named or ()], bytes(byte % 256 for byte in encoding["values"])
    lengths = np.diff(encoding["offsets"]).tolist()
    fitting = [[len(text) for text in texts], [len(text.encode()) for text in texts]]
    if lengths not in fitting or not "".join(texts).encode().startswith(kept):
        raise RowsNeeded(
            f"XGBoost garbles the names of categories that are not ASCII, as in {hints.names(header)[column]!r}. "
            f"Give all {len(lengths)} in their order, with --categories or categories= in import_model."
        )
    return texts


def coded_columns(
    types: list[str], trees: list[dict[str, Any]], marker: float, *, from_frame: bool
) -> dict[int, Codes | Lookup]:
    """A split lists only the codes that go right, so all codes beyond the last listed one are treated alike."""
    counts = {column: 1 for column, kind in enumerate(types) if kind == "c"}
    for tree in trees:
        for node, members in right_categories(tree).items():
            column = tree["split_indices"][node]
            counts[column] = max(counts.get(column, 1), max(members, default=0) + 1)
    return {column: Codes(count, marker, from_category_dtype=from_frame) for column, count in counts.items()}


def refuse_marker_among_codes(marker: float, encodings: dict[int, Codes | Lookup], names: list[str]) -> None:
    for column, encoding in encodings.items():
        if marker in range(encoding.count if isinstance(encoding, Codes) else len(encoding.table)):
            raise InputError(
                f"with missing={marker:g}, XGBoost takes whichever category of {names[column]!r} has that code in "
                "the data at hand for a missing value. Train with a marker that is no category's code."
            )


def right_categories(tree: dict[str, Any]) -> dict[int, list[int]]:
    """For each node that splits on categories, the codes that go right."""
    places = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    return {node: tree["categories"][start : start + size] for node, start, size in places}
