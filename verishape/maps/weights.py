"""The heaviest shapes as bars."""

from matplotlib.axes import Axes

from verishape.maps.canvas import PALE_BLUE, PALE_ORANGE
from verishape.maps.scene import Scene
from verishape.maps.sheets import Panel, plain
from verishape.model.listing import listed_shapes
from verishape.model.wording import counted, rule_text

MOST_BARS = 20


def weights_panel(scene: Scene) -> Panel:
    model, shapes = scene.model, listed_shapes(scene.model)
    shown = sorted(shapes, key=lambda shape: -abs(shape.weight))[:MOST_BARS]

    def draw(axes: Axes) -> None:
        for place, shape in enumerate(shown):
            side = int(shape.weight > 0)
            colour, meaning = PALE_ORANGE if side == scene.warm else PALE_BLUE, f"towards {model.classes[side]}"
            axes.barh(place, abs(shape.weight), 0.85, color=colour, label=plain(meaning, 32))
            text = plain(rule_text(model, shape.where), 104)
            axes.text(0.008, place, text, size=5.8, va="center", transform=axes.get_yaxis_transform(), clip_on=True)
        axes.set_yticks(range(len(shown)), [f"{shape.name}  {shape.weight:+.3g}" for shape in shown])
        axes.set_ylim(max(len(shown), MOST_BARS / 2) - 0.4, -0.6)
        axes.set_xlabel("size of the weight", fontsize=8.5)
        axes.tick_params(labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)

    title = f"The heaviest {len(shown)} of " * (len(shown) < len(shapes)) + counted(len(shapes), "shape")
    kernels = ", and its kernels" * bool(model.experts[0].kernels)
    caption = f"The score is {model.experts[0].intercept:.4g} plus the weight of each shape that holds{kernels}."
    return Panel(title, f"{caption} A positive score gives {model.classes[1]}.", draw)
