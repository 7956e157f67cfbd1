"""The errors and warnings that verishape raises."""

import difflib
from collections.abc import Iterable, Sequence
from unicodedata import normalize


class InputError(ValueError):
    """A model, spec, table or argument cannot be used. The message says where, and what to do."""


class RowsNeeded(InputError):
    """A native model leaves open something that the user's rows could settle."""


class InternalError(RuntimeError):
    """verishape caught itself out, so none of its answers for this input should be trusted."""


class VerishapeWarning(UserWarning):
    """The work went through, but may not mean what it seems to."""


def suggestion(wrong: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest of the known names, or lists them."""
    by_folded = {str(name).casefold(): name for name in known}
    if close := difflib.get_close_matches(str(wrong).casefold()[:200], by_folded, n=1):
        known_name = by_folded[close[0]]
        alike = str(wrong) != str(known_name) and len({normalize("NFKC", str(n)) for n in (wrong, known_name)}) == 1
        return f"Did you mean {known_name!r}?" + (" Its accents or spaces are encoded differently." if alike else "")
    names = [repr(name) for name in by_folded.values()]
    return f"Choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}." if names else "There are none."


def listed(items: Sequence[object], *, most: int = 8) -> str:
    """The first few items, quoted, and how many more there are."""
    return ", ".join(map(repr, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(f"{purpose} needs the '{extra}' extra: in verishape's folder, run pip install \".[{extra}]\".")
