"""Where data backs the model, and where none does. Counts by class are in the order of `Coverage.classes`."""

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
FEW_CHANGE = 0.05  # with a smaller share of the moved rows changed, a region has little say in the decision
Flag = Literal["proved, but no data", "proved, but the data disagrees"]
TailSide = Literal["below", "above", "categories", "missing"]
Stake = Literal[
    "rows change",  # enough of the nearest rows get another prediction when they are moved in
    "pocket",  # most of them do at one spot
    "labels differ",  # it has one class, which is not the label of most of the nearest rows
    "no row to compare",  # the decision changes inside, and the assumptions let no row be moved in
    "undecided",  # the prover did not settle which classes occur
]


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
    labels: tuple[int, ...] | None = None
    contradicting: int | None = None  # rows whose label is a class that it rules out, if it rules any out
    contradicting_rows: tuple[int, ...] = ()  # the numbers of the first few
    flag: Flag | None = None
    note: str | None = None  # what else the labels say of the claim
    other_rows: int | None = None


class Probe(Frozen, frozen=True, kw_only=True):
    """What happens to the rows nearest to an empty region when they are moved into it. A sample, and no proof."""

    rows: int = 0  # how many were moved; see `moved`
    before: tuple[int, ...]  # the model's decisions where the rows are
    after: tuple[int, ...]  # and once they are moved
    scores: tuple[float, float] | None = None  # of a regressor: the least and greatest prediction once they are moved
    changed: int  # of a regressor: by more than half of its predictions' standard deviation
    required: int = 0  # of the changes, those that a proved requirement demands
    labels: tuple[int, ...] | None = None

    @property
    def moved(self) -> int:
        return self.rows or sum(self.after)  # records of revision 0 have no `rows`

    @property
    def changed_share(self) -> float:
        return self.changed / self.moved


class EmptyRegion(Frozen, frozen=True, kw_only=True):
    """Inputs that the domain and `assume` allow, and that no row visits."""

    text: str  # as a spec would write it
    decisions: tuple[Label, ...]  # the classes that some input in it gets
    decided: bool  # whether it is proved that no input gets a class that is not listed
    examples: tuple[Point, ...] = ()  # an input for each decision; most of its values are a data row's
    trial: Probe | None = None
    within: tuple[str, ...] = ()  # the proved requirements that settle the prediction in all of it
    stake: Stake | None = None  # why its emptiness matters, if it does
    other_rows: int | None = None  # of the holdout
    other_errors: int | None = None  # those of them that the model gets wrong

    @property
    def behaviour(self) -> str:
        """What the model does here."""
        if len(self.decisions) > 1:
            unmoved = self.trial and not self.stake and self.trial.changed_share < FEW_CHANGE
            return "other features decide" if unmoved else "the decision changes inside"
        if self.decisions:
            only = class_text(self.decisions[0])
            return f"{only} throughout (proved)" if self.decided else f"{only} wherever tried (not proved)"
        if self.trial and self.trial.scores:
            return "predictions from {:.4g} to {:.4g} where tried".format(*self.trial.scores)
        return "no row can be moved in" if self.examples or self.decided else "undecided"


class Confirmation(Frozen, frozen=True, kw_only=True):
    """The test of a gap on the rows that the search did not see, with the box as the search had found it."""

    rows: int  # that were set aside
    in_box: int
    in_core: int  # the box with its faces drawn in a little
    expected_in_core: float


class Gap(EmptyRegion, frozen=True, kw_only=True):
    """A maximal box of at most three conditions that holds no row."""

    where: Where
    expected_rows: float  # what it would hold if its conditions were independent
    surprising: bool  # confirmed: the rows that did not find it avoid it too, beyond what chance explains
    confirmation: Confirmation | None = None
    enclosed: bool = False  # whether it lies amid the rows, which lie beyond each of its faces
    finding: int | None = None  # of a confirmed gap: its place among the findings, from 1
    risky: bool  # confirmed, and something is at stake in it
    accepted: str | None = None  # the spec's reason

    @property
    def is_open(self) -> bool:
        return self.risky and self.accepted is None

    @property
    def standing(self) -> str:
        if self.accepted is not None:
            return "accepted"
        return "risky" if self.risky else "not risky" if self.surprising else "within chance"


class GapFinding(Frozen, frozen=True, kw_only=True):
    """Confirmed gaps that tell one story. Each of them has this finding's number."""

    features: tuple[str, ...]
    move_together: bool = False  # whether the gaps are the empty corners of a relation between these features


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
    labels: tuple[int, ...] | None = None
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
    in_gaps: int  # in confirmed ones
    in_risky_gaps: int | None = None
    in_tails: int
    outside_rows: int


class Coverage(Drawable, frozen=True, kw_only=True):
    """Every list of regions, findings and terms comes most important first."""

    classes: tuple[Label, ...]
    rows: int
    labels: tuple[int, ...] | None = None
    support: tuple[Support, ...]
    gaps: tuple[Gap, ...]
    findings: tuple[GapFinding, ...] = ()
    tails: tuple[Tail, ...] = ()
    outside_rows: int = 0  # outside the domain or `assume`
    outside: tuple[Excluded, ...] = ()
    part_count: int = 0  # shapes, leaves and local models
    thin_below: int = 0  # one with fewer rows than this is thin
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
        return tuple(gap for gap in self.gaps if gap.is_open)

    def by_finding(self) -> list[tuple[GapFinding, list[Gap]]]:
        """Each finding with its gaps. In a record of revision 0, every surprising gap is a finding by itself."""
        if not self.findings:
            return [(GapFinding(features=tuple(gap.where)), [gap]) for gap in self.gaps if gap.surprising]
        numbered = enumerate(self.findings, 1)
        return [(finding, [gap for gap in self.gaps if gap.finding == number]) for number, finding in numbered]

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
