"""Where data backs the model, and where none does. Every pair of counts is in the order of `Coverage.classes`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self, TypeVar

from msgspec.structs import replace

from verishape.frozen import Frozen
from verishape.geometry import Point, Where
from verishape.model import Label
from verishape.model.wording import counted, label_text
from verishape.result.sources import Drawable
from verishape.result.verdicts import Verdict
from verishape.spec.schema import Kind

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 10  # how many entries of a ranked list a reader is shown
Flag = Literal["proved, but no data", "proved, but the data disagrees"]
TailSide = Literal["below", "above", "categories", "missing"]


def class_text(label: Label) -> str:
    """A bare number would be taken for a count."""
    return label_text(label) if isinstance(label, str) else f"class {label_text(label)}"


class Support(Frozen, frozen=True, kw_only=True):
    """The data behind one property."""

    id: str
    kind: Kind
    verdict: Verdict | None = None
    rows: int  # in its region, and within the domain and `assume`
    outside: int = 0  # further rows in its region that the domain or `assume` leaves out
    labels: tuple[int, int] | None = None
    contradicting: int | None = None  # rows whose label is not the class that it demands, if it demands one
    contradicting_rows: tuple[int, ...] = ()  # the numbers of the first few
    flag: Flag | None = None
    note: str | None = None  # what else the labels say of the claim
    other_rows: int | None = None


class Probe(Frozen, frozen=True, kw_only=True):
    """What happens to the rows nearest to an empty region when they are moved into it. A sample, and no proof."""

    before: tuple[int, int]  # the model's decisions where the rows are
    after: tuple[int, int]  # and once they are moved
    changed: int
    labels: tuple[int, int] | None = None

    @property
    def changed_share(self) -> float:
        return self.changed / sum(self.after)


class EmptyRegion(Frozen, frozen=True, kw_only=True):
    """Inputs that the domain and `assume` allow, and that no row visits."""

    text: str  # as a spec would write it
    decisions: tuple[Label, ...]  # the classes that some input in it gets
    decided: bool  # whether it is proved that no input gets a class that is not listed
    examples: tuple[Point, ...] = ()  # an input for each decision; most of its values are a data row's
    trial: Probe | None = None
    other_rows: int | None = None  # of the second table
    other_errors: int | None = None  # those of them that the model gets wrong

    @property
    def behaviour(self) -> str:
        """What the prover says of the model here."""
        if len(self.decisions) == 2:
            return "the decision changes inside"
        if not self.decisions:
            return "undecided"
        only = class_text(self.decisions[0])
        return f"{only} throughout (proved)" if self.decided else f"{only} wherever tried (not proved)"


class Gap(EmptyRegion, frozen=True, kw_only=True):
    """A maximal box of at most three conditions that holds no row."""

    where: Where
    expected_rows: float  # what it would hold if its conditions were independent
    surprising: bool  # too large for chance to explain
    risky: bool  # surprising, and the decision may change inside or is not that of the nearest rows
    accepted: str | None = None  # the spec's reason

    @property
    def standing(self) -> str:
        if self.accepted is not None:
            return "accepted"
        return "risky" if self.risky else "not risky" if self.surprising else "within chance"


class Tail(EmptyRegion, frozen=True, kw_only=True):
    """Values of one feature that the domain allows beyond those of the data."""

    feature: str
    side: TailSide
    where: Where


class Combination(EmptyRegion, frozen=True, kw_only=True):
    """Shapes that an input can be inside and outside of at once, though no row is."""

    inside: tuple[str, ...]
    outside: tuple[str, ...]
    expected_rows: float


class ThinTerm(Frozen, frozen=True, kw_only=True):
    """A shape or tree leaf with the rows inside it, or a local model with the rows on which it fires."""

    name: str
    text: str
    weight: float | None = None  # of a shape or leaf
    rows: int
    labels: tuple[int, int] | None = None
    alone: int | None = None  # of a local model's rows, those on which no other fires


class Excluded(Frozen, frozen=True, kw_only=True):
    """Rows that no proof speaks of, for one reason."""

    reason: str
    rows: int
    first_rows: tuple[int, ...] = ()  # the numbers of the first few


class OtherTable(Frozen, frozen=True, kw_only=True):
    name: str
    digest: str | None = None
    rows: int
    in_gaps: int
    in_tails: int
    outside_rows: int


class Coverage(Drawable, frozen=True, kw_only=True):
    """Every list of regions and parts comes most important first."""

    classes: tuple[Label, ...]
    rows: int
    labels: tuple[int, int] | None = None
    support: tuple[Support, ...]
    gaps: tuple[Gap, ...]
    tails: tuple[Tail, ...] = ()
    outside_rows: int = 0  # outside the domain or `assume`
    outside: tuple[Excluded, ...] = ()
    part_count: int = 0  # shapes, leaves and local models
    thin_below: int = 0  # a part with fewer rows than this is thin
    thin_count: int = 0
    thin_parts: tuple[ThinTerm, ...] = ()  # the first of them, if they are many
    combinations: tuple[Combination, ...] = ()
    other: OtherTable | None = None
    notes: tuple[str, ...] = ()  # what was not searched or not decided
    gated: bool = False  # whether the spec lets risky gaps fail the gate
    fails_gate: bool = False

    @property
    def open_risks(self) -> tuple[Gap, ...]:
        """The risky gaps that the spec does not accept."""
        return tuple(gap for gap in self.gaps if gap.risky and gap.accepted is None)

    def __str__(self) -> str:
        from verishape import display

        return display.text(self)

    def __repr__(self) -> str:
        return f"<Coverage by {counted(self.rows, 'row')}, with {counted(len(self.open_risks), 'risky gap')}>"

    def plot(self, *, features: Sequence[str] | None = None) -> "Figure":
        """Maps of the first gaps, the counterexamples and the model's planes; or the one map of these features."""
        from verishape import display

        return display.coverage_figure(self, features)

    def without_rows(self) -> Self:
        """The same, less the inputs made from data rows and the numbers of rows."""
        return replace(
            self,
            support=tuple(replace(entry, contradicting_rows=()) for entry in self.support),
            gaps=_without_examples(self.gaps),
            tails=_without_examples(self.tails),
            combinations=_without_examples(self.combinations),
            outside=tuple(replace(entry, first_rows=()) for entry in self.outside),
        )


Region = TypeVar("Region", bound=EmptyRegion)


def _without_examples(regions: tuple[Region, ...]) -> tuple[Region, ...]:
    return tuple(replace(region, examples=()) for region in regions)
