"""Blocks as plain text, for a terminal, a failed assertion or a CI system's message."""

from collections.abc import Callable, Iterable, Iterator
from typing import assert_never

from verishape.report import blocks as kinds
from verishape.report.blocks import TONES, Block, Line

Paint = Callable[[str, str], str]  # a text and its tone, to the text in colour
BADGE_WIDTH, MARKER_WIDTH = 10, 6
UNLABELLED = ("Verdict", "Gate", "Evidence", "Test")  # details whose sentences speak for themselves


def plain(text: str, tone: str) -> str:
    return text


def text_of(blocks: Iterable[Block], paint: Paint = plain) -> str:
    """With an empty line before each heading and banner, and between a list and a paragraph."""
    lines: list[str] = []
    after_list = False
    for block in blocks:
        opens_part = isinstance(block, kinds.Heading | kinds.Banner)
        lines += [""] if opens_part or (after_list and not _is_aside(block)) else []
        lines += lines_of([block], paint)
        after_list = isinstance(block, kinds.Bullets | kinds.Table) or (after_list and _is_aside(block))
    return "\n".join(lines).lstrip("\n")


def lines_of(blocks: Iterable[Block], paint: Paint = plain) -> Iterator[str]:
    for block in blocks:
        match block:
            case kinds.Heading() | kinds.Paragraph():
                yield " " * MARKER_WIDTH * _is_aside(block) + _words(block.line, paint)
            case kinds.Banner():
                yield f"{paint(block.title, block.tone)}. {block.text}".rstrip()
            case kinds.Command():
                yield block.text
            case kinds.Bullets():
                for index, item in enumerate(block.items):
                    marker = "-" if block.first_number is None else f"{block.first_number + index}."
                    yield f"{marker:>{MARKER_WIDTH - 1}} {_words(item.line, paint)}"
                    yield from (" " * MARKER_WIDTH + _words(note, paint) for note in item.notes)
            case kinds.Table():
                yield from _aligned([[_words(cell, plain) for cell in row] for row in block.rows])
            case kinds.Details():
                for detail in block.details:
                    first, *rest = lines_of(detail.blocks, paint)
                    yield from [first, *rest] if detail.label in UNLABELLED else _labelled(detail.label, first, rest)
            case kinds.Cards():
                for card in block.cards:
                    yield paint(f"{card.badge.text:<{BADGE_WIDTH}}", card.badge.style) + f"{card.name}: {card.text}"
                    yield from (" " * BADGE_WIDTH + line for line in lines_of(card.blocks, paint))
            case kinds.Gallery():
                pass
            case _:
                assert_never(block)


def _words(line: Line, paint: Paint) -> str:
    return "".join(paint(phrase.text, phrase.style) if phrase.style in TONES else phrase.text for phrase in line)


def _is_aside(block: Block) -> bool:
    """Such as the note that a list goes on."""
    return isinstance(block, kinds.Paragraph) and all(phrase.style == "quiet" for phrase in block.line)


def _labelled(label: str, first: str, rest: list[str]) -> list[str]:
    return [f"{label}: {first.lstrip()}", *(f"  {line}" for line in rest)]


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("".join(f"  {cell:<{width}}" for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows)
