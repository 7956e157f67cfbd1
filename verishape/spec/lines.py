"""The line on which each key of a spec stands. `tomllib` gives a spec its meaning, but does not tell positions."""

from collections.abc import Iterator
from typing import Any

import toml_rs

KeyPath = tuple[str | int, ...]


def key_lines(text: str) -> dict[KeyPath, int]:
    """The line of each key and list item of a valid TOML text. A table such as `[domain]` has its first key's."""
    lines: dict[KeyPath, int] = {}
    for path, line in _positions(toml_rs.load_with_metadata(text).meta["nodes"], ()):
        for length in range(1, len(path) + 1):
            lines.setdefault(path[:length], line)
    return lines


def _positions(node: Any, path: KeyPath) -> Iterator[tuple[KeyPath, int]]:
    span = node.get("key_line", node.get("value_line")) if isinstance(node, dict) else None
    if isinstance(span, int | tuple):  # the parser's record of a value, not a table that has a key of that name
        yield path, span if isinstance(span, int) else span[0]
        node = node["value"]
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _positions(child, (*path, key))
