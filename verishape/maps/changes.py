"""Maps of where two models decide differently."""

from itertools import chain, zip_longest

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verishape.geometry import Where
from verishape.maps.axis import known_range
from verishape.maps.canvas import PALE_BLUE, PALE_ORANGE, Canvas
from verishape.maps.plane import Plane
from verishape.maps.sheets import Panel, sheet
from verishape.model import Model, Rows
from verishape.model.wording import counted
from verishape.result.diff import ChangedRegion, Diff, Direction
from verishape.spec import BoundSpec

PANELS = 6
BLUE, ORANGE = "#3f8fd2", "#e8710a"  # light enough for black marks to show


def plot_changes(bound: BoundSpec, new: Model, data: Rows | None, diff: Diff) -> Figure:
    """The spec is bound to the old model. Regions are numbered through both directions, as in the text."""
    numbers = iter(range(1, 1 + sum(len(direction.regions) for direction in diff.directions)))
    lists = [[(next(numbers), direction, region) for region in direction.regions] for direction in diff.directions]
    first = sorted([entry for entry in chain(*zip_longest(*lists)) if entry][:PANELS], key=lambda entry: entry[0])
    return sheet([_panel(bound, new, data, *entry) for entry in first] or [_nothing(diff)])


def _panel(
    bound: BoundSpec, new: Model, data: Rows | None, number: int, direction: Direction, region: ChangedRegion
) -> Panel:
    old = bound.model
    names = sorted(region.where, key=lambda name: _share_inside(bound, data, {name: region.where[name]}))
    names += [feature.name for feature in old.features if feature.name in old.used_features | new.used_features]
    x, y, *_ = *dict.fromkeys([*names, old.features[0].name]), None

    def draw(axes: Axes) -> None:
        rows = None if data is None else data.values
        plane = Plane.of([old, new], x or "", y, rows=rows, bound=bound, points=[region.example])
        through, swapped = old.encode([region.example]), new.class_index(old.classes[0]) == 1
        before, after = plane.decisions(old, through)[0], plane.decisions(new, through)[0] ^ swapped
        cool, warm = old.classes
        legend = [(PALE_BLUE, f"both: {cool}"), (ORANGE, f"{cool} \u2192 {warm}")]
        legend += [(BLUE, f"{warm} \u2192 {cool}"), (PALE_ORANGE, f"both: {warm}")]
        canvas = Canvas(axes, plane)
        canvas.fill(2 * before + after, legend)
        if rows is not None:
            others = {name: side for name, side in region.where.items() if name not in plane.names}
            changed = old.fires(rows) != (new.fires(rows) ^ swapped)
            canvas.visitors(rows[changed & old.inside(others, rows)], "row whose decision changes")
        canvas.box(region.where, "change")
        canvas.points([region.example], "example")

    title = f"Region {number}: {direction.old} \u2192 {direction.new}"
    caption = "A slice: the other features have the values of the region's example."
    if region.rows is not None:
        title += f", {counted(region.rows, 'row')}"
        caption += " Rows are shown if they meet the region's conditions on those features."
    return Panel(title, caption, draw)


def _share_inside(bound: BoundSpec, data: Rows | None, where: Where) -> float:
    """The conditions that leave least of the data, or of the feature's range, tell most about a region."""
    model, (name,) = bound.model, where
    if data:
        return float(model.inside(where, data.values).mean())
    categories = model.feature(name).categories
    values = np.arange(len(categories)) if categories else np.linspace(*known_range([model], name, bound), 100)
    return float(where[name].mask(values.astype(float), categories).mean())


def _nothing(diff: Diff) -> Panel:
    def draw(axes: Axes) -> None:
        words = "The models decide alike." if diff.verdict.passes else "No change was found, and none is ruled out."
        axes.set_axis_off()
        axes.text(0.5, 0.5, words, ha="center", transform=axes.transAxes)

    return Panel("Changed decisions", "", draw)
