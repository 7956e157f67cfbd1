"""Maps of where two models decide differently."""

from itertools import chain, product, zip_longest

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verishape.maps.canvas import Canvas
from verishape.maps.colours import BOLD, PALE, with_lightness
from verishape.maps.context import MapContext
from verishape.maps.grid import Grid
from verishape.maps.sheets import Panel, sheet
from verishape.maps.slices import Plane, Slice
from verishape.model import Model, Rows
from verishape.model.wording import counted
from verishape.result.diff import ChangedRegion, Diff, Direction
from verishape.spec import BoundSpec

PANELS = 6


def plot_changes(bound: BoundSpec, new: Model, data: Rows | None, diff: Diff) -> Figure:
    """The spec is bound to the old model. Regions are numbered through both directions, as in the text."""
    numbers = iter(range(1, 1 + sum(len(direction.regions) for direction in diff.directions)))
    lists = [[(next(numbers), direction, region) for region in direction.regions] for direction in diff.directions]
    first = sorted([entry for entry in chain(*zip_longest(*lists)) if entry][:PANELS], key=lambda entry: entry[0])
    context = MapContext(bound.model, bound, data, rival=new)
    return sheet([_panel(context, *entry) for entry in first] or [_nothing(diff)])


def _panel(context: MapContext, number: int, direction: Direction, region: ChangedRegion) -> Panel:
    old, new, data = context.model, context.rival, context.data
    assert new is not None
    # The conditions that leave least of the rows tell most about a region.
    names = sorted(region.where, key=lambda name: old.inside({name: region.where[name]}, context.rows.values).mean())
    names += [feature.name for feature in old.features if feature.name in old.used_features | new.used_features]
    plane = Plane(context, tuple(dict.fromkeys([*names, old.features[0].name]))[:2], flat=True)
    as_old, count = np.array([old.class_index(label) for label in new.classes]), len(old.classes)

    def transitions(rows: np.ndarray) -> np.ndarray:
        return count * old.decide(rows) + as_old[new.decide(rows)]

    def draw(axes: Axes) -> None:
        grid = Grid(Slice(plane, old.encode([region.example])[0]), [region.example])
        pairs = list(product(range(count), repeat=2))
        colours = [with_lightness(context.colours[b], PALE if a == b else BOLD) for a, b in pairs]
        meanings = [(f"{old.classes[a]} \u2192 " if a != b else "both: ") + str(old.classes[b]) for a, b in pairs]
        canvas = Canvas(axes, grid)
        canvas.fill(cells := grid.outcomes(transitions), colours, meanings)
        if data is not None:
            own = transitions(data.values)
            drawn = (own // count != own % count) & (grid.under(cells, data.values) == own).any(axis=0)
            canvas.crosses(data.values[drawn], "row whose decision changes")
        canvas.region(grid.meeting(old.predicate_of(region.where)), "change")
        canvas.points([region.example], "example")

    title = f"Region {number}: {direction.old} \u2192 {direction.new}"
    caption = "A slice: the other features have the values of the region's example."
    if region.rows is not None:
        title += f", {counted(region.rows, 'row')}"
        caption += " Rows are shown if they change as the slice does at their place."
    return Panel(title, caption, draw)


def _nothing(diff: Diff) -> Panel:
    def draw(axes: Axes) -> None:
        words = "The models decide alike." if diff.verdict.passes else "No change was found, and none is ruled out."
        axes.set_axis_off()
        axes.text(0.5, 0.5, words, ha="center", transform=axes.transAxes)

    return Panel("Changed decisions", "", draw)
