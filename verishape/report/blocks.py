"""What a result says, as plain values: headings, paragraphs, lists, tables and cards.

The modules in `sections` turn a result into blocks, and `text`, `markdown`, `html` and `pdf` each lay blocks out. So a
thing is worded once for every format. No text holds markup: each format escapes it.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from verishape.model.wording import printable

Tone = Literal["bad", "warn", "neutral", "good"]
TONES: tuple[Tone, ...] = ("bad", "warn", "neutral", "good")  # most pressing first
MAX_TEXT = 3_000
NARROW_COLUMN, NARROW_COLUMNS = 28, 62  # in characters: one column that need not wrap, and all of them together


class Phrase(msgspec.Struct, frozen=True):
    text: str
    style: Literal["plain", "strong", "code", "quiet"] | Tone = "plain"  # a tone makes it a badge
    link: str | None = None  # an anchor in the same report


Line = tuple[Phrase, ...]
Words = str | Phrase | Sequence[str | Phrase]


class _Block(msgspec.Struct, frozen=True, tag_field="kind", tag=str.lower):
    @property
    def kind(self) -> str:
        return type(self).__name__.lower()


class Heading(_Block, frozen=True):
    line: Line


class Paragraph(_Block, frozen=True):
    line: Line


class Item(msgspec.Struct, frozen=True):
    line: Line
    notes: tuple[Line, ...] = ()  # each on a line of its own below


class Bullets(_Block, frozen=True):
    items: tuple[Item, ...]
    first_number: int | None = None  # of a numbered list


class Command(_Block, frozen=True):
    text: str


class TableColumn(msgspec.Struct, frozen=True):
    title: str
    numeric: bool
    share: float  # of the spare width; 0 for a column as narrow as its cells


class Table(_Block, frozen=True):
    columns: tuple[TableColumn, ...]
    rows: tuple[tuple[Line, ...], ...]


class Picture(msgspec.Struct, frozen=True):
    png: bytes
    caption: str
    wide: bool = False  # whether it needs the page's whole width


class Gallery(_Block, frozen=True):
    pictures: tuple[Picture, ...]


class Detail(msgspec.Struct, frozen=True):
    label: str
    blocks: "tuple[Block, ...]"


class Details(_Block, frozen=True):
    details: tuple[Detail, ...]


class Card(msgspec.Struct, frozen=True):
    anchor: str
    name: str
    badge: Phrase
    text: str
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


Block = Heading | Paragraph | Bullets | Command | Table | Gallery | Details | Cards | Banner
Parts = Iterable[Block | str | Phrase]  # where a text stands for a paragraph


class Section(msgspec.Struct, frozen=True):
    anchor: str
    title: str
    blocks: tuple[Block, ...]


class Report(msgspec.Struct, frozen=True):
    title: str
    subtitle: str
    footer: str
    opening: tuple[Block, ...]
    sections: tuple[Section, ...]


def tidy(text: str) -> str:
    """Users' text on one line, without control characters, and of a length that a page can hold."""
    text = printable(re.sub(r" *[\t\n\r][ \t\n\r]*", " ", text[: 2 * MAX_TEXT]))
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]}\u2026"


def line(words: Words) -> Line:
    parts = [words] if isinstance(words, str | Phrase) else words
    phrases = [Phrase(part) if isinstance(part, str) else part for part in parts]
    return tuple(replace(phrase, text=tidy(phrase.text)) for phrase in phrases if phrase.text)


def sentence(text: str) -> str:
    """One of verishape's own phrases, with a capital and a full stop."""
    text = text.strip()
    first = text.split(" ", 1)[0]  # a word with digits or underscores is one of the user's names
    return (text[:1].upper() + text[1:] if first.isalpha() else text) + "." * (not text.endswith((".", "!", "?")))


def strong(text: str, *, link: str | None = None) -> Phrase:
    return Phrase(text, "strong", link)


def code(text: str) -> Phrase:
    return Phrase(text, "code")


def quiet(text: str) -> Phrase:
    return Phrase(text, "quiet")


def heading(text: str) -> Heading:
    return Heading(line(text))


def paragraph(*words: str | Phrase) -> Paragraph:
    return Paragraph(line(words))


def item(words: Words, *notes: Words) -> Item:
    return Item(line(words), tuple(map(line, notes)))


def bullets(entries: Iterable[Words | Item], *, first_number: int | None = None) -> Bullets:
    return Bullets(tuple(entry if isinstance(entry, Item) else item(entry) for entry in entries), first_number)


def gallery(pictures: Iterable[Picture], *, budget: int) -> Gallery:
    """As many pictures, from the first, as fit in `budget` bytes."""
    kept = []
    for picture in pictures:
        if (budget := budget - len(picture.png)) < 0:
            break
        kept.append(replace(picture, caption=tidy(picture.caption)))
    return Gallery(tuple(kept))


def details(pairs: Iterable[tuple[str, Parts]]) -> Details:
    """Labelled entries, less those that have nothing to say."""
    made = [
        Detail(label, tuple(paragraph(p) if isinstance(p, str | Phrase) else p for p in parts))
        for label, parts in pairs
    ]
    return Details(tuple(detail for detail in made if detail.blocks))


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
    return Table(tuple(map(TableColumn, titles, numeric, shares)), cells)


def shortened(blocks: Iterable[Block], limit: int) -> tuple[Block, ...]:
    """The same blocks with at most `limit` entries in each list, and a note wherever some are left out."""
    return tuple(part for block in blocks for part in _shortened(block, limit))


def _shortened(block: Block, limit: int) -> list[Block]:
    match block:
        case Bullets():
            return [replace(block, items=block.items[:limit]), *left_out(len(block.items) - limit)]
        case Table():
            return [replace(block, rows=block.rows[:limit]), *left_out(len(block.rows) - limit)]
        case Details():
            return [Details(tuple(replace(detail, blocks=shortened(detail.blocks, limit)) for detail in block.details))]
        case Cards():
            kept = {card.anchor for card in sorted(block.cards, key=lambda card: TONES.index(card.tone))[:limit]}
            cards = [replace(card, blocks=shortened(card.blocks, limit)) for card in block.cards if card.anchor in kept]
            return [Cards(tuple(cards)), *left_out(len(block.cards) - limit)]
    return [block]


def left_out(count: int) -> list[Block]:
    """A note that a list has this many more entries, if it has any."""
    return [paragraph(quiet(f"And {count:,} more"))] if count > 0 else []
