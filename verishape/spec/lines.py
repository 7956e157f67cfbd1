"""The line on which each key of a valid TOML text stands, which `tomllib` does not tell."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator

KeyPath = tuple[str | int, ...]

_TOKEN = re.compile(
    r"""\#[^\n]* | \"\"\"(?:\\.|[^\\])*?\"{3,5} | '''.*?'{3,5} | "(?:\\.|[^"\\])*" | '[^']*'"""
    r"""| [][{}=,\n] | [^][{}=,\s"'\#]+""",
    re.VERBOSE | re.DOTALL,
)


def key_lines(text: str) -> dict[KeyPath, int]:
    lines: dict[KeyPath, int] = {}
    arrays: Counter[KeyPath] = Counter()
    tokens = list(_tokens(text))[::-1]

    def key_until(end: str) -> KeyPath:
        source = ""
        while (token := tokens.pop()[0]) != end:
            source += token
        path, table = [], tomllib.loads(f"{source} = 0")
        while isinstance(table, dict):
            ((name, table),) = table.items()
            path.append(name)
        return tuple(path)

    def note(path: KeyPath, line: int) -> None:
        for length in range(1, len(path) + 1):
            lines.setdefault(path[:length], line)

    def value(path: KeyPath) -> None:
        token, line = tokens.pop()
        note(path, line)
        index = 0
        while token in ("[", "{") and tokens[-1][0] not in ("]", "}"):
            if tokens[-1][0] in (",", "\n"):
                index += tokens.pop()[0] == ","
            else:
                value((*path, index) if token == "[" else path + key_until("="))
        if token in ("[", "{"):
            tokens.pop()
        while tokens[-1][0] not in (",", "\n", "]", "}"):  # the time of a date and time
            tokens.pop()

    table: KeyPath = ()
    while tokens:
        token, line = tokens[-1]
        if token in ("\n", "]"):
            tokens.pop()
        elif token == "[":
            tokens.pop()
            is_array = tokens[-1][0] == "[" and tokens.pop()
            *parents, last = key_until("]")
            table = ()
            for name in parents:
                table = (*table, name, arrays[*table, name] - 1) if (*table, name) in arrays else (*table, name)
            table = (*table, last)
            if is_array:
                arrays[table] += 1
                table = (*table, arrays[table] - 1)
            note(table, line)
        else:
            value(table + key_until("="))
    return lines


def _tokens(text: str) -> Iterator[tuple[str, int]]:
    line = 1
    for match in _TOKEN.finditer(text + "\n"):
        if not match[0].startswith("#"):
            yield match[0], line
        line += match[0].count("\n")
