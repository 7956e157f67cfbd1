"""A report as plain values, which the HTML and the PDF template each lay out. Text never holds markup."""

from collections.abc import Iterable, Sequence, Sized
from typing import Literal

import msgspec
from msgspec.structs import replace

from verishape.model.wording import printable

Tone = Literal["bad", "warn", "neutral", "good"]
TONES: tuple[Tone, ...] = ("bad", "warn", "neutral", "good")  # most pressing first
MAX_TEXT = 3_000
NARROW_COLUMN, NARROW_COLUMNS = 28, 62  # in characters: one column that need not wrap, and all of them together


class Span(msgspec.Struct, frozen=True):
    text: str
    style: Literal["plain", "strong", "code", "quiet"] | Tone = "plain"  # a tone makes it a badge
    link: str | None = None  # an anchor in the same report


Line = tuple[Span, ...]
Words = str | Span | Sequence[str | Span]


class _Block(msgspec.Struct, frozen=True, tag_field="kind", tag=str.lower):
    @property
    def kind(self) -> str:
        return type(self).__name__.lower()


class Heading(_Block, frozen=True):
    line: Line


class Paragraph(_Block, frozen=True):
    line: Line


class Bullets(_Block, frozen=True):
    lines: tuple[Line, ...]


class Command(_Block, frozen=True):
    text: str


class Column(msgspec.Struct, frozen=True):
    title: str
    numeric: bool
    share: float  # of the spare width; 0 for a column as narrow as its cells


class Table(_Block, frozen=True):
    columns: tuple[Column, ...]
    rows: tuple[tuple[Line, ...], ...]


class Picture(msgspec.Struct, frozen=True):
    png: bytes
    caption: str
    wide: bool = False  # whether it needs the page's whole width


class Gallery(_Block, frozen=True):
    pictures: tuple[Picture, ...]


class Fact(msgspec.Struct, frozen=True):
    label: str
    blocks: "tuple[Block, ...]"


class Facts(_Block, frozen=True):
    facts: tuple[Fact, ...]


class Card(msgspec.Struct, frozen=True):
    anchor: str
    title: Line
    tone: Tone
    blocks: "tuple[Block, ...]"


class Cards(_Block, frozen=True):
    cards: tuple[Card, ...]


class Tile(msgspec.Struct, frozen=True):
    figure: str
    label: str
    tone: Tone


class Banner(_Block, frozen=True):
    title: str
    text: str
    tone: Tone
    tiles: tuple[Tile, ...]


Block = Heading | Paragraph | Bullets | Command | Table | Gallery | Facts | Cards | Banner


class Section(msgspec.Struct, frozen=True):
    anchor: str
    title: str
    blocks: tuple[Block, ...]


class Document(msgspec.Struct, frozen=True):
    title: str
    subtitle: str
    footer: str
    opening: tuple[Block, ...]
    sections: tuple[Section, ...]


def tidy(text: str) -> str:
    """Users' text on one line, without control characters, and of a length that a page can hold."""
    text = printable(" ".join(text.split()))
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}\u2026"


def line(words: Words) -> Line:
    parts = [words] if isinstance(words, str | Span) else words
    spans = [Span(part) if isinstance(part, str) else part for part in parts]
    return tuple(replace(span, text=_tidy_inside(span.text)) for span in spans if span.text)


def _tidy_inside(text: str) -> str:
    return " " * text[0].isspace() + tidy(text) + " " * (text[-1].isspace() and not text.isspace())


def strong(text: str, *, link: str | None = None) -> Span:
    return Span(text, "strong", link)


def code(text: str) -> Span:
    return Span(text, "code")


def quiet(text: str) -> Span:
    return Span(text, "quiet")


def heading(text: str) -> Heading:
    return Heading(line(text))


def paragraph(*words: str | Span) -> Paragraph:
    return Paragraph(line(words))


def bullets(items: Iterable[Words]) -> Bullets:
    return Bullets(tuple(map(line, items)))


def gallery(pictures: Iterable[Picture], *, budget: int) -> Gallery:
    """As many pictures, from the first, as fit in `budget` bytes."""
    kept = []
    for picture in pictures:
        if (budget := budget - len(picture.png)) < 0:
            break
        kept.append(replace(picture, caption=tidy(picture.caption)))
    return Gallery(tuple(kept))


def facts(pairs: Iterable[tuple[str, Iterable[Block | str | Span]]]) -> Facts:
    """Labelled entries, less those that have nothing to say."""
    made = [
        Fact(label, tuple(paragraph(p) if isinstance(p, str | Span) else p for p in parts)) for label, parts in pairs
    ]
    return Facts(tuple(fact for fact in made if fact.blocks))


def table(head: Sequence[str], rows: Iterable[Sequence[Words]]) -> Table:
    """A title that starts with `>` is that of a numeric column. A column with nothing in it is left out."""
    cells = tuple(tuple(map(line, row)) for row in rows)
    filled = [index for index in range(len(head)) if any(row[index] for row in cells)]
    head, cells = [head[index] for index in filled], tuple(tuple(row[index] for index in filled) for row in cells)
    titles = [tidy(title.removeprefix(">")) for title in head]
    lengths = [
        max([*map(len, title.split()), *(sum(len(span.text) for span in row[index]) for row in cells), 1])
        for index, title in enumerate(titles)
    ]
    shares, used = [0.0] * len(head), 0
    for index in sorted(range(len(head)), key=lengths.__getitem__):
        used += lengths[index]
        crowded = used > NARROW_COLUMNS and not head[index].startswith(">")
        if lengths[index] > NARROW_COLUMN or crowded:
            shares[index] = round(min(lengths[index], 150) ** 0.6, 1)
    numeric = [title.startswith(">") for title in head]
    return Table(tuple(map(Column, titles, numeric, shares)), cells)


def shortened(blocks: Iterable[Block], limit: int) -> tuple[Block, ...]:
    """The same blocks with at most `limit` entries in each list, and a note wherever some are left out."""
    return tuple(part for block in blocks for part in _shortened(block, limit))


def _shortened(block: Block, limit: int) -> list[Block]:
    match block:
        case Bullets():
            return [Bullets(block.lines[:limit]), *_left_out(block.lines, limit)]
        case Table():
            return [replace(block, rows=block.rows[:limit]), *_left_out(block.rows, limit)]
        case Facts():
            return [Facts(tuple(replace(fact, blocks=shortened(fact.blocks, limit)) for fact in block.facts))]
        case Cards():
            kept = {card.anchor for card in sorted(block.cards, key=lambda card: TONES.index(card.tone))[:limit]}
            cards = [replace(card, blocks=shortened(card.blocks, limit)) for card in block.cards if card.anchor in kept]
            return [Cards(tuple(cards)), *_left_out(block.cards, limit)]
    return [block]


def _left_out(entries: Sized, limit: int) -> list[Block]:
    count = len(entries) - limit
    return [paragraph(quiet(f"{count:,} more are left out here. The audit's other files have them all."))] * (count > 0)
