"""Users' text inside GitHub- and GitLab-flavoured Markdown, where it must stay text."""

import re
from collections.abc import Iterable, Sequence

from verishape.model.wording import printable

# An underscore between letters is never emphasis, and feature names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#{}]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|:(?=//)|(?<=www)\.")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
# The hosts link a mention or an issue after escapes are read, so only an invisible word joiner stops them.
_REFERENCE = re.compile(r"[@#](?=\w)|!(?=\d)")


def escaped(text: object) -> str:
    """One line that shows as `text` in a paragraph, a list item or a table cell."""
    line = printable(" ".join(str(text).split()))
    line = _MARKUP.sub(r"\\\g<0>", _REFERENCE.sub("\\g<0>\u2060", line))
    return _LIST_NUMBER.sub(r"\1\\\2", line)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that are already Markdown."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))
