"""Pieces of C: comments, names, constants and blocks."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

Lines = list[str]
WIDTH = 108  # leaves room for some indentation
MAX_SLUG = 28
MAX_COMMENT = 2_000
_SPELLINGS = str.maketrans({"\u00b0": "deg ", "\u03bc": "u", "\u00df": "ss", "\u2264": "<=", "\u2265": ">="})
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)


def in_ascii(text: str) -> str:
    """The text without accents, and with whatever else a compiler might misread spelt as its code point."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.sub(r"[^ -\[\]-~]", lambda found: f"<U+{ord(found[0]):04X}>", plain.translate(_SPELLINGS))


def comment(text: str) -> Lines:
    """A comment that no text can end, nest, splice or put a trigraph in."""
    cut = text if len(text) <= MAX_COMMENT else f"{text[:MAX_COMMENT]}..."
    safe = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=[*/])|(?<=\?)(?=\?)", " ", in_ascii(" ".join(cut.split())))
    first, *rest = textwrap.wrap(safe, WIDTH, break_on_hyphens=False) or [""]
    lines = [f"/* {first}", *(f" * {line}" for line in rest)]
    return [*lines[:-1], f"{lines[-1]} */"]


def without_comments(code: str) -> str:
    return _COMMENT.sub(" ", code)


def with_prefix(code: str, name: str) -> str:
    """The code with `name` in the place of the prefix `model`, outside comments."""
    prefixes = {"model_": f"{name}_", "MODEL_": f"{name.upper()}_"}
    pattern = re.compile(rf"{_COMMENT.pattern}|\b(?:model|MODEL)_", re.DOTALL)
    return pattern.sub(lambda found: prefixes.get(found[0], found[0]), code)


def slugs(labels: Iterable[object]) -> list[str]:
    """For each label a different name in capitals: its own letters and digits, and its place if they are not enough."""
    found: dict[str, None] = {}
    for place, label in enumerate(labels):
        words = re.findall(
            r"[A-Za-z0-9]+", unicodedata.normalize("NFKD", str(label)).encode("ascii", "ignore").decode()
        )
        slug = "_".join(words).upper()[:MAX_SLUG].rstrip("_") or str(place)
        while slug in found:
            slug += f"_{place}"
        found[slug] = None
    return list(found)


def double_constant(value: float) -> str:
    return repr(float(value) + 0.0)


def real_constant(value: float, dtype: type[np.floating]) -> str:
    """The shortest constant for a value that the type holds."""
    return f"{float(str(np.float32(value))) + 0.0!r}f" if dtype is np.float32 else double_constant(value)


def indented(lines: Iterable[str]) -> Lines:
    return [f"    {line}" if line else line for line in lines]


def block(head: str, body: Iterable[str]) -> Lines:
    """A statement with braces. A long head is wrapped between the operands of `&&` and `||`."""
    parts = re.split(r"(?<=[&|]{2}) ", head) if len(head) > WIDTH else [head]
    lines = [parts[0]]
    for part in parts[1:]:
        lines[-1:] = [f"{lines[-1]} {part}"] if len(lines[-1]) + len(part) < WIDTH else [lines[-1], f"    {part}"]
    return [*lines[:-1], f"{lines[-1]} {{", *indented(body), "}"]


def loop(count: int | str, body: Iterable[str]) -> Lines:
    return block(f"for (int32_t i = 0; i < {count}; i++)", body)


def function(purpose: str, head: str, body: Lines) -> Lines:
    """A function's definition. Its body need not use every parameter."""
    used = set(re.findall(r"\w+", without_comments("\n".join(body))))
    parameters = re.findall(r"(\w+)(?:\[\w*\])?[,)]", head)
    ignoring = [f"(void){name};" for name in parameters if name not in used]
    return [*(comment(purpose) if purpose else []), head, "{", *indented([*ignoring, *body]), "}", ""]


def table(purpose: str, element: str, name: str, rows: Sequence[Sequence[str]]) -> Lines:
    """A constant array of two dimensions."""
    entries = [line for row in rows for line in textwrap.wrap(f"{{{', '.join(row)}}},", WIDTH)]
    head = f"static const {element} {name}[{len(rows)}][{len(rows[0])}] = {{"
    return [*comment(purpose), head, *indented(entries), "};", ""]
