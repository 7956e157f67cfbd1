"""Blocks as GitHub- and GitLab-flavoured Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable
from itertools import groupby

from verishape.report import blocks as kinds
from verishape.report.blocks import Block, Line, shortened

MAX_BYTES = 60_000  # a GitHub comment holds 65,536 characters
LIST_LIMITS = (200, 50, 10, 3, 1)
LONGEST_PHRASE, MOST_PHRASES = 600, 200
_MARKS = {"good": "\u2705", "warn": "\u26a0\ufe0f", "bad": "\u274c"}
# An underscore between letters is never emphasis, and feature names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#{}]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|:(?=//)|(?<=www)\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# The hosts link a mention or an issue after escapes are read, so only an invisible word joiner stops them.
_REFERENCE = re.compile(r"[@#](?=\w)|!(?=\d)")


def comment(blocks: Iterable[Block]) -> str:
    """Markdown that fits in a comment on a pull request, with its lists cut as far as that demands."""
    whole = tuple(blocks)
    for limit in LIST_LIMITS:
        text = "\n\n".join(map(_block, shortened(whole, limit))) + "\n"
        if len(text.encode()) <= MAX_BYTES:
            break
    return text


def _block(block: Block) -> str:
    match block:
        case kinds.Banner():
            return f"## {_MARKS[block.tone]} {_escaped(block.title)}\n\n{_escaped(block.text)}".rstrip()
        case kinds.Heading():
            return f"### {_words(block.line)}"
        case kinds.Paragraph():
            return _words(block.line)
        case kinds.Bullets():
            marker = "-" if block.first_number is None else f"{block.first_number}."  # Markdown counts on by itself
            return "\n".join(f"{marker} {'; '.join(map(_words, (item.line, *item.notes)))}" for item in block.items)
        case kinds.Table():
            if not any(head := [_escaped(column.title) for column in block.columns]):  # Markdown's tables need one
                return "\n".join(f"- {': '.join(filter(None, map(_words, row)))}" for row in block.rows)
            rows = [head, ["---"] * len(head), *(list(map(_words, row)) for row in block.rows)]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    raise NotImplementedError(f"a comment has no {block.kind}.")


def _words(line: Line) -> str:
    """Neighbouring phrases are escaped as one text, as markup could straddle them."""
    runs = groupby(line[:MOST_PHRASES], key=lambda phrase: phrase.style in ("strong", "bad", "warn"))
    parts = []
    for bold, phrases in runs:
        text = _escaped("".join(_cut(phrase.text) for phrase in phrases))
        parts.append(re.sub(r"\S(.*\S)?", r"**\g<0>**", text, count=1) if bold else text)
    return "".join(parts).strip() + "\u2026" * (len(line) > MOST_PHRASES)


def _cut(text: str) -> str:
    return text if len(text) <= LONGEST_PHRASE else f"{text[:LONGEST_PHRASE]}\u2026"


def _escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", _REFERENCE.sub("\\g<0>\u2060", text))
    return _LIST_NUMBER.sub(r"\1\\\2", text)
