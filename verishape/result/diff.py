"""What changes from one model to another."""

from typing import TYPE_CHECKING

from verishape.frozen import Frozen
from verishape.geometry import Point, Where
from verishape.model import Label
from verishape.result.sources import Drawable
from verishape.result.verdicts import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ChangedRegion(Frozen, frozen=True, kw_only=True):
    where: Where  # the decision changes at every input in this box
    example: Point
    rows: int | None = None


class Direction(Frozen, frozen=True, kw_only=True):
    """The inputs that the old model gives one class and the new model the other."""

    old: Label
    new: Label
    regions: tuple[ChangedRegion, ...]  # they may overlap; those with most rows come first
    complete: bool  # whether it is proved that there is no such input outside the regions
    reason: str | None = None  # why it is open whether there is any
    rows: int | None = None  # all the data rows that change so, in the regions or not
    corrected: int | None = None  # those of them whose label is the new class
    unlabelled: int = 0  # those of them with no label, in a table that has labels


class VerdictChange(Frozen, frozen=True, kw_only=True):
    id: str
    old: Verdict
    new: Verdict


class Diff(Drawable, frozen=True, kw_only=True):
    """The result's `inputs.model` is the new model."""

    old_model: str  # its digest
    directions: tuple[Direction, Direction]
    verdicts: tuple[VerdictChange, ...]  # of each property, changed or not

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
