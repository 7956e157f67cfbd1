"""What changes from one model to another."""

from typing import TYPE_CHECKING, Any

import numpy as np

from verishape.frozen import Frozen
from verishape.geometry import Point, Where
from verishape.model import Label, Model
from verishape.model.wording import label_text
from verishape.result.sources import Drawable
from verishape.result.verdicts import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ChangedRegion(Frozen, frozen=True, kw_only=True):
    where: Where  # the decision changes at every input in this box
    example: Point
    rows: int | None = None


class Segment(Frozen, frozen=True, kw_only=True):
    """A short rule that holds many of the rows that change. It describes the table, and proves nothing."""

    where: Where
    rows: int = 0  # in it, and in no earlier segment
    changed: int = 0  # of those


class Group(Frozen, frozen=True, kw_only=True):
    """The data rows that have one value, or one band of values, in a column."""

    column: str
    value: str
    before: tuple[int, ...]  # for each of the old model's classes, the rows to which it gives that
    changed: tuple[int, ...]  # for each direction


class Direction(Frozen, frozen=True, kw_only=True):
    """The inputs that the old model gives one class and the new model another."""

    old: Label
    new: Label
    regions: tuple[ChangedRegion, ...]  # they may overlap; those with most rows come first
    complete: bool  # whether it is proved that there is no such input outside the regions
    reason: str | None = None  # why it is open whether there is any
    rows: int | None = None  # all the data rows that change so, in the regions or not
    corrected: int | None = None  # those of them whose label is the new class
    spoiled: int | None = None  # those of them whose label is the old class
    unlabelled: int = 0  # those of them with no label, in a table that has labels
    segments: tuple[Segment, ...] = ()


class VerdictChange(Frozen, frozen=True, kw_only=True):
    id: str
    old: Verdict
    new: Verdict


class Diff(Drawable, frozen=True, kw_only=True):
    """The result's `inputs.model` is the new model."""

    old_model: str  # its digest
    directions: tuple[Direction, ...]  # one for each ordered pair of classes
    verdicts: tuple[VerdictChange, ...]  # of each property, changed or not
    groups: tuple[Group, ...] = ()
    only_old: tuple[str, ...] = ()  # the features that only the old model reads
    only_new: tuple[str, ...] = ()
    cutoffs: tuple[str, ...] = ()  # of each model, in words, if either has one of its own

    @property
    def verdict(self) -> Verdict:
        """On the claim that the two models decide alike throughout the domain."""
        if any(direction.regions for direction in self.directions):
            return Verdict.REFUTED
        return Verdict.PROVED if all(direction.complete for direction in self.directions) else Verdict.UNKNOWN

    @property
    def changed_verdicts(self) -> tuple[VerdictChange, ...]:
        return tuple(change for change in self.verdicts if change.old != change.new)

    def plot(self) -> "Figure":
        """A map through each of the first regions."""
        from verishape import display

        return display.diff_figure(self)


def differences(old: Model, new: Model) -> dict[str, Any]:
    """The fields of a `Diff` that can be read off the two models."""
    return {
        "only_old": tuple(name for name in old.positions if name in old.used_features - new.used_features),
        "only_new": tuple(name for name in new.positions if name in new.used_features - old.used_features),
        "cutoffs": (_cutoff(old), _cutoff(new)) if old.cutoff or new.cutoff else (),
    }


def _cutoff(model: Model) -> str:
    start = f"score of {model.cutoff:.6g}"
    if model.calibration:
        start = f"probability of {model.probabilities(np.array([model.cutoff]))[0, 1]:.4g}"
    return f"{label_text(model.classes[1])} from a {start}"
