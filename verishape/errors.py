"""The errors and warnings that verishape raises."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A model, spec, table or argument cannot be used. The message says where, and what to do."""


class InternalError(RuntimeError):
    """verishape caught itself out, so none of its answers for this input should be trusted."""


class VerishapeWarning(UserWarning):
    """The work went through, but may not mean what it seems to."""


def suggestion(wrong: object, known: Iterable[object]) -> str:
    """A sentence that offers the closest of the known names, or lists them."""
    by_folded = {str(name).casefold(): name for name in known}
    if close := difflib.get_close_matches(str(wrong).casefold()[:200], by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    names = [repr(name) for name in by_folded.values()]
    return f"Choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}." if names else "There are none."


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(f"{purpose} needs the '{extra}' extra: in verishape's folder, run pip install \".[{extra}]\".")
