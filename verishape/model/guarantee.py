"""A bound on a model's errors on new rows, which training measured and left in the model's notes.

It is true only of the decisions that were measured. So the note has their digest, and `guarantee_of` is the one way to
read it: a new cut-off, a repair or an edit of the file ends the guarantee.
"""

import msgspec
from msgspec.structs import replace

from verishape.errors import InternalError
from verishape.frozen import Frozen
from verishape.model.model import Model
from verishape.model.wording import label_text
from verishape.numeric.confidence import share_at_most

NOTE = "guarantee"


class Guarantee(Frozen, frozen=True):
    """With `confidence`, at most `max_error` of the new rows of each class but the last get a later class."""

    max_error: float
    confidence: float
    held_out: tuple[int, ...]  # for each of those classes, the rows that set the threshold
    errors: tuple[int, ...]  # and how many of these get a later class
    classes: tuple[str, ...] = ()  # the labels, as text
    decisions: str = ""  # the digest of all that the model decides by

    def __str__(self) -> str:
        labels, claims = self.classes, []
        for index, (errors, rows) in enumerate(zip(self.errors, self.held_out, strict=True)):
            claims.append(
                f"at most {percent_text(self.max_error)} of new rows of {labels[index]} get "
                f"{' or '.join(labels[index + 1 :])} ({errors:,} of {rows:,} held-out rows do)"
            )
        return (
            f"Guarantee, with {percent_text(self.confidence)} confidence: {', and '.join(claims)}. "
            "It holds for rows that are drawn as the training rows were, each on its own."
        )


def percent_text(share: float) -> str:
    return f"{100 * share:.12g}%"


def with_guarantee(model: Model, measured: Guarantee) -> Model:
    if not _follows_from_its_counts(measured, model):
        raise InternalError("the model makes more errors on held-out rows than its guarantee allows.")
    stated = replace(measured, classes=tuple(map(label_text, model.classes)), decisions=_decisions_digest(model))
    return replace(model, notes=model.notes | {NOTE: msgspec.json.decode(msgspec.json.encode(stated))})


def guarantee_of(model: Model) -> Guarantee | None:
    """None if the model has none, or no longer decides as it did when it was measured."""
    try:
        stated = msgspec.convert(model.notes.get(NOTE), Guarantee)
    except msgspec.ValidationError:
        return None
    unchanged = stated.decisions == _decisions_digest(model) and stated.classes == tuple(map(label_text, model.classes))
    return stated if unchanged and _follows_from_its_counts(stated, model) else None


def guarantee_lines(model: Model) -> list[str]:
    """The sentence that states the guarantee or its end, if the model ever had one."""
    if NOTE not in model.notes:
        return []
    return [str(guarantee_of(model) or "It was changed after training, so its guarantee on errors no longer holds.")]


def _follows_from_its_counts(guarantee: Guarantee, model: Model) -> bool:
    guarded = len(model.classes) - 1
    if not len(guarantee.errors) == len(guarantee.held_out) == guarded > 0:
        return False
    risk, counts = (1 - guarantee.confidence) / guarded, zip(guarantee.errors, guarantee.held_out, strict=True)
    return all(0 <= k < rows < 2**53 and share_at_most(k, rows, risk) <= guarantee.max_error for k, rows in counts)


def _decisions_digest(model: Model) -> str:
    return replace(model, target=None, training=None, notes={}).digest
