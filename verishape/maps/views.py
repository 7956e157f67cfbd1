"""One map: a slice with its outcomes, the rows for which it holds, and whatever else is known of that place."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from verishape.expressions.predicates import any_of, features_in
from verishape.geometry import Value
from verishape.maps.canvas import BLANK, Canvas
from verishape.maps.grid import Grid
from verishape.maps.sheets import Panel, plain
from verishape.maps.slice_search import SliceSearch
from verishape.maps.slices import Slice
from verishape.model import Model, decode_point
from verishape.model.wording import counted, listed, rule_text
from verishape.result.coverage import Gap
from verishape.spec import Claim
from verishape.spec.readable import readable_box

MOST_REQUIREMENTS, MOST_GAPS, MOST_VALUES = 5, 6, 4
LEAST_HOLDING = 0.7  # of the rows
FEWEST_AGAINST = 3  # rows that must speak against a patch of colour for it to be left blank
LEAST_AREA = 0.025  # of the picture, that a gap must add unless it is the subject


class MapView:
    """Its subject may be a gap, or a claim through whose counterexample the slice passes."""

    def __init__(
        self, search: SliceSearch, slice: Slice, title: str = "", *, gap: Gap | None = None, claim: Claim | None = None
    ) -> None:
        self._search, self._context, self._slice, self._title = search, search.context, slice, title
        self._gap, self._claim, self._names = gap, claim, slice.plane.names
        points = self._context.counterexamples[claim.id] if claim else ()
        in_slice = (p for p in points if all(p[name] == points[0][name] for name in p if name not in self._names))
        self._points = list(in_slice)
        self.grid = Grid(slice, self._points)

    def panel(self) -> Panel:
        return Panel(self._title or " and ".join(self._names), " ".join(self._sentences()), self._draw)

    @cached_property
    def colours(self) -> np.ndarray:
        """Each cell's outcome. A patch of one colour is BLANK if most of the rows on it get another."""
        from scipy.ndimage import label

        cells = self.grid.outcomes(self._search.colouring.outcomes)
        if self._claim or self._context.data is None:
            return cells
        rows, outcomes = self._context.rows.values[self._in_slab], self._search.outcomes[self._in_slab]
        holds, blanked = (self.grid.under(cells, rows) == outcomes).any(axis=0), cells.copy()
        for outcome in np.unique(cells):
            patches, count = label(cells == outcome)
            under = self.grid.under(patches, rows)[0]
            agreeing, against = (np.bincount(under[own], minlength=count + 1) for own in (holds, ~holds))
            blanked[_misleads(agreeing, against)[patches] & (patches > 0)] = BLANK
        return blanked

    @cached_property
    def drawn(self) -> np.ndarray:
        """Which of the context's rows are in the slab, and lie on the colour of their own outcome or on none."""
        ground = self.grid.under(self.colours, self._context.rows.values)
        holds = self._in_slab & ((ground == self._search.outcomes) | (ground == BLANK)).any(axis=0)
        if not self._claim:
            return holds
        # The few rows that happen to agree with a counterexample's slice, or with one colour, would pass for support.
        agreeing, against = (
            np.bincount(ground[0, own], minlength=ground.max() + 1) for own in (holds, self._in_slab & ~holds)
        )
        return holds & (holds.sum() >= LEAST_HOLDING * self._in_slab.sum() and not _misleads(agreeing, against).any())

    @cached_property
    def _in_slab(self) -> np.ndarray:
        return self._context.model.inside(self._slice.slab, self._context.rows.values)

    @property
    def _slab_text(self) -> str:
        bound, slab = self._context.bound, self._slice.slab
        return rule_text(self._context.model, readable_box(bound, slab) if bound else slab)

    def _draw(self, axes: Axes) -> None:
        context, colouring, canvas = self._context, self._search.colouring, Canvas(axes, self.grid)
        if self._slice.slab and self.drawn.any():  # a long line may reach over the tick labels
            words = plain(f"Rows with {self._slab_text}", 80)
            axes.set_title(words, loc="left" if len(words) < 60 else "right", size=7.5, pad=3)
        canvas.fill(self.colours, colouring.colours, colouring.meanings)
        if context.data is not None and context.show_rows:
            canvas.rows(context.rows.take(self.drawn), context.colours)
        if self._points:
            canvas.points(self._points, "counterexample")
        regions = self._requirements()
        for claim, cells in regions:
            smaller = [other for _, other in regions if other.sum() < cells.sum()]
            canvas.region(cells, "requirement", claim.id, avoiding=smaller)
        gaps = self._gaps()
        for finding in dict.fromkeys(gap.finding for gap in gaps):
            own = [gap for gap in gaps if gap.finding == finding]
            canvas.region(
                np.any(list(map(self._cells_of, own)), axis=0), "gap", f"finding {finding}" if finding else ""
            )
        if context.holdout is not None and context.show_rows and gaps:
            inside = context.model.columns(context.holdout.values).mask(
                any_of(context.model.predicate_of(gap.where) for gap in gaps)
            )
            canvas.crosses(context.holdout.values[inside], "held-out row in a gap")

    def _requirements(self) -> list[tuple[Claim, np.ndarray]]:
        """Those whose regions have an edge in this slice, each with its cells that the spec admits."""
        context = self._context
        found: list[tuple[Claim, np.ndarray]] = []
        on_axes = context.sources(self._slice.plane.moved)
        for claim in [self._claim] if self._claim else context.bound.claims if context.bound else ():
            if not claim.NEEDS_DATA and not on_axes.isdisjoint(features_in(claim.region)):
                cells = self.grid.meeting(claim.region)
                if not cells.all() and (cells := cells & self.grid.admitted).any():
                    found.append((claim, cells))
            if len(found) == MOST_REQUIREMENTS:
                break
        return found

    def _gaps(self) -> list[Gap]:
        """The subject, and the first gaps that are empty in this picture: its finding's, and risky ones."""
        gaps, subject = [self._gap] if self._gap else [], self._gap.finding if self._gap else None
        for gap in self._context.coverage.gaps if self._context.coverage else ():
            flat = all(name in self._names or self._slice.slab.get(name) == own for name, own in gap.where.items())
            wanted = gap.surprising and (gap.risky or gap.finding == subject) and gap is not self._gap
            if flat and wanted and len(gaps) < MOST_GAPS and self._added_area(gap, gaps) >= LEAST_AREA:
                gaps.append(gap)
        return gaps

    def _cells_of(self, gap: Gap) -> np.ndarray:
        drawn = {name: condition for name, condition in gap.where.items() if name in self._names}
        return self.grid.meeting(self._context.model.predicate_of(drawn)) & ~self.grid.ruled_out

    def _added_area(self, gap: Gap, drawn: list[Gap]) -> float:
        widths, heights = (np.diff(axis.shares(axis.edges)) for axis in (self.grid.x, self.grid.y))
        return heights @ (self._cells_of(gap) & ~np.any(list(map(self._cells_of, drawn)), axis=0)) @ widths

    def _sentences(self) -> Iterator[str]:
        yield from self._on_the_slice()
        context = self._context
        if context.model.cutoff:
            yield f"The cut-off is {_cutoff_text(context.model)}."
        if context.data is None:
            return
        among = f" with {self._slab_text}" if self._slice.slab else ""
        among += f" in a sample of {len(context.rows):,}" if len(context.rows) < len(context.data) else ""
        rows, drawn = int(self._in_slab.sum()), int(self.drawn.sum())
        verb = "Drawn are" if context.show_rows else "The colours hold for"
        if not drawn:
            yield "No rows are drawn: many of them get another outcome than this slice shows at their place."
        elif drawn == rows:
            yield f"{verb} all {counted(rows, 'row')}{among}."
        else:
            yield f"{verb} {drawn:,} of the {counted(rows, 'row')}{among}; other features decide the rest."

    def _on_the_slice(self) -> Iterator[str]:
        plane, model, sway = self._slice.plane, self._search.colouring.model, self._search.sway
        fixed = sorted(model.used_features - plane.moved, key=lambda name: (-sway.get(name, 0), model.column(name)))
        point = decode_point(model.features, self._slice.anchor)
        values = listed([f"{name} = {_value_text(point[name])}" for name in fixed], MOST_VALUES)
        if fixed:
            whose = "the counterexample's " if self._claim else "made-up values: " * (self._context.data is None)
            yield f"The slice is at {whose}{values}."
        following = {name: axis for name, axis in plane.followers.items() if name in model.used_features}
        moves = []
        for axis in dict.fromkeys(following.values()):
            if names := [name for name in following if following[name] == axis and name not in plane.levers.values()]:
                named = " and ".join(names) if len(names) == 2 else listed(names, MOST_VALUES)
                moves.append(f"{named} move{'s' * (len(names) == 1)} with {axis}")
        if moves:
            yield f"As in the data, {'; '.join(moves)}."
        if not (fixed or following):
            yield "No other feature changes the colours."


def _cutoff_text(model: Model) -> str:
    score = f"a score of {model.cutoff:.4g}"
    if not model.calibration or len(model.classes) != 2:
        return score
    probability = model.probabilities(np.array([model.cutoff]))[0, 1]
    return f"{score}, where {model.classes[1]} has a probability of {probability:.4g}"


def _misleads(agreeing: np.ndarray, against: np.ndarray) -> np.ndarray:
    """Of patches of colour, given how many of the rows on each get its outcome, and how many another."""
    return (against > agreeing) & (against >= FEWEST_AGAINST)


def _value_text(value: Value) -> str:
    return "missing" if value is None else value if isinstance(value, str) else f"{value:.6g}"
