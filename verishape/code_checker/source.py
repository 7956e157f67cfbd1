"""From the text of a header and a source file to macros and parsed definitions, without running a preprocessor.

That is sound because so little is allowed: plain ASCII with no backslash or trigraph, no text in quotes, macros that
are a single number, and no `#if` but those that stop the build or forbid inlining. Every name is a local one in small
letters, a standard type, or starts with the export's prefix, which is replaced by `model_` here.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from pycparser import c_ast, c_parser

STANDARD_TYPES = ("bool", "int16_t", "int32_t", "int64_t", "uint32_t", "uint64_t")
_NUMBER = r"\.?\d(?:[eEpP][+-]|[\w.])*"  # as the preprocessor cuts it out
_WORD = re.compile(rf"{_NUMBER}|\w+")
_TOKEN = re.compile(rf"{_WORD.pattern}|\.\.\.|<<=?|>>=?|->|\+\+|--|&&|\|\||[-+*/%&|^<>=!]=|\S")
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
_FORBIDDEN = re.compile(r"[^\n\t -~]|\\|\?\?")
_NOT_CODE = re.compile(r"""["'#$@`]|<:|:>|<%|%>|%:""")
_DEFINE = re.compile(rf"define (\w+) (?:({_NUMBER})|\( ?(-) ?({_NUMBER}) ?\))")
_OWN_NAME = re.compile(r"\b(?:model|MODEL)_\w+")
_HINT = re.compile(r"\bMODEL_NOT_INLINE(?=\s+static\b)")  # which changes no meaning
_LINE_IN_COMMENT = "\f"


class CodeRejected(Exception):
    """The code is not proved to decide as the model does. It may be wrong, or only not understood."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise CodeRejected(problem)


class Definition(NamedTuple):
    name: str
    line: int
    text: str
    node: c_ast.Node  # its lines count from the definition's first


@dataclass
class Source:
    macros: dict[str, str]  # each is a number, perhaps with a minus sign
    stops: list[str]  # the conditions under which the build fails
    declarations: list[str]  # the header's tokens
    definitions: dict[str, Definition]


def tokens(text: str) -> list[str]:
    return _TOKEN.findall(text)


def own_names(text: str) -> set[str]:
    return set(_OWN_NAME.findall(text))


def read_source(header: bytes, source: bytes, name: str) -> Source:
    reader = _Reader(name)
    declarations = reader.header(header)
    code = reader.source(source)
    macros = {macro: value for macro, (value, _) in reader.macros.items()}
    return Source(macros, reader.stops, tokens(declarations), _definitions(code, reader, f"{name}.c"))


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name
        self.macros: dict[str, tuple[str, int]] = {}  # with the line of the source file after which it is known
        self.stops: list[str] = []

    def header(self, content: bytes) -> str:
        """The header's code. Its directives must be just those that every header has, around its macros."""
        file, guard = f"{self._name}.h", f"{self._name.upper()}_H"
        frame, code = list[str](), []
        for number, line in _logical_lines(content, file):
            directive, text = _directive(line), " ".join(line.split())
            if directive is not None and _DEFINE.fullmatch(directive) and len(frame) == 3:
                self._define(directive, 0, f"{file}:{number}")
            elif directive is not None or frame[-1:] == ["#ifdef __cplusplus"]:
                frame += [text if directive is None else f"#{directive}"] if text else []
            elif text:
                require(len(frame) in (3, 6), f"{file}:{number}: code is not understood here")
                code.append(self._renamed(line, f"{file}:{number}"))
        for_cpp = [["#ifdef __cplusplus", brace, "#endif"] for brace in ('extern "C" {', "}")]
        expected = [f"#ifndef {guard}", f"#define {guard}", "#include <stdint.h>", *for_cpp[0], *for_cpp[1], "#endif"]
        require(frame == expected, f"{file}: its directives are not those of an export's header")
        return " ".join(code)

    def source(self, content: bytes) -> str:
        """The source file's code, with an empty line for each directive."""
        file = f"{self._name}.c"
        includes = [f'include "{self._name}.h"', "include <float.h>", "include <stdbool.h>"]
        awaited, code, has_hint = list[str](), [], False  # `awaited` has the directives that must follow an #if
        hint = f"define {self._name.upper()}_NOT_INLINE"
        for number, line in _logical_lines(content, file):
            directive, place = _directive(line), f"{file}:{number}"
            if directive is None:
                require(not ((includes or awaited) and line.strip()), f"{place}: code is not understood here")
                text = self._renamed(line, place).replace(_LINE_IN_COMMENT, "\n")
                code.append(_HINT.sub("", text) if has_hint else text)
                continue
            code.append("\n" * line.count(_LINE_IN_COMMENT))
            if includes:
                require(directive == includes[0], f"{place}: #{includes.pop(0)} must stand here")
            elif awaited:
                require(re.fullmatch(awaited.pop(0), directive), f"{place}: this may not follow an #if")
            elif re.fullmatch(r"if [\w ()!=&|]+", directive):
                self.stops.append("".join(directive.split()[1:]))
                awaited = [r"error [\w .,:-]+", "endif"]
            elif directive == "ifdef __GNUC__" and not has_hint:
                awaited, has_hint = [rf"{hint} __attribute__\(\(noinline\)\)", "else", hint, "endif"], True
            else:
                self._define(directive, number, place)
        require(not (includes or awaited), f"{file}: it ends too early")
        return "\n".join(code)

    def _define(self, directive: str, line: int, place: str) -> None:
        found = _DEFINE.fullmatch(directive)
        if found is None:
            raise CodeRejected(f"{place}: this directive is not understood")
        macro = self._renamed(found[1], place)
        require(macro.startswith("MODEL_"), f"{place}: a macro's name is the prefix and capitals")
        require(
            macro not in self.macros and macro not in ("MODEL_H", "MODEL_NOT_INLINE"),
            f"{place}: {found[1]} is defined twice",
        )
        self.macros[macro] = found[2] or f"-{found[4]}", line

    def _renamed(self, code: str, place: str) -> str:
        if found := _NOT_CODE.search(code):
            raise CodeRejected(f"{place}: {found[0]!r} is not understood")
        try:
            return _WORD.sub(lambda word: _standard_name(word[0], self._name), code)
        except CodeRejected as error:
            raise CodeRejected(f"{place}: {error}") from None


@cache
def _name_patterns(prefix: str) -> re.Pattern[str]:
    return re.compile(rf"{prefix}_([a-z][a-z0-9_]*)|{prefix.upper()}_([A-Z][A-Z0-9_]*)|[a-z][a-z0-9]*|[\d.].*")


def _standard_name(word: str, prefix: str) -> str:
    if word in STANDARD_TYPES:
        return word
    if (found := _name_patterns(prefix).fullmatch(word)) is None:
        raise CodeRejected(f"the name {word[:80]} is not understood")
    return f"model_{found[1]}" if found[1] else f"MODEL_{found[2]}" if found[2] else word


def _logical_lines(content: bytes, file: str) -> Iterator[tuple[int, str]]:
    """Each line with its number. A comment is a space, so one of several lines joins them."""
    text = content.decode("latin-1").replace("\r\n", "\n")
    if found := _FORBIDDEN.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise CodeRejected(f"{file}:{line}: {found[0]!a} is not allowed, even in a comment")

    def blank(comment: re.Match[str]) -> str:
        closed = comment[0].startswith("//") or comment[0][2:].endswith("*/")
        require(closed, f"{file}: a comment is never closed")
        return " " + _LINE_IN_COMMENT * comment[0].count("\n")

    number = 1
    for line_text in _COMMENT.sub(blank, text).split("\n"):
        yield number, line_text
        number += 1 + line_text.count(_LINE_IN_COMMENT)


def _directive(line: str) -> str | None:
    """What follows a line's `#`, with single spaces, or None if it is code."""
    start = line.lstrip()
    return " ".join(start[1:].split()) if start.startswith("#") else None


def _definitions(code: str, reader: _Reader, file: str) -> dict[str, Definition]:
    """Each definition, which may name only what stands before it. So no function can be recursive."""
    parser, types = c_parser.CParser(), [*STANDARD_TYPES, "model_real"]
    definitions: dict[str, Definition] = {}
    for line, text in _top_level(code):
        try:
            _, *nodes = parser.parse(f"typedef int {', '.join(types)}; {text}").ext[len(types) - 1 :]
        except (c_parser.ParseError, RecursionError, ValueError, AssertionError, AttributeError):
            raise CodeRejected(f"{file}:{line}: this definition is not understood") from None
        require(len(nodes) == 1, f"{file}:{line}: one definition must stand here")
        name = getattr(nodes[0].decl if isinstance(nodes[0], c_ast.FuncDef) else nodes[0], "name", None) or ""
        is_new = name.startswith("model_") and name not in definitions and name != "model_real"
        require(is_new, f"{file}:{line}: a definition needs a name of its own, with the prefix")
        for other in own_names(text) - {name, "model_real"}:
            known = other in definitions or (other in reader.macros and reader.macros[other][1] < line)
            require(known, f"{file}:{line}: {other} is not defined before this")
        require(len(re.findall(rf"\b{name}\b", text)) == 1, f"{file}:{line}: {name} names itself")
        definitions[name] = Definition(name, line, text, nodes[0])
        types += [name] if isinstance(nodes[0], c_ast.Typedef) else []
    return definitions


def _top_level(code: str) -> Iterator[tuple[int, str]]:
    """The text of each definition, with its first line. It ends at a semicolon, or at the end of a function's body."""
    start, depth, line, is_function = 0, 0, 1, False
    for mark in re.finditer(r"[{};]", code):
        if mark[0] == "{" and depth == 0:
            is_function = code[start : mark.start()].rstrip().endswith(")")
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        if depth == 0 and (mark[0] == ";" or is_function):
            whole = code[start : mark.end()]
            text = whole.lstrip()
            yield line + whole.count("\n") - text.count("\n"), text
            start, line, is_function = mark.end(), line + whole.count("\n"), False
    require(not code[start:].strip(), "the source file ends within a definition")
