"""What a map's colours mean. Classes differ in marker too, and the first hues suit colour-blind readers."""

import colorsys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import MaxNLocator
from msgspec.structs import replace

from verishape.model import Model, Rows

HUES = ("#0b5aa0", "#d55400", "#2e7d4f", "#94782a", "#b5397d", "#3a8f9e", "#6b4226", "#5a4fb0", "#74911a", "#555555")
MARKERS = "o^sDvP<>Xh"
SILENT = "#f3f1ea"
PALE, BOLD = 0.86, 0.5  # the lightness of a map's ground, and of a bar
SCORE_BANDS = 3


@dataclass(frozen=True, eq=False)
class Colouring:
    """A few outcomes, each with a colour: a model's classes, bands of a regressor's score, or a local model's two."""

    outcomes: Callable[[np.ndarray], np.ndarray]  # of encoded rows, as indices into the next two
    meanings: Sequence[str]
    colours: Sequence[str]  # pale, for the ground
    model: Model  # what the outcomes depend on


def class_colours(model: Model, data: Rows | None) -> list[str]:
    """The commonest label is blue, and the next orange. Of two, that is mostly the one to look out for."""
    labels = np.zeros(0, int) if data is None or data.labels is None else data.labels[data.labelled]
    places = np.argsort(np.argsort(-np.bincount(labels, minlength=len(model.classes)), kind="stable"))
    return [HUES[place % len(HUES)] for place in places]


def marker_of(colour: str) -> str:
    return MARKERS[HUES.index(colour)] if colour in HUES else "o"


def with_lightness(colour: str, lightness: float) -> str:
    hue, _, saturation = colorsys.rgb_to_hls(*to_rgb(colour))
    return to_hex(colorsys.hls_to_rgb(hue, lightness, 0.85 * saturation))


def by_class(model: Model, colours: Sequence[str]) -> Colouring:
    grounds = [with_lightness(colour, PALE) for colour in colours]
    return Colouring(model.decide, [f"predicted {label}" for label in model.classes], grounds, model)


def by_score(model: Model, rows: np.ndarray) -> Colouring:
    """A regressor's predictions in bands between round numbers, over the range that they have for these rows."""
    scores = np.clip(model.scores(rows), -1e300, 1e300)
    low, high = np.quantile(scores, [0.02, 0.98])
    cuts = [cut for cut in MaxNLocator(SCORE_BANDS + 1).tick_values(low, high) if low < cut < high] or [high]
    between = (f"from {first:.6g} to {last:.6g}" for first, last in pairwise(cuts))
    meanings = [f"predicted {words}" for words in (f"below {cuts[0]:.6g}", *between, f"from {cuts[-1]:.6g}")]
    colours = [to_hex(colormaps["YlGnBu"](share)) for share in np.linspace(0.05, 0.62, len(meanings))]
    return Colouring(lambda rows: np.searchsorted(cuts, model.scores(rows), "right"), meanings, colours, model)


def by_local_model(model: Model, number: int, colours: Sequence[str]) -> Colouring:
    alone = Model(features=model.features, derived=model.derived, experts=(replace(model.experts[number], label=None),))
    given = model.class_of_expert(number)

    def fires(rows: np.ndarray) -> np.ndarray:
        return model.rule.fires(alone.expert_scores(rows).values[:, 0]).astype(int)

    return Colouring(
        fires, ["silent", f"fires: {model.classes[given]}"], [SILENT, with_lightness(colours[given], PALE)], alone
    )
